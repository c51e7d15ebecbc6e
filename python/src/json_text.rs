//! A grammar's text, from a string or from Python's JSON values.
//!
//! `json.dumps` would not do: it fails at Python's recursion limit, far short of `Limits.nesting`,
//! and nothing bounds what it writes for a value that repeats its parts.

use maskwright::{Limit, LimitError, Limits};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyIterator, PyList, PyString, PyTuple};
use serde_json::{Number, Value};

use crate::errors::{exception, malformed};

/// The text of a `str`, or of `bytes` in UTF-8.
pub(crate) fn text(object: &Bound<'_, PyAny>) -> PyResult<String> {
    let py = object.py();
    if let Ok(string) = object.cast::<PyString>() {
        string.extract().map_err(|_| malformed(py, "the text holds a lone surrogate"))
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        String::from_utf8(bytes.as_bytes().into())
            .map_err(|error| malformed(py, format!("the text is not UTF-8: {error}")))
    } else {
        Err(PyTypeError::new_err(format!("expected text, not {}", object.get_type().name()?)))
    }
}

/// Text as it is, and a JSON value written out. `maskwright._schemas` describes anything else.
pub(crate) fn json_text(object: &Bound<'_, PyAny>, limits: &Limits) -> PyResult<String> {
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        text(object)
    } else if object.is_instance_of::<PyDict>() || object.is_instance_of::<PyBool>() {
        write(object, limits)
    } else {
        let schemas = object.py().import("maskwright._schemas")?;
        write(&schemas.call_method1("schema_of", (object,))?, limits)
    }
}

/// A JSON value written out.
pub(crate) fn write(value: &Bound<'_, PyAny>, limits: &Limits) -> PyResult<String> {
    let mut writer = Writer { text: String::new(), open: Vec::new() };
    writer.start(value)?;
    while writer.advance()? {
        let sizes = [
            (Limit::Nesting, writer.open.len(), limits.nesting),
            (Limit::GrammarBytes, writer.text.len(), limits.grammar_bytes),
        ];
        if let Some((limit, _, most)) =
            sizes.into_iter().find(|&(_, size, most)| size as u64 > most)
        {
            return Err(exception(value.py(), &LimitError { limit, value: most }.into()));
        }
    }
    Ok(writer.text)
}

struct Writer<'py> {
    text: String,
    /// The members that are left of each open object or array, and its closing bracket.
    open: Vec<(Bound<'py, PyIterator>, char)>,
}

impl<'py> Writer<'py> {
    /// Writes a scalar, or opens an object or an array.
    fn start(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        if value.is_instance_of::<PyDict>() {
            self.text.push('{');
            self.open.push((value.call_method0("items")?.try_iter()?, '}'));
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.text.push('[');
            self.open.push((value.try_iter()?, ']'));
        } else {
            self.text += &scalar(value)?;
        }
        Ok(())
    }

    /// Starts the next member, or closes what has none left. False once all is written.
    fn advance(&mut self) -> PyResult<bool> {
        let Some((members, bracket)) = self.open.last_mut() else { return Ok(false) };
        let Some(mut member) = members.next().transpose()? else {
            self.text.push(*bracket);
            self.open.pop();
            return Ok(true);
        };
        if !self.text.ends_with(['{', '[']) {
            self.text.push(',');
        }
        if *bracket == '}' {
            let key: Bound<'py, PyAny>;
            (key, member) = member.extract()?;
            if !key.is_instance_of::<PyString>() {
                return Err(malformed(key.py(), format!("the key {key:?} is not a string")));
            }
            self.text += &scalar(&key)?;
            self.text.push(':');
        }
        self.start(&member)?;
        Ok(true)
    }
}

fn scalar(value: &Bound<'_, PyAny>) -> PyResult<String> {
    let py = value.py();
    if value.is_instance_of::<PyString>() {
        Ok(Value::String(text(value)?).to_string())
    } else if value.is_none() {
        Ok("null".into())
    } else if let Ok(boolean) = value.cast::<PyBool>() {
        Ok(boolean.is_true().to_string())
    } else if value.is_instance_of::<PyInt>() {
        // Not `str`, which gives the name of an enum's member.
        py.get_type::<PyInt>().call_method1("__repr__", (value,))?.extract()
    } else if let Some(number) =
        value.cast::<PyFloat>().ok().and_then(|float| Number::from_f64(float.value()))
    {
        Ok(number.to_string())
    } else if value.is_instance(&py.import("decimal")?.getattr("Decimal")?)? {
        value.str()?.extract()
    } else {
        Err(malformed(py, format!("{value:?} is not a JSON value")))
    }
}
