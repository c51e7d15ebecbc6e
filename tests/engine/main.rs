//! Tests of the public API. They form one program, which links once.

mod batch;
mod grammars;
mod budget;
mod matcher;
mod random_grammars;
mod reported;
mod support;
