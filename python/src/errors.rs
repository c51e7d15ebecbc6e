//! The core's errors, and its panics, as Python exceptions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use maskwright::{Error, Place};
use pyo3::create_exception;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

create_exception!(
    maskwright,
    GrammarError,
    PyValueError,
    "A grammar is malformed, matches nothing, or asks for what cannot be enforced.\n\n\
     `pointer` is the JSON pointer of the fault, and `line` and `column` its place in a text. \
     Each is None where it does not apply."
);
create_exception!(
    maskwright,
    LimitError,
    PyValueError,
    "A request went past one of the `Limits`. `limit` is its name and `value` its setting."
);

/// Calls the core while holding the GIL.
///
/// PyO3 would raise a panic as a `BaseException`, which gets past a server's `except Exception`.
#[inline]
pub(crate) fn call<T>(py: Python<'_>, work: impl FnOnce() -> maskwright::Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| exception(py, &error)),
        Err(panic) => Err(internal_error(&*panic)),
    }
}

/// Calls the core and lets other Python threads run meanwhile.
pub(crate) fn call_detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> maskwright::Result<T> + Send,
) -> PyResult<T> {
    call(py, || py.detach(work))
}

/// A fault of the grammar as a whole, found before the core saw it.
pub(crate) fn malformed(py: Python<'_>, message: impl Into<String>) -> PyErr {
    let error = maskwright::GrammarError { message: message.into(), place: Place::Whole };
    exception(py, &error.into())
}

#[cold]
pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    with_attributes(py, error).unwrap_or_else(|failure| failure)
}

fn with_attributes(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let message = error.to_string();
    match error {
        Error::Grammar(error) => {
            let (pointer, line, column) = match &error.place {
                Place::Whole => (None, None, None),
                Place::Pointer(pointer) => (Some(pointer), None, None),
                Place::Text { line, column, .. } => (None, Some(line), Some(column)),
            };
            let exception = GrammarError::new_err(message);
            exception.value(py).setattr("pointer", pointer)?;
            exception.value(py).setattr("line", line)?;
            exception.value(py).setattr("column", column)?;
            Ok(exception)
        }
        Error::Limit(error) => {
            let exception = LimitError::new_err(message);
            exception.value(py).setattr("limit", error.limit.to_string())?;
            exception.value(py).setattr("value", error.value)?;
            Ok(exception)
        }
        _ => Ok(PyValueError::new_err(message)),
    }
}

#[cold]
fn internal_error(panic: &(dyn Any + Send)) -> PyErr {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("a panic");
    PyRuntimeError::new_err(format!("internal error in Maskwright: {message}"))
}
