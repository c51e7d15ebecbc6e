//! `enum` and `const`.

use std::rc::Rc;

use super::Reader;
use super::keywords::{Entry, Keyword, Keywords};
use crate::error::Result;
use crate::formats::json::{Items, Json, Members, View};
use crate::formats::json_schema::algebra::{
    Applicator, ArrayShape, KeyRule, Literals, ObjectShape, Parts, Presence, Property, Scalars,
    Strings, Term, unite_numbers,
};
use crate::formats::json_schema::number::NumberSet;
use crate::limits::recurse;

/// A listed number takes several hundred bytes.
const NUMBER_WORK: usize = 16;

impl<'d> Reader<'d, '_> {
    /// Narrows a schema by its `enum` and `const`.
    pub(super) fn constants(
        &mut self,
        keywords: &Keywords<'d>,
        own: &mut Parts,
        applicators: &mut Vec<Applicator>,
    ) -> Result<()> {
        for entry in [Keyword::Enum, Keyword::Const].into_iter().filter_map(|k| keywords.get(k)) {
            let (scalars, mut containers) = match entry.keyword {
                Keyword::Enum => self.values(entry, entry.items()?)?,
                _ => self.values(entry, [entry.value].into_iter())?,
            };
            if containers.is_empty() {
                let scalars = match own.scalars.take().zip(scalars) {
                    Some((typed, listed)) => self.algebra.intersect(&typed, &listed)?,
                    None => None,
                };
                *own = Parts { scalars, ..Parts::default() };
            } else {
                containers.push(self.algebra.add(Parts { scalars, ..Parts::default() }, vec![]));
                applicators.push(Applicator::AnyOf(containers));
            }
        }
        Ok(())
    }

    /// The scalars among `values` as one set, and a term for each array and object.
    fn values(
        &mut self,
        entry: Entry<'d>,
        values: impl ExactSizeIterator<Item = Json<'d>>,
    ) -> Result<(Option<Rc<Scalars>>, Vec<Term>)> {
        self.algebra.builder.fuel.charge(4 + values.len())?;
        let (mut literals, mut numbers, mut containers) = (Literals::empty(), vec![], vec![]);
        let mut strings = Vec::with_capacity(values.len());
        for value in values {
            match value.view() {
                View::Null => literals |= Literals::NULL,
                View::Bool(true) => literals |= Literals::TRUE,
                View::Bool(false) => literals |= Literals::FALSE,
                View::Number(_) => {
                    self.algebra.builder.fuel.charge(NUMBER_WORK)?;
                    numbers.push(NumberSet::equal_to(&entry.at(value).number()?));
                }
                View::String(text) => strings.push(self.algebra.names.intern(text)),
                View::Array(items) => containers.push(self.constant_array(entry, items)?),
                View::Object(members) => containers.push(self.constant_object(entry, members)?),
            }
        }
        let numbers = unite_numbers(&numbers, &mut self.algebra.builder.fuel)?;
        let scalars = Scalars { literals, numbers, strings: Strings::listing(strings) };
        Ok((scalars.unless_empty().map(Rc::new), containers))
    }

    fn constant_array(&mut self, entry: Entry<'d>, items: Items<'d>) -> Result<Term> {
        let len = items.len() as u32;
        let prefix = items.map(|item| self.constant(entry, item)).collect::<Result<_>>()?;
        let shape = ArrayShape { prefix, min: len, max: len, ..ArrayShape::default() };
        Ok(self.algebra.add(Parts { arrays: Some(Rc::new(shape)), ..Parts::default() }, Vec::new()))
    }

    fn constant_object(&mut self, entry: Entry<'d>, members: Members<'d>) -> Result<Term> {
        let mut properties = Vec::with_capacity(members.len());
        for (key, value) in members {
            let (name, value) = (self.algebra.names.intern(key), self.constant(entry, value)?);
            properties.push(Property::declared(name, value, Presence::Required));
        }
        self.drop_repeats(&mut properties);
        let mut shape = ObjectShape::with(properties);
        shape.rules.push(KeyRule::for_any_key(Term::NOTHING));
        let own = Parts { objects: Some(Rc::new(shape)), ..Parts::default() };
        Ok(self.algebra.add(own, Vec::new()))
    }

    /// The term for exactly `value`.
    fn constant(&mut self, entry: Entry<'d>, value: Json<'d>) -> Result<Term> {
        let (scalars, mut containers) = recurse(|| self.values(entry, [value].into_iter()))?;
        let scalar = || self.algebra.add(Parts { scalars, ..Parts::default() }, Vec::new());
        Ok(containers.pop().unwrap_or_else(scalar))
    }
}
