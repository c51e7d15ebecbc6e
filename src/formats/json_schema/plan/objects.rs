//! The automaton over the keys of an object.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::language::spelled;
use super::{Finish, Language, Plan, Size, ValueId};
use crate::error::Result;
use crate::formats::KeyOrder;
use crate::formats::json_schema::algebra::{Name, Presence};
use crate::grammar::Seen;
use crate::limits::Fuel;
use crate::regex::UNBOUNDED;

/// The bytes around a member's key and value: two quotes, a colon and a comma.
const MEMBER_SIZE: Size = 4;

/// A key that the schema names.
pub(crate) struct Member {
    pub(crate) name: Name,
    pub(crate) value: ValueId,
    pub(crate) presence: Presence,
}

/// One kind of member whose key the schema does not name.
pub(crate) struct Extra {
    pub(super) region: usize,
    pub(crate) value: ValueId,
    /// The witnesses that such a member passes, a bit each.
    pub(super) passes: u32,
}

pub(crate) struct Object {
    /// In declared order.
    pub(crate) members: Vec<Member>,
    /// Sets of other keys, which do not overlap.
    pub(super) regions: Vec<Language>,
    pub(crate) extras: SmallVec<[Extra; 1]>,
    /// A bit for each test that some extra member must pass.
    pub(super) witnesses: u32,
    pub(super) min: u32,
    pub(super) max: u32,
    pub(super) size: Option<Size>,
}

impl Object {
    /// The keys that an extra member may have.
    pub(crate) fn keys_of(&self, extra: u32) -> &Language {
        &self.regions[self.extras[extra as usize].region]
    }

    pub(super) fn memory_usage(&self) -> usize {
        let regions = self.regions.len() * (size_of::<Language>() + self.members.len() * 4);
        size_of::<Self>() + size_of_val(&*self.members) + size_of_val(&*self.extras) + regions
    }
}

/// A choice of the next key, by its place among an object's members or extras.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    Member(u32),
    Extra(u32),
}

/// The keys that may come next.
#[derive(Default)]
pub(crate) struct Keys {
    pub(crate) members: SmallVec<[u32; 16]>,
    /// Each with the keys that it must not have, beyond the members.
    pub(crate) extras: SmallVec<[(u32, Seen); 1]>,
}

impl Keys {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Key> {
        let extras = self.extras.iter().map(|extra| Key::Extra(extra.0));
        self.members.iter().copied().map(Key::Member).chain(extras)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ObjectCursor {
    pub(crate) object: u32,
    /// The members that were written, a bit each.
    used: SmallVec<[u64; 2]>,
    /// How many keys were written. It stops growing where that makes no difference.
    pub(super) count: u32,
    /// The witnesses that are still to be passed.
    wanted: u32,
    pub(super) extra_keys: Seen,
    /// What would be left to write of each object that this one must differ from, and still might not.
    pub(super) rivals: Seen,
    /// While there are rivals, the key whose value comes next.
    pub(super) key: Option<Arc<[u8]>>,
}

impl ObjectCursor {
    fn has_used(&self, member: usize) -> bool {
        self.used[member / 64] >> (member % 64) & 1 != 0
    }
}

/// How many more keys each region has, counted as far as it matters.
type Rooms = SmallVec<[usize; 2]>;

/// A search for the smallest members that an object needs beyond those that it names.
struct Completion<'a> {
    plan: &'a Plan,
    object: &'a Object,
    /// The optional members and the extras that can be written, smallest first.
    fillers: Vec<(Size, Key)>,
    rooms: Rooms,
}

impl Completion<'_> {
    fn search(&mut self, count: u32, wanted: u32, fuel: &mut Fuel) -> Result<Option<Finish<Key>>> {
        fuel.charge(1 + (self.object.extras.len() + self.fillers.len()) / 4)?;
        if count > self.object.max {
            return Ok(None);
        } else if wanted == 0 {
            return Ok(self.fill(self.object.min.saturating_sub(count) as usize));
        }
        let mut best: Option<Finish<Key>> = None;
        for (index, extra) in (0..).zip(&self.object.extras) {
            let Some(size) = self.plan.key_size(self.object, Key::Extra(index)) else { continue };
            if extra.passes >> wanted.trailing_zeros() & 1 == 0 || self.rooms[extra.region] == 0 {
                continue;
            }
            self.rooms[extra.region] -= 1;
            let rest = self.search(count.saturating_add(1), wanted & !extra.passes, fuel)?;
            self.rooms[extra.region] += 1;
            if let Some(size) = rest.map(|rest| rest.size.saturating_add(size))
                && best.is_none_or(|best| size < best.size)
            {
                best = Some(Finish { size, first: Some(Key::Extra(index)) });
            }
        }
        Ok(best)
    }

    fn fill(&self, mut missing: usize) -> Option<Finish<Key>> {
        let mut rooms = self.rooms.clone();
        let mut finish = Finish { size: 0, first: None };
        for &(size, key) in &self.fillers {
            let room = match key {
                Key::Member(_) => &mut 1,
                Key::Extra(extra) => &mut rooms[self.object.extras[extra as usize].region],
            };
            let taken = missing.min(*room);
            *room -= taken;
            missing -= taken;
            finish.size = size.saturating_mul(taken as Size).saturating_add(finish.size);
            finish.first = finish.first.or((taken > 0).then_some(key));
        }
        (missing == 0).then_some(finish)
    }
}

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
            wanted: object.witnesses,
            extra_keys: Seen::default(),
            rivals,
            key: None,
        }
    }

    pub(super) fn is_object_complete(&self, cursor: &ObjectCursor) -> bool {
        cursor.wanted == 0
            && cursor.count >= self.object(cursor).min
            && self.unused(cursor).all(|(_, member)| member.presence == Presence::Optional)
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
        let has_rivals = cursor.rivals.len() > 0;
        match key {
            Key::Member(index) => {
                let member = &object.members[index as usize];
                next.used[index as usize / 64] |= 1 << (index % 64);
                next.key = has_rivals.then(|| spelled(self.names.text(member.name)).into());
                (member.value, next)
            }
            Key::Extra(index) => {
                let extra = &object.extras[index as usize];
                next.wanted &= !extra.passes;
                match text {
                    Some(text) => next.extra_keys = cursor.extra_keys.with(text),
                    None => next.rivals = Seen::default(),
                }
                next.key = text.filter(|_| has_rivals).map(Arc::from);
                (extra.value, next)
            }
        }
    }

    /// The keys that leave a way to finish, rivals apart.
    pub(super) fn fitting_keys(
        &self,
        cursor: &ObjectCursor,
        order: KeyOrder,
        fuel: &mut Fuel,
    ) -> Result<Keys> {
        let object = self.object(cursor);
        fuel.charge(1 + object.members.len() / 8 + object.extras.len())?;
        let is_required = |(_, member): &(u32, &Member)| member.presence == Presence::Required;
        let barrier = match order {
            KeyOrder::Schema => self.unused(cursor).find(is_required).map(|(index, _)| index),
            KeyOrder::Any => None,
        };
        // Before the required keys are out, each key comes after all those that were written.
        let first = barrier.map_or(0, |barrier| {
            (0..barrier).rfind(|&index| cursor.has_used(index as usize)).map_or(0, |last| last + 1)
        });
        let places = first..=barrier.unwrap_or(u32::MAX);
        let is_tight = object.max != UNBOUNDED || cursor.wanted != 0;
        let rooms =
            if is_tight || barrier.is_none() { self.rooms(cursor, fuel)? } else { smallvec![] };
        let fits = |key: Key, fuel: &mut Fuel| -> Result<bool> {
            if !is_tight {
                return Ok(true);
            }
            let mut rooms = rooms.clone();
            if let Key::Extra(extra) = key {
                rooms[object.extras[extra as usize].region] -= 1;
            }
            let next = self.after_key(cursor, key, None).1;
            Ok(self.finish_in_rooms(&next, Some(rooms), fuel)?.is_some())
        };
        let mut keys = Keys::default();
        // If one optional member fits, all do.
        let mut optional_fits = None;
        for (index, member) in self.unused(cursor).filter(|(index, _)| places.contains(index)) {
            if self.size(member.value).is_none() {
                continue;
            }
            if member.presence == Presence::Optional && optional_fits.is_none() {
                optional_fits = Some(fits(Key::Member(index), fuel)?);
            }
            if member.presence != Presence::Optional || optional_fits == Some(true) {
                keys.members.push(index);
            }
        }
        for (index, extra) in (0..).zip(&object.extras).filter(|_| barrier.is_none()) {
            if self.size(extra.value).is_some()
                && rooms[extra.region] > 0
                && fits(Key::Extra(index), fuel)?
            {
                keys.extras.push((index, cursor.extra_keys.clone()));
            }
        }
        Ok(keys)
    }

    /// The smallest way to finish, rivals apart.
    pub(super) fn finish_object(
        &self,
        cursor: &ObjectCursor,
        fuel: &mut Fuel,
    ) -> Result<Option<Finish<Key>>> {
        self.finish_in_rooms(cursor, None, fuel)
    }

    /// The one of `keys` that starts the smallest finish known.
    pub(crate) fn best_key(
        &self,
        cursor: &ObjectCursor,
        keys: &Keys,
        fuel: &mut Fuel,
    ) -> Result<Option<Key>> {
        let planned = self.finish_object(cursor, fuel)?.and_then(|finish| finish.first);
        let size = |key| self.key_size(self.object(cursor), key);
        Ok(keys.iter().min_by_key(|&key| (Some(key) != planned, size(key))))
    }

    fn finish_in_rooms(
        &self,
        cursor: &ObjectCursor,
        rooms: Option<Rooms>,
        fuel: &mut Fuel,
    ) -> Result<Option<Finish<Key>>> {
        let object = self.object(cursor);
        fuel.charge(1 + object.members.len() / 8)?;
        let (mut size, mut count): (Size, _) = (0, cursor.count);
        let mut first: Option<(Presence, Key)> = None;
        for (index, member) in self.unused(cursor) {
            if member.presence != Presence::Optional {
                let Some(more) = self.key_size(object, Key::Member(index)) else { return Ok(None) };
                (size, count) = (size.saturating_add(more), count.saturating_add(1));
                if first.is_none_or(|(presence, _)| presence < member.presence) {
                    first = Some((member.presence, Key::Member(index)));
                }
            }
        }
        let first = first.map(|(_, key)| key);
        if cursor.wanted == 0 && count >= object.min {
            return Ok((count <= object.max).then_some(Finish { size, first }));
        }
        let optional =
            self.unused(cursor).filter(|(_, member)| member.presence == Presence::Optional);
        let extras = (0..object.extras.len() as u32).map(Key::Extra);
        let keys = optional.map(|(index, _)| Key::Member(index)).chain(extras);
        let mut fillers: Vec<_> =
            keys.filter_map(|key| Some((self.key_size(object, key)?, key))).collect();
        fillers.sort_by_key(|filler| filler.0);
        let rooms = rooms.map_or_else(|| self.rooms(cursor, fuel), Ok)?;
        let rest =
            Completion { plan: self, object, fillers, rooms }.search(count, cursor.wanted, fuel)?;
        let rest = rest.filter(|_| object.min <= object.max);
        Ok(rest.map(|rest| Finish {
            size: size.saturating_add(rest.size),
            first: first.or(rest.first),
        }))
    }

    fn rooms(&self, cursor: &ObjectCursor, fuel: &mut Fuel) -> Result<Rooms> {
        let object = self.object(cursor);
        let missing = object.min.saturating_sub(cursor.count) as usize;
        let most = 1 + missing + cursor.wanted.count_ones() as usize;
        object.regions.iter().map(|keys| keys.room(&cursor.extra_keys, most, self, fuel)).collect()
    }

    fn unused<'a>(&'a self, cursor: &'a ObjectCursor) -> impl Iterator<Item = (u32, &'a Member)> {
        let members = (0..).zip(&self.object(cursor).members);
        members.filter(|(index, _)| !cursor.has_used(*index as usize))
    }

    /// The size of a key and its value.
    fn key_size(&self, object: &Object, key: Key) -> Option<Size> {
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
