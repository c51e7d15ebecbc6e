//! Derivatives by every character at once: what is left of an expression after each.

use smallvec::SmallVec;

use super::expr::{Expr, Kind, Unit};
use super::spans::{self, Span, Spans};
use super::{Lexer, Machine, Pattern, UNBOUNDED};
use crate::limits::recurse;

const LAST_CHAR: u32 = char::MAX as u32;

/// The letter of each short JSON escape and the character that it stands for, by letter.
const SHORT_ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'/', b'/'),
    (b'\\', b'\\'),
    (b'b', 0x08),
    (b'f', 0x0C),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];

impl Lexer {
    /// A derivative may match nothing though it is not `NOTHING`. The caller has checked that the
    /// expression is not too large.
    pub(super) fn derivatives(&self, expr: Expr) -> &[Span] {
        let node = self.node(expr);
        if let Kind::Switch(Unit::Char, spans) = &node.kind {
            return spans;
        }
        node.derivatives.get_or_init(|| {
            let spans = recurse(|| self.derive(&node.kind)).finish();
            self.count_bytes(size_of_val(&*spans) + 16);
            spans
        })
    }

    fn derive(&self, kind: &Kind) -> Spans {
        let all = |parts: &[Expr]| -> SmallVec<[&[Span]; 8]> {
            parts.iter().map(|&part| self.derivatives(part)).collect()
        };
        let one_less =
            |count: u32| if count == UNBOUNDED { count } else { count.saturating_sub(1) };
        match *kind {
            Kind::Undecided | Kind::Empty | Kind::Switch(Unit::Char | Unit::Continuation(_), _) => {
                Spans::default()
            }
            Kind::Switch(Unit::Hex(digits), ref values) => self.hex_digit(digits, values),
            Kind::Concat(head, tail) => {
                let in_head =
                    spans::map(self.derivatives(head), |next| self.concat_each(next, tail));
                if !self.accepts(head) {
                    return in_head;
                }
                spans::overlay(&[in_head.as_slice(), self.derivatives(tail)], |nexts| {
                    self.or(nexts)
                })
            }
            Kind::Or(ref parts) => spans::overlay(&all(parts), |nexts| self.or(nexts)),
            Kind::And(ref parts) => spans::overlay(&all(parts), |nexts| {
                if nexts.len() == parts.len() { self.and(nexts) } else { Expr::NOTHING }
            }),
            Kind::Not(inner) => {
                // The filler makes a span of each character that `inner` cannot take.
                let filler = Spans::every_char(Expr::UNDECIDED);
                spans::overlay(&[self.derivatives(inner), filler.as_slice()], |nexts| {
                    self.not(
                        nexts
                            .iter()
                            .copied()
                            .find(|&next| next != Expr::UNDECIDED)
                            .unwrap_or(Expr::NOTHING),
                    )
                })
            }
            Kind::Repeat(body, min, max) => {
                let rest = self.repeat(body, min.saturating_sub(1), one_less(max));
                spans::map(self.derivatives(body), |next| self.concat_each(next, rest))
            }
            Kind::Sized(inner, min, max) => spans::map(self.derivatives(inner), |next| {
                self.sized(next, min.saturating_sub(1), one_less(max))
            }),
            Kind::Json(inner) => self.json_char(inner),
            Kind::Escape(inner) => self.json_escape(inner),
            Kind::Machine(ref any) => self.machine_char(&*any.machine),
        }
    }

    fn json_char(&self, inner: Expr) -> Spans {
        let decoded = spans::map(self.derivatives(inner), |next| self.json(next));
        let decoded = decoded.as_slice();
        let next =
            if decoded.is_empty() { Expr::NOTHING } else { self.intern(Kind::Escape(inner)) };
        spans::within(decoded, 0x20, 0x21)
            .chain(spans::within(decoded, 0x23, 0x5B))
            .chain([Span { first: 0x5C, last: 0x5C, next }])
            .chain(spans::within(decoded, 0x5D, LAST_CHAR))
            .collect()
    }

    fn json_escape(&self, inner: Expr) -> Spans {
        let decoded = spans::map(self.derivatives(inner), |next| self.json(next));
        let decoded = decoded.as_slice();
        let shifted = |span: Span, from: u32, to: u32| Span {
            first: span.first - from + to,
            last: span.last - from + to,
            ..span
        };
        let astral: Spans = spans::within(decoded, 0x1_0000, LAST_CHAR)
            .map(|span| shifted(span, 0x1_0000, 0))
            .collect();
        let high_surrogates = spans::split(astral.as_slice(), 10, |low| {
            let low = low.as_slice().iter().map(|&span| shifted(span, 0, 0xDC00)).collect();
            self.prefixed('\\', self.prefixed('u', self.switch(Unit::Hex(4), low)))
        });
        let code_units = spans::within(decoded, 0, 0xD7FF)
            .chain(high_surrogates.as_slice().iter().map(|&span| shifted(span, 0, 0xD800)))
            .chain(spans::within(decoded, 0xE000, 0xFFFF));
        let mut letters = Spans::default();
        for (letter, char) in SHORT_ESCAPES {
            letters.push(letter.into(), letter.into(), spans::lookup(decoded, char.into()));
        }
        letters.push('u'.into(), 'u'.into(), self.switch(Unit::Hex(4), code_units.collect()));
        letters
    }

    fn hex_digit(&self, digits: u8, values: &[Span]) -> Spans {
        let by_value = spans::split(values, 4 * u32::from(digits - 1), |rest| {
            self.switch(Unit::Hex(digits - 1), rest)
        });
        let mut by_char = Spans::default();
        for (char, first, last) in [('0', 0, 9), ('A', 10, 15), ('a', 10, 15)] {
            for span in spans::within(by_value.as_slice(), first, last) {
                by_char.push(
                    span.first - first + u32::from(char),
                    span.last - first + u32::from(char),
                    span.next,
                );
            }
        }
        by_char
    }

    fn machine_char(&self, machine: &dyn Machine) -> Spans {
        let moves = machine.class_moves();
        if moves.is_empty() {
            return self.machine_byte(machine);
        }
        let layer = |(class, next): &(Pattern, Pattern)| {
            spans::map(self.derivatives(self.import(class)), |_| self.translate(next, false))
        };
        let layers: Vec<_> = moves.iter().map(layer).collect();
        spans::overlay(&Vec::from_iter(layers.iter().map(Spans::as_slice)), |nexts| self.or(nexts))
    }

    fn machine_byte(&self, machine: &dyn Machine) -> Spans {
        let mut by_byte = [Expr::NOTHING; 128];
        for (bytes, pattern) in machine.moves() {
            let next = self.translate(&pattern, false);
            crate::vocabulary::bytes_in(bytes).for_each(|byte| by_byte[usize::from(byte)] = next);
        }
        (0..).zip(by_byte).map(|(byte, next)| Span { first: byte, last: byte, next }).collect()
    }
}
