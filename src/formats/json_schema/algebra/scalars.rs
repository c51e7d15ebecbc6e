//! Sets of nulls, Booleans, numbers and strings. They are closed under every operation.

use std::rc::Rc;

use bitflags::bitflags;

use super::{Algebra, Memo, Name, Parts, Shape, Union, union_of};
use crate::error::Result;
use crate::formats::json_schema::number::NumberSet;
use crate::limits::Fuel;
use crate::regex::Pattern;

bitflags! {
    /// Some of the three values that JSON writes as bare words.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Literals: u8 {
        const NULL = 1;
        const TRUE = 2;
        const FALSE = 4;
    }
}

impl Literals {
    pub(crate) fn texts(self) -> impl Iterator<Item = &'static str> {
        let all = [(Self::NULL, "null"), (Self::TRUE, "true"), (Self::FALSE, "false")];
        all.into_iter().filter(move |entry| self.contains(entry.0)).map(|entry| entry.1)
    }
}

/// The strings that are `listed`, and those that match `pattern` and are not in `except`.
/// Both lists are sorted.
#[derive(Clone, Default)]
pub(crate) struct Strings {
    pub(crate) listed: Vec<Name>,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) except: Vec<Name>,
}

/// The default is the empty set.
#[derive(Clone, Default)]
pub(crate) struct Scalars {
    pub(crate) literals: Literals,
    pub(crate) numbers: Option<NumberSet>,
    pub(crate) strings: Strings,
}

fn sorted(mut names: Vec<Name>) -> Vec<Name> {
    // The stable sort merges runs that are in order already.
    names.sort();
    names.dedup();
    names
}

impl Strings {
    pub(crate) fn listing(names: Vec<Name>) -> Self {
        Self { listed: sorted(names), ..Self::default() }
    }

    pub(crate) fn matching(pattern: Pattern) -> Self {
        Self { pattern: (!pattern.is_nothing()).then_some(pattern), ..Self::default() }
    }

    fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.pattern.is_none()
    }

    fn is_all(&self) -> bool {
        self.except.is_empty() && self.pattern.as_ref().is_some_and(Pattern::is_any_text)
    }

    fn work(&self) -> usize {
        1 + (self.listed.len() + self.except.len()) / 8
    }

    fn contains(&self, name: Name, algebra: &mut Algebra<'_>) -> Result<bool> {
        if self.listed.binary_search(&name).is_ok() {
            return Ok(true);
        }
        match &self.pattern {
            Some(pattern) if self.except.binary_search(&name).is_err() => {
                algebra.matches(pattern, name)
            }
            _ => Ok(false),
        }
    }

    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Self> {
        algebra.builder.fuel.charge(self.work() + other.work())?;
        if self.is_all() || other.is_all() {
            return Ok(if self.is_all() { other } else { self }.clone());
        }
        let mut listed = Vec::new();
        for (ours, theirs) in [(self, other), (other, self)] {
            for &name in &ours.listed {
                if theirs.contains(name, algebra)? {
                    listed.push(name);
                }
            }
        }
        let mut both = match (&self.pattern, &other.pattern) {
            (Some(a), Some(b)) => Self::matching(and(a, b)),
            _ => Self::default(),
        };
        if both.pattern.is_some() {
            both.except = sorted([&self.except[..], &other.except].concat());
        }
        Ok(Self { listed: sorted(listed), ..both })
    }

    fn unite(sets: &[&Self], algebra: &mut Algebra<'_>) -> Result<Self> {
        let (mut listed, mut patterns, mut except) = (Vec::new(), Vec::new(), Vec::new());
        for set in sets {
            algebra.builder.fuel.charge(set.work() + patterns.len() / 8)?;
            if set.is_all() {
                return Ok((*set).clone());
            }
            listed.extend(&set.listed);
            patterns.extend(set.pattern.clone().filter(|pattern| !patterns.contains(pattern)));
            'names: for &name in &set.except {
                algebra.builder.fuel.charge(sets.len() / 4)?;
                for other in sets {
                    if other.contains(name, algebra)? {
                        continue 'names;
                    }
                }
                except.push(name);
            }
        }
        if patterns.iter().any(Pattern::is_any_text) {
            (listed, patterns) = (Vec::new(), vec![Pattern::any_text()]);
        }
        let matching = Self::matching(Pattern::or(patterns));
        Ok(Self { listed: sorted(listed), except: sorted(except), ..matching })
    }

    fn negate(&self) -> Self {
        let unlisted = |name: &Name| self.listed.binary_search(name).is_err();
        let pattern = self.pattern.clone().map_or_else(Pattern::any_text, Pattern::complement);
        let mut outside = Self::matching(pattern);
        outside.listed = self.except.iter().copied().filter(unlisted).collect();
        if outside.pattern.is_some() {
            outside.except.clone_from(&self.listed);
        }
        outside
    }

    fn covers(&self, inner: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        algebra.builder.fuel.charge(inner.work())?;
        for &name in &inner.listed {
            if !self.contains(name, algebra)? {
                return Ok(false);
            }
        }
        let (outer_pattern, inner_pattern) = match (&self.pattern, &inner.pattern) {
            (Some(outer), Some(inner)) => (outer, inner),
            (_, inner) => return Ok(inner.is_none()),
        };
        algebra.builder.fuel.charge(self.work())?;
        for &name in &self.except {
            if inner.contains(name, algebra)? && !self.contains(name, algebra)? {
                return Ok(false);
            }
        }
        algebra.has_no_string(&and(inner_pattern, &outer_pattern.clone().complement()))
    }
}

/// The intersection, with no new pattern where one is the other or its complement.
pub(crate) fn and(a: &Pattern, b: &Pattern) -> Pattern {
    if a == b || b.is_any_text() {
        a.clone()
    } else if a.is_nothing()
        || b.is_nothing()
        || (a.is_nullable() != b.is_nullable() && *a == b.clone().complement())
    {
        Pattern::nothing()
    } else {
        Pattern::and([a.clone(), b.clone()])
    }
}

pub(crate) fn unite_numbers(sets: &[NumberSet], fuel: &mut Fuel) -> Result<Option<NumberSet>> {
    match sets {
        [] | [_] => Ok(sets.first().cloned()),
        _ => NumberSet::union(sets, fuel).map(Some),
    }
}

fn unless_empty(numbers: NumberSet, fuel: &mut Fuel) -> Result<Option<NumberSet>> {
    Ok((!numbers.is_empty(fuel)?).then_some(numbers))
}

impl Scalars {
    pub(crate) fn all() -> Self {
        Self {
            literals: Literals::all(),
            numbers: Some(NumberSet::all()),
            strings: Strings::matching(Pattern::any_text()),
        }
    }

    pub(crate) fn unless_empty(self) -> Option<Self> {
        let is_empty =
            self.literals.is_empty() && self.numbers.is_none() && self.strings.is_empty();
        (!is_empty).then_some(self)
    }
}

impl Shape for Scalars {
    const MERGES: bool = true;

    fn part(parts: &Parts) -> &Option<Rc<Self>> {
        &parts.scalars
    }

    fn memo<'a>(algebra: &'a mut Algebra<'_>) -> &'a mut Memo<Self> {
        &mut algebra.scalars
    }

    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        let fuel = &mut algebra.builder.fuel;
        let numbers = match (&self.numbers, &other.numbers) {
            (Some(a), Some(b)) => unless_empty(a.and(b, fuel)?, fuel)?,
            _ => None,
        };
        let strings = self.strings.intersect(&other.strings, algebra)?;
        Ok(Self { literals: self.literals & other.literals, numbers, strings }.unless_empty())
    }

    fn negate(&self, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        let fuel = &mut algebra.builder.fuel;
        fuel.charge(self.strings.work())?;
        let numbers = match &self.numbers {
            Some(numbers) => unless_empty(numbers.complement(fuel)?, fuel)?,
            None => Some(NumberSet::all()),
        };
        let outside = Self { literals: !self.literals, numbers, strings: self.strings.negate() };
        Ok(union_of(outside.unless_empty().map(Rc::new)))
    }

    fn covers(&self, inner: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        let covers_numbers = |fuel: &mut Fuel| match (&self.numbers, &inner.numbers) {
            (Some(outer), Some(inner)) => inner.and(outer, fuel).map(|both| both == *inner),
            (_, inner) => Ok(inner.is_none()),
        };
        Ok(self.literals.contains(inner.literals)
            && covers_numbers(&mut algebra.builder.fuel)?
            && self.strings.covers(&inner.strings, algebra)?)
    }

    fn merge(shapes: Union<Self>, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        let numbers: Vec<_> = shapes.iter().filter_map(|shape| shape.numbers.clone()).collect();
        let strings: Vec<_> = shapes.iter().map(|shape| &shape.strings).collect();
        let merged = Self {
            literals: shapes.iter().map(|shape| shape.literals).collect(),
            numbers: unite_numbers(&numbers, &mut algebra.builder.fuel)?,
            strings: Strings::unite(&strings, algebra)?,
        };
        Ok(union_of(Some(Rc::new(merged))))
    }
}
