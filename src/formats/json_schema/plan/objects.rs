//! The automaton over the keys of an object.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::completion::Completion;
use super::{Bits, Finish, Key, Language, Plan, Size, ValueId};
use crate::error::Result;
use crate::formats::json_schema::algebra::{Name, Presence};
use crate::grammar::{Seen, spelled};
use crate::limits::Fuel;
use crate::regex::UNBOUNDED;

/// The bytes around a member's key and value: two quotes, a colon and a comma.
const MEMBER_SIZE: Size = 4;

/// A key that the schema names. Where its value decides which clauses are passed, there are
/// several in a row with one name, of which one at most is written.
pub(crate) struct Member {
    pub(crate) name: Name,
    pub(crate) value: ValueId,
    pub(crate) presence: Presence,
}

/// The clauses that an object passes with a member, and without its key.
#[derive(Clone, Copy, Default)]
pub(super) struct Effect {
    pub(super) passes: Bits,
    pub(super) passes_if_absent: Bits,
}

/// One kind of member whose key the schema does not name.
pub(crate) struct Extra {
    pub(super) region: usize,
    pub(crate) value: ValueId,
    pub(super) passes: Bits,
}

pub(crate) struct Object {
    /// In declared order.
    pub(crate) members: Vec<Member>,
    /// By member, if there are clauses.
    pub(super) effects: Vec<Effect>,
    /// Sets of other keys, which do not overlap.
    pub(super) regions: Vec<Language>,
    pub(crate) extras: Vec<Extra>,
    pub(super) clauses: Bits,
    pub(super) min: u32,
    pub(super) max: u32,
    pub(super) size: Option<Size>,
}

impl Object {
    /// The keys that an extra member may have.
    pub(crate) fn keys_of(&self, extra: u32) -> &Language {
        &self.regions[self.extras[extra as usize].region]
    }

    /// The members, a range for each name.
    pub(super) fn variants(&self) -> impl Iterator<Item = Range<u32>> {
        self.members.chunk_by(|a, b| a.name == b.name).scan(0, |end, variants| {
            let start = std::mem::replace(end, *end + variants.len() as u32);
            Some(start..*end)
        })
    }

    /// The members that have the name of this one.
    pub(super) fn variants_of(&self, member: u32) -> Range<usize> {
        let (before, rest) = self.members.split_at(member as usize);
        let is_same = |other: &&Member| other.name == rest[0].name;
        before.len() - before.iter().rev().take_while(is_same).count()
            ..before.len() + rest.iter().take_while(is_same).count()
    }

    pub(super) fn passes(&self, key: Key) -> Bits {
        match key {
            Key::Member(index) => {
                self.effects.get(index as usize).map_or(0, |effect| effect.passes)
            }
            Key::Extra(index) => self.extras[index as usize].passes,
        }
    }

    /// Whether `key` passes no more of `wanted` than the first of its kind, which has all its values.
    pub(super) fn is_redundant(&self, key: Key, wanted: Bits) -> bool {
        if self.clauses == 0 {
            return false;
        }
        let first = match key {
            Key::Member(index) => Key::Member(self.variants_of(index).start as u32),
            Key::Extra(index) => {
                let region = self.extras[index as usize].region;
                Key::Extra(self.extras.partition_point(|extra| extra.region < region) as u32)
            }
        };
        key != first && (self.passes(key) ^ self.passes(first)) & wanted == 0
    }

    pub(super) fn passes_if_absent(&self, member: u32) -> Bits {
        self.effects.get(member as usize).map_or(0, |effect| effect.passes_if_absent)
    }

    pub(super) fn memory_usage(&self) -> usize {
        let regions = self.regions.len() * (size_of::<Language>() + self.members.len() * 4);
        let members = size_of_val(&*self.members) + size_of_val(&*self.effects);
        size_of::<Self>() + members + size_of_val(&*self.extras) + regions
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ObjectCursor {
    pub(crate) object: u32,
    /// The members whose keys were written, a bit each.
    used: SmallVec<[u64; 2]>,
    /// How many keys were written. It stops growing where that makes no difference.
    pub(super) count: u32,
    /// The clauses that no member has passed.
    pub(super) wanted: Bits,
    pub(super) extra_keys: Seen,
    /// What is left of each object that this one must differ from and does not yet.
    pub(super) rivals: Seen,
    /// While there are rivals, the key whose value comes next.
    pub(super) key: Option<Arc<[u8]>>,
}

impl ObjectCursor {
    pub(super) fn has_used(&self, member: u32) -> bool {
        self.used[member as usize / 64] >> (member % 64) & 1 != 0
    }
}

/// How many more keys each region has, counted as far as it matters.
pub(super) type Rooms = SmallVec<[usize; 2]>;

impl Plan {
    pub(crate) fn object(&self, cursor: &ObjectCursor) -> &Object {
        &self.objects[cursor.object as usize]
    }

    pub(super) fn open_object(&self, index: u32, rivals: Seen) -> ObjectCursor {
        let object = &self.objects[index as usize];
        ObjectCursor {
            object: index,
            used: smallvec![0; object.members.len().div_ceil(64)],
            count: 0,
            wanted: object.clauses,
            extra_keys: Seen::default(),
            rivals,
            key: None,
        }
    }

    pub(super) fn is_object_complete(&self, cursor: &ObjectCursor) -> bool {
        let object = self.object(cursor);
        let passed = || {
            self.unused(cursor).fold(0, |bits, (index, _)| bits | object.passes_if_absent(index))
        };
        cursor.count >= object.min
            && self.unused(cursor).all(|(_, member)| member.presence == Presence::Optional)
            && (cursor.wanted == 0 || cursor.wanted & !passed() == 0)
    }

    /// The value that follows a key, and the position after that. `text` is an extra key as
    /// [`spell`](crate::grammar::spell) writes it; without it, the key counts as any that is new.
    pub(crate) fn after_key(
        &self,
        cursor: &ObjectCursor,
        key: Key,
        text: Option<&[u8]>,
    ) -> (ValueId, ObjectCursor) {
        let object = self.object(cursor);
        let mut next = cursor.clone();
        next.count += u32::from(object.max != UNBOUNDED || cursor.count < object.min);
        next.wanted &= !object.passes(key);
        let has_rivals = !cursor.rivals.is_empty();
        match key {
            Key::Member(index) => {
                let member = &object.members[index as usize];
                for variant in object.variants_of(index) {
                    next.used[variant / 64] |= 1 << (variant % 64);
                }
                next.key = has_rivals.then(|| spelled(self.names.text(member.name)).into());
                (member.value, next)
            }
            Key::Extra(index) => {
                match text {
                    Some(text) => next.extra_keys = cursor.extra_keys.with(text),
                    None => next.rivals = Seen::default(),
                }
                next.key = text.filter(|_| has_rivals).map(Arc::from);
                (object.extras[index as usize].value, next)
            }
        }
    }

    /// A small way to finish, rivals apart. It keeps to members that are smaller than the object,
    /// if it can.
    pub(super) fn finish_object(
        &self,
        cursor: &ObjectCursor,
        fuel: &mut Fuel,
    ) -> Result<Option<Finish<Key>>> {
        let object = self.object(cursor);
        fuel.charge(1 + object.members.len() / 8)?;
        if object.clauses == 0 && (object.min, object.max) == (0, UNBOUNDED) {
            let needed =
                || self.unused(cursor).filter(|(_, member)| member.presence != Presence::Optional);
            let size = needed().try_fold(0, |size: Size, (index, _)| {
                Some(size.saturating_add(self.key_size(object, Key::Member(index))?))
            });
            let first = needed().min_by_key(|(_, member)| member.presence != Presence::Required);
            return Ok(
                size.map(|size| Finish { size, first: first.map(|(index, _)| Key::Member(index)) })
            );
        }
        let rooms = self.rooms(cursor, fuel)?;
        let mut search = |ceiling| {
            Completion::new(self, cursor, rooms.clone(), ceiling).search(cursor.wanted, fuel)
        };
        match search(object.size)? {
            None if object.size.is_some() => search(None),
            finish => Ok(finish),
        }
    }

    pub(super) fn rooms(&self, cursor: &ObjectCursor, fuel: &mut Fuel) -> Result<Rooms> {
        let object = self.object(cursor);
        let missing = object.min.saturating_sub(cursor.count) as usize;
        let most = 1 + missing + cursor.wanted.count_ones() as usize;
        object.regions.iter().map(|keys| keys.room(&cursor.extra_keys, most, self, fuel)).collect()
    }

    pub(super) fn unused<'a>(
        &'a self,
        cursor: &'a ObjectCursor,
    ) -> impl Iterator<Item = (u32, &'a Member)> {
        (0..).zip(&self.object(cursor).members).filter(|(index, _)| !cursor.has_used(*index))
    }

    /// The size of a key and its value.
    pub(super) fn key_size(&self, object: &Object, key: Key) -> Option<Size> {
        let (value, key_len) = match key {
            Key::Member(index) => {
                let member = &object.members[index as usize];
                (member.value, self.names.text(member.name).len())
            }
            Key::Extra(index) => (object.extras[index as usize].value, 1),
        };
        Some(self.size(value)?.saturating_add(MEMBER_SIZE + key_len as Size))
    }
}
