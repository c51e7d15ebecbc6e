//! Rules without their types: each state is a number, in the order first reached.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use super::{Capture, Choice, Edges, FinalStop, FinalStops, Rule, Step};
use crate::error::Result;
use crate::limits::Fuel;
use crate::vocabulary::Vocabulary;

pub(crate) trait AnyRule: Send + Sync {
    /// A fresh table, in which the start is state zero.
    fn states(self: Arc<Self>) -> Box<dyn States>;
    fn is_nullable(&self) -> bool;
    fn check(&self, vocabulary: &Vocabulary, callees: &FinalStops) -> Result<FinalStop>;
    fn memory_usage(&self) -> usize;
}

/// The states of one rule that have been reached. The methods are those of [`Rule`].
pub(crate) trait States: Send {
    fn edges(&mut self, state: u32, edges: &mut Edges<'_, u32>) -> Result<()>;
    fn follow(&mut self, state: u32, step: Step<'_>) -> Result<Option<u32>>;
    fn way_out(&self, state: u32, fuel: &mut Fuel) -> Result<Choice>;
    fn capture(&self, start: u32) -> Option<Arc<Capture>>;
}

struct Table<R: Rule> {
    rule: Arc<R>,
    states: IndexSet<R::State, DefaultHashBuilder>,
}

impl<R: Rule> AnyRule for R {
    fn states(self: Arc<Self>) -> Box<dyn States> {
        let mut states = IndexSet::with_capacity_and_hasher(112, DefaultHashBuilder::default());
        states.insert(self.start());
        Box::new(Table { rule: self, states })
    }

    fn is_nullable(&self) -> bool {
        Rule::is_nullable(self)
    }

    fn check(&self, vocabulary: &Vocabulary, callees: &FinalStops) -> Result<FinalStop> {
        Rule::check(self, vocabulary, callees)
    }

    fn memory_usage(&self) -> usize {
        Rule::memory_usage(self)
    }
}

impl<R: Rule> Table<R> {
    fn number(&mut self, state: R::State) -> u32 {
        self.states.insert_full(state).0 as u32
    }
}

impl<R: Rule> States for Table<R> {
    fn edges(&mut self, state: u32, edges: &mut Edges<'_, u32>) -> Result<()> {
        let listed = edges.apart(|typed| self.rule.edges(&self.states[state as usize], typed))?;
        edges.extend(listed, |start| self.number(start));
        Ok(())
    }

    fn follow(&mut self, state: u32, step: Step<'_>) -> Result<Option<u32>> {
        Ok(self.rule.follow(&self.states[state as usize], step)?.map(|next| self.number(next)))
    }

    fn way_out(&self, state: u32, fuel: &mut Fuel) -> Result<Choice> {
        self.rule.way_out(&self.states[state as usize], fuel)
    }

    fn capture(&self, start: u32) -> Option<Arc<Capture>> {
        self.rule.capture(&self.states[start as usize])
    }
}
