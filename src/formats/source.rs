//! A grammar's text and options, and the format that reads each kind.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    JsonOptions, ToolOptions, choice, compose, gbnf, json_schema, lark, regex, structural_tag,
};
use crate::error::{Error, Result};
use crate::grammar::{Builder, Form, RuleId};
use crate::limits::Limit;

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
    /// The name of the [`Grammar`](crate::Grammar) constructor that reads its [text](Self::text).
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
                let resources = options.resources.iter().map(|(uri, text)| uri.len() + text.len());
                text.len() + resources.sum::<usize>()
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
                _ => compose::lower_reasoning(end, answer.lower(builder)?, builder),
            },
        }
    }

    pub(super) fn form(&self, mut builder: Builder) -> Result<Arc<Form>> {
        let root = self.lower(&mut builder)?;
        Ok(Arc::new(builder.finish(root)))
    }
}
