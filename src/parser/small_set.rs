//! A set for the parser's work lists, which nearly always hold a handful of items.

use std::hash::Hash;

use hashbrown::HashMap;
use smallvec::SmallVec;

const MOST_SCANNED: usize = 32;

/// Keeps the order of insertion, and allocates only once it is large.
pub(crate) struct SmallSet<T> {
    items: SmallVec<[T; MOST_SCANNED]>,
    places: Option<HashMap<T, usize>>,
}

impl<T> Default for SmallSet<T> {
    fn default() -> Self {
        Self { items: SmallVec::new(), places: None }
    }
}

impl<T: Copy + Eq + Hash> SmallSet<T> {
    /// Adds `item` if it is new, and returns its place.
    #[inline]
    pub(crate) fn insert(&mut self, item: T) -> usize {
        let count = self.items.len();
        let place = if count < MOST_SCANNED {
            self.items.iter().position(|known| *known == item).unwrap_or(count)
        } else {
            *self
                .places
                .get_or_insert_with(|| self.items.iter().copied().zip(0..).collect())
                .entry(item)
                .or_insert(count)
        };
        if place == count {
            self.items.push(item);
        }
        place
    }

    #[inline]
    pub(crate) fn get(&self, place: usize) -> Option<T> {
        self.items.get(place).copied()
    }

    pub(crate) fn as_slice(&self) -> &[T] {
        &self.items
    }
}
