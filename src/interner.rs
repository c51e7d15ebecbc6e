//! A store that threads share, in which equal values get one number.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;
use std::sync::atomic::{AtomicU32, Ordering};

use crossbeam_utils::CachePadded;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use parking_lot::Mutex;

/// It only grows. Reading takes no lock.
pub(crate) struct Interner<T> {
    values: boxcar::Vec<T>,
    /// Each value's number and hash.
    table: CachePadded<Mutex<HashTable<(u32, u32)>>>,
    /// One more than the number of a value, by its hash, so that most finds take no lock.
    recent: Box<[AtomicU32]>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self::with_recent(0)
    }
}

impl<T> Interner<T> {
    /// One that remembers about `slots` values for [`find`](Self::find).
    pub(crate) fn with_recent(slots: usize) -> Self {
        let recent = (0..slots.next_power_of_two()).map(|_| AtomicU32::new(0)).collect();
        Self {
            values: boxcar::Vec::new(),
            table: Default::default(),
            recent,
            hasher: RandomState::default(),
        }
    }

    fn hash(&self, key: impl Hash) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    /// The value for `key`, if there is one.
    #[inline]
    pub(crate) fn find<K: Hash>(&self, key: K, has_key: impl Fn(&T, &K) -> bool) -> Option<&T> {
        let hash = self.hash(&key);
        let slot = &self.recent[hash as usize & (self.recent.len() - 1)];
        let recent = slot.load(Ordering::Acquire).checked_sub(1).map(|number| &self[number]);
        recent.filter(|value| has_key(value, &key)).or_else(|| {
            let number = self.find_in(&self.table.lock(), hash, |value| has_key(value, &key))?;
            slot.store(number + 1, Ordering::Release);
            Some(&self[number])
        })
    }

    /// The number of the value for `key`. If there is none, `make` runs under the lock.
    pub(crate) fn intern<K: Hash>(
        &self,
        key: K,
        has_key: impl Fn(&T, &K) -> bool,
        make: impl FnOnce(K) -> T,
    ) -> u32 {
        let hash = self.hash(&key);
        let mut table = self.table.lock();
        self.find_in(&table, hash, |value| has_key(value, &key)).unwrap_or_else(|| {
            let number = self.values.push(make(key)) as u32;
            table.insert_unique(widen(hash), (number, hash), |&(_, hash)| widen(hash));
            number
        })
    }

    fn find_in(
        &self,
        table: &HashTable<(u32, u32)>,
        hash: u32,
        has_key: impl Fn(&T) -> bool,
    ) -> Option<u32> {
        let found =
            table.find(widen(hash), |&(number, stored)| stored == hash && has_key(&self[number]));
        found.map(|&(number, _)| number)
    }
}

impl<T> Index<u32> for Interner<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
