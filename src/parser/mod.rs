//! An Earley parser with no positions. Where an item began is an interned set of points to return
//! to, so every element of a list reaches the same rows, and a whole parse is one number.
//!
//! Lexing is exact: a state is a set of threads, and a lexeme that can end both ends and goes on.
//! Whatever is looked up charges what it cost to make, so limits do not depend on what is cached.

mod chart;
mod finish;
mod guard;
mod origins;
mod row;
mod slices;
mod small_set;
mod step;
mod thread;
mod ways;

pub(crate) use chart::{Chart, Context};
pub(crate) use finish::{FINISH_SHARING, Finish};
pub(crate) use guard::Watched;
pub(crate) use row::{Points, RowId};
pub(crate) use small_set::SmallSet;
pub(crate) use step::{Parse, StateId};
pub(crate) use thread::{EdgeId, Origin, Point, Thread, Threads, Watch};
pub(crate) use ways::Way;
