//! SentencePiece's `tokenizer.model`. The field numbers are those of `sentencepiece_model.proto`.

use prost::Message;
use serde_json::{Map, Value, json};

use super::{Tokenizer, encoder, not_a_tokenizer};
use crate::error::{Error, Result};
use crate::vocabulary::{Token, TokenId};

const SPACE_MARKER: &str = "▁";

#[derive(Message)]
struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, required, tag = "2")]
    trainer: TrainerSpec,
    #[prost(message, required, tag = "3")]
    normalizer: NormalizerSpec,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(enumeration = "PieceKind", optional, tag = "3")]
    kind: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
enum PieceKind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

#[derive(Message)]
struct TrainerSpec {
    #[prost(enumeration = "Algorithm", optional, tag = "3")]
    algorithm: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(string, optional, tag = "47", default = "</s>")]
    eos_piece: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
enum Algorithm {
    Unigram = 1,
    Bpe = 2,
}

#[derive(Message)]
struct NormalizerSpec {
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
}

/// The byte that a piece such as `<0x0A>` stands for.
pub(super) fn byte_of(piece: &str) -> Option<u8> {
    let digits = piece.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

pub(super) fn read(contents: &[u8]) -> Result<Tokenizer> {
    let model = Model::decode(contents).ok().filter(|model| !model.pieces.is_empty());
    let model = model.ok_or_else(not_a_tokenizer)?;
    if model.trainer.treat_whitespace_as_suffix {
        return Err(Error::vocabulary(
            "SentencePiece models that put spaces at the ends of words are not supported",
        ));
    }
    let mut tokenizer = Tokenizer::default();
    for (id, piece) in (0..).zip(&model.pieces) {
        let token = match piece.kind() {
            PieceKind::Normal | PieceKind::UserDefined => {
                Token::Text(piece.text.replace(SPACE_MARKER, " ").into())
            }
            PieceKind::Byte => Token::Text(byte_of(&piece.text).into_iter().collect()),
            PieceKind::Unknown | PieceKind::Control | PieceKind::Unused => {
                Token::Special(piece.text.clone())
            }
        };
        tokenizer.set_token(id, token)?;
    }
    tokenizer.options.stop_tokens =
        tokenizer.find_special(model.trainer.eos_piece()).map(|token| vec![token]);
    tokenizer.options.drops_leading_space =
        model.normalizer.add_dummy_prefix() || model.normalizer.remove_extra_whitespaces();
    // The decoder drops a leading marker, but not a space that is written as a byte.
    let byte_pieces = model.pieces_of(PieceKind::Byte);
    let spaces = byte_pieces.filter(|(_, piece)| byte_of(&piece.text) == Some(b' '));
    tokenizer.options.never_first = spaces.map(|(id, _)| id).collect();
    tokenizer.options.encoder = Some(encoder::lazy(move || Some(model.to_tokenizer_json())));
    Ok(tokenizer)
}

impl Model {
    fn pieces_of(&self, kind: PieceKind) -> impl Iterator<Item = (TokenId, &Piece)> {
        (0..).zip(&self.pieces).filter(move |(_, piece)| piece.kind() == kind)
    }

    fn to_tokenizer_json(&self) -> String {
        let added_tokens = self.pieces_of(PieceKind::UserDefined).map(|(id, piece)| {
            json!({
                "id": id, "content": piece.text, "special": false, "normalized": true,
                "single_word": false, "lstrip": false, "rstrip": false,
            })
        });
        let mut model = match self.trainer.algorithm() {
            Algorithm::Unigram => self.unigram(),
            Algorithm::Bpe => self.bpe(),
        };
        model["byte_fallback"] = self.pieces_of(PieceKind::Byte).next().is_some().into();
        let file = json!({
            "added_tokens": added_tokens.collect::<Value>(),
            "normalizer": encoder::mark_spaces(SPACE_MARKER),
            "model": model,
        });
        file.to_string()
    }

    fn unigram(&self) -> Value {
        let vocab: Vec<_> = self.pieces.iter().map(|piece| (&piece.text, piece.score)).collect();
        let unknown = self.pieces_of(PieceKind::Unknown).next().map(|(id, _)| id);
        json!({"type": "Unigram", "vocab": vocab, "unk_id": unknown})
    }

    fn bpe(&self) -> Value {
        let mut ranked: Vec<_> =
            self.pieces_of(PieceKind::Normal).map(|(_, piece)| piece).collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        let ranked: Vec<_> = ranked.iter().map(|piece| piece.text.as_str()).collect();
        let ids = self.pieces.iter().enumerate();
        let vocab: Map<_, _> = ids.map(|(id, piece)| (piece.text.clone(), id.into())).collect();
        json!({"type": "BPE", "vocab": vocab, "merges": encoder::merges_by_rank(&ranked)})
    }
}
