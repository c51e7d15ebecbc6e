//! An OpenAI-style tool list in a model's own call format.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::fields::{self, Fields};
use super::schemas::Schemas;
use crate::error::{Error, Result};
use crate::formats::JsonOptions;
use crate::formats::compose::{Composer, Firing, FreeText, Run, matches_nothing};
use crate::formats::json::{Document, Json};
use crate::formats::json_schema::{Arguments, Style};
use crate::grammar::{Builder, RuleId};

/// The schema of a tool that has none.
const NO_PARAMETERS: &str = r#"{"additionalProperties": false}"#;

/// How tools are called, and which of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolOptions {
    /// How the model writes a call.
    pub format: ToolFormat,
    /// Whether it may or must call a tool.
    pub choice: ToolChoice,
    /// Whether one output may hold several calls.
    pub parallel: bool,
}

impl Default for ToolOptions {
    fn default() -> Self {
        Self { format: ToolFormat::default(), choice: ToolChoice::default(), parallel: true }
    }
}

/// How a family of models writes a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolFormat {
    /// Hermes, Qwen 2.5 and Qwen 3: `<tool_call>\n{"name": "f", "arguments": {...}}\n</tool_call>`.
    #[default]
    #[serde(alias = "qwen")]
    Hermes,
    /// Llama 3: `{"name": "f", "parameters": {...}}`.
    Llama,
    /// Qwen 3 Coder and Qwen 3.5: `<tool_call>\n<function=f>\n...\n</function>\n</tool_call>`.
    QwenXml,
    /// GLM 4.7: `<tool_call>f<arg_key>...</tool_call>`.
    Glm,
    /// Mistral from tokenizer version 13: `[TOOL_CALLS]f[ARGS]{...}`.
    Mistral,
}

/// OpenAI's `tool_choice`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    /// Free text, with calls in it or none.
    #[default]
    Auto,
    /// Free text with no call.
    None,
    /// A call at least, and nothing but calls.
    Required,
    /// One call of the tool with this name.
    Named(String),
}

/// A call is `trigger`, `before_name`, the name, `after_name`, the arguments and `end`.
struct Template {
    trigger: &'static str,
    before_name: &'static str,
    after_name: &'static str,
    style: Style,
    end: &'static str,
    separator: &'static str,
}

impl ToolFormat {
    /// Whether a name with this character could end its string, or spell a marker or a special token.
    fn is_reserved(self, char: char) -> bool {
        char.is_control()
            || "\"\\<>".contains(char)
            || (self == Self::Mistral && "[]".contains(char))
    }

    fn template(self) -> Template {
        let (trigger, before_name, after_name, style, end, separator) = match self {
            Self::Hermes => {
                let (before, after) = ("\n{\"name\": \"", "\", \"arguments\": ");
                ("<tool_call>", before, after, Style::Json, "}\n</tool_call>", "\n")
            }
            Self::Llama => ("{\"name\": ", "\"", "\", \"parameters\": ", Style::Json, "}", "; "),
            Self::QwenXml => {
                let end = "\n</function>\n</tool_call>";
                ("<tool_call>", "\n<function=", ">\n", Style::QwenXml, end, "\n")
            }
            Self::Glm => ("<tool_call>", "", "", Style::GlmXml, "</tool_call>", ""),
            Self::Mistral => ("[TOOL_CALLS]", "", "[ARGS]", Style::Json, "", ""),
        };
        Template { trigger, before_name, after_name, style, end, separator }
    }
}

struct Tool<'d> {
    name: &'d str,
    parameters: Option<Json<'d>>,
}

impl<'d> Tool<'d> {
    /// Reads a tool of the Chat Completions API, or the flat form of other APIs.
    fn read(json: Json<'d>, format: ToolFormat) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        fields.check_type("function")?;
        if let Some(function) = fields.get("function") {
            fields = Fields::of(function)?;
        }
        let json = fields.required("name")?;
        let name = fields::filled_text(json)?;
        if let Some(odd) = name.chars().find(|&char| format.is_reserved(char)) {
            return Err(json.error(format!("a tool's name cannot hold {odd:?}")));
        }
        let mut keys = ["parameters", "input_schema", "inputSchema"].into_iter();
        Ok(Self { name, parameters: keys.find_map(|key| fields.get(key)) })
    }

    fn call(
        &self,
        template: &Template,
        schemas: &Schemas<'_>,
        builder: &mut Builder,
    ) -> Result<Run> {
        let arguments = &Arguments { style: template.style, excludes: &[], prefers_object: true };
        let rule = match self.parameters {
            Some(schema) => schemas.lower(schema, arguments, builder),
            None => schemas.lower_text(NO_PARAMETERS, arguments, builder),
        };
        let Template { trigger, before_name, after_name, end, .. } = *template;
        let mut run = Run::of_text(&[trigger, before_name, self.name, after_name].concat());
        run.push_rule(
            rule.map_err(|error| error.within(format_args!("the tool `{}`", self.name)))?,
        );
        run.push_text(end);
        Ok(run)
    }
}

pub(crate) fn lower_tools(
    text: &str,
    ToolOptions { format, choice, parallel }: &ToolOptions,
    options: &JsonOptions,
    builder: &mut Builder,
) -> Result<RuleId> {
    let document = Document::parse(text, &builder.limits, &mut builder.fuel)?;
    let (template, schemas) = (format.template(), Schemas::new(options));
    let (mut names, mut calls) = (HashSet::new(), Vec::new());
    for json in fields::list(document.root())? {
        let tool = Tool::read(json, *format)?;
        if !names.insert(tool.name) {
            return Err(json.error(format!("two tools are named `{}`", tool.name)));
        }
        match choice {
            ToolChoice::None => {}
            ToolChoice::Named(name) if name != tool.name => {}
            _ => calls.push(tool.call(&template, &schemas, builder)?),
        }
    }
    let mut composer = Composer::new(builder);
    let rule = match choice {
        ToolChoice::Auto | ToolChoice::None => {
            let (triggers, firing) = (&[template.trigger], Firing::new(*parallel));
            let calls = calls.into_iter().map(|call| (0, call)).collect();
            FreeText { triggers, excludes: &[], firing }.around(calls, &mut composer)?
        }
        ToolChoice::Required if calls.is_empty() => {
            return Err(Error::grammar("a call is required, but there is no tool"));
        }
        ToolChoice::Named(name) if calls.is_empty() => {
            return Err(Error::grammar(format!("no tool is named `{name}`")));
        }
        ToolChoice::Required if *parallel => {
            composer.separated(calls, template.separator, false)?
        }
        ToolChoice::Required | ToolChoice::Named(_) => composer.choice(calls)?,
    };
    rule.ok_or_else(matches_nothing)
}
