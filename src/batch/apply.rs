//! Applies masks to logits in CPU memory.

use multiversion::multiversion;

use super::{Rows, pool};
use crate::error::Result;

/// The bits of minus infinity in float16, for logits that are held as `u16`.
pub const F16_NEG_INFINITY: u16 = 0xfc00;
/// The bits of minus infinity in bfloat16, for logits that are held as `u16`.
pub const BF16_NEG_INFINITY: u16 = 0xff80;

/// Sets the logit of each token that `mask` does not allow to `banned`, normally minus infinity.
/// Logits past the end of the mask are padding, and are not allowed.
pub fn apply_bitmask<T: Copy>(logits: &mut [T], mask: &[u32], banned: T) {
    let (covered, padding) = logits.split_at_mut(logits.len().min(mask.len().saturating_mul(32)));
    let (groups, last_group) = covered.as_chunks_mut::<32>();
    let (words, last_word) = mask.split_at(groups.len());
    apply_words(groups, words, banned);
    if let Some(&word) = last_word.first() {
        apply_word(last_group, word, banned);
    }
    padding.fill(banned);
}

/// Applies row `r` of `bitmask` to row `r` of `logits`, for each `r` in `rows`, or for every row of
/// the logits without `rows`.
///
/// # Errors
/// If a row is out of range or given twice. Nothing is changed then.
pub fn apply_bitmasks<T: Copy + Send + Sync>(
    logits: Rows<&mut [T]>,
    bitmask: Rows<&[u32]>,
    rows: Option<&[usize]>,
    banned: T,
) -> Result<()> {
    let rows = rows.map_or_else(|| (0..logits.count()).collect(), <[usize]>::to_vec);
    let masks = rows.iter().map(|&row| bitmask.get(row)).collect::<Result<Vec<_>>>()?;
    let jobs = logits.pick(rows)?.into_iter().zip(masks);
    pool::for_each(jobs, |(logits, mask)| apply_bitmask(logits, mask, banned));
    Ok(())
}

/// Most words allow nothing or everything. A plain write, or none, spares reading their logits from
/// memory. Sorting the words first keeps mispredicted branches from stalling the writes.
#[multiversion(targets = "simd")]
fn apply_words<T: Copy>(groups: &mut [[T; 32]], words: &[u32], banned: T) {
    for (groups, words) in groups.chunks_mut(64).zip(words.chunks(64)) {
        let (mut empty, mut not_full) = (0, 0);
        for (index, &word) in words.iter().enumerate() {
            empty |= u64::from(word == 0) << index;
            not_full |= u64::from(word != u32::MAX) << index;
        }
        for index in set_bits(empty) {
            groups[index] = [banned; 32];
        }
        for index in set_bits(not_full & !empty) {
            apply_word(&mut groups[index], words[index], banned);
        }
    }
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

#[inline(always)]
fn apply_word<T: Copy>(logits: &mut [T], word: u32, banned: T) {
    for (bit, logit) in logits.iter_mut().enumerate() {
        *logit = if word & (1 << bit) == 0 { banned } else { *logit };
    }
}
