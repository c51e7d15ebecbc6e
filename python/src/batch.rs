//! The calls that serve a whole batch, without the GIL.

use maskwright::{BF16_NEG_INFINITY, F16_NEG_INFINITY};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Matrix, Plain};
use crate::errors::call_detached;
use crate::integers::{RowNumbers, Tokens};
use crate::matcher::Matcher;

/// Writes the mask of `matchers[i]` to row `rows[i]` of `bitmask`, or to row `i` without `rows`.
///
/// None in place of a matcher gives a row that allows everything. If a matcher fails, its row
/// allows nothing and the other rows are still filled; then its `LimitError` is raised.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, rows=None))]
pub(crate) fn fill_bitmasks(
    py: Python<'_>,
    matchers: Vec<Option<Bound<'_, Matcher>>>,
    bitmask: &Bound<'_, PyAny>,
    rows: Option<RowNumbers>,
) -> PyResult<()> {
    let mut bitmask = Matrix::bitmask(bitmask)?;
    let bitmask = bitmask.rows_mut()?;
    let rows = rows.as_ref().map(|rows| &rows.0[..]);
    with_all(py, &matchers, |matchers| maskwright::fill_bitmasks(matchers, bitmask, rows))
}

/// Gives `tokens[i]` to `matchers[i]`, and returns whether each was taken.
///
/// None in place of a matcher takes any token. A matcher that fails takes none; see its `error`.
#[pyfunction]
pub(crate) fn accept_tokens(
    py: Python<'_>,
    matchers: Vec<Option<Bound<'_, Matcher>>>,
    tokens: Tokens,
) -> PyResult<Vec<bool>> {
    with_all(py, &matchers, |matchers| maskwright::accept_tokens(matchers, &tokens.0))
}

fn with_all<T: Send>(
    py: Python<'_>,
    matchers: &[Option<Bound<'_, Matcher>>],
    work: impl FnOnce(&mut [Option<&mut maskwright::Matcher>]) -> maskwright::Result<T> + Send,
) -> PyResult<T> {
    let guards = matchers.iter().map(|slot| slot.as_ref().map(|m| m.get().lock()).transpose());
    let mut guards = guards.collect::<PyResult<Vec<_>>>()?;
    let mut matchers: Vec<_> = guards.iter_mut().map(Option::as_deref_mut).collect();
    call_detached(py, || work(&mut matchers))
}

/// The CPU half of `maskwright.apply_bitmask`. NumPy has no bfloat16, so with `bfloat16` the
/// logits come as 16-bit integers.
#[pyfunction]
#[pyo3(signature = (logits, bitmask, rows, bfloat16=false))]
pub(crate) fn apply_bitmask(
    py: Python<'_>,
    logits: &Bound<'_, PyAny>,
    bitmask: &Bound<'_, PyAny>,
    rows: Option<RowNumbers>,
    bfloat16: bool,
) -> PyResult<()> {
    let (logits, bitmask) = (Matrix::new(logits, "the logits")?, Matrix::bitmask(bitmask)?);
    if logits.overlaps(&bitmask) {
        return Err(PyValueError::new_err("the logits and the bitmask share memory"));
    }
    let rows = rows.as_ref().map(|rows| &rows.0[..]);
    match (logits.kind, logits.item_size) {
        (b'i', 2) if bfloat16 => apply(py, logits, &bitmask, rows, BF16_NEG_INFINITY),
        (b'f', 2) => apply(py, logits, &bitmask, rows, F16_NEG_INFINITY),
        (b'f', 4) => apply(py, logits, &bitmask, rows, f32::NEG_INFINITY),
        (b'f', 8) => apply(py, logits, &bitmask, rows, f64::NEG_INFINITY),
        _ => Err(logits.wrong_dtype("float16, bfloat16, float32 or float64")),
    }
}

fn apply<T: Plain>(
    py: Python<'_>,
    mut logits: Matrix<'_>,
    bitmask: &Matrix<'_>,
    rows: Option<&[usize]>,
    banned: T,
) -> PyResult<()> {
    let (logits, bitmask) = (logits.rows_mut()?, bitmask.rows()?);
    call_detached(py, || maskwright::apply_bitmasks(logits, bitmask, rows, banned))
}
