//! What `multipleOf`, `integer` and their negations ask of a number.

use num_bigint::BigUint;
use num_integer::Integer;

use super::Decimal;
use super::decimal::MAX_DIGITS;
use crate::error::{Error, Result};
use crate::limits::Fuel;

/// How many negated `multipleOf`s may apply to one number. Each slows every digit.
const MAX_AVOIDED: usize = 32;

/// The positive number `coprime × 2^twos × 5^fives`, where `coprime` has neither factor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Step {
    pub(super) coprime: BigUint,
    pub(super) twos: i64,
    pub(super) fives: i64,
}

impl Step {
    pub(super) fn one() -> Self {
        Self { coprime: BigUint::from(1u8), twos: 0, fives: 0 }
    }

    /// The magnitude of `value`, unless it is zero.
    pub(super) fn new(value: &Decimal) -> Option<Self> {
        let mut coprime = BigUint::from_radix_be(value.digits(), 10)?;
        let twos = coprime.trailing_zeros()?;
        coprime >>= twos;
        let mut fives = 0;
        while &coprime % 5u8 == BigUint::ZERO {
            coprime /= 5u8;
            fives += 1;
        }
        let tens = value.scale() - value.digits().len() as i64;
        Some(Self { coprime, twos: twos as i64 + tens, fives: fives + tens })
    }

    /// The place of the last digit that is not 0, as a power of ten.
    pub(super) fn tens(&self) -> i64 {
        self.twos.min(self.fives)
    }

    /// Whether this is 1, 0.1, 0.01 and so on, so that it only limits the decimal places.
    pub(super) fn is_decimal_place(&self) -> bool {
        self.coprime.bits() == 1 && self.twos == self.fives && self.twos <= 0
    }

    pub(super) fn divides(&self, other: &Self) -> bool {
        self.twos <= other.twos
            && self.fives <= other.fives
            && other.coprime.is_multiple_of(&self.coprime)
    }

    /// The least integer that is a multiple.
    pub(super) fn whole(&self) -> Self {
        Self { coprime: self.coprime.clone(), twos: self.twos.max(0), fives: self.fives.max(0) }
    }

    fn lcm(&self, other: &Self, fuel: &mut Fuel) -> Result<Self> {
        fuel.charge((self.coprime.bits() + other.coprime.bits()) as usize)?;
        let coprime = self.coprime.lcm(&other.coprime);
        if coprime.bits() as usize > MAX_DIGITS * 10 / 3 {
            return Err(Error::grammar(format!(
                "the `multipleOf` values of one number have a least common multiple of over \
                 {MAX_DIGITS} digits"
            )));
        }
        Ok(Self { coprime, twos: self.twos.max(other.twos), fives: self.fives.max(other.fives) })
    }
}

/// Conditions that all hold. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    /// Whether a validator must take it for an integer. They disagree on `1.0`, which is never
    /// written where this is set.
    pub(super) is_integer: Option<bool>,
    /// What it is a multiple of.
    pub(super) step: Option<Step>,
    /// What it is no multiple of, sorted.
    pub(super) avoided: Vec<Step>,
}

impl Class {
    /// `None` if the conditions contradict each other.
    pub(super) fn and(&self, other: &Self, fuel: &mut Fuel) -> Result<Option<Self>> {
        if self.is_integer.zip(other.is_integer).is_some_and(|(ours, theirs)| ours != theirs) {
            return Ok(None);
        }
        let step = match (&self.step, &other.step) {
            (Some(ours), Some(theirs)) => Some(ours.lcm(theirs, fuel)?),
            (ours, theirs) => ours.as_ref().or(theirs.as_ref()).cloned(),
        };
        let mut avoided = [&self.avoided[..], &other.avoided].concat();
        fuel.charge(avoided.len())?;
        avoided.sort();
        avoided.dedup();
        if avoided.len() > MAX_AVOIDED {
            return Err(Error::grammar(format!(
                "over {MAX_AVOIDED} negated `multipleOf` keywords apply to one number"
            )));
        }
        let class = Self { is_integer: self.is_integer.or(other.is_integer), step, avoided };
        Ok(class.unless_contradictory())
    }

    fn unless_contradictory(self) -> Option<Self> {
        let is_avoided = |step| self.avoided.iter().any(|avoided| avoided.divides(step));
        (!self.step.as_ref().is_some_and(is_avoided)).then_some(self)
    }

    /// Classes whose union is the complement.
    pub(super) fn negations(&self) -> impl Iterator<Item = Self> {
        let kind = self.is_integer.map(|is| Self { is_integer: Some(!is), ..Self::default() });
        let off = self.step.clone().map(|step| Self { avoided: vec![step], ..Self::default() });
        let on =
            self.avoided.iter().cloned().map(|step| Self { step: Some(step), ..Self::default() });
        kind.into_iter().chain(off).chain(on)
    }

    /// The steps that a text of digits alone must meet, if any such text can be a member.
    pub(super) fn for_integer_text(&self) -> Option<Self> {
        let step = self.step.as_ref().map(Step::whole).filter(|step| !step.is_decimal_place());
        let avoided: Vec<_> = self.avoided.iter().map(Step::whole).collect();
        if self.is_integer == Some(false) || avoided.iter().any(Step::is_decimal_place) {
            return None;
        }
        Self { is_integer: None, step, avoided }.unless_contradictory()
    }

    /// The steps that a text with a fraction or an exponent must meet, if any can be a member.
    pub(super) fn for_float_text(&self) -> Option<Self> {
        if self.is_integer == Some(true) {
            return None;
        }
        let mut class = Self { is_integer: None, ..self.clone() };
        class.avoided.extend(self.is_integer.map(|_| Step::one()));
        class.unless_contradictory()
    }
}
