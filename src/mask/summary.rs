//! What one lexer state does with the tokens at one frontier. A summary knows nothing of any
//! parser, so every grammar with the same lexeme shares it.

use super::frontier::Exits;
use super::token_set::SetId;
use super::walk::Walk;
use super::{Frontier, Index};

use crate::regex::{Expr, Horizon};
use crate::vocabulary::trie::Trie;

#[derive(Clone, Copy)]
pub(super) struct Summary {
    key: (Frontier, Expr),
    /// The tokens that go past the frontier and leave the lexeme open.
    pub(super) inside: [Option<SetId>; 2],
    /// Where the lexeme can end, unless every token from there on is inside anyway.
    pub(super) exits: Option<Exits>,
    /// What the walk cost, or more than any limit if it was given up.
    pub(super) cost: usize,
    /// Whether the state has [alternatives](crate::regex::Lexer::counting_alternatives) that masks use instead.
    pub(super) has_alternatives: bool,
}

impl Summary {
    fn has_key(&self, key: &(Frontier, Expr)) -> bool {
        self.key == *key
    }
}

impl Index {
    #[inline]
    fn clamped(&self, expr: Expr, is_far: bool) -> Expr {
        self.lexer.clamped(expr, Horizon { bytes: self.trie().reach[usize::from(is_far)], is_far })
    }

    #[inline]
    pub(super) fn known_summary(&self, frontier: Frontier, expr: Expr) -> Option<&Summary> {
        self.summaries.find((frontier, expr), Summary::has_key)
    }

    /// The summary, if that of a state which looks the same to every token is known.
    pub(super) fn summary_alike(&self, frontier: Frontier, expr: Expr) -> Option<&Summary> {
        let alike = self.known_summary(frontier, self.clamped(expr, true))?;
        Some(self.keep(Summary { key: (frontier, expr), ..*alike }))
    }

    /// Two threads may walk for the same summary at once; neither waits for the other.
    pub(super) fn summary(&self, frontier: Frontier, expr: Expr) -> &Summary {
        let key = (frontier, self.clamped(expr, true));
        self.known_summary(key.0, key.1).unwrap_or_else(|| self.keep(self.summarize(key)))
    }

    fn keep(&self, summary: Summary) -> &Summary {
        self.count_bytes(size_of::<Summary>() + 32);
        let has_alternatives = self.lexer.counting_alternatives(summary.key.1).is_some();
        let summary = Summary { has_alternatives, ..summary };
        &self.summaries[self.summaries.intern(summary.key, Summary::has_key, |_| summary)]
    }

    fn summarize(&self, key @ (frontier, expr): (Frontier, Expr)) -> Summary {
        let [short_root, long_root] = Trie::ROOTS;
        let near = if frontier == self.root { self.clamped(expr, false) } else { expr };
        let short = (near != expr).then(|| self.summary(Frontier::node(short_root), near));
        let nodes = if short.is_some() { &[long_root] } else { self.nodes(&frontier) };
        let Some(Walk { inside, cover, mut exits, cost, .. }) =
            Walk::run::<false>(self, nodes, expr)
        else {
            return Summary {
                key,
                inside: [None; 2],
                exits: None,
                cost: usize::MAX,
                has_alternatives: false,
            };
        };
        let short_exits = short.and_then(|short| short.exits);
        let exits = if exits.is_empty() {
            short_exits
        } else {
            exits.extend(short_exits.iter().flat_map(|exits| self.nodes(&exits.frontier)));
            self.exits(exits)
        };
        let inside = match cover {
            Some(cover) => self.set_of_cover(&cover, inside),
            None => self.set_of_ranks(inside),
        };
        let inside = [inside, short.and_then(|short| short.inside[0])];
        Summary {
            key,
            inside,
            exits,
            cost: cost.saturating_add(short.map_or(0, |short| short.cost)),
            has_alternatives: false,
        }
    }
}
