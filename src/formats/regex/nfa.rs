//! A tree as a Thompson automaton, whose empty moves may depend on assertions.

use hashbrown::HashSet;

use super::tree::{Kind, NodeId, Side, Tree};
use crate::error::Result;
use crate::limits::{Fuel, recurse};
use crate::regex::{Pattern, UNBOUNDED};

pub(super) type StateId = u32;

/// The state that ends a match.
const MATCHED: StateId = 0;

enum State {
    /// Goes on to any of these states, reading nothing.
    Fork(Vec<StateId>),
    /// Reads one character of a class.
    Read(Pattern, StateId),
    /// Goes on where this anchor or lookaround holds.
    Assert(NodeId, StateId),
}

pub(super) struct Nfa {
    states: Vec<State>,
    pub(super) start: StateId,
}

/// What some states reach without reading.
pub(super) struct Closure<'a> {
    pub(super) is_match: bool,
    /// Classes, each with the state after it.
    pub(super) moves: Vec<(&'a Pattern, StateId)>,
}

impl Nfa {
    /// The automaton that reads `root` towards one side. Counts are unrolled.
    pub(super) fn new(tree: &Tree, root: NodeId, towards: Side, fuel: &mut Fuel) -> Result<Self> {
        let mut builder = NfaBuilder { tree, towards, fuel, states: vec![State::Fork(Vec::new())] };
        let start = builder.before(root, MATCHED)?;
        Ok(Self { states: builder.states, start })
    }

    pub(super) fn assertions(&self) -> impl Iterator<Item = NodeId> {
        self.states.iter().filter_map(|state| match *state {
            State::Assert(node, _) => Some(node),
            _ => None,
        })
    }

    pub(super) fn closure(
        &self,
        mut pending: Vec<StateId>,
        holds: impl Fn(NodeId) -> bool,
        fuel: &mut Fuel,
    ) -> Result<Closure<'_>> {
        let (mut reached, mut moves) = (HashSet::new(), Vec::new());
        while let Some(state) = pending.pop() {
            fuel.charge(1)?;
            match self.states[state as usize] {
                _ if !reached.insert(state) => {}
                State::Fork(ref targets) => pending.extend(targets),
                State::Read(ref class, next) => moves.push((class, next)),
                State::Assert(node, next) => pending.extend(holds(node).then_some(next)),
            }
        }
        Ok(Closure { is_match: reached.contains(&MATCHED), moves })
    }
}

struct NfaBuilder<'a> {
    tree: &'a Tree,
    towards: Side,
    fuel: &'a mut Fuel,
    states: Vec<State>,
}

impl NfaBuilder<'_> {
    fn add(&mut self, state: State) -> Result<StateId> {
        self.fuel.charge(Tree::NODE_WORK)?;
        self.states.push(state);
        Ok(self.states.len() as StateId - 1)
    }

    /// A state that reads `node` and goes on to `next`.
    fn before(&mut self, node: NodeId, next: StateId) -> Result<StateId> {
        self.fuel.charge(1)?;
        let tree = self.tree;
        recurse(|| match tree[node].kind {
            Kind::Leaf(ref leaf) => match leaf.as_text() {
                Some(text) => self.chain(text.chars(), next, |this, single, next| {
                    this.add(State::Read(Pattern::ranges([(single, single)]), next))
                }),
                None if leaf.is_nothing() => self.add(State::Fork(Vec::new())),
                None => self.add(State::Read(leaf.clone(), next)),
            },
            Kind::Concat(ref items) => self.chain(items.iter().copied(), next, Self::before),
            Kind::Or(ref branches) => {
                let starts = branches.iter().map(|&branch| self.before(branch, next));
                let fork = State::Fork(starts.collect::<Result<_>>()?);
                self.add(fork)
            }
            Kind::Repeat { body, min, max } => self.repeat(body, min, max, next),
            Kind::Anchor(_) | Kind::Look { .. } => self.add(State::Assert(node, next)),
        })
    }

    /// Links `items`, from the one that is read last to the one that is read first.
    fn chain<T>(
        &mut self,
        mut items: impl DoubleEndedIterator<Item = T>,
        next: StateId,
        link: impl Fn(&mut Self, T, StateId) -> Result<StateId>,
    ) -> Result<StateId> {
        match self.towards {
            Side::Ahead => items.try_rfold(next, |next, item| link(self, item, next)),
            Side::Behind => items.try_fold(next, |next, item| link(self, item, next)),
        }
    }

    fn repeat(&mut self, body: NodeId, min: u32, max: u32, next: StateId) -> Result<StateId> {
        let mut start = next;
        let mut required = min;
        if max == UNBOUNDED {
            let fork = self.add(State::Fork(Vec::new()))?;
            let again = self.before(body, fork)?;
            self.states[fork as usize] = State::Fork(vec![again, next]);
            // The loop's copy of the body stands for one of the required ones.
            (start, required) = if min == 0 { (fork, 0) } else { (again, min - 1) };
        } else {
            for _ in min..max {
                let more = self.before(body, start)?;
                start = self.add(State::Fork(vec![more, next]))?;
            }
        }
        (0..required).try_fold(start, |start, _| self.before(body, start))
    }
}
