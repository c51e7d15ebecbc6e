//! Lark, as llguidance and XGrammar read it.
//!
//! [`parser`] and [`directives`] read the text into a [`Syntax`], and [`lowering`] resolves its
//! names. Terminals are not lexed apart from rules: any split of the output into them counts.

mod common;
mod directives;
mod dispatch;
mod lowering;
mod parser;

use hashbrown::HashMap;

use self::parser::Parser;
use super::cfg::{Cfg, Expr, clean};
use super::reader::Reader;
use crate::error::Result;
use crate::grammar::{Builder, Capture, RuleId};

/// Checks a grammar and adds the language of its `start` rule to `builder`.
pub(crate) fn lower(text: &str, builder: &mut Builder) -> Result<RuleId> {
    let text = clean(text);
    let (reader, schemas) = (Reader::new(&text), HashMap::new());
    let mut parser =
        Parser { reader, cfg: Cfg::new(), builder, syntax: Syntax::default(), schemas };
    let root = parser.grammar(None, 0)?;
    parser.cfg.finish(root, builder)
}

/// One grammar as it is written. A nested `%lark` grammar has its own.
#[derive(Default)]
struct Syntax<'a> {
    /// Each with the offset where it starts.
    terms: Vec<(Term<'a>, usize)>,
    definitions: Vec<Definition<'a>>,
    /// Each name's place in `definitions`.
    names: HashMap<&'a str, usize>,
    ignored: Vec<TermId>,
    /// Whether ignored text may come only once between two terminals.
    ignores_once: bool,
    /// Whether the output must start with a terminal rather than with ignored text.
    bars_initial_skip: bool,
}

type TermId = usize;

enum Term<'a> {
    /// A literal, a regex or a range.
    Text(Expr),
    /// Tokens, a schema or a nested grammar, which only a rule may hold.
    Embedded(Expr),
    Name(&'a str),
    Sequence(Vec<TermId>),
    Choice(Vec<TermId>),
    Repeat {
        item: TermId,
        min: u32,
        max: u32,
    },
    And(Vec<TermId>),
    Not(TermId),
}

struct Definition<'a> {
    name: &'a str,
    body: TermId,
    options: Options,
}

#[derive(Default)]
struct Options {
    is_lazy: bool,
    /// The value of `suffix` or `stop`.
    marker: Option<TermId>,
    capture: Capture,
}

fn is_terminal(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(|char: char| char.is_ascii_uppercase())
}
