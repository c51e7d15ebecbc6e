//! Which keys of an object leave a way to finish it, rivals apart.

use std::ops::Range;

use smallvec::SmallVec;

use super::completion::Completion;
use super::objects::{Effect, Rooms};
use super::{Object, ObjectCursor, Plan};
use crate::error::Result;
use crate::formats::KeyOrder;
use crate::formats::json_schema::algebra::Presence;
use crate::grammar::Seen;
use crate::limits::Fuel;
use crate::regex::UNBOUNDED;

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

/// Judges the keys at one position. Each verdict may take a search, so it gives them one at a time.
pub(super) struct KeyFilter<'a> {
    plan: &'a Plan,
    object: &'a Object,
    cursor: &'a ObjectCursor,
    /// While the declared order holds, the only members that may come next.
    ordered: Option<Range<u32>>,
    /// Whether a key can spoil the finish, by using up the count or by failing a clause.
    is_tight: bool,
    rooms: Rooms,
    /// Members that no clause hinges on fit alike: first the needed ones, then the optional.
    idle_verdicts: [Option<bool>; 2],
}

impl<'a> KeyFilter<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        cursor: &'a ObjectCursor,
        order: KeyOrder,
        fuel: &mut Fuel,
    ) -> Result<Self> {
        let object = plan.object(cursor);
        fuel.charge(1 + object.members.len() / 8 + object.extras.len())?;
        let ordered = if order == KeyOrder::Schema { plan.in_declared_order(cursor) } else { None };
        let is_tight = object.max != UNBOUNDED || cursor.wanted != 0;
        let rooms =
            if is_tight || ordered.is_none() { plan.rooms(cursor, fuel)? } else { Rooms::new() };
        Ok(Self { plan, object, cursor, ordered, is_tight, rooms, idle_verdicts: [None; 2] })
    }

    /// The members that the order allows.
    pub(super) fn members(&self) -> Range<u32> {
        self.ordered.clone().unwrap_or(0..self.object.members.len() as u32)
    }

    /// The extras that the order allows.
    pub(super) fn extras(&self) -> Range<u32> {
        0..if self.ordered.is_some() { 0 } else { self.object.extras.len() as u32 }
    }

    pub(super) fn member_fits(&mut self, index: u32, fuel: &mut Fuel) -> Result<bool> {
        let (key, member) = (Key::Member(index), &self.object.members[index as usize]);
        if self.cursor.has_used(index)
            || self.object.is_redundant(key, self.cursor.wanted)
            || self.plan.size(member.value).is_none()
        {
            return Ok(false);
        } else if !self.is_tight {
            return Ok(true);
        } else if !self.is_idle(index) {
            return self.can_finish_after(key, self.rooms.clone(), fuel);
        }
        let kind = usize::from(member.presence == Presence::Optional);
        if self.idle_verdicts[kind].is_none() {
            self.idle_verdicts[kind] =
                Some(self.can_finish_after(key, self.rooms.clone(), fuel)?);
        }
        Ok(self.idle_verdicts[kind] == Some(true))
    }

    pub(super) fn extra_fits(&self, index: u32, fuel: &mut Fuel) -> Result<bool> {
        let (key, extra) = (Key::Extra(index), &self.object.extras[index as usize]);
        if self.plan.size(extra.value).is_none()
            || self.rooms[extra.region] == 0
            || self.object.is_redundant(key, self.cursor.wanted)
        {
            return Ok(false);
        }
        let mut rooms = self.rooms.clone();
        rooms[extra.region] -= 1;
        Ok(!self.is_tight || self.can_finish_after(key, rooms, fuel)?)
    }

    /// Whether no clause that is still wanted hinges on a member's key.
    fn is_idle(&self, member: u32) -> bool {
        let effects = self.object.effects.get(self.object.variants_of(member)).unwrap_or_default();
        let clauses = |effect: &Effect| effect.passes | effect.passes_if_absent;
        effects.iter().all(|effect| clauses(effect) & self.cursor.wanted == 0)
    }

    fn can_finish_after(&self, key: Key, rooms: Rooms, fuel: &mut Fuel) -> Result<bool> {
        let (_, next) = self.plan.after_key(self.cursor, key, None);
        Ok(Completion::new(self.plan, &next, rooms, None).search(next.wanted, fuel)?.is_some())
    }
}

impl Plan {
    /// All the keys that fit.
    pub(super) fn fitting_keys(&self, cursor: &ObjectCursor, fuel: &mut Fuel) -> Result<Keys> {
        let mut filter = KeyFilter::new(self, cursor, self.key_order, fuel)?;
        let mut keys = Keys::default();
        for member in filter.members() {
            if filter.member_fits(member, fuel)? {
                keys.members.push(member);
            }
        }
        for extra in filter.extras() {
            if filter.extra_fits(extra, fuel)? {
                keys.extras.push((extra, cursor.extra_keys.clone()));
            }
        }
        Ok(keys)
    }

    /// The members that may come next while a required key is missing: each key comes after all
    /// that were written, and skips none that is required.
    fn in_declared_order(&self, cursor: &ObjectCursor) -> Option<Range<u32>> {
        let (required, _) =
            self.unused(cursor).find(|(_, member)| member.presence == Presence::Required)?;
        let first = (0..required).rfind(|&index| cursor.has_used(index)).map_or(0, |last| last + 1);
        Some(first..self.object(cursor).variants_of(required).end as u32)
    }

    /// The one of `keys` that starts the smallest finish known.
    pub(crate) fn best_key(
        &self,
        cursor: &ObjectCursor,
        keys: &Keys,
        fuel: &mut Fuel,
    ) -> Result<Option<Key>> {
        let object = self.object(cursor);
        let planned = self.finish_object(cursor, fuel)?.and_then(|finish| finish.first);
        if keys.iter().any(|key| Some(key) == planned) {
            return Ok(planned);
        }
        // Only rivals rule out the planned key, or the planned end.
        let mut options = Vec::new();
        for key in keys.iter() {
            let rest = self.finish_object(&self.after_key(cursor, key, None).1, fuel)?;
            let sizes = self.key_size(object, key).zip(rest);
            options.extend(sizes.map(|(size, rest)| (size.saturating_add(rest.size), key)));
        }
        Ok(options.into_iter().min_by_key(|option| option.0).map(|option| option.1))
    }
}
