//! Constraints on an object.

use std::cell::OnceCell;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{
    Algebra, Clause, Fault, KeyTest, Memo, Name, Parts, Scalars, Shape, Term, Union, union_of,
};
use crate::error::Result;
use crate::regex::{Pattern, UNBOUNDED};

/// Up to this many properties, a search is faster than an index.
const SEARCHED_PROPERTIES: usize = 32;

/// Whether an object must have a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    Optional,
    /// It follows from other keywords that the key is there, at any place.
    Needed,
    /// `required` lists the key, which also fixes its place in the declared order.
    Required,
}

/// All that a shape says about one key.
#[derive(Clone, Copy)]
pub(crate) struct Property {
    pub(crate) name: Name,
    pub(crate) value: Term,
    pub(crate) presence: Presence,
    /// Whether `properties` lists the key. Others are only mentioned, as by `required`.
    pub(crate) is_declared: bool,
}

impl Property {
    pub(crate) fn declared(name: Name, value: Term, presence: Presence) -> Self {
        Self { name, value, presence, is_declared: true }
    }

    pub(crate) fn mentioned(name: Name, value: Term, presence: Presence) -> Self {
        Self { name, value, presence, is_declared: false }
    }

    /// Whether the schema gives the key a place among the others.
    pub(crate) fn is_placed(&self) -> bool {
        self.is_declared || self.presence == Presence::Required
    }

    pub(super) fn is_optional(&self) -> bool {
        self.presence == Presence::Optional
    }
}

/// A test of the members whose keys match a pattern and are not among the shape's properties.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct KeyRule {
    pub(crate) keys: Pattern,
    pub(crate) value: Term,
}

impl KeyRule {
    pub(crate) fn for_any_key(value: Term) -> Self {
        Self { keys: Pattern::any_text(), value }
    }
}

/// The default allows every object.
#[derive(Clone)]
pub(crate) struct ObjectShape {
    /// The declared ones are in order of first appearance.
    pub(crate) properties: Vec<Property>,
    /// Every member that one of these tests must pass it.
    pub(crate) rules: SmallVec<[KeyRule; 1]>,
    /// Each key that these name is among the properties.
    pub(crate) clauses: Vec<Clause>,
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// Whether the schema has `properties`, even an empty one.
    pub(crate) lists_properties: bool,
    /// Made on first use. The properties must keep their places from then on.
    index: OnceCell<Box<HashMap<Name, usize>>>,
}

impl Default for ObjectShape {
    fn default() -> Self {
        Self::with(Vec::new())
    }
}

impl ObjectShape {
    pub(crate) fn with(properties: Vec<Property>) -> Self {
        Self {
            properties,
            rules: SmallVec::new(),
            clauses: Vec::new(),
            min: 0,
            max: UNBOUNDED,
            lists_properties: false,
            index: OnceCell::new(),
        }
    }

    /// A shape that says nothing yet, and whose rules will not apply to `names`.
    pub(crate) fn exempting(names: impl IntoIterator<Item = Name>) -> Self {
        let free = |name| Property::mentioned(name, Term::ANYTHING, Presence::Optional);
        Self::with(names.into_iter().map(free).collect())
    }

    pub(super) fn place(&self, name: Name) -> Option<usize> {
        let names = self.properties.iter().map(|property| property.name);
        if self.properties.len() <= SEARCHED_PROPERTIES {
            return names.into_iter().position(|other| other == name);
        }
        self.index.get_or_init(|| Box::new(names.zip(0..).collect())).get(&name).copied()
    }

    pub(super) fn find(&self, name: Name) -> Option<&Property> {
        self.place(name).map(|place| &self.properties[place])
    }

    /// What the shape says about `name`, whether or not it mentions it.
    pub(super) fn property(&self, name: Name, algebra: &mut Algebra<'_>) -> Result<Property> {
        if let Some(property) = self.find(name) {
            return Ok(*property);
        }
        let mut value = Term::ANYTHING;
        for rule in &self.rules {
            if rule.value != Term::ANYTHING && algebra.matches(&rule.keys, name)? {
                value = algebra.both(value, rule.value)?;
            }
        }
        Ok(Property::mentioned(name, value, Presence::Optional))
    }

    /// A term for the values of all the keys in `keys` that are not among the properties.
    pub(super) fn value_of_others(
        &self,
        keys: &Pattern,
        algebra: &mut Algebra<'_>,
    ) -> Result<Term> {
        let spanning =
            self.rules.iter().filter(|rule| rule.keys.is_any_text() || rule.keys == *keys);
        algebra.all_of(spanning.map(|rule| rule.value))
    }

    fn least_len(&self) -> u32 {
        let needed = self.properties.iter().filter(|property| !property.is_optional()).count();
        self.min.max(needed as u32)
    }

    pub(super) fn work(&self) -> usize {
        4 + self.properties.len() + self.rules.len() + self.clauses.len()
    }

    /// The properties of both shapes, or `None` if one that is needed can have no value.
    fn join_properties(
        &self,
        other: &Self,
        algebra: &mut Algebra<'_>,
    ) -> Result<Option<Vec<Property>>> {
        let mut joined = Vec::with_capacity(self.properties.len() + other.properties.len());
        let pairs = self.properties.iter().map(|first| (first, other, true));
        let mirrored = other.properties.iter().map(|first| (first, self, false));
        for (first, opposite, is_ours) in pairs.chain(mirrored) {
            // A key that both mention takes its place from the first shape that declares it.
            if let Some(second) = opposite.find(first.name) {
                let (ours, theirs) = if is_ours { (first, second) } else { (second, first) };
                if is_ours == (theirs.is_declared && !ours.is_declared) {
                    continue;
                }
            }
            let second = opposite.property(first.name, algebra)?;
            let (ours, theirs) = if is_ours { (first, &second) } else { (&second, first) };
            let property = Property {
                value: algebra.both(ours.value, theirs.value)?,
                presence: first.presence.max(second.presence),
                ..*first
            };
            let is_new = |old: &Property| old.is_optional() || old.value != property.value;
            if !property.is_optional()
                && is_new(ours)
                && is_new(theirs)
                && algebra.is_void(property.value)?
            {
                return Ok(None);
            }
            joined.push(property);
        }
        Ok(Some(joined))
    }

    /// Whether every member is sure to pass a rule of `source`.
    fn obeys(&self, rule: &KeyRule, source: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        algebra.builder.fuel.charge(self.work() / 4)?;
        let others = self.value_of_others(&rule.keys, algebra)?;
        if !algebra.implies(others, rule.value)? {
            return Ok(false);
        }
        for property in &self.properties {
            if source.find(property.name).is_none()
                && algebra.matches(&rule.keys, property.name)?
                && !algebra.implies(property.value, rule.value)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Shape for ObjectShape {
    fn part(parts: &Parts) -> &Option<Rc<Self>> {
        &parts.objects
    }

    fn memo<'a>(algebra: &'a mut Algebra<'_>) -> &'a mut Memo<Self> {
        &mut algebra.objects
    }

    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        algebra.builder.fuel.charge(self.work() + other.work())?;
        let Some(properties) = self.join_properties(other, algebra)? else {
            return Ok(None);
        };
        algebra.builder.fuel.charge(self.rules.len() * other.rules.len() / 4)?;
        let new_rules = other.rules.iter().filter(|rule| !self.rules.contains(rule));
        let mut both = Self {
            rules: self.rules.iter().chain(new_rules).cloned().collect(),
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            lists_properties: self.lists_properties || other.lists_properties,
            ..Self::with(properties)
        };
        for source in [self, other] {
            for clause in &source.clauses {
                both.clauses.push(clause.moved(source, &both.properties, algebra)?);
            }
        }
        Ok(both.settled(algebra)?.filter(|both| both.least_len() <= both.max))
    }

    fn negate(&self, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        algebra.builder.fuel.charge(self.work())?;
        let names = self.properties.iter().map(|property| property.name);
        let ways = [
            Self::passing(Clause::against(self), names),
            self.min.checked_sub(1).map(|max| Self { max, ..Self::default() }),
            self.max.checked_add(1).map(|min| Self { min, ..Self::default() }),
        ];
        Ok(ways.into_iter().flatten().map(Rc::new).collect())
    }

    fn covers(&self, inner: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        algebra.builder.fuel.charge(self.properties.len() / 4)?;
        let is_needed_inside = |name| inner.find(name).is_some_and(|found| !found.is_optional());
        if self.max < inner.max
            || (self.min > 0 && self.min > inner.least_len())
            || !self.properties.iter().all(|ours| ours.is_optional() || is_needed_inside(ours.name))
        {
            return Ok(false);
        }
        for ours in self.properties.iter().filter(|ours| ours.value != Term::ANYTHING) {
            let theirs = inner.property(ours.name, algebra)?;
            if !algebra.implies(theirs.value, ours.value)? {
                return Ok(false);
            }
        }
        for rule in self.rules.iter().filter(|rule| rule.value != Term::ANYTHING) {
            if !inner.obeys(rule, self, algebra)? {
                return Ok(false);
            }
        }
        for clause in &self.clauses {
            algebra.builder.fuel.charge(inner.clauses.len() / 4)?;
            let is_shared = inner.clauses.contains(clause)
                && self.properties.iter().all(|ours| inner.find(ours.name).is_some());
            if !is_shared && !clause.is_sure(self, inner, algebra)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_written_like(&self, other: &Self) -> bool {
        fn layout(shape: &ObjectShape) -> impl Iterator<Item = (Name, bool)> {
            let placed = shape.properties.iter().filter(|property| property.is_placed());
            placed.map(|property| (property.name, property.presence == Presence::Required))
        }
        layout(self).eq(layout(other))
    }

    fn declares_nothing(&self) -> bool {
        !self.lists_properties
            && self.rules.is_empty()
            && !self.properties.iter().any(Property::is_placed)
    }

    fn merge_loosely(shapes: &[Rc<Self>], algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        Self::either(shapes, algebra)
    }

    fn merge(shapes: Union<Self>, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        let is_bare = |shape: &Rc<Self>| shape.declares_nothing() && shape.is_clausal();
        let (bare, mut others): (Union<_>, Union<_>) = shapes.into_iter().partition(is_bare);
        match if bare.len() > 1 { Self::either(&bare, algebra)? } else { None } {
            Some(merged) => others.push(Rc::new(merged)),
            None => others.extend(bare),
        }
        Ok(others)
    }

    fn with_keys_in(
        keys: Term,
        holds: bool,
        algebra: &mut Algebra<'_>,
    ) -> Result<Union<Self>, Fault> {
        let scalars = algebra.normal::<Scalars>(keys.signed(holds))?;
        let strings = scalars.first().map(|set| set.strings.clone()).unwrap_or_default();
        algebra.builder.fuel.charge(4 * (1 + strings.listed.len() + strings.except.len()))?;
        let unlisted =
            strings.except.iter().filter(|name| strings.listed.binary_search(name).is_err());
        let mut shape = Self::exempting(strings.listed.iter().copied());
        let bar = |&name| Property::mentioned(name, Term::NOTHING, Presence::Optional);
        shape.properties.extend(unlisted.map(bar));
        if holds {
            let keys = strings.pattern.map_or_else(Pattern::any_text, Pattern::complement);
            shape
                .rules
                .extend((!keys.is_nothing()).then_some(KeyRule { keys, value: Term::NOTHING }));
            return Ok(union_of(Some(Rc::new(shape))));
        }
        let present = |&name| KeyTest { name, value: Term::ANYTHING, passes_if_absent: false };
        let clause = Clause {
            named: strings.listed.iter().map(present).collect(),
            others: Vec::from_iter(
                strings.pattern.map(|keys| KeyRule { keys, value: Term::ANYTHING }),
            ),
        };
        let names = shape.properties.iter().map(|property| property.name);
        Ok(union_of(Self::passing(clause, names).map(Rc::new)))
    }
}
