//! JSON numbers: the sets that a schema can describe, and their lexeme.
//!
//! A validator may judge a number as it is written, or as `json.loads` reads it and the schema:
//! integers exactly, anything with a fraction or an exponent as the nearest double. A set keeps both
//! readings, each exact, so negation is exact too. Only spelling narrows: a text is written if it is
//! a member in both readings.

mod class;
mod decimal;
mod intervals;
mod machine;
mod piece;
mod residue;
mod rounding;
mod taken;
mod terms;
#[cfg(test)]
mod tests;
mod window;

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock, OnceLock};

use class::{Class, Step};
pub(crate) use decimal::Decimal;
use hashbrown::HashSet;
use intervals::{Cut, FINITE, Interval, Intervals};
use piece::Piece;
pub(crate) use taken::Taken;
use terms::Terms;

use crate::error::Result;
use crate::limits::{Fuel, Limit, Limits};
use crate::regex::Pattern;

/// A set of numbers that parse to finite doubles. Clones share their data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NumberSet(Arc<Readings>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Readings {
    written: Terms,
    /// The set with the schema's floats rounded, in the rare case that this changes it.
    parsed: Option<Box<Terms>>,
}

static ALL: LazyLock<NumberSet> = LazyLock::new(|| NumberSet::of_class(Class::default()));
static INTEGERS: LazyLock<NumberSet> =
    LazyLock::new(|| NumberSet::of_class(Class { is_integer: Some(true), ..Class::default() }));

impl NumberSet {
    fn new(written: Terms, parsed: Option<Terms>) -> Self {
        let parsed = parsed.filter(|parsed| *parsed != written).map(Box::new);
        Self(Arc::new(Readings { written, parsed }))
    }

    fn of_class(class: Class) -> Self {
        Self::new(Terms::new(class, Intervals::all()), None)
    }

    fn bounded_by(bound: &Decimal, interval: impl Fn(Decimal) -> Interval) -> Self {
        let terms = |bound| {
            Terms::new(Class::default(), FINITE.and(&interval(bound)).into_iter().collect())
        };
        Self::new(terms(bound.clone()), bound.rounded().map(terms))
    }

    fn parsed(&self) -> &Terms {
        self.0.parsed.as_deref().unwrap_or(&self.0.written)
    }

    pub(crate) fn all() -> Self {
        ALL.clone()
    }

    /// What `"type": "integer"` allows. Unlike the multiples of 1, it is never spelled `1.0`.
    pub(crate) fn integers() -> Self {
        INTEGERS.clone()
    }

    pub(crate) fn at_least(bound: &Decimal, exclusive: bool) -> Self {
        Self::bounded_by(bound, |value| Interval {
            low: Cut { value, is_after: exclusive },
            high: FINITE.high.clone(),
        })
    }

    pub(crate) fn at_most(bound: &Decimal, exclusive: bool) -> Self {
        Self::bounded_by(bound, |value| Interval {
            low: FINITE.low.clone(),
            high: Cut { value, is_after: !exclusive },
        })
    }

    pub(crate) fn equal_to(value: &Decimal) -> Self {
        Self::bounded_by(value, |value| Interval::point(&value))
    }

    pub(crate) fn multiple_of(step: &Decimal) -> Self {
        match Step::new(step) {
            Some(step) => Self::of_class(Class { step: Some(step), ..Class::default() }),
            None => Self::equal_to(&Decimal::ZERO),
        }
    }

    pub(crate) fn and(&self, other: &Self, fuel: &mut Fuel) -> Result<Self> {
        if Arc::ptr_eq(&self.0, &ALL.0) {
            return Ok(other.clone());
        }
        if Arc::ptr_eq(&other.0, &ALL.0) {
            return Ok(self.clone());
        }
        let differs = self.0.parsed.is_some() || other.0.parsed.is_some();
        let parsed = differs.then(|| self.parsed().and(other.parsed(), fuel)).transpose()?;
        Ok(Self::new(self.0.written.and(&other.0.written, fuel)?, parsed))
    }

    pub(crate) fn union(sets: &[Self], fuel: &mut Fuel) -> Result<Self> {
        let differs = sets.iter().any(|set| set.0.parsed.is_some());
        let parsed =
            differs.then(|| Terms::union(sets.iter().map(Self::parsed), fuel)).transpose()?;
        Ok(Self::new(Terms::union(sets.iter().map(|set| &set.0.written), fuel)?, parsed))
    }

    pub(crate) fn complement(&self, fuel: &mut Fuel) -> Result<Self> {
        let parsed = self.0.parsed.as_ref().map(|parsed| parsed.complement(fuel)).transpose()?;
        Ok(Self::new(self.0.written.complement(fuel)?, parsed))
    }

    /// Shows each piece to `visit`, and tells whether that broke off.
    fn visit_pieces(
        &self,
        fuel: &mut Fuel,
        mut visit: impl FnMut(Piece) -> ControlFlow<()>,
    ) -> Result<bool> {
        for written in self.0.written.as_slice() {
            let partners =
                self.0.parsed.as_deref().map_or(std::slice::from_ref(written), Terms::as_slice);
            for parsed in partners {
                fuel.charge(written.size() + parsed.size())?;
                let Some(class) = written.class.and(&parsed.class, fuel)? else { continue };
                for piece in Piece::split(&class, &written.intervals, &parsed.intervals) {
                    fuel.charge(piece.cost())?;
                    if visit(piece).is_break() {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Whether no member can be written.
    pub(crate) fn is_empty(&self, fuel: &mut Fuel) -> Result<bool> {
        if *self == *ALL || *self == *INTEGERS {
            return Ok(false);
        }
        let until_inhabited = |piece: Piece| {
            if piece.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        Ok(!self.visit_pieces(fuel, until_inhabited)?)
    }

    /// Up to `most` members that can be written and that differ in both readings; fewer only if
    /// there are no more.
    pub(crate) fn examples(&self, most: usize, fuel: &mut Fuel) -> Result<Vec<Decimal>> {
        let mut pieces = VecDeque::new();
        self.visit_pieces(fuel, |piece| {
            pieces.push_back(piece);
            ControlFlow::Continue(())
        })?;
        let (mut examples, mut written, mut parsed) = (Vec::new(), HashSet::new(), HashSet::new());
        while let Some(piece) = pieces.pop_front().filter(|_| examples.len() < most) {
            fuel.charge(4 * piece.cost())?;
            let Some((value, rest)) = piece.take_example() else { continue };
            rest.into_iter().for_each(|piece| pieces.push_front(piece));
            let rounded = value.rounded().unwrap_or_else(|| value.clone());
            if !written.contains(&value) && parsed.insert(rounded) {
                written.insert(value.clone());
                examples.push(value);
            }
        }
        Ok(examples)
    }

    /// The texts of the members.
    pub(crate) fn pattern(&self, fuel: &mut Fuel) -> Result<Pattern> {
        static COMMON: [OnceLock<Result<Pattern>>; 2] = [const { OnceLock::new() }; 2];
        match [&ALL, &INTEGERS].into_iter().position(|common| *self == **common) {
            Some(index) => COMMON[index]
                .get_or_init(|| self.spell(&mut Fuel::new(&Limits::default(), Limit::CompileWork)))
                .clone(),
            None => self.spell(fuel),
        }
    }

    fn spell(&self, fuel: &mut Fuel) -> Result<Pattern> {
        let mut by_sign = [Vec::new(), Vec::new()];
        self.visit_pieces(fuel, |piece| {
            by_sign[usize::from(piece.is_negative)].push(piece.pattern());
            ControlFlow::Continue(())
        })?;
        let [positive, negative] = by_sign.map(Pattern::or);
        Ok(Pattern::or([positive, Pattern::concat([Pattern::text("-"), negative])]))
    }
}
