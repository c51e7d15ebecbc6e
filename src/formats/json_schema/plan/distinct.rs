//! `uniqueItems`: each item is written as a value that must differ from some banned ones.
//!
//! A container carries the banned values that it might still become as *rivals*. Each of its own
//! entries is in turn banned from any value after which only rivals could be finished. An array of
//! unique items also bans the values that a later position cannot do without.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::canonical::Entry;
use super::census::Census;
use super::keys::Keys;
use super::{ArrayCursor, Banned, Canonical, Cursor, Key, ObjectCursor, Plan, ValueId};
use crate::error::Result;
use crate::grammar::{Seen, unspelled};
use crate::limits::Fuel;

impl ArrayCursor {
    pub(super) fn with_items(&self, items: Banned) -> Self {
        let mut cursor = self.clone();
        cursor.items = items;
        cursor
    }
}

impl Cursor {
    pub(super) fn rivals(&self) -> &Seen {
        match self {
            Self::Array(cursor) => &cursor.rivals,
            Self::Object(cursor) => &cursor.rivals,
        }
    }

    /// The key of the entry that is being written.
    fn key(&self) -> &[u8] {
        match self {
            Self::Array(_) => &[],
            Self::Object(cursor) => cursor.key.as_deref().unwrap_or_default(),
        }
    }

    /// The position after a value that was not read. It allows all that it would after any value.
    pub(crate) fn forgetting(&self) -> Self {
        let mut next = self.clone();
        match &mut next {
            Self::Array(cursor) => (cursor.rivals, cursor.items) = Default::default(),
            Self::Object(cursor) => (cursor.rivals, cursor.key) = Default::default(),
        }
        next
    }
}

/// In all of these, a cursor that is called `after` is the position after the value at hand.
impl Plan {
    /// Whether the value at hand must be [recorded](Self::record).
    pub(crate) fn needs_record(&self, after: &Cursor) -> bool {
        !after.rivals().is_empty()
            || matches!(after, Cursor::Array(after) if self.array(after).is_unique)
    }

    /// Whether the value at hand has no effect before the text of the next, which is a string.
    pub(crate) fn is_among_endless_strings(&self, after: &Cursor) -> bool {
        let Cursor::Array(after) = after else { return false };
        let array = self.array(after);
        let is_endless = |id| {
            let value = self.value(id);
            let has_others = value.numbers.is_some() || !value.literals.is_empty();
            !has_others
                && value.listed.is_empty()
                && value.containers.is_empty()
                && value.strings.as_ref().is_some_and(|strings| strings.is_endless(self))
        };
        after.rivals.is_empty()
            && array.is_uniform()
            && array.rest.iter().all(|class| is_endless(class.value))
    }

    /// The position once the value at hand is known.
    pub(crate) fn record(
        &self,
        after: &Cursor,
        value: &Canonical,
        fuel: &mut Fuel,
    ) -> Result<Cursor> {
        let mut rivals = Seen::default();
        for rival in after.rivals().iter() {
            fuel.charge(1)?;
            if Entry::value_in(rival, after.key()) == Some(value.bytes()) {
                fuel.charge(4 + rival.len() / 32)?;
                rivals = rivals.with(&Entry::others_in(rival, after.key()));
            }
        }
        Ok(self.with_value(after, value.bytes(), rivals))
    }

    fn with_value(&self, after: &Cursor, value: &[u8], rivals: Seen) -> Cursor {
        let mut next = after.clone();
        match &mut next {
            Cursor::Object(cursor) => (cursor.rivals, cursor.key) = (rivals, None),
            Cursor::Array(cursor) => {
                cursor.rivals = rivals;
                if self.array(cursor).is_unique {
                    cursor.items = cursor.items.with(value);
                }
            }
        }
        next
    }

    /// What the value at hand must not be.
    pub(crate) fn banned_before(&self, after: &Cursor, fuel: &mut Fuel) -> Result<Banned> {
        let (mut banned, is_unique) = match after {
            Cursor::Array(after) if self.array(after).is_unique => {
                (self.banned_items(after, fuel)?, true)
            }
            _ => (Banned::default(), false),
        };
        let count = after.rivals().len();
        if count == 0 || (!is_unique && Census::new(self, fuel).endings(after, count)?.is_none()) {
            return Ok(banned);
        }
        let mut by_value: BTreeMap<&[u8], Seen> = BTreeMap::new();
        for rival in after.rivals().iter() {
            fuel.charge(4 + rival.len() / 32)?;
            if let Some(value) = Entry::value_in(rival, after.key()) {
                let rivals = by_value.entry(value).or_default();
                *rivals = rivals.with(&Entry::others_in(rival, after.key()));
            }
        }
        for (value, rivals) in by_value {
            if !self.can_differ(&self.with_value(after, value, rivals), fuel)? {
                banned = banned.with(value);
            }
        }
        Ok(banned)
    }

    /// The items so far, and those that must be saved for later.
    fn banned_items(&self, after: &ArrayCursor, fuel: &mut Fuel) -> Result<Banned> {
        let array = self.array(after);
        let mut banned = after.items.clone();
        if array.is_uniform() || self.is_array_complete(after) {
            return Ok(banned);
        }
        let mut census = Census::new(self, fuel);
        let mut scarce = BTreeSet::new();
        for class in array.prefix.iter().skip(after.len as usize).flatten().chain(&array.rest) {
            scarce.extend(
                census.values(class.value, census.most_items(after))?.into_iter().flatten(),
            );
        }
        for item in scarce.iter().map(Canonical::bytes) {
            if !banned.contains(item)
                && !census.can_stay_unique(&after.with_items(after.items.with(item)))?
            {
                banned = banned.with(item);
            }
        }
        Ok(banned)
    }

    /// Whether the container can be finished as none of its rivals.
    pub(crate) fn can_differ(&self, cursor: &Cursor, fuel: &mut Fuel) -> Result<bool> {
        let rivals = cursor.rivals();
        Ok(rivals.is_empty()
            || (Census::new(self, fuel).endings(cursor, rivals.len())?)
                .is_none_or(|endings| endings.iter().any(|ending| !rivals.contains(ending))))
    }

    /// Whether more than `used` numbers of a value are known to be writable.
    pub(crate) fn has_more_numbers(&self, id: ValueId, used: usize) -> bool {
        let value = self.value(id);
        let Some(numbers) = &value.numbers else { return false };
        let count = |most, fuel: &mut Fuel| Ok(numbers.examples(most, fuel)?.len());
        self.can_write_any_number() && value.number_supply.exceeds(used, &self.limits, count)
    }

    /// Whether the value at hand can be something that is not banned.
    fn has_choice(&self, value: ValueId, after: &Cursor, fuel: &mut Fuel) -> Result<bool> {
        if !self.needs_record(after) {
            return Ok(true);
        } else if let Cursor::Array(after) = after
            && !self.array(after).is_uniform()
            && !Census::new(self, fuel).can_stay_unique(after)?
        {
            return Ok(false);
        }
        let strings = self.value(value).strings.as_ref();
        if strings.is_some_and(|strings| strings.is_endless(self)) {
            return Ok(true);
        }
        let banned = self.banned_before(after, fuel)?;
        Ok(banned.is_empty()
            || self.has_more_numbers(value, banned.bare().len())
            || strings.is_some_and(|strings| strings.has_more(banned.strings().len(), self))
            || (Census::new(self, fuel).values(value, banned.len())?)
                .is_none_or(|values| values.iter().any(|value| !banned.contains(value.bytes()))))
    }

    /// The classes of item that may come next.
    pub(crate) fn next_items(
        &self,
        cursor: &ArrayCursor,
        fuel: &mut Fuel,
    ) -> Result<SmallVec<[u32; 2]>> {
        let mut classes = SmallVec::new();
        for (class, value, after) in self.fitting_items(cursor, fuel)? {
            if self.has_choice(value, &Cursor::Array(after), fuel)? {
                classes.push(class);
            }
        }
        Ok(classes)
    }

    /// The keys that may come next.
    pub(crate) fn next_keys(&self, cursor: &ObjectCursor, fuel: &mut Fuel) -> Result<Keys> {
        let fitting = self.fitting_keys(cursor, fuel)?;
        if cursor.rivals.is_empty() {
            return Ok(fitting);
        }
        let mut keys = Keys::default();
        for member in fitting.members {
            let (value, after) = self.after_key(cursor, Key::Member(member), None);
            if self.has_choice(value, &Cursor::Object(after), fuel)? {
                keys.members.push(member);
            }
        }
        for (extra, _) in fitting.extras {
            let barred = self.barred_keys(cursor, extra, fuel)?;
            if self.object(cursor).keys_of(extra).room(&barred, 1, self, fuel)? > 0 {
                keys.extras.push((extra, barred));
            }
        }
        Ok(keys)
    }

    /// The extra keys that were written, and those after which only rivals could be finished.
    fn barred_keys(&self, cursor: &ObjectCursor, extra: u32, fuel: &mut Fuel) -> Result<Seen> {
        let object = self.object(cursor);
        let mut barred = cursor.extra_keys.clone();
        let value = object.extras[extra as usize].value;
        if Census::new(self, fuel).values(value, cursor.rivals.len())?.is_none() {
            return Ok(barred);
        }
        let mut keys = BTreeSet::new();
        for entry in cursor.rivals.iter().flat_map(Entry::all_in) {
            fuel.charge(1)?;
            keys.insert(entry.key);
        }
        for key in keys {
            let after = Cursor::Object(self.after_key(cursor, Key::Extra(extra), Some(key)).1);
            if self.inspector.matches(&object.keys_of(extra).pattern, &unspelled(key), fuel)?
                && !self.has_choice(value, &after, fuel)?
            {
                barred = barred.with(key);
            }
        }
        Ok(barred)
    }
}
