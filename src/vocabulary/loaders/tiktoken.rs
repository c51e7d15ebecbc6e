//! Tokenizers that list their tokens' bytes by rank: tiktoken's files, and Mistral's `tekken.json`.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Map, json};

use super::{Tokenizer, byte_level, encoder, not_a_tokenizer, parse_json};
use crate::error::{Error, Result};
use crate::vocabulary::{Encoder, Token, TokenId};

/// The special tokens of the tekken files that are too old to list them.
const FIRST_TEKKEN_SPECIALS: &[&str] = &[
    "<unk>",
    "<s>",
    "</s>",
    "[INST]",
    "[/INST]",
    "[AVAILABLE_TOOLS]",
    "[/AVAILABLE_TOOLS]",
    "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]",
    "[TOOL_CALLS]",
    "[IMG]",
    "<pad>",
    "[IMG_BREAK]",
    "[IMG_END]",
    "[PREFIX]",
    "[MIDDLE]",
    "[SUFFIX]",
    "[SYSTEM_PROMPT]",
    "[/SYSTEM_PROMPT]",
    "[TOOL_CONTENT]",
];

#[derive(Deserialize)]
struct Tekken {
    config: TekkenConfig,
    vocab: Vec<TekkenToken>,
    special_tokens: Option<Vec<TekkenSpecial>>,
}

#[derive(Deserialize)]
struct TekkenConfig {
    pattern: String,
    default_vocab_size: TokenId,
    default_num_special_tokens: u16,
}

#[derive(Deserialize)]
struct TekkenToken {
    token_bytes: String,
}

#[derive(Deserialize)]
struct TekkenSpecial {
    token_str: String,
}

/// Special tokens come first, then as many ranked tokens as the size has room for.
pub(super) fn read_tekken(text: &str) -> Result<Tokenizer> {
    let Tekken { config, vocab, special_tokens } = parse_json(text)?;
    let names: Vec<&str> = match &special_tokens {
        Some(listed) => listed.iter().map(|special| special.token_str.as_str()).collect(),
        None => FIRST_TEKKEN_SPECIALS.to_vec(),
    };
    let mut tokenizer = Tokenizer::default();
    let special_count = TokenId::from(config.default_num_special_tokens);
    for id in 0..special_count {
        let name = names.get(id as usize).map_or_else(|| format!("<SPECIAL_{id}>"), |&n| n.into());
        tokenizer.set_token(id, Token::Special(name))?;
    }
    for (id, token) in (special_count..config.default_vocab_size).zip(&vocab) {
        let bytes = BASE64_STANDARD.decode(&token.token_bytes).map_err(|error| {
            Error::vocabulary(format!("malformed tokenizer: token {id} is not base64: {error}"))
        })?;
        tokenizer.set_token(id, Token::Text(bytes))?;
    }
    tokenizer.merge_by_rank(&config.pattern);
    Ok(tokenizer)
}

/// Each line holds a token in base64 and its id. The file names no special token and no pattern.
pub(super) fn read_ranks(text: &str) -> Result<Tokenizer> {
    let mut tokenizer = Tokenizer::default();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let entry = line
            .trim()
            .split_once(' ')
            .and_then(|(token, id)| Some((id.parse().ok()?, BASE64_STANDARD.decode(token).ok()?)));
        match entry {
            Some((id, bytes)) => tokenizer.set_token(id, Token::Text(bytes))?,
            None if tokenizer.tokens.is_empty() => break,
            None => {
                let message = format!("line {number} is not a token in base64 and its rank");
                return Err(Error::vocabulary(message));
            }
        }
    }
    if tokenizer.tokens.is_empty() { Err(not_a_tokenizer()) } else { Ok(tokenizer) }
}

pub(super) fn encoder(tokens: Vec<Token>, pattern: String) -> Arc<dyn Encoder> {
    encoder::lazy(move || {
        let piece_of = |(id, token): (usize, &Token)| match token {
            Token::Text(bytes) if !bytes.is_empty() => Some((byte_level::to_piece(bytes), id)),
            _ => None,
        };
        let pieces: Vec<_> = tokens.iter().enumerate().filter_map(piece_of).collect();
        let ranked: Vec<_> = pieces.iter().map(|(piece, _)| piece.as_str()).collect();
        let vocab: Map<_, _> =
            pieces.iter().map(|(piece, id)| (piece.clone(), json!(id))).collect();
        let file = json!({
            "version": "2.0",
            "pre_tokenizer": {
                "type": "Split", "behavior": "Isolated", "invert": false,
                "pattern": {"Regex": {"pattern": pattern, "syntax": "fancy_regex"}},
            },
            "model": {
                "type": "BPE", "byte_level": true, "ignore_merges": true,
                "vocab": vocab, "merges": encoder::merges_by_rank(&ranked),
            },
        });
        Some(file.to_string())
    })
}
