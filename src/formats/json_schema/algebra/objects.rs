//! Constraints on an object.

use std::cell::OnceCell;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Algebra, Fault, Memo, Name, Parts, Scalars, Shape, Term, Union};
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
    pub(crate) fn mentioned(name: Name, value: Term, presence: Presence) -> Self {
        Self { name, value, presence, is_declared: false }
    }

    fn is_optional(&self) -> bool {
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

    fn spans(&self, keys: &Pattern) -> bool {
        self.keys.is_any_text() || self.keys == *keys
    }
}

/// The default allows every object.
#[derive(Clone)]
pub(crate) struct ObjectShape {
    /// The declared ones are in order of first appearance.
    pub(crate) properties: Vec<Property>,
    /// Every member that one of these tests must pass it.
    pub(crate) rules: SmallVec<[KeyRule; 1]>,
    /// Each of these must be passed by some member.
    pub(crate) witnesses: Vec<KeyRule>,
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
            witnesses: Vec::new(),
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

    fn needing(name: Name, value: Term) -> Self {
        Self::with(vec![Property::mentioned(name, value, Presence::Needed)])
    }

    fn place(&self, name: Name) -> Option<usize> {
        let names = self.properties.iter().map(|property| property.name);
        if self.properties.len() <= SEARCHED_PROPERTIES {
            return names.into_iter().position(|other| other == name);
        }
        self.index.get_or_init(|| Box::new(names.zip(0..).collect())).get(&name).copied()
    }

    fn find(&self, name: Name) -> Option<&Property> {
        self.place(name).map(|place| &self.properties[place])
    }

    /// What the shape says about `name`, whether or not it mentions it.
    fn property(&self, name: Name, algebra: &mut Algebra<'_>) -> Result<Property> {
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

    fn least_len(&self) -> u32 {
        let needed = self.properties.iter().filter(|property| !property.is_optional()).count();
        self.min.max(needed as u32 + u32::from(!self.witnesses.is_empty()))
    }

    fn work(&self) -> usize {
        4 + self.properties.len() + self.rules.len() + self.witnesses.len()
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

    /// Adds the ways in which this shape can pass a witness that `source` asks for: by a property
    /// that `source` did not know of, or still by some other key.
    fn add_ways_to_pass(
        mut self,
        witness: &KeyRule,
        source: &Self,
        ways: &mut Vec<Self>,
        algebra: &mut Algebra<'_>,
    ) -> Result<()> {
        if self.has_needed_passing(witness, source, algebra)? {
            ways.push(self);
            return Ok(());
        }
        for (place, property) in self.properties.iter().enumerate() {
            if source.find(property.name).is_none()
                && algebra.matches(&witness.keys, property.name)?
            {
                let value = algebra.both(property.value, witness.value)?;
                if !algebra.is_void(value)? {
                    algebra.builder.fuel.charge(self.work())?;
                    let presence = property.presence.max(Presence::Needed);
                    let mut way = self.clone();
                    way.properties[place] = Property { value, presence, ..*property };
                    ways.push(way);
                }
            }
        }
        for rule in self.rules.iter().filter(|rule| rule.spans(&witness.keys)) {
            let value = algebra.both(rule.value, witness.value)?;
            if algebra.is_void(value)? {
                return Ok(());
            }
        }
        if !self.witnesses.contains(witness) {
            self.witnesses.push(witness.clone());
        }
        ways.push(self);
        Ok(())
    }

    /// Whether a key that this shape needs is sure to pass a witness of `source`.
    fn has_needed_passing(
        &self,
        witness: &KeyRule,
        source: &Self,
        algebra: &mut Algebra<'_>,
    ) -> Result<bool> {
        algebra.builder.fuel.charge(self.work() / 4)?;
        for property in self.properties.iter().filter(|property| !property.is_optional()) {
            if source.find(property.name).is_none()
                && algebra.matches(&witness.keys, property.name)?
                && algebra.implies(property.value, witness.value)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether every member is sure to pass a rule of `source`.
    fn obeys(&self, rule: &KeyRule, source: &Self, algebra: &mut Algebra<'_>) -> Result<bool> {
        algebra.builder.fuel.charge(self.work() / 4)?;
        let spanning = self.rules.iter().filter(|ours| ours.spans(&rule.keys));
        let others = algebra.all_of(spanning.map(|ours| ours.value))?;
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
    fn part(parts: &Parts) -> &Union<Self> {
        &parts.objects
    }

    fn memo<'a>(algebra: &'a mut Algebra<'_>) -> &'a mut Memo<Self> {
        &mut algebra.objects
    }

    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        algebra.builder.fuel.charge(self.work() + other.work())?;
        let Some(properties) = self.join_properties(other, algebra)? else {
            return Ok(Union::new());
        };
        algebra.builder.fuel.charge(self.rules.len() * other.rules.len() / 4)?;
        let new_rules = other.rules.iter().filter(|rule| !self.rules.contains(rule));
        let mut shapes = vec![Self {
            rules: self.rules.iter().chain(new_rules).cloned().collect(),
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            lists_properties: self.lists_properties || other.lists_properties,
            ..Self::with(properties)
        }];
        for source in [self, other] {
            for witness in &source.witnesses {
                for shape in std::mem::take(&mut shapes) {
                    shape.add_ways_to_pass(witness, source, &mut shapes, algebra)?;
                }
            }
        }
        Ok(shapes.into_iter().filter(|shape| shape.least_len() <= shape.max).map(Rc::new).collect())
    }

    fn negate(&self, algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        algebra.builder.fuel.charge(self.work() * (2 + self.rules.len() + self.witnesses.len()))?;
        let mut ways = Vec::new();
        for &Property { name, value, presence, .. } in &self.properties {
            // A key that must be there fails in one shape, whether it is absent or wrong.
            if presence != Presence::Optional {
                ways.push(Self::with(vec![Property::mentioned(name, !value, Presence::Optional)]));
            } else if value != Term::ANYTHING {
                ways.push(Self::needing(name, !value));
            }
        }
        let blank = || Self::exempting(self.properties.iter().map(|property| property.name));
        let opposite = |rule: &KeyRule| KeyRule { keys: rule.keys.clone(), value: !rule.value };
        for rule in self.rules.iter().filter(|rule| rule.value != Term::ANYTHING) {
            ways.push(Self { witnesses: vec![opposite(rule)], ..blank() });
        }
        for witness in &self.witnesses {
            ways.push(Self { rules: [opposite(witness)].into(), ..blank() });
        }
        ways.extend(self.min.checked_sub(1).map(|max| Self { max, ..Self::default() }));
        ways.extend(self.max.checked_add(1).map(|min| Self { min, ..Self::default() }));
        Ok(ways.into_iter().map(Rc::new).collect())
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
        for witness in &self.witnesses {
            let is_shared = inner.witnesses.contains(witness)
                && self.properties.iter().all(|ours| inner.find(ours.name).is_some());
            if !is_shared && !inner.has_needed_passing(witness, self, algebra)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_written_like(&self, other: &Self) -> bool {
        fn layout(shape: &ObjectShape) -> impl Iterator<Item = (Name, bool)> {
            let placed = shape.properties.iter().map(|p| (p, p.presence == Presence::Required));
            placed
                .filter(|(p, is_required)| p.is_declared || *is_required)
                .map(|(p, r)| (p.name, r))
        }
        layout(self).eq(layout(other))
    }

    fn with_keys_in(
        keys: Term,
        holds: bool,
        algebra: &mut Algebra<'_>,
    ) -> Result<Union<Self>, Fault> {
        let scalars = algebra.normal::<Scalars>(keys.signed(holds))?;
        let strings = scalars.first().map(|set| set.strings.clone()).unwrap_or_default();
        algebra.builder.fuel.charge(4 * (1 + strings.listed.len() + strings.except.len()))?;
        let mut ways = Vec::new();
        if holds {
            let mut shape = Self::exempting(strings.listed.iter().copied());
            let barred =
                strings.except.iter().filter(|name| strings.listed.binary_search(name).is_err());
            let bar = |&name| Property::mentioned(name, Term::NOTHING, Presence::Optional);
            shape.properties.extend(barred.map(bar));
            let keys = strings.pattern.map_or_else(Pattern::any_text, Pattern::complement);
            if !keys.is_nothing() {
                shape.rules.push(KeyRule { keys, value: Term::NOTHING });
            }
            ways.push(shape);
        } else {
            ways.extend(strings.listed.iter().map(|&name| Self::needing(name, Term::ANYTHING)));
            ways.extend(strings.pattern.map(|keys| Self {
                witnesses: vec![KeyRule { keys, value: Term::ANYTHING }],
                ..Self::exempting(strings.except)
            }));
        }
        Ok(ways.into_iter().map(Rc::new).collect())
    }
}
