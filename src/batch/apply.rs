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

/// A branch for each word would be mispredicted on real masks, so only whole runs are skipped.
#[multiversion(targets = "simd")]
fn apply_words<T: Copy>(groups: &mut [[T; 32]], words: &[u32], banned: T) {
    const RUN: usize = 8;
    for (groups, words) in groups.chunks_mut(RUN).zip(words.chunks(RUN)) {
        if words.iter().fold(u32::MAX, |all, word| all & word) != u32::MAX {
            for (group, &word) in groups.iter_mut().zip(words) {
                apply_word(group, word, banned);
            }
        }
    }
}

#[inline(always)]
fn apply_word<T: Copy>(logits: &mut [T], word: u32, banned: T) {
    for (bit, logit) in logits.iter_mut().enumerate() {
        *logit = if word & (1 << bit) == 0 { banned } else { *logit };
    }
}
