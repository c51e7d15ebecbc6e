//! A plan spelled in a model's own markup, such as `<parameter=city>Oslo</parameter>`.
//!
//! Which keys and items may come next is the plan's business, as it is for JSON. A [`syntax`] gives
//! the markers, and an [`agenda`] lists what is left to write.

mod agenda;
mod expand;
mod syntax;

use std::sync::Arc;

use agenda::{Agenda, Reading, Task, UNREAD};
use regex_syntax::hir::ClassUnicodeRange;
pub(crate) use syntax::{Style, Syntax};

use super::plan::{Banned, Key, KeyLimits, Narrowing, Plan, ValueId};
use super::rule::{JsonRule, State as JsonState, any_space};
use crate::error::{Error, Result};
use crate::formats::Whitespace;
use crate::formats::markers::{Markers, Position, Progress, text_before};
use crate::grammar::{Builder, Choice, Edges, Rule, Step, WordId, Words, last_json_value};
use crate::limits::Fuel;
use crate::regex::{CharSet, Pattern};

pub(super) struct MarkupRule {
    syntax: &'static Syntax,
    /// It holds the plan, and spells the values that are JSON.
    json: JsonRule,
    space: Pattern,
    /// The strings of a schema that sets no bounds.
    any_string: Pattern,
    is_nullable: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum State {
    /// An edge's label is its place among the agenda's heads.
    Agenda(Arc<Agenda>),
    Marker(&'static str, Position),
    /// One of the strings that a value lists, but not the empty one.
    Listed(ValueId, Banned),
    Json(JsonState),
}

impl Syntax {
    /// Leaves out of a plan what this markup cannot write, and the strings that hold `excludes`.
    pub(super) fn narrowing<'a>(&self, excludes: &[&'a str]) -> Narrowing<'a> {
        let reserved = self.reserved.chars().map(|char| ClassUnicodeRange::new(char, char));
        let mut in_key = CharSet::new(reserved.chain([ClassUnicodeRange::new('\0', '\x1F')]));
        in_key.negate();
        let keys = KeyLimits {
            end: (!self.escapes_keys).then_some(self.key_end),
            others: Pattern::class(in_key).plus(),
            is_at_every_level: self.before_item.is_some(),
        };
        Narrowing::new([excludes, &[self.string_end]].concat(), Some(keys), !self.is_like_json)
    }
}

impl MarkupRule {
    pub(super) fn new(
        json: JsonRule,
        syntax: &'static Syntax,
        narrowing: &Narrowing<'_>,
        whitespace: &Whitespace,
        builder: &mut Builder,
    ) -> Result<Self> {
        if let Some(marker) =
            syntax.markers().find(|text| !builder.inspector.can_write(text.as_bytes()))
        {
            return Err(Error::grammar(format!("`{marker}` cannot be written")));
        }
        let max = match *whitespace {
            Whitespace::Flexible { max } => max,
            Whitespace::Fixed { .. } => Whitespace::DEFAULT_MAX,
        };
        let space = any_space().repeat(0, max);
        let mut rule =
            Self { syntax, json, space, any_string: narrowing.texts().clone(), is_nullable: false };
        rule.is_nullable = rule.heads(&rule.root(), &mut builder.fuel)?.may_end;
        Ok(rule)
    }

    fn plan(&self) -> &Plan {
        self.json.plan()
    }

    fn root(&self) -> Agenda {
        Agenda::default().after([Task::Value { id: self.plan().root, key: "".into(), after: None }])
    }

    fn agenda_edges(&self, agenda: &Agenda, edges: &mut Edges<'_, State>) -> Result<()> {
        let heads = self.heads(agenda, edges.fuel)?;
        if heads.may_end {
            edges.accept();
        }
        if heads.is_uncertain {
            edges.uncertain();
        }
        for (label, head) in (0..).zip(&heads.agendas) {
            match head.tasks.last() {
                Some(Task::Pattern(pattern)) => edges.pattern(pattern, label),
                Some(Task::Call(callee)) => edges.call(callee.clone(), label),
                Some(Task::Member { cursor, allowed, .. }) => {
                    let (plan, members) = (self.plan(), &self.plan().object(cursor).members);
                    edges.fuel.charge(2 * allowed.len())?;
                    let names = allowed.iter().map(|&member| members[member as usize].name);
                    let keys = names.map(|name| self.syntax.spell_key(plan.names.text(name)));
                    edges.words(&Words::new(keys), None, label)
                }
                _ => continue,
            };
            if head.reads() {
                edges.reading();
            }
        }
        Ok(())
    }

    fn follow_agenda(&self, agenda: &Agenda, step: Step<'_>) -> Result<Agenda> {
        let mut rest = self.heads(agenda, step.fuel)?.agendas.swap_remove(step.label as usize);
        rest.is_blind |= rest.reads() && step.output.is_none();
        let (edge, text_start) = (rest.tasks.pop(), rest.marker_end);
        match (edge, step.output) {
            (Some(Task::Member { cursor, allowed, .. }), _) => {
                let (plan, member) = (self.plan(), allowed[step.word as usize]);
                let name = plan.names.text(plan.object(&cursor).members[member as usize].name);
                rest = self.after_key(rest, &cursor, Key::Member(member), Some(name));
            }
            (Some(Task::Call(State::Marker(..))), Some(output)) if rest.transcript.is_some() => {
                rest.marker_end = output.len();
            }
            _ => {}
        }
        let Some(Task::Read(reading)) = rest.tasks.pop_if(|task| matches!(task, Task::Read(_)))
        else {
            return Ok(rest);
        };
        let Some(output) = step.output.filter(|_| !rest.is_blind) else {
            let rest = Agenda { has_unread: true, ..rest }.noting(&[UNREAD]);
            return Ok(match reading {
                Reading::Key(cursor, extra) => {
                    self.after_key(rest, &cursor, Key::Extra(extra), None)
                }
                Reading::Scalar | Reading::String(_) => rest,
            });
        };
        Ok(match reading {
            Reading::Scalar => rest.noting(last_json_value(output)),
            Reading::String(end) => {
                let text = output.get(text_start..).unwrap_or_default();
                rest.noting_string(&String::from_utf8_lossy(text_before(
                    end,
                    text,
                    step.vocabulary,
                )))
            }
            Reading::Key(cursor, extra) => {
                let before = text_before(self.syntax.key_end, output, step.vocabulary);
                let before =
                    if self.syntax.is_like_json { before.trim_ascii_end() } else { before };
                let key = before.rsplit(|&byte| !self.syntax.fits_in_key(byte)).next();
                let key = key.map(String::from_utf8_lossy);
                self.after_key(rest, &cursor, Key::Extra(extra), key.as_deref())
            }
        })
    }

    fn listed_words(&self, id: ValueId, banned: &Banned, fuel: &mut Fuel) -> Result<Vec<&str>> {
        let mut words = self.listed(id, banned, fuel)?;
        words.retain(|word| !word.is_empty());
        Ok(words)
    }
}

impl Rule for MarkupRule {
    type State = State;

    fn start(&self) -> State {
        State::Agenda(Arc::new(self.root()))
    }

    fn is_nullable(&self) -> bool {
        self.is_nullable
    }

    fn edges(&self, state: &State, edges: &mut Edges<'_, State>) -> Result<()> {
        match state {
            State::Agenda(agenda) => self.agenda_edges(agenda, edges)?,
            State::Marker(text, position) => Markers::new([text]).edges(*position, edges)?,
            State::Listed(id, banned) => {
                let words = self.listed_words(*id, banned, edges.fuel)?;
                edges.fuel.charge(words.len())?;
                edges.words(&Words::new(words), None, 0).last();
            }
            State::Json(state) => {
                let listed = edges.apart(|edges| self.json.edges(state, edges))?;
                edges.extend(listed, State::Json);
            }
        }
        Ok(())
    }

    fn follow(&self, state: &State, step: Step<'_>) -> Result<Option<State>> {
        Ok(match state {
            State::Agenda(agenda) => {
                Some(State::Agenda(Arc::new(self.follow_agenda(agenda, step)?)))
            }
            State::Marker(text, position) => {
                Some(match Markers::new([text]).follow(*position, step)? {
                    Progress::Within(position) => State::Marker(text, position),
                    Progress::Matched(_) => State::Agenda(Arc::default()),
                })
            }
            State::Json(state) => self.json.follow(state, step)?.map(State::Json),
            State::Listed(..) => None,
        })
    }

    fn way_out(&self, state: &State, fuel: &mut Fuel) -> Result<Choice> {
        let word = match state {
            State::Agenda(agenda) => {
                let heads = self.heads(agenda, fuel)?.agendas;
                match heads.first().and_then(|head| head.tasks.last()) {
                    Some(Task::Member { allowed, best, .. }) => {
                        allowed.iter().position(|other| other == best)
                    }
                    _ => None,
                }
            }
            State::Listed(id, banned) => {
                let words = self.listed_words(*id, banned, fuel)?;
                (0..words.len()).min_by_key(|&word| words[word].len())
            }
            State::Marker(..) => return Ok(Markers::WAY_OUT),
            State::Json(state) => return self.json.way_out(state, fuel),
        };
        Ok(Choice { label: 0, word: word.unwrap_or(0) as WordId })
    }

    fn memory_usage(&self) -> usize {
        size_of::<Self>() + self.json.memory_usage()
    }
}
