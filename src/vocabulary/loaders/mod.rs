//! Reads tokenizers as their makers save them.
//!
//! Each loader works out the bytes of every token at once. What splits text into tokens is needed
//! only for forced tokens, so a loader leaves a recipe for it and it is built on first use.

mod byte_level;
mod encoder;
mod huggingface;
mod sentencepiece;
mod tiktoken;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::{Token, TokenId, Vocabulary, VocabularyOptions};
use crate::error::{Error, Result};

/// What models call the tokens that end an output. A `tokenizer.json` does not say which they are.
const USUAL_STOP_NAMES: &[&str] = &[
    "</s>",
    "<eos>",
    "<end_of_turn>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|eot|>",
    "<|eot_id|>",
    "<|im_end|>",
    "<|return|>",
    "<|END_OF_TURN_TOKEN|>",
    "<｜end▁of▁sentence｜>",
];

/// A tokenizer that has been read, and can be amended before it becomes a [`Vocabulary`].
///
/// ```no_run
/// let contents = std::fs::read("tokenizer.json")?;
/// let vocabulary = maskwright::Tokenizer::read(&contents)?.into_vocabulary()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Tokenizer {
    tokens: Vec<Token>,
    /// What the file says beside its tokens. Set the size and the stop tokens here.
    pub options: VocabularyOptions,
}

impl Tokenizer {
    /// Reads the contents of a Hugging Face `tokenizer.json`, a Mistral `tekken.json`, a
    /// SentencePiece model or a tiktoken file of ranks.
    ///
    /// # Errors
    /// If it is none of those, or if a token's bytes depend on its neighbours, as in WordPiece.
    pub fn read(contents: &[u8]) -> Result<Self> {
        let text = str::from_utf8(contents).map(|text| text.trim_start_matches('\u{feff}'));
        match text {
            Ok(text) if text.trim_start().starts_with('{') => {
                let keys: BTreeMap<String, IgnoredAny> = parse_json(text)?;
                if keys.contains_key("model") {
                    huggingface::read(text)
                } else if keys.contains_key("vocab") && keys.contains_key("config") {
                    tiktoken::read_tekken(text)
                } else {
                    Err(not_a_tokenizer())
                }
            }
            Ok(text) => tiktoken::read_ranks(text),
            Err(_) => sentencepiece::read(contents),
        }
    }

    /// Adds or replaces a token. Ids that are never set are never allowed.
    ///
    /// # Errors
    /// If `id` is past the largest vocabulary.
    pub fn set_token(&mut self, id: TokenId, token: Token) -> Result<()> {
        let index = id as usize;
        if index >= Vocabulary::MAX_SIZE {
            let most = Vocabulary::MAX_SIZE;
            return Err(Error::vocabulary(format!("token id {id} is not below {most}")));
        }
        if index >= self.tokens.len() {
            self.tokens.resize(index + 1, Token::Text(Vec::new()));
        }
        self.tokens[index] = token;
        Ok(())
    }

    /// Encodes forced text as tiktoken does: cut by the regex `pattern`, then merged in order of id.
    pub fn merge_by_rank(&mut self, pattern: &str) {
        self.options.encoder = Some(tiktoken::encoder(self.tokens.clone(), pattern.to_owned()));
    }

    /// The special token with this name, or else the token with this text.
    pub fn find(&self, name: &str) -> Option<TokenId> {
        let text = Token::Text(name.into());
        self.find_special(name).or_else(|| self.position(&text))
    }

    fn find_special(&self, name: &str) -> Option<TokenId> {
        self.position(&Token::Special(name.into()))
    }

    fn position(&self, wanted: &Token) -> Option<TokenId> {
        (0..).zip(&self.tokens).find_map(|(id, token)| (token == wanted).then_some(id))
    }

    /// Indexes the tokens. If no stop tokens are set, they are the special tokens with the usual
    /// names, such as `</s>` and `<|im_end|>`.
    ///
    /// # Errors
    /// If no stop token is set or found, and as [`Vocabulary::new`].
    pub fn into_vocabulary(mut self) -> Result<Vocabulary> {
        if self.options.stop_tokens.is_none() {
            let found: Vec<_> =
                USUAL_STOP_NAMES.iter().filter_map(|name| self.find_special(name)).collect();
            if found.is_empty() {
                return Err(Error::vocabulary(
                    "the tokenizer does not say which token ends an output: give stop_tokens",
                ));
            }
            self.options.stop_tokens = Some(found);
        }
        Vocabulary::new(self.tokens, self.options)
    }
}

fn parse_json<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| Error::vocabulary(format!("malformed tokenizer: {error}")))
}

fn not_a_tokenizer() -> Error {
    Error::vocabulary(
        "not a tokenizer.json, a tekken.json, a SentencePiece model or a tiktoken file of ranks",
    )
}
