//! Integer arguments, with errors that say what the number was for.

use maskwright::TokenId;
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;

/// A token id. The core checks it against the vocabulary.
#[derive(Clone, Copy)]
pub(crate) struct Token(pub(crate) TokenId);

impl<'py> FromPyObject<'_, 'py> for Token {
    type Error = PyErr;

    #[inline]
    fn extract(number: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        number.extract().map(Self).map_err(|error| out_of_range(&number, error, "a token id"))
    }
}

/// A row, a size or a number of tokens.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub(crate) usize);

impl<'py> FromPyObject<'_, 'py> for Count {
    type Error = PyErr;

    #[inline]
    fn extract(number: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        number.extract().map(Self).map_err(|error| out_of_range(&number, error, "a row or a count"))
    }
}

/// Token ids from any iterable.
pub(crate) struct Tokens(pub(crate) Vec<TokenId>);

impl<'py> FromPyObject<'_, 'py> for Tokens {
    type Error = PyErr;

    fn extract(numbers: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let tokens = numbers.try_iter()?.map(|number| Ok(number?.extract::<Token>()?.0));
        tokens.collect::<PyResult<_>>().map(Self)
    }
}

/// Row numbers from any iterable.
pub(crate) struct RowNumbers(pub(crate) Vec<usize>);

impl<'py> FromPyObject<'_, 'py> for RowNumbers {
    type Error = PyErr;

    fn extract(numbers: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let rows = numbers.try_iter()?.map(|number| Ok(number?.extract::<Count>()?.0));
        rows.collect::<PyResult<_>>().map(Self)
    }
}

#[cold]
fn out_of_range(number: &Bound<'_, PyAny>, error: PyErr, role: &str) -> PyErr {
    if error.is_instance_of::<PyOverflowError>(number.py()) {
        PyValueError::new_err(format!("{number} is out of range for {role}"))
    } else {
        error
    }
}
