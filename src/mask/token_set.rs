//! Interned sets of tokens, each in the form that is quicker to write into a mask.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::Index;
use crate::grammar::TokenRanges;
use crate::regex::Cover;
use crate::vocabulary::trie::Trie;
use crate::vocabulary::{TokenId, bytes_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SetId(u32);

#[derive(PartialEq, Eq, Hash)]
pub(super) enum TokenSet {
    Listed(Box<[TokenId]>),
    /// A whole mask.
    Dense(Box<[u32]>),
}

/// Sets that occur together in masks.
pub(super) struct Union {
    parts: Box<[SetId]>,
    sightings: AtomicU32,
    whole: OnceLock<SetId>,
}

/// A union is made once this many masks have held its parts. Most are never seen again.
const SIGHTINGS_TO_JOIN: u32 = 8;

/// Tokens by their ranks in the trie's sorted order.
#[derive(Default)]
pub(super) struct Ranks {
    whole: Vec<Range<u32>>,
    /// Ranges of which only the tokens up to some number of characters count.
    short: Vec<(Range<u32>, u16)>,
}

impl Ranks {
    #[inline]
    pub(super) fn add(&mut self, ranks: Range<u32>) {
        match self.whole.last_mut() {
            Some(last) if last.end == ranks.start => last.end = ranks.end,
            _ if ranks.is_empty() => {}
            _ => self.whole.push(ranks),
        }
    }

    pub(super) fn add_short(&mut self, ranks: Range<u32>, most_chars: u16) {
        self.short.push((ranks, most_chars));
    }
}

#[inline]
pub(crate) fn set_bit(mask: &mut [u32], token: TokenId, is_allowed: bool) {
    let (word, bit) = (&mut mask[token as usize / 32], 1 << (token % 32));
    *word = if is_allowed { *word | bit } else { *word & !bit };
}

#[inline]
pub(super) fn set_bits(mask: &mut [u32], tokens: &[TokenId], is_allowed: bool) {
    tokens.iter().for_each(|&token| set_bit(mask, token, is_allowed));
}

/// The tokens of a range, and whether each is short enough.
fn fitting<'a>(
    trie: &'a Trie,
    (ranks, most): &'a (Range<u32>, u16),
) -> impl Iterator<Item = (TokenId, bool)> {
    let tokens = trie.tokens(ranks.clone()).iter().zip(trie.char_counts(ranks.clone()));
    tokens.map(move |(&token, chars)| (token, chars <= most))
}

fn set_fitting(mask: &mut [u32], trie: &Trie, short: &[(Range<u32>, u16)]) {
    let tokens = short.iter().flat_map(|part| fitting(trie, part));
    tokens.for_each(|(token, fits)| mask[token as usize / 32] |= u32::from(fits) << (token % 32));
}

impl TokenSet {
    #[inline]
    pub(super) fn add_to(&self, mask: &mut [u32]) {
        match self {
            Self::Listed(tokens) => set_bits(mask, tokens, true),
            Self::Dense(words) => mask.iter_mut().zip(words).for_each(|(word, more)| *word |= more),
        }
    }

    #[inline]
    pub(super) fn copy_to(&self, mask: &mut [u32]) {
        match self {
            Self::Listed(tokens) => {
                mask.fill(0);
                set_bits(mask, tokens, true);
            }
            Self::Dense(words) => mask.copy_from_slice(words),
        }
    }

    /// The words that adding it to a mask touches.
    pub(super) fn write_cost(&self) -> usize {
        let (Self::Listed(words) | Self::Dense(words)) = self;
        words.len()
    }

    pub(super) fn contains(&self, token: TokenId) -> bool {
        match self {
            Self::Listed(tokens) => tokens.contains(&token),
            Self::Dense(words) => words[token as usize / 32] >> (token % 32) & 1 == 1,
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = TokenId> {
        let (tokens, words): (&[_], &[_]) = match self {
            Self::Listed(tokens) => (tokens, &[]),
            Self::Dense(words) => (&[], words),
        };
        let in_word = |(first, &word): (TokenId, &u32)| {
            bytes_in(word.into()).map(move |bit| first + TokenId::from(bit))
        };
        tokens.iter().copied().chain((0..).step_by(32).zip(words).flat_map(in_word))
    }
}

impl Index {
    #[inline]
    pub(super) fn token_set(&self, set: SetId) -> &TokenSet {
        &self.token_sets[set.0]
    }

    fn intern_set(&self, set: TokenSet) -> SetId {
        SetId(self.token_sets.intern(set, PartialEq::eq, |set| {
            self.count_bytes(64 + size_of::<u32>() * set.write_cost());
            set
        }))
    }

    /// Setting a bit costs about what copying six words does, since few whole masks stay in the cache.
    fn is_worth_listing(&self, count: usize) -> bool {
        count <= self.vocabulary.mask_words() / 6
    }

    /// `None` if there are no tokens.
    pub(super) fn set_of_ranks(&self, Ranks { mut whole, short }: Ranks) -> Option<SetId> {
        whole.sort_unstable_by_key(|range| range.start);
        whole.dedup_by(|next, kept| {
            (next.start <= kept.end).then(|| kept.end = kept.end.max(next.end)).is_some()
        });
        let trie = self.trie();
        let count: usize = whole.iter().map(ExactSizeIterator::len).sum();
        let fitting = |part| fitting(trie, part);
        let total = count
            + short
                .iter()
                .map(|part| fitting(part).filter(|&(_, fits)| fits).count())
                .sum::<usize>();
        if self.is_worth_listing(total) {
            let mut tokens = Vec::with_capacity(total);
            whole.into_iter().for_each(|range| tokens.extend_from_slice(trie.tokens(range)));
            tokens.extend(
                short.iter().flat_map(fitting).filter(|&(_, fits)| fits).map(|(token, _)| token),
            );
            return (total > 0).then(|| self.intern_set(TokenSet::Listed(tokens.into())));
        }
        let mut mask;
        if count < trie.token_count() as usize / 2 {
            mask = vec![0; self.vocabulary.mask_words()];
            whole.into_iter().for_each(|range| set_bits(&mut mask, trie.tokens(range), true));
        } else {
            mask = self.every_text_token().to_vec();
            let mut gap_start = 0;
            for range in whole.into_iter().chain(std::iter::once(trie.token_count()..0)) {
                set_bits(&mut mask, trie.tokens(gap_start..range.start), false);
                gap_start = range.end;
            }
        }
        set_fitting(&mut mask, trie, &short);
        Some(self.intern_set(TokenSet::Dense(mask.into())))
    }

    /// The short tokens that keep to a cover, and `others`.
    pub(super) fn set_of_cover(&self, cover: &Cover, others: Ranks) -> Option<SetId> {
        let (trie, contents) = (self.trie(), self.vocabulary.contents());
        let place = self.made_of.intern(
            cover.chars,
            |(known, _), chars| known == chars,
            |chars| (chars, OnceLock::new()),
        );
        let made_of = self.made_of[place].1.get_or_init(|| {
            self.count_bytes(96 + size_of::<u32>() * self.vocabulary.mask_words());
            contents.made_of(cover.chars)
        });
        let words = made_of.iter().zip(contents.up_to(cover.most_chars));
        let mut mask: Vec<u32> = words.map(|(made_of, fitting)| made_of & fitting).collect();
        others.whole.into_iter().for_each(|range| set_bits(&mut mask, trie.tokens(range), true));
        set_fitting(&mut mask, trie, &others.short);
        mask.iter().any(|&word| word != 0).then(|| self.set_of_mask(mask))
    }

    /// One set for all of `parts`, if they often occur together.
    #[inline]
    pub(super) fn joined(&self, parts: &[SetId]) -> Option<SetId> {
        let has_parts = |union: &Union, parts: &&[SetId]| *union.parts == **parts;
        let Some(union) = self.unions.find(parts, has_parts) else {
            self.count_bytes(size_of::<Union>() + 48 + size_of_val(parts));
            let new = |parts: &[SetId]| Union {
                parts: parts.into(),
                sightings: AtomicU32::new(1),
                whole: OnceLock::new(),
            };
            self.unions.intern(parts, has_parts, new);
            return None;
        };
        let is_common = union.whole.get().is_some()
            || union.sightings.fetch_add(1, Ordering::Relaxed) >= SIGHTINGS_TO_JOIN;
        is_common.then(|| {
            *union.whole.get_or_init(|| {
                let mut mask = vec![0; self.vocabulary.mask_words()];
                parts.iter().for_each(|&part| self.token_set(part).add_to(&mut mask));
                self.set_of_mask(mask)
            })
        })
    }

    fn set_of_mask(&self, mask: Vec<u32>) -> SetId {
        let count = mask.iter().map(|word| word.count_ones() as usize).sum();
        let dense = TokenSet::Dense(mask.into());
        self.intern_set(if self.is_worth_listing(count) {
            TokenSet::Listed(dense.iter().collect())
        } else {
            dense
        })
    }

    fn every_text_token(&self) -> &[u32] {
        self.text_tokens.get_or_init(|| {
            let mut mask = vec![0; self.vocabulary.mask_words()];
            set_bits(&mut mask, self.trie().tokens(0..self.trie().token_count()), true);
            mask
        })
    }

    /// The tokens among `ranges` that are not padding.
    pub(super) fn set_of_ids(&self, ranges: &TokenRanges) -> SetId {
        if let Some(&known) = self.range_sets.read().get(ranges) {
            return known;
        }
        let last = self.vocabulary.size() as TokenId - 1;
        let ids = ranges.iter().flat_map(|range| *range.start()..=last.min(*range.end()));
        let mut mask = vec![0; self.vocabulary.mask_words()];
        ids.for_each(|token| set_bit(&mut mask, token, self.vocabulary.has_token(token)));
        let set = self.set_of_mask(mask);
        self.count_bytes(64 + size_of_val(&**ranges));
        self.range_sets.write().insert(TokenRanges::clone(ranges), set);
        set
    }
}
