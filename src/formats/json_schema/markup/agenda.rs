//! A position in marked-up arguments, as the list of what is left to write.

use std::sync::Arc;

use super::State;
use crate::formats::json_schema::plan::{Cursor, ObjectCursor, ValueId};
use crate::regex::Pattern;

/// Stands in a transcript for text that went unread. UTF-8 never uses it.
pub(super) const UNREAD: u8 = 0xFF;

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
    /// The key is empty if it went unread.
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
    /// Whether an edge of this entry ended where the output was not known, as it does in a mask.
    pub(super) is_blind: bool,
    /// Whether a key or an item went unread for that reason.
    pub(super) has_unread: bool,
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

    /// Whether the edge that comes next is part of some text that will be read back.
    pub(super) fn reads(&self) -> bool {
        self.transcript.is_some() || self.tasks.iter().any(|task| matches!(task, Task::Read(_)))
    }

    /// What it costs to copy and to keep.
    pub(super) fn work(&self) -> usize {
        2 + 2 * self.tasks.len() + self.transcript.as_ref().map_or(0, Vec::len) / 8
    }
}
