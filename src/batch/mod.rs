//! One call for a whole step: fill a row for each sequence, apply the rows, accept the tokens.
//!
//! Every call checks its arguments before it changes anything. A matcher that fails does not keep
//! the others from being served.

mod apply;
mod draft;
mod pool;
mod rows;

pub use apply::{BF16_NEG_INFINITY, F16_NEG_INFINITY, apply_bitmask, apply_bitmasks};
pub use rows::Rows;

use crate::error::{Error, Result};
use crate::matcher::{Matcher, check_token};
use crate::vocabulary::TokenId;

/// Writes the mask of `matchers[i]` to row `rows[i]`, or to row `i` without `rows`. A sequence
/// with no matcher gets a row that allows everything.
///
/// # Errors
/// If a row is out of range, too short or given twice. If a matcher fails, its row allows nothing,
/// the other rows are filled, and the error is that of the first matcher to fail in the list.
pub fn fill_bitmasks(
    matchers: &mut [Option<&mut Matcher>],
    bitmask: Rows<&mut [u32]>,
    rows: Option<&[usize]>,
) -> Result<()> {
    matchers.iter().flatten().try_for_each(|matcher| check_width(matcher, bitmask.width()))?;
    let rows = match rows {
        Some(rows) => {
            check_count("rows", rows.len(), "matchers", matchers.len())?;
            bitmask.pick(rows.iter().copied())?
        }
        None => bitmask.pick(0..matchers.len())?,
    };
    let mut outcomes = vec![Ok(()); matchers.len()];
    pool::for_each(
        matchers.iter_mut().zip(rows).zip(&mut outcomes),
        |((matcher, row), outcome)| match matcher {
            Some(matcher) => *outcome = matcher.fill_bitmask(row).inspect_err(|_| row.fill(0)),
            None => row.fill(u32::MAX),
        },
    );
    outcomes.into_iter().collect()
}

/// Gives `tokens[i]` to `matchers[i]`, and says for each whether it was taken. A sequence with no
/// matcher takes any token. A matcher that fails takes none, and [`Matcher::error`] says why.
///
/// # Errors
/// If the lists differ in length, or a token is outside its matcher's vocabulary.
pub fn accept_tokens(
    matchers: &mut [Option<&mut Matcher>],
    tokens: &[TokenId],
) -> Result<Vec<bool>> {
    check_count("tokens", tokens.len(), "matchers", matchers.len())?;
    for (matcher, &token) in matchers.iter().zip(tokens) {
        matcher.as_ref().map_or(Ok(()), |matcher| check_token(matcher.vocabulary(), token))?;
    }
    let mut taken = vec![false; matchers.len()];
    pool::for_each(
        matchers.iter_mut().zip(tokens).zip(&mut taken),
        |((matcher, &token), taken)| {
            *taken = matcher.as_mut().is_none_or(|matcher| matcher.accept(token) == Ok(true));
        },
    );
    Ok(taken)
}

fn check_count(things: &str, count: usize, others: &str, expected: usize) -> Result<()> {
    if count != expected {
        return Err(Error::argument(format!("{count} {things} are given for {expected} {others}")));
    }
    Ok(())
}

fn check_width(matcher: &Matcher, width: usize) -> Result<()> {
    let needed = matcher.vocabulary().mask_words();
    if width < needed {
        return Err(Error::argument(format!("a row has {width} words, but a mask needs {needed}")));
    }
    Ok(())
}
