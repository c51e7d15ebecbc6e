//! `mw_grammar`.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{Grammar, JsonOptions, Limits, Source};

use crate::error::{Failure, Outcome, free, mw_result};
use crate::grammar_options::{mw_grammar_options, read_grammar_options};
use crate::pointers::{answer, answer_list, array, mw_str, required};
use crate::tool_options::{mw_tool_options, read_tool_options};

/// A checked grammar, ready to be compiled for any vocabulary.
pub struct mw_grammar(pub(crate) Grammar);

/// A grammar that is not yet checked, with the limits that its options give.
type Unchecked = (Source, Option<Limits>);

/// Reads `text` as the constructor that is named `kind` does.
///
/// # Safety
/// `options` follows the header's rules.
pub(crate) unsafe fn read_source(
    kind: &str,
    text: &str,
    options: *const mw_grammar_options,
) -> Outcome<Unchecked> {
    let (source, defaults): (fn(String, JsonOptions) -> Source, _) = match kind {
        "json_schema" => (Source::JsonSchema, JsonOptions::default()),
        "structural_tag" => (Source::StructuralTag, JsonOptions::for_tools()),
        "regex" => (|text, _| Source::Regex(text), JsonOptions::default()),
        "gbnf" => (|text, _| Source::Gbnf(text), JsonOptions::default()),
        "lark" => (|text, _| Source::Lark(text), JsonOptions::default()),
        _ => {
            let fault = "is none of json_schema, structural_tag, regex, gbnf and lark";
            return Err(Failure::argument("kind", fault));
        }
    };
    // SAFETY: the caller vouches for it.
    let (json, limits) = unsafe { read_grammar_options(options, defaults.extra_keys) }?;
    Ok((source(text.into(), json), limits))
}

fn construct(
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
    read: impl FnOnce() -> Outcome<Unchecked>,
) -> mw_result {
    answer(out, || {
        let (source, limits) = read()?;
        Ok(Box::new(mw_grammar(Grammar::new(source, &limits.unwrap_or_default())?)))
    })
}

/// The JSON values that a schema allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_json_schema(
    schema: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    construct(out, || unsafe { read_source("json_schema", schema.text("schema")?, options) })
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
    // SAFETY: the header's rules.
    construct(out, || unsafe { read_source("regex", regex.text("regex")?, options) })
}

/// Exactly one of `choices`, each taken as plain text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_choice(
    choices: *const mw_str,
    choice_count: usize,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    construct(out, || {
        let defaults = JsonOptions::default();
        // SAFETY: the header's rules.
        let (choices, (_, limits)) = unsafe {
            (
                array(choices, choice_count, "choices")?,
                read_grammar_options(options, defaults.extra_keys)?,
            )
        };
        let texts = choices.iter().map(|choice| Ok(choice.text("choices")?.into()));
        Ok((Source::Choice(texts.collect::<Outcome<_>>()?), limits))
    })
}

/// The language of the `root` rule of a grammar in GBNF, or in XGrammar's EBNF.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_gbnf(
    text: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    construct(out, || unsafe { read_source("gbnf", text.text("text")?, options) })
}

/// The language of the `start` rule of a grammar in Lark.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_lark(
    text: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    construct(out, || unsafe { read_source("lark", text.text("text")?, options) })
}

/// What a structural tag, as JSON text, describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_structural_tag(
    tag: mw_str,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    // SAFETY: the header's rules.
    construct(out, || unsafe { read_source("structural_tag", tag.text("tag")?, options) })
}

/// Calls of the tools in an OpenAI-style list, as JSON text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_tools(
    tools: mw_str,
    tool_options: *const mw_tool_options,
    options: *const mw_grammar_options,
    out: Option<&mut MaybeUninit<Box<mw_grammar>>>,
) -> mw_result {
    construct(out, || {
        let defaults = JsonOptions::for_tools();
        // SAFETY: the header's rules.
        let (tool_options, (json, limits)) = unsafe {
            (read_tool_options(tool_options)?, read_grammar_options(options, defaults.extra_keys)?)
        };
        Ok((Source::Tools(tools.text("tools")?.into(), tool_options, json), limits))
    })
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
