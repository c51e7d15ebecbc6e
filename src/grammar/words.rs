//! Sets of literals, such as keys and enum values. They are kept sorted, so that a range of them
//! is a node of their trie and nothing has to be built.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

/// A word's place in the order in which the words were added.
pub(crate) type WordId = u32;

/// Collects [`Words`].
#[derive(Default)]
pub(crate) struct WordsBuilder {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: u32,
    end: u32,
    id: WordId,
}

impl WordsBuilder {
    /// Adds what `write` appends to the buffer, which must be one byte at least.
    pub(crate) fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> WordId {
        let (start, id) = (self.bytes.len() as u32, self.entries.len() as WordId);
        write(&mut self.bytes);
        self.entries.push(Entry { start, end: self.bytes.len() as u32, id });
        id
    }

    pub(crate) fn push(&mut self, word: &[u8]) -> WordId {
        self.push_with(|bytes| bytes.extend_from_slice(word))
    }

    pub(crate) fn finish(self) -> Arc<Words> {
        let Self { bytes, mut entries } = self;
        entries.sort_unstable_by_key(|entry| {
            (&bytes[entry.start as usize..entry.end as usize], entry.id)
        });
        let mut ranks: SmallVec<_> = SmallVec::from_elem(0, entries.len());
        for (rank, entry) in (0..).zip(&entries) {
            ranks[entry.id as usize] = rank;
        }
        Arc::new(Words { bytes, sorted: entries, ranks })
    }
}

/// Literals, none of them empty. One may repeat, or be the start of another.
#[derive(Debug)]
pub(crate) struct Words {
    bytes: Vec<u8>,
    sorted: Vec<Entry>,
    /// Each id's place in `sorted`.
    ranks: SmallVec<[u32; 8]>,
}

impl Words {
    pub(crate) fn new(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Arc<Self> {
        let mut builder = WordsBuilder::default();
        for word in words {
            builder.push(word.as_ref());
        }
        builder.finish()
    }

    pub(crate) fn len(&self) -> usize {
        self.sorted.len()
    }

    pub(crate) fn get(&self, id: WordId) -> &[u8] {
        self.at(self.ranks[id as usize])
    }

    pub(crate) fn find(&self, word: &[u8]) -> Option<WordId> {
        let rank = self.first_from(word);
        (rank < self.len() as u32 && self.at(rank) == word).then(|| self.id_at(rank))
    }

    /// The set of the words with these ids.
    pub(crate) fn subset(&self, ids: impl IntoIterator<Item = WordId>) -> WordSet {
        let mut bits = SmallVec::from_elem(0, self.len().div_ceil(64));
        for rank in ids.into_iter().map(|id| self.ranks[id as usize]) {
            bits[rank as usize / 64] |= 1 << (rank % 64);
        }
        WordSet(bits)
    }

    pub(crate) fn memory_usage(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + self.len() * (size_of::<Entry>() + size_of::<u32>())
    }

    /// The word that sorts at `rank`.
    #[inline]
    pub(crate) fn at(&self, rank: u32) -> &[u8] {
        self.text(&self.sorted[rank as usize])
    }

    #[inline]
    pub(crate) fn id_at(&self, rank: u32) -> WordId {
        self.sorted[rank as usize].id
    }

    /// The rank of the first word that does not sort before `text`.
    pub(crate) fn first_from(&self, text: &[u8]) -> u32 {
        self.sorted.partition_point(|entry| self.text(entry) < text) as u32
    }

    /// The ranks of the words that start with `prefix`.
    pub(crate) fn starting_with(&self, prefix: &[u8]) -> Range<u32> {
        let first = self.first_from(prefix);
        let later = &self.sorted[first as usize..];
        first..first + later.partition_point(|entry| self.text(entry).starts_with(prefix)) as u32
    }

    /// The ranks of the words that start with `prefix` and go on after it.
    pub(crate) fn extending(&self, prefix: &[u8]) -> Range<u32> {
        let Range { start: first, end } = self.starting_with(prefix);
        let at = WordCursor { first, end, depth: prefix.len() as u32 };
        self.first_where(at, |next| next.is_some())..end
    }

    /// The root of the trie of the `allowed` words, if there is any.
    pub(crate) fn root(&self, allowed: Option<&WordSet>) -> Option<WordCursor> {
        WordCursor { first: 0, end: self.len() as u32, depth: 0 }.settled(allowed)
    }

    /// The node that `byte` leads to.
    #[inline]
    pub(crate) fn child(
        &self,
        at: WordCursor,
        byte: u8,
        allowed: Option<&WordSet>,
    ) -> Option<WordCursor> {
        if let Some((only, next)) = self.lone_step(at) {
            return (only == byte).then_some(next);
        }
        let first = self.first_where(at, |next| next >= Some(byte));
        let end = self.first_where(WordCursor { first, ..at }, |next| next > Some(byte));
        WordCursor { first, end, depth: at.depth + 1 }.settled(allowed)
    }

    /// What is still to come of the word under a node. It is empty unless there is just one.
    #[inline]
    fn lone_rest(&self, at: WordCursor) -> &[u8] {
        if at.first + 1 == at.end { &self.at(at.first)[at.depth as usize..] } else { &[] }
    }

    /// The next byte and the node that it leads to, if one word is left and it goes on.
    #[inline]
    pub(crate) fn lone_step(&self, at: WordCursor) -> Option<(u8, WordCursor)> {
        Some((*self.lone_rest(at).first()?, WordCursor { depth: at.depth + 1, ..at }))
    }

    /// If one word is left, moves over what it shares with `text` but for its last byte, and counts that.
    #[inline]
    pub(crate) fn skip_inside(&self, at: &mut WordCursor, text: &[u8]) -> usize {
        let Some((_, inside)) = self.lone_rest(*at).split_last() else { return 0 };
        let count = inside.iter().zip(text).take_while(|(ours, theirs)| ours == theirs).count();
        at.depth += count as u32;
        count
    }

    /// Each byte that can come next, and the node that it leads to.
    pub(crate) fn children(
        &self,
        at: WordCursor,
        allowed: Option<&WordSet>,
    ) -> impl Iterator<Item = (u8, WordCursor)> {
        let mut rest = self.going_on(at, allowed);
        std::iter::from_fn(move || {
            let at = rest?;
            let byte = self.at(at.first)[at.depth as usize];
            let end = self.first_where(at, |next| next > Some(byte));
            rest = WordCursor { first: end, ..at }.settled(allowed);
            Some((byte, WordCursor { end, depth: at.depth + 1, ..at }))
        })
    }

    /// The words that end at a node.
    #[inline]
    pub(crate) fn ending(
        &self,
        at: WordCursor,
        allowed: Option<&WordSet>,
    ) -> impl Iterator<Item = WordId> {
        (at.first..at.end)
            .take_while(move |&rank| self.at(rank).len() == at.depth as usize)
            .filter(move |&rank| allowed.is_none_or(|set| set.first_in(rank..rank + 1).is_some()))
            .map(|rank| self.id_at(rank))
    }

    /// The node without the words that end there.
    #[inline]
    pub(crate) fn going_on(&self, at: WordCursor, allowed: Option<&WordSet>) -> Option<WordCursor> {
        WordCursor { first: self.first_where(at, |next| next.is_some()), ..at }.settled(allowed)
    }

    /// The words under a node, each with the part of it that is still to come.
    pub(crate) fn rests(
        &self,
        at: WordCursor,
        allowed: Option<&WordSet>,
    ) -> impl Iterator<Item = (WordId, &[u8])> {
        std::iter::successors(Some(at), move |at| {
            WordCursor { first: at.first + 1, ..*at }.settled(allowed)
        })
        .map(|at| (self.id_at(at.first), &self.at(at.first)[at.depth as usize..]))
    }

    /// The first rank under a node whose next byte has reached a bound.
    #[inline]
    fn first_where(&self, at: WordCursor, has_reached: impl Fn(Option<u8>) -> bool) -> u32 {
        let is_before =
            |entry: &Entry| !has_reached(self.text(entry).get(at.depth as usize).copied());
        match &self.sorted[at.first as usize..at.end as usize] {
            [first, ..] if !is_before(first) => at.first,
            [] | [_] => at.end,
            entries => at.first + entries.partition_point(is_before) as u32,
        }
    }

    #[inline]
    fn text(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.start as usize..entry.end as usize]
    }
}

/// A node of the trie of one [`Words`]: the ranks of the words that share `depth` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct WordCursor {
    first: u32,
    end: u32,
    depth: u32,
}

impl WordCursor {
    /// The same node from its first allowed word on, if it has one.
    #[inline]
    fn settled(self, allowed: Option<&WordSet>) -> Option<Self> {
        let first = allowed.map_or(Some(self.first), |set| set.first_in(self.first..self.end))?;
        (first < self.end).then_some(Self { first, ..self })
    }
}

/// Some of one [`Words`], a bit each, in sorted order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WordSet(SmallVec<[u64; 2]>);

impl WordSet {
    pub(crate) fn contains(&self, words: &Words, id: WordId) -> bool {
        let rank = words.ranks[id as usize];
        self.first_in(rank..rank + 1).is_some()
    }

    pub(crate) fn set(&mut self, words: &Words, id: WordId, is_member: bool) {
        let rank = words.ranks[id as usize];
        let bits = &mut self.0[rank as usize / 64];
        *bits = *bits & !(1 << (rank % 64)) | u64::from(is_member) << (rank % 64);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|&bits| bits == 0)
    }

    pub(crate) fn memory_usage(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// The first rank among `ranks` that is in the set.
    #[inline]
    fn first_in(&self, ranks: Range<u32>) -> Option<u32> {
        let mut rank = ranks.start;
        while rank < ranks.end {
            let bits = self.0[rank as usize / 64] >> (rank % 64);
            if bits != 0 {
                return Some(rank + bits.trailing_zeros()).filter(|&found| found < ranks.end);
            }
            rank = (rank | 63) + 1;
        }
        None
    }
}
