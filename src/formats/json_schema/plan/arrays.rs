//! The automaton over the items of an array.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::{Banned, Bits, Finish, Plan, Size, ValueId};
use crate::error::Result;
use crate::grammar::Seen;
use crate::limits::Fuel;
use crate::regex::UNBOUNDED;

/// One kind of item that may stand at a position.
#[derive(Clone, Copy)]
pub(crate) struct Class {
    pub(crate) value: ValueId,
    /// The tallies that count such an item, a bit each.
    pub(super) counted_by: Bits,
}

/// How many items a tally may count.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) min: u32,
    pub(super) max: u32,
}

impl Bounds {
    /// A count after one more. It stops growing where that makes no difference.
    fn step(self, count: u32) -> Option<u32> {
        match self.max {
            UNBOUNDED => Some(count + u32::from(count < self.min)),
            max => (count < max).then_some(count + 1),
        }
    }
}

pub(super) type Classes = SmallVec<[Class; 1]>;

type Counts = SmallVec<[u32; 2]>;

pub(crate) struct Array {
    pub(super) prefix: Vec<Classes>,
    pub(super) rest: Classes,
    pub(super) tallies: Vec<Bounds>,
    pub(super) len: Bounds,
    pub(super) is_unique: bool,
    pub(super) size: Option<Size>,
}

impl Array {
    pub(super) fn classes(&self, position: u32) -> &[Class] {
        self.prefix.get(position as usize).unwrap_or(&self.rest)
    }

    /// Whether every item is of the same class.
    pub(super) fn is_uniform(&self) -> bool {
        self.prefix.is_empty() && self.tallies.is_empty()
    }

    /// The tallies that have not reached their least count, a bit each.
    pub(super) fn short_tallies(&self, counts: &[u32]) -> Bits {
        let tallies = self.tallies.iter().zip(counts).enumerate();
        tallies.map(|(bit, (tally, &count))| Bits::from(count < tally.min) << bit).sum()
    }

    /// Whether a search for a finish must try this class at `position`. Past the prefix the order
    /// makes no difference, so the `short` tallies are served first.
    pub(super) fn is_wanted(&self, class: &Class, position: u32, short: Bits) -> bool {
        (position as usize) < self.prefix.len() || short == 0 || class.counted_by & short != 0
    }

    fn counts_after(&self, counts: &[u32], class: Class) -> Option<Counts> {
        let step = |(bit, (tally, &count)): (usize, (&Bounds, &u32))| {
            if class.counted_by >> bit & 1 != 0 { tally.step(count) } else { Some(count) }
        };
        self.tallies.iter().zip(counts).enumerate().map(step).collect()
    }

    /// Whether another class has all the values of this one, and differs only in tallies that can
    /// no longer fail.
    fn is_redundant(&self, cursor: &ArrayCursor, class: u32) -> bool {
        let bounded = self.tallies.iter().enumerate().filter(|(_, tally)| tally.max != UNBOUNDED);
        let open =
            bounded.fold(self.short_tallies(&cursor.counts), |open, (bit, _)| open | 1 << bit);
        let classes = self.classes(cursor.len);
        let ours = classes[class as usize].counted_by;
        let is_wider = |theirs: Bits| theirs != ours && theirs & !ours == 0;
        classes
            .iter()
            .any(|other| is_wider(other.counted_by) && (ours ^ other.counted_by) & open == 0)
    }

    /// Whether any number of such items fit the tallies.
    fn is_neutral(&self, class: Class) -> bool {
        let mut tallies = self.tallies.iter().enumerate();
        tallies.all(|(bit, tally)| class.counted_by >> bit & 1 == 0 || tally.max == UNBOUNDED)
    }

    pub(super) fn memory_usage(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.prefix) + size_of_val(&*self.tallies)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ArrayCursor {
    array: u32,
    /// How many items were written. It stops growing where that makes no difference.
    pub(super) len: u32,
    pub(super) counts: Counts,
    /// The items so far, if they must be unique.
    pub(super) items: Banned,
    /// What would be left to write of each array that this one must differ from, and still might not.
    pub(super) rivals: Seen,
}

impl Plan {
    pub(super) fn array(&self, cursor: &ArrayCursor) -> &Array {
        &self.arrays[cursor.array as usize]
    }

    pub(super) fn open_array(&self, array: u32, rivals: Seen) -> ArrayCursor {
        let counts = smallvec![0; self.arrays[array as usize].tallies.len()];
        ArrayCursor { array, len: 0, counts, items: Banned::default(), rivals }
    }

    pub(super) fn is_array_complete(&self, cursor: &ArrayCursor) -> bool {
        let array = self.array(cursor);
        cursor.len >= array.len.min && array.short_tallies(&cursor.counts) == 0
    }

    /// The value of an item of this class, and the position after it, if the item fits the bounds.
    pub(crate) fn after_item(
        &self,
        cursor: &ArrayCursor,
        class: u32,
    ) -> Option<(ValueId, ArrayCursor)> {
        let array = self.array(cursor);
        let class = array.classes(cursor.len)[class as usize];
        self.size(class.value)?;
        let positions = Bounds { min: array.len.min.max(array.prefix.len() as u32), ..array.len };
        let (len, counts) =
            (positions.step(cursor.len)?, array.counts_after(&cursor.counts, class)?);
        Some((class.value, ArrayCursor { len, counts, ..cursor.clone() }))
    }

    /// The classes of item that leave a way to finish, uniqueness and rivals apart.
    pub(super) fn fitting_items(
        &self,
        cursor: &ArrayCursor,
        fuel: &mut Fuel,
    ) -> Result<SmallVec<[(u32, ValueId, ArrayCursor); 1]>> {
        let array = self.array(cursor);
        let mut fitting = SmallVec::new();
        for class in 0..array.classes(cursor.len).len() as u32 {
            fuel.charge(1 + array.classes(cursor.len).len() / 8)?;
            if !array.is_redundant(cursor, class)
                && let Some((value, next)) = self.after_item(cursor, class)
                && (array.tallies.is_empty() || self.finish_array(&next, fuel)?.is_some())
            {
                fitting.push((class, value, next));
            }
        }
        Ok(fitting)
    }

    /// The one of `classes` that starts the smallest finish known.
    pub(crate) fn best_item(
        &self,
        cursor: &ArrayCursor,
        classes: &[u32],
        fuel: &mut Fuel,
    ) -> Result<Option<u32>> {
        let array = self.array(cursor);
        let planned = self.finish_array(cursor, fuel)?.and_then(|finish| finish.first);
        let short = array.short_tallies(&cursor.counts);
        Ok(classes.iter().copied().min_by_key(|&index| {
            let class = array.classes(cursor.len)[index as usize];
            (Some(index) != planned, class.counted_by & short == 0, self.size(class.value))
        }))
    }

    /// The smallest way to finish, uniqueness and rivals apart. It tries one position after the
    /// other, with the smallest way to reach each combination of counts.
    pub(super) fn finish_array(
        &self,
        cursor: &ArrayCursor,
        fuel: &mut Fuel,
    ) -> Result<Option<Finish<u32>>> {
        let array = self.array(cursor);
        let item_size = |class: &Class| Some(self.size(class.value)?.saturating_add(1));
        if array.len.min > array.len.max || array.tallies.iter().any(|tally| tally.min > tally.max)
        {
            return Ok(None);
        } else if self.is_array_complete(cursor) {
            return Ok(Some(Finish { size: 0, first: None }));
        }
        let neutral = (0..).zip(&array.rest).filter(|(_, class)| array.is_neutral(**class));
        let padding = neutral.filter_map(|(index, class)| Some((item_size(class)?, index))).min();
        let mut best: Option<Finish<u32>> = None;
        let mut reached =
            BTreeMap::from([(cursor.counts.clone(), Finish { size: 0, first: None })]);
        let mut position = cursor.len;
        while !reached.is_empty() {
            let is_in_rest = position as usize >= array.prefix.len();
            for (counts, way) in std::mem::take(&mut reached) {
                fuel.charge(2 * (1 + array.classes(position).len()))?;
                let extended = |size: Size, class| Finish {
                    size: way.size.saturating_add(size),
                    first: way.first.or(Some(class)),
                };
                let short = array.short_tallies(&counts);
                let finished = match (short, array.len.min.saturating_sub(position), padding) {
                    (0, 0, _) => Some(way),
                    (0, missing, Some((size, class))) if is_in_rest => {
                        Some(extended(size.saturating_mul(missing.into()), class))
                    }
                    _ => None,
                };
                if finished.is_some() || position >= array.len.max {
                    best = best.into_iter().chain(finished).min_by_key(|way| way.size);
                    continue;
                }
                let classes = (0..).zip(array.classes(position));
                for (index, class) in
                    classes.filter(|(_, class)| array.is_wanted(class, position, short))
                {
                    if let (Some(size), Some(counts)) =
                        (item_size(class), array.counts_after(&counts, *class))
                    {
                        let way = extended(size, index);
                        let known = reached.entry(counts).or_insert(way);
                        *known = std::cmp::min_by_key(*known, way, |way| way.size);
                    }
                }
            }
            position = position.saturating_add(1);
        }
        Ok(best)
    }
}
