//! Structural tags: free text, markers and schemas, put together as a model's template has them.
//! Tool lists are made of the same parts.
//!
//! [`read`] and [`tools`] turn JSON into runs of literals and rules, which
//! [`compose`](super::compose) joins.

mod fields;
mod read;
mod schemas;
mod tools;

pub(crate) use read::lower;
pub(crate) use tools::lower_tools;
pub use tools::{ToolChoice, ToolFormat, ToolOptions};
