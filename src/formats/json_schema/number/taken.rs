//! The numbers that a long array of unique items has used, as a lexeme that looks up only those
//! which share the digits written so far.

use super::decimal::{DOUBLE_DIGITS, DOUBLE_SCALES, MAX_DIGITS};
use super::intervals::Cut;
use super::machine::{Exponent, Prefix, Room, USUAL_DIGITS};
use super::residue::Residues;
use super::rounding::watershed;
use super::window::{Edge, Window};
use super::{Decimal, NumberSet};
use crate::error::Result;
use crate::grammar::Seen;
use crate::limits::Fuel;
use crate::regex::{Machine, Pattern};

/// Starts the key of a number that texts with quite other digits may round to.
const IRREGULAR: &str = "~";

/// A persistent set of numbers as they are after parsing, sorted by sign and digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Taken {
    keys: Seen,
    /// The most digits that a regular number has before its point.
    places: i64,
}

impl Taken {
    /// This set and the number that `text` is, if it is one.
    pub(crate) fn with(&self, text: &[u8]) -> Self {
        let Some(number) = parse(text) else { return self.clone() };
        let (key, places) = if number.is_zero() || !DOUBLE_SCALES.contains(&number.scale()) {
            (format!("{IRREGULAR}{number}"), 0)
        } else {
            let scale = number.scale();
            (format!("{}0.{}e{scale}", number.sign(), number.digit_text()), scale)
        };
        Self { keys: self.keys.with(key.as_bytes()), places: self.places.max(places) }
    }

    fn starting_with<'a>(&'a self, start: &'a str) -> impl Iterator<Item = Decimal> {
        let keys = self.keys.starting_with(start.as_bytes());
        keys.filter_map(|key| parse(key.strip_prefix(IRREGULAR.as_bytes()).unwrap_or(key)))
    }
}

fn parse(text: &[u8]) -> Option<Decimal> {
    Decimal::parse(str::from_utf8(text).ok()?)
}

impl NumberSet {
    fn without(&self, numbers: impl Iterator<Item = Decimal>, fuel: &mut Fuel) -> Result<Self> {
        let points: Vec<_> = numbers.map(|number| Self::equal_to(&number)).collect();
        fuel.charge(4 * points.len())?;
        self.and(&Self::union(&points, fuel)?.complement(fuel)?, fuel)
    }

    /// Whether the lexer can soon tell that a text leads to taken numbers alone. It cannot where
    /// members lie apart and each has many spellings.
    fn is_searchable(&self) -> bool {
        self.0.written.as_slice().iter().all(|term| {
            term.class.for_float_text().is_none_or(|class| {
                class.step.is_none()
                    && class.avoided.is_empty()
                    && !term.intervals.as_slice().iter().any(|interval| interval.is_point())
            })
        })
    }

    /// The texts of the members that are not `taken`. There may be none.
    pub(crate) fn pattern_without(&self, taken: &Taken, fuel: &mut Fuel) -> Result<Pattern> {
        if taken.keys.len() <= Seen::FEW || !self.is_searchable() {
            return self.without(taken.starting_with(""), fuel)?.pattern(fuel);
        }
        let left = self.without(taken.starting_with(IRREGULAR), fuel)?;
        let repeat = Repeat { taken: taken.clone(), text: String::new() };
        let fresh = Pattern::and([left.pattern(fuel)?, Pattern::machine(repeat).complement()]);
        // Longer integers are among the fresh. While one is in reach, the lexer needs no search.
        let bound = Decimal::new(&[1], taken.places + 1);
        let sides = [Self::at_least(&bound, false), Self::at_most(&bound.negated(), false)];
        let large = Self::union(&sides, fuel)?.and(&Self::integers(), fuel)?.and(&left, fuel)?;
        Ok(Pattern::or([fresh, large.pattern(fuel)?]))
    }
}

/// The ways to finish `text`, which has no exponent, as a regular number of `taken`.
///
/// A text of up to [`DOUBLE_DIGITS`] digits rounds to no such number but its own. A longer one
/// rounds to a number that shares that many digits with it, or to the next of that length.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Repeat {
    taken: Taken,
    text: String,
}

impl Repeat {
    fn sign(&self) -> &'static str {
        if self.text.starts_with('-') { "-" } else { "" }
    }

    /// The significant digits.
    fn digits(&self) -> String {
        self.text.trim_start_matches(['-', '0', '.']).replace('.', "")
    }

    /// What starts the keys of the numbers that have these digits and no more.
    fn exactly(&self, digits: &str) -> String {
        format!("{}0.{}e", self.sign(), digits.trim_end_matches('0'))
    }

    /// What starts the keys of the numbers that the text may still round to.
    fn key_starts(&self) -> [String; 3] {
        let digits = self.digits();
        let next = digits.parse::<u64>().unwrap_or(0) + 1;
        let longer = format!("{}0.{digits}", self.sign());
        [longer, self.exactly(&digits), self.exactly(&next.to_string())]
    }

    fn has_rivals(&self) -> bool {
        let has_keys =
            |start: &String| self.taken.keys.starting_with(start.as_bytes()).next().is_some();
        self.key_starts().iter().any(has_keys)
    }

    /// The exponents that make the text a taken number.
    fn exponents(&self) -> Vec<i64> {
        let Some(value) = parse(self.text.as_bytes()) else { return Vec::new() };
        let start = self.exactly(&self.digits());
        self.taken.starting_with(&start).map(|rival| rival.scale() - value.scale()).collect()
    }

    /// For each number in reach, what is left of the floats that round to it.
    fn roundings(&self) -> Vec<Prefix> {
        let digits = MAX_DIGITS + USUAL_DIGITS;
        let rest = |rival: Decimal| {
            let magnitude = rival.with_sign(false);
            let low = Edge::above(&watershed(&Cut::before(magnitude.clone())), digits);
            let high = Edge::above(&watershed(&Cut::after(magnitude)), digits);
            let room = Some(Room { digits, precision: digits });
            Prefix::start(Window { low, high }, Residues::default(), room)?
                .after_text(self.text.trim_start_matches('-'))
        };
        let starts = self.key_starts();
        starts.iter().flat_map(|start| self.taken.starting_with(start)).filter_map(rest).collect()
    }

    fn after(&self, byte: u8) -> Self {
        Self { taken: self.taken.clone(), text: format!("{}{}", self.text, char::from(byte)) }
    }
}

impl Machine for Repeat {
    fn accepts(&self) -> bool {
        self.exponents().contains(&0)
    }

    fn moves(&self) -> Vec<(u128, Pattern)> {
        let is_full = self.digits().len() == DOUBLE_DIGITS;
        let roundings = if is_full { self.roundings() } else { Vec::new() };
        let mut moves = Vec::new();
        for byte in b'0'..=b'9' {
            let next = if is_full {
                let rests = roundings.iter().filter_map(|rest| rest.after_digit(byte - b'0'));
                Some(Pattern::or(rests.map(Prefix::into_pattern)))
            } else {
                Some(self.after(byte)).filter(Self::has_rivals).map(Pattern::machine)
            };
            moves.extend(next.map(|next| (1 << byte, next)));
        }
        if !self.text.contains('.') {
            let mark = if self.text.is_empty() { b'-' } else { b'.' };
            let next = Some(self.after(mark)).filter(Self::has_rivals);
            moves.extend(next.map(|next| (1 << mark, Pattern::machine(next))));
        }
        let exponents = self.exponents().into_iter().map(|at| Exponent::pattern(at..at + 1));
        moves.push((1 << b'e' | 1 << b'E', Pattern::or(exponents)));
        moves
    }
}
