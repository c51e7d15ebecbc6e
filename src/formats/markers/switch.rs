//! The rule for a choice of tags: one trie of all their opening markers, each followed by its own
//! calls. However many tools there are, a mask walks only that trie.

use super::{Markers, Position, Progress};
use crate::error::Result;
use crate::grammar::{Builder, Choice, Edges, FinalStop, FinalStops, Label, Rule, RuleId, Step};
use crate::limits::Fuel;
use crate::vocabulary::Vocabulary;

/// The label of the edge into the first branch that has no marker. The others count down from it.
const UNMARKED: Label = Label::MAX;

/// A marker, which may be empty, and then some rules in a row.
pub(crate) struct Branch {
    pub(crate) marker: String,
    pub(crate) calls: Vec<RuleId>,
}

/// The rule for any one of `branches`. There must be one, and the vocabulary must be able to write
/// every marker.
pub(crate) fn switch_rule(branches: &[Branch], builder: &mut Builder) -> RuleId {
    let switch = Switch::new(branches, builder);
    builder.add_rule(switch)
}

/// The rule for one literal, which the vocabulary must be able to write.
pub(crate) fn marker_rule(text: &str, builder: &mut Builder) -> RuleId {
    switch_rule(&[Branch { marker: text.to_owned(), calls: Vec::new() }], builder)
}

#[derive(Clone, Copy)]
enum Item {
    Call { rule: RuleId, is_nullable: bool },
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    Marker(Position),
    /// Before an item. A call's label is the place of its item.
    Item(u32),
}

struct Switch {
    markers: Markers,
    /// The calls of all branches, each run closed by an end.
    items: Vec<Item>,
    /// The first item after each marker.
    marked: Vec<u32>,
    /// The first item of each branch that has no marker.
    unmarked: Vec<u32>,
}

impl Switch {
    fn new(branches: &[Branch], builder: &Builder) -> Self {
        let (mut items, mut marked, mut unmarked) = (Vec::new(), Vec::new(), Vec::new());
        for Branch { marker, calls } in branches {
            let starts = if marker.is_empty() { &mut unmarked } else { &mut marked };
            starts.push(items.len() as u32);
            let call = |&rule| Item::Call { rule, is_nullable: builder.is_nullable(rule) };
            items.extend(calls.iter().map(call).chain([Item::End]));
        }
        let markers = branches.iter().map(|branch| &branch.marker);
        let markers = Markers::new(markers.filter(|marker| !marker.is_empty()));
        Self { markers, items, marked, unmarked }
    }

    /// The first item from `start` that cannot be skipped.
    fn first_needed(&self, start: u32) -> u32 {
        let may_skip = |item: &&Item| matches!(item, Item::Call { is_nullable: true, .. });
        start + self.items[start as usize..].iter().take_while(may_skip).count() as u32
    }

    fn is_end(&self, item: u32) -> bool {
        matches!(self.items[item as usize], Item::End)
    }

    fn start_edges(&self, edges: &mut Edges<'_, State>) -> Result<()> {
        edges.fuel.charge(self.unmarked.len())?;
        for (index, &start) in (0..).zip(&self.unmarked) {
            if !self.is_end(start) {
                edges.call(State::Item(start), UNMARKED - index).last();
            }
        }
        if self.is_nullable() {
            edges.accept();
        }
        Ok(())
    }

    fn item_edges(&self, start: u32, edges: &mut Edges<'_, State>) -> Result<()> {
        for item in start..=self.first_needed(start) {
            edges.fuel.charge(1)?;
            match self.items[item as usize] {
                Item::End => edges.accept(),
                Item::Call { rule, .. } => {
                    edges.call_rule(rule, item);
                    if self.is_end(item + 1) {
                        edges.last();
                    }
                }
            }
        }
        Ok(())
    }
}

impl Rule for Switch {
    type State = State;

    fn start(&self) -> State {
        match (&*self.marked, &*self.unmarked) {
            ([], &[only]) => State::Item(only),
            _ => State::Marker(Position::default()),
        }
    }

    fn is_nullable(&self) -> bool {
        self.unmarked.iter().any(|&start| self.is_end(self.first_needed(start)))
    }

    fn edges(&self, state: &State, edges: &mut Edges<'_, State>) -> Result<()> {
        match *state {
            State::Item(item) => self.item_edges(item, edges),
            State::Marker(position) => {
                if position == Position::default() {
                    self.start_edges(edges)?;
                }
                if self.marked.is_empty() { Ok(()) } else { self.markers.edges(position, edges) }
            }
        }
    }

    fn follow(&self, state: &State, step: Step<'_>) -> Result<Option<State>> {
        Ok(Some(match *state {
            State::Item(_) => State::Item(step.label + 1),
            State::Marker(position) => match self.markers.follow(position, step)? {
                Progress::Within(position) => State::Marker(position),
                Progress::Matched(marker) => State::Item(self.marked[marker as usize]),
            },
        }))
    }

    fn way_out(&self, state: &State, _fuel: &mut Fuel) -> Result<Choice> {
        Ok(match *state {
            State::Item(item) => Choice { label: self.first_needed(item), word: 0 },
            State::Marker(_) if self.marked.is_empty() => Choice { label: UNMARKED, word: 0 },
            State::Marker(_) => Markers::WAY_OUT,
        })
    }

    /// A marker can always be spelled out, so only a call can need a stop token.
    fn check(&self, _vocabulary: &Vocabulary, callees: &FinalStops) -> Result<FinalStop> {
        let (mut final_stop, mut needs_more) = (None, false);
        for item in self.items.iter().rev() {
            let Item::Call { rule, is_nullable } = *item else {
                needs_more = false;
                continue;
            };
            match callees.of(rule) {
                Some(error) if needs_more => return Err(error.clone()),
                stop => final_stop = stop.or(final_stop),
            }
            needs_more |= !is_nullable;
        }
        Ok(final_stop.cloned())
    }

    fn memory_usage(&self) -> usize {
        let starts = size_of_val(&*self.marked) + size_of_val(&*self.unmarked);
        size_of::<Self>() + self.markers.memory_usage() + size_of_val(&*self.items) + starts
    }
}
