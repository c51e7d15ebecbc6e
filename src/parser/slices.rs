//! Interned lists, laid end to end in one allocation.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Lists are numbered in the order in which they were added.
pub(super) struct Slices<T> {
    items: Vec<T>,
    /// Where each list starts, and where the last one ends.
    starts: Vec<u32>,
    table: HashTable<(u32, u64)>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash> Slices<T> {
    pub(super) fn with_capacity(lists: usize) -> Self {
        let mut starts = Vec::with_capacity(lists);
        starts.push(0);
        let (items, table) =
            (Vec::with_capacity(2 * lists), HashTable::with_capacity(lists - lists / 8));
        Self { items, starts, table, hasher: RandomState::default() }
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &[T] {
        &self.items
            [self.starts[number as usize] as usize..self.starts[number as usize + 1] as usize]
    }

    /// The number of a list, or else its hash, for [`insert`](Self::insert).
    #[inline]
    pub(super) fn find(&self, list: &[T]) -> Result<u32, u64> {
        let hash = self.hasher.hash_one(list);
        let found =
            self.table.find(hash, |&(number, stored)| stored == hash && self.get(number) == list);
        found.map(|&(number, _)| number).ok_or(hash)
    }

    /// Adds a list that [`find`](Self::find) will give.
    pub(super) fn insert(&mut self, list: &[T], hash: u64) -> u32 {
        let number = self.push(list);
        self.table.insert_unique(hash, (number, hash), |&(_, hash)| hash);
        number
    }

    /// Adds a list that is known by its number alone.
    pub(super) fn push(&mut self, list: &[T]) -> u32 {
        self.items.extend_from_slice(list);
        self.starts.push(self.items.len() as u32);
        self.starts.len() as u32 - 2
    }

    pub(super) fn memory_usage(&self) -> usize {
        self.items.capacity() * size_of::<T>()
            + self.starts.capacity() * size_of::<u32>()
            + self.table.allocation_size()
    }
}
