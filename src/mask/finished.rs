//! A finished mask: a few shared sets and a short list, so that writing it is one copy and some bits.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Index;
use super::token_set::{SetId, TokenSet, set_bits};
use crate::vocabulary::TokenId;

/// The tokens that a parse allows, stop tokens aside.
#[derive(Default)]
pub(crate) struct Mask {
    sets: SmallVec<[SetId; 4]>,
    /// Their union, once it has been worth making.
    whole: OnceLock<SetId>,
    pub(super) tokens: SmallVec<[TokenId; 12]>,
    /// Tokens that may be allowed, depending on what the output holds.
    pub(crate) doubtful: Vec<TokenId>,
    /// Whether an edge takes whole tokens, which may be stop tokens.
    pub(crate) takes_tokens: bool,
}

impl Mask {
    /// Takes `sets`, or their union if it is common.
    pub(super) fn share(&mut self, sets: &[SetId], index: &Index) {
        match (sets.len() > 1).then(|| index.joined(sets)).flatten() {
            Some(whole) => self.sets.push(whole),
            None => self.sets.extend_from_slice(sets),
        }
    }

    /// Overwrites `row`, which is one mask long.
    #[inline]
    pub(crate) fn write(&self, index: &Index, row: &mut [u32]) {
        match *self.sets {
            [] => row.fill(0),
            [only] => index.token_set(only).copy_to(row),
            _ => self.write_several(index, row),
        }
        set_bits(row, &self.tokens, true);
    }

    fn write_several(&self, index: &Index, row: &mut [u32]) {
        if let Some(&whole) = self.whole.get() {
            return index.token_set(whole).copy_to(row);
        }
        let first = self
            .sets
            .iter()
            .copied()
            .max_by_key(|&set| index.token_set(set).write_cost())
            .unwrap_or(self.sets[0]);
        index.token_set(first).copy_to(row);
        let others = self.sets.iter().filter(|&&set| set != first).map(|&set| index.token_set(set));
        let cost: usize = others.inspect(|set| set.add_to(row)).map(TokenSet::write_cost).sum();
        // Each costly write counts as a sighting of the union.
        if cost > row.len() / 32
            && let Some(whole) = index.joined(&self.sets)
        {
            self.whole.get_or_init(|| whole);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.tokens.is_empty() && self.doubtful.is_empty()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        size_of::<Self>() + 4 * (self.sets.len() + self.tokens.len() + self.doubtful.capacity())
    }
}
