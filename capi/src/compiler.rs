//! `mw_compiler` and `mw_compiled_grammar`.

use std::mem::MaybeUninit;

use maskwright::{CompiledGrammar, Compiler};

use crate::error::{Failure, call, free, mw_result};
use crate::grammar::{self, mw_grammar};
use crate::grammar_options::mw_grammar_options;
use crate::limits::{mw_limits, read_limits};
use crate::pointers::{answer, mw_str, required};
use crate::vocabulary::{self, mw_vocabulary};

/// Compiles grammars for one vocabulary, and holds the caches that they share. Keep one for each
/// model.
pub struct mw_compiler(Compiler);

/// A grammar that is ready for one vocabulary, and makes any number of matchers.
pub struct mw_compiled_grammar(pub(crate) CompiledGrammar);

/// Makes a compiler with empty caches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_new(
    vocabulary: Option<&mw_vocabulary>,
    limits: *const mw_limits,
    out: Option<&mut MaybeUninit<Box<mw_compiler>>>,
) -> mw_result {
    answer(out, || {
        // SAFETY: the header's rules.
        let limits = unsafe { read_limits(limits) }?;
        Ok(Box::new(mw_compiler(Compiler::with_limits(vocabulary::get(vocabulary)?, limits))))
    })
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_free(compiler: Option<Box<mw_compiler>>) {
    free(compiler);
}

/// Compiles `grammar`, or finds it in the cache.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_compile(
    compiler: Option<&mw_compiler>,
    grammar: Option<&mw_grammar>,
    out: Option<&mut MaybeUninit<Box<mw_compiled_grammar>>>,
) -> mw_result {
    answer(out, || {
        let compiled = required(compiler, "compiler")?.0.compile(grammar::get(grammar)?)?;
        Ok(Box::new(mw_compiled_grammar(compiled)))
    })
}

/// Checks a grammar and compiles it. A cache hit skips both, and equal calls in flight run once.
/// `kind` names the constructor that would take `text` and `options`: "json_schema",
/// "structural_tag", "regex", "gbnf" or "lark". The compiler's limits apply, so `options` gives none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_compiler_compile_source(
    compiler: Option<&mw_compiler>,
    kind: mw_str,
    text: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_compiled_grammar>>>,
) -> mw_result {
    answer(out, || {
        let (kind, text) = (kind.text("kind")?, text.text("text")?);
        // SAFETY: the header's rules.
        let (source, None) = unsafe { grammar::read_source(kind, text, options) }? else {
            return Err(Failure::argument("limits", "cannot be set here: the compiler's apply"));
        };
        let compiled = required(compiler, "compiler")?.0.compile_source(source)?;
        Ok(Box::new(mw_compiled_grammar(compiled)))
    })
}

/// The bytes that the caches hold.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_memory_usage(
    compiler: Option<&mw_compiler>,
    out: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    answer(out, || Ok(required(compiler, "compiler")?.0.memory_usage()))
}

/// Empties the caches. Compiled grammars and matchers go on working.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiler_clear_cache(compiler: Option<&mw_compiler>) -> mw_result {
    call(|| required(compiler, "compiler").map(|compiler| compiler.0.clear_cache()))
}

/// A new handle to the grammar that was compiled.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiled_grammar_grammar(
    compiled: Option<&mw_compiled_grammar>,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    answer(out, || Ok(Box::new(mw_grammar(required(compiled, "compiled")?.0.grammar().clone()))))
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_compiled_grammar_free(compiled: Option<Box<mw_compiled_grammar>>) {
    free(compiled);
}
