//! The keywords for arrays.

use std::rc::Rc;

use super::keywords::{Entry, Keyword, Keywords};
use super::references::Scope;
use super::{Reader, Types};
use crate::error::Result;
use crate::formats::json_schema::algebra::{ArrayShape, Repeats, Tally};
use crate::regex::UNBOUNDED;

/// The keyword with the schemas of the first items, and the one with the schema of the others.
pub(super) fn item_keywords<'d>(keywords: &Keywords<'d>) -> [Option<Entry<'d>>; 2] {
    match (keywords.get(Keyword::PrefixItems), keywords.get(Keyword::Items)) {
        (None, Some(tuple)) if tuple.value.items().is_some() => {
            [Some(tuple), keywords.get(Keyword::AdditionalItems)]
        }
        (prefix, rest) => [prefix, rest],
    }
}

impl<'d> Reader<'d, '_> {
    pub(super) fn arrays(
        &mut self,
        keywords: &Keywords<'d>,
        types: Types,
        scope: Scope<'d>,
    ) -> Result<Option<Rc<ArrayShape>>> {
        use Keyword::*;
        if !types.contains(Types::ARRAY) {
            return Ok(None);
        } else if !keywords.has_any(PrefixItems, MaxContains) {
            return Ok(self.algebra.everything().arrays.clone());
        }
        let [prefix, rest] = item_keywords(keywords);
        let (min, max) = keywords.counts(MinItems, MaxItems)?;
        let is_unique = keywords.get(UniqueItems).map_or(Ok(false), Entry::flag)?;
        let mut shape = ArrayShape {
            prefix: prefix.map_or(Ok(Vec::new()), |entry| self.schemas(entry, scope))?,
            rest: self.optional_schema(rest, scope)?,
            tallies: Vec::new(),
            min,
            max,
            repeats: if is_unique { Repeats::Forbidden } else { Repeats::Allowed },
        };
        if let Some(entry) = keywords.get(Contains) {
            let value = self.schema(entry.value, scope)?;
            let (min, max) = keywords.counts(MinContains, MaxContains)?;
            let min = keywords.get(MinContains).map_or(1, |_| min);
            if (min, max) != (0, UNBOUNDED) {
                shape.tallies.push(Tally { from: 0, value, min, max });
            }
        }
        Ok(Some(Rc::new(shape)))
    }
}
