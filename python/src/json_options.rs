//! The keyword arguments of every grammar that holds JSON.

use maskwright::{ExtraKeys, JsonOptions, KeyOrder, Limits, OnUnsupported, Whitespace};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};

use crate::integers::Count;
use crate::json_text::json_text;

/// `options`, changed by each keyword that is not None.
pub(crate) fn json_options(
    mut options: JsonOptions,
    keywords: Option<&Bound<'_, PyDict>>,
    limits: &Limits,
) -> PyResult<JsonOptions> {
    let mut layout = Layout::default();
    for (name, value) in keywords.into_iter().flatten() {
        let name: &str = name.extract()?;
        match name {
            _ if value.is_none() && NAMES.contains(&name) => {}
            "key_order" => {
                let choices = [("schema", KeyOrder::Schema), ("any", KeyOrder::Any)];
                options.key_order = choose(name, &value, &choices)?;
            }
            "extra_keys" => {
                let choices = [("schema", ExtraKeys::Schema), ("forbid", ExtraKeys::Forbid)];
                options.extra_keys = choose(name, &value, &choices)?;
            }
            "on_unsupported" => {
                let choices = [("refuse", OnUnsupported::Refuse), ("relax", OnUnsupported::Relax)];
                options.on_unsupported = choose(name, &value, &choices)?;
            }
            "resources" => options.resources = resources(value.cast()?, limits)?,
            "whitespace" => {
                let choices = [
                    ("flexible", Whitespace::default()),
                    ("compact", Whitespace::compact()),
                    ("spaced", Whitespace::spaced()),
                ];
                layout.style = Some(choose(name, &value, &choices)?);
            }
            "max_whitespace" => layout.max = Some(small_count(&value)?),
            "indent" => layout.indent = Some(small_count(&value)?),
            "separators" => layout.separators = Some(value.extract()?),
            _ => {
                let names = NAMES.join(", ");
                let message = format!("there is no option {name:?}; the options are {names}");
                return Err(PyTypeError::new_err(message));
            }
        }
    }
    options.whitespace = layout.whitespace(options.whitespace)?;
    Ok(options)
}

const NAMES: [&str; 8] = [
    "key_order",
    "whitespace",
    "max_whitespace",
    "indent",
    "separators",
    "extra_keys",
    "on_unsupported",
    "resources",
];

/// The four keywords that together decide the whitespace.
#[derive(Default)]
struct Layout {
    style: Option<Whitespace>,
    max: Option<u32>,
    indent: Option<u32>,
    separators: Option<[String; 2]>,
}

impl Layout {
    fn whitespace(self, default: Whitespace) -> PyResult<Whitespace> {
        match (self.style, self.max, self.indent, self.separators) {
            (style, None, None, None) => Ok(style.unwrap_or(default)),
            (None | Some(Whitespace::Flexible { .. }), Some(max), None, None) => {
                Ok(Whitespace::Flexible { max })
            }
            (None, None, Some(indent), None) => Ok(Whitespace::indented(indent)),
            (None, None, indent, Some([item_separator, key_separator])) => {
                Ok(Whitespace::Fixed { indent, item_separator, key_separator })
            }
            (_, Some(_), ..) => {
                Err(PyValueError::new_err("max_whitespace applies only to flexible whitespace"))
            }
            _ => Err(PyValueError::new_err("give whitespace, or indent and separators, not both")),
        }
    }
}

fn choose<T: Clone>(name: &str, value: &Bound<'_, PyAny>, choices: &[(&str, T)]) -> PyResult<T> {
    let given = value.extract::<&str>().ok();
    let found = choices.iter().find(|(word, _)| Some(*word) == given);
    found.map(|(_, choice)| choice.clone()).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
        PyValueError::new_err(format!("{name} must be {}, not {value:?}", words.join(" or ")))
    })
}

fn small_count(value: &Bound<'_, PyAny>) -> PyResult<u32> {
    let Count(count) = value.extract()?;
    count.try_into().map_err(|_| PyValueError::new_err(format!("{count} is too much whitespace")))
}

fn resources(by_uri: &Bound<'_, PyMapping>, limits: &Limits) -> PyResult<Vec<(String, String)>> {
    let documents = by_uri.items()?.into_iter().map(|entry| {
        let (uri, document): (String, Bound<'_, PyAny>) = entry.extract()?;
        Ok((uri, json_text(&document, limits)?))
    });
    documents.collect()
}
