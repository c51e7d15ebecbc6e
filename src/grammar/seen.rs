//! What one output has already written: the keys of an object, or the items of an array.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Bound;

use foldhash::fast::FixedState;
use rpds::RedBlackTreeSetSync;

/// A persistent set of byte strings. Cloning and hashing cost the same at any size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    texts: Option<RedBlackTreeSetSync<Box<[u8]>>>,
    hash: u64,
}

impl Seen {
    /// This set and `text`.
    pub(crate) fn with(&self, text: &[u8]) -> Self {
        if self.contains(text) {
            return self.clone();
        }
        let mut texts = self.texts.clone().unwrap_or_default();
        texts.insert_mut(text.into());
        Self {
            texts: Some(texts),
            hash: self.hash.wrapping_add(FixedState::default().hash_one(text)),
        }
    }

    pub(crate) fn contains(&self, text: &[u8]) -> bool {
        self.texts.as_ref().is_some_and(|texts| texts.contains(text))
    }

    pub(crate) fn len(&self) -> usize {
        self.texts.as_ref().map_or(0, RedBlackTreeSetSync::size)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.texts.iter().flatten().map(|text| &**text)
    }

    /// The first member that does not sort before `text`.
    pub(crate) fn first_from(&self, text: &[u8]) -> Option<&[u8]> {
        let bounds = (Bound::Included(text), Bound::Unbounded);
        self.texts.as_ref()?.range::<[u8], _>(bounds).next().map(|text| &**text)
    }
}

impl PartialEq for Seen {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.texts == other.texts
    }
}

impl Eq for Seen {}

impl Hash for Seen {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}
