//! Checks the keywords of a schema and turns them into terms of the algebra.
//! A definition that nothing refers to is not read.

mod arrays;
mod constants;
mod keywords;
mod objects;
mod references;
mod scalars;
mod unevaluated;

use hashbrown::{HashMap, HashSet};
use keywords::{Draft, Entry, Keyword, Keywords};
pub(crate) use references::Resources;
use references::{Resolved, Resolver, Scope, Target};
use scalars::Types;

use super::algebra::{Algebra, Applicator, Fault, Parts, Term};
use crate::error::{Error, Result};
use crate::formats::OnUnsupported;
use crate::formats::json::{Json, View};
use crate::formats::regex::Approximation;
use crate::grammar::Builder;
use crate::limits::recurse;

/// How many different notes one schema may leave.
const MOST_NOTES: usize = 64;

/// Something that the schema's author may not expect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Note<'d> {
    UnknownKeyword(&'d str),
    UnknownFormat(&'d str),
    UnknownDraft(&'d str),
    OtherDraft(Keyword),
    BesideReference(Keyword),
    DisputedPattern(&'d str),
}

impl Note<'_> {
    fn text(self) -> String {
        match self {
            Self::UnknownKeyword(key) => ["the unknown keyword `", key, "` is an annotation"],
            Self::UnknownFormat(name) => ["the unknown format `", name, "` is an annotation"],
            Self::UnknownDraft(uri) => ["the unknown `$schema` `", uri, "` is read as 2020-12"],
            Self::OtherDraft(keyword) => ["`", keyword.name(), "` has no effect in this draft"],
            Self::BesideReference(keyword) => {
                ["`", keyword.name(), "` has no effect beside `$ref` in this draft"]
            }
            Self::DisputedPattern(text) => {
                ["the pattern `", text, "` is narrowed to the strings that validators agree on"]
            }
        }
        .concat()
    }
}

/// A keyword, or a `false` schema, that could be left out to let more values pass.
#[derive(Clone, Copy)]
pub(super) struct Assertion<'d> {
    pub(super) name: &'static str,
    pub(super) value: Json<'d>,
}

/// How to read a schema while looking for the keywords that collide in it.
#[derive(Default)]
pub(super) struct Trial<'d> {
    /// The values of the assertions to leave out.
    pub(super) ignored: HashSet<Json<'d>>,
    /// Receives the assertions that were read.
    pub(super) read: Vec<Assertion<'d>>,
}

pub(super) struct Reader<'d, 'b> {
    pub(super) algebra: Algebra<'b>,
    pub(super) trial: Option<Trial<'d>>,
    on_unsupported: OnUnsupported,
    resolver: Resolver<'d>,
    /// The schemas that are referred to. Those after the first `defined` are still to be read.
    shared: Vec<(Target<'d>, Term)>,
    defined: usize,
    shared_terms: HashMap<Target<'d>, Term>,
    /// By the text of a `$ref`.
    references: HashMap<(&'d str, Scope<'d>), Term>,
    /// Whether a dynamic reference was met, so that the path to a schema matters.
    tracks_anchors: bool,
    /// The schemas that have nothing but a `type`.
    plain: Vec<(Types, Term)>,
    patterns: HashMap<&'d str, Approximation>,
    /// For a name, where it may be among the properties that are being read.
    places: Vec<usize>,
    notes: Vec<Note<'d>>,
    relaxed: Vec<String>,
}

impl<'d, 'b> Reader<'d, 'b> {
    pub(super) fn new(
        root: Json<'d>,
        resources: &'d Resources<'d>,
        on_unsupported: OnUnsupported,
        builder: &'b mut Builder,
    ) -> Self {
        Self {
            algebra: Algebra::new(builder, root.size()),
            trial: None,
            on_unsupported,
            resolver: Resolver::new(root, resources),
            shared: Vec::new(),
            defined: 0,
            shared_terms: HashMap::new(),
            references: HashMap::new(),
            tracks_anchors: false,
            plain: Vec::new(),
            patterns: HashMap::new(),
            places: Vec::new(),
            notes: Vec::new(),
            relaxed: Vec::new(),
        }
    }

    /// Reads the root schema, and all that it refers to.
    pub(super) fn read(&mut self, root: Json<'d>) -> Result<Term> {
        let tracked_anchors = self.tracks_anchors;
        let term = self.schema(root, Scope::of_root(root))?;
        while let Some(&((schema, scope), declared)) = self.shared.get(self.defined) {
            self.defined += 1;
            let is_root = schema == root && !self.tracks_anchors;
            let meaning = if is_root { term } else { self.schema(schema, scope)? };
            self.algebra.define(declared, meaning);
        }
        if self.tracks_anchors != tracked_anchors {
            self.shared_terms.clear();
            self.references.clear();
            return self.read(root);
        }
        self.algebra.builder.notes.extend(self.notes.drain(..).map(Note::text));
        self.algebra.builder.relaxed.append(&mut self.relaxed);
        Ok(term)
    }

    /// The error to report for a fault of the terms that were read.
    pub(super) fn explain(&self, fault: Fault) -> Error {
        const CYCLE: &str = "the schema refers to itself without going into a key or an item";
        match fault {
            Fault::Failed(error) => error,
            Fault::Cycle(term) => (self.shared.iter().find(|entry| entry.1 == term.positive()))
                .map_or_else(|| Error::grammar(CYCLE), |((schema, _), _)| schema.error(CYCLE)),
        }
    }

    fn schema(&mut self, schema: Json<'d>, scope: Scope<'d>) -> Result<Term> {
        match schema.view() {
            View::Bool(true) => Ok(Term::ANYTHING),
            View::Bool(false) if self.ignores("false", schema) => Ok(self.dropped()),
            View::Bool(false) => Ok(Term::NOTHING),
            View::Object(members) => {
                self.algebra.builder.fuel.charge(4 + members.len())?;
                recurse(|| self.schema_object(schema, scope))
            }
            _ => Err(schema.error("a schema must be an object, true or false")),
        }
    }

    fn schemas(&mut self, entry: Entry<'d>, scope: Scope<'d>) -> Result<Vec<Term>> {
        entry.items()?.map(|schema| self.schema(schema, scope)).collect()
    }

    /// The term for a keyword's schema. One that is absent allows anything.
    fn optional_schema(&mut self, entry: Option<Entry<'d>>, scope: Scope<'d>) -> Result<Term> {
        entry.map_or(Ok(Term::ANYTHING), |entry| self.schema(entry.value, scope))
    }

    /// The term for a schema that may be read from several places, or from within itself.
    fn shared_schema(&mut self, target: Target<'d>) -> Term {
        *self.shared_terms.entry(target).or_insert_with(|| {
            let declared = self.algebra.declare();
            self.shared.push((target, declared));
            declared
        })
    }

    /// Keeps the keywords that have an effect, and returns the scope within their schema.
    fn enter(&mut self, keywords: &mut Keywords<'d>, outer: Scope<'d>) -> Result<Scope<'d>> {
        if let Some(entry) = keywords.get(Keyword::Schema) {
            self.check_draft(entry)?;
        }
        let scope = outer.within(keywords);
        let is_isolated = scope.draft.isolates_references() && keywords.get(Keyword::Ref).is_some();
        for keyword in keywords.keep_to(scope.draft) {
            self.note(if is_isolated { Note::BesideReference } else { Note::OtherDraft }(keyword));
        }
        if self.tracks_anchors {
            self.resolver.bind(scope, self.algebra.builder)
        } else {
            Ok(scope)
        }
    }

    fn check_draft(&mut self, entry: Entry<'d>) -> Result<()> {
        let uri = entry.text()?;
        if Draft::named(uri).is_none() {
            if uri.contains("json-schema.org/draft-0") {
                return self.unsupported(entry, format!("`{uri}` is no draft from 4 to 2020-12"));
            }
            self.note(Note::UnknownDraft(uri));
        }
        Ok(())
    }

    fn schema_object(&mut self, schema: Json<'d>, outer: Scope<'d>) -> Result<Term> {
        use Keyword::*;
        let mut keywords = Keywords::gather(schema, |key| self.note(Note::UnknownKeyword(key)));
        let scope = self.enter(&mut keywords, outer)?;
        let mut applicators = Vec::new();
        if self.trial.is_some() {
            applicators.extend(self.apply_trial(&mut keywords));
        }
        let keywords = &keywords;
        let types = keywords.get(Type).map_or(Ok(Types::all()), Types::read)?;
        if applicators.is_empty() && !keywords.has_any(Enum, MaxProperties) {
            if !keywords.has_any(Ref, UnevaluatedProperties) {
                return Ok(self.plain(types));
            }
            if let Some(entry) = keywords.get(Ref)
                && types.is_all()
                && !keywords.has_any(RecursiveRef, UnevaluatedProperties)
            {
                return self.reference(entry, scope);
            }
        }
        let mut own = Parts {
            scalars: self.scalars(keywords, types, &mut applicators)?,
            arrays: self.arrays(keywords, types, scope)?,
            objects: self.objects(keywords, types, scope, &mut applicators)?,
        };
        self.constants(keywords, &mut own, &mut applicators)?;
        if keywords.has_any(Ref, UnevaluatedProperties) {
            self.applicators(keywords, scope, &mut applicators)?;
        }
        Ok(self.algebra.add(own, applicators))
    }

    /// Adds the applicators in the order in which their keys are declared.
    fn applicators(
        &mut self,
        keywords: &Keywords<'d>,
        scope: Scope<'d>,
        applicators: &mut Vec<Applicator>,
    ) -> Result<()> {
        use Keyword::*;
        for entry in Keyword::REFERENCES.into_iter().filter_map(|keyword| keywords.get(keyword)) {
            applicators.push(Applicator::Holds(self.reference(entry, scope)?));
        }
        if let Some(entry) = keywords.get(AllOf) {
            applicators.extend(self.schemas(entry, scope)?.into_iter().map(Applicator::Holds));
        }
        if let Some(entry) = keywords.get(PropertyNames) {
            applicators.push(Applicator::PropertyNames(self.schema(entry.value, scope)?));
        }
        if let Some(entry) = keywords.get(AnyOf) {
            applicators.push(Applicator::AnyOf(self.schemas(entry, scope)?));
        }
        if let Some(entry) = keywords.get(OneOf) {
            applicators.push(Applicator::OneOf(self.schemas(entry, scope)?));
        }
        if let Some(entry) = keywords.get(If).filter(|_| keywords.has_any(Then, Else)) {
            let test = self.schema(entry.value, scope)?;
            let mut branches = Vec::new();
            for (guard, branch) in [(test, Then), (!test, Else)] {
                let branch = self.optional_schema(keywords.get(branch), scope)?;
                branches.push(self.algebra.both(guard, branch)?);
            }
            applicators.push(Applicator::AnyOf(branches));
        }
        for keyword in [Dependencies, DependentRequired, DependentSchemas] {
            if let Some(entry) = keywords.get(keyword) {
                self.dependencies(entry, scope, applicators)?;
            }
        }
        if let Some(entry) = keywords.get(Not) {
            applicators.push(Applicator::Holds(!self.schema(entry.value, scope)?));
        }
        for keyword in [UnevaluatedItems, UnevaluatedProperties] {
            if let Some(entry) = keywords.get(keyword) {
                applicators.push(self.unevaluated(entry, keywords, scope)?);
            }
        }
        Ok(())
    }

    fn reference(&mut self, entry: Entry<'d>, scope: Scope<'d>) -> Result<Term> {
        let (key, is_static) = ((entry.text()?, scope), entry.keyword == Keyword::Ref);
        if let Some(&known) = self.references.get(&key).filter(|_| is_static) {
            return Ok(known);
        }
        self.tracks_anchors |= !is_static;
        match self.resolver.resolve(entry, scope, self.algebra.builder)? {
            Resolved::Found(target) => {
                let term = self.shared_schema(target);
                self.references.extend(is_static.then_some((key, term)));
                Ok(term)
            }
            Resolved::Elsewhere => {
                let reason = format!("`{}` is not among the resources given", entry.text()?);
                self.unsupported(entry, reason)?;
                Ok(self.dropped())
            }
        }
    }

    /// Refuses a keyword, or if the caller asked for that, lists it as dropped.
    fn unsupported(&mut self, entry: Entry<'d>, reason: String) -> Result<()> {
        let keyword = entry.keyword.name();
        self.algebra.builder.fuel.charge(entry.value.index() as usize / 16)?;
        let error = entry.value.error(format!("`{keyword}` cannot be enforced: {reason}"));
        if self.on_unsupported == OnUnsupported::Refuse {
            return Err(error);
        }
        let text = error.to_string();
        if !self.relaxed.contains(&text) {
            self.relaxed.push(text);
        }
        Ok(())
    }

    /// A test that is not made. Every value passes it, and passes its negation.
    fn dropped(&mut self) -> Term {
        self.algebra.applying(Applicator::Inexact { strict: Term::ANYTHING, lax: Term::NOTHING })
    }

    fn note(&mut self, note: Note<'d>) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Whether a trial leaves this assertion out.
    fn ignores(&mut self, name: &'static str, value: Json<'d>) -> bool {
        self.trial.as_mut().is_some_and(|trial| {
            trial.read.push(Assertion { name, value });
            trial.ignored.contains(&value)
        })
    }

    /// Removes the keywords that the trial leaves out, and returns what stands in for them.
    fn apply_trial(&mut self, keywords: &mut Keywords<'d>) -> Option<Applicator> {
        let ignored: Vec<_> = (keywords.entries().filter(|entry| entry.keyword.is_assertion()))
            .filter(|entry| self.ignores(entry.keyword.name(), entry.value))
            .collect();
        ignored.iter().for_each(|entry| keywords.remove(entry.keyword));
        (!ignored.is_empty()).then(|| Applicator::Holds(self.dropped()))
    }
}
