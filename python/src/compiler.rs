//! `Compiler` and `CompiledGrammar`.

use maskwright::MatcherOptions;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{call, call_detached};
use crate::grammar::{self, Grammar};
use crate::integers::{Count, Tokens};
use crate::limits::Limits;
use crate::matcher::Matcher;
use crate::vocabulary::Vocabulary;

/// Compiles grammars for one vocabulary. Keep one for each model: what it learns from one grammar
/// speeds up the next. It is thread-safe, and its caches stay within `limits.cache_bytes`.
#[pyclass(module = "maskwright", frozen)]
pub(crate) struct Compiler {
    inner: maskwright::Compiler,
    /// The vocabulary that it compiles for.
    #[pyo3(get)]
    vocabulary: Py<Vocabulary>,
}

#[pymethods]
impl Compiler {
    #[new]
    #[pyo3(signature = (vocabulary, limits=None))]
    fn new(py: Python<'_>, vocabulary: Py<Vocabulary>, limits: Option<&Limits>) -> PyResult<Self> {
        let (tokens, limits) = (&vocabulary.get().0, Limits::or_default(limits));
        let inner = call_detached(py, || Ok(maskwright::Compiler::with_limits(tokens, limits)))?;
        Ok(Self { inner, vocabulary })
    }

    /// Prepares a grammar for this vocabulary, or finds it in the cache.
    ///
    /// Raises `GrammarError` if the vocabulary lacks a byte or a token that the grammar needs.
    fn compile(&self, py: Python<'_>, grammar: Py<Grammar>) -> PyResult<CompiledGrammar> {
        let inner = call_detached(py, || self.inner.compile(&grammar.get().0))?;
        Ok(CompiledGrammar { inner, grammar, vocabulary: self.vocabulary.clone_ref(py) })
    }

    /// Checks and compiles in one call, under this compiler's limits. A cache hit skips both, and
    /// equal calls in flight run once.
    ///
    /// `kind` names the constructor of `Grammar` that would take `source` and `options`.
    #[pyo3(signature = (kind, source, **options))]
    fn compile_source(
        &self,
        kind: &str,
        source: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<CompiledGrammar> {
        let py = source.py();
        let source = grammar::source(kind, source, options, self.inner.limits())?;
        let inner = call_detached(py, || self.inner.compile_source(source))?;
        let grammar = Py::new(py, Grammar(inner.grammar().clone()))?;
        Ok(CompiledGrammar { inner, grammar, vocabulary: self.vocabulary.clone_ref(py) })
    }

    /// The limits on its caches and on its matchers.
    #[getter]
    fn limits(&self) -> Limits {
        Limits(*self.inner.limits())
    }

    /// About how many bytes its caches hold.
    fn memory_usage(&self) -> usize {
        self.inner.memory_usage()
    }

    /// Empties its caches. Compiled grammars and matchers go on working.
    fn clear_cache(&self, py: Python<'_>) {
        py.detach(|| self.inner.clear_cache());
    }
}

/// A grammar prepared for one vocabulary. Any number of threads and sequences can share it.
#[pyclass(module = "maskwright", frozen)]
pub(crate) struct CompiledGrammar {
    inner: maskwright::CompiledGrammar,
    /// The grammar that was compiled.
    #[pyo3(get)]
    grammar: Py<Grammar>,
    /// The vocabulary that it was compiled for.
    #[pyo3(get)]
    vocabulary: Py<Vocabulary>,
}

#[pymethods]
impl CompiledGrammar {
    /// Starts one sequence.
    ///
    /// stop_tokens: the tokens that end it, in place of the vocabulary's.
    /// max_tokens: the output is complete within this many tokens, the stop token included.
    /// keep_leading_space: count a space that starts the first token even if the tokenizer's
    ///     decoder drops it. Set it when the output is decoded together with the prompt.
    #[pyo3(signature = (*, stop_tokens=None, max_tokens=None, keep_leading_space=false))]
    fn matcher(
        &self,
        py: Python<'_>,
        stop_tokens: Option<Tokens>,
        max_tokens: Option<Count>,
        keep_leading_space: bool,
    ) -> PyResult<Matcher> {
        let options = MatcherOptions {
            stop_tokens: stop_tokens.map(|tokens| tokens.0),
            max_tokens: max_tokens.map(|count| count.0),
            keep_leading_space,
        };
        let start = || self.inner.matcher_with(&options);
        // Only a budget makes starting cost more than letting go of the GIL.
        let inner = if max_tokens.is_some() { call_detached(py, start) } else { call(py, start) }?;
        Ok(Matcher::new(inner, self.vocabulary.clone_ref(py)))
    }

    /// About how many bytes it keeps alive.
    fn memory_usage(&self) -> usize {
        self.inner.memory_usage()
    }
}
