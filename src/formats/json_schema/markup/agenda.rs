//! A position in marked-up arguments, as the list of what is left to write.

use std::sync::Arc;

use super::State;
use crate::formats::json_schema::plan::{Cursor, ObjectCursor, ValueId};
use crate::regex::Pattern;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Task {
    // These are edges.
    Pattern(Pattern),
    Call(State),
    /// One of the keys that the schema names.
    Member {
        cursor: ObjectCursor,
        allowed: Arc<[u32]>,
        best: u32,
    },

    // These stand for other tasks.
    /// The next entry, or the end of the container.
    Entries {
        cursor: Cursor,
        is_first: bool,
    },
    Key(ObjectCursor),
    /// A value in its brackets, and the rest of the container that holds it, if there is one.
    Value {
        id: ValueId,
        key: Arc<str>,
        after: Option<Cursor>,
    },
    /// Remembers the value that the transcript ends with, and goes on to the next entry.
    Record {
        after: Cursor,
        ends_transcript: bool,
    },

    /// It is done as the edge before it ends.
    Read(Reading),
}

/// What the output ends with.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    /// A key that the schema does not name, and the marker after it.
    Key(ObjectCursor, u32),
    /// A string and this marker.
    String(&'static str),
    /// A number or a bare word.
    Scalar,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Agenda {
    /// The next is the last.
    pub(super) tasks: Vec<Task>,
    /// Within an item that must be unique: that item so far, as JSON.
    pub(super) transcript: Option<Vec<u8>>,
    /// While there is a transcript: where in the output the last marker ended.
    pub(super) marker_end: usize,
}

impl Agenda {
    /// This agenda after `tasks`, which come in the order of writing.
    pub(super) fn after(&self, tasks: impl IntoIterator<Item = Task>) -> Self {
        let mut agenda = self.clone();
        agenda.tasks.extend(tasks);
        agenda.tasks[self.tasks.len()..].reverse();
        agenda
    }

    /// Adds to the transcript, if there is one.
    pub(super) fn noting(mut self, json: &[u8]) -> Self {
        if let Some(transcript) = &mut self.transcript {
            transcript.extend_from_slice(json);
        }
        self
    }

    pub(super) fn noting_string(mut self, text: &str) -> Self {
        if let Some(transcript) = &mut self.transcript {
            transcript.push(b'"');
            crate::grammar::spell(text, transcript);
        }
        self
    }

    /// Whether the edge that comes next needs the output.
    pub(super) fn reads(&self) -> bool {
        match &*self.tasks {
            [.., Task::Read(_), _] => true,
            [.., Task::Call(State::Marker(..))] => self.transcript.is_some(),
            _ => false,
        }
    }

    /// What it costs to copy and to keep.
    pub(super) fn work(&self) -> usize {
        2 + 2 * self.tasks.len() + self.transcript.as_ref().map_or(0, Vec::len) / 8
    }
}
