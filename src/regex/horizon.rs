//! Reduces a state to what one token can see of it, so that the states of a long count share a mask.

use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::expr::{Expr, Kind, Unit};
use super::liveness::Universe;
use super::{Lexer, UNBOUNDED, spans};
use crate::limits::recurse;

/// How many bytes ahead two states must agree. A lexer is asked about two distances only.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Horizon {
    pub(crate) bytes: u32,
    /// Which of the two this is.
    pub(crate) is_far: bool,
}

struct Clamp<'a> {
    lexer: &'a Lexer,
    horizon: Horizon,
    done: HashMap<(Expr, bool), Expr>,
}

impl Lexer {
    /// A state that is live, and may end, after the same texts as `expr` up to the horizon.
    #[inline]
    pub(crate) fn clamped(&self, expr: Expr, horizon: Horizon) -> Expr {
        let slot = &self.node(expr).clamped[usize::from(horizon.is_far)];
        match slot.load(Ordering::Acquire) {
            0 => {
                let clamped = Clamp { lexer: self, horizon, done: HashMap::new() }
                    .visit(expr, Universe::Writable);
                slot.store(clamped.0, Ordering::Release);
                clamped
            }
            known => Expr(known),
        }
    }
}

impl Clamp<'_> {
    fn visit(&mut self, expr: Expr, universe: Universe) -> Expr {
        if !self.lexer.facts(expr).counts_past(self.horizon.bytes) {
            return expr;
        }
        let key = (expr, self.lexer.is_total(universe));
        if let Some(&known) = self.done.get(&key) {
            return known;
        }
        let clamped = recurse(|| self.rebuild(expr, universe));
        self.done.insert(key, clamped);
        clamped
    }

    /// Counters under an intersection, a complement or a length stay, since how far they count
    /// decides whether the whole is live.
    fn rebuild(&mut self, expr: Expr, universe: Universe) -> Expr {
        let (lexer, horizon) = (self.lexer, self.horizon.bytes);
        match lexer.node(expr).kind {
            Kind::Concat(head, tail) => {
                lexer.concat(self.visit(head, universe), self.visit(tail, universe))
            }
            Kind::Or(ref parts) => lexer.or(&parts
                .iter()
                .map(|&part| self.visit(part, universe))
                .collect::<SmallVec<[_; 8]>>()),
            Kind::Switch(unit @ (Unit::Hex(_) | Unit::Continuation(_)), ref spans) => {
                lexer.switch(unit, spans::map(spans, |next| self.visit(next, universe)))
            }
            Kind::Repeat(body, min, max) => {
                let turns = horizon.div_ceil(lexer.facts(body).shortest.max(1));
                let max = if max > turns { UNBOUNDED } else { max };
                lexer.repeat(self.visit(body, universe), min.min(turns + 1), max)
            }
            Kind::Json(inner) => {
                lexer.json(self.visit(inner, lexer.decoded(universe).unwrap_or(universe)))
            }
            Kind::Escape(inner) => lexer.intern(Kind::Escape(
                self.visit(inner, lexer.decoded(universe).unwrap_or(universe)),
            )),
            // With this much room, every state within the horizon can still finish in time.
            Kind::Sized(inner, 0, max)
                if lexer.is_total(universe)
                    && lexer.facts(inner).is_measured
                    && lexer.facts(inner).reach.saturating_add(horizon) < max =>
            {
                self.visit(inner, universe)
            }
            _ => expr,
        }
    }
}
