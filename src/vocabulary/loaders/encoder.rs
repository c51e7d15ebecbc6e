//! Encodes forced text with the `tokenizers` crate, whatever format the tokenizer came in.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use serde_json::{Value, json};
use tokenizers::EncodeOptions;

use crate::vocabulary::{Encoder, TokenId};

/// An encoder for the `tokenizer.json` that `recipe` writes. The recipe runs on first use.
pub(super) fn lazy(recipe: impl FnOnce() -> Option<String> + Send + 'static) -> Arc<dyn Encoder> {
    Arc::new(LazyEncoder(LazyLock::new(move || tokenizers::from_str(&recipe()?).ok())))
}

struct LazyEncoder<F>(LazyLock<Option<tokenizers::Tokenizer>, F>);

impl<F: FnOnce() -> Option<tokenizers::Tokenizer> + Send> Encoder for LazyEncoder<F> {
    fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
        let mut tokens = Vec::new();
        self.0.as_ref()?.encode_into(text, &options, &mut tokens).ok()?;
        Some(tokens.into_iter().map(tokenizers::Token::id).collect())
    }
}

/// The normalizer that writes `marker` for each space.
pub(super) fn mark_spaces(marker: &str) -> Value {
    json!({"type": "Replace", "pattern": {"String": " "}, "content": marker})
}

/// The merges of a BPE model that only ranks its pieces: every way to cut each piece into two
/// others. `pieces` come best first.
pub(super) fn merges_by_rank<'a>(pieces: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let ranks: HashMap<&str, usize> = pieces.iter().copied().zip(0..).collect();
    let mut merges = Vec::new();
    for piece in pieces {
        let first = merges.len();
        let cuts = piece.char_indices().skip(1).map(|(at, _)| piece.split_at(at));
        merges.extend(
            cuts.filter(|(left, right)| ranks.contains_key(left) && ranks.contains_key(right)),
        );
        merges[first..].sort_by_key(|(left, right)| (ranks[left], ranks[right]));
    }
    merges
}
