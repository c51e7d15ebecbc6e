//! Runs an automaton for the parser, which knows no forks and no empty matches.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::automaton::{ACCEPT, Automaton, State, StateId, Symbol};
use super::exits::{self, Exit};
use super::tokens::Tokens;
use crate::error::{Error, Result};
use crate::grammar::{Capture, Choice, Edges, FinalStop, FinalStops, Rule, Step, WordSet, Words};
use crate::limits::Fuel;
use crate::regex::UNBOUNDED;
use crate::vocabulary::{TokenId, Vocabulary};

/// A state and, in a counted repeat, how many items have been matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position {
    state: StateId,
    count: u32,
}

impl From<StateId> for Position {
    fn from(state: StateId) -> Self {
        Self { state, count: 0 }
    }
}

/// A symbol that may end the output.
enum Stop<'a> {
    Token(&'a Tokens, TokenId),
    Callee(&'a Error),
}

impl Stop<'_> {
    /// The error for needing more after it.
    fn error(&self, vocabulary: &Vocabulary) -> Error {
        let (tokens, token) = match *self {
            Self::Token(tokens, token) => (tokens, token),
            Self::Callee(error) => return error.clone(),
        };
        let name = vocabulary.special_name(token);
        let name = name.map_or_else(|| token.to_string(), |name| format!("`{name}`"));
        tokens.error(format!("the stop token {name} ends the output, but more must follow it"))
    }
}

/// An edge's label is the state that holds its symbol.
pub(super) struct CfgRule {
    states: Vec<State>,
    exits: Vec<Option<Exit>>,
    start: StateId,
    captures: HashMap<StateId, Arc<Capture>>,
}

impl CfgRule {
    /// `None` if the automaton matches nothing.
    pub(super) fn new(automaton: Automaton, fuel: &mut Fuel) -> Result<Option<Self>> {
        let Automaton { states, start, captures } = automaton;
        let exits = exits::find(&states, fuel)?;
        Ok(Some(Self { states, exits, start, captures }).filter(|rule| rule.is_live(start)))
    }

    fn is_live(&self, state: StateId) -> bool {
        self.exits[state as usize].is_some()
    }

    fn may_end(&self, state: StateId) -> bool {
        self.exits[state as usize].is_some_and(|exit| exit.length == 0)
    }

    fn may_skip(&self, symbol: &Symbol) -> bool {
        match symbol {
            Symbol::Pattern(pattern, _) => pattern.is_nullable(),
            Symbol::Tokens(_) => false,
            Symbol::Call(callee) => self.may_end(*callee),
            Symbol::CallRule { is_nullable, .. } => *is_nullable,
        }
    }

    /// The words after which the rule can finish, unless that is all of them.
    fn live_words(&self, words: &Words, nexts: &[StateId]) -> Option<WordSet> {
        let live = || (0..).zip(nexts).filter(|&(_, &next)| self.is_live(next));
        (live().count() < nexts.len()).then(|| words.subset(live().map(|(word, _)| word)))
    }

    /// Refuses a way through the rule that needs more after one of the states in `stops`.
    fn check_stops(
        &self,
        stops: &HashMap<StateId, Stop<'_>>,
        vocabulary: &Vocabulary,
    ) -> Result<FinalStop> {
        // Each state, with whether a caller needs more after it returns.
        let (mut pending, mut met) = (vec![(self.start, false)], HashSet::new());
        let mut final_stop = None;
        while let Some((id, is_followed)) = pending.pop() {
            if !self.is_live(id) || !met.insert((id, is_followed)) {
                continue;
            }
            let alike = |next: &StateId| (*next, is_followed);
            match &self.states[id as usize] {
                State::Accept => {}
                State::Fork(branches) => pending.extend(branches.iter().map(alike)),
                State::Words(_, nexts) => pending.extend(nexts.iter().map(alike)),
                State::Repeat { item, min, .. } => {
                    pending.push((*item, is_followed || (*min > 1 && !self.may_end(*item))));
                }
                State::Match(symbol, next) => {
                    let needs_more = is_followed || !self.may_end(*next);
                    match stops.get(&id) {
                        Some(stop) if needs_more => return Err(stop.error(vocabulary)),
                        stop => final_stop = final_stop.or(stop),
                    }
                    if let Symbol::Call(callee) = symbol {
                        pending.push((*callee, needs_more));
                    }
                    pending.push(alike(next));
                }
            }
        }
        Ok(final_stop.map(|stop| stop.error(vocabulary)))
    }
}

impl Rule for CfgRule {
    type State = Position;

    fn start(&self) -> Position {
        self.start.into()
    }

    fn is_nullable(&self) -> bool {
        self.may_end(self.start)
    }

    fn edges(&self, position: &Position, edges: &mut Edges<'_, Position>) -> Result<()> {
        let mut pending: SmallVec<[StateId; 16]> = smallvec![position.state];
        let mut met = HashSet::new();
        while let Some(id) = pending.pop() {
            edges.fuel.charge(1)?;
            if !self.is_live(id) || !met.insert(id) {
                continue;
            }
            match &self.states[id as usize] {
                State::Accept => edges.accept(),
                State::Fork(branches) => pending.extend(branches.iter().rev().copied()),
                State::Words(words, nexts) => {
                    edges.fuel.charge(nexts.len() / 64)?;
                    edges.words(words, self.live_words(words, nexts), id);
                }
                State::Repeat { item, min, max } => {
                    if position.count >= *min || self.may_end(*item) {
                        edges.accept();
                    }
                    if position.count < *max && self.is_live(*item) {
                        edges.call((*item).into(), id);
                    }
                }
                State::Match(symbol, next) => {
                    match symbol {
                        Symbol::Pattern(pattern, _) => edges.pattern(pattern, id),
                        Symbol::Tokens(tokens) => {
                            let ranges = tokens.resolve(edges.vocabulary)?;
                            edges.fuel.charge(ranges.len())?;
                            edges.tokens(ranges, id)
                        }
                        Symbol::Call(callee) => edges.call((*callee).into(), id),
                        Symbol::CallRule { rule, .. } => edges.call_rule(*rule, id),
                    };
                    if *next == ACCEPT {
                        edges.last();
                    }
                    if self.may_skip(symbol) {
                        pending.push(*next);
                    }
                }
            }
        }
        Ok(())
    }

    fn follow(&self, position: &Position, step: Step<'_>) -> Result<Option<Position>> {
        Ok(match &self.states[step.label as usize] {
            State::Match(_, next) => Some((*next).into()),
            State::Words(_, nexts) => Some(nexts[step.word as usize].into()),
            State::Repeat { min, max, .. } => {
                let last_distinct = if *max == UNBOUNDED { *min } else { *max };
                Some(Position { count: last_distinct.min(position.count + 1), ..*position })
            }
            State::Accept | State::Fork(_) => None,
        })
    }

    fn way_out(&self, position: &Position, fuel: &mut Fuel) -> Result<Choice> {
        let mut id = position.state;
        loop {
            fuel.charge(1)?;
            let branch = self.exits[id as usize].map_or(0, |exit| exit.branch);
            id = match &self.states[id as usize] {
                State::Fork(branches) => branches[branch as usize],
                State::Match(symbol, next) if self.may_skip(symbol) => *next,
                _ => return Ok(Choice { label: id, word: branch }),
            };
        }
    }

    fn capture(&self, start: &Position) -> Option<Arc<Capture>> {
        self.captures.get(&start.state).cloned()
    }

    fn check(&self, vocabulary: &Vocabulary, callees: &FinalStops) -> Result<FinalStop> {
        let mut stops = HashMap::new();
        for (id, state) in (0..).zip(&self.states) {
            let stop = match state {
                State::Match(Symbol::Tokens(tokens), _) => {
                    tokens.only_stop(vocabulary)?.map(|token| Stop::Token(tokens, token))
                }
                State::Match(Symbol::CallRule { rule, .. }, _) => {
                    callees.of(*rule).map(Stop::Callee)
                }
                _ => None,
            };
            stops.extend(stop.map(|stop| (id, stop)));
        }
        if stops.is_empty() { Ok(None) } else { self.check_stops(&stops, vocabulary) }
    }

    fn memory_usage(&self) -> usize {
        const PATTERN_BYTES: usize = 256;
        let held = |state: &State| match state {
            State::Match(Symbol::Pattern(pattern, _), _) => {
                PATTERN_BYTES + pattern.as_text().map_or(0, str::len)
            }
            State::Words(words, nexts) => words.memory_usage() + size_of_val(&**nexts),
            State::Fork(branches) => size_of_val(&**branches),
            _ => 0,
        };
        size_of_val(&*self.states)
            + size_of_val(&*self.exits)
            + self.states.iter().map(held).sum::<usize>()
    }
}
