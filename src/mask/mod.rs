//! From a parse to the tokens that it allows.
//!
//! One operation is cached for all grammars: the [summary](summary) of a lexer state at a
//! [frontier](frontier) of the trie. A mask is the union of a few summaries' token sets, found by
//! following their exits into the parser's next rows, and a short list for the grammar's literals.

mod collect;
mod finished;
mod frontier;
mod index;
mod prices;
mod summary;
mod token_set;
mod walk;

pub(crate) use collect::{Collector, Pause};
pub(crate) use finished::Mask;
pub(crate) use frontier::Frontier;
pub(crate) use index::Index;
pub(crate) use prices::Prices;
pub(crate) use token_set::set_bit;
