//! `maskwright._native`: converts Python's values and delegates to the core crate.
//!
//! Doc comments on the classes and functions are their Python docstrings. Their types are in
//! `python/maskwright/_native.pyi`.

mod arrays;
mod batch;
mod compiler;
mod errors;
mod grammar;
mod integers;
mod json_options;
mod json_text;
mod limits;
mod matcher;
mod tool_options;
mod vocabulary;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::batch::{accept_tokens, apply_bitmask, fill_bitmasks};
    #[pymodule_export]
    use crate::compiler::{CompiledGrammar, Compiler};
    #[pymodule_export]
    use crate::errors::{GrammarError, LimitError};
    #[pymodule_export]
    use crate::grammar::Grammar;
    #[pymodule_export]
    use crate::limits::Limits;
    #[pymodule_export]
    use crate::matcher::Matcher;
    #[pymodule_export]
    use crate::vocabulary::Vocabulary;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// A new grammar makes and frees hundreds of small values, and a mask miss touches new memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
