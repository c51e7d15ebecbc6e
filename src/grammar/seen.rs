//! What one output has already written: the keys of an object, or the items of an array.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Bound;
use std::sync::{Arc, Weak};

use foldhash::fast::FixedState;
use rpds::RedBlackTreeSetSync;

/// A persistent set of byte strings. Cloning and hashing cost the same at any size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen(Option<Arc<Texts>>);

#[derive(Debug)]
struct Texts {
    set: RedBlackTreeSetSync<Box<[u8]>>,
    hash: u64,
    /// The set that this was made from, and the text that was added. Sets that were made alike are
    /// equal, which spares comparing all their texts.
    made_from: (Weak<Texts>, Box<[u8]>),
}

impl Seen {
    /// Up to this many members are excluded one by one. More are looked up as the text goes on.
    pub(crate) const FEW: usize = 32;

    fn set(&self) -> Option<&RedBlackTreeSetSync<Box<[u8]>>> {
        self.0.as_ref().map(|texts| &texts.set)
    }

    fn digest(&self) -> u64 {
        self.0.as_ref().map_or(0, |texts| texts.hash)
    }

    /// This set and `text`.
    pub(crate) fn with(&self, text: &[u8]) -> Self {
        if self.contains(text) {
            return self.clone();
        }
        let mut set = self.set().cloned().unwrap_or_default();
        set.insert_mut(text.into());
        let hash = self.digest().wrapping_add(FixedState::default().hash_one(text));
        let made_from = (self.0.as_ref().map_or_else(Weak::new, Arc::downgrade), text.into());
        Self(Some(Arc::new(Texts { set, hash, made_from })))
    }

    pub(crate) fn contains(&self, text: &[u8]) -> bool {
        self.set().is_some_and(|texts| texts.contains(text))
    }

    pub(crate) fn len(&self) -> usize {
        self.set().map_or(0, RedBlackTreeSetSync::size)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.set().into_iter().flatten().map(|text| &**text)
    }

    pub(crate) fn starting_with<'a>(&'a self, start: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let bounds = (Bound::Included(start), Bound::Unbounded);
        let later = self.set().into_iter().flat_map(move |set| set.range::<[u8], _>(bounds));
        later.map(|text| &**text).take_while(move |text| text.starts_with(start))
    }

    /// The first member that does not sort before `text`.
    pub(crate) fn first_from(&self, text: &[u8]) -> Option<&[u8]> {
        let bounds = (Bound::Included(text), Bound::Unbounded);
        self.set()?.range::<[u8], _>(bounds).next().map(|text| &**text)
    }
}

impl PartialEq for Seen {
    fn eq(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return self.0.is_none() && other.0.is_none();
        };
        let is_made_alike = || {
            Weak::ptr_eq(&ours.made_from.0, &theirs.made_from.0)
                && ours.made_from.1 == theirs.made_from.1
        };
        ours.hash == theirs.hash && (is_made_alike() || ours.set == theirs.set)
    }
}

impl Eq for Seen {}

impl Hash for Seen {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}
