//! The keys and string constants of one schema, interned so that the algebra compares numbers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// An interned string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name(u32);

impl Name {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Names {
    texts: String,
    ends: Vec<usize>,
    /// Each name with its hash, so that growing reads no text.
    table: HashTable<(Name, u64)>,
    hasher: RandomState,
}

impl Names {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self {
            texts: String::with_capacity(count * 12),
            ends: Vec::with_capacity(count),
            table: HashTable::with_capacity(count),
            hasher: RandomState::default(),
        }
    }

    pub(crate) fn intern(&mut self, text: &str) -> Name {
        let hash = self.hasher.hash_one(text);
        let is_same = |entry: &(Name, u64)| entry.1 == hash && self.text(entry.0) == text;
        if let Some(&(name, _)) = self.table.find(hash, is_same) {
            return name;
        }
        let name = Name(self.ends.len() as u32);
        self.texts.push_str(text);
        self.ends.push(self.texts.len());
        self.table.insert_unique(hash, (name, hash), |entry| entry.1);
        name
    }

    pub(crate) fn text(&self, name: Name) -> &str {
        let start = name.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.texts[start..self.ends[name.index()]]
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.texts.capacity() + size_of_val(&*self.ends) + self.table.allocation_size()
    }
}
