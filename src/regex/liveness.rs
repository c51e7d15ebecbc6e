//! Whether an expression still matches anything, which intersection and complement can hide.
//!
//! Each verdict is a function of the expression alone: a search never uses what another found,
//! so it gives up at the same point whatever is cached.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::Ordering;

use hashbrown::HashSet;

use super::Lexer;
use super::expr::{Expr, Kind, Unit};
use super::spans::Span;
use crate::limits::recurse;

/// The characters that a match may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Universe {
    /// Those that the vocabulary can write.
    Writable,
    /// All, as in a JSON string, where an escape writes any character.
    Unicode,
}

/// Ordered so that the maximum is "or" and the minimum is "and".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Liveness {
    Dead = 1,
    Undecided = 2,
    Live = 3,
}

/// Whether an expression is live, and what it costs to tell with nothing cached.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub(super) liveness: Liveness,
    pub(super) work: u32,
}

impl Verdict {
    const MOST_WORK: u32 = u32::MAX >> 2;

    fn pack(self) -> u32 {
        self.work << 2 | self.liveness as u32
    }

    fn unpack(packed: u32) -> Option<Self> {
        let liveness =
            [None, Some(Liveness::Dead), Some(Liveness::Undecided), Some(Liveness::Live)];
        Some(Self { liveness: liveness[packed as usize & 3]?, work: packed >> 2 })
    }
}

/// The searches from one lexeme's states cross the same ground, and only the first has to make it.
/// So where there are many, each is charged this fraction.
pub(super) const SEARCH_SHARING: u64 = 16;

/// What a search found, and what it cost.
pub(super) struct Search {
    pub(super) liveness: Liveness,
    /// The way to the goal, if it is live.
    pub(super) text: String,
    pub(super) work: u64,
    /// How many states it went on from.
    pub(super) steps: usize,
}

impl Lexer {
    /// The universe of the decoded text of a JSON string that is written in `universe`.
    pub(super) fn decoded(&self, universe: Universe) -> Option<Universe> {
        (universe == Universe::Unicode || self.alphabet.has_printable_ascii())
            .then_some(Universe::Unicode)
    }

    pub(super) fn is_total(&self, universe: Universe) -> bool {
        universe == Universe::Unicode || self.alphabet.is_full()
    }

    pub(super) fn verdict(&self, expr: Expr, universe: Universe) -> Verdict {
        if self.is_surely_live(expr, universe) {
            return Verdict { liveness: Liveness::Live, work: 0 };
        }
        let slot = &self.node(expr).verdicts[usize::from(self.is_total(universe))];
        Verdict::unpack(slot.load(Ordering::Relaxed)).unwrap_or_else(|| {
            let verdict = recurse(|| self.decide(expr, universe));
            slot.store(verdict.pack(), Ordering::Relaxed);
            verdict
        })
    }

    fn is_surely_live(&self, expr: Expr, universe: Universe) -> bool {
        let facts = self.facts(expr);
        facts.is_nullable || (facts.is_inhabited && self.is_total(universe))
    }

    /// Decides by parts where it can, and otherwise by a search.
    fn decide(&self, expr: Expr, universe: Universe) -> Verdict {
        let part = |part| self.verdict(part, universe);
        let any = |nexts: &mut dyn Iterator<Item = Expr>| {
            self.join(nexts.map(part), Liveness::Dead, Ord::max)
        };
        match (&self.node(expr).kind, self.decoded(universe)) {
            (Kind::Undecided, _) => Verdict { liveness: Liveness::Undecided, work: 0 },
            (Kind::Concat(head, tail), _) => {
                self.join([*head, *tail].into_iter().map(part), Liveness::Live, Ord::min)
            }
            (Kind::Or(parts), _) => any(&mut parts.iter().copied()),
            (Kind::Repeat(body, ..), _) => part(*body),
            (Kind::Switch(Unit::Char, spans), _) => any(&mut spans
                .iter()
                .filter(|span| self.first_char(span, universe).is_some())
                .map(|span| span.next)),
            (Kind::Switch(Unit::Hex(_), spans), Some(_)) => {
                any(&mut spans.iter().map(|span| span.next))
            }
            (Kind::Json(inner), Some(decoded)) => self.verdict(*inner, decoded),
            (Kind::Escape(inner), Some(_)) if !self.is_too_large(*inner) => {
                any(&mut self.derivatives(expr).iter().map(|span| span.next))
            }
            (Kind::Machine(any), Some(_)) if any.machine.class_moves().is_empty() => {
                Verdict { liveness: Liveness::Live, work: 0 }
            }
            (Kind::Sized(inner, ..), _) if part(*inner).liveness == Liveness::Dead => part(*inner),
            _ => {
                let search =
                    self.search(expr, universe, |state| self.is_surely_live(state, universe));
                Verdict {
                    liveness: search.liveness,
                    work: search.work.min(Verdict::MOST_WORK.into()) as u32,
                }
            }
        }
    }

    /// Every part is asked, unless their work runs over, so that their order does not matter.
    fn join(
        &self,
        parts: impl Iterator<Item = Verdict>,
        identity: Liveness,
        operator: fn(Liveness, Liveness) -> Liveness,
    ) -> Verdict {
        let most = self.work_bound.min(Verdict::MOST_WORK.into()) as u32;
        let (mut all, mut dearest, mut sum) = (Verdict { liveness: identity, work: 0 }, 0, 0);
        for part in parts {
            (dearest, sum) = (dearest.max(part.work), sum + u64::from(part.work));
            let work = u64::from(dearest) + (sum - u64::from(dearest)) / SEARCH_SHARING;
            if work > most.into() {
                return Verdict { liveness: Liveness::Undecided, work: most };
            }
            all = Verdict { liveness: operator(all.liveness, part.liveness), work: work as u32 };
        }
        all
    }

    pub(super) fn is_too_large(&self, expr: Expr) -> bool {
        u64::from(self.facts(expr).size) > self.work_bound
    }

    /// A character of the span in `universe`, and a letter or digit if there is one.
    pub(super) fn first_char(&self, span: &Span, universe: Universe) -> Option<char> {
        [('a', 'z'), ('0', '9'), ('#', '['), (' ', char::MAX), ('\0', ' ')].into_iter().find_map(
            |(first, last)| {
                let (first, last) = (span.first.max(first.into()), span.last.min(last.into()));
                let (first, last) =
                    char::from_u32(first).zip(char::from_u32(last)).filter(|_| first <= last)?;
                if self.is_total(universe) {
                    Some(first)
                } else {
                    self.alphabet.first_writable(first, last)
                }
            },
        )
    }

    /// Looks for a short text that leads from `start` to a goal.
    pub(super) fn search(
        &self,
        start: Expr,
        universe: Universe,
        is_goal: impl Fn(Expr) -> bool,
    ) -> Search {
        // Each state met, with the index of the one before it and the character between them.
        let mut trail = vec![(start, 0, '\0')];
        let mut met: HashSet<Expr> = [start].into_iter().collect();
        let mut queue = BinaryHeap::from([(Reverse(0), 0_u32, Reverse(0))]);
        let (mut work, mut steps) = (0, 0);
        while let Some((_, depth, Reverse(index))) = queue.pop() {
            let state = trail[index].0;
            if is_goal(state) {
                let way_back = std::iter::successors(Some(index), |&at| Some(trail[at].1))
                    .take(depth as usize);
                let chars: Vec<char> = way_back.map(|at| trail[at].2).collect();
                return Search {
                    liveness: Liveness::Live,
                    text: chars.into_iter().rev().collect(),
                    work,
                    steps,
                };
            }
            steps += 1;
            work += 16 + u64::from(self.facts(state).size);
            if work > self.work_bound {
                return Search { liveness: Liveness::Undecided, text: String::new(), work, steps };
            }
            // Printable characters first, since they need no escape.
            let spans = self.derivatives(state);
            let (controls, printable) =
                spans.split_at(spans.partition_point(|span| span.last < 0x23));
            work += spans.len() as u64 / 4;
            for span in printable.iter().chain(controls.iter().rev()) {
                if let Some(char) = self.first_char(span, universe)
                    && met.insert(span.next)
                {
                    let estimate = self.facts(span.next).shortest.saturating_add(depth + 1);
                    queue.push((Reverse(estimate), depth + 1, Reverse(trail.len())));
                    trail.push((span.next, index, char));
                }
            }
        }
        Search { liveness: Liveness::Dead, text: String::new(), work, steps }
    }
}
