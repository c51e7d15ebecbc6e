//! Choices within one object shape: some key must be wrong, or absent, or present.
//!
//! As separate shapes, twenty such choices would make a million. As clauses they cost a bit each.

use std::rc::Rc;

use hashbrown::HashMap;

use super::{Algebra, KeyRule, Name, ObjectShape, Presence, Property, Term};
use crate::error::Result;
use crate::regex::UNBOUNDED;

/// How many clauses one union may turn into.
const MOST_PER_UNION: usize = 32;

/// A test of one of a shape's properties.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyTest {
    pub(crate) name: Name,
    pub(crate) value: Term,
    pub(crate) passes_if_absent: bool,
}

impl KeyTest {
    /// The test that `property` makes, unless every object passes that.
    fn of(property: &Property) -> Option<Self> {
        let (name, value, passes_if_absent) =
            (property.name, property.value, property.is_optional());
        (value != Term::ANYTHING || !passes_if_absent).then_some(Self {
            name,
            value,
            passes_if_absent,
        })
    }

    fn negated(self) -> Self {
        Self { value: !self.value, passes_if_absent: !self.passes_if_absent, ..self }
    }

    fn is_sure(self, shape: &ObjectShape, algebra: &mut Algebra<'_>) -> Result<bool> {
        if !self.passes_if_absent && shape.find(self.name).is_none_or(Property::is_optional) {
            return Ok(false);
        }
        let value = shape.property(self.name, algebra)?.value;
        algebra.implies(value, self.value)
    }

    fn is_possible(self, shape: &ObjectShape, algebra: &mut Algebra<'_>) -> Result<bool> {
        let property = shape.property(self.name, algebra)?;
        if self.passes_if_absent && property.is_optional() {
            return Ok(true);
        }
        let passing = algebra.both(property.value, self.value)?;
        Ok(!algebra.is_void(passing)?)
    }
}

/// An object must pass one of these tests at least.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Clause {
    pub(crate) named: Vec<KeyTest>,
    /// Each passes if some member that it tests does.
    pub(crate) others: Vec<KeyRule>,
}

impl Clause {
    /// That an object fails a property or a rule of `shape`.
    pub(super) fn against(shape: &ObjectShape) -> Self {
        let limiting = shape.rules.iter().filter(|rule| rule.value != Term::ANYTHING);
        Self {
            named: shape.properties.iter().filter_map(KeyTest::of).map(KeyTest::negated).collect(),
            others: limiting
                .map(|rule| KeyRule { keys: rule.keys.clone(), value: !rule.value })
                .collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.named.len() + self.others.len()
    }

    /// The same clause of `source`, for a shape that has more properties.
    pub(super) fn moved(
        &self,
        source: &ObjectShape,
        properties: &[Property],
        algebra: &mut Algebra<'_>,
    ) -> Result<Self> {
        algebra.builder.fuel.charge(2 + (self.len() + self.others.len() * properties.len()) / 2)?;
        let mut moved = self.clone();
        for rule in &self.others {
            for &Property { name, .. } in properties {
                if source.find(name).is_none() && algebra.matches(&rule.keys, name)? {
                    moved.named.push(KeyTest { name, value: rule.value, passes_if_absent: false });
                }
            }
        }
        Ok(moved)
    }

    /// Whether every object of `shape` passes this clause of `source`.
    pub(super) fn is_sure(
        &self,
        source: &ObjectShape,
        shape: &ObjectShape,
        algebra: &mut Algebra<'_>,
    ) -> Result<bool> {
        algebra
            .builder
            .fuel
            .charge(self.len() / 2 + self.others.len() * shape.properties.len() / 4)?;
        for rule in &self.others {
            for property in shape.properties.iter().filter(|property| !property.is_optional()) {
                if source.find(property.name).is_none()
                    && algebra.matches(&rule.keys, property.name)?
                    && algebra.implies(property.value, rule.value)?
                {
                    return Ok(true);
                }
            }
        }
        for test in &self.named {
            if test.is_sure(shape, algebra)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The tests that some object of `shape` might pass.
    fn possible_in(&self, shape: &ObjectShape, algebra: &mut Algebra<'_>) -> Result<Self> {
        algebra.builder.fuel.charge(2 + self.len())?;
        let mut possible = Self::default();
        for &test in &self.named {
            possible.named.extend(test.is_possible(shape, algebra)?.then_some(test));
        }
        for test in &self.others {
            let allowed = shape.value_of_others(&test.keys, algebra)?;
            let passing = algebra.both(allowed, test.value)?;
            possible.others.extend((!algebra.is_void(passing)?).then(|| test.clone()));
        }
        Ok(possible)
    }

    fn only_test(&self) -> Option<KeyTest> {
        self.named.first().copied().filter(|_| self.len() == 1)
    }
}

impl ObjectShape {
    /// The objects that pass `clause`, whose other keys are those outside `names`.
    pub(super) fn passing(clause: Clause, names: impl IntoIterator<Item = Name>) -> Option<Self> {
        if let Some(KeyTest { name, value, passes_if_absent }) = clause.only_test() {
            let presence = if passes_if_absent { Presence::Optional } else { Presence::Needed };
            return Some(Self::with(vec![Property::mentioned(name, value, presence)]));
        }
        let mut shape = Self::exempting(names);
        shape.clauses.push(clause);
        (shape.clauses[0].len() > 0).then_some(shape)
    }

    /// Drops what the properties decide of the clauses, and turns each clause that has one test
    /// left into a property. `None` if some clause cannot be passed.
    pub(super) fn settled(mut self, algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for clause in std::mem::take(&mut self.clauses) {
                algebra.builder.fuel.charge(self.clauses.len() / 4)?;
                if clause.is_sure(&self, &self, algebra)? {
                    continue;
                }
                let clause = clause.possible_in(&self, algebra)?;
                if clause.len() == 0 {
                    return Ok(None);
                } else if let Some(test) = clause.only_test()
                    && let Some(place) = self.place(test.name)
                {
                    let property = &mut self.properties[place];
                    property.value = algebra.both(property.value, test.value)?;
                    if !test.passes_if_absent {
                        property.presence = property.presence.max(Presence::Needed);
                    }
                    has_changed = true;
                } else if !self.clauses.contains(&clause) {
                    self.clauses.push(clause);
                }
            }
        }
        Ok(Some(self))
    }

    /// Whether the shape is nothing but tests of keys.
    pub(super) fn is_clausal(&self) -> bool {
        self.rules.is_empty() && (self.min, self.max) == (0, UNBOUNDED)
    }

    /// The union of shapes as one, if it takes few clauses. It declares the keys that any of them
    /// declares or requires, and fixes the place of none.
    pub(super) fn either(shapes: &[Rc<Self>], algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        algebra.builder.fuel.charge(shapes.iter().map(|shape| shape.work()).sum())?;
        let tests =
            |shape: &Self| shape.properties.iter().filter_map(KeyTest::of).collect::<Vec<_>>();
        let counts = shapes.iter().map(|shape| tests(shape).len() + shape.clauses.len());
        if !shapes.iter().all(|shape| shape.is_clausal())
            || counts.fold(1, usize::saturating_mul) > MOST_PER_UNION
        {
            return Ok(None);
        }
        let (mut properties, mut places) = (Vec::new(), HashMap::new());
        for property in shapes.iter().flat_map(|shape| &shape.properties) {
            let place = *places.entry(property.name).or_insert_with(|| {
                properties.push(Property::mentioned(
                    property.name,
                    Term::ANYTHING,
                    Presence::Optional,
                ));
                properties.len() - 1
            });
            properties[place].is_declared |= property.is_placed();
        }
        let mut clauses = vec![Clause::default()];
        for shape in shapes {
            let mut demands: Vec<_> = tests(shape)
                .into_iter()
                .map(|test| Clause { named: vec![test], others: vec![] })
                .collect();
            for clause in &shape.clauses {
                demands.push(clause.moved(shape, &properties, algebra)?);
            }
            for clause in std::mem::take(&mut clauses) {
                for demand in &demands {
                    algebra.builder.fuel.charge(2 + (clause.len() + 1) * demand.len() / 4)?;
                    if !demand.named.iter().any(|test| clause.named.contains(&test.negated())) {
                        let named = [&clause.named[..], &demand.named].concat();
                        clauses.push(Clause {
                            named,
                            others: [&clause.others[..], &demand.others].concat(),
                        });
                    }
                }
            }
        }
        let mut union = Self::with(properties);
        union.clauses = clauses;
        union.lists_properties = shapes.iter().all(|shape| shape.lists_properties);
        Ok(Some(union))
    }
}
