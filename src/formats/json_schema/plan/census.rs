//! Lists the values that are left to choose from, where there are so few that `uniqueItems` could
//! use them up.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};

use super::canonical::Entry;
use super::keys::KeyFilter;
use super::{ArrayCursor, Banned, Canonical, Container, Cursor, Key, ObjectCursor, Plan, ValueId};
use crate::error::Result;
use crate::formats::KeyOrder;
use crate::formats::json_schema::algebra::Presence;
use crate::formats::json_schema::number::{NumberSet, Taken};
use crate::grammar::{Seen, spelled};
use crate::limits::{Fuel, recurse};

/// All that there is, or `None` if that is more than was asked for.
pub(super) type Few<T> = Option<BTreeSet<T>>;

pub(super) struct Census<'a> {
    plan: &'a Plan,
    fuel: &'a mut Fuel,
    /// The values being listed. One that can hold itself never runs out.
    open: Vec<ValueId>,
}

/// A key that an object may still get, with all its values.
struct Slot {
    text: Vec<u8>,
    key: Key,
    values: BTreeSet<Canonical>,
}

impl<'a> Census<'a> {
    pub(super) fn new(plan: &'a Plan, fuel: &'a mut Fuel) -> Self {
        Self { plan, fuel, open: Vec::new() }
    }

    pub(super) fn values(&mut self, id: ValueId, most: usize) -> Result<Few<Canonical>> {
        let (plan, value) = (self.plan, self.plan.value(id));
        self.fuel.charge(16 + self.open.len() / 8)?;
        if self.open.contains(&id)
            || value.listed.len() > most
            || value.strings.as_ref().is_some_and(|strings| strings.is_endless(plan))
        {
            return Ok(None);
        }
        self.fuel.charge(value.listed.len())?;
        let mut found: BTreeSet<_> = value.literals.texts().map(Canonical::literal).collect();
        found.extend(value.listed.iter().map(|&name| Canonical::string(plan.names.text(name))));
        if let Some(numbers) = &value.numbers {
            found.extend(self.numbers(numbers, most + 1)?);
        }
        if let Some(strings) = &value.strings {
            let spare = strings.spare(&Seen::default(), most + 1, plan, self.fuel)?;
            found.extend(spare.iter().map(|text| Canonical::opening_with(b'"', text)));
        }
        for &container in &value.containers {
            if found.len() > most || plan.container_size(container).is_none() {
                continue;
            }
            self.open.push(id);
            let endings = recurse(|| self.endings(&plan.open(container, &Banned::default()), most));
            self.open.pop();
            let Some(endings) = endings? else { return Ok(None) };
            let bracket = if matches!(container, Container::Array(_)) { b'[' } else { b'{' };
            found.extend(endings.iter().map(|entries| Canonical::opening_with(bracket, entries)));
        }
        Ok((found.len() <= most).then_some(found))
    }

    /// At least `enough` of the numbers that the vocabulary can write, or else all of them.
    fn numbers(&mut self, numbers: &NumberSet, enough: usize) -> Result<BTreeSet<Canonical>> {
        if self.plan.can_write_any_number() {
            return Ok(numbers
                .examples(enough, self.fuel)?
                .iter()
                .map(Canonical::number)
                .collect());
        }
        // Only the lexeme knows which spellings are left. Many texts may have one value.
        let (mut found, mut taken) = (BTreeSet::new(), Taken::default());
        loop {
            let left = numbers.pattern_without(&taken, self.fuel)?;
            let texts = self.plan.inspector.examples(&left, enough, self.fuel)?;
            for text in &texts {
                let number = Canonical::parse(text.as_bytes(), &self.plan.limits, self.fuel)?;
                taken = taken.with(number.bytes());
                found.insert(number);
            }
            if texts.len() < enough || found.len() >= enough {
                return Ok(found);
            }
        }
    }

    /// The ways to finish a container, each as the entries still to come. Rivals play no part.
    pub(super) fn endings(&mut self, cursor: &Cursor, most: usize) -> Result<Few<Vec<u8>>> {
        match cursor {
            Cursor::Array(cursor) => self.array_endings(cursor, most),
            Cursor::Object(cursor) => self.object_endings(cursor, most),
        }
    }

    fn array_endings(&mut self, start: &ArrayCursor, most: usize) -> Result<Few<Vec<u8>>> {
        let (plan, array) = (self.plan, self.plan.array(start));
        let mut found = BTreeSet::new();
        let mut pending = vec![(start.clone(), Vec::new())];
        while let Some((cursor, entries)) = pending.pop() {
            if !self.can_stay_unique(&cursor)? {
                continue;
            }
            for (_, value, next) in plan.fitting_items(&cursor, self.fuel)? {
                if !self.can_stay_unique(&next)? {
                    continue;
                }
                let taken = if array.is_unique { self.most_items(&cursor) } else { 0 };
                let is_loop = !array.is_unique && next == cursor;
                let Some(items) = self.values(value, most + taken)?.filter(|_| !is_loop) else {
                    return Ok(None);
                };
                for item in
                    items.iter().map(Canonical::bytes).filter(|item| !cursor.items.contains(item))
                {
                    let items =
                        if array.is_unique { next.items.with(item) } else { Banned::default() };
                    let entries = self.extended(&entries, Entry { key: &[], value: item })?;
                    pending.push((next.with_items(items), entries));
                }
            }
            if plan.is_array_complete(&cursor) && found.insert(entries) && found.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }

    fn object_endings(&mut self, start: &ObjectCursor, most: usize) -> Result<Few<Vec<u8>>> {
        let (plan, object) = (self.plan, self.plan.object(start));
        let Some(slots) = self.slots(start, most)? else { return Ok(None) };
        let mut found = BTreeSet::new();
        let mut pending = vec![(start.clone(), Vec::new(), &slots[..])];
        while let Some((cursor, entries, slots)) = pending.pop() {
            if cursor.count as usize + slots.len() < object.min as usize
                || plan.finish_object(&cursor, self.fuel)?.is_none()
            {
                continue;
            }
            let Some((slot, later)) = slots.split_first() else {
                if plan.is_object_complete(&cursor) && found.insert(entries) && found.len() > most {
                    return Ok(None);
                }
                continue;
            };
            let (is_new, is_needed) = match slot.key {
                Key::Member(index) => {
                    let presence = object.members[index as usize].presence;
                    (!cursor.has_used(index), presence != Presence::Optional)
                }
                Key::Extra(_) => (!cursor.extra_keys.contains(&slot.text), false),
            };
            if is_new {
                let (_, next) = plan.after_key(&cursor, slot.key, Some(&slot.text));
                for value in &slot.values {
                    let entry = Entry { key: &slot.text, value: value.bytes() };
                    pending.push((next.clone(), self.extended(&entries, entry)?, later));
                }
            }
            let is_last_chance = later.first().is_none_or(|next| next.text != slot.text);
            if !(is_new && is_needed && is_last_chance) {
                pending.push((cursor, entries, later));
            }
        }
        Ok(Some(found))
    }

    /// The keys that are left, sorted, unless one of them alone makes for more than `most` endings.
    fn slots(&mut self, cursor: &ObjectCursor, most: usize) -> Result<Option<Vec<Slot>>> {
        let (plan, object) = (self.plan, self.plan.object(cursor));
        let mut filter = KeyFilter::new(plan, cursor, KeyOrder::Any, self.fuel)?;
        let mut slots = Vec::new();
        for extra in filter.extras() {
            if !filter.extra_fits(extra, self.fuel)? {
                continue;
            }
            let Some(texts) = self.extra_keys(cursor, extra, most)? else { return Ok(None) };
            let value = object.extras[extra as usize].value;
            let Some(values) = self.values(value, most)? else { return Ok(None) };
            self.fuel.charge(texts.len() * values.len())?;
            let key = Key::Extra(extra);
            slots.extend(texts.into_iter().map(|text| Slot { text, key, values: values.clone() }));
        }
        for index in filter.members() {
            if !filter.member_fits(index, self.fuel)? {
                continue;
            }
            let member = &object.members[index as usize];
            let Some(values) = self.values(member.value, most)? else { return Ok(None) };
            self.fuel.charge(values.len())?;
            let text = spelled(plan.names.text(member.name));
            slots.push(Slot { text, key: Key::Member(index), values });
        }
        slots.sort_by(|a, b| a.text.cmp(&b.text));
        Ok(Some(slots))
    }

    /// The keys that an extra may still have, unless they make for more than `most` endings.
    fn extra_keys(
        &mut self,
        cursor: &ObjectCursor,
        extra: u32,
        most: usize,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let object = self.plan.object(cursor);
        let keys = object.keys_of(extra);
        if keys.is_endless(self.plan) {
            return Ok(None);
        }
        // An ending may have many of these keys, and then it takes that many more.
        let plenty = most + object.min as usize + object.clauses.count_ones() as usize;
        let texts = keys.spare(&cursor.extra_keys, plenty + 1, self.plan, self.fuel)?;
        Ok((texts.len() <= plenty).then_some(texts))
    }

    fn extended(&mut self, entries: &[u8], entry: Entry<'_>) -> Result<Vec<u8>> {
        self.fuel.charge(4 + (entries.len() + entry.value.len()) / 32)?;
        let mut entries = entries.to_vec();
        entry.write(&mut entries);
        Ok(entries)
    }

    /// More than the items of an array so far and in its shortest finish.
    pub(super) fn most_items(&self, cursor: &ArrayCursor) -> usize {
        let array = self.plan.array(cursor);
        let counted: usize = array.tallies.iter().map(|tally| tally.min as usize).sum();
        1 + cursor.items.len() + array.prefix.len().max(array.len.min as usize) + counted
    }

    /// Whether an array that can be finished can also be finished with items that are all new.
    pub(super) fn can_stay_unique(&mut self, start: &ArrayCursor) -> Result<bool> {
        let (plan, array) = (self.plan, self.plan.array(start));
        if !array.is_unique {
            return Ok(true);
        }
        let most = self.most_items(start);
        let mut supplies: HashMap<ValueId, Few<Canonical>> = HashMap::new();
        let mut visited = HashSet::new();
        let mut pending = vec![start.clone()];
        while let Some(cursor) = pending.pop() {
            if plan.is_array_complete(&cursor) {
                return Ok(true);
            }
            let short = array.short_tallies(&cursor.counts);
            let is_in_rest = cursor.len as usize >= array.prefix.len();
            for (index, class) in (0..).zip(array.classes(cursor.len)) {
                self.fuel.charge(4)?;
                let is_wanted = array.is_wanted(class, cursor.len, short);
                let Some((value, next)) = plan.after_item(&cursor, index).filter(|_| is_wanted)
                else {
                    continue;
                };
                if !supplies.contains_key(&value) {
                    supplies.insert(value, self.values(value, most)?);
                }
                let supply = supplies[&value].as_ref();
                self.fuel.charge(4 * supply.map_or(0, BTreeSet::len))?;
                let unused = supply.map(|items| {
                    items.iter().map(Canonical::bytes).filter(|item| !cursor.items.contains(item))
                });
                if is_in_rest && array.tallies.is_empty() {
                    let missing = (array.len.min - cursor.len) as usize;
                    if unused.is_none_or(|unused| unused.count() >= missing) {
                        return Ok(true);
                    }
                    continue;
                }
                let successors: Vec<_> = match unused {
                    Some(unused) => {
                        unused.map(|item| next.with_items(next.items.with(item))).collect()
                    }
                    None => vec![next],
                };
                pending.extend(successors.into_iter().filter(|next| visited.insert(next.clone())));
            }
        }
        Ok(false)
    }
}
