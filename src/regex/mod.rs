//! Regular languages: patterns as formats build them, and the lazy derivative lexer that runs them.

mod cover;
mod derivative;
mod ending;
mod expr;
mod horizon;
mod inspector;
mod lane;
mod lexer;
mod listing;
mod liveness;
mod moves;
mod pattern;
mod simplify;
mod spans;

pub(crate) use cover::Cover;
pub(crate) use ending::LONGEST_ENDING;
pub(crate) use expr::Expr;
pub(crate) use horizon::Horizon;
pub(crate) use inspector::Inspector;
pub(crate) use lane::Run;
pub(crate) use lexer::Lexer;
pub(crate) use liveness::Question;
pub(crate) use moves::Moves;
pub(crate) use pattern::{CharSet, Machine, Operator, Pattern, UNBOUNDED};
