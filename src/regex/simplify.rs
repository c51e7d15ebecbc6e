//! Constructors that keep expressions in a normal form, so that derivatives come round to states
//! already seen. Every rule here is blind to the order in which expressions were made.

use smallvec::SmallVec;

use super::expr::{Expr, Facts, Kind, Unit};
use super::spans::{Span, Spans};
use super::{Lexer, UNBOUNDED};

type Parts = SmallVec<[Expr; 16]>;

/// Comparing counters is quadratic, so more look-alikes than this are left as they are.
const MOST_COMPARED: usize = 32;
/// How many nodes of two expressions are compared before they count as different.
const COMPARISON_STEPS: u32 = 64;

impl Lexer {
    pub(super) fn switch(&self, unit: Unit, spans: Spans) -> Expr {
        match (unit, spans.as_slice()) {
            (_, []) => Expr::NOTHING,
            (Unit::Hex(0) | Unit::Continuation(0), [span, ..]) => span.next,
            _ => self.intern(Kind::Switch(unit, spans.finish())),
        }
    }

    pub(super) fn prefixed(&self, char: char, next: Expr) -> Expr {
        self.switch(
            Unit::Char,
            [Span { first: char.into(), last: char.into(), next }].into_iter().collect(),
        )
    }

    pub(super) fn concat(&self, head: Expr, tail: Expr) -> Expr {
        match (head, tail) {
            (Expr::NOTHING, _) | (_, Expr::NOTHING) => Expr::NOTHING,
            (Expr::EMPTY, other) | (other, Expr::EMPTY) => other,
            (Expr::ANY_TEXT, other) | (other, Expr::ANY_TEXT) if self.accepts(other) => {
                Expr::ANY_TEXT
            }
            _ => self.intern(Kind::Concat(head, tail)),
        }
    }

    /// Like `concat`, but with `tail` after each alternative, which keeps a state one flat set.
    pub(super) fn concat_each(&self, head: Expr, tail: Expr) -> Expr {
        match &self.node(head).kind {
            Kind::Or(parts) => {
                self.or(&parts.iter().map(|&part| self.concat(part, tail)).collect::<Parts>())
            }
            _ => self.concat(head, tail),
        }
    }

    pub(super) fn or(&self, given: &[Expr]) -> Expr {
        if let [only] = given {
            return *only;
        }
        let mut parts =
            self.flatten(given, |kind| if let Kind::Or(parts) = kind { Some(parts) } else { None });
        if parts.contains(&Expr::ANY_TEXT) {
            return Expr::ANY_TEXT;
        }
        if parts.first() == Some(&Expr::EMPTY) && parts[1..].iter().any(|&part| self.accepts(part))
        {
            parts.remove(0);
        }
        self.drop_included(&mut parts);
        if let [only] = *parts { only } else { self.intern(Kind::Or(parts.into_boxed_slice())) }
    }

    pub(super) fn and(&self, given: &[Expr]) -> Expr {
        let mut parts = self
            .flatten(given, |kind| if let Kind::And(parts) = kind { Some(parts) } else { None });
        parts.retain(|part| *part != Expr::ANY_TEXT);
        let is_denied = |part: &Expr| matches!(&self.node(*part).kind, Kind::Not(inner) if parts.binary_search(inner).is_ok());
        let shortest = parts.iter().map(|&part| self.facts(part).shortest).max();
        let longest = parts.iter().map(|&part| self.facts(part).longest).min();
        match *parts {
            [] => Expr::ANY_TEXT,
            [only] => only,
            _ if shortest > longest || parts.iter().any(is_denied) => Expr::NOTHING,
            _ if longest == Some(0) => Expr::EMPTY,
            _ => self.intern(Kind::And(parts.into_boxed_slice())),
        }
    }

    fn flatten(&self, given: &[Expr], nested: impl Fn(&Kind) -> Option<&[Expr]>) -> Parts {
        let mut parts = Parts::new();
        for part in given {
            parts.extend_from_slice(
                nested(&self.node(*part).kind).unwrap_or(std::slice::from_ref(part)),
            );
        }
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Drops each alternative that another includes by having wider counters. Without this,
    /// `(\w{1,9} ?){1,50}` would remember every way to have counted.
    fn drop_included(&self, parts: &mut Parts) {
        let mut counted = SmallVec::<[(&Facts, Expr); 16]>::new();
        counted.extend(
            parts
                .iter()
                .map(|&part| (self.facts(part), part))
                .filter(|(facts, _)| facts.skeleton != 0),
        );
        counted.sort_unstable_by_key(|(facts, _)| facts.skeleton);
        for alike in counted
            .chunk_by(|a, b| a.0.skeleton == b.0.skeleton)
            .filter(|alike| alike.len() <= MOST_COMPARED)
        {
            for &(lengths, narrow) in alike {
                let is_wider = |&(facts, wide): &(&Facts, Expr)| {
                    (facts.shortest <= lengths.shortest && lengths.longest <= facts.longest)
                        && wide != narrow
                        && self.includes(wide, narrow, &mut { COMPARISON_STEPS })
                };
                if alike.iter().any(is_wider) {
                    parts.retain(|part| *part != narrow);
                }
            }
        }
    }

    /// The alternatives of a state that counts in several ways at once. There are far fewer of them
    /// than of their combinations, so masks are best cached for each.
    #[inline]
    pub(crate) fn counting_alternatives(&self, expr: Expr) -> Option<&[Expr]> {
        let Kind::Or(parts) = &self.node(expr).kind else { return None };
        let counting = parts
            .iter()
            .filter(|&&part| self.facts(part).skeleton != 0 && self.facts(part).counts_past(4));
        (parts.len() <= 2 * MOST_COMPARED && counting.count() >= 4).then_some(parts)
    }

    fn includes(&self, wide: Expr, narrow: Expr, steps: &mut u32) -> bool {
        if wide == narrow || *steps == 0 {
            return wide == narrow;
        }
        *steps -= 1;
        match (&self.node(wide).kind, &self.node(narrow).kind) {
            (&Kind::Concat(a, b), &Kind::Concat(c, d)) => {
                self.includes(a, c, steps) && self.includes(b, d, steps)
            }
            (&Kind::Repeat(a, min, max), &Kind::Repeat(b, least, most)) => {
                min <= least && most <= max && self.includes(a, b, steps)
            }
            _ => false,
        }
    }

    pub(super) fn not(&self, inner: Expr) -> Expr {
        match (inner, &self.node(inner).kind) {
            (Expr::NOTHING, _) => Expr::ANY_TEXT,
            (Expr::ANY_TEXT, _) => Expr::NOTHING,
            (_, Kind::Not(twice)) => *twice,
            _ => self.intern(Kind::Not(inner)),
        }
    }

    pub(super) fn repeat(&self, body: Expr, min: u32, max: u32) -> Expr {
        let min = if self.accepts(body) { 0 } else { min };
        match (body, &self.node(body).kind) {
            _ if min > max || (body == Expr::NOTHING && min > 0) => Expr::NOTHING,
            (Expr::NOTHING | Expr::EMPTY, _) => Expr::EMPTY,
            _ if max == 0 => Expr::EMPTY,
            _ if max == 1 && (min == 1 || self.accepts(body)) => body,
            (_, &Kind::Repeat(inner, least @ (0 | 1), UNBOUNDED)) => {
                self.repeat(inner, least * min, UNBOUNDED)
            }
            _ => self.intern(Kind::Repeat(body, min, max)),
        }
    }

    pub(super) fn sized(&self, inner: Expr, min: u32, max: u32) -> Expr {
        let node = self.node(inner);
        let (least, most) = (node.facts.shortest.max(min), node.facts.longest.min(max));
        let min = if min <= node.facts.shortest { 0 } else { min };
        let max = if max >= node.facts.longest { UNBOUNDED } else { max };
        match node.kind {
            _ if least > most => Expr::NOTHING,
            _ if (min, max) == (0, UNBOUNDED) => inner,
            _ if most == 0 => Expr::EMPTY,
            Kind::Repeat(body, ..)
                if (self.facts(body).shortest, self.facts(body).longest) == (1, 1) =>
            {
                self.repeat(body, least, most)
            }
            Kind::Sized(inner, ..) => self.sized(inner, least, most),
            _ => self.intern(Kind::Sized(inner, min, max)),
        }
    }

    pub(super) fn json(&self, inner: Expr) -> Expr {
        if matches!(inner, Expr::NOTHING | Expr::EMPTY) {
            inner
        } else {
            self.intern(Kind::Json(inner))
        }
    }
}
