//! Maskwright tells an LLM server which tokens may come next, so that output which breaks a JSON
//! Schema, regex, grammar or tool list cannot be sampled.

mod error;
mod interner;
mod limits;

// The layers. Each imports only those before it.
mod vocabulary;

mod regex;

mod grammar;

mod formats;

mod parser;

mod mask;

mod batch;
mod cache;
mod captures;
mod compiler;
mod matcher;
mod runtime;

pub use batch::{
    BF16_NEG_INFINITY, F16_NEG_INFINITY, Rows, accept_tokens, apply_bitmask, apply_bitmasks,
    fill_bitmasks,
};
pub use compiler::{CompiledGrammar, Compiler};
pub use error::{Error, GrammarError, LimitError, Place, Result};
pub use formats::{
    ExtraKeys, Grammar, JsonOptions, KeyOrder, OnUnsupported, Source, ToolChoice, ToolFormat,
    ToolOptions, Whitespace,
};
pub use limits::{Limit, Limits};
pub use matcher::{Matcher, MatcherOptions};
#[cfg(feature = "loaders")]
pub use vocabulary::Tokenizer;
pub use vocabulary::{Encoder, Token, TokenId, Vocabulary, VocabularyOptions};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
