//! A store that threads share, in which equal values get one number.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use parking_lot::Mutex;

/// It only grows. Reading takes no lock.
pub(crate) struct Interner<T> {
    values: boxcar::Vec<T>,
    /// Each value's number and hash.
    table: Mutex<HashTable<(u32, u32)>>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: boxcar::Vec::new(), table: Mutex::default(), hasher: RandomState::default() }
    }
}

impl<T> Interner<T> {
    pub(crate) fn hash(&self, key: &(impl Hash + ?Sized)) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    pub(crate) fn find(&self, hash: u32, has_key: impl Fn(&T) -> bool) -> Option<u32> {
        self.find_in(&self.table.lock(), hash, has_key)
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
