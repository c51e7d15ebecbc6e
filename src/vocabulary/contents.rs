//! Masks of the short tokens by the bytes that they hold and by their length, from which those that
//! keep to a set of characters follow without a walk.

use super::trie::{count_chars, is_continuation};
use super::{Chars, TokenId, bytes_in};

pub(crate) struct Contents {
    /// By a character's first byte. A byte that no token holds has an empty mask.
    holding: Vec<Vec<u32>>,
    /// By the most characters. These leave out tokens that break UTF-8, unless it is by stopping early.
    up_to: Vec<Vec<u32>>,
}

impl Contents {
    /// Tokens of more than `short` characters are left out.
    pub(super) fn new(tokens: &[(TokenId, &[u8])], short: u32, words: usize) -> Self {
        let mut holding = vec![Vec::new(); 256];
        let mut up_to = vec![vec![0; words]; short as usize + 1];
        for &(token, text) in tokens {
            let is_broken = str::from_utf8(text).is_err_and(|error| error.error_len().is_some());
            let Some(mask) = up_to.get_mut(count_chars(text) as usize).filter(|_| !is_broken)
            else {
                continue;
            };
            let (word, bit) = (token as usize / 32, 1 << (token % 32));
            mask[word] |= bit;
            for &byte in text.iter().filter(|byte| !is_continuation(**byte)) {
                let mask = &mut holding[usize::from(byte)];
                mask.resize(words, 0);
                mask[word] |= bit;
            }
        }
        for count in 1..up_to.len() {
            let [shorter, mask] = &mut up_to[count - 1..=count] else { unreachable!() };
            mask.iter_mut().zip(shorter).for_each(|(word, more)| *word |= *more);
        }
        Self { holding, up_to }
    }

    /// The mask of the tokens that are made of `chars`.
    pub(crate) fn made_of(&self, chars: Chars) -> Vec<u32> {
        let mut mask = self.up_to[self.up_to.len() - 1].clone();
        let leads = bytes_in((!chars.leads).into()).map(|lead| lead + 0xC0);
        for byte in bytes_in(!chars.ascii).chain(leads) {
            let holding = &self.holding[usize::from(byte)];
            mask.iter_mut().zip(holding).for_each(|(word, others)| *word &= !others);
        }
        mask
    }

    /// The mask of the tokens of up to `count` characters, which is no more than a short one has.
    pub(crate) fn up_to(&self, count: u32) -> &[u32] {
        &self.up_to[count as usize]
    }
}
