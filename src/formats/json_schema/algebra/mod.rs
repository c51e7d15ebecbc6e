//! Schemas as a Boolean algebra over decoded values. Nothing here knows how JSON is spelled.
//!
//! A [`Term`] is a node or its negation. Its normal form is a union of [shapes](Shape) for each of
//! scalars, arrays and objects. The children of a shape are terms again, and are normalised only
//! when something asks, so recursion needs no special care: every child is a conjunction of the
//! finitely many nodes that the reader made, or of their negations.
//!
//! A term stands for the values that *surely* pass, and its negation for those that surely fail.
//! Where validators disagree a value is in neither, so negation never lets it in.

mod arrays;
mod clauses;
mod names;
mod normalize;
mod objects;
mod scalars;

use std::ops::Not;
use std::rc::Rc;

pub(crate) use arrays::{ArrayShape, Repeats, Tally};
pub(crate) use clauses::{Clause, KeyTest};
use hashbrown::HashMap;
pub(crate) use names::{Name, Names};
pub(crate) use objects::{KeyRule, ObjectShape, Presence, Property};
pub(crate) use scalars::{Literals, Scalars, Strings, and, unite_numbers};
use smallvec::{SmallVec, smallvec};

use crate::error::{Error, LimitError, Result};
use crate::grammar::Builder;
use crate::regex::Pattern;

/// A set of JSON values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

impl Term {
    pub(crate) const ANYTHING: Self = Self(0);
    pub(crate) const NOTHING: Self = Self(1);

    /// A small number that no other term has.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// The term, or with `holds` false, its negation.
    fn signed(self, holds: bool) -> Self {
        if holds { self } else { !self }
    }

    /// The term without its negation, if it has one.
    pub(crate) fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    fn is_positive(self) -> bool {
        self == self.positive()
    }

    fn node(self) -> usize {
        self.index() / 2
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The values that any of some shapes allows.
pub(crate) type Union<S> = SmallVec<[Rc<S>; 2]>;

fn union_of<S>(shape: Option<Rc<S>>) -> Union<S> {
    shape.map_or_else(Union::new, |shape| smallvec![shape])
}

/// A set of values, with one shape at most of each kind.
#[derive(Clone, Default)]
pub(crate) struct Parts {
    pub(crate) scalars: Option<Rc<Scalars>>,
    pub(crate) arrays: Option<Rc<ArrayShape>>,
    pub(crate) objects: Option<Rc<ObjectShape>>,
}

/// A constraint that a schema makes through other schemas.
pub(crate) enum Applicator {
    Holds(Term),
    AnyOf(Vec<Term>),
    OneOf(Vec<Term>),
    PropertyNames(Term),
    /// A test that values of `strict` surely pass, and values outside `lax` surely fail.
    Inexact {
        strict: Term,
        lax: Term,
    },
}

/// The values of `own` that meet all the applicators.
struct Node {
    own: Parts,
    applicators: Option<Rc<[Applicator]>>,
    /// Made by [`Algebra::all_of`], and so nothing but its applicators.
    is_conjunction: bool,
}

/// Why normalising stopped.
pub(crate) enum Fault {
    /// The term is defined by itself, with no key or item in between.
    Cycle(Term),
    Failed(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<LimitError> for Fault {
    fn from(error: LimitError) -> Self {
        Self::Failed(error.into())
    }
}

/// Constraints on values of one kind, which all hold together.
pub(crate) trait Shape: Sized {
    /// Whether a union of such shapes is one shape again.
    const MERGES: bool = false;

    fn part(parts: &Parts) -> &Option<Rc<Self>>;

    fn memo<'a>(algebra: &'a mut Algebra<'_>) -> &'a mut Memo<Self>;

    /// The values in both, or `None` if it can see that there are none.
    fn intersect(&self, other: &Self, algebra: &mut Algebra<'_>) -> Result<Option<Self>>;

    /// The values of this kind that surely lie outside a shape which the reader made.
    fn negate(&self, algebra: &mut Algebra<'_>) -> Result<Union<Self>>;

    /// Whether all of `inner` can be seen to lie inside.
    fn covers(&self, inner: &Self, algebra: &mut Algebra<'_>) -> Result<bool>;

    /// Whether a value that both allow is written the same way under each.
    fn is_written_like(&self, _other: &Self) -> bool {
        true
    }

    /// Whether the shape has no effect on how a value is written.
    fn declares_nothing(&self) -> bool {
        true
    }

    /// The same values as one shape, even if they are then written in other ways.
    fn merge_loosely(_shapes: &[Rc<Self>], _algebra: &mut Algebra<'_>) -> Result<Option<Self>> {
        Ok(None)
    }

    /// The same values in as few shapes as is cheap to find.
    fn merge(shapes: Union<Self>, _algebra: &mut Algebra<'_>) -> Result<Union<Self>> {
        Ok(shapes)
    }

    /// The values of this kind whose keys are all in `keys`, or with `holds` false, the others.
    fn with_keys_in(
        _keys: Term,
        holds: bool,
        algebra: &mut Algebra<'_>,
    ) -> Result<Union<Self>, Fault> {
        algebra.normal(Term::ANYTHING.signed(holds))
    }
}

/// The normal forms so far, of one kind of shape. `None` stands for one that is being made.
pub(crate) type Memo<S> = HashMap<Term, Option<Union<S>>>;

/// The terms of one schema.
pub(crate) struct Algebra<'b> {
    pub(crate) builder: &'b mut Builder,
    pub(crate) names: Names,
    nodes: Vec<Node>,
    conjunctions: HashMap<SmallVec<[Term; 4]>, Term>,
    implications: HashMap<(Term, Term), bool>,
    /// How many proofs of inclusion are open.
    proof_depth: u32,
    scalars: Memo<Scalars>,
    arrays: Memo<ArrayShape>,
    objects: Memo<ObjectShape>,
}

impl<'b> Algebra<'b> {
    /// `size` is the number of keys and values in the schema, from which its tables are sized.
    pub(crate) fn new(builder: &'b mut Builder, size: usize) -> Self {
        let mut algebra = Self {
            builder,
            names: Names::with_capacity((size / 6).min(1024)),
            nodes: Vec::with_capacity((8 + size / 16).min(512)),
            conjunctions: HashMap::new(),
            implications: HashMap::new(),
            proof_depth: 0,
            scalars: Memo::default(),
            arrays: Memo::default(),
            objects: Memo::default(),
        };
        let everything = Parts {
            scalars: Some(Rc::new(Scalars::all())),
            arrays: Some(Rc::default()),
            objects: Some(Rc::default()),
        };
        algebra.add(everything, Vec::new());
        algebra
    }

    /// Every value, in shapes that the algebra knows by their address.
    pub(crate) fn everything(&self) -> &Parts {
        &self.nodes[0].own
    }

    /// More than the [index](Term::index) of any term so far.
    pub(crate) fn term_count(&self) -> usize {
        2 * self.nodes.len()
    }

    pub(crate) fn add(&mut self, own: Parts, applicators: Vec<Applicator>) -> Term {
        let applicators = (!applicators.is_empty()).then(|| applicators.into());
        self.nodes.push(Node { own, applicators, is_conjunction: false });
        Term((self.nodes.len() as u32 - 1) * 2)
    }

    /// The values that meet one applicator.
    pub(crate) fn applying(&mut self, applicator: Applicator) -> Term {
        self.add(self.everything().clone(), vec![applicator])
    }

    /// Every value but the objects outside `shape`.
    pub(crate) fn if_object(&mut self, shape: ObjectShape) -> Term {
        let objects = Some(Rc::new(shape));
        self.add(Parts { objects, ..self.everything().clone() }, Vec::new())
    }

    /// Every value but the arrays outside `shape`.
    pub(crate) fn if_array(&mut self, shape: ArrayShape) -> Term {
        let arrays = Some(Rc::new(shape));
        self.add(Parts { arrays, ..self.everything().clone() }, Vec::new())
    }

    /// A term that others can refer to before it is [defined](Self::define).
    pub(crate) fn declare(&mut self) -> Term {
        self.add(Parts::default(), Vec::new())
    }

    pub(crate) fn define(&mut self, declared: Term, meaning: Term) {
        let (own, applicators) = match &self.nodes[meaning.node()] {
            // A node that is only declared so far has no content to copy.
            node if meaning.is_positive() && !node.is_blank() => {
                (node.own.clone(), node.applicators.clone())
            }
            _ => (self.everything().clone(), Some([Applicator::Holds(meaning)].into())),
        };
        self.nodes[declared.node()] = Node { own, applicators, is_conjunction: false };
    }

    pub(crate) fn any_of(&mut self, terms: Vec<Term>) -> Term {
        match terms[..] {
            [term] => term,
            _ => self.applying(Applicator::AnyOf(terms)),
        }
    }

    pub(crate) fn both(&mut self, first: Term, second: Term) -> Result<Term> {
        match (first, second) {
            (Term::ANYTHING, term) | (term, Term::ANYTHING) => Ok(term),
            (Term::NOTHING, _) | (_, Term::NOTHING) => Ok(Term::NOTHING),
            _ => self.all_of([first, second]),
        }
    }

    /// The conjunction. Its positive terms keep their order, which is that of their keys.
    pub(crate) fn all_of(&mut self, terms: impl IntoIterator<Item = Term>) -> Result<Term> {
        let mut members: SmallVec<[Term; 4]> = SmallVec::new();
        for term in terms {
            for member in self.conjuncts(term) {
                self.builder.fuel.charge(1 + members.len() / 8)?;
                if member == Term::NOTHING || members.contains(&!member) {
                    return Ok(Term::NOTHING);
                }
                if member != Term::ANYTHING && !members.contains(&member) {
                    members.push(member);
                }
            }
        }
        if members.len() <= 1 {
            return Ok(members.pop().unwrap_or(Term::ANYTHING));
        }
        members.sort_by_key(|&member| (!member.is_positive()).then_some(member));
        if let Some(&known) = self.conjunctions.get(&members) {
            return Ok(known);
        }
        self.builder.fuel.charge(8)?;
        let applicators = members.iter().copied().map(Applicator::Holds).collect();
        let term = self.add(self.everything().clone(), applicators);
        self.nodes[term.node()].is_conjunction = true;
        self.conjunctions.insert(members, term);
        Ok(term)
    }

    fn conjuncts(&self, term: Term) -> SmallVec<[Term; 4]> {
        let node = &self.nodes[term.node()];
        if !(node.is_conjunction && term.is_positive()) {
            return smallvec![term];
        }
        let held = |applicator: &Applicator| match applicator {
            Applicator::Holds(member) => Some(*member),
            _ => None,
        };
        node.applicators.iter().flat_map(|all| all.iter().filter_map(held)).collect()
    }

    pub(crate) fn matches(&mut self, pattern: &Pattern, name: Name) -> Result<bool> {
        let Builder { inspector, fuel, .. } = &mut *self.builder;
        Ok(pattern.is_any_text() || inspector.matches(pattern, self.names.text(name), fuel)?)
    }

    /// Whether no string of `pattern` can be written between JSON quotes.
    pub(crate) fn has_no_string(&mut self, pattern: &Pattern) -> Result<bool> {
        let Builder { inspector, fuel, .. } = &mut *self.builder;
        Ok(!pattern.is_nullable() && inspector.is_empty(&pattern.clone().json_content(), fuel)?)
    }
}

impl Node {
    fn is_blank(&self) -> bool {
        let Parts { scalars, arrays, objects } = &self.own;
        scalars.is_none() && arrays.is_none() && objects.is_none()
    }
}
