//! The pieces of syntax that GBNF and Lark share.

use std::borrow::Cow;

use super::TokenSet;
use crate::error::{Error, Result};
use crate::formats::reader::{Reader, control_code};
use crate::regex::UNBOUNDED;

/// `text` without a byte order mark, and with Unix line ends.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

pub(crate) fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || char == '_' || char == '-'
}

impl<'a> Reader<'a> {
    /// The error for a `name` that is not among the `defined` ones, with the likeliest of those.
    pub(crate) fn undefined<'n>(
        &self,
        name: &str,
        offset: usize,
        defined: impl IntoIterator<Item = &'n str>,
    ) -> Error {
        const LONGEST_COMPARED: usize = 64;
        const MOST_COMPARED: usize = 20_000;
        let (lowercase, most_edits) = (name.to_lowercase(), name.len().div_ceil(3).min(3));
        let nearest = defined
            .into_iter()
            .filter(|other| other.len() <= LONGEST_COMPARED)
            .filter(|other| other.len().abs_diff(name.len()) <= most_edits)
            .take(MOST_COMPARED)
            .map(|other| (strsim::osa_distance(&lowercase, &other.to_lowercase()), other))
            .filter(|&(edits, _)| edits <= most_edits && edits < name.len())
            .min();
        let hint = nearest.map(|(_, other)| format!("; did you mean `{other}`?"));
        self.error_at(offset, format!("`{name}` is not defined{}", hint.unwrap_or_default()))
    }

    /// A whole number below [`UNBOUNDED`].
    pub(crate) fn number(&mut self) -> Result<u32> {
        let start = self.at;
        match self.take_while(|char| char.is_ascii_digit()) {
            "" => Err(self.expected("a number")),
            digits => (digits.parse().ok())
                .filter(|&number| number < UNBOUNDED)
                .ok_or_else(|| self.error_at(start, "the number is too large")),
        }
    }

    /// The bounds that `?`, `*`, `+` or `{m,n}` give, if one of them is next.
    pub(crate) fn repeat_bounds(&mut self) -> Result<Option<(u32, u32)>> {
        let start = self.at;
        match self.next_char() {
            Some('?') => return Ok(Some((0, 1))),
            Some('*') => return Ok(Some((0, UNBOUNDED))),
            Some('+') => return Ok(Some((1, UNBOUNDED))),
            Some('{') => self.skip_spaces(),
            _ => {
                self.at = start;
                return Ok(None);
            }
        }
        let min = if self.peek() == Some(',') { 0 } else { self.number()? };
        self.skip_spaces();
        let mut max = min;
        if self.eat(",") {
            self.skip_spaces();
            // XGrammar prints a missing bound as -1.
            max =
                if self.peek() == Some('}') || self.eat("-1") { UNBOUNDED } else { self.number()? };
            self.skip_spaces();
        }
        self.expect("}")?;
        self.ordered(min, max, start).map(Some)
    }

    /// Refuses a range, written at `start`, that runs backwards.
    pub(crate) fn ordered<T: Ord>(&self, low: T, high: T, start: usize) -> Result<(T, T)> {
        if low > high {
            return Err(self.error_at(start, format!("`{}` runs backwards", self.since(start))));
        }
        Ok((low, high))
    }

    /// A literal in double quotes. A backslash may come before any `is_escapable` character.
    pub(crate) fn string(&mut self, is_escapable: fn(char) -> bool) -> Result<Cow<'a, str>> {
        let start = self.at;
        self.expect("\"")?;
        let is_plain = |char| char != '"' && char != '\\';
        let mut value = Cow::Borrowed(self.take_while(is_plain));
        while !self.eat("\"") {
            if self.rest().len() < 2 {
                return Err(self.error_at(start, "the string is never closed"));
            }
            let escape_start = self.at;
            let char = char::from_u32(self.code_point(is_escapable)?)
                .ok_or_else(|| self.error_at(escape_start, "a surrogate must be one of a pair"))?;
            value.to_mut().push(char);
            value.to_mut().push_str(self.take_while(is_plain));
        }
        Ok(value)
    }

    /// One character as it is, or escaped. An escape may name a surrogate.
    pub(crate) fn code_point(&mut self, is_escapable: fn(char) -> bool) -> Result<u32> {
        let start = self.at;
        if !self.eat("\\") {
            return self.next_char().map(u32::from).ok_or_else(|| self.expected("a character"));
        }
        let (code, digits) = match self.next_char() {
            Some('0') => return Ok(0),
            Some('x') => (self.digits(2, 16), 2),
            Some('u') => (self.utf16(), 4),
            Some('U') => (self.digits(8, 16), 8),
            Some(letter) if let Some(code) = control_code(letter) => return Ok(code),
            Some(char) if is_escapable(char) => return Ok(char.into()),
            _ => {
                return Err(self.error_at(start, format!("unknown escape `{}`", self.since(start))));
            }
        };
        code.filter(|&code| code <= char::MAX.into()).ok_or_else(|| {
            self.error_at(start, format!("the escape needs a code point of {digits} hex digits"))
        })
    }

    /// `<name>`, `<[1,5-9]>`, `<[^1,5-9]>` or `<[*]>`.
    pub(crate) fn token_set(&mut self) -> Result<TokenSet> {
        let start = self.at;
        let mut set = TokenSet::default();
        let list = self.rest().strip_prefix("<[").unwrap_or_default();
        if !list.starts_with(|char: char| char.is_ascii_digit() || "^* ".contains(char)) {
            self.take_while(|char| char != '>' && char != '\n');
            self.expect(">")?;
            set.names.push(self.since(start).to_owned());
            return Ok(set);
        }
        self.expect("<[")?;
        if self.eat("*]>") {
            return Ok(TokenSet { is_complement: true, ..set });
        }
        set.is_complement = self.eat("^");
        while set.ranges.is_empty() || self.eat(",") {
            self.skip_spaces();
            let start = self.at;
            let first = self.number()?;
            let last = if self.eat("-") { self.number()? } else { first };
            self.ordered(first, last, start)?;
            set.ranges.push(first..=last);
            self.skip_spaces();
        }
        self.expect("]>")?;
        Ok(set)
    }
}
