//! The native base of `Vocabulary`. `maskwright/_vocabulary.py` adds the constructors.

use maskwright::{TokenId, Tokenizer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList, PyString};

use crate::errors::{call, call_detached};
use crate::integers::{Count, Token};

/// The tokens of one model.
#[pyclass(module = "maskwright._native", frozen, subclass)]
pub(crate) struct Vocabulary(pub(crate) maskwright::Vocabulary);

#[pymethods]
impl Vocabulary {
    /// Reads `contents`, a tokenizer's file, or `texts`, each token's bytes. Then it sets
    /// `tokens`: bytes for text and a `str` for a special token's name.
    /// `pattern` is the regex of a tiktoken encoding.
    #[new]
    #[pyo3(signature = (
        *, contents=None, texts=None, tokens=None, pattern=None, size=None, stop_tokens=None,
        drops_leading_space=false
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        py: Python<'_>,
        contents: Option<&[u8]>,
        texts: Option<&Bound<'_, PyList>>,
        tokens: Option<&Bound<'_, PyDict>>,
        pattern: Option<&str>,
        size: Option<Count>,
        stop_tokens: Option<Vec<Bound<'_, PyAny>>>,
        drops_leading_space: bool,
    ) -> PyResult<Self> {
        let mut tokenizer =
            call_detached(py, || contents.map(Tokenizer::read).transpose())?.unwrap_or_default();
        // From the last, so that the list of tokens grows once.
        for (id, text) in texts.into_iter().flat_map(|texts| texts.iter().enumerate().rev()) {
            let token = maskwright::Token::Text(text.extract::<&[u8]>()?.into());
            call(py, || tokenizer.set_token(id.try_into().unwrap_or(TokenId::MAX), token))?;
        }
        for (id, token) in tokens.into_iter().flatten() {
            let Token(id) = id.extract()?;
            let token = match token.cast::<PyString>() {
                Ok(name) => maskwright::Token::Special(name.extract()?),
                Err(_) => maskwright::Token::Text(token.extract::<&[u8]>()?.into()),
            };
            call(py, || tokenizer.set_token(id, token))?;
        }
        if let Some(pattern) = pattern {
            tokenizer.merge_by_rank(pattern);
        }
        if let Some(stop_tokens) = stop_tokens {
            let ids = stop_tokens.iter().map(|token| id_of(token, &tokenizer));
            let mut ids = ids.collect::<PyResult<Vec<_>>>()?;
            ids.sort_unstable();
            ids.dedup();
            tokenizer.options.stop_tokens = Some(ids);
        }
        tokenizer.options.size = size.map(|size| size.0);
        tokenizer.options.drops_leading_space |= drops_leading_space;
        call_detached(py, || tokenizer.into_vocabulary()).map(Self)
    }

    /// The width of the logits.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// The tokens that end an output, unless a matcher is given others.
    #[getter]
    fn stop_tokens(&self) -> &[TokenId] {
        self.0.stop_tokens()
    }

    /// The id of each special token, by name. These are masked unless a grammar names them.
    #[getter]
    fn special_tokens<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.special_tokens().iter().map(|(id, name)| (name, id)).into_py_dict(py)
    }

    /// Whether decoding drops a space that starts the first token, as SentencePiece does.
    #[getter]
    fn drops_leading_space(&self) -> bool {
        self.0.drops_leading_space()
    }

    /// A token's text, which need not be whole UTF-8. It is empty for special and padding tokens.
    fn token_bytes(&self, token: Token) -> &[u8] {
        self.0.token_bytes(token.0)
    }

    /// The name of a special token, or None for any other.
    fn special_name(&self, token: Token) -> Option<&str> {
        self.0.special_name(token.0)
    }

    fn __len__(&self) -> usize {
        self.0.size()
    }

    fn __repr__(&self) -> String {
        format!("<Vocabulary size={} stop_tokens={:?}>", self.0.size(), self.0.stop_tokens())
    }
}

/// A token that is given by its id or by its name.
fn id_of(token: &Bound<'_, PyAny>, tokenizer: &Tokenizer) -> PyResult<TokenId> {
    let Ok(name) = token.extract::<&str>() else { return Ok(token.extract::<Token>()?.0) };
    tokenizer
        .find(name)
        .ok_or_else(|| PyValueError::new_err(format!("no token is named {token:?}")))
}
