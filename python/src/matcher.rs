//! `Matcher`. `accept` and `fill_bitmask` run once a token, so they do nothing that they need not.

use maskwright::TokenId;
use parking_lot::{Mutex, MutexGuard};
use pyo3::exceptions::{PyBaseException, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::Matrix;
use crate::errors::{call, call_detached, exception};
use crate::integers::{Count, Token, Tokens};
use crate::vocabulary::Vocabulary;

/// Follows one sequence through a grammar. Use it from one thread at a time.
///
/// A call that goes past a limit raises `LimitError`, and the matcher stays failed.
#[pyclass(module = "maskwright", frozen)]
pub(crate) struct Matcher {
    inner: Mutex<maskwright::Matcher>,
    /// The vocabulary that its masks cover.
    #[pyo3(get)]
    vocabulary: Py<Vocabulary>,
}

impl Matcher {
    pub(crate) fn new(inner: maskwright::Matcher, vocabulary: Py<Vocabulary>) -> Self {
        Self { inner: Mutex::new(inner), vocabulary }
    }

    #[inline]
    pub(crate) fn lock(&self) -> PyResult<MutexGuard<'_, maskwright::Matcher>> {
        self.inner.try_lock().ok_or_else(|| {
            PyRuntimeError::new_err(
                "the matcher is in use by another thread, or is twice in one batch; \
                 fork() makes one for each sequence",
            )
        })
    }

    #[inline]
    fn run<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut maskwright::Matcher) -> maskwright::Result<T>,
    ) -> PyResult<T> {
        let matcher = &mut *self.lock()?;
        call(py, || work(matcher))
    }

    fn run_detached<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut maskwright::Matcher) -> maskwright::Result<T> + Send,
    ) -> PyResult<T> {
        let matcher = &mut *self.lock()?;
        call_detached(py, || work(matcher))
    }
}

#[pymethods]
impl Matcher {
    /// Writes the tokens that may come next over a whole row of `bitmask`.
    ///
    /// `bitmask` is an int32 NumPy array or CPU tensor. Token `t` is bit `t % 32` of word `t // 32`.
    #[pyo3(signature = (bitmask, row=Count(0)), text_signature = "($self, bitmask, row=0)")]
    fn fill_bitmask(&self, bitmask: &Bound<'_, PyAny>, row: Count) -> PyResult<()> {
        let py = bitmask.py();
        let mut bitmask = Matrix::bitmask(bitmask)?;
        let row = bitmask.row_mut(row.0)?;
        self.run(py, |matcher| matcher.fill_bitmask_with(row, &|work| py.detach(work)))
    }

    /// Advances by one token. If it is not allowed, returns False and changes nothing.
    fn accept(&self, py: Python<'_>, token: Token) -> PyResult<bool> {
        self.run(py, |matcher| matcher.accept(token.0))
    }

    /// How many of `tokens` would be accepted in a row. Changes nothing.
    fn validate(&self, py: Python<'_>, tokens: Tokens) -> PyResult<usize> {
        self.run(py, |matcher| matcher.validate(&tokens.0))
    }

    /// How many bytes of `text` could come next. Changes nothing.
    fn validate_bytes(&self, py: Python<'_>, text: &[u8]) -> PyResult<usize> {
        self.run_detached(py, |matcher| matcher.validate_bytes(text))
    }

    /// The bytes that could come next, once `after` had been written. Changes nothing.
    #[pyo3(signature = (after=&b""[..]), text_signature = "($self, after=b'')")]
    fn next_bytes(&self, py: Python<'_>, after: &[u8]) -> PyResult<Vec<u8>> {
        self.run_detached(py, |matcher| matcher.next_bytes(after))
    }

    /// Takes back the last `count` tokens. A stop token counts as one.
    #[pyo3(signature = (count=Count(1)), text_signature = "($self, count=1)")]
    fn rollback(&self, py: Python<'_>, count: Count) -> PyResult<()> {
        self.run(py, |matcher| matcher.rollback(count.0))
    }

    /// A matcher in the same state, which goes on by itself.
    fn fork(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Self::new(self.run(py, |matcher| Ok(matcher.fork()))?, self.vocabulary.clone_ref(py)))
    }

    /// Goes back to the start, for a new sequence. This also clears a failure.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, |matcher| {
            matcher.reset();
            Ok(())
        })
    }

    /// The bytes that must come next, whatever the model would choose. Changes nothing.
    fn forced_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.run(py, maskwright::Matcher::forced_bytes)
    }

    /// Tokens that can be fed to the model without sampling them. Changes nothing.
    ///
    /// They spell the start of `forced_bytes()` as the tokenizer would. A tail that a longer
    /// allowed token could swallow is held back.
    fn forced_tokens(&self, py: Python<'_>) -> PyResult<Vec<TokenId>> {
        self.run_detached(py, maskwright::Matcher::forced_tokens)
    }

    /// Fills `len(tokens) + 1` rows from `row` on: the present mask, then the mask after each token.
    ///
    /// Returns how many of the tokens are allowed. The rows after the others allow everything.
    /// The matcher is left as it was.
    #[pyo3(
        signature = (tokens, bitmask, row=Count(0)),
        text_signature = "($self, tokens, bitmask, row=0)"
    )]
    fn fill_draft(
        &self,
        tokens: Tokens,
        bitmask: &Bound<'_, PyAny>,
        row: Count,
    ) -> PyResult<usize> {
        let mut matrix = Matrix::bitmask(bitmask)?;
        let rows = matrix.rows_mut()?;
        self.run_detached(bitmask.py(), |matcher| matcher.fill_draft(&tokens.0, rows, row.0))
    }

    /// Fills `row` with the present mask, and `row + 1 + i` with the mask after node `i` of a tree.
    ///
    /// Node `i` is `tokens[i]`. It follows the earlier node `parents[i]`, or the present state if
    /// that is -1. Returns whether each node's path is allowed. The rows of the others allow
    /// everything. The matcher is left as it was.
    #[pyo3(
        signature = (tokens, parents, bitmask, row=Count(0)),
        text_signature = "($self, tokens, parents, bitmask, row=0)"
    )]
    fn fill_draft_tree(
        &self,
        tokens: Tokens,
        parents: Vec<isize>,
        bitmask: &Bound<'_, PyAny>,
        row: Count,
    ) -> PyResult<Vec<bool>> {
        if let Some(parent) = parents.iter().find(|&&parent| parent < -1) {
            return Err(PyValueError::new_err(format!("parent {parent} is neither a node nor -1")));
        }
        let parents: Vec<_> = parents.into_iter().map(|parent| parent.try_into().ok()).collect();
        let mut matrix = Matrix::bitmask(bitmask)?;
        let rows = matrix.rows_mut()?;
        self.run_detached(bitmask.py(), |matcher| {
            matcher.fill_draft_tree(&tokens.0, &parents, rows, row.0)
        })
    }

    /// Whether the output is complete, so that a stop token is allowed.
    #[getter]
    fn can_stop(&self) -> PyResult<bool> {
        Ok(self.lock()?.can_stop())
    }

    /// Whether a stop token has been accepted.
    #[getter]
    fn is_stopped(&self) -> PyResult<bool> {
        Ok(self.lock()?.is_stopped())
    }

    /// Whether `max_tokens` took away a token that would have continued the value being written.
    #[getter]
    fn was_cut_short(&self) -> PyResult<bool> {
        Ok(self.lock()?.was_cut_short())
    }

    /// The tokens that end this sequence.
    #[getter]
    fn stop_tokens(&self) -> PyResult<Vec<TokenId>> {
        Ok(self.lock()?.stop_tokens().to_vec())
    }

    /// The tokens accepted so far.
    #[getter]
    fn tokens(&self) -> PyResult<Vec<TokenId>> {
        Ok(self.lock()?.tokens().to_vec())
    }

    /// The length of `tokens`.
    #[getter]
    fn token_count(&self) -> PyResult<usize> {
        Ok(self.lock()?.tokens().len())
    }

    /// The text accepted so far, with the byte 0xFF for a special token and none for a stop token.
    #[getter]
    fn output<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, self.lock()?.output()))
    }

    /// The name and bytes of each `capture` rule matched so far, in the order in which they ended.
    ///
    /// Each call parses the output again.
    fn captures(&self, py: Python<'_>) -> PyResult<Vec<(String, Vec<u8>)>> {
        self.run_detached(py, |matcher| matcher.captures())
    }

    /// Why the matcher failed, or None.
    #[getter]
    fn error(&self, py: Python<'_>) -> PyResult<Option<Py<PyBaseException>>> {
        Ok(self.lock()?.error().map(|error| exception(py, error).into_value(py)))
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        self.fork(py)
    }

    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.fork(memo.py())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<Matcher after {} tokens>", self.token_count()?))
    }
}
