//! The lexeme of the numbers of one sign in one interval and class, zero and the sign left out.
//!
//! A state holds only what the text to come depends on, and gives way to a plain pattern as soon as
//! one will do, since each distinct state costs a walk over the digit tokens.

use std::ops::Range;
use std::sync::LazyLock;

use super::Decimal;
use super::decimal::Digits;
use super::intervals::Cut;
use super::residue::Residues;
use super::window::{Edge, Window};
use crate::regex::{Machine, Pattern};

/// The most significant digits of a number whose bounds need no more, and the most zeros after `0.`.
pub(super) const USUAL_DIGITS: usize = 40;
/// The exponents that can be written.
pub(super) const EXPONENTS: Range<i64> = -9_999..10_000;
/// The most zeros that may pad an exponent.
const EXPONENT_PADDING: u32 = 3;

fn bit(byte: u8) -> u128 {
    1 << byte
}

fn digits(min: i64, max: i64) -> Pattern {
    static DIGIT: LazyLock<Pattern> = LazyLock::new(|| Pattern::ranges([('0', '9')]));
    DIGIT.clone().repeat(min as u32, max as u32)
}

/// Where in its text a number is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    /// Nothing is written.
    Start,
    /// After `0.` and any zeros, with how many more may come.
    Zeros(u8),
    /// Among the digits before the point.
    Whole,
    /// Right after the point.
    Point,
    /// Among the significant digits after the point.
    Fraction,
}

/// How many more significant digits a float may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Room {
    pub(super) digits: usize,
    /// How many of them may be other than 0.
    pub(super) precision: usize,
}

/// The start of a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Prefix {
    phase: Phase,
    /// `None` for a text of digits alone, whose exponent counts the digits to come. Any other text
    /// needs a fraction or an exponent.
    room: Option<Room>,
    window: Window,
    residues: Residues,
}

impl Prefix {
    /// The empty prefix, if any number can follow it.
    pub(super) fn start(window: Window, residues: Residues, room: Option<Room>) -> Option<Self> {
        Self { phase: Phase::Start, room, window, residues }.unless_dead()
    }

    fn is_significant(&self) -> bool {
        !matches!(self.phase, Phase::Start | Phase::Zeros(_))
    }

    /// The exponents that make a member of the digits so far.
    fn exponents(&self) -> Range<i64> {
        self.residues.narrow(self.window.exponents())
    }

    fn unless_dead(self) -> Option<Self> {
        let width = |exponent| self.room.map_or(exponent, |room| room.precision as i64);
        let is_alive = if self.window.is_empty() || self.residues.is_unconstrained() {
            !self.window.is_empty()
        } else if self.is_significant() {
            !self.exponents().is_empty() || self.residues.can_reach(&self.window, width)
        } else {
            (1..=9).any(|digit| self.after_digit(digit).is_some())
        };
        is_alive.then_some(self)
    }

    pub(super) fn after_digit(&self, digit: u8) -> Option<Self> {
        let room = match self.room {
            Some(Room { precision: 0, .. }) if digit != 0 => return None,
            Some(Room { digits, precision }) => Some(Room {
                digits: digits.checked_sub(1)?,
                precision: precision.saturating_sub(1),
            }),
            None => None,
        };
        let (mut window, mut residues) = (self.window.after(digit), self.residues.clone());
        residues.push(digit);
        let phase = if matches!(self.phase, Phase::Start | Phase::Whole) {
            window.shift(-1);
            Phase::Whole
        } else {
            residues.shift();
            Phase::Fraction
        };
        if room.is_none() {
            window.raise_low(Edge::at(0));
            residues.forget_fractions();
        }
        Self { phase, room, window, residues }.unless_dead()
    }

    fn after_point(&self, phase: Phase) -> Option<Self> {
        self.room.filter(|room| room.digits > 0)?;
        let mut next = Self { phase, ..self.clone() };
        next.residues.pass_point();
        next.unless_dead()
    }

    fn after_leading_zero(&self, zeros_left: u8) -> Option<Self> {
        let mut next = Self { phase: Phase::Zeros(zeros_left.checked_sub(1)?), ..self.clone() };
        next.window.shift(1);
        next.residues.shift();
        next.unless_dead()
    }

    /// What follows the empty prefix after `text`, which is digits and at most one point.
    pub(super) fn after_text(self, text: &str) -> Option<Self> {
        let (start, rest) = match text.strip_prefix("0.") {
            Some(rest) => (self.after_point(Phase::Zeros(USUAL_DIGITS as u8))?, rest),
            None => (self, text),
        };
        start.after_rest(rest)
    }

    /// The same for any prefix, if `text` does not start the number with `0.`.
    fn after_rest(self, text: &str) -> Option<Self> {
        text.bytes().try_fold(self, |prefix, byte| match (byte, prefix.phase) {
            (b'.', _) => prefix.after_point(Phase::Point),
            (b'0', Phase::Zeros(left)) => prefix.after_leading_zero(left),
            _ => prefix.after_digit(byte - b'0'),
        })
    }

    /// When the digits that a double keeps are out and are no multiple, any may follow them.
    fn settled(&self) -> Option<Self> {
        let Room { digits, .. } = self.room.filter(|room| room.precision == 0)?;
        let mut window = self.window.clone();
        window.lower_high(Edge::at(self.residues.clear_below()?));
        let room = Some(Room { digits, precision: digits });
        Self { phase: self.phase, room, window, residues: Residues::default() }.unless_dead()
    }

    /// What may follow.
    pub(super) fn into_pattern(self) -> Pattern {
        if self.window.is_free() && self.residues.is_unconstrained() {
            let exponents = self.window.exponents();
            match (self.phase, self.room) {
                (Phase::Whole, None) => return digits(exponents.start, exponents.end - 1),
                (Phase::Point | Phase::Fraction, Some(room)) => {
                    let needed = i64::from(self.phase == Phase::Point);
                    let rest = digits(needed, room.digits as i64);
                    return Pattern::concat([rest, Exponent::suffix(exponents)]);
                }
                _ => {}
            }
        }
        match self.settled() {
            Some(settled) => Pattern::or([Pattern::machine(self), settled.into_pattern()]),
            None => Pattern::machine(self),
        }
    }

    /// The magnitude of some number that follows the empty prefix.
    pub(super) fn example(mut self) -> Option<Decimal> {
        let mut written = Digits::new();
        while written.is_empty() || self.exponents().is_empty() {
            let first = u8::from(written.is_empty());
            let (digit, next) = (first..=9).find_map(|d| Some((d, self.after_digit(d)?)))?;
            written.push(digit);
            self = next;
        }
        let exponents = self.exponents();
        let exponent = 0.clamp(exponents.start, exponents.end - 1);
        Some(Decimal::new(&written, written.len() as i64 + exponent))
    }

    /// The digits, `count` in all and `whole` of them before the point, that end a multiple.
    fn ending_of(&self, count: usize, whole: usize) -> Option<String> {
        let digits = self.residues.suffix(&self.window, whole as i64, count as i64);
        let mut text = format!("{:0<count$}", digits.or((count == 1).then(String::new))?);
        if self.phase == Phase::Whole && self.room.is_some() {
            text.insert(whole, '.');
        }
        self.clone().after_rest(&text)?.accepts().then_some(text)
    }

    fn digit_moves(&self) -> Vec<(u128, Pattern)> {
        let mut groups: Vec<(u128, Self)> = Vec::new();
        for digit in u8::from(!self.is_significant())..=9 {
            let Some(next) = self.after_digit(digit) else { continue };
            match groups.iter_mut().find(|(_, known)| *known == next) {
                Some((bytes, _)) => *bytes |= bit(b'0' + digit),
                None => groups.push((bit(b'0' + digit), next)),
            }
        }
        groups.into_iter().map(|(bytes, next)| (bytes, next.into_pattern())).collect()
    }
}

impl Machine for Prefix {
    fn accepts(&self) -> bool {
        let last_phase = if self.room.is_some() { Phase::Fraction } else { Phase::Whole };
        self.phase == last_phase && self.exponents().contains(&0)
    }

    /// A search would go through every remainder.
    fn ending(&self) -> Option<String> {
        if self.residues.is_unconstrained() {
            return None;
        }
        if !self.is_significant() {
            let starting_with = |digit| {
                let next = self.after_digit(digit)?;
                Some(format!(
                    "{digit}{}",
                    if next.accepts() { String::new() } else { next.ending()? }
                ))
            };
            return (1..=9).filter_map(starting_with).min_by_key(String::len);
        }
        (1..=USUAL_DIGITS).find_map(|count| match (self.phase, self.room) {
            (_, None) => self.ending_of(count, count),
            (Phase::Whole, _) => {
                let fewest = self.window.possible_exponents().start.clamp(0, count as i64 - 1);
                self.ending_of(count, fewest as usize).or_else(|| self.ending_of(count, count - 1))
            }
            _ => self.ending_of(count, 0),
        })
    }

    fn moves(&self) -> Vec<(u128, Pattern)> {
        let mut moves = self.digit_moves();
        moves.extend(match self.phase {
            Phase::Start => self.after_point(Phase::Zeros(USUAL_DIGITS as u8)).map(|next| {
                (bit(b'0'), Pattern::concat([Pattern::text("."), next.into_pattern()]))
            }),
            Phase::Zeros(left) => {
                self.after_leading_zero(left).map(|next| (bit(b'0'), next.into_pattern()))
            }
            Phase::Whole => {
                self.after_point(Phase::Point).map(|next| (bit(b'.'), next.into_pattern()))
            }
            Phase::Point | Phase::Fraction => None,
        });
        if self.room.is_some() && matches!(self.phase, Phase::Whole | Phase::Fraction) {
            let exponents = self.exponents();
            if !exponents.is_empty() {
                moves.push((bit(b'e') | bit(b'E'), Exponent::pattern(exponents)));
            }
        }
        moves
    }
}

/// What follows `e`. Few numbers get this far, so it is built on demand.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Exponent {
    values: Range<i64>,
    is_signed: bool,
    /// How many zeros may still come before the value.
    padding: u32,
}

impl Exponent {
    pub(super) fn pattern(values: Range<i64>) -> Pattern {
        let values = values.start.max(EXPONENTS.start)..values.end;
        Pattern::machine(Self { values, is_signed: true, padding: EXPONENT_PADDING })
    }

    /// `e` and one of `values`, which are not empty; or nothing, if 0 is one.
    pub(super) fn suffix(values: Range<i64>) -> Pattern {
        static MARK: LazyLock<Pattern> =
            LazyLock::new(|| Pattern::ranges([('E', 'E'), ('e', 'e')]));
        let is_needed = !values.contains(&0);
        Pattern::concat([MARK.clone(), Self::pattern(values)]).repeat(is_needed.into(), 1)
    }

    fn unsigned(values: Range<i64>, padding: u32) -> Option<Pattern> {
        let values = values.start.max(0)..values.end;
        (!values.is_empty()).then(|| Pattern::machine(Self { values, is_signed: false, padding }))
    }
}

impl Machine for Exponent {
    fn accepts(&self) -> bool {
        false
    }

    fn moves(&self) -> Vec<(u128, Pattern)> {
        let Range { start, end } = self.values;
        let edge = |value: i64| {
            let value = Decimal::parse(&value.max(0).to_string()).unwrap_or(Decimal::ZERO);
            Edge::integer_above(&Cut::before(value))
        };
        let window = Window { low: edge(start), high: edge(end) };
        let positive = Prefix::start(window, Residues::default(), None);
        let mut moves = positive.map_or(Vec::new(), |positive| positive.digit_moves());

        let zero = self.values.contains(&0).then(Pattern::empty);
        let padded = self.padding.checked_sub(1).and_then(|left| Self::unsigned(start..end, left));
        if zero.is_some() || padded.is_some() {
            moves.push((bit(b'0'), Pattern::or(zero.into_iter().chain(padded))));
        }
        if self.is_signed {
            for (sign, values) in [(b'+', start..end), (b'-', 1 - end..1 - start)] {
                moves.extend(Self::unsigned(values, self.padding).map(|next| (bit(sign), next)));
            }
        }
        moves
    }
}
