//! Interned sets of tokens, each in the form that is quicker to write into a mask.

use std::ops::Range;

use super::Index;
use crate::grammar::TokenRanges;
use crate::vocabulary::{TokenId, bytes_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SetId(u32);

#[derive(PartialEq, Eq, Hash)]
pub(super) enum TokenSet {
    Listed(Box<[TokenId]>),
    /// A whole mask.
    Dense(Box<[u32]>),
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

impl TokenSet {
    #[inline]
    pub(super) fn add_to(&self, mask: &mut [u32]) {
        match self {
            Self::Listed(tokens) => set_bits(mask, tokens, true),
            Self::Dense(words) => mask.iter_mut().zip(words).for_each(|(word, more)| *word |= more),
        }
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
            let (TokenSet::Listed(words) | TokenSet::Dense(words)) = &set;
            self.count_bytes(64 + size_of_val(&**words));
            set
        }))
    }

    /// Setting a bit costs about what joining four words of two masks does.
    fn is_worth_listing(&self, count: usize) -> bool {
        count <= self.vocabulary.mask_words() / 8
    }

    /// The tokens at `ranks` of the trie's sorted order, or `None` if there are none.
    pub(super) fn set_of_ranks(&self, mut ranks: Vec<Range<u32>>) -> Option<SetId> {
        ranks.retain(|range| !range.is_empty());
        ranks.sort_unstable_by_key(|range| range.start);
        ranks.dedup_by(|next, kept| {
            (next.start <= kept.end).then(|| kept.end = kept.end.max(next.end)).is_some()
        });
        let (trie, count) = (self.trie(), ranks.iter().map(ExactSizeIterator::len).sum());
        if count == 0 {
            return None;
        }
        if self.is_worth_listing(count) {
            let mut tokens = Vec::with_capacity(count);
            ranks.into_iter().for_each(|range| tokens.extend_from_slice(trie.tokens(range)));
            return Some(self.intern_set(TokenSet::Listed(tokens.into())));
        }
        let mut mask;
        if count < trie.token_count() as usize / 2 {
            mask = vec![0; self.vocabulary.mask_words()];
            ranks.into_iter().for_each(|range| set_bits(&mut mask, trie.tokens(range), true));
        } else {
            mask = self.every_text_token().to_vec();
            let mut gap_start = 0;
            for range in ranks.into_iter().chain(std::iter::once(trie.token_count()..0)) {
                set_bits(&mut mask, trie.tokens(gap_start..range.start), false);
                gap_start = range.end;
            }
        }
        Some(self.intern_set(TokenSet::Dense(mask.into())))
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
        let tokens: Vec<_> = ids.filter(|&token| self.vocabulary.has_token(token)).collect();
        let set = self.intern_set(if self.is_worth_listing(tokens.len()) {
            TokenSet::Listed(tokens.into())
        } else {
            let mut mask = vec![0; self.vocabulary.mask_words()];
            set_bits(&mut mask, &tokens, true);
            TokenSet::Dense(mask.into())
        });
        self.count_bytes(64 + size_of_val(&**ranges));
        self.range_sets.write().insert(TokenRanges::clone(ranges), set);
        set
    }
}
