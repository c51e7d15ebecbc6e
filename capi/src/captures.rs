//! `mw_captures`.

use std::mem::MaybeUninit;

use crate::error::{free, mw_result};
use crate::matcher::{lock, mw_matcher};
use crate::pointers::{answer, answer_list, mw_str, required};

/// What a matcher's `capture` rules had matched at one moment.
pub struct mw_captures(Vec<(String, Vec<u8>)>);

/// One match of a `capture` rule.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_capture {
    /// The capture's name.
    pub name: mw_str,
    /// The bytes that it matched.
    pub text: mw_str,
}

/// Parses the output again to find its captures. If that hits a limit, the matcher does not fail.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_captures(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<Box<mw_captures>>>,
) -> mw_result {
    answer(out, || Ok(Box::new(mw_captures(lock(matcher)?.captures()?))))
}

/// The captures in the order in which their rules ended, valid until this handle is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_captures_list(
    captures: Option<&mw_captures>,
    out: *mut mw_capture,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    let lend =
        |(name, text): &(_, _)| mw_capture { name: mw_str::lend(name), text: mw_str::lend(text) };
    let list = || Ok(required(captures, "captures")?.0.iter().map(lend).collect());
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, list) }
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_captures_free(captures: Option<Box<mw_captures>>) {
    free(captures);
}
