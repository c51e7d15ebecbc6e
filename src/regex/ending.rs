//! Short ways to end a lexeme, from which a token budget makes its plans.

use std::sync::Arc;

use super::Lexer;
use super::expr::{Expr, Kind};
use super::liveness::{Liveness, Universe};
use crate::limits::recurse;

/// An ending that needs more characters is not looked for.
pub(crate) const LONGEST_ENDING: u32 = 1 << 14;
/// What a machine is charged for working out its own ending.
const MACHINE_COST: usize = 100;
/// Parts that are shared can double a cost at every level.
const MOST_COST: usize = 1 << 30;

/// A way to end a lexeme, and what it is charged.
#[derive(Clone, Default)]
pub(crate) struct Ending {
    /// `None` if it is too long to find.
    pub(crate) text: Option<Arc<[u8]>>,
    /// For work that the endings of other states mostly share.
    pub(crate) cost: usize,
    /// For work that they need not share, and that must therefore never be discounted.
    pub(crate) own_cost: usize,
}

impl Ending {
    /// `text`, at the cost of both.
    fn joined(&self, other: &Self, text: Option<Arc<[u8]>>) -> Self {
        let sum = |a: usize, b: usize| (a + b).min(MOST_COST);
        Self {
            text,
            cost: sum(self.cost, other.cost),
            own_cost: sum(self.own_cost, other.own_cost),
        }
    }

    fn then(&self, rest: &Self) -> Self {
        let texts = self.text.as_deref().zip(rest.text.as_deref());
        self.joined(rest, texts.map(|(first, rest)| [first, rest].concat().into()))
    }

    fn or(&self, other: &Self) -> Self {
        let texts = self.text.iter().chain(&other.text);
        self.joined(other, texts.min_by_key(|&text| (text.len(), text)).cloned())
    }
}

impl Lexer {
    pub(crate) fn shortest_ending(&self, expr: Expr) -> Ending {
        if let Some(known) = self.endings.read().get(&expr) {
            return known.clone();
        }
        let ending = recurse(|| self.find_ending(expr));
        self.count_bytes(64 + ending.text.as_ref().map_or(0, |text| text.len()));
        self.endings.write().insert(expr, ending.clone());
        ending
    }

    fn find_ending(&self, expr: Expr) -> Ending {
        let given = |text: &[u8]| Ending { text: Some(text.into()), cost: 1, own_cost: 0 };
        let facts = self.facts(expr);
        if self.is_inside_char(expr) {
            let best =
                self.moves(expr, 0x80).iter().min_by_key(|&(_, next)| self.facts(next).shortest);
            return best.map_or_else(Ending::default, |(byte, next)| {
                given(&[byte | 0x80]).then(&self.shortest_ending(next))
            });
        }
        match &self.node(expr).kind {
            _ if facts.is_nullable => given(&[]),
            _ if facts.shortest > LONGEST_ENDING => Ending::default(),
            // Nothing guides a search through a machine, so each is asked apart from the rest.
            Kind::Or(parts) if facts.has_machine => self.shortest_among(parts),
            &Kind::Concat(head, tail) if facts.has_machine => {
                self.shortest_ending(head).then(&self.shortest_ending(tail))
            }
            Kind::Machine(any)
                if let Some(text) = any
                    .machine
                    .ending()
                    .filter(|text| self.alphabet.can_write(text.as_bytes())) =>
            {
                Ending { own_cost: MACHINE_COST, ..given(text.as_bytes()) }
            }
            _ => self.search_ending(expr),
        }
    }

    fn shortest_among(&self, parts: &[Expr]) -> Ending {
        let (mut best, most) = (Ending::default(), MOST_COST.min(self.work_bound as usize));
        for &part in parts {
            best = best.or(&self.shortest_ending(part));
            if best.own_cost >= most {
                // The order of the parts must not show.
                return Ending { text: None, cost: 1, own_cost: most };
            }
        }
        best
    }

    fn search_ending(&self, expr: Expr) -> Ending {
        let search = self.search(expr, Universe::Writable, |state| self.accepts(state));
        let work = search.work as usize;
        // The way itself leads through states that others have too. Its detours may not.
        let detours = search.steps.saturating_sub(2 * search.text.len());
        Ending {
            cost: 1 + work / 32,
            own_cost: work / search.steps.max(1) * detours / 2,
            text: (search.liveness == Liveness::Live).then(|| search.text.as_bytes().into()),
        }
    }
}
