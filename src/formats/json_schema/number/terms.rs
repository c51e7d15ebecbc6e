//! Exact sets of numbers, closed under and, or and not.

use smallvec::SmallVec;

use super::class::Class;
use super::intervals::Intervals;
use crate::error::Result;
use crate::limits::Fuel;

/// The members of a class that lie in some intervals.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub(super) class: Class,
    pub(super) intervals: Intervals,
}

impl Term {
    pub(super) fn size(&self) -> usize {
        1 + self.intervals.as_slice().len()
    }
}

/// A union of terms, sorted by class. No class comes twice, and each has some interval.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Terms(SmallVec<[Term; 1]>);

impl Terms {
    pub(super) fn new(class: Class, intervals: Intervals) -> Self {
        let mut terms = Self::default();
        terms.push(class, intervals);
        terms
    }

    pub(super) fn as_slice(&self) -> &[Term] {
        &self.0
    }

    fn push(&mut self, class: Class, intervals: Intervals) {
        if !intervals.as_slice().is_empty() {
            self.0.push(Term { class, intervals });
        }
    }

    /// Restores the order after pushes, and joins the terms of each class.
    fn merged(mut self) -> Self {
        if self.0.len() < 2 {
            return self;
        }
        self.0.sort_by(|a, b| a.class.cmp(&b.class));
        let join = |terms: &[Term]| Term {
            class: terms[0].class.clone(),
            intervals: terms.iter().flat_map(|term| term.intervals.as_slice()).cloned().collect(),
        };
        Self(self.0.chunk_by(|a, b| a.class == b.class).map(join).collect())
    }

    pub(super) fn union<'a>(sets: impl Iterator<Item = &'a Self>, fuel: &mut Fuel) -> Result<Self> {
        let mut union = Self::default();
        for term in sets.flat_map(Self::as_slice) {
            // An interval is over a hundred bytes, so this also bounds memory.
            fuel.charge(4 * term.size())?;
            union.0.push(term.clone());
        }
        Ok(union.merged())
    }

    pub(super) fn and(&self, other: &Self, fuel: &mut Fuel) -> Result<Self> {
        let mut common = Self::default();
        for ours in &self.0 {
            for theirs in &other.0 {
                // A term is a few hundred bytes, so this also bounds memory.
                fuel.charge(2 * (ours.size() + theirs.size()))?;
                if let Some(class) = ours.class.and(&theirs.class, fuel)? {
                    common.push(class, ours.intervals.and(&theirs.intervals));
                }
            }
        }
        Ok(common.merged())
    }

    pub(super) fn complement(&self, fuel: &mut Fuel) -> Result<Self> {
        let mut rest = Self::new(Class::default(), Intervals::all());
        for Term { class, intervals } in &self.0 {
            let mut outside = Self::new(Class::default(), intervals.complement());
            class.negations().for_each(|negation| outside.push(negation, Intervals::all()));
            rest = rest.and(&outside, fuel)?;
        }
        Ok(rest)
    }
}
