//! Matches one lexeme at a time against a finished piece of output.

use std::ops::Range;

use crate::error::Result;
use crate::grammar::{Lexeme, SPECIAL_BYTE, Seen, WordId, WordSet, Words, spelled, unspelled};
use crate::limits::{Fuel, Limits};
use crate::regex::{Expr, Lexer, Pattern};
use crate::vocabulary::{Alphabet, TokenId, Vocabulary};

/// What a matcher has accepted.
pub(crate) struct Output<'a> {
    pub(crate) vocabulary: &'a Vocabulary,
    /// With one byte for each special token.
    pub(crate) bytes: &'a [u8],
    /// The tokens that take any bytes, each with where it starts.
    pub(crate) tokens: Vec<(usize, TokenId)>,
    pub(crate) is_complete: bool,
}

impl Output<'_> {
    /// The token that starts at `at`, and where it ends.
    fn token_at(&self, at: usize) -> Option<(TokenId, usize)> {
        let index = self.tokens.binary_search_by_key(&at, |&(start, _)| start).ok()?;
        let end = self.tokens.get(index + 1).map_or(self.bytes.len(), |&(start, _)| start);
        Some((self.tokens[index].1, end))
    }

    /// Appends the text of `span`, with each special token as its name.
    pub(super) fn write(&self, span: Range<usize>, text: &mut Vec<u8>) {
        for at in span {
            let token = (self.bytes[at] == SPECIAL_BYTE).then(|| self.token_at(at)).flatten();
            let name = token.and_then(|(token, _)| self.vocabulary.special_name(token));
            text.extend_from_slice(name.map_or(&self.bytes[at..=at], str::as_bytes));
        }
    }
}

/// What a lexeme matches from one place.
#[derive(Default)]
pub(super) struct Matches {
    /// Where it may end, nearest first, with the word that ends there.
    pub(super) ends: Vec<(usize, WordId)>,
    /// Whether it may go on past the end of the output.
    pub(super) runs_on: bool,
}

pub(super) struct Scanner<'a> {
    pub(super) output: &'a Output<'a>,
    pub(super) lexer: Lexer,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(output: &'a Output<'a>, limits: &Limits) -> Self {
        Self { output, lexer: Lexer::new(Alphabet::FULL, limits) }
    }

    pub(super) fn scan(&self, lexeme: &Lexeme, start: usize, fuel: &mut Fuel) -> Result<Matches> {
        let one = |end: Option<usize>| Matches {
            ends: Vec::from_iter(end.map(|end| (end, 0))),
            runs_on: false,
        };
        let rest = start..self.output.bytes.len();
        match lexeme {
            Lexeme::Byte(byte) => {
                Ok(one((self.output.bytes.get(start) == Some(byte)).then_some(start + 1)))
            }
            Lexeme::Tokens(ranges) => {
                let is_listed = |token| ranges.iter().any(|range| range.contains(&token));
                fuel.charge(ranges.len())?;
                let token = self.output.token_at(start).filter(|&(token, _)| is_listed(token));
                Ok(one(token.map(|(_, end)| end)))
            }
            Lexeme::Pattern(expr) => self.scan_regex(*expr, rest, fuel),
            Lexeme::Words(words, allowed) => self.scan_words(words, allowed.as_ref(), rest, fuel),
            Lexeme::StringExcept { string, declared, seen } => {
                let mut matches = self.scan_regex(*string, rest, fuel)?;
                let text = |end| &self.output.bytes[start..end];
                matches.ends.retain(|&(end, _)| !is_excluded(text(end), declared.as_deref(), seen));
                Ok(matches)
            }
        }
    }

    fn scan_regex(&self, mut state: Expr, span: Range<usize>, fuel: &mut Fuel) -> Result<Matches> {
        let mut matches = Matches::default();
        for at in span {
            let byte = self.output.bytes[at];
            let moves = self.lexer.moves(state, byte);
            fuel.charge(moves.cost)?;
            state = moves.next(byte);
            matches.runs_on = state != Expr::NOTHING;
            if state == Expr::UNDECIDED {
                return Err(fuel.exhausted().into());
            } else if state == Expr::NOTHING {
                break;
            } else if self.lexer.accepts(state) {
                matches.ends.push((at + 1, 0));
            }
        }
        Ok(matches)
    }

    fn scan_words(
        &self,
        words: &Words,
        allowed: Option<&WordSet>,
        span: Range<usize>,
        fuel: &mut Fuel,
    ) -> Result<Matches> {
        let (mut matches, mut cursor) = (Matches::default(), words.root(allowed));
        for at in span {
            cursor = cursor.and_then(|cursor| words.child(cursor, self.output.bytes[at], allowed));
            matches.runs_on = cursor.is_some();
            let Some(cursor) = cursor else { break };
            fuel.charge(1)?;
            matches.ends.extend(words.ending(cursor, allowed).map(|word| (at + 1, word)));
        }
        Ok(matches)
    }

    /// The first place in `span` with a match of `body` before it and of `marker` after it.
    pub(super) fn split(
        &self,
        span: Range<usize>,
        body: &Pattern,
        marker: &Pattern,
        fuel: &mut Fuel,
    ) -> Result<usize> {
        let body_ends = self.scan_regex(self.lexer.import(body), span.clone(), fuel)?.ends;
        let empty_body = body.is_nullable().then_some(span.start);
        for at in empty_body.into_iter().chain(body_ends.into_iter().map(|(end, _)| end)) {
            let marker_ends = self.scan_regex(self.lexer.import(marker), at..span.end, fuel)?.ends;
            if marker_ends.last().is_some_and(|&(end, _)| end == span.end) {
                return Ok(at);
            }
        }
        Ok(span.end)
    }
}

/// Whether the JSON string that `rest` closes has one of the excluded values.
fn is_excluded(rest: &[u8], declared: Option<&Words>, seen: &Seen) -> bool {
    let spelling = spelled(&unspelled(rest));
    seen.contains(&spelling) || declared.is_some_and(|words| words.find(&spelling).is_some())
}
