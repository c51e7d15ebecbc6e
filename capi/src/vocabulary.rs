//! `mw_vocabulary`.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use maskwright::{Encoder, Token, TokenId, Tokenizer, Vocabulary};

use crate::error::{Failure, Outcome, free, mw_result};
use crate::pointers::{answer, answer_list, array, mw_str, optional_array, read_options, required};

/// The tokens of one model.
pub struct mw_vocabulary(pub(crate) Vocabulary);

/// What one token id stands for.
#[repr(C)]
pub struct mw_token {
    /// Its index in the logits.
    pub id: u32,
    /// Whether it is a control token, which is masked unless a grammar names it.
    pub is_special: bool,
    /// Its bytes, which need not be whole UTF-8; or the name of a special token.
    pub text: mw_str,
}

/// Splits `text` into tokens as the model would see it in the middle of an output, with no special
/// token. Returns their number, or SIZE_MAX if it fails, and then no token is forced. It may run on
/// several threads at once, and must not throw or jump out.
pub type mw_encode_fn = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        text: mw_str,
        tokens: *mut u32,
        capacity: usize,
    ) -> usize,
>;

/// Options for a vocabulary.
#[repr(C)]
pub struct mw_vocabulary_options {
    /// sizeof(mw_vocabulary_options)
    pub struct_size: usize,
    /// The width of the logits, where it is more than the number of tokens.
    pub size: usize,
    /// The tokens that end an output. If null, the special tokens with the usual names, such as
    /// `</s>` and `<|im_end|>`.
    pub stop_tokens: *const u32,
    /// The length of `stop_tokens`.
    pub stop_token_count: usize,
    /// Tokens to add or replace, such as the special ones that a tiktoken file lacks.
    pub added_tokens: *const mw_token,
    /// The length of `added_tokens`.
    pub added_token_count: usize,
    /// Whether decoding drops a space that starts the first token, as SentencePiece does. A
    /// tokenizer's file says so itself.
    pub drops_leading_space: bool,
    /// The regex of a tiktoken encoding, to encode forced text as that does.
    pub pattern: mw_str,
    /// Encodes forced text. Without it or a tokenizer's file, the longest token is taken each time.
    pub encode: mw_encode_fn,
    /// Passed to `encode` and `release`.
    pub user_data: *mut c_void,
    /// Called once, on any thread, when the last handle that needs `user_data` is freed, or before a
    /// call that fails returns. It is not called if `struct_size` is refused.
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

/// The caller's encoder, and its data until that is released.
struct Callbacks {
    encode: mw_encode_fn,
    user_data: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: the header says that both functions may be called on any thread.
unsafe impl Send for Callbacks {}
// SAFETY: the header says that `encode` may run on several threads at once.
unsafe impl Sync for Callbacks {}

impl Encoder for Callbacks {
    fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        // Every token spells at least one byte.
        let mut tokens = vec![0; text.len()];
        // SAFETY: the buffer has the capacity given, and `user_data` is not yet released.
        let count = unsafe {
            self.encode?(self.user_data, mw_str::lend(text), tokens.as_mut_ptr(), tokens.len())
        };
        tokens.get(..count).map(<[_]>::to_vec)
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this is the last use of `user_data`.
            unsafe { release(self.user_data) }
        }
    }
}

fn add_tokens(tokenizer: &mut Tokenizer, tokens: &[mw_token]) -> Outcome {
    for &mw_token { id, is_special, ref text } in tokens {
        let token = if is_special {
            Token::Special(text.text("text")?.into())
        } else {
            Token::Text(text.bytes("text")?.into())
        };
        tokenizer.set_token(id, token)?;
    }
    Ok(())
}

/// # Safety
/// `options` follows the header's rules.
unsafe fn construct(
    options: *const mw_vocabulary_options,
    out: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
    read: impl FnOnce() -> Outcome<Tokenizer>,
) -> mw_result {
    // SAFETY: it is an option struct.
    let options = unsafe { read_options(options, "options") }.map(|options| {
        // Owned before anything else can fail, so that the data is always released.
        let mw_vocabulary_options { encode, user_data, release, .. } = options;
        (options, Callbacks { encode, user_data, release })
    });
    answer(out, move || {
        let (options, callbacks) = options?;
        // SAFETY: the header's rules.
        let (added, stop_tokens) = unsafe {
            (
                array(options.added_tokens, options.added_token_count, "added_tokens")?,
                optional_array(options.stop_tokens, options.stop_token_count, "stop_tokens")?,
            )
        };
        let mut tokenizer = read()?;
        add_tokens(&mut tokenizer, added)?;
        if let Some(pattern) = options.pattern.optional_text("pattern")? {
            tokenizer.merge_by_rank(pattern);
        }
        if callbacks.encode.is_some() {
            tokenizer.options.encoder = Some(Arc::new(callbacks));
        }
        if let Some(stop_tokens) = stop_tokens {
            tokenizer.options.stop_tokens = Some(stop_tokens.to_vec());
        }
        tokenizer.options.size = Some(options.size).filter(|&size| size > 0);
        tokenizer.options.drops_leading_space |= options.drops_leading_space;
        Ok(Box::new(mw_vocabulary(tokenizer.into_vocabulary()?)))
    })
}

/// Reads a Hugging Face `tokenizer.json`, a Mistral `tekken.json`, a SentencePiece model or a
/// tiktoken file of ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_file(
    path: mw_str,
    options: *const mw_vocabulary_options,
    out: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> mw_result {
    let read = || {
        let path = path.text("path")?;
        let contents = std::fs::read(path).map_err(|error| {
            Failure::new(mw_result::MW_ERROR_VOCABULARY, &format!("cannot read {path}: {error}"))
        })?;
        Ok(Tokenizer::read(&contents)?)
    };
    // SAFETY: the header's rules.
    unsafe { construct(options, out, read) }
}

/// As mw_vocabulary_from_file, from the bytes of the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_memory(
    contents: mw_str,
    options: *const mw_vocabulary_options,
    out: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> mw_result {
    let read = || Ok(Tokenizer::read(contents.bytes("contents")?)?);
    // SAFETY: the header's rules.
    unsafe { construct(options, out, read) }
}

/// Indexes `tokens`, which may come in any order. An id that is left out is never allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_from_tokens(
    tokens: *const mw_token,
    token_count: usize,
    options: *const mw_vocabulary_options,
    out: Option<&mut MaybeUninit<Box<mw_vocabulary>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe {
        construct(options, out, || {
            let mut tokenizer = Tokenizer::default();
            add_tokens(&mut tokenizer, array(tokens, token_count, "tokens")?)?;
            Ok(tokenizer)
        })
    }
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_free(vocabulary: Option<Box<mw_vocabulary>>) {
    free(vocabulary);
}

pub(crate) fn get(vocabulary: Option<&mw_vocabulary>) -> Outcome<&Vocabulary> {
    Ok(&required(vocabulary, "vocabulary")?.0)
}

/// The width of the logits.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_size(
    vocabulary: Option<&mw_vocabulary>,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    answer(out, || Ok(get(vocabulary)?.size()))
}

/// The number of 32-bit words in one mask. Token `t` is bit `t % 32` of word `t / 32`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_mask_words(
    vocabulary: Option<&mw_vocabulary>,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    answer(out, || Ok(get(vocabulary)?.mask_words()))
}

/// Whether decoding drops a space that starts the first token.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_drops_leading_space(
    vocabulary: Option<&mw_vocabulary>,
    out: Option<&mut MaybeUninit<bool>>,
) -> mw_result {
    answer(out, || Ok(get(vocabulary)?.drops_leading_space()))
}

/// What `id` stands for. The text is empty for padding, and valid until this handle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_vocabulary_token(
    vocabulary: Option<&mw_vocabulary>,
    id: u32,
    out: Option<&mut MaybeUninit<mw_token>>,
) -> mw_result {
    answer(out, || {
        let vocabulary = get(vocabulary)?;
        if id as usize >= vocabulary.size() {
            return Err(Failure::argument("id", &format!("is {id}, outside the vocabulary")));
        }
        let name = vocabulary.special_name(id);
        let text = mw_str::lend(name.map_or(vocabulary.token_bytes(id), str::as_bytes));
        Ok(mw_token { id, is_special: name.is_some(), text })
    })
}

/// The tokens that end an output, unless a matcher is given others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_stop_tokens(
    vocabulary: Option<&mw_vocabulary>,
    out: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, || Ok(get(vocabulary)?.stop_tokens().to_vec())) }
}

/// The ids of the special tokens, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_vocabulary_special_tokens(
    vocabulary: Option<&mw_vocabulary>,
    out: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    let ids = || Ok(get(vocabulary)?.special_tokens().iter().map(|(id, _)| *id).collect());
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, ids) }
}
