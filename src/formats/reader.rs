//! Steps through the text of a regex or a grammar, and makes errors that point into it.

use std::cell::OnceCell;
use std::sync::Arc;

use crate::error::{Error, Place, Result};

/// A position in a grammar's text.
pub(crate) struct Reader<'a> {
    text: &'a str,
    pub(crate) at: usize,
    /// A copy of the text, for errors that only a vocabulary can reveal.
    kept: OnceCell<Arc<str>>,
}

pub(crate) fn ends_line(char: char) -> bool {
    matches!(char, '\n' | '\r')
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
        self.take_while(|char| char.is_whitespace() && !ends_line(char));
    }

    pub(crate) fn skip_line(&mut self) {
        self.take_while(|char| !ends_line(char));
    }

    /// The value of exactly `count` digits. If there are fewer, none is read.
    pub(crate) fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let mut digits = self.rest().get(..count)?.chars();
        let value = digits.try_fold(0, |value, digit| Some(value * radix + digit.to_digit(radix)?));
        value.inspect(|_| self.at += count)
    }

    /// The code point after `\u`. A surrogate takes in the next escape if the two are a pair.
    pub(crate) fn utf16(&mut self) -> Option<u32> {
        let first = self.digits(4, 16)?;
        let after_first = self.at;
        if (0xD800..0xDC00).contains(&first)
            && self.eat("\\u")
            && let Some(second @ 0xDC00..0xE000) = self.digits(4, 16)
        {
            return Some(0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00));
        }
        self.at = after_first;
        Some(first)
    }

    pub(crate) fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::at_offset(self.text, offset, message)
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            None => "the end of the grammar".to_owned(),
            Some(char) if ends_line(char) => "the end of the line".to_owned(),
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

    pub(crate) fn origin(&self, offset: usize) -> Origin {
        Origin { text: Arc::clone(self.kept.get_or_init(|| self.text.into())), offset }
    }
}

/// A place in a grammar's text that outlives its reader.
#[derive(Debug)]
pub(crate) struct Origin {
    text: Arc<str>,
    offset: usize,
}

impl Origin {
    pub(crate) fn error(&self, message: String) -> Error {
        Error::at_offset(&self.text, self.offset, message)
    }
}

/// The control character that `letter` stands for after a backslash.
pub(crate) fn control_code(letter: char) -> Option<u32> {
    Some(match letter {
        'a' => 0x07,
        'b' => 0x08,
        't' => 0x09,
        'n' => 0x0A,
        'v' => 0x0B,
        'f' => 0x0C,
        'r' => 0x0D,
        'e' => 0x1B,
        _ => return None,
    })
}
