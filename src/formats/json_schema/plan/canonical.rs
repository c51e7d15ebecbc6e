//! Values as byte strings that are equal exactly when `uniqueItems` calls the values equal.
//!
//! A scalar is its JSON text in one spelling. A container is its opening bracket and then its
//! entries, an object's sorted by key. An entry is a key, empty in an array, and a value, each
//! after its length.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::formats::json::{Document, Json, View};
use crate::formats::json_schema::number::{Decimal, Taken};
use crate::grammar::{Seen, spell, spelled};
use crate::limits::{Fuel, Limits, recurse};

/// One value.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Canonical(Vec<u8>);

impl Canonical {
    /// The value of a JSON text that was matched.
    pub(crate) fn parse(text: &[u8], limits: &Limits, fuel: &mut Fuel) -> Result<Self> {
        fuel.charge(text.len() / 32)?;
        if text.starts_with(b"\"") && !text.contains(&b'\\') {
            return Ok(Self(text.into()));
        }
        let document = Document::parse(&String::from_utf8_lossy(text), limits, fuel)?;
        Self::of(document.root(), fuel)
    }

    fn of(json: Json<'_>, fuel: &mut Fuel) -> Result<Self> {
        let (bracket, mut members): (_, Vec<_>) = match json.view() {
            View::Null => return Ok(Self::literal("null")),
            View::Bool(value) => return Ok(Self::literal(if value { "true" } else { "false" })),
            View::String(text) => return Ok(Self::string(text)),
            View::Number(text) => {
                let number = Decimal::parse(text).map(|number| Self::number(&number));
                return number.ok_or_else(|| Error::grammar("a number is too long to be compared"));
            }
            View::Array(items) => (b'[', items.map(|item| (Vec::new(), item)).collect()),
            View::Object(members) => {
                (b'{', members.map(|(key, value)| (spelled(key), value)).collect())
            }
        };
        members.sort_by(|a, b| a.0.cmp(&b.0));
        let mut bytes = vec![bracket];
        for (key, value) in members {
            let value = recurse(|| Self::of(value, fuel))?;
            fuel.charge(1 + value.0.len() / 64)?;
            Entry { key: &key, value: &value.0 }.write(&mut bytes);
        }
        Ok(Self(bytes))
    }

    pub(super) fn literal(text: &str) -> Self {
        Self(text.into())
    }

    /// Numbers that parse to one double count as equal.
    pub(super) fn number(number: &Decimal) -> Self {
        Self(number.rounded().as_ref().unwrap_or(number).to_string().into_bytes())
    }

    pub(crate) fn string(text: &str) -> Self {
        let mut bytes = vec![b'"'];
        spell(text, &mut bytes);
        Self(bytes)
    }

    /// A string or a container, from its first byte and all that follows.
    pub(super) fn opening_with(first: u8, rest: &[u8]) -> Self {
        Self([&[first], rest].concat())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// A string as [`spell`] writes it, or the entries of a container.
    pub(crate) fn content(&self) -> &[u8] {
        &self.0[1..]
    }
}

/// A member of an object or an item of an array.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
}

impl<'a> Entry<'a> {
    pub(super) fn write(self, entries: &mut Vec<u8>) {
        for field in [self.key, self.value] {
            entries.extend((field.len() as u32).to_le_bytes());
            entries.extend(field);
        }
    }

    pub(super) fn all_in(mut entries: &'a [u8]) -> impl Iterator<Item = Self> {
        let mut field = move || {
            let (len, rest) = entries.split_first_chunk()?;
            let (field, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
            entries = rest;
            Some(field)
        };
        std::iter::from_fn(move || Some(Self { key: field()?, value: field()? }))
    }

    /// The value of the first entry with `key`.
    pub(super) fn value_in(entries: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
        Self::all_in(entries).find(|entry| entry.key == key).map(|entry| entry.value)
    }

    /// All but the first entry with `key`.
    pub(super) fn others_in(entries: &'a [u8], key: &[u8]) -> Vec<u8> {
        let place = Self::all_in(entries).position(|entry| entry.key == key);
        let mut others = Vec::with_capacity(entries.len());
        for (_, entry) in Self::all_in(entries).enumerate().filter(|(at, _)| Some(*at) != place) {
            entry.write(&mut others);
        }
        others
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Bare,
    String,
    Array,
    Object,
}

impl Kind {
    /// A value's kind, and what tells it from the others of that kind.
    fn split(value: &[u8]) -> (Self, &[u8]) {
        match value {
            [b'"', rest @ ..] => (Self::String, rest),
            [b'[', rest @ ..] => (Self::Array, rest),
            [b'{', rest @ ..] => (Self::Object, rest),
            _ => (Self::Bare, value),
        }
    }
}

/// A persistent set of values that must not be written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Banned(Option<Arc<Sets>>);

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Sets {
    by_kind: [Seen; 4],
    /// The bare values that are numbers, once more.
    numbers: Taken,
}

impl Banned {
    pub(super) fn with(&self, value: &[u8]) -> Self {
        let (kind, text) = Kind::split(value);
        let mut sets = self.0.as_deref().cloned().unwrap_or_default();
        sets.by_kind[kind as usize] = sets.by_kind[kind as usize].with(text);
        if matches!(kind, Kind::Bare) {
            sets.numbers = sets.numbers.with(text);
        }
        Self(Some(Arc::new(sets)))
    }

    pub(crate) fn contains(&self, value: &[u8]) -> bool {
        let (kind, text) = Kind::split(value);
        self.0.as_ref().is_some_and(|sets| sets.by_kind[kind as usize].contains(text))
    }

    pub(crate) fn numbers(&self) -> Taken {
        self.0.as_ref().map(|sets| sets.numbers.clone()).unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().flat_map(|sets| sets.by_kind.iter().map(Seen::len)).sum()
    }

    fn of_kind(&self, kind: Kind) -> Seen {
        self.0.as_ref().map(|sets| sets.by_kind[kind as usize].clone()).unwrap_or_default()
    }

    /// The numbers and the three bare words, as JSON text.
    pub(crate) fn bare(&self) -> Seen {
        self.of_kind(Kind::Bare)
    }

    /// As [`spell`] writes them.
    pub(crate) fn strings(&self) -> Seen {
        self.of_kind(Kind::String)
    }

    /// The entries of each array.
    pub(super) fn arrays(&self) -> Seen {
        self.of_kind(Kind::Array)
    }

    /// The entries of each object.
    pub(super) fn objects(&self) -> Seen {
        self.of_kind(Kind::Object)
    }
}
