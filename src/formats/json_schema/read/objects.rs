//! The keywords for objects.

use std::rc::Rc;

use super::keywords::{Entry, Keyword, Keywords};
use super::references::Scope;
use super::{Reader, Types};
use crate::error::Result;
use crate::formats::json_schema::algebra::{
    Applicator, KeyRule, Name, ObjectShape, Presence, Property, Term,
};
use crate::formats::regex::Approximation;
use crate::regex::Pattern;

/// A pattern with no more keys than this declares them, which makes their masks far cheaper.
const MOST_LISTED_KEYS: usize = 32;

/// The keys that match none of `patterns`.
pub(super) fn unmatched(patterns: &[Approximation]) -> Approximation {
    let outside = |side: fn(&Approximation) -> &Pattern| {
        Pattern::or(patterns.iter().map(side).cloned()).complement()
    };
    Approximation { sure: outside(|keys| &keys.possible), possible: outside(|keys| &keys.sure) }
}

impl<'d> Reader<'d, '_> {
    pub(super) fn objects(
        &mut self,
        keywords: &Keywords<'d>,
        types: Types,
        scope: Scope<'d>,
        applicators: &mut Vec<Applicator>,
    ) -> Result<Option<Rc<ObjectShape>>> {
        use Keyword::*;
        if !types.contains(Types::OBJECT) {
            return Ok(None);
        } else if !keywords.has_any(Properties, MaxProperties) {
            return Ok(self.algebra.everything().objects.clone());
        }
        let members = keywords.get(Properties).map(Entry::members).transpose()?;
        let mut properties = Vec::with_capacity(members.as_ref().map_or(0, |all| all.len()));
        for (key, schema) in members.into_iter().flatten() {
            let (name, value) = (self.algebra.names.intern(key), self.schema(schema, scope)?);
            properties.push(Property::declared(name, value, Presence::Optional));
        }
        let additional = keywords.get(AdditionalProperties);
        let mut others = additional.map(|entry| self.schema(entry.value, scope)).transpose()?;
        let patterns = match keywords.get(PatternProperties) {
            Some(entry) => self.pattern_properties(entry, scope, &mut properties, applicators)?,
            None => Vec::new(),
        };
        if let Some(value) = others.take_if(|_| !patterns.is_empty()) {
            let names: Vec<_> = properties.iter().map(|property| property.name).collect();
            let rule = self.key_rule(&names, &unmatched(&patterns), value)?;
            applicators.push(Applicator::Holds(rule));
        }
        self.drop_repeats(&mut properties);
        if let Some(entry) = keywords.get(Required) {
            let value = others.unwrap_or(Term::ANYTHING);
            self.require(entry, Presence::Required, value, &mut properties)?;
        }
        let mut shape = ObjectShape::with(properties);
        (shape.min, shape.max) = keywords.counts(MinProperties, MaxProperties)?;
        shape.lists_properties = keywords.get(Properties).is_some();
        shape.rules.extend(others.map(KeyRule::for_any_key));
        Ok(Some(Rc::new(shape)))
    }

    /// Adds the keys of each pattern that has few to `properties`, and returns the other patterns.
    fn pattern_properties(
        &mut self,
        entry: Entry<'d>,
        scope: Scope<'d>,
        properties: &mut Vec<Property>,
        applicators: &mut Vec<Applicator>,
    ) -> Result<Vec<Approximation>> {
        let (mut patterns, mut listed) = (Vec::new(), Vec::new());
        for (text, schema) in entry.members()? {
            let (keys, value) =
                (self.pattern(entry.at(schema), text)?, self.schema(schema, scope)?);
            self.algebra.builder.fuel.charge(4 * MOST_LISTED_KEYS)?;
            match keys.sure.few_strings(MOST_LISTED_KEYS).filter(|_| keys.sure == keys.possible) {
                Some(keys) => {
                    listed.extend(keys.iter().map(|key| (self.algebra.names.intern(key), value)))
                }
                None => {
                    applicators.push(Applicator::Holds(self.key_rule(&[], &keys, value)?));
                    patterns.push(keys);
                }
            }
        }
        self.drop_repeats(properties);
        for (name, value) in listed {
            let place = self.place(name, properties);
            match properties.get_mut(place) {
                Some(property) => property.value = self.algebra.both(property.value, value)?,
                None => properties.push(Property::declared(name, value, Presence::Optional)),
            }
        }
        Ok(patterns)
    }

    /// The term that tests the value of each key in `keys`, but for those in `exempt`.
    pub(super) fn key_rule(
        &mut self,
        exempt: &[Name],
        keys: &Approximation,
        value: Term,
    ) -> Result<Term> {
        self.algebra.builder.fuel.charge(8 + exempt.len())?;
        let mut exempting = ObjectShape::exempting(exempt.iter().copied());
        self.drop_repeats(&mut exempting.properties);
        let mut test = |keys: &Pattern| {
            let mut shape = exempting.clone();
            shape.rules.push(KeyRule { keys: keys.clone(), value });
            self.algebra.if_object(shape)
        };
        let strict = test(&keys.possible);
        if keys.sure == keys.possible {
            return Ok(strict);
        }
        let lax = test(&keys.sure);
        Ok(self.algebra.applying(Applicator::Inexact { strict, lax }))
    }

    /// Keeps one of the properties that share a name, as a JSON parser does: the place of the
    /// first with the value of the last. It also readies [`Self::place`].
    pub(super) fn drop_repeats(&mut self, properties: &mut Vec<Property>) {
        let mut kept = 0;
        for index in 0..properties.len() {
            let property = properties[index];
            let place = self.place(property.name, &properties[..kept]);
            properties[place] = property;
            kept = kept.max(place + 1);
        }
        properties.truncate(kept);
    }

    /// Where `name` is among `properties`, or if it is not, where it is to be appended. All of them
    /// must have been placed by this function since it was last used for another list.
    fn place(&mut self, name: Name, properties: &[Property]) -> usize {
        if self.places.len() <= name.index() {
            self.places.resize(2 * self.algebra.names.len(), 0);
        }
        let place = &mut self.places[name.index()];
        if properties.get(*place).is_none_or(|property| property.name != name) {
            *place = properties.len();
        }
        *place
    }

    /// Marks the keys that `entry` lists. One that is not yet among `properties` gets `value`.
    fn require(
        &mut self,
        entry: Entry<'d>,
        presence: Presence,
        value: Term,
        properties: &mut Vec<Property>,
    ) -> Result<()> {
        let keys = entry.items()?;
        self.algebra.builder.fuel.charge(keys.len())?;
        for key in keys {
            let text = entry.at(key).expect(key.as_str(), "keys, which are strings")?;
            let name = self.algebra.names.intern(text);
            let place = self.place(name, properties);
            match properties.get_mut(place) {
                Some(property) => property.presence = presence,
                None => properties.push(Property::mentioned(name, value, presence)),
            }
        }
        Ok(())
    }

    /// The term that an object passes if it has `key`.
    pub(super) fn having(&mut self, key: &str) -> Term {
        let name = self.algebra.names.intern(key);
        let property = Property::mentioned(name, Term::ANYTHING, Presence::Needed);
        self.algebra.if_object(ObjectShape::with(vec![property]))
    }

    /// `dependencies`, `dependentRequired` or `dependentSchemas`.
    pub(super) fn dependencies(
        &mut self,
        entry: Entry<'d>,
        scope: Scope<'d>,
        applicators: &mut Vec<Applicator>,
    ) -> Result<()> {
        for (key, value) in entry.members()? {
            let lists_keys = match entry.keyword {
                Keyword::Dependencies => value.items().is_some(),
                keyword => keyword == Keyword::DependentRequired,
            };
            let consequence = if lists_keys {
                let mut needed = Vec::new();
                self.require(entry.at(value), Presence::Needed, Term::ANYTHING, &mut needed)?;
                self.algebra.if_object(ObjectShape::with(needed))
            } else {
                self.schema(value, scope)?
            };
            let name = self.algebra.names.intern(key);
            let lacking = Property::mentioned(name, Term::NOTHING, Presence::Optional);
            let lacking = self.algebra.if_object(ObjectShape::with(vec![lacking]));
            let having = self.having(key);
            applicators
                .push(Applicator::AnyOf(vec![lacking, self.algebra.both(having, consequence)?]));
        }
        Ok(())
    }
}
