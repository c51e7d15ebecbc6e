//! The formats that users write grammars in. Each has a `lower` function that checks a text and
//! turns it into rules.
//!
//! A module imports only from the groups before its own.

mod json;
mod markers;
mod options;
mod reader;

mod cfg;

mod choice;
mod compose;
mod regex;

mod string_formats;

mod json_schema;

mod gbnf;
mod lark;

mod structural_tag;

mod source;

mod grammar;

pub use grammar::Grammar;
pub use options::{ExtraKeys, JsonOptions, KeyOrder, OnUnsupported, Whitespace};
pub use source::Source;
pub use structural_tag::{ToolChoice, ToolFormat, ToolOptions};
