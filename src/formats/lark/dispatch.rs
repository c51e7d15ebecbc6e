//! The way that tool calls are written in Lark:
//!
//! ```text
//! start: call* TEXT
//! call: head %json {...}
//! head[lazy]: TEXT "<call>"
//! ```
//!
//! Read as a plain grammar, it constrains nothing, since the last `TEXT` matches any output.
//! Its authors mean what llguidance and XGrammar enforce: once a head has matched, its call follows.

use hashbrown::{HashMap, HashSet};

use super::lowering::Lowering;
use super::{Definition, Term, TermId, is_terminal};
use crate::error::Result;
use crate::formats::cfg::{Expr, not_past};
use crate::grammar::Capture;
use crate::limits::recurse;
use crate::regex::{Pattern, UNBOUNDED};

/// How many rules may stand between the sequence and a head. It also ends left recursion.
const MOST_RULES_ENTERED: usize = 4;

/// The lazy rules that may start a call.
struct Heads {
    /// What any of them matches.
    any: Pattern,
    /// Calls that start alike share one lexeme.
    lexemes: HashMap<Pattern, Expr>,
}

impl<'a> Lowering<'a> {
    /// Lowers a sequence, if it ends with a loop that lazy rules start, and free text.
    pub(super) fn dispatch(&mut self, items: &[TermId]) -> Result<Option<Expr>> {
        let [before @ .., calls, last] = items else { return Ok(None) };
        let Term::Repeat { item: call, min, max: UNBOUNDED } = *self.term(*calls) else {
            return Ok(None);
        };
        let mut patterns = Vec::new();
        self.find_heads(call, 0, &mut patterns)?;
        if patterns.is_empty() || !self.is_free_text(*last)? {
            return Ok(None);
        }
        let mut distinct = HashSet::new();
        patterns.retain(|pattern| distinct.insert(pattern.clone()));
        let mut heads = Heads { any: Pattern::or(patterns), lexemes: HashMap::new() };
        let mut items = self.each(before, Self::rule)?;
        let call = self.cut(call, 0, &mut heads)?;
        items.push(self.cfg.repeat(call, min, UNBOUNDED));
        items.push(self.cut(*last, 0, &mut heads)?);
        Ok(Some(self.cfg.sequence(items)))
    }

    /// The rule that `term` names, unless `entered` is too many already.
    fn entered_rule(&self, term: TermId, entered: usize) -> Option<&'a Definition<'a>> {
        let Term::Name(name) = self.term(term) else { return None };
        let index = self.syntax.names.get(name)?;
        (!is_terminal(name) && entered < MOST_RULES_ENTERED)
            .then(|| &self.syntax.definitions[*index])
    }

    fn is_text(&self, term: TermId) -> bool {
        match self.term(term) {
            Term::Name(name) => is_terminal(name),
            other => matches!(other, Term::Text(_) | Term::And(_) | Term::Not(_)),
        }
    }

    /// Whether `term` is one terminal that may be empty.
    fn is_free_text(&mut self, term: TermId) -> Result<bool> {
        let term = self.entered_rule(term, 0).map_or(term, |rule| rule.body);
        Ok(self.is_text(term) && self.pattern(term)?.is_nullable())
    }

    fn find_heads(&mut self, term: TermId, entered: usize, heads: &mut Vec<Pattern>) -> Result<()> {
        self.builder.fuel.charge(1)?;
        let firsts = match (self.entered_rule(term, entered), self.term(term)) {
            (Some(rule), _) if self.is_lazy(rule) => {
                heads.push(self.lazy(rule)?.0);
                return Ok(());
            }
            (Some(rule), _) => return self.find_heads(rule.body, entered + 1, heads),
            (_, Term::Sequence(items)) => items.get(..1).unwrap_or_default(),
            (_, Term::Choice(options)) => options,
            _ => &[],
        };
        firsts.iter().try_for_each(|&first| recurse(|| self.find_heads(first, entered, heads)))
    }

    /// Lowers `term` so that its first terminal ends where any of the heads would.
    fn cut(&mut self, term: TermId, entered: usize, heads: &mut Heads) -> Result<Expr> {
        self.builder.fuel.charge(1)?;
        recurse(|| match (self.entered_rule(term, entered), self.term(term)) {
            (Some(rule), _) if self.is_lazy(rule) => {
                let (head, capture) = self.lazy(rule)?;
                Ok(self.lexeme(not_past(head, heads.any.clone()), capture, heads))
            }
            (Some(rule), _) => {
                let body = self.cut(rule.body, entered + 1, heads)?;
                Ok(self.cfg.capture(body, rule.options.capture.clone(), self.builder))
            }
            (_, Term::Sequence(items)) if let [first, rest @ ..] = &**items => {
                let first = self.cut(*first, entered, heads)?;
                let rest = self.each(rest, Self::rule)?;
                Ok(self.cfg.sequence([first].into_iter().chain(rest)))
            }
            (_, Term::Choice(options)) => {
                let options =
                    self.each(options, |this, option| this.cut(option, entered, heads))?;
                Ok(self.cfg.choice(options))
            }
            _ if self.is_text(term) => {
                let with_head = Pattern::concat([heads.any.clone(), Pattern::any_text()]);
                let text = Pattern::and([self.pattern(term)?, with_head.complement()]);
                Ok(self.lexeme(text, Capture::default(), heads))
            }
            _ => self.rule(term),
        })
    }

    fn lexeme(&mut self, pattern: Pattern, capture: Capture, heads: &mut Heads) -> Expr {
        let new = |pattern: &Pattern| self.cfg.unfolded(pattern.clone());
        let text = *heads.lexemes.entry(pattern).or_insert_with_key(new);
        let text = self.cfg.capture(text, capture, self.builder);
        self.spaced(text)
    }
}
