//! Resolves a grammar's names, and puts what `%ignore` matches next to each terminal.
//!
//! Ignored text goes before a terminal, since that is where tokens hold their spaces, and the two
//! are then folded into one lexeme.

use smallvec::SmallVec;

use super::{Definition, Syntax, Term, TermId, is_terminal};
use crate::error::Result;
use crate::formats::cfg::{Cfg, Expr, shortest};
use crate::formats::reader::Reader;
use crate::grammar::{Builder, Capture, Marker};
use crate::limits::recurse;
use crate::regex::Pattern;

const START: &str = "start";

/// The language of `syntax`, whose text starts at `offset`.
pub(super) fn lower(
    syntax: &Syntax<'_>,
    offset: usize,
    reader: &Reader<'_>,
    cfg: &mut Cfg,
    builder: &mut Builder,
) -> Result<Expr> {
    let declare = |definition: &Definition<'_>| {
        if is_terminal(definition.name) {
            Meaning::Unvisited
        } else {
            Meaning::Known(cfg.declare())
        }
    };
    let meanings = syntax.definitions.iter().map(declare).collect();
    let mut lowering = Lowering { syntax, reader, cfg, builder, meanings, skip: Expr::EMPTY };
    lowering.define_all()?;
    let start = syntax.names.get(START);
    let start = start
        .ok_or_else(|| reader.error_at(offset, format!("the grammar has no `{START}` rule")))?;
    let start = lowering.meaning(*start, offset)?;
    let last_skip = if syntax.bars_initial_skip { Expr::EMPTY } else { lowering.skip };
    Ok(cfg.sequence([start, last_skip]))
}

/// What a definition stands for. A rule is known from the start, so that it may be recursive.
#[derive(Clone, Copy)]
enum Meaning {
    Unvisited,
    Visiting,
    Known(Expr),
}

pub(super) struct Lowering<'a> {
    pub(super) syntax: &'a Syntax<'a>,
    reader: &'a Reader<'a>,
    pub(super) cfg: &'a mut Cfg,
    pub(super) builder: &'a mut Builder,
    meanings: Vec<Meaning>,
    /// What may stand between two terminals.
    skip: Expr,
}

impl<'a> Lowering<'a> {
    fn define_all(&mut self) -> Result<()> {
        if !self.syntax.ignored.is_empty() {
            let ignored = Pattern::or(self.each(&self.syntax.ignored, Self::pattern)?);
            let skip = if self.syntax.ignores_once { ignored.optional() } else { ignored.star() };
            let (skip, capture) =
                (self.cfg.filler(skip), Capture { is_ignored: true, ..Capture::default() });
            self.skip = self.cfg.capture(skip, capture, self.builder);
        }
        for (index, definition) in self.syntax.definitions.iter().enumerate() {
            let meaning = self.meaning(index, self.offset(definition.body))?;
            if !is_terminal(definition.name) {
                let body = self.rule_body(definition)?;
                self.cfg.define(meaning, body);
            }
        }
        Ok(())
    }

    fn rule_body(&mut self, definition: &Definition<'_>) -> Result<Expr> {
        if self.is_lazy(definition) {
            let (pattern, capture) = self.lazy(definition)?;
            let text = self.cfg.pattern(pattern);
            let text = self.cfg.capture(text, capture, self.builder);
            return Ok(self.spaced(text));
        }
        let body = self.rule(definition.body)?;
        Ok(self.cfg.capture(body, definition.options.capture.clone(), self.builder))
    }

    /// Text that a token ends has one length only, so `lazy` changes nothing there.
    pub(super) fn is_lazy(&self, definition: &Definition<'_>) -> bool {
        let is_token =
            |term| matches!(self.term(term), Term::Embedded(expr) if self.cfg.is_token(*expr));
        let ends_in_token = match self.term(definition.body) {
            Term::Sequence(items) => matches!(**items, [_, last] if is_token(last)),
            _ => false,
        };
        definition.options.is_lazy && (definition.options.marker.is_some() || !ends_in_token)
    }

    /// What a lazy rule matches, its marker included, and what to capture of that.
    pub(super) fn lazy(&mut self, definition: &Definition<'_>) -> Result<(Pattern, Capture)> {
        let mut whole = self.pattern(definition.body)?;
        let mut capture = definition.options.capture.clone();
        if let Some(marker) = definition.options.marker {
            let marker = self.pattern(marker)?;
            capture.marker = Some(Marker::After { body: whole.clone(), marker: marker.clone() });
            whole = Pattern::concat([whole, marker]);
        }
        Ok((shortest(whole), capture))
    }

    /// A part of a rule.
    pub(super) fn rule(&mut self, term: TermId) -> Result<Expr> {
        recurse(|| match self.term(term) {
            Term::Name(name) if !is_terminal(name) => self.named(name, self.offset(term)),
            Term::Embedded(embedded) => Ok(self.spaced(*embedded)),
            Term::Sequence(items) => {
                if let Some(dispatch) = self.dispatch(items)? {
                    return Ok(dispatch);
                }
                self.each(items, Self::rule).map(|items| self.cfg.sequence(items))
            }
            Term::Choice(options) => self.each(options, Self::rule).map(|all| self.cfg.choice(all)),
            Term::Repeat { item, min, max } => {
                self.rule(*item).map(|item| self.cfg.repeat(item, *min, *max))
            }
            Term::Name(_) | Term::Text(_) | Term::And(_) | Term::Not(_) => {
                self.terminal(term).map(|text| self.spaced(text))
            }
        })
    }

    /// A part of a terminal.
    fn terminal(&mut self, term: TermId) -> Result<Expr> {
        let offset = self.offset(term);
        recurse(|| match self.term(term) {
            Term::Text(text) => Ok(*text),
            Term::Name(name) if is_terminal(name) => self.named(name, offset),
            Term::Name(name) => {
                self.find(name, offset)?;
                let message = format!("a terminal or a lazy rule cannot use the rule `{name}`");
                Err(self.reader.error_at(offset, message))
            }
            Term::Embedded(_) => {
                Err(self.reader.error_at(offset, "a terminal or a lazy rule can hold only text"))
            }
            Term::Sequence(items) => {
                self.each(items, Self::terminal).map(|all| self.cfg.sequence(all))
            }
            Term::Choice(options) => {
                self.each(options, Self::terminal).map(|all| self.cfg.choice(all))
            }
            Term::Repeat { item, min, max } => {
                self.terminal(*item).map(|item| self.cfg.repeat(item, *min, *max))
            }
            Term::And(parts) => {
                self.each(parts, Self::pattern).map(|all| self.cfg.pattern(Pattern::and(all)))
            }
            Term::Not(inner) => {
                self.pattern(*inner).map(|inner| self.cfg.pattern(inner.complement()))
            }
        })
    }

    pub(super) fn pattern(&mut self, term: TermId) -> Result<Pattern> {
        let text = self.terminal(term)?;
        Ok(self.cfg.fold(text).unwrap_or_else(Pattern::nothing))
    }

    /// A terminal with the ignored text beside it.
    pub(super) fn spaced(&mut self, terminal: Expr) -> Expr {
        match terminal {
            Expr::EMPTY => terminal,
            _ if self.syntax.bars_initial_skip => self.cfg.sequence([terminal, self.skip]),
            _ => self.cfg.sequence([self.skip, terminal]),
        }
    }

    fn named(&mut self, name: &str, offset: usize) -> Result<Expr> {
        self.meaning(self.find(name, offset)?, offset)
    }

    fn find(&self, name: &str, offset: usize) -> Result<usize> {
        let defined = self.syntax.definitions.iter().map(|definition| definition.name);
        let index = self.syntax.names.get(name).copied();
        index.ok_or_else(|| self.reader.undefined(name, offset, defined))
    }

    /// What definition `index` stands for where it is used, at `offset`.
    fn meaning(&mut self, index: usize, offset: usize) -> Result<Expr> {
        let Definition { name, body, .. } = self.syntax.definitions[index];
        match self.meanings[index] {
            Meaning::Known(expr) => Ok(expr),
            Meaning::Visiting => {
                let message = format!("the terminal `{name}` uses itself, which only a rule may");
                Err(self.reader.error_at(offset, message))
            }
            Meaning::Unvisited => {
                self.meanings[index] = Meaning::Visiting;
                let text = self.terminal(body)?;
                let text = self.cfg.shared(text);
                self.meanings[index] = Meaning::Known(text);
                Ok(text)
            }
        }
    }

    pub(super) fn each<T>(
        &mut self,
        terms: &[TermId],
        mut lower: impl FnMut(&mut Self, TermId) -> Result<T>,
    ) -> Result<SmallVec<[T; 8]>> {
        self.builder.fuel.charge(terms.len())?;
        terms.iter().map(|&term| lower(self, term)).collect()
    }

    pub(super) fn term(&self, term: TermId) -> &'a Term<'a> {
        &self.syntax.terms[term].0
    }

    fn offset(&self, term: TermId) -> usize {
        self.syntax.terms[term].1
    }
}
