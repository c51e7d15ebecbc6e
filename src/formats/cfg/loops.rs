//! Gives a loop's runs of plain text one lexeme. In `([a-z] | "(" a ")")*`, a token would otherwise
//! cross a border at each letter.

use hashbrown::HashMap;

use super::{Cfg, Expr, Exprs, Node, Size};
use crate::error::Result;
use crate::limits::{Fuel, recurse};
use crate::regex::UNBOUNDED;

/// An expression as the choice between a lexeme and the `rest`.
#[derive(Clone, Copy)]
struct Parts {
    text: Expr,
    rest: Expr,
}

/// Rewrites loops, once every rule is defined.
#[derive(Default)]
pub(super) struct Loops {
    parts: HashMap<Expr, Parts>,
}

impl Loops {
    /// What a loop of `item` starts with, and what then repeats, if that is worth it:
    /// `(text | rest)*` is `text* (rest text*)*`.
    pub(super) fn rewrite(
        &mut self,
        cfg: &mut Cfg,
        item: Expr,
        may_be_empty: bool,
        fuel: &mut Fuel,
    ) -> Result<Option<(Expr, Expr)>> {
        let Parts { text, rest } = self.split(cfg, item, fuel)?;
        let is_worth_it =
            matches!(cfg.size(text), Size::Text(outline) if outline.runs_into_itself());
        if !is_worth_it || text == Expr::EMPTY {
            return Ok(None);
        }
        let run = cfg.star(text);
        if !cfg.is_lexeme(run) {
            return Ok(None);
        }
        let round = cfg.sequence([rest, run]);
        let some_text = cfg.repeat(text, 1, UNBOUNDED);
        let first = if may_be_empty { run } else { cfg.choice([some_text, round]) };
        Ok(Some((first, round)))
    }

    fn split(&mut self, cfg: &mut Cfg, expr: Expr, fuel: &mut Fuel) -> Result<Parts> {
        if cfg.is_lexeme(expr) {
            return Ok(Parts { text: expr, rest: Expr::NOTHING });
        }
        // This is also the answer for a rule that is met again inside itself.
        let whole = Parts { text: Expr::NOTHING, rest: expr };
        if let Err(known) = self.parts.try_insert(expr, whole) {
            return Ok(*known.entry.get());
        }
        fuel.charge(2)?;
        let parts = recurse(|| match cfg.node(expr).clone() {
            Node::Choice(options) => self.split_choice(cfg, &options, fuel),
            Node::Repeat { item, min: 0, max: 1 } => {
                self.split_choice(cfg, &[item, Expr::EMPTY], fuel)
            }
            Node::Sequence(items) => {
                self.split_sequence(cfg, items, fuel).map(|parts| parts.unwrap_or(whole))
            }
            Node::Rule(Some(body)) => self
                .split(cfg, body, fuel)
                .map(|parts| Parts { rest: cfg.shared(parts.rest), ..parts }),
            _ => Ok(whole),
        })?;
        let parts =
            if parts.text != Expr::NOTHING && cfg.is_lexeme(parts.text) { parts } else { whole };
        self.parts.insert(expr, parts);
        Ok(parts)
    }

    fn split_choice(&mut self, cfg: &mut Cfg, options: &[Expr], fuel: &mut Fuel) -> Result<Parts> {
        fuel.charge(options.len())?;
        let all: Vec<_> =
            options.iter().map(|&option| self.split(cfg, option, fuel)).collect::<Result<_>>()?;
        let text = cfg.choice(all.iter().map(|parts| parts.text));
        Ok(Parts { text, rest: cfg.choice(all.iter().map(|parts| parts.rest)) })
    }

    /// Splits a sequence in which all items but one are lexemes.
    fn split_sequence(
        &mut self,
        cfg: &mut Cfg,
        mut items: Exprs,
        fuel: &mut Fuel,
    ) -> Result<Option<Parts>> {
        fuel.charge(items.len())?;
        let mut others = (0..items.len()).filter(|&at| !cfg.is_lexeme(items[at]));
        let (Some(at), None) = (others.next(), others.next()) else { return Ok(None) };
        let Parts { text, rest } = self.split(cfg, items[at], fuel)?;
        let [text, rest] = [text, rest].map(|part| {
            items[at] = part;
            cfg.sequence(items.iter().copied())
        });
        Ok(Some(Parts { text, rest }))
    }
}
