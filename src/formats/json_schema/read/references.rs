//! Finds the schema that a reference names. Nothing is fetched.
//!
//! Nearly every reference is a pointer into the root schema. URIs and anchors are indexed only when
//! one is not.

use std::cell::OnceCell;

use fluent_uri::{Iri, IriRef};
use hashbrown::HashMap;
use percent_encoding::percent_decode_str;

use super::keywords::{Draft, Entry, Keyword, Keywords};
use crate::error::Result;
use crate::formats::json::{Document, Json, Members, View};
use crate::grammar::Builder;
use crate::limits::Fuel;

/// The URI of a root schema that has no `$id`.
const DEFAULT_BASE: &str = "json-schema:///";

/// `$recursiveAnchor` is a dynamic anchor, under a name that no other can have.
const RECURSIVE_ANCHOR: &str = "";

/// Up to this many members, a search of an object is faster than an index.
const SEARCHED_MEMBERS: usize = 24;

/// What the meaning of a schema depends on, beyond its own text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope<'d> {
    /// The nearest schema with an `$id`, or the root. Pointers start there.
    resource: Json<'d>,
    pub(super) draft: Draft,
    /// Which entry of [`Resolver::bindings`] holds.
    bindings: usize,
}

impl<'d> Scope<'d> {
    pub(super) fn of_root(root: Json<'d>) -> Self {
        Self { resource: root, draft: Draft::V2020, bindings: 0 }
    }

    /// The scope within a schema that lies in this one.
    pub(super) fn within(self, keywords: &Keywords<'d>) -> Self {
        if !keywords.has_any(Keyword::Schema, Keyword::Id) {
            return self;
        }
        let draft = keywords.text(Keyword::Schema).and_then(Draft::named).unwrap_or(self.draft);
        let has_address = id(keywords, draft).is_some_and(|id| !split_fragment(id).0.is_empty());
        if has_address || keywords.schema == self.resource {
            Self { resource: keywords.schema, draft, ..self }
        } else {
            self
        }
    }
}

/// A schema, with the scope that it lies in.
pub(super) type Target<'d> = (Json<'d>, Scope<'d>);

/// Where a reference leads.
pub(super) enum Resolved<'d> {
    Found(Target<'d>),
    /// To a document that was not supplied.
    Elsewhere,
}

fn id<'d>(keywords: &Keywords<'d>, draft: Draft) -> Option<&'d str> {
    let is_void = draft.isolates_references() && keywords.get(Keyword::Ref).is_some();
    keywords
        .text(if draft == Draft::V4 { Keyword::OldId } else { Keyword::Id })
        .filter(|_| !is_void)
}

fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

/// `address` made absolute. One that is no valid URI is only ever equal to itself.
fn join(base: &str, address: &str) -> String {
    let resolved = || IriRef::parse(address).ok()?.resolve_against(&Iri::parse(base).ok()?).ok();
    resolved().map_or_else(|| address.to_owned(), |uri| uri.normalize().into_string())
}

/// The identifiers of all the documents.
#[derive(Default)]
struct Index<'d> {
    by_uri: HashMap<String, Target<'d>>,
    uris: HashMap<Json<'d>, String>,
    /// By resource and name.
    anchors: HashMap<(Json<'d>, &'d str), Target<'d>>,
    dynamic_anchors: HashMap<Json<'d>, Vec<(&'d str, Target<'d>)>>,
}

impl<'d> Index<'d> {
    fn add_document(&mut self, root: Target<'d>, uri: String, fuel: &mut Fuel) -> Result<()> {
        self.by_uri.entry(uri.clone()).or_insert(root);
        self.uris.insert(root.0, uri);
        let mut pending = vec![root];
        while let Some((schema, outer)) = pending.pop() {
            fuel.charge(2)?;
            let mut keywords = Keywords::gather(schema, |_| {});
            let mut scope = outer.within(&keywords);
            let (address, anchor) = split_fragment(id(&keywords, scope.draft).unwrap_or_default());
            if !address.is_empty() {
                let uri = join(&self.uris[&outer.resource], address);
                fuel.charge(8 + uri.len() / 8)?;
                // A second schema with the same URI adds to the first.
                scope.resource = self.by_uri.entry(uri.clone()).or_insert((schema, scope)).0;
                self.uris.insert(schema, uri);
            }
            // A definition beside `$ref` can be referred to, although it has no effect itself.
            let subschemas = keywords.subschemas();
            keywords.keep_to(scope.draft).for_each(drop);
            self.add_anchors(&keywords, anchor, scope);
            pending.extend(subschemas.into_iter().rev().map(|subschema| (subschema, scope)));
        }
        Ok(())
    }

    fn add_anchors(&mut self, keywords: &Keywords<'d>, in_id: &'d str, scope: Scope<'d>) {
        let target = (keywords.schema, scope);
        let is_recursive = keywords.get(Keyword::RecursiveAnchor).and_then(|e| e.value.as_bool());
        let recursive = (is_recursive == Some(true) && keywords.schema == scope.resource)
            .then_some(RECURSIVE_ANCHOR);
        let dynamic = keywords.text(Keyword::DynamicAnchor);
        for name in [Some(in_id), keywords.text(Keyword::Anchor), dynamic].into_iter().flatten() {
            if !name.is_empty() {
                self.anchors.entry((scope.resource, name)).or_insert(target);
            }
        }
        for name in recursive.into_iter().chain(dynamic) {
            self.dynamic_anchors.entry(scope.resource).or_default().push((name, target));
        }
    }
}

/// The documents of [`JsonOptions::resources`](crate::JsonOptions), parsed when first needed.
pub(crate) struct Resources<'o> {
    texts: &'o [(String, String)],
    documents: OnceCell<Vec<Document>>,
}

impl<'o> Resources<'o> {
    pub(crate) fn new(texts: &'o [(String, String)]) -> Self {
        Self { texts, documents: OnceCell::new() }
    }

    fn documents(&self, builder: &mut Builder) -> Result<&[Document]> {
        if let Some(documents) = self.documents.get() {
            return Ok(documents);
        }
        let Builder { limits, fuel, .. } = builder;
        let parse = |(uri, text): &(String, String)| Document::parse_named(uri, text, limits, fuel);
        let documents = self.texts.iter().map(parse).collect::<Result<_>>()?;
        Ok(self.documents.get_or_init(|| documents))
    }
}

pub(super) struct Resolver<'d> {
    root: Target<'d>,
    resources: &'d Resources<'d>,
    index: Option<Box<Index<'d>>>,
    /// The members of the large objects that pointers went through.
    members: HashMap<Json<'d>, HashMap<&'d str, Json<'d>>>,
    /// The scope within each object that pointers went through.
    scopes: HashMap<Json<'d>, Scope<'d>>,
    /// The dynamic scopes met so far, but for the empty one: the outermost anchor of each name.
    bindings: Vec<Vec<(&'d str, Target<'d>)>>,
}

impl<'d> Resolver<'d> {
    pub(super) fn new(root: Json<'d>, resources: &'d Resources<'d>) -> Self {
        let root = (root, Scope::of_root(root));
        Self {
            root,
            resources,
            index: None,
            members: HashMap::new(),
            scopes: HashMap::new(),
            bindings: Vec::new(),
        }
    }

    /// What a `$ref`, `$dynamicRef` or `$recursiveRef` leads to.
    pub(super) fn resolve(
        &mut self,
        entry: Entry<'d>,
        scope: Scope<'d>,
        builder: &mut Builder,
    ) -> Result<Resolved<'d>> {
        let reference = entry.text()?;
        builder.fuel.charge(2 + reference.len() / 8)?;
        let (address, fragment) = split_fragment(reference);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let start = if address.is_empty() && scope.resource == self.root.0 {
            (scope.resource, scope)
        } else {
            let index = self.index(builder)?;
            let found = match index.uris.get(&scope.resource) {
                Some(base) if address.is_empty() => index.by_uri.get(base),
                Some(base) => index.by_uri.get(&join(base, address)),
                // The resource lies under a keyword that holds no schemas.
                None if address.is_empty() => Some(&(scope.resource, scope)),
                None => index.by_uri.get(&join(DEFAULT_BASE, address)),
            };
            let Some(&start) = found else { return Ok(Resolved::Elsewhere) };
            start
        };
        let found = if fragment.is_empty() || fragment.starts_with('/') {
            self.follow_pointer(start, &fragment, &mut builder.fuel)?
        } else {
            self.index(builder)?.anchors.get(&(start.0, &*fragment)).copied()
        };
        let Some(mut target) = found else {
            let keyword = entry.keyword.name();
            return Err(entry.value.error(format!("`{keyword}` names nothing: `{reference}`")));
        };
        if entry.keyword != Keyword::Ref {
            let anchors = self.index(builder)?.dynamic_anchors.get(&start.0);
            if anchors.into_iter().flatten().any(|anchor| anchor.0 == fragment) {
                let outermost = self.bound(scope).iter().find(|anchor| anchor.0 == fragment);
                target = outermost.map_or(target, |anchor| anchor.1);
            }
        }
        Ok(Resolved::Found((target.0, Scope { bindings: scope.bindings, ..target.1 })))
    }

    /// `scope` with the dynamic anchors of its resource bound, where no outer one has their name.
    pub(super) fn bind(&mut self, scope: Scope<'d>, builder: &mut Builder) -> Result<Scope<'d>> {
        let mut bound = self.bound(scope).to_vec();
        for &anchor in self.index(builder)?.dynamic_anchors.get(&scope.resource).unwrap_or(&vec![])
        {
            builder.fuel.charge(1 + bound.len() / 4)?;
            if bound.iter().all(|outer| outer.0 != anchor.0) {
                bound.push(anchor);
            }
        }
        builder.fuel.charge(bound.len())?;
        if bound.len() == self.bound(scope).len() {
            return Ok(scope);
        }
        builder.fuel.charge(bound.len() * self.bindings.len())?;
        let place = self.bindings.iter().position(|known| *known == bound).unwrap_or_else(|| {
            self.bindings.push(bound);
            self.bindings.len() - 1
        });
        Ok(Scope { bindings: place + 1, ..scope })
    }

    fn bound(&self, scope: Scope<'d>) -> &[(&'d str, Target<'d>)] {
        scope.bindings.checked_sub(1).map_or(&[], |place| &self.bindings[place])
    }

    fn index(&mut self, builder: &mut Builder) -> Result<&Index<'d>> {
        if self.index.is_none() {
            let mut index = Box::<Index>::default();
            index.add_document(self.root, DEFAULT_BASE.to_owned(), &mut builder.fuel)?;
            let draft = self.root.1.within(&Keywords::gather(self.root.0, |_| {})).draft;
            let documents = self.resources.documents(builder)?;
            for ((uri, _), document) in self.resources.texts.iter().zip(documents) {
                let root = (document.root(), Scope { draft, ..Scope::of_root(document.root()) });
                let uri = join(DEFAULT_BASE, split_fragment(uri).0);
                index.add_document(root, uri, &mut builder.fuel)?;
            }
            self.index = Some(index);
        }
        Ok(self.index.get_or_insert_default())
    }

    fn follow_pointer(
        &mut self,
        (mut value, mut scope): Target<'d>,
        pointer: &str,
        fuel: &mut Fuel,
    ) -> Result<Option<Target<'d>>> {
        for segment in pointer.split('/').skip(1) {
            let key: &str = match segment.contains('~') {
                true => &segment.replace("~1", "/").replace("~0", "~"),
                false => segment,
            };
            let child = match value.view() {
                View::Object(members) => {
                    let within = || scope.within(&Keywords::gather(value, |_| {}));
                    let inner = *self.scopes.entry(value).or_insert_with(within);
                    scope = Scope { bindings: scope.bindings, ..inner };
                    self.member(value, members, key)
                }
                View::Array(mut items) => {
                    fuel.charge(items.len() / 8)?;
                    key.parse().ok().and_then(|position| items.nth(position))
                }
                _ => None,
            };
            let Some(child) = child else { return Ok(None) };
            value = child;
        }
        Ok(Some((value, scope)))
    }

    fn member(&mut self, object: Json<'d>, members: Members<'d>, key: &str) -> Option<Json<'d>> {
        if members.len() <= SEARCHED_MEMBERS {
            return object.get(key);
        }
        self.members.entry(object).or_insert_with(|| members.collect()).get(key).copied()
    }
}
