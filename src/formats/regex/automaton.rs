//! Lowers any mix of lookarounds exactly, to an automaton with no assertions.
//!
//! A graph of *contexts* has one path for each text, and each context on that path knows which
//! lookarounds hold at its position. A lookbehind is added by running its body from every position
//! along the graph; a lookahead likewise, along the graph reversed. Read forwards, a path so guesses
//! what lies ahead, and a wrong guess never reaches the end of the text. Inner lookarounds are
//! added first, so nesting needs nothing more. The result is the product of the contexts with the
//! regex, which the lexer determinises lazily.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::nfa::{Nfa, StateId};
use super::tree::{Kind, NodeId, Side, Tree};
use crate::error::Result;
use crate::limits::{Fuel, recurse};
use crate::regex::{CharSet, Machine, Pattern};

/// The work of making a state or a move, which also bounds their memory.
const STATE_WORK: usize = 16;

/// Classes, each with the index of the state after it.
type Moves = Vec<(Pattern, usize)>;

/// The texts that `root` matches in full.
pub(super) fn lower(tree: &Tree, root: NodeId, fuel: &mut Fuel) -> Result<Pattern> {
    let mut contexts = Contexts::new(tree);
    let nfa = contexts.prepare(root, Side::Ahead, fuel)?;
    let (mut states, start_count) = contexts.product(&nfa, fuel)?;
    let is_live = prune(&mut states);
    let automaton = Arc::new(Automaton::new(states));
    let starts = (0..start_count).filter(|&index| is_live[index]);
    Ok(Pattern::or(starts.map(|index| automaton.pattern(index))))
}

/// Numbers the states of a search in the order in which they are found.
struct Search<K> {
    found: Vec<K>,
    indices: HashMap<K, usize>,
}

impl<K: Clone + Eq + Hash> Search<K> {
    fn new(starts: impl Iterator<Item = K>) -> Self {
        let found: Vec<_> = starts.collect();
        Self { indices: found.iter().cloned().zip(0..).collect(), found }
    }

    fn index(&mut self, key: K) -> usize {
        *self.indices.entry(key).or_insert_with_key(|key| {
            self.found.push(key.clone());
            self.found.len() - 1
        })
    }
}

/// All that is known about one position.
#[derive(Clone)]
struct Context {
    /// Whether the text ends here, by [`Side`].
    is_edge: [bool; 2],
    /// Whether the body of each lookaround added so far is found here.
    is_found: Vec<bool>,
    moves: Moves,
}

struct Contexts<'a> {
    tree: &'a Tree,
    list: Vec<Context>,
    /// Each lookaround's place in [`Context::is_found`].
    places: HashMap<NodeId, usize>,
    /// The same by content, so that every `\b` shares two places.
    plain_places: HashMap<(Side, Pattern), usize>,
    /// Two classes' common characters, and those only in the first.
    splits: HashMap<(Pattern, Pattern), [Pattern; 2]>,
}

impl<'a> Contexts<'a> {
    fn new(tree: &'a Tree) -> Self {
        const MIDDLE: usize = 0;
        const END: usize = 1;
        let list = [[false, false], [false, true], [true, false], [true, true]].map(|is_edge| {
            let targets = [MIDDLE, END].into_iter().filter(|_| !is_edge[Side::Ahead as usize]);
            let moves = targets.map(|target| (Pattern::any_char(), target)).collect();
            Context { is_edge, is_found: Vec::new(), moves }
        });
        let (places, plain_places, splits) = Default::default();
        Self { tree, list: list.into(), places, plain_places, splits }
    }

    /// Builds the automaton of `node`, and adds the lookarounds that it asks about.
    fn prepare(&mut self, node: NodeId, towards: Side, fuel: &mut Fuel) -> Result<Nfa> {
        let nfa = Nfa::new(self.tree, node, towards, fuel)?;
        for look in nfa.assertions() {
            if let Kind::Look { side, body, .. } = self.tree[look].kind
                && !self.places.contains_key(&look)
            {
                let content = self.tree[body].plain.clone().map(|body| (side, body));
                let place = match content.as_ref().and_then(|key| self.plain_places.get(key)) {
                    Some(&place) => place,
                    None => recurse(|| self.add_look(side, body, fuel))?,
                };
                self.plain_places.extend(content.map(|content| (content, place)));
                self.places.insert(look, place);
            }
        }
        Ok(nfa)
    }

    fn add_look(&mut self, side: Side, body: NodeId, fuel: &mut Fuel) -> Result<usize> {
        let towards = if side == Side::Ahead { Side::Behind } else { Side::Ahead };
        let nfa = self.prepare(body, towards, fuel)?;
        let place = self.list[0].is_found.len();
        if side == Side::Ahead {
            self.reverse();
        }
        self.list = self.with_matches_of(&nfa, side, fuel)?;
        if side == Side::Ahead {
            self.reverse();
        }
        Ok(place)
    }

    fn reverse(&mut self) {
        let moves = self.list.iter_mut().map(|context| std::mem::take(&mut context.moves));
        for (source, moves) in moves.collect::<Vec<_>>().into_iter().enumerate() {
            for (class, target) in moves {
                self.list[target].moves.push((class, source));
            }
        }
    }

    fn at_edge(&self, side: Side) -> impl Iterator<Item = usize> {
        (0..self.list.len()).filter(move |&context| self.list[context].is_edge[side as usize])
    }

    fn holds(&self, assertion: NodeId, context: &Context) -> bool {
        match self.tree[assertion].kind {
            Kind::Anchor(side) => context.is_edge[side as usize],
            Kind::Look { is_negated, .. } => {
                context.is_found[self.places[&assertion]] != is_negated
            }
            _ => unreachable!("only anchors and lookarounds are asserted"),
        }
    }

    /// Contexts that also know whether a match of `nfa` ends there, read from the edge at `origin`.
    fn with_matches_of(
        &mut self,
        nfa: &Nfa,
        origin: Side,
        fuel: &mut Fuel,
    ) -> Result<Vec<Context>> {
        let mut search = Search::new(self.at_edge(origin).map(|context| (context, Vec::new())));
        let mut list = Vec::new();
        while let Some((context, mut threads)) = search.found.get(list.len()).cloned() {
            let mut context = self.list[context].clone();
            fuel.charge(STATE_WORK + context.is_found.len() / 8)?;
            threads.push(nfa.start);
            let closure = nfa.closure(threads, |node| self.holds(node, &context), fuel)?;
            context.is_found.push(closure.is_match);
            for (class, target) in std::mem::take(&mut context.moves) {
                for (part, mut threads) in self.partition(class, &closure.moves, fuel)? {
                    fuel.charge(STATE_WORK)?;
                    threads.sort_unstable();
                    threads.dedup();
                    context.moves.push((part, search.index((target, threads))));
                }
            }
            list.push(context);
        }
        Ok(list)
    }

    /// Cuts `class` into parts whose characters take the same `moves`, and says where those lead.
    fn partition(
        &mut self,
        class: Pattern,
        moves: &[(&Pattern, StateId)],
        fuel: &mut Fuel,
    ) -> Result<Vec<(Pattern, Vec<StateId>)>> {
        let mut parts = vec![(class, Vec::new())];
        for &(read, next) in moves {
            for index in 0..parts.len() {
                let [inside, outside] = self.split(&parts[index].0, read, fuel)?;
                if inside.is_nothing() {
                    continue;
                }
                if !outside.is_nothing() {
                    fuel.charge(parts[index].1.len())?;
                    parts.push((outside, parts[index].1.clone()));
                }
                parts[index].0 = inside;
                parts[index].1.push(next);
            }
        }
        Ok(parts)
    }

    fn split(&mut self, class: &Pattern, by: &Pattern, fuel: &mut Fuel) -> Result<[Pattern; 2]> {
        fuel.charge(2)?;
        let key = (class.clone(), by.clone());
        if let Some(parts) = self.splits.get(&key) {
            return Ok(parts.clone());
        }
        let (class, by) = (set_of(class), set_of(by));
        fuel.charge(STATE_WORK + class.ranges().len() + by.ranges().len())?;
        let parts = [CharSet::intersect, CharSet::difference].map(|operator| {
            let mut part = class.clone();
            operator(&mut part, by);
            Pattern::class(part)
        });
        self.splits.insert(key, parts.clone());
        Ok(parts)
    }

    /// The states of `nfa` in each context, and how many of the first ones are starts.
    fn product(&mut self, nfa: &Nfa, fuel: &mut Fuel) -> Result<(Vec<State>, usize)> {
        let mut search = Search::new(self.at_edge(Side::Behind).map(|at| (at, nfa.start)));
        let (mut states, start_count) = (Vec::new(), search.found.len());
        while let Some(&(context, thread)) = search.found.get(states.len()) {
            let context = &self.list[context];
            fuel.charge(STATE_WORK + context.moves.len())?;
            let closure = nfa.closure(vec![thread], |node| self.holds(node, context), fuel)?;
            let accepts = closure.is_match && context.is_edge[Side::Ahead as usize];
            let mut moves = Vec::new();
            for (class, target) in context.moves.clone() {
                for &(read, next) in &closure.moves {
                    let [common, _] = self.split(&class, read, fuel)?;
                    if !common.is_nothing() {
                        moves.push((common, search.index((target, next))));
                    }
                }
            }
            states.push(State { accepts, moves });
        }
        Ok((states, start_count))
    }
}

fn set_of(class: &Pattern) -> &CharSet {
    class.as_class().expect("a move reads a class")
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct State {
    accepts: bool,
    moves: Moves,
}

/// Removes the moves to states that cannot finish, and says which states can.
fn prune(states: &mut [State]) -> Vec<bool> {
    let mut sources = vec![Vec::new(); states.len()];
    for (source, state) in states.iter().enumerate() {
        state.moves.iter().for_each(|&(_, target)| sources[target].push(source));
    }
    let mut is_live = vec![false; states.len()];
    let mut pending: Vec<_> = (0..states.len()).filter(|&index| states[index].accepts).collect();
    while let Some(index) = pending.pop() {
        is_live[index] = true;
        pending.append(&mut sources[index]);
    }
    states.iter_mut().for_each(|state| state.moves.retain(|&(_, target)| is_live[target]));
    is_live
}

#[derive(Debug, PartialEq, Eq)]
struct Automaton {
    hash: u64,
    bytes: usize,
    states: Vec<State>,
}

impl Automaton {
    fn new(states: Vec<State>) -> Self {
        let bytes =
            states.iter().map(|state| size_of::<State>() + size_of_val(&*state.moves)).sum();
        Self { hash: FixedState::default().hash_one(&states), bytes, states }
    }

    fn pattern(self: &Arc<Self>, index: usize) -> Pattern {
        if self.states[index].moves.is_empty() {
            return Pattern::empty();
        }
        Pattern::machine(Position { automaton: Arc::clone(self), index })
    }
}

/// A state that can finish.
#[derive(Debug, PartialEq, Eq)]
struct Position {
    index: usize,
    automaton: Arc<Automaton>,
}

impl Hash for Position {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.automaton.hash, self.index).hash(state);
    }
}

impl Machine for Position {
    fn accepts(&self) -> bool {
        self.automaton.states[self.index].accepts
    }

    fn table_bytes(&self) -> usize {
        self.automaton.bytes
    }

    fn class_moves(&self) -> Vec<(Pattern, Pattern)> {
        let moves = self.automaton.states[self.index].moves.iter();
        moves.map(|(class, target)| (class.clone(), self.automaton.pattern(*target))).collect()
    }
}
