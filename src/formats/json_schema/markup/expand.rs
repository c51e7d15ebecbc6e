//! Replaces tasks by what they stand for, until an edge comes next. Options are listed with the
//! shortest finish first.

use std::sync::Arc;

use super::agenda::{Agenda, Reading, Task, UNREAD};
use super::syntax::{ITEM_KEY, Kind, Part, Parts};
use super::{MarkupRule, State};
use crate::error::Result;
use crate::formats::json_schema::algebra::Literals;
use crate::formats::json_schema::plan::{
    Banned, Canonical, Cursor, Key, Language, ObjectCursor, Size, ValueId,
};
use crate::formats::json_schema::rule::{State as JsonState, any_space};
use crate::formats::markers::Position;
use crate::grammar::{Seen, last_json_value, spelled, unspelled};
use crate::limits::Fuel;
use crate::regex::Pattern;

/// The ways on from an agenda.
#[derive(Default)]
pub(super) struct Heads {
    /// Each has an edge as its next task.
    pub(super) agendas: Vec<Agenda>,
    pub(super) may_end: bool,
    /// Whether they depend on text that went unread.
    pub(super) is_uncertain: bool,
}

/// One way to write a value.
enum Content {
    Scalar(Task),
    Container(Cursor),
}

fn marker(text: &'static str) -> Task {
    Task::Call(State::Marker(text, Position::default()))
}

impl MarkupRule {
    pub(super) fn heads(&self, agenda: &Agenda, fuel: &mut Fuel) -> Result<Heads> {
        let (mut heads, mut pending) = (Heads::default(), vec![(agenda.clone(), false)]);
        heads.is_uncertain =
            agenda.has_unread && (agenda.transcript.is_some() || self.syntax.repeats_keys());
        while let Some((mut rest, is_head)) = pending.pop() {
            fuel.charge(rest.work())?;
            if is_head {
                heads.agendas.push(rest);
                continue;
            }
            let Some(task) = rest.tasks.pop() else {
                heads.may_end = true;
                continue;
            };
            let options = match task {
                Task::Entries { cursor, is_first } => {
                    heads.is_uncertain |= rest.has_unread;
                    self.entries(Agenda { is_blind: false, ..rest }, &cursor, is_first, fuel)?
                }
                Task::Key(cursor) => self.keys(&rest, &cursor, fuel)?,
                Task::Value { id, key, after } => self.values(rest, id, &key, after, fuel)?,
                Task::Record { after, ends_transcript } => {
                    vec![self.record(rest, &after, ends_transcript, fuel)?]
                }
                edge => {
                    let may_skip = matches!(&edge, Task::Pattern(pattern) if pattern.is_nullable());
                    pending.push((rest.after([edge]), true));
                    if may_skip { vec![rest] } else { vec![] }
                }
            };
            pending.extend(options.into_iter().rev().map(|option| (option, false)));
        }
        Ok(heads)
    }

    fn space(&self) -> Task {
        Task::Pattern(self.space.clone())
    }

    fn parts(&self, parts: Parts, key: &str) -> impl Iterator<Item = Task> {
        parts.iter().map(move |part| match *part {
            Part::Marker(text) => marker(text),
            Part::Space => self.space(),
            Part::Key if key.is_empty() => Task::Pattern(Pattern::any_char().plus()),
            Part::Key => Task::Pattern(Pattern::text(key)),
        })
    }

    fn next_entries(&self, cursor: Cursor, is_first: bool) -> [Task; 2] {
        [self.space(), Task::Entries { cursor, is_first }]
    }

    fn entries(
        &self,
        rest: Agenda,
        cursor: &Cursor,
        is_first: bool,
        fuel: &mut Fuel,
    ) -> Result<Vec<Agenda>> {
        let (plan, syntax, mut options) = (self.plan(), self.syntax, Vec::new());
        if plan.can_close(cursor) {
            let bracket = if let Cursor::Array(_) = cursor { b"]" } else { b"}" };
            options.push(rest.clone().noting(bracket));
        }
        let rest = if is_first { rest } else { rest.noting(b",") };
        let comma = (syntax.is_like_json && !is_first).then(|| [marker(","), self.space()]);
        let lead = |parts| comma.clone().into_iter().flatten().chain(self.parts(parts, ""));
        match cursor {
            Cursor::Object(cursor) => {
                if plan.next_keys(cursor, fuel)?.iter().next().is_some() {
                    options.push(
                        rest.after(lead(syntax.before_key).chain([Task::Key(cursor.clone())])),
                    );
                }
            }
            Cursor::Array(cursor) => {
                let mut classes = plan.next_items(cursor, fuel)?;
                let best = plan.best_item(cursor, &classes, fuel)?;
                classes.sort_by_key(|&class| Some(class) != best);
                for (id, after) in
                    classes.iter().filter_map(|&class| plan.after_item(cursor, class))
                {
                    let after = Cursor::Array(after);
                    let (mut option, mut tasks) = (rest.clone(), Vec::new());
                    if option.transcript.is_none() && plan.needs_record(&after) {
                        option.transcript = Some(Vec::new());
                    }
                    tasks.extend(lead(syntax.before_item.unwrap_or_default()));
                    tasks.push(Task::Value { id, key: ITEM_KEY.into(), after: Some(after) });
                    options.push(option.after(tasks));
                }
            }
        }
        Ok(options)
    }

    fn key_end(&self) -> impl Iterator<Item = Task> {
        let space = self.syntax.is_like_json.then(|| self.space());
        space.into_iter().chain([marker(self.syntax.key_end)])
    }

    fn keys(&self, rest: &Agenda, cursor: &ObjectCursor, fuel: &mut Fuel) -> Result<Vec<Agenda>> {
        let plan = self.plan();
        let keys = plan.next_keys(cursor, fuel)?;
        let (best, mut options) = (plan.best_key(cursor, &keys, fuel)?, Vec::new());
        if let Some(&first) = keys.members.first() {
            let member = if let Some(Key::Member(best)) = best { best } else { first };
            let allowed = keys.members.as_slice().into();
            let task = Task::Member { cursor: cursor.clone(), allowed, best: member };
            options.push((Key::Member(member), rest.after([task])));
        }
        for (extra, barred) in &keys.extras {
            let key = self.texts_left(plan.object(cursor).keys_of(*extra), barred, fuel)?;
            let read = Task::Read(Reading::Key(cursor.clone(), *extra));
            let tasks = [Task::Pattern(key)].into_iter().chain(self.key_end()).chain([read]);
            options.push((Key::Extra(*extra), rest.after(tasks)));
        }
        options.sort_by_key(|&(key, _)| Some(key) != best);
        Ok(options.into_iter().map(|(_, option)| option).collect())
    }

    /// The agenda after a key, which for a member is not yet followed by its marker.
    pub(super) fn after_key(
        &self,
        rest: Agenda,
        cursor: &ObjectCursor,
        key: Key,
        text: Option<&str>,
    ) -> Agenda {
        let (id, after) = self.plan().after_key(cursor, key, text.map(spelled).as_deref());
        let text = text.unwrap_or_default();
        let key_end = self.key_end().filter(|_| matches!(key, Key::Member(_)));
        let value = Task::Value { id, key: text.into(), after: Some(Cursor::Object(after)) };
        let tasks = key_end.chain(self.parts(self.syntax.after_key, "")).chain([value]);
        rest.noting_string(text).noting(b":").after(tasks)
    }

    fn values(
        &self,
        mut rest: Agenda,
        id: ValueId,
        key: &str,
        after: Option<Cursor>,
        fuel: &mut Fuel,
    ) -> Result<Vec<Agenda>> {
        let (is_root, mut banned) = (after.is_none(), Banned::default());
        match after {
            Some(after) if self.plan().needs_record(&after) => {
                banned = self.plan().banned_before(&after, fuel)?;
                let ends_transcript = rest.transcript.as_ref().is_some_and(Vec::is_empty);
                rest.tasks.push(Task::Record { after, ends_transcript });
            }
            Some(after) => rest = rest.after(self.next_entries(after, false)),
            None => {}
        }
        let mut contents = self.contents(id, &banned, fuel)?;
        contents.sort_by_key(|&(size, ..)| size);
        fuel.charge(contents.len() * rest.work())?;
        let write = |(_, kind, content)| self.value(&rest, kind, content, key, is_root);
        Ok(contents.into_iter().map(write).collect())
    }

    /// The ways to write a value that is not `banned`, each with about its size.
    fn contents(
        &self,
        id: ValueId,
        banned: &Banned,
        fuel: &mut Fuel,
    ) -> Result<Vec<(Size, Kind, Content)>> {
        let (plan, starts) = (self.plan(), self.json.starts(id, banned, fuel)?);
        let (value, mut contents) = (plan.value(id), Vec::new());
        let mut add =
            |size: usize, kind, task| contents.push((size as Size, kind, Content::Scalar(task)));
        if let Some(number) = starts.number {
            add(1, Kind::Number, Task::Pattern(number));
        }
        let booleans = Literals::TRUE | Literals::FALSE;
        for (kind, literals) in [(Kind::Null, Literals::NULL), (Kind::Boolean, booleans)] {
            let texts = (value.literals & literals).texts();
            let words = texts.filter(|text| !banned.bare().contains(text.as_bytes()));
            let pattern = Pattern::or(words.map(Pattern::text));
            if !pattern.is_nothing() {
                add(4, kind, Task::Pattern(pattern));
            }
        }
        let listed = self.listed(id, banned, fuel)?;
        if listed.contains(&"") {
            add(0, Kind::String, Task::Pattern(Pattern::empty()));
        }
        if let Some(size) = listed.iter().map(|text| text.len()).filter(|&size| size > 0).min() {
            add(size, Kind::String, Task::Call(State::Listed(id, banned.clone())));
        }
        if let Some(language) =
            value.strings.as_ref().filter(|_| starts.has_quote || starts.string.is_some())
        {
            add(
                language.size(),
                Kind::String,
                Task::Pattern(self.strings(language, banned, fuel)?),
            );
        }
        contents.extend(starts.containers.into_iter().map(|(_, size, cursor)| {
            let kind = if let Cursor::Array(_) = cursor { Kind::Array } else { Kind::Object };
            (size, kind, Content::Container(cursor))
        }));
        Ok(contents)
    }

    /// A value in its brackets, and then `rest`.
    fn value(
        &self,
        rest: &Agenda,
        kind: Kind,
        content: Content,
        key: &str,
        is_root: bool,
    ) -> Agenda {
        let syntax = self.syntax;
        let has_brackets = !is_root || syntax.is_like_json;
        let (open, close) = if has_brackets { (syntax.brackets)(kind) } else { (&[][..], &[][..]) };
        let (mut tasks, mut close): (Vec<_>, _) = (self.parts(open, key).collect(), close.iter());
        let is_nested = syntax.before_item.is_some() || (is_root && kind == Kind::Object);
        let edge = match content {
            Content::Scalar(edge) => edge,
            Content::Container(cursor) if !is_nested => {
                Task::Call(State::Json(JsonState::opening(cursor)))
            }
            Content::Container(cursor) => {
                tasks.extend(self.next_entries(cursor, true));
                tasks.extend(self.parts(close.as_slice(), key));
                // A call lets the parser share what is nested, but it would not return a transcript.
                return if is_root || rest.transcript.is_some() {
                    rest.after(tasks).noting(if kind == Kind::Array { b"[" } else { b"{" })
                } else {
                    rest.after([Task::Call(State::Agenda(Arc::new(
                        Agenda::default().after(tasks),
                    )))])
                };
            }
        };
        let is_padded = match kind {
            Kind::String => syntax.pads_strings && edge != Task::Pattern(self.any_string.clone()),
            _ => syntax.pads_others,
        };
        let padding = (is_padded && !is_root).then(|| self.space());
        let is_noted = rest.transcript.is_some();
        tasks.extend(padding.clone().into_iter().chain([edge]));
        tasks.extend((is_noted && kind != Kind::String).then_some(Task::Read(Reading::Scalar)));
        tasks.extend(padding);
        if is_noted
            && kind == Kind::String
            && let Some(&Part::Marker(end)) = close.next()
        {
            tasks.extend([marker(end), Task::Read(Reading::String(end))]);
        }
        tasks.extend(self.parts(close.as_slice(), key));
        rest.after(tasks)
    }

    /// The strings that a value lists, but for those that are `banned`.
    pub(super) fn listed(
        &self,
        id: ValueId,
        banned: &Banned,
        fuel: &mut Fuel,
    ) -> Result<Vec<&str>> {
        let (plan, seen) = (self.plan(), banned.strings());
        let listed = &plan.value(id).listed;
        fuel.charge(if seen.is_empty() { listed.len() / 8 } else { listed.len() })?;
        let texts = listed.iter().map(|&name| plan.names.text(name));
        Ok(texts.filter(|text| seen.is_empty() || !seen.contains(&spelled(text))).collect())
    }

    fn strings(&self, language: &Language, banned: &Banned, fuel: &mut Fuel) -> Result<Pattern> {
        let texts = self.texts_left(language, &banned.strings(), fuel)?;
        if !self.syntax.pads_strings || texts == self.any_string {
            return Ok(texts);
        }
        // The reader strips the padding, so the constraint must hold of what that leaves.
        let ends = [[any_space(), Pattern::any_text()], [Pattern::any_text(), any_space()]];
        let trimmed = Pattern::or(ends.map(Pattern::concat)).complement();
        let trimmed = Pattern::and([texts.clone(), trimmed]);
        Ok(if self.plan().inspector.is_empty(&trimmed, fuel)? { texts } else { trimmed })
    }

    fn texts_left(&self, language: &Language, seen: &Seen, fuel: &mut Fuel) -> Result<Pattern> {
        fuel.charge(4 * (language.except.len() + seen.len()))?;
        let named = language.except.iter().map(|&name| Pattern::text(self.plan().names.text(name)));
        let taken =
            Pattern::or(named.chain(seen.iter().map(|text| Pattern::text(&unspelled(text)))));
        Ok(Pattern::and([language.pattern.clone(), taken.complement()]))
    }

    fn record(
        &self,
        mut rest: Agenda,
        after: &Cursor,
        ends_transcript: bool,
        fuel: &mut Fuel,
    ) -> Result<Agenda> {
        let (plan, transcript) = (self.plan(), rest.transcript.as_deref().unwrap_or_default());
        let next = if transcript.contains(&UNREAD) {
            after.forgetting()
        } else {
            plan.record(
                after,
                &Canonical::parse(last_json_value(transcript), &plan.limits, fuel)?,
                fuel,
            )?
        };
        if ends_transcript {
            (rest.transcript, rest.marker_end) = (None, 0);
        }
        Ok(rest.after(self.next_entries(next, false)))
    }
}
