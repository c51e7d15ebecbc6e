//! A plan spelled as JSON text.
//!
//! An array or an object is a call. A scalar is an edge of the container that holds it.

mod punctuation;
mod values;

use std::sync::{Arc, OnceLock};

use punctuation::Punctuation;
pub(super) use punctuation::any_space;
use values::{CONSTANT, NUMBER, QUOTE, STRING, Spelling, Starts, spell_all};

use super::plan::{Banned, Canonical, Cursor, Key, ObjectCursor, Plan, ValueId};
use crate::error::Result;
use crate::formats::Whitespace;
use crate::grammar::{Builder, Choice, Edges, Label, Rule, Step, Words, last_json_value};
use crate::limits::Fuel;
use crate::regex::Pattern;

/// The closing bracket. Other edges between entries are labelled by the class of the next item.
const CLOSE: Label = Label::MAX;
/// A key that the schema names. Other keys are labelled by their place among the extras.
const MEMBER: Label = Label::MAX;
/// The label of an edge that is its state's only one.
const ONLY: Label = 0;

pub(crate) struct JsonRule {
    plan: Plan,
    punctuation: Punctuation,
    /// By value.
    spellings: Box<[OnceLock<Result<Box<Spelling>>>]>,
    /// The keys of the members, by object.
    keys: Box<[OnceLock<Arc<Words>>]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct State {
    place: Place,
    /// The level of indentation.
    depth: u32,
    doubt: Doubt,
}

/// A cursor that comes with a value is the position after that value.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Open(Cursor),
    /// After the opening quote.
    Key(ObjectCursor),
    Colon(ValueId, ObjectCursor),
    Value(ValueId, Then),
    /// After the opening quote of a string that must differ from some others.
    Text(ValueId, Then),
    AfterEntry(Cursor),
}

/// What a value is part of.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Then {
    /// Nothing: it is all that was called, and it must not be one of these.
    Return(Banned),
    Continue(Cursor),
}

/// Where it starts to matter that a key or an item went unread while a mask was computed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Doubt {
    Nowhere,
    Here,
    AfterEntry,
    /// In the text of the next key, or of the next item, which is a string.
    InNextText,
}

impl State {
    /// Before the opening bracket of an outermost container.
    pub(super) fn opening(cursor: Cursor) -> Self {
        Self { place: Place::Open(cursor), depth: 1, doubt: Doubt::Nowhere }
    }

    fn at(&self, place: Place) -> Self {
        Self { place, depth: self.depth, doubt: self.doubt }
    }

    fn doubting(self, doubt: Doubt) -> Self {
        Self { doubt, ..self }
    }
}

impl JsonRule {
    pub(crate) fn new(plan: Plan, whitespace: &Whitespace, builder: &Builder) -> Result<Self> {
        Ok(Self {
            punctuation: Punctuation::new(whitespace, builder)?,
            spellings: (0..plan.value_count()).map(|_| OnceLock::new()).collect(),
            keys: (0..plan.object_count()).map(|_| OnceLock::new()).collect(),
            plan,
        })
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }

    fn member_keys(&self, cursor: &ObjectCursor) -> &Arc<Words> {
        let names = self.plan.object(cursor).members.iter().map(|member| member.name);
        self.keys[cursor.object as usize].get_or_init(|| spell_all(names, &self.plan))
    }

    /// The container that must record the value, if one must. The value is then called on its own,
    /// so that it can be kept from some values and read back.
    fn recorded_in<'a>(&self, then: &'a Then) -> Option<&'a Cursor> {
        match then {
            Then::Continue(after) if self.plan.needs_record(after) => Some(after),
            _ => None,
        }
    }

    fn entry_edges(
        &self,
        state: &State,
        cursor: &Cursor,
        edges: &mut Edges<'_, State>,
    ) -> Result<()> {
        let marks = self.punctuation.marks(state.depth, edges.fuel)?;
        let (brackets, labels) = match cursor {
            Cursor::Array(cursor) => (&marks.array, self.plan.next_items(cursor, edges.fuel)?),
            Cursor::Object(cursor) => {
                let keys = self.plan.next_keys(cursor, edges.fuel)?;
                (&marks.object, keys.iter().take(1).map(|_| ONLY).collect())
            }
        };
        let (next, close) = match state.place {
            Place::Open(_) => (&brackets.open, &brackets.empty),
            _ => (&brackets.comma, &brackets.close),
        };
        for label in labels {
            edges.pattern(next, label);
        }
        if self.plan.can_close(cursor) {
            edges.pattern(close, CLOSE).last();
        }
        Ok(())
    }

    fn key_edges(
        &self,
        state: &State,
        cursor: &ObjectCursor,
        edges: &mut Edges<'_, State>,
    ) -> Result<()> {
        let (object, keys) = (self.plan.object(cursor), self.plan.next_keys(cursor, edges.fuel)?);
        let words = (!object.members.is_empty()).then(|| self.member_keys(cursor));
        if let Some(words) = words.filter(|_| !keys.members.is_empty()) {
            let is_all = keys.members.len() == words.len();
            edges.words(words, (!is_all).then(|| words.subset(keys.members)), MEMBER);
        }
        for (extra, barred) in &keys.extras {
            let content = object.keys_of(*extra).pruned(barred, &self.plan, edges.fuel)?;
            edges.string_except(&content, words, barred, *extra).reading();
            if state.doubt == Doubt::InNextText {
                edges.uncertain_at_end();
            }
        }
        Ok(())
    }

    fn starts_in(
        &self,
        state: &State,
        id: ValueId,
        then: &Then,
        fuel: &mut Fuel,
    ) -> Result<Starts<'_>> {
        let mut starts = self.starts(id, &then.banned(), fuel)?;
        if state.doubt == Doubt::InNextText && matches!(then, Then::Return(_)) {
            (starts.string, starts.has_quote) = (None, true);
        }
        Ok(starts)
    }

    fn value_edges(
        &self,
        state: &State,
        id: ValueId,
        then: &Then,
        edges: &mut Edges<'_, State>,
    ) -> Result<()> {
        if let Some(after) = self.recorded_in(then) {
            let then = Then::Return(self.plan.banned_before(after, edges.fuel)?);
            edges.call(state.at(Place::Value(id, then)), ONLY).reading();
            return Ok(());
        }
        let starts = self.starts_in(state, id, then, edges.fuel)?;
        if starts.has_quote {
            edges.byte(b'"', QUOTE);
        }
        if let Some((words, allowed)) = starts.constants {
            then.end(edges.words(words, allowed, CONSTANT));
        }
        for (pattern, label) in [(starts.number.as_ref(), NUMBER), (starts.string, STRING)] {
            if let Some(pattern) = pattern {
                then.end(edges.pattern(pattern, label));
            }
        }
        let depth = self.punctuation.deeper(state.depth);
        for (label, _, cursor) in starts.containers {
            let inside = State { place: Place::Open(cursor), depth, doubt: Doubt::Nowhere };
            then.end(edges.call(inside, label));
        }
        Ok(())
    }

    fn text_edges(
        &self,
        state: &State,
        id: ValueId,
        then: &Then,
        edges: &mut Edges<'_, State>,
    ) -> Result<()> {
        let seen = then.banned().strings();
        let content = match &self.plan.value(id).strings {
            Some(language) => language.pruned(&seen, &self.plan, edges.fuel)?,
            None => Pattern::nothing(),
        };
        then.end(edges.string_except(&content, self.spelling(id)?.except.as_ref(), &seen, ONLY));
        if state.doubt == Doubt::InNextText {
            edges.uncertain_at_end();
        }
        Ok(())
    }

    fn after_key(&self, state: &State, cursor: &ObjectCursor, mut step: Step<'_>) -> Result<State> {
        let plan = &self.plan;
        let (key, text) = match step.label {
            MEMBER => (Key::Member(step.word), None),
            extra => (Key::Extra(extra), self.read_back(&mut step)?),
        };
        let (value, after) = plan.after_key(cursor, key, text.as_ref().map(Canonical::content));
        let doubt = match (key, text) {
            (Key::Extra(_), None) if plan.needs_record(&Cursor::Object(cursor.clone())) => {
                Doubt::Here
            }
            (Key::Extra(extra), None) if plan.object(cursor).keys_of(extra).is_endless(plan) => {
                Doubt::InNextText
            }
            (Key::Extra(_), None) => Doubt::AfterEntry,
            _ => state.doubt,
        };
        Ok(state.at(Place::Colon(value, after)).doubting(doubt))
    }

    fn after_recorded(&self, state: &State, after: &Cursor, mut step: Step<'_>) -> Result<State> {
        if let Some(value) = self.read_back(&mut step)? {
            return Ok(state.at(Place::AfterEntry(self.plan.record(after, &value, step.fuel)?)));
        }
        let is_late = self.plan.is_among_endless_strings(after);
        let doubt = if is_late { Doubt::InNextText } else { Doubt::Here };
        Ok(state.at(Place::AfterEntry(after.forgetting())).doubting(doubt))
    }

    /// The key or value that the output ends with, unless a mask is being computed.
    fn read_back(&self, step: &mut Step<'_>) -> Result<Option<Canonical>> {
        let text = step.output.map(last_json_value);
        text.map(|text| Canonical::parse(text, &self.plan.limits, step.fuel)).transpose()
    }
}

impl Then {
    fn banned(&self) -> Banned {
        match self {
            Self::Return(banned) => banned.clone(),
            Self::Continue(_) => Banned::default(),
        }
    }

    /// Says that the edge just added ends the value.
    fn end(&self, edges: &mut Edges<'_, State>) {
        if let Self::Return(_) = self {
            edges.last();
        }
    }
}

impl Rule for JsonRule {
    type State = State;

    fn start(&self) -> State {
        let place = Place::Value(self.plan.root, Then::Return(Banned::default()));
        State { place, depth: 0, doubt: Doubt::Nowhere }
    }

    fn edges(&self, state: &State, edges: &mut Edges<'_, State>) -> Result<()> {
        if let (Doubt::Here, _) | (Doubt::AfterEntry, Place::AfterEntry(_)) =
            (state.doubt, &state.place)
        {
            edges.uncertain();
        }
        match &state.place {
            Place::Open(cursor) | Place::AfterEntry(cursor) => {
                self.entry_edges(state, cursor, edges)
            }
            Place::Key(cursor) => self.key_edges(state, cursor, edges),
            Place::Colon(..) => {
                let marks = self.punctuation.marks(state.depth, edges.fuel)?;
                edges.pattern(&marks.colon, ONLY);
                Ok(())
            }
            Place::Value(id, then) => self.value_edges(state, *id, then, edges),
            Place::Text(id, then) => self.text_edges(state, *id, then, edges),
        }
    }

    fn follow(&self, state: &State, step: Step<'_>) -> Result<Option<State>> {
        let place = match &state.place {
            Place::Open(cursor) | Place::AfterEntry(cursor) => match cursor {
                Cursor::Object(cursor) => Some(Place::Key(cursor.clone())),
                Cursor::Array(cursor) => {
                    (self.plan.after_item(cursor, step.label)).map(|(value, after)| {
                        Place::Value(value, Then::Continue(Cursor::Array(after)))
                    })
                }
            },
            Place::Key(cursor) => return self.after_key(state, cursor, step).map(Some),
            Place::Colon(value, after) => {
                Some(Place::Value(*value, Then::Continue(Cursor::Object(after.clone()))))
            }
            Place::Value(id, then) if step.label == QUOTE => Some(Place::Text(*id, then.clone())),
            Place::Value(_, then) | Place::Text(_, then) => match (self.recorded_in(then), then) {
                (Some(after), _) => return self.after_recorded(state, after, step).map(Some),
                (None, Then::Continue(after)) => Some(Place::AfterEntry(after.clone())),
                (None, Then::Return(_)) => None,
            },
        };
        Ok(place.map(|place| state.at(place)))
    }

    fn way_out(&self, state: &State, fuel: &mut Fuel) -> Result<Choice> {
        let plan = &self.plan;
        let label = match &state.place {
            Place::Open(cursor) | Place::AfterEntry(cursor) => match cursor {
                _ if plan.can_close(cursor) => CLOSE,
                Cursor::Object(_) => ONLY,
                Cursor::Array(cursor) => {
                    plan.best_item(cursor, &plan.next_items(cursor, fuel)?, fuel)?.unwrap_or(CLOSE)
                }
            },
            Place::Key(cursor) => {
                match plan.best_key(cursor, &plan.next_keys(cursor, fuel)?, fuel)? {
                    Some(Key::Member(word)) => return Ok(Choice { label: MEMBER, word }),
                    Some(Key::Extra(extra)) => extra,
                    None => MEMBER,
                }
            }
            Place::Value(id, then) if self.recorded_in(then).is_none() => {
                let strings = plan.value(*id).strings.as_ref();
                return self.starts_in(state, *id, then, fuel)?.smallest(strings, fuel);
            }
            Place::Value(..) | Place::Colon(..) | Place::Text(..) => ONLY,
        };
        Ok(Choice { label, word: 0 })
    }

    fn memory_usage(&self) -> usize {
        // Once they are spelled, names take their room a second time.
        let spelled = self.plan.names.memory_usage() + self.spellings.len() * size_of::<Spelling>();
        size_of::<Self>() + self.plan.memory_usage() + spelled
    }
}
