//! A schema in its final form: each value that can occur, and automata over the keys of its objects
//! and the items of its arrays. They offer only moves after which the value can be finished.
//!
//! A plan knows no punctuation. A [`Cursor`] is a position in one array or object.

mod arrays;
mod build;
mod canonical;
mod census;
mod completion;
mod distinct;
mod keys;
mod language;
mod narrowing;
mod objects;
mod supply;

use std::sync::Arc;

pub(crate) use arrays::{Array, ArrayCursor};
pub(crate) use canonical::{Banned, Canonical};
pub(crate) use keys::Key;
pub(crate) use language::Language;
pub(crate) use narrowing::{KeyLimits, Narrowing};
pub(crate) use objects::{Object, ObjectCursor};
use smallvec::SmallVec;

use super::algebra::{Literals, Name, Names};
use super::number::NumberSet;
use crate::formats::KeyOrder;
use crate::limits::Limits;
use crate::regex::Inspector;

/// About how many bytes the shortest text of something takes. A container is always larger than
/// the values in its shortest text, so taking the smallest choice over and over comes to an end.
pub(crate) type Size = u64;

/// Some of the tallies of an array or of the clauses of an object, a bit each.
type Bits = u128;

/// A value's place in its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ValueId(u32);

impl ValueId {
    /// The value that nothing satisfies.
    const NONE: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An array or object, by its place in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Container {
    Array(u32),
    Object(u32),
}

/// What may stand at one place of the output.
#[derive(Default)]
pub(crate) struct Value {
    pub(crate) literals: Literals,
    pub(crate) numbers: Option<NumberSet>,
    number_supply: supply::Supply,
    /// The strings that have one spelling.
    pub(crate) listed: Vec<Name>,
    pub(crate) strings: Option<Language>,
    /// Some may have turned out empty: see [`Plan::container_size`].
    pub(crate) containers: SmallVec<[Container; 2]>,
    /// `None` if nothing satisfies it.
    size: Option<Size>,
}

/// A position between the entries of an array or an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Cursor {
    Array(ArrayCursor),
    Object(ObjectCursor),
}

/// The least that is left to write from a cursor.
#[derive(Clone, Copy)]
struct Finish<Move> {
    size: Size,
    /// `None` if the container can be closed at once.
    first: Option<Move>,
}

/// Everything that can be written under one schema.
pub(crate) struct Plan {
    pub(crate) root: ValueId,
    pub(crate) names: Names,
    values: Vec<Value>,
    arrays: Vec<Array>,
    objects: Vec<Object>,
    key_order: KeyOrder,
    pub(crate) inspector: Arc<Inspector>,
    pub(crate) limits: Limits,
    /// Whether the schema has a negated `uniqueItems`, which cannot be enforced.
    pub(crate) demands_repeats: bool,
}

impl Plan {
    pub(crate) fn value(&self, id: ValueId) -> &Value {
        &self.values[id.index()]
    }

    pub(crate) fn value_count(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// Whether the vocabulary has every byte that a number may need.
    fn can_write_any_number(&self) -> bool {
        self.inspector.can_write(b"0123456789+-.eE")
    }

    /// Whether nothing satisfies the schema.
    pub(crate) fn is_empty(&self) -> bool {
        self.size(self.root).is_none()
    }

    /// `None` if nothing satisfies the value.
    pub(crate) fn size(&self, id: ValueId) -> Option<Size> {
        self.value(id).size
    }

    /// `None` if nothing satisfies the container.
    pub(crate) fn container_size(&self, container: Container) -> Option<Size> {
        match container {
            Container::Array(index) => self.arrays[index as usize].size,
            Container::Object(index) => self.objects[index as usize].size,
        }
    }

    /// The position before the first entry, of a container that must differ from all of `banned`.
    pub(crate) fn open(&self, container: Container, banned: &Banned) -> Cursor {
        match container {
            Container::Array(index) => Cursor::Array(self.open_array(index, banned.arrays())),
            Container::Object(index) => Cursor::Object(self.open_object(index, banned.objects())),
        }
    }

    pub(crate) fn can_close(&self, cursor: &Cursor) -> bool {
        !cursor.rivals().contains(&[])
            && match cursor {
                Cursor::Array(cursor) => self.is_array_complete(cursor),
                Cursor::Object(cursor) => self.is_object_complete(cursor),
            }
    }

    pub(crate) fn memory_usage(&self) -> usize {
        let listed: usize = self.values.iter().map(|value| size_of_val(&*value.listed)).sum();
        size_of_val(&*self.values)
            + listed
            + self.arrays.iter().map(Array::memory_usage).sum::<usize>()
            + self.objects.iter().map(Object::memory_usage).sum::<usize>()
            + self.names.memory_usage()
    }
}
