//! What one lexer state does with the tokens at one frontier. A summary knows nothing of any
//! parser, so every grammar with the same lexeme shares it.

use std::sync::atomic::{AtomicU32, Ordering};

use super::token_set::SetId;
use super::walk::Walk;
use super::{Frontier, Index};
use crate::interner::Interner;
use crate::limits::Limits;
use crate::regex::{Expr, Horizon};
use crate::vocabulary::trie::Trie;

pub(super) struct Summary {
    key: (Frontier, Expr),
    /// The tokens that go past the frontier and leave the lexeme open.
    pub(super) inside: [Option<SetId>; 2],
    /// Where the lexeme can end, unless every token from there on is inside anyway.
    pub(super) exits: Option<Frontier>,
    /// What the walk cost, or more than any limit if it was given up.
    pub(super) cost: usize,
}

pub(super) struct Summaries {
    all: Interner<Summary>,
    /// One more than the number of a summary, by its hash. Most hits stop here and take no lock.
    recent: Box<[AtomicU32]>,
}

impl Summaries {
    pub(super) fn new(limits: &Limits) -> Self {
        let slots = (limits.cache_bytes as usize >> 12).clamp(16, 1 << 16).next_power_of_two();
        Self { all: Interner::default(), recent: (0..slots).map(|_| AtomicU32::new(0)).collect() }
    }

    #[inline]
    fn find(&self, key: (Frontier, Expr)) -> Option<&Summary> {
        let hash = self.all.hash(&key);
        let slot = &self.recent[hash as usize & (self.recent.len() - 1)];
        let recent = slot.load(Ordering::Acquire).checked_sub(1).map(|number| &self.all[number]);
        recent.filter(|summary| summary.key == key).or_else(|| {
            let number = self.all.find(hash, |summary| summary.key == key)?;
            slot.store(number + 1, Ordering::Release);
            Some(&self.all[number])
        })
    }
}

impl Index {
    #[inline]
    fn clamped(&self, expr: Expr, is_far: bool) -> Expr {
        self.lexer.clamped(expr, Horizon { bytes: self.trie().reach[usize::from(is_far)], is_far })
    }

    #[inline]
    pub(super) fn known_summary(&self, frontier: Frontier, expr: Expr) -> Option<&Summary> {
        self.summaries.find((frontier, self.clamped(expr, true)))
    }

    /// Two threads may walk for the same summary at once; neither waits for the other.
    pub(super) fn summary(&self, frontier: Frontier, expr: Expr) -> &Summary {
        let key = (frontier, self.clamped(expr, true));
        self.summaries.find(key).unwrap_or_else(|| {
            let summary = self.summarize(key);
            self.count_bytes(size_of::<Summary>() + 32);
            let all = &self.summaries.all;
            &all[all.intern(key, |known, key| known.key == *key, |_| summary)]
        })
    }

    fn summarize(&self, key @ (frontier, expr): (Frontier, Expr)) -> Summary {
        let [short_root, long_root] = Trie::ROOTS;
        let near = if frontier == self.root { self.clamped(expr, false) } else { expr };
        let short = (near != expr).then(|| self.summary(Frontier::node(short_root), near));
        let nodes = if short.is_some() { &[long_root] } else { self.nodes(&frontier) };
        let Some(Walk { inside, mut exits, cost, .. }) = Walk::run::<false>(self, nodes, expr)
        else {
            return Summary { key, inside: [None; 2], exits: None, cost: usize::MAX };
        };
        let short_exits = short.and_then(|short| short.exits);
        let exits = if exits.is_empty() {
            short_exits
        } else {
            exits.extend(short_exits.iter().flat_map(|exits| self.nodes(exits)));
            Some(self.frontier(exits))
        };
        let inside = [self.set_of_ranks(inside), short.and_then(|short| short.inside[0])];
        Summary {
            key,
            inside,
            exits,
            cost: cost.saturating_add(short.map_or(0, |short| short.cost)),
        }
    }
}
