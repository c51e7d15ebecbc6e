//! Calls that work on many rows: batches, drafts, and masks applied to logits.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use maskwright::{BF16_NEG_INFINITY, F16_NEG_INFINITY, Matcher, Rows};

use crate::error::{Failure, Outcome, call, mw_result};
use crate::matcher::{lock, mw_matcher};
use crate::pointers::{answer, array, array_mut, choose, optional_array};

/// Masks in the caller's memory, one a row.
#[repr(C)]
pub struct mw_bitmask {
    /// The first word of the first row.
    data: *mut u32,
    /// The number of rows.
    rows: usize,
    /// The words in a row.
    width: usize,
    /// The words from one row's start to the next, or 0 for `width`.
    stride: usize,
}

/// The type of a logit.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum mw_dtype {
    /// float
    MW_DTYPE_F32 = 0,
    /// IEEE 754 half precision.
    MW_DTYPE_F16 = 1,
    /// bfloat16
    MW_DTYPE_BF16 = 2,
    /// double
    MW_DTYPE_F64 = 3,
}

/// Logits in the caller's CPU memory, one sequence a row.
#[repr(C)]
pub struct mw_logits {
    /// The first logit of the first row.
    data: *mut c_void,
    /// The number of rows.
    rows: usize,
    /// The logits in a row.
    width: usize,
    /// The logits from one row's start to the next, or 0 for `width`.
    stride: usize,
    /// An mw_dtype.
    dtype: u32,
}

/// The rows of the buffer that `take` makes, given its length.
fn lay_out<B: AsRef<[T]>, T>(
    [rows, width, stride]: [usize; 3],
    take: impl FnOnce(usize) -> Outcome<B>,
) -> Outcome<Rows<B>> {
    let stride = if stride == 0 { width } else { stride };
    let length =
        rows.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(width));
    Ok(Rows::strided(take(length)?, rows, width, stride)?)
}

impl mw_bitmask {
    fn read(&self) -> Outcome<Rows<&[u32]>> {
        // SAFETY: only the caller makes one, under the header's rules.
        let take = |length| unsafe { array(self.data, length, "bitmask") };
        lay_out([self.rows, self.width, self.stride], take)
    }

    fn write(&mut self) -> Outcome<Rows<&mut [u32]>> {
        // SAFETY: only the caller makes one, under the header's rules.
        let take = |length| unsafe { array_mut(self.data, length, "bitmask") };
        lay_out([self.rows, self.width, self.stride], take)
    }
}

impl mw_logits {
    /// `T` is as large as an element.
    fn apply<T>(&self, bitmask: &mw_bitmask, rows: Option<&[usize]>, banned: T) -> Outcome
    where
        T: Copy + Send + Sync,
    {
        // SAFETY: only the caller makes one, under the header's rules.
        let take = |length| unsafe { array_mut(self.data.cast::<T>(), length, "logits") };
        let logits = lay_out([self.rows, self.width, self.stride], take)?;
        Ok(maskwright::apply_bitmasks(logits, bitmask.read()?, rows, banned)?)
    }
}

fn with_matchers<T>(
    matchers: &[Option<&mw_matcher>],
    body: impl FnOnce(&mut [Option<&mut Matcher>]) -> maskwright::Result<T>,
) -> Outcome<T> {
    let locks = matchers.iter().map(|&matcher| matcher.map(|_| lock(matcher)).transpose());
    let mut locks = locks.collect::<Outcome<Vec<_>>>()?;
    Ok(body(&mut locks.iter_mut().map(Option::as_deref_mut).collect::<Vec<_>>())?)
}

/// Writes the mask of `matchers[i]` to row `rows[i]`, or to row `i` if `rows` is null. A null
/// matcher gets a row that allows everything. A long batch is shared with a few private threads.
///
/// If a matcher fails, its row allows nothing, the other rows are filled, and the result is that of
/// the first to fail. mw_matcher_error tells which did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_fill_bitmasks(
    matchers: *const Option<&mw_matcher>,
    count: usize,
    mut bitmask: mw_bitmask,
    rows: *const usize,
) -> mw_result {
    call(|| {
        // SAFETY: the header's rules.
        let (matchers, rows) =
            unsafe { (array(matchers, count, "matchers")?, optional_array(rows, count, "rows")?) };
        let bitmask = bitmask.write()?;
        with_matchers(matchers, |matchers| maskwright::fill_bitmasks(matchers, bitmask, rows))
    })
}

/// Gives `tokens[i]` to `matchers[i]`, and sets `out[i]` to whether it was taken. A null matcher
/// takes any token. One that fails takes none, and mw_matcher_error says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_accept_tokens(
    matchers: *const Option<&mw_matcher>,
    tokens: *const u32,
    count: usize,
    out: *mut MaybeUninit<bool>,
) -> mw_result {
    call(|| {
        // SAFETY: the header's rules.
        let (matchers, tokens, out) = unsafe {
            (
                array(matchers, count, "matchers")?,
                array(tokens, count, "tokens")?,
                array_mut(out, count, "out")?,
            )
        };
        let taken =
            with_matchers(matchers, |matchers| maskwright::accept_tokens(matchers, tokens))?;
        out.write_copy_of_slice(&taken);
        Ok(())
    })
}

/// Writes the present mask to `first_row`, and the mask after each of `tokens` to the rows that
/// follow. Says how many tokens are allowed; the rows after the others allow everything. The
/// matcher is left as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_draft(
    matcher: Option<&mw_matcher>,
    tokens: *const u32,
    token_count: usize,
    mut bitmask: mw_bitmask,
    first_row: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    answer(out, || {
        // SAFETY: the header's rules.
        let tokens = unsafe { array(tokens, token_count, "tokens") }?;
        Ok(lock(matcher)?.fill_draft(tokens, bitmask.write()?, first_row)?)
    })
}

/// Writes the present mask to `first_row`, and the mask after node `i` of a tree of drafts to row
/// `first_row + 1 + i`. Node `i` is `tokens[i]`, and follows the earlier node `parents[i]`, or the
/// present state if that is -1. Sets `out[i]` to whether the node's path is allowed; the rows of
/// the others allow everything. The matcher is left as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_draft_tree(
    matcher: Option<&mw_matcher>,
    tokens: *const u32,
    parents: *const i32,
    count: usize,
    mut bitmask: mw_bitmask,
    first_row: usize,
    out: *mut MaybeUninit<bool>,
) -> mw_result {
    call(|| {
        // SAFETY: the header's rules.
        let (tokens, parents, out) = unsafe {
            (
                array(tokens, count, "tokens")?,
                array(parents, count, "parents")?,
                array_mut(out, count, "out")?,
            )
        };
        let parent = |&parent| match parent {
            -1 => Ok(None),
            0.. => Ok(Some(parent as usize)),
            _ => Err(Failure::argument("parents", "holds a number below -1")),
        };
        let parents = parents.iter().map(parent).collect::<Outcome<Vec<_>>>()?;
        let allowed =
            lock(matcher)?.fill_draft_tree(tokens, &parents, bitmask.write()?, first_row)?;
        out.write_copy_of_slice(&allowed);
        Ok(())
    })
}

/// Sets to minus infinity each logit in row `r` whose bit in row `r` of the bitmask is clear or
/// missing, for each `r` in `rows`, or for every row of the logits if `rows` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_apply_bitmask(
    logits: mw_logits,
    bitmask: mw_bitmask,
    rows: *const usize,
    row_count: usize,
) -> mw_result {
    use mw_dtype::*;
    call(|| {
        // SAFETY: the header's rules.
        let rows = unsafe { optional_array(rows, row_count, "rows") }?;
        let dtypes = [MW_DTYPE_F32, MW_DTYPE_F16, MW_DTYPE_BF16, MW_DTYPE_F64]
            .map(|dtype| (dtype as u32, dtype));
        match choose(logits.dtype, dtypes, "dtype")? {
            MW_DTYPE_F32 => logits.apply(&bitmask, rows, f32::NEG_INFINITY),
            MW_DTYPE_F16 => logits.apply(&bitmask, rows, F16_NEG_INFINITY),
            MW_DTYPE_BF16 => logits.apply(&bitmask, rows, BF16_NEG_INFINITY),
            MW_DTYPE_F64 => logits.apply(&bitmask, rows, f64::NEG_INFINITY),
        }
    })
}
