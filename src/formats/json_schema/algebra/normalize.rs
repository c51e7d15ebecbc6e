//! Turns a term into a union of shapes, with negation pushed down to the children.
//!
//! The negation of a schema has a shape for each way to fail it, so a product of negations is
//! exponential. Most of them change nothing, as when the branches of a `oneOf` differ in a constant.
//! A negation is therefore expanded only for a shape that cannot be proved to lie within it.

use std::rc::Rc;

use smallvec::smallvec;

use super::{Algebra, Applicator, ArrayShape, Fault, ObjectShape, Scalars, Shape, Term, Union};
use crate::error::Result;
use crate::limits::recurse;

/// How many references and levels of nesting a proof of inclusion may go through.
const PROOF_DEPTH: u32 = 32;

/// What one level of recursion is charged, so that the work limit bounds the stack as well.
const LEVEL_WORK: usize = 16;

impl Algebra<'_> {
    /// The values of one kind that `term` allows.
    pub(crate) fn normal<S: Shape>(&mut self, term: Term) -> Result<Union<S>, Fault> {
        let node = &self.nodes[term.node()];
        let own = S::part(&node.own);
        if term == Term::NOTHING {
            return Ok(Union::new());
        } else if term.is_positive() && (node.applicators.is_none() || own.is_empty()) {
            return Ok(own.clone());
        } else if let Some(Some(known)) = S::memo(self).normal.get(&term) {
            return Ok(known.clone());
        }
        let shapes = self.expand_once(S::part(self.everything()).clone(), term)?;
        S::memo(self).normal.insert(term, Some(shapes.clone()));
        Ok(shapes)
    }

    /// Whether `inner` can be proved to lie within `outer`.
    pub(crate) fn implies(&mut self, inner: Term, outer: Term) -> Result<bool> {
        if inner == outer || inner == Term::NOTHING || outer == Term::ANYTHING {
            return Ok(true);
        } else if inner == Term::ANYTHING || self.proof_depth >= PROOF_DEPTH {
            return Ok(false);
        } else if let Some(&known) = self.implications.get(&(inner, outer)) {
            return Ok(known);
        }
        self.builder.fuel.charge(2)?;
        self.implications.insert((inner, outer), false);
        let proof = self.prove(|algebra| {
            Ok(algebra.conjuncts(inner).contains(&outer)
                || (algebra.part_implies::<Scalars>(inner, outer)?
                    && algebra.part_implies::<ArrayShape>(inner, outer)?
                    && algebra.part_implies::<ObjectShape>(inner, outer)?))
        })?;
        self.implications.insert((inner, outer), proof);
        Ok(proof)
    }

    /// Whether `term` can be proved to be empty.
    pub(crate) fn is_void(&mut self, term: Term) -> Result<bool> {
        self.implies(term, Term::NOTHING)
    }

    /// Runs one step of a proof. One that needs a normal form which is still being made fails.
    fn prove(&mut self, step: impl FnOnce(&mut Self) -> Result<bool, Fault>) -> Result<bool> {
        if self.proof_depth >= PROOF_DEPTH {
            return Ok(false);
        }
        self.builder.fuel.charge(1)?;
        self.proof_depth += 1;
        let outcome = recurse(|| step(self));
        self.proof_depth -= 1;
        match outcome {
            Ok(is_proved) => Ok(is_proved),
            Err(Fault::Cycle(_)) => Ok(false),
            Err(Fault::Failed(error)) => Err(error),
        }
    }

    fn part_implies<S: Shape>(&mut self, inner: Term, outer: Term) -> Result<bool, Fault> {
        for shape in self.normal::<S>(inner)? {
            if !self.is_within(&*shape, outer)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_within<S: Shape>(&mut self, shape: &S, term: Term) -> Result<bool> {
        if term.positive() == Term::ANYTHING {
            return Ok(term.is_positive());
        }
        self.prove(|algebra| {
            if S::MERGES {
                let outer = algebra.normal(term)?;
                return Ok(algebra.any_covers(&outer, shape)?);
            }
            // A node holds if all of its constraints do, and fails if any one does.
            let holds = term.is_positive();
            let own = algebra.own(term)?;
            if algebra.any_covers(&own, shape)? != holds {
                return Ok(!holds);
            }
            for applicator in algebra.applicators(term).iter().flat_map(|all| all.iter()) {
                if algebra.is_within_applicator(shape, applicator, holds)? != holds {
                    return Ok(!holds);
                }
            }
            Ok(holds)
        })
    }

    fn is_within_applicator<S: Shape>(
        &mut self,
        shape: &S,
        applicator: &Applicator,
        holds: bool,
    ) -> Result<bool, Fault> {
        Ok(match applicator {
            Applicator::Holds(term) => self.is_within(shape, term.signed(holds))?,
            Applicator::Inexact { strict, lax } => {
                self.is_within(shape, if holds { *strict } else { !*lax })?
            }
            Applicator::PropertyNames(keys) => {
                let outer = S::with_keys_in(*keys, holds, self)?;
                self.any_covers(&outer, shape)?
            }
            Applicator::AnyOf(terms) if holds => {
                for &term in terms {
                    if self.is_within(shape, term)? {
                        return Ok(true);
                    }
                }
                false
            }
            Applicator::AnyOf(terms) | Applicator::OneOf(terms) => {
                let mut needs_one = holds;
                for &term in terms {
                    if needs_one && self.is_within(shape, term)? {
                        needs_one = false;
                    } else if !self.is_within(shape, !term)? {
                        return Ok(false);
                    }
                }
                !needs_one
            }
        })
    }

    fn any_covers<S: Shape>(&mut self, outer: &[Rc<S>], inner: &S) -> Result<bool> {
        self.builder.fuel.charge(outer.len() / 4)?;
        for shape in outer {
            if self.is_everything(shape) || shape.covers(inner, self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_everything<S: Shape>(&self, shape: &Rc<S>) -> bool {
        Rc::ptr_eq(shape, &S::part(self.everything())[0])
    }

    fn applicators(&self, term: Term) -> Option<Rc<[Applicator]>> {
        self.nodes[term.node()].applicators.clone()
    }

    /// The node's own part, or for a negated term, what lies outside that.
    fn own<S: Shape>(&mut self, term: Term) -> Result<Union<S>> {
        let own = S::part(&self.nodes[term.node()].own).clone();
        if term.is_positive() {
            return Ok(own);
        }
        // The reader gives a node one shape of each kind at most.
        match own.first() {
            None => Ok(S::part(self.everything()).clone()),
            Some(shape) if self.is_everything(shape) => Ok(Union::new()),
            Some(shape) => {
                if let Some(known) = S::memo(self).outside_own.get(&term.node()) {
                    return Ok(known.clone());
                }
                let outside = shape.negate(self)?;
                S::memo(self).outside_own.insert(term.node(), outside.clone());
                Ok(outside)
            }
        }
    }

    pub(crate) fn intersect<S: Shape>(&mut self, a: &[Rc<S>], b: &[Rc<S>]) -> Result<Union<S>> {
        let mut shapes = Union::new();
        for first in a {
            for second in b {
                self.builder.fuel.charge(1)?;
                if self.is_everything(first) || Rc::ptr_eq(first, second) {
                    shapes.push(Rc::clone(second));
                } else if self.is_everything(second) {
                    shapes.push(Rc::clone(first));
                } else {
                    shapes.extend(first.intersect(second, self)?);
                }
            }
        }
        Ok(shapes)
    }

    /// The part of `shapes` that `term` allows.
    fn restrict<S: Shape>(&mut self, shapes: Union<S>, term: Term) -> Result<Union<S>, Fault> {
        if shapes.is_empty() {
            return Ok(shapes);
        } else if S::MERGES || term.is_positive() {
            let allowed = self.normal(term)?;
            return Ok(self.intersect(&shapes, &allowed)?);
        }
        let (mut kept, mut narrowed) = (Union::new(), Union::new());
        for shape in shapes {
            if self.is_within(&*shape, term)? {
                kept.push(shape);
            } else {
                narrowed.extend(self.expand_once(smallvec![shape], term)?);
            }
        }
        for shape in narrowed {
            self.add_unless_covered(&mut kept, shape)?;
        }
        Ok(kept)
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

    /// [`expand`](Self::expand), unless that is already going on for `term`.
    fn expand_once<S: Shape>(&mut self, shapes: Union<S>, term: Term) -> Result<Union<S>, Fault> {
        self.builder.fuel.charge(LEVEL_WORK)?;
        let before = S::memo(self).normal.insert(term, None);
        if let Some(None) = before {
            return Err(Fault::Cycle(term));
        }
        let expanded = recurse(|| self.expand(shapes, term));
        match before {
            Some(known) => S::memo(self).normal.insert(term, known),
            None => S::memo(self).normal.remove(&term),
        };
        expanded
    }

    fn expand<S: Shape>(&mut self, shapes: Union<S>, term: Term) -> Result<Union<S>, Fault> {
        let own = self.own(term)?;
        let mut result = self.intersect(&shapes, &own)?;
        for applicator in self.applicators(term).iter().flat_map(|all| all.iter()) {
            if term.is_positive() {
                result = self.apply(result, applicator, true)?;
            } else {
                result.extend(self.apply(shapes.clone(), applicator, false)?);
            }
        }
        Ok(S::merge(result, self)?)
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
            Applicator::Holds(term) => self.restrict(shapes, term.signed(holds))?,
            Applicator::Inexact { strict, lax } => {
                self.restrict(shapes, if holds { *strict } else { !*lax })?
            }
            Applicator::PropertyNames(keys) => {
                let allowed = S::with_keys_in(*keys, holds, self)?;
                self.intersect(&shapes, &allowed)?
            }
            Applicator::AnyOf(terms) if holds => self.in_any(&shapes, terms)?,
            Applicator::AnyOf(terms) => self.in_none(shapes, terms)?,
            Applicator::OneOf(terms) if holds && S::MERGES => self.in_one_merged(shapes, terms)?,
            Applicator::OneOf(terms) if holds => self.in_one(&shapes, terms)?,
            Applicator::OneOf(terms) => {
                let mut result = self.in_none(shapes.clone(), terms)?;
                for (index, &term) in terms.iter().enumerate() {
                    let inside = self.restrict(shapes.clone(), term)?;
                    result.extend(self.in_any(&inside, &terms[..index])?);
                }
                result
            }
        };
        Ok(S::merge(result, self)?)
    }

    fn in_any<S: Shape>(&mut self, shapes: &Union<S>, terms: &[Term]) -> Result<Union<S>, Fault> {
        let mut result = Union::new();
        for &term in terms {
            self.builder.fuel.charge(shapes.len().max(1))?;
            result.extend(self.restrict(shapes.clone(), term)?);
        }
        Ok(result)
    }

    fn in_none<S: Shape>(&mut self, shapes: Union<S>, terms: &[Term]) -> Result<Union<S>, Fault> {
        self.builder.fuel.charge(terms.len() / 8)?;
        terms.iter().try_fold(shapes, |shapes, &term| self.restrict(shapes, !term))
    }

    fn in_one<S: Shape>(&mut self, shapes: &Union<S>, terms: &[Term]) -> Result<Union<S>, Fault> {
        let mut result = Union::new();
        for (index, &term) in terms.iter().enumerate() {
            let inside = self.restrict(shapes.clone(), term)?;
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
            in_one = self.restrict(in_one, !term)?;
            in_one.extend(self.restrict(in_none.clone(), term)?);
            in_one = S::merge(in_one, self)?;
            in_none = self.restrict(in_none, !term)?;
        }
        Ok(in_one)
    }
}
