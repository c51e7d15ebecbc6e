//! `unevaluatedProperties` and `unevaluatedItems`, rewritten into other keywords.
//!
//! What counts as evaluated depends on which subschemas a value passes, so there is a case for each
//! combination. A case need not rule out that others hold too, since those only evaluate more.

use super::Reader;
use super::arrays::item_keywords;
use super::keywords::{Draft, Entry, Keyword, Keywords};
use super::objects::unmatched;
use super::references::{Resolved, Scope, Target};
use crate::error::Result;
use crate::formats::json_schema::algebra::{Applicator, ArrayShape, Name, Term};
use crate::formats::regex::Approximation;
use crate::limits::recurse;

/// What is evaluated in a value that passes all the guards.
#[derive(Clone, Default)]
struct Case {
    guards: Vec<Term>,
    is_complete: bool,
    names: Vec<Name>,
    patterns: Vec<Approximation>,
    prefix: usize,
    contained: Vec<Term>,
}

impl Case {
    fn evaluated(&self) -> usize {
        let lists = self.names.len() + self.patterns.len() + self.contained.len();
        lists + self.prefix + usize::from(self.is_complete)
    }

    fn and(&self, other: &Self) -> Self {
        Self {
            guards: [&self.guards[..], &other.guards].concat(),
            is_complete: self.is_complete || other.is_complete,
            names: [&self.names[..], &other.names].concat(),
            patterns: [&self.patterns[..], &other.patterns].concat(),
            prefix: self.prefix.max(other.prefix),
            contained: [&self.contained[..], &other.contained].concat(),
        }
    }
}

/// The cases that evaluate something, each behind one more guard.
fn guarded(guard: Term, cases: Vec<Case>) -> impl Iterator<Item = Case> {
    cases.into_iter().filter(|case| case.evaluated() > 0).map(move |mut case| {
        case.guards.push(guard);
        case
    })
}

/// Collects the cases for one of the two keywords.
struct Evaluation<'r, 'd, 'b> {
    reader: &'r mut Reader<'d, 'b>,
    keyword: Keyword,
    /// The schemas being visited. The algebra refuses one that comes back to itself.
    open: Vec<Target<'d>>,
}

impl<'d> Reader<'d, '_> {
    pub(super) fn unevaluated(
        &mut self,
        entry: Entry<'d>,
        keywords: &Keywords<'d>,
        scope: Scope<'d>,
    ) -> Result<Applicator> {
        let value = self.schema(entry.value, scope)?;
        let mut evaluation = Evaluation { reader: self, keyword: entry.keyword, open: Vec::new() };
        let mut branches = Vec::new();
        for mut case in evaluation.cases(keywords, scope)? {
            let rest = if case.is_complete {
                Term::ANYTHING
            } else if entry.keyword == Keyword::UnevaluatedProperties {
                self.key_rule(&case.names, &unmatched(&case.patterns), value)?
            } else {
                case.contained.push(value);
                let items = self.algebra.any_of(case.contained);
                self.algebra.if_array(ArrayShape::from_position(case.prefix, items))
            };
            branches.push(self.algebra.all_of(case.guards.into_iter().chain([rest]))?);
        }
        Ok(Applicator::AnyOf(branches))
    }
}

impl<'d> Evaluation<'_, 'd, '_> {
    fn subschema(&mut self, target: Target<'d>) -> Result<Vec<Case>> {
        let (schema, outer) = target;
        let members = schema.members().map_or(0, |members| members.len());
        self.reader.algebra.builder.fuel.charge(16 + members + self.open.len() / 4)?;
        let mut keywords = Keywords::gather(schema, |_| {});
        let scope = self.reader.enter(&mut keywords, outer)?;
        let is_complete = keywords.get(self.keyword).is_some();
        if is_complete || self.open.contains(&target) {
            return Ok(vec![Case { is_complete, ..Case::default() }]);
        }
        self.open.push(target);
        let cases = recurse(|| self.cases(&keywords, scope));
        self.open.pop();
        cases
    }

    fn cases(&mut self, keywords: &Keywords<'d>, scope: Scope<'d>) -> Result<Vec<Case>> {
        use Keyword::*;
        let mut cases = vec![self.own(keywords, scope)?];
        if cases[0].is_complete {
            return Ok(cases);
        }
        let items = |keyword| keywords.get(keyword).and_then(|entry| entry.value.items());
        let targets = |keyword| items(keyword).into_iter().flatten().map(|item| (item, scope));
        let mut certain: Vec<_> = targets(AllOf).collect();
        for entry in Keyword::REFERENCES.into_iter().filter_map(|keyword| keywords.get(keyword)) {
            match self.reader.resolver.resolve(entry, scope, self.reader.algebra.builder)? {
                Resolved::Found(target) => certain.push(target),
                Resolved::Elsewhere => cases[0].is_complete = true,
            }
        }
        for target in certain {
            let options = self.subschema(target)?;
            cases = self.product(&cases, &options)?;
        }
        // Of each list, one case holds or none does.
        let mut choices = Vec::new();
        for target in targets(AnyOf) {
            choices.push(self.if_passed(target)?);
        }
        let branches = targets(OneOf).map(|target| self.if_passed(target));
        choices.push(branches.collect::<Result<Vec<_>>>()?.concat());
        choices.push(self.conditional(keywords, scope)?);
        let dependent = keywords.get(DependentSchemas).and_then(|entry| entry.value.members());
        for (key, schema) in dependent.into_iter().flatten() {
            if self.keyword == UnevaluatedProperties {
                choices.push(
                    guarded(self.reader.having(key), self.subschema((schema, scope))?).collect(),
                );
            }
        }
        for mut options in choices.into_iter().filter(|options| !options.is_empty()) {
            options.push(Case::default());
            cases = self.product(&cases, &options)?;
        }
        Ok(cases)
    }

    fn own(&mut self, keywords: &Keywords<'d>, scope: Scope<'d>) -> Result<Case> {
        use Keyword::*;
        let mut case = Case::default();
        if self.keyword == UnevaluatedItems {
            let [prefix, rest] = item_keywords(keywords);
            case.prefix = prefix.map(Entry::items).transpose()?.map_or(0, |items| items.len());
            case.is_complete = rest.is_some();
            if let Some(entry) = keywords.get(Contains).filter(|_| scope.draft >= Draft::V2020) {
                case.contained.push(self.reader.shared_schema((entry.value, scope)));
            }
            return Ok(case);
        }
        case.is_complete = keywords.get(AdditionalProperties).is_some();
        if let Some(entry) = keywords.get(Properties) {
            case.names
                .extend(entry.members()?.map(|(key, _)| self.reader.algebra.names.intern(key)));
        }
        if let Some(entry) = keywords.get(PatternProperties) {
            for (text, schema) in entry.members()? {
                case.patterns.push(self.reader.pattern(entry.at(schema), text)?);
            }
        }
        self.reader.algebra.builder.fuel.charge(case.evaluated())?;
        Ok(case)
    }

    fn if_passed(&mut self, target: Target<'d>) -> Result<Vec<Case>> {
        Ok(guarded(self.reader.shared_schema(target), self.subschema(target)?).collect())
    }

    fn conditional(&mut self, keywords: &Keywords<'d>, scope: Scope<'d>) -> Result<Vec<Case>> {
        let Some(test) = keywords.get(Keyword::If) else { return Ok(Vec::new()) };
        let [tested, then, otherwise] =
            [Keyword::If, Keyword::Then, Keyword::Else].map(|keyword| {
                let branch =
                    keywords.get(keyword).map(|entry| self.subschema((entry.value, scope)));
                branch.unwrap_or_else(|| Ok(vec![Case::default()]))
            });
        let guard = self.reader.shared_schema((test.value, scope));
        let passed = self.product(&tested?, &then?)?;
        Ok(guarded(guard, passed).chain(guarded(!guard, otherwise?)).collect())
    }

    fn product(&mut self, cases: &[Case], options: &[Case]) -> Result<Vec<Case>> {
        let mut product = Vec::new();
        for case in cases {
            for option in options {
                let both = case.and(option);
                self.reader
                    .algebra
                    .builder
                    .fuel
                    .charge(8 + both.guards.len() + both.evaluated())?;
                product.push(both);
            }
        }
        Ok(product)
    }
}
