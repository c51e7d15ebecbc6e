//! The formats that users write grammars in. Each has a `lower` function that checks a text and
//! turns it into rules.

mod cfg;
mod choice;
mod gbnf;
mod json_schema;
mod lark;
mod markers;
mod options;
mod regex;
mod string_formats;
mod structural_tag;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use options::{ExtraKeys, JsonOptions, KeyOrder, OnUnsupported, Whitespace};
use serde::{Deserialize, Serialize};
pub use structural_tag::{ToolChoice, ToolFormat, ToolOptions};

use crate::error::{Error, Result};
use crate::grammar::{Builder, Form, RuleId};
use crate::limits::{Limit, Limits};
use crate::vocabulary::{Alphabet, Vocabulary};

/// A grammar as its author wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// A JSON Schema, as JSON text.
    JsonSchema(String, JsonOptions),
    /// A regex that the whole output must match.
    Regex(String),
    /// One of some strings.
    Choice(Vec<String>),
    /// A grammar in llama.cpp's GBNF or XGrammar's EBNF.
    Gbnf(String),
    /// A grammar in Lark.
    Lark(String),
    /// A structural tag, as JSON text, with the options for the schemas in it.
    StructuralTag(String, JsonOptions),
    /// An OpenAI-style list of tools, as JSON text, with the options for their schemas.
    Tools(String, ToolOptions, JsonOptions),
    /// Free text up to the first `end`, and then an answer.
    Reasoning {
        /// The marker that ends the reasoning, such as `</think>`.
        end: String,
        /// What follows at once. It has no reasoning of its own.
        answer: Box<Source>,
    },
}

impl Source {
    /// The name of the [`Grammar`] constructor that reads its [text](Self::text).
    pub fn kind(&self) -> &'static str {
        match self {
            Self::JsonSchema(..) => "json_schema",
            Self::Regex(_) => "regex",
            Self::Choice(_) => "choice",
            Self::Gbnf(_) => "gbnf",
            Self::Lark(_) => "lark",
            Self::StructuralTag(..) => "structural_tag",
            Self::Tools(..) => "tools",
            Self::Reasoning { .. } => "after_reasoning",
        }
    }

    /// Its text, without options. Choices are given as a JSON array, and reasoning is left out.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::JsonSchema(text, _) | Self::StructuralTag(text, _) => text.into(),
            Self::Tools(text, ..) => text.into(),
            Self::Reasoning { answer, .. } => answer.text(),
            Self::Regex(text) | Self::Gbnf(text) | Self::Lark(text) => text.into(),
            Self::Choice(choices) => serde_json::json!(choices).to_string().into(),
        }
    }

    /// In bytes.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::JsonSchema(text, options)
            | Self::StructuralTag(text, options)
            | Self::Tools(text, _, options) => {
                text.len()
                    + options
                        .resources
                        .iter()
                        .map(|(uri, text)| uri.len() + text.len())
                        .sum::<usize>()
            }
            Self::Regex(text) | Self::Gbnf(text) | Self::Lark(text) => text.len(),
            Self::Choice(choices) => choices.iter().map(|choice| choice.len() + 1).sum(),
            Self::Reasoning { end, answer } => end.len() + answer.size(),
        }
    }

    fn lower(&self, builder: &mut Builder) -> Result<RuleId> {
        builder.limits.check(Limit::GrammarBytes, self.size())?;
        match self {
            Self::JsonSchema(text, options) => json_schema::lower(text, options, builder),

            Self::Regex(text) => regex::lower(text, builder),
            Self::Choice(choices) => choice::lower(choices, builder),

            Self::Gbnf(text) => gbnf::lower(text, builder),
            Self::Lark(text) => lark::lower(text, builder),

            Self::StructuralTag(text, options) => structural_tag::lower(text, options, builder),
            Self::Tools(text, tools, options) => {
                structural_tag::lower_tools(text, tools, options, builder)
            }
            Self::Reasoning { end, answer } => match **answer {
                Self::Reasoning { .. } => {
                    Err(Error::grammar("the grammar starts with reasoning already"))
                }
                _ => structural_tag::lower_reasoning(end, answer.lower(builder)?, builder),
            },
        }
    }

    fn form(&self, mut builder: Builder) -> Result<Arc<Form>> {
        let root = self.lower(&mut builder)?;
        Ok(Arc::new(builder.finish(root)))
    }
}

/// A checked grammar, ready to be compiled for any vocabulary. Clones share their data.
///
/// Every constructor fails with [`Error::Grammar`] if the grammar is malformed, matches nothing or
/// cannot be enforced, and with [`Error::Limit`] if it is too large.
#[derive(Clone)]
pub struct Grammar {
    source: Arc<Source>,
    limits: Limits,
    form: Arc<Form>,
}

impl Grammar {
    /// Checks `source` under `limits`. The other constructors use the default limits.
    pub fn new(source: Source, limits: &Limits) -> Result<Self> {
        Self::checked(Arc::new(source), limits)
    }

    pub(crate) fn checked(source: Arc<Source>, limits: &Limits) -> Result<Self> {
        let form = source.form(Builder::new(Alphabet::FULL, limits))?;
        Ok(Self { source, limits: *limits, form })
    }

    /// The JSON values that a schema allows.
    pub fn json_schema(schema: &str, options: JsonOptions) -> Result<Self> {
        Self::new(Source::JsonSchema(schema.to_owned(), options), &Limits::default())
    }

    /// Any JSON value.
    pub fn json(options: JsonOptions) -> Result<Self> {
        Self::json_schema("true", options)
    }

    /// The strings that a regex matches in full.
    pub fn regex(regex: &str) -> Result<Self> {
        Self::new(Source::Regex(regex.to_owned()), &Limits::default())
    }

    /// Exactly one of `choices`, each taken as plain text.
    pub fn choice(choices: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::new(Source::Choice(choices.into_iter().map(Into::into).collect()), &Limits::default())
    }

    /// The language of a GBNF grammar's `root` rule.
    pub fn gbnf(text: &str) -> Result<Self> {
        Self::new(Source::Gbnf(text.to_owned()), &Limits::default())
    }

    /// The language of a Lark grammar's `start` rule.
    pub fn lark(text: &str) -> Result<Self> {
        Self::new(Source::Lark(text.to_owned()), &Limits::default())
    }

    /// What a structural tag describes. Its schemas forbid keys that they do not declare.
    pub fn structural_tag(tag: &str) -> Result<Self> {
        Self::new(
            Source::StructuralTag(tag.to_owned(), JsonOptions::for_tools()),
            &Limits::default(),
        )
    }

    /// Calls of the tools in an OpenAI-style list. Their schemas forbid keys that they do not
    /// declare.
    pub fn tools(tools: &str, options: ToolOptions) -> Result<Self> {
        Self::new(
            Source::Tools(tools.to_owned(), options, JsonOptions::for_tools()),
            &Limits::default(),
        )
    }

    /// Free text up to the first `end`, and right after that this grammar.
    pub fn after_reasoning(&self, end: &str) -> Result<Self> {
        let answer = Box::new(self.source().clone());
        Self::new(Source::Reasoning { end: end.to_owned(), answer }, &self.limits)
    }

    /// What the grammar was made from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn shared_source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The limits that it was checked under.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The constraints that [`OnUnsupported::Relax`] dropped.
    pub fn relaxed(&self) -> &[String] {
        &self.form.relaxed
    }

    /// What is narrowed, or is only an annotation.
    pub fn notes(&self) -> &[String] {
        &self.form.notes
    }

    /// The rules of `form`, which is for `vocabulary`, with their captures kept, if they have any.
    pub(crate) fn capturing_form(
        &self,
        form: &Form,
        vocabulary: &Vocabulary,
    ) -> Result<Option<Arc<Form>>> {
        let lower = || {
            let mut builder = Builder::new(Alphabet::FULL, &self.limits);
            builder.keeps_captures = true;
            builder.vocabulary = Some(vocabulary.clone());
            self.source.form(builder)
        };
        form.capturing.as_ref().map(|kept| kept.get_or_init(lower).clone()).transpose()
    }

    /// The rules for `vocabulary`. They are made again only if it lacks a byte, or if a literal names one
    /// of its special tokens.
    pub(crate) fn form_for(&self, vocabulary: &Vocabulary) -> Result<Arc<Form>> {
        let alphabet = vocabulary.alphabet();
        if alphabet.is_full() && !self.form.spells_special_token(vocabulary) {
            return Ok(Arc::clone(&self.form));
        }
        let mut builder = Builder::new(alphabet, &self.limits);
        builder.vocabulary = Some(vocabulary.clone());
        self.source.form(builder).map_err(|mut error| {
            if let Error::Grammar(error) = &mut error {
                error.message.insert_str(0, "the vocabulary lacks bytes that the grammar needs: ");
            }
            error
        })
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Grammar").field(&self.source).finish()
    }
}
