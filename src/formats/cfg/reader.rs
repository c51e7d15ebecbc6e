//! Reads grammar text: the pieces of syntax that GBNF and Lark share, and errors that point into it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use super::TokenSet;
use super::tokens::Origin;
use crate::error::{Error, Place, Result};
use crate::formats::regex::Flags;
use crate::regex::UNBOUNDED;

/// `text` without a byte order mark, and with Unix line ends.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// A position in a grammar's text.
pub(crate) struct Reader<'a> {
    text: &'a str,
    pub(crate) at: usize,
    /// A copy of the text, for errors that only a vocabulary can reveal.
    kept: OnceCell<Arc<str>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0, kept: OnceCell::new() }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(crate) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(crate) fn next_char(&mut self) -> Option<char> {
        self.peek().inspect(|char| self.at += char.len_utf8())
    }

    pub(crate) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    pub(crate) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(crate) fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|char| !belongs(char)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    pub(crate) fn skip_spaces(&mut self) {
        self.take_while(|char| char.is_whitespace() && char != '\n');
    }

    pub(crate) fn skip_line(&mut self) {
        self.take_while(|char| char != '\n');
    }

    pub(crate) fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::at_offset(self.text, offset, message)
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            None => "the end of the grammar".to_owned(),
            Some('\n') => "the end of the line".to_owned(),
            Some(char) => format!("`{char}`"),
        };
        self.error_at(self.at, format!("expected {what}, found {found}"))
    }

    pub(crate) fn unsupported(&self, offset: usize, feature: &str) -> Error {
        self.error_at(offset, format!("{feature} is not supported"))
    }

    /// Where a line starts, if the one at `start` is the first.
    pub(crate) fn line_start(&self, start: usize, line: usize) -> usize {
        let before = self.text[start..].split_inclusive('\n').take(line.saturating_sub(1));
        start + before.map(str::len).sum::<usize>()
    }

    /// Moves an error in a regex or schema that starts at `start` to its place in the grammar.
    pub(crate) fn relocate(&self, error: Error, start: usize) -> Error {
        let Error::Grammar(inner) = error else { return error };
        match inner.place {
            Place::Text { line, column, .. } => {
                let line_start = self.line_start(start, line);
                let before = self.text[line_start..].chars().take(column - 1);
                self.error_at(line_start + before.map(char::len_utf8).sum::<usize>(), inner.message)
            }
            _ => self.error_at(start, inner.to_string()),
        }
    }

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
        Ok(match self.next_char() {
            Some('0') => 0,
            Some('a') => 0x07,
            Some('b') => 0x08,
            Some('t') => 0x09,
            Some('n') => 0x0A,
            Some('v') => 0x0B,
            Some('f') => 0x0C,
            Some('r') => 0x0D,
            Some('e') => 0x1B,
            Some('x') => self.hex(2, start)?,
            Some('u') => self.utf16(start)?,
            Some('U') => self.hex(8, start)?,
            Some(char) if is_escapable(char) => char.into(),
            _ => {
                return Err(self.error_at(start, format!("unknown escape `{}`", self.since(start))));
            }
        })
    }

    fn utf16(&mut self, start: usize) -> Result<u32> {
        let first = self.hex(4, start)?;
        let after_first = self.at;
        if (0xD800..0xDC00).contains(&first) && self.eat("\\u") {
            let units = [first as u16, self.hex(4, after_first)? as u16];
            if let Some(Ok(char)) = char::decode_utf16(units).next() {
                return Ok(char.into());
            }
            self.at = after_first;
        }
        Ok(first)
    }

    fn hex(&mut self, count: usize, start: usize) -> Result<u32> {
        let digits = self.rest().get(..count).filter(|d| d.bytes().all(|b| b.is_ascii_hexdigit()));
        let value = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let value = value.filter(|&value| value <= char::MAX.into()).ok_or_else(|| {
            self.error_at(start, format!("the escape needs a code point of {count} hex digits"))
        })?;
        self.at += count;
        Ok(value)
    }

    /// What the `letters` after a regex, written at `start`, turn on.
    pub(crate) fn regex_flags(&self, letters: &str, start: usize) -> Result<Flags> {
        if let Some(letter) = letters.chars().find(|&letter| !"imsux".contains(letter)) {
            return Err(self.unsupported(start, &format!("the regex flag `{letter}`")));
        }
        Ok(Flags {
            ignore_case: letters.contains('i'),
            multi_line: letters.contains('m'),
            dot_all: letters.contains('s'),
            verbose: letters.contains('x'),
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

    pub(crate) fn origin(&self, offset: usize) -> Origin {
        Origin { text: Arc::clone(self.kept.get_or_init(|| self.text.into())), offset }
    }
}
