//! A finished mask: a few shared sets and a short list, so that writing it is one copy and some bits.

use smallvec::SmallVec;

use super::Index;
use super::token_set::{SetId, TokenSet, set_bits};
use crate::vocabulary::TokenId;

/// The tokens that a parse allows, stop tokens aside.
#[derive(Default)]
pub(crate) struct Mask {
    /// A dense set, if there is one, comes first.
    sets: SmallVec<[SetId; 4]>,
    pub(super) tokens: SmallVec<[TokenId; 12]>,
    /// Tokens that may be allowed, depending on what the output holds.
    pub(crate) doubtful: Vec<TokenId>,
    /// Whether an edge takes whole tokens, which may be stop tokens.
    pub(crate) takes_tokens: bool,
}

impl Mask {
    /// Takes `sets` in the form that is quickest to write.
    pub(super) fn share(&mut self, sets: &mut SmallVec<[SetId; 32]>, index: &Index) {
        sets.sort_unstable();
        sets.dedup();
        if let Some(whole) = (sets.len() > 1).then(|| index.joined(sets)).flatten() {
            return self.sets.push(whole);
        }
        if let Some(dense) =
            sets.iter().position(|&set| matches!(index.token_set(set), TokenSet::Dense(_)))
        {
            sets.swap(0, dense);
        }
        self.sets.extend_from_slice(sets);
    }

    /// Overwrites `row`, which is one mask long.
    #[inline]
    pub(crate) fn write(&self, index: &Index, row: &mut [u32]) {
        let mut sets = self.sets.iter().map(|&set| index.token_set(set)).peekable();
        match sets.next_if(|set| matches!(set, TokenSet::Dense(_))) {
            Some(TokenSet::Dense(words)) => row.copy_from_slice(words),
            _ => row.fill(0),
        }
        sets.for_each(|set| set.add_to(row));
        set_bits(row, &self.tokens, true);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.tokens.is_empty() && self.doubtful.is_empty()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        size_of::<Self>() + 4 * (self.sets.len() + self.tokens.len() + self.doubtful.capacity())
    }
}
