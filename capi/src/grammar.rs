//! `mw_grammar`.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{Grammar, JsonOptions, Source};

use crate::error::{Outcome, free, mw_result};
use crate::grammar_options::{mw_grammar_options, read_grammar_options};
use crate::pointers::{answer, answer_list, array, mw_str, required};
use crate::tool_options::{mw_tool_options, read_tool_options};

/// A checked grammar, ready to be compiled for any vocabulary.
pub struct mw_grammar(pub(crate) Grammar);

/// # Safety
/// `options` follows the header's rules.
unsafe fn construct(
    options: *const mw_grammar_options,
    defaults: JsonOptions,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
    source: impl FnOnce(JsonOptions) -> Outcome<Source>,
) -> mw_result {
    answer(out, || {
        // SAFETY: the caller vouches for it.
        let (json, limits) = unsafe { read_grammar_options(options, defaults.extra_keys) }?;
        Ok(Box::new(mw_grammar(Grammar::new(source(json)?, &limits)?)))
    })
}

/// The JSON values that a schema allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_json_schema(
    schema: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let source = |json| Ok(Source::JsonSchema(schema.text("schema")?.into(), json));
    // SAFETY: the header's rules.
    unsafe { construct(options, JsonOptions::default(), out, source) }
}

/// Any JSON value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_json(
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe { mw_grammar_json_schema(mw_str::lend("true"), options, out) }
}

/// The strings that a regex matches in full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_regex(
    regex: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let source = |_| Ok(Source::Regex(regex.text("regex")?.into()));
    // SAFETY: the header's rules.
    unsafe { construct(options, JsonOptions::default(), out, source) }
}

/// Exactly one of `choices`, each taken as plain text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_choice(
    choices: *const mw_str,
    choice_count: usize,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let text = |choice: &mw_str| Ok(choice.text("choices")?.into());
    // SAFETY: the header's rules.
    unsafe {
        construct(options, JsonOptions::default(), out, |_| {
            let choices = array(choices, choice_count, "choices")?;
            choices.iter().map(text).collect::<Outcome<_>>().map(Source::Choice)
        })
    }
}

/// The language of the `root` rule of a grammar in GBNF, or in XGrammar's EBNF.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_gbnf(
    text: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let source = |_| Ok(Source::Gbnf(text.text("text")?.into()));
    // SAFETY: the header's rules.
    unsafe { construct(options, JsonOptions::default(), out, source) }
}

/// The language of the `start` rule of a grammar in Lark.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_lark(
    text: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let source = |_| Ok(Source::Lark(text.text("text")?.into()));
    // SAFETY: the header's rules.
    unsafe { construct(options, JsonOptions::default(), out, source) }
}

/// What a structural tag, as JSON text, describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_structural_tag(
    tag: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    let source = |json| Ok(Source::StructuralTag(tag.text("tag")?.into(), json));
    // SAFETY: the header's rules.
    unsafe { construct(options, JsonOptions::for_tools(), out, source) }
}

/// Calls of the tools in an OpenAI-style list, as JSON text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_tools(
    tools: mw_str,
    tool_options: *const mw_tool_options,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    unsafe {
        construct(options, JsonOptions::for_tools(), out, |json| {
            Ok(Source::Tools(tools.text("tools")?.into(), read_tool_options(tool_options)?, json))
        })
    }
}

/// A new grammar: free text up to the first `end`, such as `</think>`, and right after it `grammar`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_after_reasoning(
    grammar: Option<&mw_grammar>,
    end: mw_str,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    answer(out, || Ok(Box::new(mw_grammar(get(grammar)?.after_reasoning(end.text("end")?)?))))
}

/// Does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_free(grammar: Option<Box<mw_grammar>>) {
    free(grammar);
}

pub(crate) fn get(grammar: Option<&mw_grammar>) -> Outcome<&Grammar> {
    Ok(&required(grammar, "grammar")?.0)
}

/// The constructor that reads its text, such as "json_schema" or "regex". The name is static.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_kind(
    grammar: Option<&mw_grammar>,
    out: Option<&mut MaybeUninit<mw_str>>,
) -> mw_result {
    answer(out, || Ok(mw_str::lend(get(grammar)?.source().kind())))
}

/// The text that it was made from. Choices are given as a JSON array, and reasoning is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_text(
    grammar: Option<&mw_grammar>,
    out: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    let bytes = || Ok(get(grammar)?.source().text().as_bytes().to_vec());
    // SAFETY: the header's rules.
    unsafe { answer_list(out.cast(), capacity, count, bytes) }
}

/// The constraints that MW_ON_UNSUPPORTED_RELAX dropped, valid until this handle is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_relaxed(
    grammar: Option<&mw_grammar>,
    out: *mut mw_str,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    let texts = || Ok(get(grammar)?.relaxed().iter().map(mw_str::lend).collect());
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, texts) }
}

/// What is narrowed, or is only an annotation, valid until this handle is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_notes(
    grammar: Option<&mw_grammar>,
    out: *mut mw_str,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_result {
    let texts = || Ok(get(grammar)?.notes().iter().map(mw_str::lend).collect());
    // SAFETY: the header's rules.
    unsafe { answer_list(out, capacity, count, texts) }
}
