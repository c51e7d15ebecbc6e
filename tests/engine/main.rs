//! Tests of the public API. They form one program, which links once.

mod batch;
mod budget;
mod grammars;
mod json_schema;
mod limits;
mod literals;
mod matcher;
mod properties;
mod reference;
mod reported;
mod styles;
mod support;
mod tags;
