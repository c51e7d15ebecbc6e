//! Numeric keywords judged one by one, in rational arithmetic.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;

use super::super::{Decimal, NumberSet};
use super::fuel;

/// A numerator and a positive denominator.
struct Ratio(BigInt, BigInt);

impl Ratio {
    fn scaled(number: BigInt, base: u8, power: i32) -> Self {
        let factor = |power: i32| BigInt::from(base).pow(power.max(0) as u32);
        Self(number * factor(power), factor(-power))
    }

    fn written(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let power = exponent.parse::<i32>().unwrap() - fraction.len() as i32;
        Self::scaled(format!("{whole}{fraction}").parse().unwrap(), 10, power)
    }

    fn parsed(text: &str) -> Self {
        if !is_float(text) {
            return Self::written(text);
        }
        let double: f64 = text.parse().unwrap();
        let biased = (double.abs().to_bits() >> 52) as i32;
        let mantissa = (double.to_bits() & ((1 << 52) - 1) | u64::from(biased > 0) << 52) as i64;
        Self::scaled((mantissa * double.signum() as i64).into(), 2, biased.max(1) - 1075)
    }

    fn compare(&self, other: &Self) -> Ordering {
        (&self.0 * &other.1).cmp(&(&other.0 * &self.1))
    }

    fn is_multiple_of(&self, step: &Self) -> bool {
        (&self.0 * &step.1).is_multiple_of(&(&step.0 * &self.1))
    }
}

pub(super) fn is_float(text: &str) -> bool {
    text.contains(['.', 'e', 'E'])
}

/// How a validator reads numbers.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Written,
    /// After `json.loads`, and dividing a double's shortest decimal.
    Parsed,
    /// The same, but with no float ever an integer.
    Draft4,
}

#[derive(Clone, Debug)]
pub(super) enum Formula {
    Integer,
    Min(&'static str),
    Above(&'static str),
    Max(&'static str),
    Below(&'static str),
    Const(&'static str),
    MultipleOf(&'static str),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub(super) fn set(&self) -> NumberSet {
        let number = |text| Decimal::parse(text).unwrap();
        match self {
            Self::Integer => NumberSet::integers(),
            Self::Min(bound) => NumberSet::at_least(&number(bound), false),
            Self::Above(bound) => NumberSet::at_least(&number(bound), true),
            Self::Max(bound) => NumberSet::at_most(&number(bound), false),
            Self::Below(bound) => NumberSet::at_most(&number(bound), true),
            Self::Const(value) => NumberSet::equal_to(&number(value)),
            Self::MultipleOf(step) => NumberSet::multiple_of(&number(step)),
            Self::Not(inner) => inner.set().complement(&mut fuel()).unwrap(),
            Self::All(parts) => parts
                .iter()
                .fold(NumberSet::all(), |set, part| set.and(&part.set(), &mut fuel()).unwrap()),
            Self::Any(parts) => {
                NumberSet::union(&parts.iter().map(Self::set).collect::<Vec<_>>(), &mut fuel())
                    .unwrap()
            }
        }
    }

    pub(super) fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Not(inner) => inner.has(is_wanted),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.has(is_wanted)),
            _ => is_wanted(self),
        }
    }

    /// Whether `text` is finite and valid in every reading.
    pub(super) fn allows(&self, text: &str) -> bool {
        text.parse::<f64>().unwrap().is_finite()
            && [Reading::Written, Reading::Parsed, Reading::Draft4]
                .iter()
                .all(|&reading| self.holds(text, reading))
    }

    fn holds(&self, text: &str, reading: Reading) -> bool {
        let read = if reading == Reading::Written { Ratio::written } else { Ratio::parsed };
        let order = |bound| read(text).compare(&read(bound));
        match self {
            Self::Integer if reading == Reading::Draft4 => !is_float(text),
            Self::Integer => read(text).is_multiple_of(&Ratio::written("1")),
            Self::Min(bound) => order(bound).is_ge(),
            Self::Above(bound) => order(bound).is_gt(),
            Self::Max(bound) => order(bound).is_le(),
            Self::Below(bound) => order(bound).is_lt(),
            Self::Const(value) => order(value).is_eq(),
            Self::MultipleOf(step) if reading != Reading::Written && is_float(text) => {
                let shortest = format!("{:e}", text.parse::<f64>().unwrap());
                Ratio::written(&shortest).is_multiple_of(&Ratio::written(step))
            }
            Self::MultipleOf(step) => Ratio::written(text).is_multiple_of(&Ratio::written(step)),
            Self::Not(inner) => !inner.holds(text, reading),
            Self::All(parts) => parts.iter().all(|part| part.holds(text, reading)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(text, reading)),
        }
    }
}
