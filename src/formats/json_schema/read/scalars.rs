//! `type`, and the keywords for numbers and strings.

use std::rc::Rc;

use bitflags::bitflags;

use super::keywords::{Entry, Keyword, Keywords};
use super::{Note, Reader};
use crate::error::Result;
use crate::formats::json_schema::algebra::{Applicator, Literals, Parts, Scalars, Strings, Term};
use crate::formats::json_schema::number::NumberSet;
use crate::formats::regex::{Approximation, PatternFault, schema_pattern};
use crate::formats::string_formats::string_format;
use crate::regex::Pattern;

bitflags! {
    /// What `type` allows.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Types: u8 {
        const NULL = 1;
        const BOOLEAN = 2;
        const INTEGER = 4;
        const NUMBER = 8 | Self::INTEGER.bits();
        const STRING = 16;
        const ARRAY = 32;
        const OBJECT = 64;
    }
}

impl Types {
    pub(super) fn read(entry: Entry<'_>) -> Result<Self> {
        match entry.value.items() {
            Some(names) => names.map(|name| Self::read_one(entry.at(name))).collect(),
            None => Self::read_one(entry),
        }
    }

    fn read_one(entry: Entry<'_>) -> Result<Self> {
        Ok(match entry.text()? {
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "integer" => Self::INTEGER,
            "number" => Self::NUMBER,
            "string" => Self::STRING,
            "array" => Self::ARRAY,
            "object" => Self::OBJECT,
            name => {
                return Err(entry.value.error(format!(
                    "`type` takes null, boolean, integer, number, string, array or object, \
                     not `{name}`"
                )));
            }
        })
    }

    fn scalars(self) -> Scalars {
        let mut literals = Literals::empty();
        literals.set(Literals::NULL, self.contains(Self::NULL));
        literals.set(Literals::TRUE | Literals::FALSE, self.contains(Self::BOOLEAN));
        let numbers =
            if self.contains(Self::NUMBER) { NumberSet::all } else { NumberSet::integers };
        let pattern = self.contains(Self::STRING).then(Pattern::any_text);
        Scalars {
            literals,
            numbers: self.contains(Self::INTEGER).then(numbers),
            strings: Strings { pattern, ..Strings::default() },
        }
    }
}

impl<'d> Reader<'d, '_> {
    /// The term for a schema that has nothing but a `type`.
    pub(super) fn plain(&mut self, types: Types) -> Term {
        if types.is_all() {
            return Term::ANYTHING;
        } else if let Some(&(_, term)) = self.plain.iter().find(|known| known.0 == types) {
            return term;
        }
        let everything = self.algebra.everything();
        let mut own =
            Parts { scalars: types.scalars().unless_empty().map(Rc::new), ..Parts::default() };
        if types.contains(Types::ARRAY) {
            own.arrays = everything.arrays.clone();
        }
        if types.contains(Types::OBJECT) {
            own.objects = everything.objects.clone();
        }
        let term = self.algebra.add(own, Vec::new());
        self.plain.push((types, term));
        term
    }

    pub(super) fn scalars(
        &mut self,
        keywords: &Keywords<'d>,
        types: Types,
        applicators: &mut Vec<Applicator>,
    ) -> Result<Option<Rc<Scalars>>> {
        if types.is_all() && !keywords.has_any(Keyword::Minimum, Keyword::Format) {
            return Ok(self.algebra.everything().scalars.clone());
        }
        let mut scalars = types.scalars();
        if keywords.has_any(Keyword::Minimum, Keyword::MultipleOf) {
            scalars.numbers = self.numbers(keywords, scalars.numbers)?;
        }
        if keywords.has_any(Keyword::MinLength, Keyword::Format) && types.contains(Types::STRING) {
            scalars.strings = self.strings(keywords, applicators)?;
        }
        Ok(scalars.unless_empty().map(Rc::new))
    }

    fn numbers(
        &mut self,
        keywords: &Keywords<'d>,
        mut numbers: Option<NumberSet>,
    ) -> Result<Option<NumberSet>> {
        use Keyword::*;
        let fuel = &mut self.algebra.builder.fuel;
        let mut keep = |allowed: NumberSet| -> Result<()> {
            numbers = numbers.take().map(|numbers| numbers.and(&allowed, fuel)).transpose()?;
            Ok(())
        };
        let sides: [(_, _, fn(&_, _) -> _); 2] = [
            (Minimum, ExclusiveMinimum, NumberSet::at_least),
            (Maximum, ExclusiveMaximum, NumberSet::at_most),
        ];
        for (bound, exclusive, side) in sides {
            // In draft 4 the exclusive keyword is a flag on the other.
            let flag = keywords.get(exclusive).and_then(|entry| entry.value.as_bool());
            if let Some(entry) = keywords.get(bound) {
                keep(side(&entry.number()?, flag == Some(true)))?;
            }
            if let Some(entry) = keywords.get(exclusive).filter(|_| flag.is_none()) {
                keep(side(&entry.number()?, true))?;
            }
        }
        if let Some(entry) = keywords.get(MultipleOf) {
            let step = Some(entry.number()?).filter(|step| !step.is_zero() && !step.is_negative());
            keep(NumberSet::multiple_of(&entry.expect(step, "a number above zero")?))?;
        }
        Ok(numbers)
    }

    fn strings(
        &mut self,
        keywords: &Keywords<'d>,
        applicators: &mut Vec<Applicator>,
    ) -> Result<Strings> {
        let (min, max) = keywords.counts(Keyword::MinLength, Keyword::MaxLength)?;
        let pattern = keywords.get(Keyword::Pattern);
        let pattern = pattern.map(|entry| self.pattern(entry, entry.text()?)).transpose()?;
        let name = keywords.get(Keyword::Format).map(Entry::text).transpose()?;
        let format = name.and_then(string_format);
        if let (Some(name), None) = (name, format) {
            self.note(Note::UnknownFormat(name));
        }
        let tests = || pattern.iter().chain(format);
        let sure = Pattern::and(tests().map(|test| test.sure.clone())).sized(min, max);
        if tests().all(|test| test.sure == test.possible) {
            return Ok(Strings::matching(sure));
        }
        let possible = Pattern::and(tests().map(|test| test.possible.clone())).sized(min, max);
        let [strict, lax] = [sure, possible].map(|pattern| {
            let scalars = Scalars { strings: Strings::matching(pattern), ..Scalars::all() };
            let own = Parts {
                scalars: scalars.unless_empty().map(Rc::new),
                ..self.algebra.everything().clone()
            };
            self.algebra.add(own, Vec::new())
        });
        applicators.push(Applicator::Inexact { strict, lax });
        Ok(Strings::matching(Pattern::any_text()))
    }

    /// The strings in which `text`, a part of `entry`, finds a match.
    pub(super) fn pattern(&mut self, entry: Entry<'d>, text: &'d str) -> Result<Approximation> {
        if let Some(known) = self.patterns.get(text) {
            return Ok(known.clone());
        }
        match schema_pattern(text, self.algebra.builder)? {
            Ok(pattern) => {
                if pattern.sure != pattern.possible {
                    self.note(Note::DisputedPattern(text));
                }
                self.patterns.insert(text, pattern.clone());
                Ok(pattern)
            }
            Err(PatternFault::Malformed(reason)) => {
                let keyword = entry.keyword.name();
                Err(entry.value.error(format!("`{keyword}` has a malformed regex: {reason}")))
            }
            Err(PatternFault::Unsupported(reason)) => {
                self.unsupported(entry, reason)?;
                // Turned inside out, so that it bars no string whether it should match or not.
                Ok(Approximation { sure: Pattern::any_text(), possible: Pattern::nothing() })
            }
        }
    }
}
