//! An interval of magnitudes, as seen from the digits written so far.
//!
//! A way to go on is a pair: the exponent that the text would need if its point came here or has
//! come, and the digits still to be written. Pairs are ordered as their values are, so the pairs in
//! bounds form a half-open range. It forgets a bound's digits once the text parts from them, which
//! lets texts and schemas share states.

use std::ops::Range;

use super::decimal::Digits;
use super::intervals::Cut;

/// One end of a window.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Edge {
    pub(super) exponent: i64,
    /// With no trailing zero.
    pub(super) rest: Digits,
}

impl Edge {
    /// The exponent of the low edge when magnitudes may be as small as they like.
    pub(super) const BOTTOMLESS: i64 = i64::MIN / 2;

    /// Just below all that has this exponent.
    pub(super) fn at(exponent: i64) -> Self {
        Self { exponent, rest: Digits::new() }
    }

    /// The magnitude `10^power`, before any digit is written.
    pub(super) fn power_of_ten(power: i64) -> Self {
        Self { exponent: power + 1, rest: Digits::from_slice(&[1]) }
    }

    /// The least magnitude above a positive `cut` with at most `precision` digits, which is not 0.
    pub(super) fn above(cut: &Cut, precision: usize) -> Self {
        let (digits, exponent) = (cut.value.digits(), cut.value.scale());
        let mut rest = Digits::from_slice(&digits[..precision.min(digits.len())]);
        if cut.is_after || digits.len() > precision {
            rest.resize(precision, 0);
            let Some(last) = rest.iter().rposition(|&digit| digit != 9) else {
                return Self::power_of_ten(exponent);
            };
            rest.truncate(last + 1);
            rest[last] += 1;
        }
        Self { exponent, rest }
    }

    /// The least positive integer above `cut`.
    pub(super) fn integer_above(cut: &Cut) -> Self {
        match usize::try_from(cut.value.scale()) {
            Ok(places @ 1..) => Self::above(cut, places),
            _ => Self::power_of_ten(0),
        }
    }

    fn after(&self, digit: u8) -> Self {
        match self.rest.split_first() {
            Some((&first, rest)) if first == digit => {
                Self { exponent: self.exponent, rest: Digits::from_slice(rest) }
            }
            Some((&first, _)) if first > digit => Self::at(self.exponent + 1),
            _ => Self::at(self.exponent),
        }
    }

    /// The least exponent at which the digits so far, with none added, are not below this edge.
    fn ceiling(&self) -> i64 {
        self.exponent + i64::from(!self.rest.is_empty())
    }
}

/// From `low` up to but without `high`. Both can be written in the digits that are left, so a
/// window that is not empty can be met.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Window {
    pub(super) low: Edge,
    pub(super) high: Edge,
}

impl Window {
    pub(super) fn is_empty(&self) -> bool {
        self.low >= self.high
    }

    /// Whether further digits have no say in which exponents fit.
    pub(super) fn is_free(&self) -> bool {
        self.low.rest.is_empty() && self.high.rest.is_empty()
    }

    /// The window after one more significant digit.
    pub(super) fn after(&self, digit: u8) -> Self {
        Self { low: self.low.after(digit), high: self.high.after(digit) }
    }

    /// Accounts for a point that moved against the first significant digit.
    pub(super) fn shift(&mut self, places: i64) {
        if self.low.exponent != Edge::BOTTOMLESS {
            self.low.exponent += places;
        }
        self.high.exponent += places;
    }

    pub(super) fn raise_low(&mut self, edge: Edge) {
        if edge > self.low {
            self.low = edge;
        }
    }

    pub(super) fn lower_high(&mut self, edge: Edge) {
        if edge < self.high {
            self.high = edge;
        }
    }

    /// The exponents that put the digits so far in bounds.
    pub(super) fn exponents(&self) -> Range<i64> {
        self.low.ceiling()..self.high.ceiling()
    }

    /// The exponents at which some further digits are in bounds.
    pub(super) fn possible_exponents(&self) -> Range<i64> {
        self.low.exponent..self.high.ceiling()
    }
}
