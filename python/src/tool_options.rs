//! The keyword arguments of `Grammar.tools`.

use maskwright::{ToolChoice, ToolFormat};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub(crate) fn tool_format(name: &str) -> PyResult<ToolFormat> {
    serde_json::from_value(name.into())
        .map_err(|error| PyValueError::new_err(format!("format: {error}")))
}

/// OpenAI's `tool_choice`, as the Chat Completions API or the Responses API has it.
pub(crate) fn tool_choice(choice: Option<&Bound<'_, PyAny>>) -> PyResult<ToolChoice> {
    let Some(choice) = choice else { return Ok(ToolChoice::Auto) };
    let named = || {
        let function = choice.cast::<PyDict>().ok()?.get_item("function").ok()?;
        function.as_ref().unwrap_or(choice).get_item("name").ok()?.extract().ok()
    };
    match choice.extract() {
        Ok("auto") => Ok(ToolChoice::Auto),
        Ok("none") => Ok(ToolChoice::None),
        Ok("required") => Ok(ToolChoice::Required),
        _ => named().map(ToolChoice::Named).ok_or_else(|| {
            PyValueError::new_err(format!(
                "tool_choice must be 'auto', 'none', 'required' or \
                 {{'type': 'function', 'function': {{'name': ...}}}}, not {choice:?}"
            ))
        }),
    }
}
