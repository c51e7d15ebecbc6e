//! Regular languages: patterns as formats build them, and the lazy derivative lexer that runs them.

mod inspector;
mod pattern;

pub(crate) use inspector::Inspector;
pub(crate) use pattern::{CharSet, Machine, Pattern, UNBOUNDED};
