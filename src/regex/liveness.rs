//! Whether an expression still matches anything, which intersection and complement can hide.
//!
//! Each verdict is a function of the expression alone: a search never uses what another found,
//! so it gives up at the same point whatever is cached.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::Ordering;

use hashbrown::{HashMap, HashSet};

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

/// What a verdict is about: an expression, and whether its universe is total.
pub(crate) type Question = (Expr, bool);
/// A search for liveness, and what it cost.
pub(super) type Searched = (Question, u32);

/// The work of some verdicts, in which a search counts once however many of them rest on it.
pub(super) struct Ledger {
    pub(super) most_work: u64,
    pub(super) work: u64,
    pub(super) searches: Vec<Searched>,
    /// The verdicts that rest on a search.
    known: HashMap<Question, Liveness>,
}

impl Ledger {
    pub(super) fn new(most_work: u64) -> Self {
        Self { most_work, work: 0, searches: Vec::new(), known: HashMap::new() }
    }

    /// If so, the verdicts mean nothing: which were reached depends on their order.
    pub(super) fn is_overdrawn(&self) -> bool {
        self.work > self.most_work
    }
}

/// What a node keeps of a verdict: one that took no search, or that of its own search.
#[derive(Clone, Copy)]
struct Kept {
    liveness: Liveness,
    work: u32,
}

impl Kept {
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

    pub(super) fn verdict(&self, expr: Expr, universe: Universe, ledger: &mut Ledger) -> Liveness {
        self.judge(expr, universe, ledger).0
    }

    /// A verdict, and whether it rests on a search.
    fn judge(&self, expr: Expr, universe: Universe, ledger: &mut Ledger) -> (Liveness, bool) {
        if self.is_surely_live(expr, universe) {
            return (Liveness::Live, false);
        }
        let key = (expr, self.is_total(universe));
        let slot = &self.node(expr).verdicts[usize::from(key.1)];
        let kept = Kept::unpack(slot.load(Ordering::Relaxed));
        if let Some(Kept { liveness, work: 0 }) = kept {
            return (liveness, false);
        }
        if let Some(&liveness) = ledger.known.get(&key) {
            return (liveness, true);
        }
        // Of the expressions that have been searched, only a bound on length has a part to pay for.
        let has_parts = kept.is_none() || matches!(self.node(expr).kind, Kind::Sized(..));
        let by_parts = has_parts.then(|| recurse(|| self.judge_by_parts(expr, universe, ledger)));
        let liveness = match by_parts.flatten() {
            Some((liveness, false)) => {
                slot.store(Kept { liveness, work: 0 }.pack(), Ordering::Relaxed);
                return (liveness, false);
            }
            Some((liveness, true)) => liveness,
            None if ledger.work >= ledger.most_work => {
                ledger.work += 1;
                Liveness::Undecided
            }
            None => {
                let kept = kept.unwrap_or_else(|| self.judge_by_search(expr, universe));
                slot.store(kept.pack(), Ordering::Relaxed);
                ledger.work += u64::from(kept.work);
                ledger.searches.push((key, kept.work));
                kept.liveness
            }
        };
        ledger.known.insert(key, liveness);
        (liveness, true)
    }

    fn is_surely_live(&self, expr: Expr, universe: Universe) -> bool {
        let facts = self.facts(expr);
        facts.is_nullable || (facts.is_inhabited && self.is_total(universe))
    }

    /// `None` where it takes a search of `expr` itself. Every part is asked, so that their order
    /// does not matter.
    fn judge_by_parts(
        &self,
        expr: Expr,
        universe: Universe,
        ledger: &mut Ledger,
    ) -> Option<(Liveness, bool)> {
        let mut part = |part| self.judge(part, universe, ledger);
        let either = |a: (Liveness, bool), b: (Liveness, bool)| (a.0.max(b.0), a.1 || b.1);
        let mut any = |parts: &mut dyn Iterator<Item = Expr>| {
            parts.map(&mut part).fold((Liveness::Dead, false), either)
        };
        Some(match (&self.node(expr).kind, self.decoded(universe)) {
            (Kind::Undecided, _) => (Liveness::Undecided, false),
            (Kind::Concat(head, tail), _) => {
                let (head, tail) = (part(*head), part(*tail));
                (head.0.min(tail.0), head.1 || tail.1)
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
            (Kind::Json(inner), Some(decoded)) => self.judge(*inner, decoded, ledger),
            (Kind::Escape(inner), Some(_)) if !self.is_too_large(*inner) => {
                any(&mut self.derivatives(expr).iter().map(|span| span.next))
            }
            (Kind::Machine(any), Some(_)) if any.machine.class_moves().is_empty() => {
                (Liveness::Live, false)
            }
            (Kind::Sized(inner, ..), _) => {
                Some(part(*inner)).filter(|inner| inner.0 == Liveness::Dead)?
            }
            _ => return None,
        })
    }

    fn judge_by_search(&self, expr: Expr, universe: Universe) -> Kept {
        let search = self.search(expr, universe, |state| self.is_surely_live(state, universe));
        // The parts of a large state are mostly shared with others, so its size counts for little.
        let work = 1 + 24 * search.steps as u64 + search.work / 6;
        Kept { liveness: search.liveness, work: work.min(Kept::MOST_WORK.into()) as u32 }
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
