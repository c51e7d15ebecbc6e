//! Puts literals, rules and free text together into rules, as templates and tool calls need.

mod dispatch;
mod text;

pub(crate) use dispatch::{Firing, FreeText, lower_reasoning, text_dispatch, token_dispatch};
use hashbrown::HashMap;
pub(crate) use text::AnyText;

use super::cfg::{Cfg, Expr};
use super::markers::{Branch, marker_rule, switch_rule};
use crate::error::{Error, Result};
use crate::grammar::{Builder, RuleId};

#[derive(Clone)]
enum Piece {
    Text(String),
    Rule(RuleId),
    /// What the vocabulary cannot write.
    Nothing,
}

/// Literals and rules in a row. Literals that meet are one.
#[derive(Clone, Default)]
pub(crate) struct Run(Vec<Piece>);

impl Run {
    pub(crate) fn of_text(text: &str) -> Self {
        let mut run = Self::default();
        run.push_text(text);
        run
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Piece::Text(text.to_owned())),
        }
    }

    /// Adds a rule. `None` is one that matches nothing.
    pub(crate) fn push_rule(&mut self, rule: impl Into<Option<RuleId>>) {
        self.0.push(rule.into().map_or(Piece::Nothing, Piece::Rule));
    }

    /// What it costs to copy.
    pub(crate) fn work(&self) -> usize {
        let work = |piece: &Piece| if let Piece::Text(text) = piece { text.len() / 64 } else { 0 };
        1 + self.0.len() + self.0.iter().map(work).sum::<usize>()
    }

    pub(crate) fn append(&mut self, other: Self) {
        for piece in other.0 {
            match piece {
                Piece::Text(text) => self.push_text(&text),
                piece => self.0.push(piece),
            }
        }
    }
}

pub(crate) fn matches_nothing() -> Error {
    Error::grammar("the grammar matches nothing")
}

/// Makes rules. Each is `None` if it would match nothing.
pub(crate) struct Composer<'a> {
    pub(crate) builder: &'a mut Builder,
    /// The rule for each literal so far, since all tools tend to end alike.
    literals: HashMap<String, RuleId>,
}

impl<'a> Composer<'a> {
    pub(crate) fn new(builder: &'a mut Builder) -> Self {
        Self { builder, literals: HashMap::new() }
    }

    /// Any one of `runs`.
    pub(crate) fn choice(&mut self, runs: impl IntoIterator<Item = Run>) -> Result<Option<RuleId>> {
        let mut branches = Vec::new();
        for run in runs {
            self.builder.fuel.charge(run.work())?;
            branches.extend(self.branch(run));
        }
        Ok(match &*branches {
            [] => None,
            [Branch { marker, calls }] if marker.is_empty() && calls.len() == 1 => Some(calls[0]),
            _ => Some(switch_rule(&branches, self.builder)),
        })
    }

    /// Any one of `runs`, as a part of `cfg`.
    pub(crate) fn choice_in(
        &mut self,
        cfg: &mut Cfg,
        runs: impl IntoIterator<Item = Run>,
    ) -> Result<Expr> {
        Ok(self.choice(runs)?.map_or(Expr::NOTHING, |rule| cfg.call(rule)))
    }

    /// What `build` makes in a context-free grammar of its own.
    pub(crate) fn grammar(
        &mut self,
        build: impl FnOnce(&mut Self, &mut Cfg) -> Result<Expr>,
    ) -> Result<Option<RuleId>> {
        let mut cfg = Cfg::new();
        match build(self, &mut cfg)? {
            Expr::NOTHING => Ok(None),
            root => cfg.finish(root, self.builder).map(Some),
        }
    }

    /// Any of `runs`, from `min` to `max` times.
    pub(crate) fn repeat(&mut self, runs: Vec<Run>, min: u32, max: u32) -> Result<Option<RuleId>> {
        self.grammar(|composer, cfg| {
            let item = composer.choice_in(cfg, runs)?;
            Ok(cfg.repeat(item, min, max))
        })
    }

    /// Any of `runs`, once or more, with `separator` between them.
    pub(crate) fn separated(
        &mut self,
        runs: Vec<Run>,
        separator: &str,
        may_be_empty: bool,
    ) -> Result<Option<RuleId>> {
        self.grammar(|composer, cfg| {
            let item = composer.choice_in(cfg, runs)?;
            let separator = composer.choice_in(cfg, [Run::of_text(separator)])?;
            let next = cfg.sequence([separator, item]);
            let others = cfg.star(next);
            let items = cfg.sequence([item, others]);
            Ok(if may_be_empty { cfg.optional(items) } else { items })
        })
    }

    fn branch(&mut self, run: Run) -> Option<Branch> {
        let mut branch = Branch { marker: String::new(), calls: Vec::new() };
        for (index, piece) in run.0.into_iter().enumerate() {
            match piece {
                Piece::Nothing => return None,
                Piece::Text(text) if !self.builder.inspector.can_write(text.as_bytes()) => {
                    return None;
                }
                Piece::Text(text) if index == 0 => branch.marker = text,
                Piece::Text(text) => branch.calls.push(self.literal(text)),
                Piece::Rule(rule) => branch.calls.push(rule),
            }
        }
        Some(branch)
    }

    fn literal(&mut self, text: String) -> RuleId {
        if let Some(&rule) = self.literals.get(&text) {
            return rule;
        }
        let rule = marker_rule(&text, self.builder);
        self.literals.insert(text, rule);
        rule
    }
}
