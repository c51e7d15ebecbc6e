//! What can go wrong, and where.

use std::fmt;

use crate::limits::Limit;

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The grammar is malformed, matches nothing, or asks for what cannot be enforced.
    #[error(transparent)]
    Grammar(Box<GrammarError>),
    /// The request went past one of the [`Limits`](crate::Limits).
    #[error(transparent)]
    Limit(#[from] LimitError),
    /// The tokenizer cannot be read or used.
    #[error("{0}")]
    Vocabulary(Box<str>),
    /// The caller passed a value that the call cannot take, such as a buffer that is too short.
    #[error("{0}")]
    Argument(Box<str>),
}

impl Error {
    /// A fault of the grammar as a whole.
    pub(crate) fn grammar(message: impl Into<String>) -> Self {
        GrammarError { message: message.into(), place: Place::Whole }.into()
    }

    /// A fault at a JSON pointer.
    pub(crate) fn at_pointer(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        GrammarError { message: message.into(), place: Place::Pointer(pointer.into()) }.into()
    }

    /// A fault at a byte offset of a grammar's text.
    pub(crate) fn at_offset(text: &str, offset: usize, message: impl Into<String>) -> Self {
        GrammarError { message: message.into(), place: Place::in_text(text, offset) }.into()
    }

    /// Says what part of a grammar a fault lies in.
    pub(crate) fn within(mut self, part: impl fmt::Display) -> Self {
        if let Self::Grammar(error) = &mut self {
            error.message = format!("in {part}: {}", error.message);
        }
        self
    }

    pub(crate) fn vocabulary(message: impl Into<Box<str>>) -> Self {
        Self::Vocabulary(message.into())
    }

    pub(crate) fn argument(message: impl Into<Box<str>>) -> Self {
        Self::Argument(message.into())
    }
}

impl From<GrammarError> for Error {
    fn from(error: GrammarError) -> Self {
        Self::Grammar(Box::new(error))
    }
}

/// A grammar that was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{place}")]
pub struct GrammarError {
    /// What is wrong.
    pub message: String,
    /// Where it is wrong.
    pub place: Place,
}

/// A position in a grammar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// The grammar as a whole.
    Whole,
    /// A JSON pointer into a schema or a structural tag. The root is the empty string.
    Pointer(String),
    /// A position in a grammar's text.
    Text {
        /// The line, counted from 1.
        line: usize,
        /// The character in that line, counted from 1.
        column: usize,
        /// The text around the position.
        excerpt: String,
    },
}

impl Place {
    const EXCERPT_REACH: usize = 30;

    fn in_text(text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let line_so_far = before.rsplit('\n').next().unwrap_or_default();
        let column = line_so_far.chars().count();
        let lead = line_so_far.chars().skip(column.saturating_sub(Self::EXCERPT_REACH));
        let rest = after.lines().next().unwrap_or_default().chars().take(Self::EXCERPT_REACH);
        Self::Text {
            line: before.matches('\n').count() + 1,
            column: column + 1,
            excerpt: lead.chain(rest).collect::<String>().trim().to_owned(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Pointer(pointer) => write!(f, " (at #{pointer})"),
            Self::Text { line, column, excerpt } => {
                write!(f, " (line {line}, column {column}: `{excerpt}`)")
            }
        }
    }
}

/// A request that went past a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("over the limit {limit} = {value}")]
pub struct LimitError {
    /// Which limit.
    pub limit: Limit,
    /// What it was set to.
    pub value: u64,
}
