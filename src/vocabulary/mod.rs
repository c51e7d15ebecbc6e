//! A tokenizer as the engine sees it: each token's bytes, and a trie over them.

mod alphabet;
mod chars;
mod contents;
#[cfg(feature = "loaders")]
mod loaders;
mod specials;
pub(crate) mod trie;

use std::fmt;
use std::sync::Arc;

pub(crate) use alphabet::{Alphabet, bytes_in};
pub(crate) use chars::Chars;
use contents::Contents;
#[cfg(feature = "loaders")]
pub use loaders::Tokenizer;
use trie::Trie;

use self::specials::SpecialNames;
use crate::error::{Error, Result};

/// A token's index in the logits.
pub type TokenId = u32;

/// What one token id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// Ordinary text, which need not be whole UTF-8. A token with no bytes is never allowed.
    Text(Vec<u8>),
    /// A control token with its name. It is masked unless a grammar names it.
    Special(String),
}

/// Splits text into tokens as the model saw it in training.
pub trait Encoder: Send + Sync {
    /// The tokens of `text` in the middle of an output, or `None` if it cannot be encoded.
    /// The caller checks that they spell `text`.
    fn encode(&self, text: &str) -> Option<Vec<TokenId>>;
}

/// What a vocabulary needs beside its tokens.
#[derive(Clone, Default)]
pub struct VocabularyOptions {
    /// The width of the logits, where it is more than the number of tokens.
    pub size: Option<usize>,
    /// The tokens that end an output.
    pub stop_tokens: Option<Vec<TokenId>>,
    /// Whether decoding drops a space that starts the first token, as SentencePiece does.
    pub drops_leading_space: bool,
    /// Tokens that decoding treats in some other way when they come first. They cannot start an
    /// output whose leading space is dropped.
    pub never_first: Vec<TokenId>,
    /// Encodes forced text. Without it, the longest token is taken at each point.
    pub encoder: Option<Arc<dyn Encoder>>,
}

/// The tokens of one model. Clones share their data.
#[derive(Clone)]
pub struct Vocabulary(Arc<Table>);

struct Table {
    /// Every text token's bytes, one after another.
    bytes: Vec<u8>,
    /// Where each token starts in `bytes`, and where the last one ends.
    starts: Vec<u32>,
    /// Sorted by id.
    specials: Vec<(TokenId, String)>,
    special_names: SpecialNames,
    stop_tokens: Vec<TokenId>,
    drops_leading_space: bool,
    never_first: Vec<TokenId>,
    encoder: Option<Arc<dyn Encoder>>,
    alphabet: Alphabet,
    trie: Trie,
    contents: Contents,
}

impl Vocabulary {
    const MAX_SIZE: usize = 1 << 24;
    const MAX_TOKEN_BYTES: usize = 1 << 12;

    /// Indexes `tokens`, which are in order of id.
    ///
    /// # Errors
    /// If `size` leaves out a token that is not special, or a stop token is out of range.
    pub fn new(
        tokens: impl IntoIterator<Item = Token>,
        options: VocabularyOptions,
    ) -> Result<Self> {
        let stop_tokens = options.stop_tokens.unwrap_or_default();
        let (mut bytes, mut starts, mut specials) = (Vec::new(), vec![0], Vec::new());
        for (id, token) in (0..).zip(tokens) {
            let is_past_logits = options.size.is_some_and(|size| id as usize >= size);
            match token {
                // Some tokenizers, such as Gemma 3's, end with image tokens that are never sampled.
                Token::Special(_) if is_past_logits => continue,
                Token::Text(text) if text.len() > Self::MAX_TOKEN_BYTES => {
                    let most = Self::MAX_TOKEN_BYTES;
                    return Err(Error::vocabulary(format!("token {id} is over {most} bytes long")));
                }
                Token::Text(text) => bytes.extend(text),
                Token::Special(name) => specials.push((id, name)),
            }
            let end = u32::try_from(bytes.len());
            starts.push(end.map_err(|_| Error::vocabulary("the tokens hold over 4 GB"))?);
        }
        let count = starts.len() - 1;
        let size = options.size.unwrap_or(count);
        if size == 0 || size < count || size > Self::MAX_SIZE {
            let (least, most) = (count.max(1), Self::MAX_SIZE);
            let message = format!("size is {size}, but must be from {least} to {most}");
            return Err(Error::vocabulary(message));
        }
        if let Some(token) = stop_tokens.iter().find(|&&token| token as usize >= size) {
            let message = format!("stop token {token} is outside the {size} tokens");
            return Err(Error::vocabulary(message));
        }
        starts.resize(size + 1, starts[count]);
        let text_of = |id: usize| &bytes[starts[id] as usize..starts[id + 1] as usize];
        let texts = (0..count).filter(|&id| !stop_tokens.contains(&(id as TokenId))).map(text_of);
        let alphabet = Alphabet::new(texts.filter(|text| text.len() == 1).map(|text| text[0]));
        let tokens = (0..count).map(|id| (id as TokenId, text_of(id)));
        let can_write = |text: &[u8]| match text {
            [] => false,
            [b' ', rest @ ..] if options.drops_leading_space => alphabet.can_write(rest),
            _ => alphabet.can_write(text),
        };
        let mut writable: Vec<_> = tokens.collect();
        writable.retain(|(_, text)| can_write(text));
        let trie = Trie::new(&writable);
        let contents = Contents::new(&writable, trie.reach[0], size.div_ceil(32));
        Ok(Self(Arc::new(Table {
            bytes,
            starts,
            special_names: SpecialNames::new(&specials),
            specials,
            stop_tokens,
            drops_leading_space: options.drops_leading_space,
            never_first: options
                .never_first
                .into_iter()
                .filter(|&id| (id as usize) < size)
                .collect(),
            encoder: options.encoder,
            alphabet,
            trie,
            contents,
        })))
    }

    /// The width of the logits.
    pub fn size(&self) -> usize {
        self.0.starts.len() - 1
    }

    /// The number of 32-bit words in one mask.
    pub fn mask_words(&self) -> usize {
        self.size().div_ceil(32)
    }

    /// The tokens that end an output, unless a matcher is given others.
    pub fn stop_tokens(&self) -> &[TokenId] {
        &self.0.stop_tokens
    }

    /// A token's text. It is empty for a special token, for padding and out of range.
    #[inline]
    pub fn token_bytes(&self, token: TokenId) -> &[u8] {
        match self.0.starts.get(token as usize..token as usize + 2) {
            Some(&[start, end]) => &self.0.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The special tokens with their names, in order of id.
    pub fn special_tokens(&self) -> &[(TokenId, String)] {
        &self.0.specials
    }

    /// The name of a special token.
    pub fn special_name(&self, token: TokenId) -> Option<&str> {
        let index = self.0.specials.binary_search_by_key(&token, |(id, _)| *id).ok()?;
        Some(&self.0.specials[index].1)
    }

    /// Whether decoding drops a space that starts the first token.
    pub fn drops_leading_space(&self) -> bool {
        self.0.drops_leading_space
    }

    pub(crate) fn special_names(&self) -> &SpecialNames {
        &self.0.special_names
    }

    pub(crate) fn never_first(&self) -> &[TokenId] {
        &self.0.never_first
    }

    pub(crate) fn encoder(&self) -> Option<&dyn Encoder> {
        self.0.encoder.as_deref()
    }

    /// What a token adds to the output, if it is text.
    #[inline]
    pub(crate) fn text_of(&self, token: TokenId, drops_space: bool) -> Option<&[u8]> {
        match self.token_bytes(token) {
            [] => None,
            [b' ', rest @ ..] if drops_space => Some(rest),
            text => Some(text),
        }
    }

    /// Whether `token` is text or a special token, and not padding.
    pub(crate) fn has_token(&self, token: TokenId) -> bool {
        !self.token_bytes(token).is_empty() || self.special_name(token).is_some()
    }

    #[inline]
    pub(crate) fn trie(&self) -> &Trie {
        &self.0.trie
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.0.contents
    }

    pub(crate) fn alphabet(&self) -> Alphabet {
        self.0.alphabet
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary")
            .field("size", &self.size())
            .field("stop_tokens", &self.stop_tokens())
            .finish_non_exhaustive()
    }
}
