//! The runtimes that a compiler keeps, least lately used first out.
//!
//! The cache starts small, and grows towards its limit only when that would have saved a miss.
//! Most grammars are used once, and memory that is reused costs far less than memory that is new.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use crossbeam_utils::CachePadded;
use foldhash::fast::RandomState;
use lru::LruCache;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::error::Result;
use crate::formats::Source;
use crate::limits::Limits;
use crate::runtime::{Runtime, Tables};

const FIRST_CAPACITY: usize = 512 << 10;
const DEPARTED_SLOTS: usize = 4096;
const EVICTION_CHOICES: usize = 4;

/// What a runtime is found by. A grammar that passed laxer limits must not answer for one that would not.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key {
    hash: u64,
    pub(crate) source: Arc<Source>,
    limits: Limits,
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// Filled in by the first thread that asks; others wait on it.
type Slot = Arc<OnceLock<Result<Arc<Runtime>>>>;

pub(crate) struct RuntimeCache {
    hasher: RandomState,
    most_bytes: usize,
    inner: CachePadded<Mutex<Inner>>,
}

struct Entry {
    slot: Slot,
    bytes: usize,
    maker: ThreadId,
}

struct Inner {
    slots: LruCache<Key, Entry, RandomState>,
    bytes: usize,
    capacity: usize,
    /// The hash and size of runtimes that were evicted lately.
    departed: Box<[(u64, usize)]>,
}

impl Inner {
    /// One of the oldest entries, and if possible one that this thread made. Freeing another
    /// thread's memory takes the allocator's lock on it.
    fn pop_old(&mut self) -> Option<(Key, Entry)> {
        let (this, choices) = (thread::current().id(), EVICTION_CHOICES.min(self.slots.len() - 1));
        let own = self.slots.iter().rev().take(choices).find(|(_, entry)| entry.maker == this);
        match own.map(|(key, _)| key.clone()) {
            Some(key) => self.slots.pop_entry(&key),
            None => self.slots.pop_lru(),
        }
    }
}

impl RuntimeCache {
    pub(crate) fn new(most_bytes: usize) -> Self {
        let inner = Inner {
            slots: LruCache::unbounded_with_hasher(RandomState::default()),
            bytes: 0,
            capacity: FIRST_CAPACITY.min(most_bytes),
            departed: vec![(0, 0); DEPARTED_SLOTS].into(),
        };
        Self { hasher: RandomState::default(), most_bytes, inner: Mutex::new(inner).into() }
    }

    pub(crate) fn key(&self, source: Arc<Source>, limits: Limits) -> Key {
        Key { hash: self.hasher.hash_one(&source), source, limits }
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.inner.lock().bytes
    }

    /// The runtime for `key`, which `make` gives if there is none in use.
    pub(crate) fn get_or_make(
        &self,
        key: &Key,
        make: impl FnOnce() -> Result<Runtime>,
    ) -> Result<Arc<Runtime>> {
        let is_current =
            |slot: &Slot| !matches!(slot.get(), Some(Ok(runtime)) if runtime.is_retired());
        let mut inner = self.inner.lock();
        let slot = match inner.slots.get(key) {
            Some(Entry { slot, .. }) if is_current(slot) => Arc::clone(slot),
            _ => {
                let (hash, bytes) =
                    std::mem::take(&mut inner.departed[key.hash as usize % DEPARTED_SLOTS]);
                if hash == key.hash {
                    inner.capacity = self.most_bytes.min(inner.capacity + bytes);
                }
                let slot = Slot::default();
                let entry =
                    Entry { slot: Arc::clone(&slot), bytes: 0, maker: thread::current().id() };
                inner.bytes -= inner.slots.put(key.clone(), entry).map_or(0, |old| old.bytes);
                slot
            }
        };
        drop(inner);
        let mut is_new = false;
        let made = slot.get_or_init(|| {
            is_new = true;
            make().map(Arc::new)
        });
        match made {
            Ok(runtime) if is_new => self.resize(runtime, Tables::FIRST_ALLOWANCE),
            Err(_) if is_new => Self::remove(self.inner.lock(), key),
            _ => {}
        }
        made.clone()
    }

    /// Notes that a runtime's tables may now hold `allowance` bytes, and evicts to make room.
    pub(crate) fn resize(&self, runtime: &Arc<Runtime>, allowance: usize) {
        let bytes =
            runtime.recipe.key.source.size() + runtime.recipe.form.memory_usage() + allowance;
        let mut inner = self.inner.lock();
        let is_this = |entry: &&mut Entry| matches!(entry.slot.get(), Some(Ok(held)) if Arc::ptr_eq(held, runtime));
        let Some(entry) = inner.slots.get_mut(&runtime.recipe.key).filter(is_this) else { return };
        let before = std::mem::replace(&mut entry.bytes, bytes);
        inner.bytes = inner.bytes - before + bytes;
        if runtime.is_retired() || bytes > self.most_bytes {
            return Self::remove(inner, &runtime.recipe.key);
        }
        // The runtime in use stays, even where it alone is over the capacity.
        let mut evicted = SmallVec::<[_; 4]>::new();
        while inner.bytes > inner.capacity.max(bytes)
            && let Some((key, Entry { slot, bytes, .. })) = inner.pop_old()
        {
            inner.bytes -= bytes;
            inner.departed[key.hash as usize % DEPARTED_SLOTS] = (key.hash, bytes);
            evicted.push((key, slot));
        }
        // Freeing them must not hold up other threads.
        drop(inner);
    }

    fn remove(mut inner: MutexGuard<'_, Inner>, key: &Key) {
        let removed = inner.slots.pop(key);
        inner.bytes -= removed.as_ref().map_or(0, |entry| entry.bytes);
        drop(inner);
    }

    pub(crate) fn clear(&self) {
        let mut inner = self.inner.lock();
        let _old = std::mem::replace(
            &mut inner.slots,
            LruCache::unbounded_with_hasher(RandomState::default()),
        );
        inner.bytes = 0;
        drop(inner);
    }
}
