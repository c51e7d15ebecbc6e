//! Turns a term into a union of shapes, with negation pushed down to the children.
//!
//! A product of unions is exponential, but most factors change nothing, as when the branches of a
//! `oneOf` differ in a constant. A factor is left out for each shape that can be proved to lie
//! within it.

use std::rc::Rc;

use super::{
    Algebra, Applicator, ArrayShape, Fault, ObjectShape, Scalars, Shape, Term, Union, union_of,
};
use crate::error::Result;
use crate::limits::recurse;

/// How many levels of nesting a proof of inclusion may go through.
const PROOF_DEPTH: u32 = 16;

/// What one level of recursion is charged, so that the work limit bounds the stack as well.
const LEVEL_WORK: usize = 16;

/// A union that doubles beyond this many shapes gives up the key orders of its new branches.
const MOST_MULTIPLIED: usize = 8;

impl Algebra<'_> {
    /// The values of one kind that `term` allows.
    pub(crate) fn normal<S: Shape>(&mut self, term: Term) -> Result<Union<S>, Fault> {
        let node = &self.nodes[term.node()];
        let own = S::part(&node.own);
        if term == Term::NOTHING {
            return Ok(Union::new());
        } else if term.is_positive() && (node.applicators.is_none() || own.is_none()) {
            return Ok(union_of(own.clone()));
        }
        match S::memo(self).get(&term) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => return Err(Fault::Cycle(term)),
            None => self.builder.fuel.charge(LEVEL_WORK)?,
        }
        S::memo(self).insert(term, None);
        let shapes = recurse(|| self.expand(term));
        match &shapes {
            Ok(shapes) => S::memo(self).insert(term, Some(shapes.clone())),
            Err(_) => S::memo(self).remove(&term),
        };
        shapes
    }

    /// Whether `inner` can be proved to lie within `outer`. A proof fails if it needs a normal form
    /// that is still being made.
    pub(crate) fn implies(&mut self, inner: Term, outer: Term) -> Result<bool> {
        if inner == outer || inner == Term::NOTHING || outer == Term::ANYTHING {
            return Ok(true);
        } else if inner == Term::ANYTHING || self.proof_depth >= PROOF_DEPTH {
            return Ok(false);
        } else if let Some(&known) = self.implications.get(&(inner, outer)) {
            return Ok(known);
        }
        self.builder.fuel.charge(4)?;
        self.implications.insert((inner, outer), false);
        self.proof_depth += 1;
        let proof = recurse(|| {
            Ok(self.conjuncts(inner).contains(&outer)
                || (self.part_implies::<Scalars>(inner, outer)?
                    && self.part_implies::<ArrayShape>(inner, outer)?
                    && self.part_implies::<ObjectShape>(inner, outer)?))
        });
        self.proof_depth -= 1;
        match proof {
            Ok(true) => self.implications.insert((inner, outer), true),
            Ok(false) | Err(Fault::Cycle(_)) => return Ok(false),
            Err(Fault::Failed(error)) => return Err(error),
        };
        Ok(true)
    }

    /// Whether `term` can be proved to be empty.
    pub(crate) fn is_void(&mut self, term: Term) -> Result<bool> {
        self.implies(term, Term::NOTHING)
    }

    fn part_implies<S: Shape>(&mut self, inner: Term, outer: Term) -> Result<bool, Fault> {
        for shape in &self.normal::<S>(inner)? {
            let outer = self.normal(outer)?;
            if !self.any_covers(&outer, &**shape)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn any_covers<S: Shape>(&mut self, outer: &[Rc<S>], inner: &S) -> Result<bool> {
        for shape in outer {
            self.builder.fuel.charge(1)?;
            if self.is_everything(shape) || shape.covers(inner, self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_everything<S: Shape>(&self, shape: &Rc<S>) -> bool {
        S::part(self.everything()).as_ref().is_some_and(|all| Rc::ptr_eq(shape, all))
    }

    pub(crate) fn intersect<S: Shape>(&mut self, a: &Rc<S>, b: &Rc<S>) -> Result<Option<Rc<S>>> {
        self.builder.fuel.charge(1)?;
        if self.is_everything(a) || Rc::ptr_eq(a, b) {
            Ok(Some(Rc::clone(b)))
        } else if self.is_everything(b) {
            Ok(Some(Rc::clone(a)))
        } else {
            Ok(a.intersect(b, self)?.map(Rc::new))
        }
    }

    /// The part of `shapes` that lies in `allowed`.
    fn narrow<S: Shape>(&mut self, shapes: &[Rc<S>], allowed: &[Rc<S>]) -> Result<Union<S>> {
        // Covering would lose the keys that `allowed` declares, and costs scalars more than it saves.
        let may_skip = !S::MERGES && allowed.iter().all(|shape| shape.declares_nothing());
        let mut result = Union::new();
        for shape in shapes {
            if may_skip && !self.is_everything(shape) && self.any_covers(allowed, shape)? {
                result.push(Rc::clone(shape));
                continue;
            }
            for other in allowed {
                match self.intersect(shape, other)? {
                    Some(both) if may_skip && allowed.len() > 1 && shapes.len() > 1 => {
                        self.add_unless_covered(&mut result, both)?;
                    }
                    Some(both) => result.push(both),
                    None => {}
                }
            }
        }
        if result.len() > MOST_MULTIPLIED.max(allowed.len())
            && result.len() >= 2 * shapes.len()
            && let Some(merged) = S::merge_loosely(allowed, self)?
        {
            return self.narrow(shapes, &[Rc::new(merged)]);
        }
        Ok(result)
    }

    fn add_unless_covered<S: Shape>(&mut self, shapes: &mut Union<S>, new: Rc<S>) -> Result<()> {
        let mut index = 0;
        while let Some(old) = shapes.get(index) {
            self.builder.fuel.charge(1)?;
            if old.covers(&new, self)? && old.is_written_like(&new) {
                return Ok(());
            } else if new.covers(old, self)? && old.is_written_like(&new) {
                shapes.remove(index);
            } else {
                index += 1;
            }
        }
        shapes.push(new);
        Ok(())
    }

    /// The part of `shapes` that `term` allows.
    fn restrict<S: Shape>(&mut self, shapes: &[Rc<S>], term: Term) -> Result<Union<S>, Fault> {
        if shapes.is_empty() {
            return Ok(Union::new());
        }
        let allowed = self.normal(term)?;
        Ok(self.narrow(shapes, &allowed)?)
    }

    /// A node holds if all of its constraints do, and fails if any one does.
    fn expand<S: Shape>(&mut self, term: Term) -> Result<Union<S>, Fault> {
        let node = &self.nodes[term.node()];
        let (own, applicators) = (S::part(&node.own).clone(), node.applicators.clone());
        let mut applicators = applicators.iter().flat_map(|all| all.iter());
        if term.is_positive() {
            return applicators
                .try_fold(union_of(own), |shapes, next| self.apply(shapes, next, true));
        }
        let everything = self.normal(Term::ANYTHING)?;
        let mut outside = match own {
            None => return Ok(everything),
            Some(own) if self.is_everything(&own) => Union::new(),
            Some(own) => own.negate(self)?,
        };
        for applicator in applicators {
            outside.extend(self.apply(everything.clone(), applicator, false)?);
        }
        Ok(self.merge(outside)?)
    }

    fn merge<S: Shape>(&mut self, shapes: Union<S>) -> Result<Union<S>> {
        if shapes.len() <= 1 {
            return Ok(shapes);
        }
        self.builder.fuel.charge(shapes.len())?;
        match shapes.iter().find(|shape| self.is_everything(shape)) {
            Some(all) if shapes.iter().all(|shape| shape.declares_nothing()) => {
                Ok(union_of(Some(Rc::clone(all))))
            }
            _ => S::merge(shapes, self),
        }
    }

    /// The part of `shapes` that meets `applicator`, or with `holds` false, that fails it.
    fn apply<S: Shape>(
        &mut self,
        shapes: Union<S>,
        applicator: &Applicator,
        holds: bool,
    ) -> Result<Union<S>, Fault> {
        if shapes.is_empty() {
            return Ok(shapes);
        }
        let result = match applicator {
            Applicator::Holds(term) => return self.restrict(&shapes, term.signed(holds)),
            Applicator::Inexact { strict, lax } => {
                return self.restrict(&shapes, if holds { *strict } else { !*lax });
            }
            Applicator::PropertyNames(keys) => {
                let allowed = S::with_keys_in(*keys, holds, self)?;
                self.narrow(&shapes, &allowed)?
            }
            Applicator::AnyOf(terms) if holds => self.in_any(&shapes, terms)?,
            Applicator::AnyOf(terms) => self.in_none(shapes, terms)?,
            Applicator::OneOf(terms) if holds && S::MERGES => self.in_one_merged(shapes, terms)?,
            Applicator::OneOf(terms) if holds => self.in_one(&shapes, terms)?,
            Applicator::OneOf(terms) => {
                let mut result = self.in_none(shapes.clone(), terms)?;
                for (index, &term) in terms.iter().enumerate() {
                    let inside = self.restrict(&shapes, term)?;
                    for &earlier in &terms[..if inside.is_empty() { 0 } else { index }] {
                        self.builder.fuel.charge(1)?;
                        result.extend(self.restrict(&inside, earlier)?);
                    }
                }
                result
            }
        };
        Ok(self.merge(result)?)
    }

    fn in_any<S: Shape>(&mut self, shapes: &[Rc<S>], terms: &[Term]) -> Result<Union<S>, Fault> {
        let mut branches = Union::new();
        for &term in terms {
            let branch = self.normal(term)?;
            self.builder.fuel.charge(1 + branch.len())?;
            branches.extend(branch);
        }
        let branches = self.merge(branches)?;
        Ok(self.narrow(shapes, &branches)?)
    }

    fn in_none<S: Shape>(&mut self, shapes: Union<S>, terms: &[Term]) -> Result<Union<S>, Fault> {
        self.builder.fuel.charge(terms.len() / 8)?;
        terms.iter().try_fold(shapes, |shapes, &term| self.restrict(&shapes, !term))
    }

    fn in_one<S: Shape>(&mut self, shapes: &[Rc<S>], terms: &[Term]) -> Result<Union<S>, Fault> {
        let mut result = Union::new();
        for (index, &term) in terms.iter().enumerate() {
            self.builder.fuel.charge(1)?;
            let inside = self.restrict(shapes, term)?;
            if !inside.is_empty() {
                let inside = self.in_none(inside, &terms[..index])?;
                result.extend(self.in_none(inside, &terms[index + 1..])?);
            }
        }
        Ok(result)
    }

    /// [`in_one`](Self::in_one) in a linear number of steps, which pays where unions stay small.
    fn in_one_merged<S: Shape>(
        &mut self,
        shapes: Union<S>,
        terms: &[Term],
    ) -> Result<Union<S>, Fault> {
        let (mut in_none, mut in_one) = (shapes, Union::new());
        for &term in terms {
            self.builder.fuel.charge(1)?;
            in_one = self.restrict(&in_one, !term)?;
            in_one.extend(self.restrict(&in_none, term)?);
            in_one = self.merge(in_one)?;
            in_none = self.restrict(&in_none, !term)?;
        }
        Ok(in_one)
    }
}
