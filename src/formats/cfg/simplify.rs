//! Rewrites a grammar so that more of it is regular, and less of it ambiguous.
//!
//! Rules are visited depth first. One that is small once its own recursion has become loops is
//! inlined, so a cycle of rules collapses into the first of them that was reached.

use hashbrown::HashMap;

use super::{Cfg, Expr, Exprs, MANY_ALTERNATIVES, Node, Size, WORK_PER_ITEM};
use crate::error::Result;
use crate::limits::{Fuel, recurse};
use crate::regex::{Operator, Pattern};

/// The most states that a rule may take and still be inlined.
const LARGEST_INLINED: u32 = 40;

/// What becomes of the names of special tokens in literals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SpecialNames {
    Kept,
    AsText,
}

/// An expression with the language of `root`. What `cfg` already holds is not changed.
pub(super) fn simplify(
    cfg: &mut Cfg,
    root: Expr,
    special_names: SpecialNames,
    fuel: &mut Fuel,
) -> Result<Expr> {
    let mut pass = Pass { cfg, special_names, fuel, visits: HashMap::new(), broke_a_cycle: false };
    let simple = pass.visit(root)?;
    if !pass.broke_a_cycle {
        return Ok(simple);
    }
    // The other rules of that cycle still call the rule, which can now be inlined in them.
    pass.visits.clear();
    pass.visit(simple)
}

#[derive(Clone, Copy)]
enum Visit {
    /// A rule whose body is being visited, with the rule that replaces it.
    Open {
        rule: Expr,
        is_recursive: bool,
    },
    Done(Expr),
}

#[derive(Clone, Copy)]
enum End {
    First,
    Last,
}

/// An expression as the choice between `beside` next to a rule, and `rest`.
struct Split {
    beside: Expr,
    rest: Expr,
}

struct Pass<'a> {
    cfg: &'a mut Cfg,
    special_names: SpecialNames,
    fuel: &'a mut Fuel,
    visits: HashMap<Expr, Visit>,
    broke_a_cycle: bool,
}

impl Pass<'_> {
    fn visit(&mut self, expr: Expr) -> Result<Expr> {
        if self.cfg.is_lexeme(expr) {
            return Ok(expr);
        }
        match self.visits.get_mut(&expr) {
            Some(Visit::Done(simple)) => return Ok(*simple),
            Some(Visit::Open { rule, is_recursive }) => {
                *is_recursive = true;
                return Ok(*rule);
            }
            None => self.fuel.charge(2)?,
        }
        let simple = recurse(|| match self.cfg.node(expr).clone() {
            Node::Sequence(items) => self.visit_all(items).and_then(|items| self.sequence(&items)),
            Node::Choice(options) => self.visit_all(options).and_then(|all| self.choice(&all)),
            Node::Repeat { item, min, max } => {
                self.visit(item).map(|item| self.cfg.repeat(item, min, max))
            }
            Node::Capture(item, capture) => self
                .visit(item)
                .map(|item| self.cfg.add(Node::Capture(item, capture), Size::States(1))),
            Node::Rule(Some(body)) => self.visit_rule(expr, body),
            Node::Pattern(pattern) if matches!(self.cfg.size(expr), Size::Text(_)) => {
                self.unpack(&pattern).and_then(|parts| self.visit(parts))
            }
            Node::Marker { text, .. } => {
                Ok(if self.special_names == SpecialNames::AsText { text } else { expr })
            }
            Node::Pattern(_) | Node::Tokens(_) | Node::Call(_) | Node::Rule(None) => Ok(expr),
        })?;
        self.visits.insert(expr, Visit::Done(simple));
        Ok(simple)
    }

    /// A pattern that is better as several lexemes, with its top level as an expression.
    fn unpack(&mut self, pattern: &Pattern) -> Result<Expr> {
        self.fuel.charge(WORK_PER_ITEM * pattern.parts().len())?;
        let parts: Exprs =
            pattern.parts().iter().map(|part| self.cfg.pattern(part.clone())).collect();
        Ok(match *pattern.operator() {
            Operator::Concat => self.cfg.sequence(parts),
            Operator::Or => self.cfg.choice(parts),
            Operator::Repeat { min, max } => self.cfg.repeat(parts[0], min, max),
            _ => self.cfg.unfolded(pattern.clone()),
        })
    }

    fn visit_all(&mut self, mut exprs: Exprs) -> Result<Exprs> {
        for expr in &mut exprs {
            *expr = self.visit(*expr)?;
        }
        Ok(exprs)
    }

    fn visit_rule(&mut self, original: Expr, body: Expr) -> Result<Expr> {
        let rule = self.cfg.declare();
        self.visits.insert(original, Visit::Open { rule, is_recursive: false });
        let mut body = self.visit(body)?;
        let mut is_recursive = false;
        if let Visit::Open { is_recursive: true, .. } = self.visits[&original] {
            body = self.make_loops(rule, body)?;
            is_recursive = self.mentions(body, rule)?;
            self.broke_a_cycle |= !is_recursive;
        }
        self.cfg.define(rule, body);
        let is_small = self.cfg.size(body).states() <= LARGEST_INLINED;
        Ok(if is_small && !is_recursive { body } else { rule })
    }

    /// Rewrites `a = a infix a | a postfix | prefix a | atom` as `term (infix term)*`, with
    /// `term = prefix* atom postfix*`.
    fn make_loops(&mut self, rule: Expr, body: Expr) -> Result<Expr> {
        let leading = self.split(body, rule, End::First)?;
        let Split { beside: infix, rest: postfix } = self.split(leading.beside, rule, End::Last)?;
        let prefixed = self.loop_on_last(leading.rest, rule)?;
        let postfixes = self.cfg.star(postfix);
        let term = self.sequence(&[prefixed, postfixes])?;
        let operation = self.sequence(&[infix, term])?;
        let operations = self.cfg.star(operation);
        self.sequence(&[term, operations])
    }

    /// Rewrites `a = item (separator a | end)` as `item (separator item)* end`.
    fn loop_on_last(&mut self, body: Expr, rule: Expr) -> Result<Expr> {
        let mut items = self.owned_items(body);
        let last = items.pop().unwrap_or(Expr::EMPTY);
        let Split { beside: separator, rest: end } = self.split(last, rule, End::Last)?;
        if separator == Expr::NOTHING {
            return Ok(body);
        }
        let item = self.cfg.sequence(items);
        let next = self.sequence(&[separator, item])?;
        let others = self.cfg.star(next);
        self.sequence(&[item, others, end])
    }

    /// Sets apart the alternatives of `expr` that have `rule` at one `end`.
    fn split(&mut self, expr: Expr, rule: Expr, end: End) -> Result<Split> {
        let whole = Split { beside: Expr::NOTHING, rest: expr };
        if expr == rule {
            return Ok(Split { beside: Expr::EMPTY, rest: Expr::NOTHING });
        }
        if self.cfg.is_lexeme(expr) {
            return Ok(whole);
        }
        self.fuel.charge(1)?;
        recurse(|| match self.cfg.node(expr).clone() {
            Node::Choice(options) => self.split_choice(&options, rule, end),
            Node::Repeat { item, min: 0, max: 1 } => {
                self.split_choice(&[item, Expr::EMPTY], rule, end)
            }
            Node::Sequence(items) => self.split_sequence(items, rule, end),
            _ => Ok(None),
        })
        .map(|split| split.unwrap_or(whole))
    }

    fn split_choice(&mut self, options: &[Expr], rule: Expr, end: End) -> Result<Option<Split>> {
        self.fuel.charge(options.len())?;
        let (mut besides, mut rests) = (Exprs::new(), Exprs::new());
        for &option in options {
            let split = self.split(option, rule, end)?;
            besides.push(split.beside);
            rests.push(split.rest);
        }
        if besides.iter().all(|&beside| beside == Expr::NOTHING) {
            return Ok(None);
        }
        Ok(Some(Split { beside: self.choice(&besides)?, rest: self.choice(&rests)? }))
    }

    fn split_sequence(&mut self, mut items: Exprs, rule: Expr, end: End) -> Result<Option<Split>> {
        self.fuel.charge(items.len())?;
        let at = match end {
            End::First => 0,
            End::Last => items.len() - 1,
        };
        let split = self.split(items[at], rule, end)?;
        if split.beside == Expr::NOTHING {
            return Ok(None);
        }
        items[at] = split.beside;
        let beside = self.sequence(&items)?;
        items[at] = split.rest;
        Ok(Some(Split { beside, rest: self.sequence(&items)? }))
    }

    /// Whether `expr` uses `rule`, other than through another rule.
    fn mentions(&mut self, expr: Expr, rule: Expr) -> Result<bool> {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            self.fuel.charge(1)?;
            match self.cfg.node(expr) {
                _ if expr == rule => return Ok(true),
                _ if self.cfg.is_lexeme(expr) => {}
                Node::Sequence(parts) | Node::Choice(parts) => pending.extend_from_slice(parts),
                Node::Repeat { item, .. } | Node::Capture(item, _) => pending.push(*item),
                _ => {}
            }
        }
        Ok(false)
    }

    fn sequence(&mut self, items: &[Expr]) -> Result<Expr> {
        let sequence = self.cfg.sequence(items.iter().copied());
        self.fuel.charge(1 + self.cfg.items(&sequence).len() / 4)?;
        Ok(sequence)
    }

    /// A choice with what its alternatives start with factored out.
    fn choice(&mut self, options: &[Expr]) -> Result<Expr> {
        let mut flat = self.cfg.alternatives(options.iter().copied());
        self.fuel.charge(flat.len())?;
        flat.sort_unstable_by_key(|&option| (self.cfg.items(&option)[0], option));
        flat.dedup();
        let mut factored = Exprs::new();
        let mut rest = &flat[..];
        while let Some(leader) = rest.first() {
            let first = self.cfg.items(leader)[0];
            let count = rest.iter().take_while(|other| self.cfg.items(other)[0] == first).count();
            let group = rest.split_off(..count).unwrap_or_default();
            match self.factor(group)? {
                Some(joined) => factored.push(joined),
                None => factored.extend_from_slice(group),
            }
        }
        Ok(self.cfg.choice(factored))
    }

    /// Joins alternatives that start alike. A few that share only text are left apart, since that
    /// text is better folded into the lexeme that follows it in each.
    fn factor(&mut self, group: &[Expr]) -> Result<Option<Expr>> {
        let [leader, others @ ..] = group else { return Ok(None) };
        if others.is_empty() {
            return Ok(None);
        }
        let mut shared = self.owned_items(*leader);
        for other in others {
            let alike =
                shared.iter().zip(self.cfg.items(other)).take_while(|(a, b)| a == b).count();
            self.fuel.charge(1 + alike / 4)?;
            shared.truncate(alike);
        }
        if group.len() <= MANY_ALTERNATIVES && shared.iter().all(|&item| self.cfg.is_lexeme(item)) {
            return Ok(None);
        }
        let mut tails = Exprs::new();
        for &option in group {
            let items = self.owned_items(option);
            tails.push(self.sequence(&items[shared.len()..])?);
        }
        shared.push(recurse(|| self.choice(&tails))?);
        self.sequence(&shared).map(Some)
    }

    fn owned_items(&self, expr: Expr) -> Exprs {
        Exprs::from_slice(self.cfg.items(&expr))
    }
}
