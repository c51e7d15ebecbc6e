//! Tests of the public API. They form one program, which links once.

mod batch;
mod matcher;
mod reported;
mod support;
