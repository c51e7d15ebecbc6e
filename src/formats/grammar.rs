//! A grammar that has been checked, and the rules that it has for one vocabulary.

use std::fmt;
use std::sync::Arc;

use super::{JsonOptions, Source, ToolOptions};
use crate::error::{Error, Result};
use crate::grammar::{Builder, Form};
use crate::limits::Limits;
use crate::vocabulary::{Alphabet, Vocabulary};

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
