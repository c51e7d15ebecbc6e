//! Plans an object: its members, the regions of its other keys, and which clauses each passes.

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::{CONTAINER_WORK, Measured, Planner, Splits};
use crate::error::Result;
use crate::formats::ExtraKeys;
use crate::formats::json_schema::algebra::{
    ArrayShape, Fault, KeyTest, Name, ObjectShape, Presence, Property, Term, and,
};
use crate::formats::json_schema::plan::objects::{Effect, Extra, Member};
use crate::formats::json_schema::plan::{Bits, Container, Language, Object, ValueId};
use crate::regex::Pattern;

/// What an object says of some of the keys that it does not name.
#[derive(Clone, PartialEq)]
struct Terms {
    value: Term,
    /// Whether a rule speaks of these keys.
    is_described: bool,
    /// The values that pass a clause, each with its bit.
    tests: Vec<(Term, Bits)>,
}

/// Keys that an object treats alike.
type Region = (Pattern, Terms);

impl Planner<'_, '_> {
    pub(super) fn object(
        &mut self,
        shape: &Rc<ObjectShape>,
        is_root: bool,
    ) -> Result<Container, Fault> {
        if let Some(known) = self.objects.get(&Rc::as_ptr(shape)).filter(|_| !is_root) {
            return Ok(known.0);
        }
        self.algebra.builder.fuel.charge(CONTAINER_WORK + shape.properties.len())?;
        let max = match (self.can_write("\":"), self.can_write(",")) {
            (true, true) => shape.max,
            (has_members, _) => shape.max.min(has_members.into()),
        };
        let (min, max) = if self.can_write("{}") { (shape.min, max) } else { (1, 0) };
        let mut object = Object {
            members: Vec::with_capacity(shape.properties.len()),
            effects: Vec::new(),
            regions: Vec::new(),
            extras: Vec::new(),
            clauses: (0..shape.clauses.len()).map(|index| self.bit(index)).sum::<Result<_>>()?,
            min,
            max,
            size: None,
        };
        self.add_members(&mut object, shape, is_root)?;
        self.add_extras(&mut object, shape, is_root)?;
        let container = Container::Object(self.plan.objects.len() as u32);
        self.plan.objects.push(object);
        if !is_root {
            self.objects.insert(Rc::as_ptr(shape), (container, Rc::clone(shape)));
        }
        self.add(Measured::Container(container))?;
        Ok(container)
    }

    /// Whether the object gets only keys that it declares, requires or has a rule for.
    fn is_closed(&self, shape: &ObjectShape) -> bool {
        self.options.extra_keys == ExtraKeys::Forbid
            && shape.lists_properties
            && shape.min as usize <= shape.properties.len()
    }

    fn allows(&mut self, property: &Property, shape: &ObjectShape, is_root: bool) -> Result<bool> {
        let mut is_invited = property.is_placed() || !self.is_closed(shape);
        for rule in &shape.rules {
            is_invited = is_invited || self.algebra.matches(&rule.keys, property.name)?;
        }
        Ok(is_invited
            && self.can_spell(property.name)?
            && self.narrowing.allows_key(self.algebra.names.text(property.name), is_root))
    }

    fn add_members(
        &mut self,
        object: &mut Object,
        shape: &ObjectShape,
        is_root: bool,
    ) -> Result<(), Fault> {
        let mut tests: HashMap<Name, Vec<(KeyTest, Bits)>> = HashMap::new();
        for (index, clause) in shape.clauses.iter().enumerate() {
            for &test in &clause.named {
                tests.entry(test.name).or_default().push((test, 1 << index));
            }
        }
        let declared = shape.properties.iter().filter(|property| property.is_declared);
        for property in
            declared.chain(shape.properties.iter().filter(|property| !property.is_declared))
        {
            let Property { name, presence, .. } = *property;
            let value =
                if self.allows(property, shape, is_root)? { property.value } else { Term::NOTHING };
            if shape.clauses.is_empty() {
                object.members.push(Member { name, value: self.value(value)?, presence });
                continue;
            }
            let tests = tests.remove(&name).unwrap_or_default();
            let by_absence = tests
                .iter()
                .filter(|(test, _)| test.passes_if_absent && presence == Presence::Optional);
            let passes_if_absent = by_absence.fold(0, |bits, (_, bit)| bits | bit);
            for (value, passes) in
                self.variants(value, tests.iter().map(|&(test, bit)| (test.value, bit)))?
            {
                object.members.push(Member { name, value, presence });
                object.effects.push(Effect { passes, passes_if_absent });
            }
        }
        Ok(())
    }

    fn add_extras(
        &mut self,
        object: &mut Object,
        shape: &ObjectShape,
        is_root: bool,
    ) -> Result<(), Fault> {
        for (keys, terms) in self.regions(shape)? {
            for (value, passes) in self.variants(terms.value, terms.tests.into_iter())? {
                object.extras.push(Extra { region: object.regions.len(), value, passes });
            }
            self.algebra.builder.fuel.charge(shape.properties.len() / 8)?;
            let names = shape.properties.iter().map(|property| property.name).collect();
            object.regions.push(Language::new(self.narrowing.other_keys(keys, is_root), names));
        }
        Ok(())
    }

    /// All of `value`, and the parts of it that pass more tests than that.
    fn variants(
        &mut self,
        value: Term,
        tests: impl Iterator<Item = (Term, Bits)>,
    ) -> Result<SmallVec<[(ValueId, Bits); 1]>, Fault> {
        let mut splits: Splits = smallvec![(value, 0)];
        for (test, bit) in tests {
            // Tests of scalars mostly rule each other out, and an exact split shows that.
            let is_exact = self.has_only_scalars(test)? || self.has_only_scalars(!test)?;
            splits = self.split(splits, test, bit, is_exact)?;
        }
        let always = splits.iter().fold(Bits::MAX, |bits, split| bits & split.1);
        let mut variants = smallvec![(self.value(value)?, always)];
        for (part, passes) in splits.into_iter().filter(|split| split.1 != always) {
            variants.push((self.value(part)?, passes));
        }
        Ok(variants)
    }

    fn has_only_scalars(&mut self, term: Term) -> Result<bool, Fault> {
        Ok(self.algebra.normal::<ArrayShape>(term)?.is_empty()
            && self.algebra.normal::<ObjectShape>(term)?.is_empty())
    }

    /// The keys that can have a value, cut along the patterns of the rules and the clauses.
    fn regions(&mut self, shape: &ObjectShape) -> Result<SmallVec<[Region; 1]>> {
        let is_closed = self.is_closed(shape);
        let has_effect = is_closed || shape.rules.iter().any(|rule| rule.value != Term::ANYTHING);
        let rules = shape.rules.iter().filter(|_| has_effect);
        let rules = rules.map(|rule| {
            (&rule.keys, Terms { value: rule.value, is_described: true, tests: Vec::new() })
        });
        let free = || Terms { value: Term::ANYTHING, is_described: false, tests: Vec::new() };
        let tests = shape.clauses.iter().enumerate().flat_map(|(index, clause)| {
            clause.others.iter().map(move |test| {
                (&test.keys, Terms { tests: vec![(test.value, 1 << index)], ..free() })
            })
        });
        let (mut everywhere, mut regions, mut covered) = (free(), Vec::new(), Vec::new());
        let mut is_all_covered = false;
        for (keys, terms) in rules.chain(tests) {
            if keys.is_any_text() {
                everywhere = self.joined(&everywhere, &terms)?;
            } else if everywhere.value != Term::NOTHING {
                self.algebra.builder.fuel.charge(covered.len() / 4)?;
                let uncovered = Pattern::or(covered.iter().cloned()).complement();
                is_all_covered |= *keys == uncovered;
                self.overlay(&mut regions, &uncovered, keys, terms)?;
                covered.push(keys.clone());
            }
        }
        let rest = (!is_all_covered).then(|| (Pattern::or(covered).complement(), free()));
        let mut merged: SmallVec<[Region; 1]> = SmallVec::new();
        for (keys, terms) in regions.into_iter().chain(rest) {
            self.algebra.builder.fuel.charge(merged.len() / 4)?;
            let terms = self.joined(&everywhere, &terms)?;
            if terms.value == Term::NOTHING || (is_closed && !terms.is_described) {
                continue;
            }
            match merged.iter_mut().find(|known| known.1 == terms) {
                Some(known) => known.0 = Pattern::or([known.0.clone(), keys]),
                None => merged.push((keys, terms)),
            }
        }
        Ok(merged)
    }

    /// Adds `terms` to what holds for `keys`. The regions so far make up all but `uncovered`.
    fn overlay(
        &mut self,
        regions: &mut Vec<Region>,
        uncovered: &Pattern,
        keys: &Pattern,
        terms: Terms,
    ) -> Result<()> {
        if self.algebra.has_no_string(&and(keys, &uncovered.clone().complement()))? {
            regions.push((keys.clone(), terms));
            return Ok(());
        }
        for (old_keys, old_terms) in std::mem::take(regions) {
            self.algebra.builder.fuel.charge(4)?;
            let (inside, outside) =
                (and(&old_keys, keys), and(&old_keys, &keys.clone().complement()));
            if old_terms.value == Term::NOTHING || self.algebra.has_no_string(&inside)? {
                regions.push((old_keys, old_terms));
            } else if self.algebra.has_no_string(&outside)? {
                regions.push((old_keys, self.joined(&old_terms, &terms)?));
            } else {
                regions.push((inside, self.joined(&old_terms, &terms)?));
                regions.push((outside, old_terms));
            }
        }
        let new_keys = and(keys, uncovered);
        if terms.value == Term::NOTHING || !self.algebra.has_no_string(&new_keys)? {
            regions.push((new_keys, terms));
        }
        Ok(())
    }

    fn joined(&mut self, first: &Terms, second: &Terms) -> Result<Terms> {
        Ok(Terms {
            value: self.algebra.both(first.value, second.value)?,
            is_described: first.is_described || second.is_described,
            tests: [&first.tests[..], &second.tests].concat(),
        })
    }
}
