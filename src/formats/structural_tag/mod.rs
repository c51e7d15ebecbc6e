//! Structural tags: free text, markers and schemas, put together as a model's template has them.
//! Tool lists and reasoning are made of the same parts.
//!
//! [`read`] and [`tools`] turn JSON into runs of literals and rules, which [`compose`] joins.

mod compose;
mod dispatch;
mod fields;
mod read;
mod schemas;
mod switch;
mod text;
mod tools;

pub(crate) use dispatch::{text_dispatch, token_dispatch};
pub(crate) use read::lower;
pub(crate) use switch::marker_rule;
pub use tools::{ToolChoice, ToolFormat, ToolOptions};
pub(crate) use tools::{lower_reasoning, lower_tools};
