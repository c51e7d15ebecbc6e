//! Turns a tree into a pattern, which has no assertions.
//!
//! Each node is lowered together with all that follows it, to the end of the text. Then `$` is a
//! test for the empty string, and a lookahead is an intersection. Lookbehind, and assertions in a
//! loop, have no such form and go to the [`automaton`].

use super::automaton;
use super::tree::{Kind, NodeId, Side, Tree};
use crate::error::Result;
use crate::limits::{Fuel, recurse};
use crate::regex::{Pattern, UNBOUNDED};

/// Whether any text may stand before a match, and after it.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    is_start_open: bool,
    is_end_open: bool,
}

impl Ends {
    pub(super) const ANCHORED: Self = Self { is_start_open: false, is_end_open: false };
    pub(super) const OPEN: Self = Self { is_start_open: true, is_end_open: true };
    const PREFIX: Self = Self { is_start_open: false, is_end_open: true };
}

/// The whole texts that `root` matches.
pub(super) fn lower(tree: Tree, root: NodeId, ends: Ends, fuel: &mut Fuel) -> Result<Pattern> {
    Lowering { tree, fuel }.whole(root, ends)
}

/// What the text may hold from some point to its end.
#[derive(Clone)]
struct Rest {
    anywhere: Pattern,
    /// What it may also hold if that point is the start of the text.
    at_start: Pattern,
}

impl Rest {
    fn new(anywhere: Pattern) -> Self {
        Self { anywhere, at_start: Pattern::nothing() }
    }

    fn map(self, change: impl Fn(Pattern) -> Pattern) -> Self {
        Self { anywhere: change(self.anywhere), at_start: change(self.at_start) }
    }

    fn after(self, parts: impl Iterator<Item = Pattern>) -> Self {
        let mut is_nullable = true;
        let parts = parts.inspect(|part| is_nullable &= part.is_nullable());
        let anywhere = Pattern::concat(parts.chain([self.anywhere]));
        if is_nullable { Self { anywhere, at_start: self.at_start } } else { Self::new(anywhere) }
    }

    fn union(rests: Vec<Self>) -> Self {
        let (anywhere, at_start): (Vec<_>, Vec<_>) =
            rests.into_iter().map(|rest| (rest.anywhere, rest.at_start)).unzip();
        Self { anywhere: Pattern::or(anywhere), at_start: Pattern::or(at_start) }
    }

    fn into_whole(self) -> Pattern {
        Pattern::or([self.anywhere, self.at_start])
    }
}

struct Lowering<'a> {
    tree: Tree,
    fuel: &'a mut Fuel,
}

impl Lowering<'_> {
    fn whole(&mut self, mut root: NodeId, mut ends: Ends) -> Result<Pattern> {
        if ends.is_start_open {
            root = self.trim(root, Side::Behind)?;
        }
        if ends.is_end_open {
            root = self.trim(root, Side::Ahead)?;
        }
        let all_items = match &self.tree[root].kind {
            Kind::Concat(items) => items.clone(),
            _ => vec![root],
        };
        // A lookahead at the start of the text is a regex of its own.
        let (mut items, mut conditions) = (&all_items[..], Vec::new());
        while let [first, others @ ..] = items {
            match self.tree[*first].kind {
                Kind::Anchor(Side::Behind) => ends.is_start_open = false,
                Kind::Look { side: Side::Ahead, body, is_negated } if !ends.is_start_open => {
                    let found = recurse(|| self.whole(body, Ends::PREFIX))?;
                    conditions.push(if is_negated { found.complement() } else { found });
                }
                _ => break,
            }
            items = others;
        }
        let margin = |is_open| if is_open { Pattern::any_text() } else { Pattern::empty() };
        conditions.push(match self.sequence(items, Rest::new(margin(ends.is_end_open)))? {
            Some(rest) if ends.is_start_open && !rest.anywhere.is_any_text() => {
                rest.after([Pattern::any_text()].into_iter()).into_whole()
            }
            Some(rest) => rest.into_whole(),
            None => self.by_automaton(items, ends)?,
        });
        Ok(Pattern::and(conditions))
    }

    fn by_automaton(&mut self, items: &[NodeId], ends: Ends) -> Result<Pattern> {
        let body = self.tree.add(Kind::Leaf(Pattern::any_char()));
        let any_text = self.tree.add(Kind::Repeat { body, min: 0, max: UNBOUNDED });
        let before = ends.is_start_open.then_some(any_text);
        let after = ends.is_end_open.then_some(any_text);
        let items = before.into_iter().chain(items.iter().copied()).chain(after).collect();
        let root = self.tree.add(Kind::Concat(items));
        automaton::lower(&self.tree, root, self.fuel)
    }

    /// Drops from one side of `node` what any text on that side makes redundant: a search for
    /// `.*a+` is a search for `a`.
    fn trim(&mut self, node: NodeId, side: Side) -> Result<NodeId> {
        self.fuel.charge(Tree::NODE_WORK)?;
        let kind = match self.tree[node].kind {
            _ if self.is_optional(node) => Kind::Leaf(Pattern::empty()),
            Kind::Repeat { min: 0, .. } => Kind::Leaf(Pattern::empty()),
            Kind::Repeat { body, min: 1, .. } => return recurse(|| self.trim(body, side)),
            Kind::Repeat { body, min, max } if min < max => Kind::Repeat { body, min, max: min },
            Kind::Or(ref branches) => {
                let branches = branches.clone().into_iter();
                let trimmed = branches.map(|branch| recurse(|| self.trim(branch, side)));
                Kind::Or(trimmed.collect::<Result<_>>()?)
            }
            Kind::Concat(ref items) => {
                let outer = if side == Side::Behind { items.first() } else { items.last() };
                if outer.is_some_and(|&item| matches!(self.tree[item].kind, Kind::Anchor(_))) {
                    return Ok(node);
                }
                Kind::Concat(self.trim_items(items.clone(), side)?)
            }
            _ => return Ok(node),
        };
        Ok(self.tree.add(kind))
    }

    fn trim_items(&mut self, mut items: Vec<NodeId>, side: Side) -> Result<Vec<NodeId>> {
        let turn = |items: &mut [NodeId]| {
            if side == Side::Behind {
                items.reverse();
            }
        };
        self.fuel.charge(items.len())?;
        turn(&mut items);
        while let Some(outer) = items.pop() {
            let trimmed = recurse(|| self.trim(outer, side))?;
            if !self.is_optional(trimmed) {
                items.push(trimmed);
                break;
            }
        }
        turn(&mut items);
        Ok(items)
    }

    fn is_optional(&self, node: NodeId) -> bool {
        self.tree[node].plain.as_ref().is_some_and(Pattern::is_nullable)
    }

    /// `items` and then `rest`, unless that takes an automaton.
    fn sequence(&mut self, mut items: &[NodeId], mut rest: Rest) -> Result<Option<Rest>> {
        loop {
            let last_assertion = items.iter().rposition(|&item| self.tree[item].plain.is_none());
            let (before, plain) = items.split_at(last_assertion.map_or(0, |at| at + 1));
            if !plain.is_empty() {
                rest = rest.after(plain.iter().filter_map(|&item| self.tree[item].plain.clone()));
            }
            let Some((&last, others)) = before.split_last() else { return Ok(Some(rest)) };
            let Some(longer) = recurse(|| self.asserting(last, rest))? else { return Ok(None) };
            (items, rest) = (others, longer);
        }
    }

    /// A node that holds an assertion and then `rest`, unless that takes an automaton.
    fn asserting(&mut self, node: NodeId, rest: Rest) -> Result<Option<Rest>> {
        self.fuel.charge(Tree::NODE_WORK)?;
        Ok(match self.tree[node].kind.clone() {
            Kind::Anchor(Side::Behind) => {
                Some(Rest { anywhere: Pattern::nothing(), at_start: rest.into_whole() })
            }
            Kind::Anchor(Side::Ahead) => Some(rest.map(|pattern| {
                if pattern.is_nullable() { Pattern::empty() } else { Pattern::nothing() }
            })),
            Kind::Look { side: Side::Ahead, body, is_negated } => {
                let body = self.trim(body, Side::Ahead)?;
                let found = self.sequence(&[body], Rest::new(Pattern::any_text()))?;
                found.filter(|found| found.at_start.is_nothing()).map(
                    |Rest { anywhere, .. }| {
                        let condition = if is_negated { anywhere.complement() } else { anywhere };
                        rest.map(|pattern| Pattern::and([condition.clone(), pattern]))
                    },
                )
            }
            Kind::Concat(items) => self.sequence(&items, rest)?,
            Kind::Or(branches) => {
                let rests = branches.iter().map(|&branch| self.sequence(&[branch], rest.clone()));
                rests.collect::<Result<Option<_>>>()?.map(Rest::union)
            }
            Kind::Repeat { body, min: 0, max: 1 } => {
                self.sequence(&[body], rest.clone())?.map(|taken| Rest::union(vec![taken, rest]))
            }
            Kind::Repeat { .. } | Kind::Look { .. } | Kind::Leaf(_) => None,
        })
    }
}
