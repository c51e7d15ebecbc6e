//! `mw_matcher`.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, TryLockError};

use maskwright::{Matcher, MatcherOptions};

use crate::compiler::mw_compiled_grammar;
use crate::error::{Failure, Outcome, call, free, mw_result};
use crate::pointers::{
    answer, answer_list, array, array_mut, mw_str, optional_array, read_options, required,
};
use crate::vocabulary::mw_vocabulary;

/// Where one sequence is in a grammar. It takes one call at a time.
pub struct mw_matcher(Mutex<Matcher>);

impl mw_matcher {
    fn new(matcher: Matcher) -> Box<Self> {
        Box::new(Self(Mutex::new(matcher)))
    }
}

/// Never waits, so a matcher that is given twice in a batch is an error and not a deadlock.
#[inline]
pub(crate) fn lock(matcher: Option<&mw_matcher>) -> Outcome<MutexGuard<'_, Matcher>> {
    required(matcher, "matcher")?.0.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => {
            Failure::new(mw_result::MW_ERROR_BUSY, "the matcher is already in use")
        }
        TryLockError::Poisoned(_) => {
            Failure::new(mw_result::MW_ERROR_PANIC, "the matcher met an internal error earlier")
        }
    })
}

/// Options for a matcher.
#[repr(C)]
pub struct mw_matcher_options {
    /// sizeof(mw_matcher_options)
    pub struct_size: usize,
    /// The tokens that end an output. If null, those of the vocabulary.
    pub stop_tokens: *const u32,
    /// The length of `stop_tokens`.
    pub stop_token_count: usize,
    /// Whether a space that starts the first token is text, though the vocabulary drops it.
    pub keep_leading_space: bool,
    /// Guarantees a complete output within so many tokens, the stop token included. 0 is no budget.
    pub max_tokens: usize,
}

/// Starts a sequence. A budget that is too small for any output is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_new(
    compiled: Option<&mw_compiled_grammar>,
    options: *const mw_matcher_options,
    out: Option<&mut MaybeUninit<Box<mw_matcher>>>,
) -> mw_result {
    answer(out, || {
        // SAFETY: it is an option struct.
        let options = unsafe { read_options(options, "options") }?;
        // SAFETY: the header's rules.
        let stop_tokens = unsafe {
            optional_array(options.stop_tokens, options.stop_token_count, "stop_tokens")
        }?;
        let options = MatcherOptions {
            stop_tokens: stop_tokens.map(<[_]>::to_vec),
            max_tokens: Some(options.max_tokens).filter(|&budget| budget > 0),
            keep_leading_space: options.keep_leading_space,
        };
        Ok(mw_matcher::new(required(compiled, "compiled")?.0.matcher_with(&options)?))
    })
}

/// A matcher in the same state, with the same history, that goes its own way.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_fork(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<Box<mw_matcher>>>,
) -> mw_result {
    answer(out, || Ok(mw_matcher::new(lock(matcher)?.fork())))
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_free(matcher: Option<Box<mw_matcher>>) {
    free(matcher);
}

/// Sets the bit of each token that may come next, and clears all other bits of the `words` words.
/// They must be at least mw_vocabulary_mask_words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_bitmask(
    matcher: Option<&mw_matcher>,
    mask: *mut u32,
    words: usize,
) -> mw_result {
    // SAFETY: the header's rules.
    call(|| Ok(lock(matcher)?.fill_bitmask(unsafe { array_mut(mask, words, "mask") }?)?))
}

/// Takes `token` if the mask allows it, and says whether it did. If not, the state is as it was.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_accept(
    matcher: Option<&mw_matcher>,
    token: u32,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.accept(token)?))
}

/// How many of `tokens` would be accepted, one after another. Changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_validate(
    matcher: Option<&mw_matcher>,
    tokens: *const u32,
    token_count: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    answer(out, || Ok(lock(matcher)?.validate(unsafe { array(tokens, token_count, "tokens") }?)?))
}

/// How many of `bytes`, which need not be UTF-8, may come next. Changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_validate_bytes(
    matcher: Option<&mw_matcher>,
    bytes: mw_str,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.validate_bytes(bytes.bytes("bytes")?)?))
}

/// Takes back the last `count` tokens, a stop token included.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_rollback(matcher: Option<&mw_matcher>, count: usize) -> mw_result {
    call(|| Ok(lock(matcher)?.rollback(count)?))
}

/// Takes back every token.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_reset(matcher: Option<&mw_matcher>) -> mw_result {
    call(|| lock(matcher).map(|mut matcher| matcher.reset()))
}

/// Fails as the matcher did, if it has hit a limit.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_error(matcher: Option<&mw_matcher>) -> mw_result {
    call(|| lock(matcher)?.error().map_or(Ok(()), |error| Err(error.clone().into())))
}

/// Whether the output is complete, so that a stop token is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_can_stop(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.can_stop()))
}

/// Whether a stop token has been accepted.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_stopped(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.is_stopped()))
}

/// Whether the budget removed a token that would have continued the value being written.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_was_cut_short(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.was_cut_short()))
}

/// Whether the next mask is known already, so that filling it is only a copy.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_mask_cached(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(lock(matcher)?.is_mask_cached()))
}

/// Tokens that can be accepted without asking the model. Changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_forced_tokens(
    matcher: Option<&mw_matcher>,
    out: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, || Ok(lock(matcher)?.forced_tokens()?)) }
}

/// The bytes that every output goes on with. They may end inside a character. Changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_forced_bytes(
    matcher: Option<&mw_matcher>,
    out: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out.cast(), capacity, count, || Ok(lock(matcher)?.forced_bytes()?)) }
}

/// The bytes of which one may follow, once `after` is added to the output. Changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_next_bytes(
    matcher: Option<&mw_matcher>,
    after: mw_str,
    out: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe {
        answer_list(out.cast(), capacity, count, || {
            Ok(lock(matcher)?.next_bytes(after.bytes("after")?)?)
        })
    }
}

/// The tokens that have been accepted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_tokens(
    matcher: Option<&mw_matcher>,
    out: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, || Ok(lock(matcher)?.tokens().to_vec())) }
}

/// The text of the tokens that have been accepted. It may end inside a character.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_output(
    matcher: Option<&mw_matcher>,
    out: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out.cast(), capacity, count, || Ok(lock(matcher)?.output().to_vec())) }
}

/// The tokens that end this output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_stop_tokens(
    matcher: Option<&mw_matcher>,
    out: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, || Ok(lock(matcher)?.stop_tokens().to_vec())) }
}

/// A new handle to the matcher's vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_vocabulary(
    matcher: Option<&mw_matcher>,
    out: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> mw_result {
    answer(out, || Ok(Box::new(mw_vocabulary(lock(matcher)?.vocabulary().clone()))))
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use maskwright::{Compiler, Grammar, Token, Vocabulary, VocabularyOptions};

    use super::*;
    use crate::error::mw_last_error;

    /// C has no way to cause a panic, so this one is staged.
    #[test]
    fn a_panic_becomes_a_code_and_spoils_one_matcher() {
        let tokens = [Token::Text(b"a".into()), Token::Special("</s>".into())];
        let options = VocabularyOptions { stop_tokens: Some(vec![1]), ..Default::default() };
        let compiler = Compiler::new(&Vocabulary::new(tokens, options).unwrap());
        let compiled = compiler.compile(&Grammar::regex("a+").unwrap()).unwrap();
        let [spoilt, other] = [(); 2].map(|()| mw_matcher::new(compiled.matcher().unwrap()));

        let code = call(|| lock(Some(&spoilt)).map(|_held| panic!("staged")));
        assert_eq!(code, mw_result::MW_ERROR_PANIC);
        // SAFETY: the call above failed, and none has since.
        let message = unsafe { CStr::from_ptr((*mw_last_error()).message) };
        assert_eq!(message, c"internal error: staged");
        assert_eq!(mw_matcher_reset(Some(&spoilt)), mw_result::MW_ERROR_PANIC);
        assert_eq!(mw_matcher_reset(Some(&other)), mw_result::MW_OK);
    }
}
