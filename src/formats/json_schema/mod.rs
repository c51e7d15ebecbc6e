//! JSON Schema.

mod number;
