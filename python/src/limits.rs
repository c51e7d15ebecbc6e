//! `Limits`. Its fields are those of the core's, found through serde.

use pyo3::exceptions::{PyAttributeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use serde_json::{Value, json};

/// What one grammar or one sequence may cost. Each limit is a keyword argument and an attribute.
///
/// grammar_bytes: the size of a grammar's text.
/// nesting: how deeply a grammar may nest.
/// compile_work: units of work to check one grammar.
/// step_work: units of work to accept one token or to compute one mask.
/// grammar_memory: bytes of parser states and masks that are kept for one grammar.
/// cache_bytes: bytes that one compiler keeps for all its grammars together.
#[pyclass(module = "maskwright", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub(crate) struct Limits(pub(crate) maskwright::Limits);

impl Limits {
    pub(crate) fn or_default(limits: Option<&Self>) -> maskwright::Limits {
        limits.map_or_else(Default::default, |limits| limits.0)
    }

    fn fields(&self) -> Vec<(String, u64)> {
        let Value::Object(fields) = json!(self.0) else { return Vec::new() };
        fields.into_iter().filter_map(|(name, value)| Some((name, value.as_u64()?))).collect()
    }
}

#[pymethods]
impl Limits {
    #[new]
    #[pyo3(signature = (**limits))]
    fn new(limits: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let mut fields = json!({});
        for (name, value) in limits.into_iter().flatten() {
            let amount: u64 = value.extract().map_err(|_| {
                PyValueError::new_err(format!("{name} must be an integer, 0 or more: {value:?}"))
            })?;
            fields[name.to_string()] = amount.into();
        }
        let limits = serde_json::from_value(fields);
        limits.map(Self).map_err(|error| PyTypeError::new_err(error.to_string()))
    }

    fn __getattr__(&self, name: &str) -> PyResult<u64> {
        let amount = json!(self.0)[name].as_u64();
        amount.ok_or_else(|| PyAttributeError::new_err(format!("there is no limit named {name}")))
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        Ok((PyTuple::empty(py), self.fields().into_py_dict(py)?))
    }

    fn __repr__(&self) -> String {
        let fields = self.fields().into_iter().map(|(name, amount)| format!("{name}={amount}"));
        format!("Limits({})", fields.collect::<Vec<_>>().join(", "))
    }
}
