//! Lays a grammar out as states. Each regular stretch becomes one lexeme, since a mask costs most
//! where tokens cross from one lexeme into the next.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::loops::Loops;
use super::{Cfg, Expr, Exprs, MANY_ALTERNATIVES, Node, Outline, Tokens, concat};
use crate::error::Result;
use crate::grammar::{Builder, Capture, RuleId, Words, WordsBuilder};
use crate::limits::recurse;
use crate::regex::{Pattern, UNBOUNDED};

pub(super) type StateId = u32;

/// The state in which every rule ends.
pub(super) const ACCEPT: StateId = 0;

/// A state with no way on.
const DEAD: StateId = 1;

pub(super) enum State {
    Accept,
    /// Any of these states, without matching anything.
    Fork(SmallVec<[StateId; 4]>),
    Match(Symbol, StateId),
    /// One of the words, then the state for that word.
    Words(Arc<Words>, Box<[StateId]>),
    /// A rule of its own, which calls `item` from `min` to `max` times.
    Repeat {
        item: StateId,
        min: u32,
        max: u32,
    },
}

pub(super) enum Symbol {
    /// With about how many bytes it takes at least.
    Pattern(Pattern, u32),
    Tokens(Arc<Tokens>),
    /// What this automaton matches from a state.
    Call(StateId),
    CallRule {
        rule: RuleId,
        is_nullable: bool,
    },
}

/// Every symbol in it can be written, but not every state can be finished from.
pub(super) struct Automaton {
    pub(super) states: Vec<State>,
    pub(super) start: StateId,
    /// By the start of the callee that each records.
    pub(super) captures: HashMap<StateId, Arc<Capture>>,
}

impl Automaton {
    pub(super) fn new(cfg: &mut Cfg, root: Expr, builder: &mut Builder) -> Result<Self> {
        let mut states = Vec::with_capacity(64);
        states.extend([State::Accept, State::Fork(SmallVec::new())]);
        let (laid, callees, captures, loops, unlaid) = Default::default();
        let mut layout = Layout { cfg, builder, states, laid, callees, captures, loops, unlaid };
        let start = layout.lay(root, ACCEPT)?;
        while let Some((state, body)) = layout.unlaid.pop() {
            layout.states[state as usize] = State::Fork(smallvec![layout.lay(body, ACCEPT)?]);
        }
        Ok(Self { states: layout.states, start, captures: layout.captures })
    }
}

struct Layout<'a> {
    cfg: &'a mut Cfg,
    builder: &'a mut Builder,
    states: Vec<State>,
    /// Sharing the states of an expression that has the same future twice makes `a ("," a)*` a loop.
    laid: HashMap<(Expr, StateId), StateId>,
    callees: HashMap<Expr, StateId>,
    captures: HashMap<StateId, Arc<Capture>>,
    loops: Loops,
    /// Callees whose start is known, with their bodies.
    unlaid: Vec<(StateId, Expr)>,
}

impl Layout<'_> {
    fn add(&mut self, state: State) -> Result<StateId> {
        self.builder.fuel.charge(2)?;
        self.states.push(state);
        Ok(self.states.len() as StateId - 1)
    }

    /// The state that matches `expr` and goes on to `next`.
    fn lay(&mut self, expr: Expr, next: StateId) -> Result<StateId> {
        if let Some(&known) = self.laid.get(&(expr, next)) {
            return Ok(known);
        }
        let start = recurse(|| match self.cfg.node(expr).clone() {
            Node::Pattern(_) => self.lay_lexeme(&[expr], next),
            _ if self.cfg.is_lexeme(expr) => self.lay_lexeme(&[expr], next),
            Node::Tokens(tokens) => {
                // Each state resolves its set anew when the grammar meets a vocabulary.
                self.builder.fuel.charge(tokens.work())?;
                self.add(State::Match(Symbol::Tokens(tokens), next))
            }
            Node::Call(rule) | Node::Marker { rule, .. } => {
                let is_nullable = self.builder.is_nullable(rule);
                self.add(State::Match(Symbol::CallRule { rule, is_nullable }, next))
            }
            Node::Sequence(items) => self.lay_sequence(&items, next),
            Node::Choice(options) => self.lay_choice(&options, next),
            Node::Repeat { item, min, max } => self.lay_repeat(item, min, max, next),
            Node::Capture(item, capture) => {
                let once = self.lay(item, ACCEPT)?;
                let callee = self.add(State::Fork(smallvec![once]))?;
                self.captures.insert(callee, capture);
                self.add(State::Match(Symbol::Call(callee), next))
            }
            Node::Rule(body) => {
                let callee = self.callee(body.unwrap_or(Expr::NOTHING))?;
                self.add(State::Match(Symbol::Call(callee), next))
            }
        })?;
        self.laid.insert((expr, next), start);
        Ok(start)
    }

    /// The start of a rule that matches `body`.
    fn callee(&mut self, body: Expr) -> Result<StateId> {
        if let Some(&known) = self.callees.get(&body) {
            return Ok(known);
        }
        let start = self.add(State::Fork(SmallVec::new()))?;
        self.callees.insert(body, start);
        self.unlaid.push((start, body));
        Ok(start)
    }

    fn lay_lexeme(&mut self, items: &[Expr], next: StateId) -> Result<StateId> {
        self.builder.fuel.charge(items.len())?;
        let pattern = self.cfg.fold_all(items).map_or_else(Pattern::nothing, concat);
        let Builder { inspector, fuel, .. } = &mut *self.builder;
        let can_write = match pattern.as_text() {
            Some("") => return Ok(next),
            Some(text) => inspector.can_write(text.as_bytes()),
            None => !inspector.is_empty(&pattern, fuel)?,
        };
        let outline =
            self.cfg.outline(items, Outline::then).unwrap_or_else(|| Outline::of(&pattern));
        let symbol = Symbol::Pattern(pattern, outline.shortest);
        if can_write { self.add(State::Match(symbol, next)) } else { Ok(DEAD) }
    }

    fn lay_sequence(&mut self, mut items: &[Expr], next: StateId) -> Result<StateId> {
        let mut runs = SmallVec::<[_; 8]>::new();
        while !items.is_empty() {
            runs.extend(items.split_off(..self.lexemes_at_start(items).max(1)));
        }
        runs.into_iter().try_rfold(next, |next, run| match run {
            [item] => self.lay(*item, next),
            _ => self.lay_lexeme(run, next),
        })
    }

    /// How many of the first `items` make one lexeme.
    fn lexemes_at_start(&self, items: &[Expr]) -> usize {
        let outlines = items.iter().map_while(|&item| self.cfg.outline(&[item], Outline::then));
        let joined = outlines.scan(Outline::EMPTY, |run, item| {
            *run = run.then(item);
            run.is_one_lexeme().then_some(())
        });
        joined.count()
    }

    fn lay_choice(&mut self, options: &[Expr], next: StateId) -> Result<StateId> {
        self.builder.fuel.charge(options.len())?;
        let mut starts = SmallVec::new();
        let mut options = Exprs::from_slice(options);
        if options.len() > MANY_ALTERNATIVES {
            starts.extend(self.lay_words(&mut options, next)?);
        }
        let (lexemes, mut others): (Exprs, Exprs) =
            options.into_iter().partition(|&option| self.cfg.is_lexeme(option));
        if self.cfg.outline_of_choice(&lexemes).is_some_and(Outline::is_one_lexeme) {
            others.push(self.cfg.choice(lexemes));
        } else {
            others.extend(lexemes);
        }
        for option in others {
            starts.push(self.lay(option, next)?);
        }
        self.add(State::Fork(starts))
    }

    /// Takes the `options` that start with a literal, and lays them out behind one trie.
    fn lay_words(&mut self, options: &mut Exprs, next: StateId) -> Result<Option<StateId>> {
        let (mut words, mut nexts) = (WordsBuilder::default(), Vec::new());
        for option in std::mem::take(options) {
            let items = Exprs::from_slice(self.cfg.items(&option));
            let texts = || items.iter().map_while(|&item| self.cfg.as_text(item));
            let (word, count) = (texts().collect::<String>(), texts().count());
            self.builder.fuel.charge(2 + word.len() / 16)?;
            if word.is_empty() {
                options.push(option);
            } else if self.builder.inspector.can_write(word.as_bytes()) {
                words.push(word.as_bytes());
                nexts.push(self.lay_sequence(&items[count..], next)?);
            }
        }
        (!nexts.is_empty())
            .then(|| self.add(State::Words(words.finish(), nexts.into())))
            .transpose()
    }

    /// The states before `item` and between two of them, in a loop that ends in `next`.
    fn lay_loop(&mut self, item: Expr, next: StateId) -> Result<(StateId, StateId)> {
        let between = self.add(State::Fork(SmallVec::new()))?;
        let before = self.lay(item, between)?;
        self.states[between as usize] = State::Fork(smallvec![before, next]);
        Ok((before, between))
    }

    fn lay_repeat(&mut self, item: Expr, min: u32, max: u32, next: StateId) -> Result<StateId> {
        match (min, max) {
            (0, 1) => {
                let once = self.lay(item, next)?;
                self.add(State::Fork(smallvec![once, next]))
            }
            (0 | 1, UNBOUNDED) => {
                let fuel = &mut self.builder.fuel;
                if let Some((first, round)) = self.loops.rewrite(self.cfg, item, min == 0, fuel)? {
                    let (_, between) = self.lay_loop(round, next)?;
                    return self.lay(first, between);
                }
                let (before, between) = self.lay_loop(item, next)?;
                Ok(if min == 0 { between } else { before })
            }
            _ => {
                let item = self.callee(item)?;
                let counter = self.add(State::Repeat { item, min, max })?;
                self.add(State::Match(Symbol::Call(counter), next))
            }
        }
    }
}
