//! Reduces a state to what one token can see of it, so that the states of a long count share a mask.

use std::sync::atomic::Ordering;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::expr::{Expr, Facts, Kind, Unit};
use super::liveness::Universe;
use super::{Lexer, UNBOUNDED, spans};
use crate::limits::recurse;

/// The total size of the states that are looked at to drop one bound.
const MOST_EXPLORING_WORK: u32 = 4_000;

type Parts = SmallVec<[Expr; 8]>;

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
    /// decides whether the whole is live. Only a bound on the whole length that is far off goes.
    fn rebuild(&mut self, expr: Expr, universe: Universe) -> Expr {
        let (lexer, horizon) = (self.lexer, self.horizon.bytes);
        match lexer.node(expr).kind {
            Kind::Concat(head, tail) => {
                lexer.concat(self.visit(head, universe), self.visit(tail, universe))
            }
            Kind::Or(ref parts) => {
                lexer.or(&parts.iter().map(|&part| self.visit(part, universe)).collect::<Parts>())
            }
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
            _ => match self.without_bound(expr) {
                Some((free, max))
                    if self.finishes_within(free, max.saturating_sub(horizon + 1), universe) =>
                {
                    free
                }
                _ => expr,
            },
        }
    }

    /// `expr` as an expression and an upper bound on its length.
    fn without_bound(&self, expr: Expr) -> Option<(Expr, u32)> {
        let lexer = self.lexer;
        let is_char = |body| matches!(lexer.facts(body), Facts { shortest: 1, longest: 1, .. });
        let (free, max) = match lexer.node(expr).kind {
            Kind::Sized(inner, 0, max) => (inner, max),
            Kind::Repeat(body, 0, max) if is_char(body) => (lexer.repeat(body, 0, UNBOUNDED), max),
            Kind::And(ref parts) => {
                let counts = |part: &Expr| lexer.facts(*part).counts_past(self.horizon.bytes);
                let (counting, mut others): (Parts, Parts) =
                    parts.iter().copied().partition(counts);
                let [only] = *counting else { return None };
                let (free, max) = self.without_bound(only)?;
                others.push(free);
                (lexer.and(&others), max)
            }
            _ => return None,
        };
        (max > self.horizon.bytes).then_some((free, max))
    }

    /// Whether every live derivative of `start` can be seen to finish within `most` characters.
    fn finishes_within(&self, start: Expr, most: u32, universe: Universe) -> bool {
        let lexer = self.lexer;
        let mut states: IndexSet<Expr, DefaultHashBuilder> = [start].into_iter().collect();
        let (mut moves, mut work) = (Vec::new(), 0);
        for from in 0.. {
            let Some(&state) = states.get_index(from) else { break };
            work = lexer.facts(state).size.saturating_add(work);
            if work > MOST_EXPLORING_WORK || state == Expr::UNDECIDED || lexer.is_too_large(state) {
                return false;
            }
            for span in lexer.derivatives(state) {
                let to = states.insert_full(span.next).0;
                moves.extend(lexer.first_char(span, universe).map(|_| (from, to)));
            }
        }
        let mut finishes: Vec<_> = states.iter().map(|&state| lexer.accepts(state)).collect();
        for _ in 0..=most {
            let before = finishes.clone();
            moves.retain(|&(from, to)| {
                finishes[from] |= before[to];
                !before[from]
            });
            if finishes == before {
                return true;
            }
        }
        false
    }
}
