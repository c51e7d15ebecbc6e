//! `Grammar`.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use maskwright::{JsonOptions, Source, ToolOptions};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use serde_json::json;

use crate::errors::call_detached;
use crate::json_options::json_options;
use crate::json_text::{json_text, text, write};
use crate::limits::Limits;
use crate::tool_options;

/// A checked grammar, ready to be compiled for any vocabulary. It can be pickled.
///
/// Each constructor raises `GrammarError` if the grammar is malformed, matches nothing or cannot
/// be enforced, and `LimitError` if checking it goes past `limits`.
#[pyclass(module = "maskwright", frozen)]
pub(crate) struct Grammar(pub(crate) maskwright::Grammar);

impl Grammar {
    fn check(py: Python<'_>, source: Source, limits: maskwright::Limits) -> PyResult<Self> {
        call_detached(py, || maskwright::Grammar::new(source, &limits)).map(Self)
    }

    fn read(
        kind: &str,
        object: &Bound<'_, PyAny>,
        limits: Option<&Limits>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let limits = Limits::or_default(limits);
        Self::check(object.py(), source(kind, object, options, &limits)?, limits)
    }
}

/// The arguments of the constructor that is named `kind`, not yet checked as a grammar.
pub(crate) fn source(
    kind: &str,
    object: &Bound<'_, PyAny>,
    options: Option<&Bound<'_, PyDict>>,
    limits: &maskwright::Limits,
) -> PyResult<Source> {
    let with_defaults = |defaults| json_options(defaults, options, limits);
    Ok(match kind {
        "json_schema" => {
            Source::JsonSchema(json_text(object, limits)?, with_defaults(JsonOptions::default())?)
        }
        "structural_tag" => Source::StructuralTag(
            json_text(object, limits)?,
            with_defaults(JsonOptions::for_tools())?,
        ),
        _ if options.is_some_and(|options| !options.is_empty()) => {
            return Err(PyTypeError::new_err(format!(
                "a grammar of the kind {kind:?} takes no options"
            )));
        }
        "regex" => Source::Regex(text(object)?),
        "gbnf" => Source::Gbnf(text(object)?),
        "lark" => Source::Lark(text(object)?),
        "choice" if object.is_instance_of::<PyString>() => {
            return Err(PyTypeError::new_err("choices must be a list of strings, not one string"));
        }
        "choice" => {
            Source::Choice(object.try_iter()?.map(|item| text(&item?)).collect::<PyResult<_>>()?)
        }
        _ => return Err(PyValueError::new_err(format!("there is no kind of grammar {kind:?}"))),
    })
}

#[pymethods]
impl Grammar {
    /// The JSON values that a schema allows: JSON text, a dict, a bool or a Pydantic type.
    ///
    /// key_order: "schema" (the default) for the declared order, or "any".
    /// whitespace: "flexible" (the default), "compact" or "spaced".
    /// max_whitespace: the longest run of flexible whitespace, 64 bytes by default.
    /// indent, separators: exactly the layout that `json.dumps` gives with these.
    /// extra_keys: "schema" (the default), or "forbid" for no key that is not declared.
    /// on_unsupported: "refuse" (the default), or "relax" to enforce the rest; see `relaxed`.
    /// resources: other schemas that `$ref` may name, by URI. Nothing is fetched.
    #[staticmethod]
    #[pyo3(signature = (schema, *, limits=None, **options))]
    fn json_schema(
        schema: &Bound<'_, PyAny>,
        limits: Option<&Limits>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        Self::read("json_schema", schema, limits, options)
    }

    /// Any JSON value. It takes the options of `json_schema`.
    #[staticmethod]
    #[pyo3(signature = (*, limits=None, **options))]
    fn json(
        py: Python<'_>,
        limits: Option<&Limits>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        Self::json_schema(&PyString::new(py, "true"), limits, options)
    }

    /// The strings that a regex matches in full.
    #[staticmethod]
    #[pyo3(signature = (pattern, *, limits=None))]
    fn regex(pattern: &Bound<'_, PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        Self::read("regex", pattern, limits, None)
    }

    /// Exactly one of `choices`, each taken as plain text.
    #[staticmethod]
    #[pyo3(signature = (choices, *, limits=None))]
    fn choice(choices: &Bound<'_, PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        Self::read("choice", choices, limits, None)
    }

    /// The language of the `root` rule of a grammar in GBNF, or in XGrammar's EBNF.
    #[staticmethod]
    #[pyo3(signature = (grammar, *, limits=None))]
    fn gbnf(grammar: &Bound<'_, PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        Self::read("gbnf", grammar, limits, None)
    }

    /// The language of the `start` rule of a grammar in Lark.
    #[staticmethod]
    #[pyo3(signature = (grammar, *, limits=None))]
    fn lark(grammar: &Bound<'_, PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        Self::read("lark", grammar, limits, None)
    }

    /// What a structural tag describes: JSON text or a dict.
    ///
    /// The options of `json_schema` apply to the schemas in it, with `extra_keys="forbid"` as the
    /// default.
    #[staticmethod]
    #[pyo3(signature = (tag, *, limits=None, **options))]
    fn structural_tag(
        tag: &Bound<'_, PyAny>,
        limits: Option<&Limits>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        Self::read("structural_tag", tag, limits, options)
    }

    /// The name of the constructor that reads its `text`, such as "json_schema" or "regex".
    #[getter]
    fn kind(&self) -> &'static str {
        self.0.source().kind()
    }

    /// What it was made from. Choices are given as a JSON array.
    #[getter]
    fn text(&self) -> Cow<'_, str> {
        self.0.source().text()
    }

    /// Calls of the tools in an OpenAI-style list: JSON text or a list of dicts.
    ///
    /// format: "hermes" (also "qwen"), "llama", "qwen_xml", "glm" or "mistral".
    /// tool_choice: "auto" (the default), "none", "required", or OpenAI's dict that names a tool.
    /// parallel: whether one output may hold several calls.
    ///
    /// The other options are those of `structural_tag`.
    #[staticmethod]
    #[pyo3(signature = (
        tools, *, format="hermes", tool_choice=None, parallel=true, limits=None, **options
    ))]
    fn tools(
        tools: &Bound<'_, PyAny>,
        format: &str,
        tool_choice: Option<&Bound<'_, PyAny>>,
        parallel: bool,
        limits: Option<&Limits>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let limits = Limits::or_default(limits);
        let options = json_options(JsonOptions::for_tools(), options, &limits)?;
        let (format, choice) =
            (tool_options::tool_format(format)?, tool_options::tool_choice(tool_choice)?);
        let is_text = tools.is_instance_of::<PyString>() || tools.is_instance_of::<PyBytes>();
        let list = if is_text { text(tools)? } else { write(tools, &limits)? };
        let source = Source::Tools(list, ToolOptions { format, choice, parallel }, options);
        Self::check(tools.py(), source, limits)
    }

    /// Free text up to the first `end`, and right after that this grammar.
    #[pyo3(signature = (end="</think>"))]
    fn after_reasoning(&self, py: Python<'_>, end: &str) -> PyResult<Self> {
        call_detached(py, || self.0.after_reasoning(end)).map(Self)
    }

    /// The constraints that `on_unsupported="relax"` dropped.
    #[getter]
    fn relaxed(&self) -> &[String] {
        self.0.relaxed()
    }

    /// What is narrowed, or is only an annotation.
    #[getter]
    fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// The limits that it was checked under.
    #[getter]
    fn limits(&self) -> Limits {
        Limits(*self.0.limits())
    }

    #[staticmethod]
    fn _unpickle(py: Python<'_>, state: &str) -> PyResult<Self> {
        let (source, limits) = serde_json::from_str(state)
            .map_err(|error| PyValueError::new_err(format!("not a pickled grammar: {error}")))?;
        Self::check(py, source, limits)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        let state = json!([self.0.source(), self.0.limits()]).to_string();
        Ok((py.get_type::<Self>().getattr("_unpickle")?, (state,)))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.source() == other.0.source()
    }

    fn __hash__(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.0.source())
    }

    fn __repr__(&self) -> String {
        const SHOWN: usize = 100;
        let source = json!(self.0.source()).to_string();
        let ellipsis = if source.chars().nth(SHOWN).is_some() { "..." } else { "" };
        format!("<Grammar {source:.SHOWN$}{ellipsis}>")
    }
}
