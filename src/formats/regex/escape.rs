//! Escapes that stand for a character or a set of characters.

use super::class::{self, Named};
use super::parser::{Fault, Parser, Result};
use crate::formats::reader::control_code;
use crate::regex::Pattern;

pub(super) enum Escape {
    /// A code point. A lone surrogate is in no string, but may end a range.
    Code(u32),
    /// A class, or nothing. It already ignores case, if that is asked for.
    Set(Pattern),
}

/// The work of looking up a Unicode property, beside that of copying its ranges.
const PROPERTY_WORK: usize = 64;

impl Parser<'_> {
    /// What follows the backslash at `start`.
    pub(super) fn escape(&mut self, start: usize, is_in_class: bool) -> Result<Escape> {
        let Some(letter) = self.reader.next_char() else {
            return Err(Fault::malformed(start, "the regex ends in a backslash"));
        };
        let is_negated = letter.is_ascii_uppercase();
        let code = match letter {
            'd' | 'D' => return Ok(Escape::Set(Named::Digit.pattern(is_negated))),
            'w' | 'W' => return Ok(Escape::Set(self.word().pattern(is_negated))),
            's' | 'S' => return Ok(Escape::Set(self.space().pattern(is_negated))),
            'p' | 'P' => return self.property(start, is_negated).map(Escape::Set),
            _ if let Some(code) = control_code(letter) => Some(code),
            'c' => self
                .reader
                .next_char()
                .filter(char::is_ascii_alphabetic)
                .map(|name| u32::from(name) % 32),
            'x' | 'u' | 'U' if self.reader.eat("{") => {
                let digits = self.reader.take_while(|next| next.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16).ok().filter(|_| self.reader.eat("}"))
            }
            'x' => self.reader.digits(2, 16),
            'u' => self.reader.utf16(),
            'U' => self.reader.digits(8, 16),
            '0'..='9' => {
                self.reader.at -= 1;
                // As in Python, a group's number has no leading zero and under three digits.
                let fewest = if is_in_class || letter == '0' { 1 } else { 3 };
                let octal = (fewest..=3).rev().find_map(|count| self.reader.digits(count, 8));
                Some(octal.ok_or_else(|| Fault::unsupported(start, "a backreference"))?)
            }
            'k' | 'g' => return Err(Fault::unsupported(start, "a backreference")),
            'N' => return Err(Fault::unsupported(start, "a character given by its name")),
            _ if letter.is_ascii_alphabetic() => {
                return Err(Fault::malformed(start, format!("unknown escape `\\{letter}`")));
            }
            _ => Some(letter.into()),
        };
        code.filter(|&code| code <= char::MAX.into())
            .map(Escape::Code)
            .ok_or_else(|| Fault::malformed(start, format!("malformed `\\{letter}` escape")))
    }

    fn word(&self) -> Named {
        if self.scope.flags.ignore_case && self.is_schema() {
            Named::CaselessWord
        } else {
            Named::Word
        }
    }

    fn space(&self) -> Named {
        match (self.is_schema(), self.scope.is_ascii) {
            (true, _) => Named::EcmaSpace,
            (false, true) => Named::AsciiSpace,
            (false, false) => Named::UnicodeSpace,
        }
    }

    /// What follows `\p` or `\P`.
    fn property(&mut self, start: usize, is_negated: bool) -> Result<Pattern> {
        let after_letter = self.reader.at;
        if self.reader.next_char() == Some('{') {
            self.reader.take_while(|next| next != '}');
            self.reader.next_char();
        }
        let name = self.reader.since(after_letter);
        let set = class::from_regex_syntax(&format!("\\p{name}"))
            .ok_or_else(|| Fault::malformed(start, "unknown Unicode property"))?;
        self.builder.fuel.charge(PROPERTY_WORK + set.ranges().len())?;
        let set = self.fold(set)?;
        Ok(Pattern::class(if is_negated { class::negate(set) } else { set }))
    }
}
