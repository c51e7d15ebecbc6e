//! Hugging Face's `tokenizer.json`. A token's bytes are what the file's decoder makes of it.
//!
//! The tokens are read here and not through `tokenizers`, which refuses some pre-tokenizers that
//! have no bearing on a token's bytes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Tokenizer, byte_level, encoder, parse_json, sentencepiece};
use crate::error::{Error, Result};
use crate::vocabulary::{Token, TokenId};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    model: Model<'a>,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    decoder: Option<Decoder>,
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    vocab: &'a RawValue,
    unk_token: Option<String>,
    unk_id: Option<TokenId>,
    end_of_word_suffix: Option<String>,
    #[serde(default)]
    byte_level: bool,
}

impl Model<'_> {
    /// The pieces in order of id.
    fn pieces(&self) -> Result<Vec<(TokenId, String)>> {
        let vocab = self.vocab.get();
        if vocab.starts_with('[') {
            let scored: Vec<(String, f64)> = parse_json(vocab)?;
            return Ok((0..).zip(scored).map(|(id, (piece, _))| (id, piece)).collect());
        }
        let ids: HashMap<String, TokenId> = parse_json(vocab)?;
        let mut pieces: Vec<_> = ids.into_iter().map(|(piece, id)| (id, piece)).collect();
        pieces.sort_unstable();
        Ok(pieces)
    }
}

#[derive(Deserialize)]
struct AddedToken {
    id: TokenId,
    content: String,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Decoder {
    Sequence {
        decoders: Vec<Decoder>,
    },
    ByteLevel,
    ByteFallback,
    Fuse,
    Replace {
        pattern: BTreeMap<String, Value>,
        content: String,
    },
    Metaspace {
        replacement: String,
        prepend_scheme: Option<String>,
        add_prefix_space: Option<bool>,
    },
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    #[serde(other)]
    Other,
}

/// What the decoder does, where that is the same for each token wherever it stands.
#[derive(Default)]
struct Decoding {
    byte_level: bool,
    byte_fallback: bool,
    space_marker: Option<String>,
    drops_leading_space: bool,
    /// Whether it drops every marker in the first token, and no other space.
    drops_first_markers: bool,
    /// Whether the steps so far have joined the tokens into one text.
    fused: bool,
}

impl Decoding {
    fn of(decoder: Option<Decoder>, model: &Model<'_>) -> Result<Self> {
        let mut decoding = Self { byte_level: model.byte_level, ..Self::default() };
        if model.end_of_word_suffix.as_ref().is_some_and(|suffix| !suffix.is_empty()) {
            return Err(unmappable("it marks the ends of words"));
        }
        match decoder {
            Some(decoder) => decoding.add(decoder)?,
            None if model.byte_level => {}
            None => return Err(unmappable("it has no decoder")),
        }
        match &decoding.space_marker {
            Some(marker) if marker.is_empty() || decoding.byte_level => {
                Err(unmappable("its decoder rewrites text"))
            }
            _ => Ok(decoding),
        }
    }

    // Recursion is bounded by serde_json's limit on nesting.
    fn add(&mut self, step: Decoder) -> Result<()> {
        match step {
            Decoder::Sequence { decoders } => {
                decoders.into_iter().try_for_each(|step| self.add(step))?;
            }
            Decoder::ByteLevel => (self.byte_level, self.fused) = (true, true),
            Decoder::ByteFallback => self.byte_fallback = true,
            Decoder::Fuse => self.fused = true,
            Decoder::Replace { pattern, content } => match pattern.get("String") {
                Some(Value::String(marker)) if content == " " && self.space_marker.is_none() => {
                    self.space_marker = Some(marker.clone());
                }
                _ => return Err(unmappable("its decoder rewrites text")),
            },
            Decoder::Metaspace { replacement, prepend_scheme, add_prefix_space } => {
                self.space_marker = Some(replacement);
                self.drops_leading_space =
                    prepend_scheme.as_deref() != Some("never") && add_prefix_space != Some(false);
                self.drops_first_markers = self.drops_leading_space;
            }
            Decoder::Strip { start: 0, stop: 0, .. } => {}
            Decoder::Strip { content: ' ', start: 1, stop: 0 } if self.fused => {
                self.drops_leading_space = true;
            }
            Decoder::Strip { .. } => return Err(unmappable("its decoder strips text")),
            Decoder::Other => {
                return Err(unmappable(
                    "its decoder joins words, as WordPiece does, or is unknown",
                ));
            }
        }
        Ok(())
    }

    /// Whether a first token loses its leading space and nothing else.
    fn can_come_first(&self, piece: &str) -> bool {
        match &self.space_marker {
            Some(marker) if self.drops_first_markers => {
                !self.bytes_of(piece.strip_prefix(marker).unwrap_or(piece)).contains(&b' ')
            }
            _ => true,
        }
    }

    fn bytes_of(&self, piece: &str) -> Vec<u8> {
        if self.byte_level {
            byte_level::to_bytes(piece)
        } else if let Some(byte) = sentencepiece::byte_of(piece).filter(|_| self.byte_fallback) {
            vec![byte]
        } else if let Some(marker) = &self.space_marker {
            piece.replace(marker, " ").into()
        } else {
            piece.into()
        }
    }
}

fn unmappable(reason: &str) -> Error {
    Error::vocabulary(format!(
        "this tokenizer's tokens cannot be mapped to bytes: {reason}. Byte-level BPE and \
         SentencePiece tokenizers can"
    ))
}

pub(super) fn read(text: &str) -> Result<Tokenizer> {
    let File { model, added_tokens, decoder } = parse_json(text)?;
    let decoding = Decoding::of(decoder, &model)?;
    let pieces = model.pieces()?;

    let mut tokenizer = Tokenizer::default();
    let added = added_tokens.iter().map(|token| (token.id, &token.content));
    let all = pieces.iter().map(|(id, piece)| (*id, piece)).chain(added);
    tokenizer.options.never_first =
        all.filter(|(_, piece)| !decoding.can_come_first(piece)).map(|(id, _)| id).collect();
    for (id, piece) in &pieces {
        let is_unknown = model.unk_id == Some(*id) || model.unk_token.as_ref() == Some(piece);
        let token = if is_unknown {
            Token::Special(piece.clone())
        } else {
            Token::Text(decoding.bytes_of(piece))
        };
        tokenizer.set_token(*id, token)?;
    }
    for AddedToken { id, content, special } in added_tokens {
        if special {
            tokenizer.set_token(id, Token::Special(content))?;
        } else if pieces.binary_search_by_key(&(id, &content), |(id, piece)| (*id, piece)).is_err()
        {
            // Added tokens are written as plain text, not in the byte-level alphabet.
            let bytes =
                if decoding.byte_level { content.into() } else { decoding.bytes_of(&content) };
            tokenizer.set_token(id, Token::Text(bytes))?;
        }
    }

    let (text, space_marker) = (text.to_owned(), decoding.space_marker);
    tokenizer.options.drops_leading_space = decoding.drops_leading_space;
    tokenizer.options.encoder =
        Some(encoder::lazy(move || for_middle_of_text(&text, space_marker.as_deref()).ok()));
    Ok(tokenizer)
}

/// The same file, less all that adds to or changes the text that is encoded.
fn for_middle_of_text(text: &str, space_marker: Option<&str>) -> serde_json::Result<String> {
    let mut file: BTreeMap<&str, &RawValue> = serde_json::from_str(text)?;
    let mut pre_tokenizer =
        file.get("pre_tokenizer").map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()))?;
    keep_spaces_as_written(&mut pre_tokenizer);
    let pre_tokenizer = to_raw_value(&pre_tokenizer)?;
    let normalizer = to_raw_value(&space_marker.map(encoder::mark_spaces))?;
    file.retain(|key, _| matches!(*key, "version" | "model" | "added_tokens"));
    file.extend([("pre_tokenizer", &*pre_tokenizer), ("normalizer", &*normalizer)]);
    serde_json::to_string(&file)
}

fn keep_spaces_as_written(step: &mut Value) {
    match step["type"].as_str() {
        Some("ByteLevel") => step["add_prefix_space"] = json!(false),
        Some("Metaspace") => step["prepend_scheme"] = json!("never"),
        Some("Sequence") => {
            if let Some(steps) = step["pretokenizers"].as_array_mut() {
                steps.retain(|step| step["type"] != "WhitespaceSplit");
                steps.iter_mut().for_each(keep_spaces_as_written);
            }
        }
        _ => {}
    }
}
