//! Constraints on an array.

use std::rc::Rc;

use super::{Algebra, Memo, Parts, Shape, Term, Union};
use crate::error::Result;
use crate::regex::UNBOUNDED;

/// Of the items from position `from` on, between `min` and `max` are in `value`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) from: u32,
    pub(crate) value: Term,
    pub(crate) min: u32,
    pub(crate) max: u32,
}

/// Whether two items may be equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeats {
    Allowed,
    Forbidden,
    /// What the negation of `uniqueItems` asks for. No such array is ever written.
    Demanded,
}

/// The default allows every array.
#[derive(Clone)]
pub(crate) struct ArrayShape {
    pub(crate) prefix: Vec<Term>,
    /// The items after the prefix.
    pub(crate) rest: Term,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) repeats: Repeats,
}

impl Default for ArrayShape {
    fn default() -> Self {
        Self {
            prefix: Vec::new(),
            rest: Term::ANYTHING,
            tallies: Vec::new(),
            min: 0,
            max: UNBOUNDED,
            repeats: Repeats::Allowed,
        }
    }
}

impl ArrayShape {
    pub(crate) fn item(&self, position: usize) -> Term {
        self.prefix.get(position).copied().unwrap_or(self.rest)
    }

    /// Arrays whose items from position `from` on are all in `rest`.
    pub(crate) fn from_position(from: usize, rest: Term) -> Self {
        Self { prefix: vec![Term::ANYTHING; from], rest, ..Self::default() }
    }

    fn counting(tally: Tally) -> Self {
        match tally.max {
            0 => Self::from_position(tally.from as usize, !tally.value),
            _ => Self { tallies: vec![tally], ..Self::default() },
        }
    }

    /// A length that no array of this shape is below.
    fn least_len(&self) -> u32 {
        let demanding = self.tallies.iter().filter(|tally| tally.min > 0);
        let to_repeat = if self.repeats == Repeats::Demanded { 2 } else { 0 };
        demanding
            .map(|tally| tally.from.saturating_add(tally.min))
            .fold(self.min, u32::max)
            .max(to_repeat)
    }

    fn is_void(&self, algebra: &mut Algebra<'_>) -> Result<bool> {
        let least = self.least_len();
        if least > self.max {
            return Ok(true);
        }
        for position in 0..(least as usize).min(self.prefix.len() + 1) {
            if algebra.is_void(self.item(position))? {
                return Ok(true);
            }
        }
        for tally in &self.tallies {
            if tally.min > 0 && tally.from as usize >= self.prefix.len() {
                let counted = algebra.both(self.rest, tally.value)?;
                if algebra.is_void(counted)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn meets(&self, tally: &Tally, algebra: &mut Algebra<'_>) -> Result<bool> {
        if self.tallies.contains(tally) {
            return Ok(true);
        }
        Ok((tally.min, tally.max) == (1, UNBOUNDED)
            && tally.from < self.least_len()
            && algebra.implies(self.item(tally.from as usize), tally.value)?)
    }
}

impl Shape for ArrayShape {
    fn part(parts: &Parts) -> &Option<Rc<Self>> {
        &parts.arrays
    }

    fn memo<'a>(algebra: &'a mut Algebra<'_>) -> &'a mut Memo<Self> {
        &mut algebra.arrays
    }

    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        let repeats = match (self.repeats, other.repeats) {
            (Repeats::Allowed, either) | (either, Repeats::Allowed) => either,
            (ours, theirs) if ours == theirs => ours,
            _ => return Ok(None),
        };
        let positions = self.prefix.len().max(other.prefix.len());
        let comparisons = (1 + self.tallies.len()) * (1 + other.tallies.len());
        algebra.builder.fuel.charge(4 + positions + comparisons)?;
        let new_tallies = other.tallies.iter().filter(|tally| !self.tallies.contains(tally));
        let both = Self {
            prefix: (0..positions)
                .map(|position| algebra.both(self.item(position), other.item(position)))
                .collect::<Result<_>>()?,
            rest: algebra.both(self.rest, other.rest)?,
            tallies: self.tallies.iter().chain(new_tallies).copied().collect(),
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            repeats,
        };
        Ok((!both.is_void(algebra)?).then_some(both))
    }

    fn negate(&self, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        let any = Self::default;
        let mut ways = Vec::new();
        ways.extend(self.min.checked_sub(1).map(|max| Self { max, ..any() }));
        ways.extend(self.max.checked_add(1).map(|min| Self { min, ..any() }));
        for (position, &item) in self.prefix.iter().enumerate() {
            if item != Term::ANYTHING {
                algebra.builder.fuel.charge(4 + position / 8)?;
                let mut way = Self::from_position(position, Term::ANYTHING);
                way.prefix.push(!item);
                ways.push(Self { min: position as u32 + 1, ..way });
            }
        }
        let from = self.prefix.len() as u32;
        match self.rest {
            Term::ANYTHING => {}
            Term::NOTHING => ways.push(Self { min: from + 1, ..any() }),
            rest => ways.push(Self::counting(Tally { from, value: !rest, min: 1, max: UNBOUNDED })),
        }
        for &tally in &self.tallies {
            let too_few = tally.min.checked_sub(1).map(|max| Tally { min: 0, max, ..tally });
            let too_many =
                tally.max.checked_add(1).map(|min| Tally { min, max: UNBOUNDED, ..tally });
            ways.extend(too_few.into_iter().chain(too_many).map(Self::counting));
        }
        match self.repeats {
            Repeats::Allowed => {}
            Repeats::Forbidden => ways.push(Self { repeats: Repeats::Demanded, ..any() }),
            Repeats::Demanded => ways.push(Self { repeats: Repeats::Forbidden, ..any() }),
        }
        Ok(ways.into_iter().map(Rc::new).collect())
    }

    fn covers(&self, inner: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        if self.min > inner.least_len()
            || self.max < inner.max
            || ![Repeats::Allowed, inner.repeats].contains(&self.repeats)
        {
            return Ok(false);
        }
        let positions = self.prefix.len().max(inner.prefix.len()) + 1;
        let comparisons = self.tallies.len() * inner.tallies.len();
        algebra.builder.fuel.charge((positions + comparisons) / 4)?;
        for position in 0..positions.min(inner.max as usize) {
            if !algebra.implies(inner.item(position), self.item(position))? {
                return Ok(false);
            }
        }
        for tally in &self.tallies {
            if !inner.meets(tally, algebra)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
