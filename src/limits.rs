//! Bounds on what one request may cost. Work is counted, never timed, so that every
//! tensor-parallel rank reaches the same verdict.

use std::cell::Cell;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::LimitError;

/// References let a grammar go this many times deeper than its text may nest. Each level can take
/// a few kilobytes of stack.
const DEPTH_PER_NESTING: usize = 25;
/// The work of a compile between two looks at its depth.
const WORK_PER_LOOK: u64 = 4096;

thread_local! {
    /// How many levels of [`recurse`] this thread is in.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// What one grammar or one sequence may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of a grammar's text, in bytes.
    pub grammar_bytes: u64,
    /// How deeply a grammar's text may nest. Through references it may go 25 times as deep.
    pub nesting: u64,
    /// Units of work to check and normalise one grammar.
    pub compile_work: u64,
    /// Units of work to accept one token or to compute one mask.
    pub step_work: u64,
    /// Bytes of parser states and masks that are kept for one grammar.
    pub grammar_memory: u64,
    /// Bytes that one compiler keeps for all its grammars together.
    pub cache_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            grammar_bytes: 64 << 20,
            nesting: 2_000,
            compile_work: 10_000_000,
            step_work: 2_000_000,
            grammar_memory: 64 << 20,
            cache_bytes: 256 << 20,
        }
    }
}

impl Limits {
    /// The error for going past `limit`.
    pub(crate) fn exceeded(&self, limit: Limit) -> LimitError {
        let value = match limit {
            Limit::GrammarBytes => self.grammar_bytes,
            Limit::Nesting => self.nesting,
            Limit::CompileWork => self.compile_work,
            Limit::StepWork => self.step_work,
            Limit::GrammarMemory => self.grammar_memory,
        };
        LimitError { limit, value }
    }

    pub(crate) fn check(&self, limit: Limit, amount: usize) -> Result<(), LimitError> {
        let error = self.exceeded(limit);
        if amount as u64 > error.value { Err(error) } else { Ok(()) }
    }
}

/// One of the [`Limits`] that can fail a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::grammar_bytes`]
    GrammarBytes,
    /// [`Limits::nesting`]
    Nesting,
    /// [`Limits::compile_work`]
    CompileWork,
    /// [`Limits::step_work`]
    StepWork,
    /// [`Limits::grammar_memory`]
    GrammarMemory,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GrammarBytes => "grammar_bytes",
            Self::Nesting => "nesting",
            Self::CompileWork => "compile_work",
            Self::StepWork => "step_work",
            Self::GrammarMemory => "grammar_memory",
        })
    }
}

/// Work counted against one limit. A unit is about what one hash lookup or allocation costs.
#[derive(Clone, Debug)]
pub(crate) struct Fuel {
    spent: u64,
    /// Charging past this takes a closer look.
    next_look: u64,
    bound: LimitError,
    nesting: u64,
}

impl Fuel {
    pub(crate) fn new(limits: &Limits, limit: Limit) -> Self {
        let bound = limits.exceeded(limit);
        // A step's depth depends on what is cached, so only a compile's is looked at.
        let next_look = if limit == Limit::CompileWork { 0 } else { bound.value };
        Self { spent: 0, next_look, bound, nesting: limits.nesting }
    }

    #[inline]
    pub(crate) fn charge(&mut self, units: usize) -> Result<(), LimitError> {
        self.spent = self.spent.saturating_add(units as u64);
        if self.spent > self.next_look { self.look() } else { Ok(()) }
    }

    #[cold]
    fn look(&mut self) -> Result<(), LimitError> {
        if self.spent > self.bound.value {
            return Err(self.bound);
        }
        self.check_depth(DEPTH.get())?;
        self.next_look = self.spent.saturating_add(WORK_PER_LOOK).min(self.bound.value);
        Ok(())
    }

    /// Refuses a grammar that is too deep once its references are followed.
    pub(crate) fn check_depth(&self, depth: usize) -> Result<(), LimitError> {
        let error = LimitError { limit: Limit::Nesting, value: self.nesting };
        if (depth / DEPTH_PER_NESTING) as u64 > error.value { Err(error) } else { Ok(()) }
    }

    /// The same bound, with nothing spent.
    pub(crate) fn refilled(&self) -> Self {
        Self { spent: 0, ..self.clone() }
    }

    /// The error for work that is known to be too much.
    pub(crate) fn exhausted(&self) -> LimitError {
        self.bound
    }

    pub(crate) fn left(&self) -> u64 {
        self.bound.value.saturating_sub(self.spent)
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent as usize
    }
}

/// Runs one level of a recursion that follows input, on a new stack segment if this one runs low.
#[inline]
pub(crate) fn recurse<T>(level: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let _restore = Restore(DEPTH.replace(DEPTH.get() + 1));
    stacker::maybe_grow(96 << 10, 2 << 20, level)
}
