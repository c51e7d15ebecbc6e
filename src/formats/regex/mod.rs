//! Regex text as a [`Pattern`]: a full match as Python, ECMA-262 and Rust users write it, or the
//! search that a JSON Schema's `pattern` means.
//!
//! The [`parser`] makes a [`tree`]. [`lowering`] removes its assertions, by Boolean operators where
//! it can and by an [`automaton`] where it cannot. A regex with no lookaround stays plain.

mod automaton;
mod class;
mod escape;
mod lowering;
mod nfa;
mod parser;
#[cfg(test)]
pub(super) mod tests;
mod tree;

pub(crate) use self::class::{negate, scalar_range};
use self::lowering::Ends;
use self::parser::{Dialect, Fault, Reading};
use super::cfg::Cfg;
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::grammar::{Builder, RuleId};
use crate::regex::Pattern;

/// What a regex starts with; `(?imsx)` changes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub(crate) ignore_case: bool,
    pub(crate) dot_all: bool,
    pub(crate) multi_line: bool,
    pub(crate) verbose: bool,
}

impl Flags {
    /// What the `letters` after a regex turn on. They stand at `start` in a grammar.
    pub(crate) fn from_letters(letters: &str, start: usize, reader: &Reader<'_>) -> Result<Self> {
        if let Some(letter) = letters.chars().find(|&letter| !"imsux".contains(letter)) {
            return Err(reader.unsupported(start, &format!("the regex flag `{letter}`")));
        }
        Ok(Self {
            ignore_case: letters.contains('i'),
            multi_line: letters.contains('m'),
            dot_all: letters.contains('s'),
            verbose: letters.contains('x'),
        })
    }
}

/// A test on strings that validators may disagree about. Mostly, both patterns are the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Approximation {
    /// The strings that surely pass.
    pub(crate) sure: Pattern,
    /// The strings that may pass. All others surely fail.
    pub(crate) possible: Pattern,
}

impl Approximation {
    pub(crate) fn exact(pattern: Pattern) -> Self {
        Self { sure: pattern.clone(), possible: pattern }
    }
}

/// Why a schema's pattern was not taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PatternFault {
    /// It is not a regex.
    Malformed(String),
    /// It asks for what cannot be enforced.
    Unsupported(String),
}

/// The rule for the strings that `text` matches in full.
pub(crate) fn lower(text: &str, builder: &mut Builder) -> Result<RuleId> {
    let mut cfg = Cfg::new();
    let root = cfg.pattern(parse(text, Flags::default(), builder)?);
    cfg.finish(root, builder)
}

/// The strings that `text` matches in full.
pub(crate) fn parse(text: &str, flags: Flags, builder: &mut Builder) -> Result<Pattern> {
    match parser::parse(text, flags, Dialect::Common, builder) {
        Ok(parsed) => lowering::lower(parsed.tree, parsed.root, Ends::ANCHORED, &mut builder.fuel),
        Err(Fault::Malformed(at, message) | Fault::Unsupported(at, message)) => {
            Err(Error::at_offset(text, at, message))
        }
        Err(Fault::Limit(error)) => Err(error),
    }
}

/// The strings in which ECMA-262 finds `text`. The outer error is a limit.
pub(crate) fn schema_pattern(
    text: &str,
    builder: &mut Builder,
) -> Result<Result<Approximation, PatternFault>> {
    let mut search = |reading| {
        let parsed = parser::parse(text, Flags::default(), Dialect::Schema(reading), builder)?;
        let pattern = lowering::lower(parsed.tree, parsed.root, Ends::OPEN, &mut builder.fuel)?;
        Ok((pattern, parsed.is_disputed))
    };
    let approximation = search(Reading::Narrow).and_then(|(sure, is_disputed)| {
        let possible = if is_disputed { search(Reading::Wide)?.0 } else { sure.clone() };
        Ok(Approximation { sure, possible })
    });
    let locate = |at: usize, message: String| {
        format!("{message}, at character {} of the pattern", text[..at].chars().count() + 1)
    };
    Ok(match approximation {
        Ok(approximation) => Ok(approximation),
        Err(Fault::Malformed(at, message)) => Err(PatternFault::Malformed(locate(at, message))),
        Err(Fault::Unsupported(at, message)) => Err(PatternFault::Unsupported(locate(at, message))),
        Err(Fault::Limit(error)) => return Err(error),
    })
}
