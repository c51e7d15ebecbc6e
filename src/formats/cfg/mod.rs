//! Context-free grammars, as GBNF, Lark and structural tags build them.
//!
//! A format builds [`Expr`]s in a [`Cfg`]. Finishing it takes three passes:
//! 1. [`simplify`] inlines small rules and turns recursion at either end of a rule into loops.
//! 2. [`automaton`] lays out states, with regular stretches folded into lexemes as [`outline`] judges.
//! 3. [`exits`] finds the shortest finish from each state, which also tells which states are dead
//!    and which may be skipped.
//!
//! [`rule`] then answers the parser.

mod automaton;
mod exits;
mod literals;
mod loops;
mod notation;
mod outline;
mod patterns;
mod rule;
mod simplify;
mod tokens;

use std::sync::Arc;

use hashbrown::HashMap;
pub(crate) use notation::{clean, is_name_char};
use outline::Outline;
pub(crate) use patterns::{not_past, shortest, substrings};
use simplify::SpecialNames;
use smallvec::SmallVec;
pub(crate) use tokens::TokenSet;
use tokens::Tokens;

use super::reader::Origin;
use crate::error::{Error, Result};
use crate::grammar::{Builder, Capture, RuleId};
use crate::limits::{Fuel, recurse};
use crate::regex::{Pattern, UNBOUNDED};

/// What a format charges for each item of a grammar's text that it reads.
pub(crate) const WORK_PER_ITEM: usize = 3;

/// The most parts that a sequence or choice may have and still be spliced into its parent.
const LONGEST_SPLICED: usize = 16;

/// More alternatives than this are matched as a trie of words, rather than by the lexer.
const MANY_ALTERNATIVES: usize = 48;

/// A part of one [`Cfg`]. It may be used any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Expr(u32);

impl Expr {
    /// Matches no string at all.
    pub(crate) const NOTHING: Self = Self(0);
    /// Matches the empty string alone.
    pub(crate) const EMPTY: Self = Self(1);
}

type Exprs = SmallVec<[Expr; 4]>;

#[derive(Clone, Debug)]
enum Node {
    Pattern(Pattern),
    Tokens(Arc<Tokens>),
    Capture(Expr, Arc<Capture>),
    Call(RuleId),
    /// The name of a special token. It is `rule`, or just `text` where it must be regular.
    Marker {
        rule: RuleId,
        text: Expr,
    },
    Sequence(Exprs),
    Choice(Exprs),
    Repeat {
        item: Expr,
        min: u32,
        max: u32,
    },
    /// The only way to make a cycle. It has no body until it is defined.
    Rule(Option<Expr>),
}

/// How large an expression is with its shared parts written out.
#[derive(Clone, Copy, Debug)]
enum Size {
    /// It is one lexeme, or one pattern that is better cut into several.
    Text(Outline),
    /// It takes about this many states.
    States(u32),
}

impl Size {
    fn states(self) -> u32 {
        match self {
            Self::Text(_) => 1,
            Self::States(states) => states,
        }
    }
}

/// A grammar that is being built.
pub(crate) struct Cfg {
    nodes: Vec<(Node, Size)>,
    /// The patterns made so far for expressions that have parts.
    patterns: HashMap<Expr, Option<Pattern>>,
    /// Each name has one marker, so that alternatives which start with it are factored.
    markers: HashMap<String, Expr>,
}

impl Cfg {
    pub(crate) fn new() -> Self {
        let mut nodes = Vec::with_capacity(128);
        nodes.push((Node::Pattern(Pattern::nothing()), Size::Text(Outline::NOTHING)));
        nodes.push((Node::Pattern(Pattern::empty()), Size::Text(Outline::EMPTY)));
        Self { nodes, patterns: HashMap::new(), markers: HashMap::new() }
    }

    pub(crate) fn pattern(&mut self, pattern: Pattern) -> Expr {
        match pattern.as_text() {
            Some("") => Expr::EMPTY,
            _ if pattern.is_nothing() => Expr::NOTHING,
            _ => {
                let size = Size::Text(Outline::of(&pattern));
                self.add(Node::Pattern(pattern), size)
            }
        }
    }

    /// A pattern that stays a lexeme of its own, so that all its uses share their masks.
    pub(crate) fn unfolded(&mut self, pattern: Pattern) -> Expr {
        self.add(Node::Pattern(pattern), Size::States(1))
    }

    /// Text that may stand beside any terminal. It is folded into each, even if it holds comments,
    /// or else a loop of terminals could not be one lexeme.
    pub(crate) fn filler(&mut self, pattern: Pattern) -> Expr {
        let outline = Outline::of(&pattern).without_loops();
        self.add(Node::Pattern(pattern), Size::Text(outline))
    }

    /// One whole token of a set.
    pub(crate) fn tokens(&mut self, set: TokenSet) -> Expr {
        self.add(Node::Tokens(Arc::new(Tokens { set, origin: None })), Size::States(1))
    }

    /// The same, with the place to blame if the vocabulary lacks a token.
    pub(crate) fn tokens_from(&mut self, set: TokenSet, origin: Origin) -> Expr {
        self.add(Node::Tokens(Arc::new(Tokens { set, origin: Some(origin) })), Size::States(1))
    }

    pub(crate) fn is_token(&self, expr: Expr) -> bool {
        matches!(self.node(expr), Node::Tokens(_))
    }

    /// `item`, with its text recorded if `builder` keeps captures.
    pub(crate) fn capture(&mut self, item: Expr, capture: Capture, builder: &mut Builder) -> Expr {
        builder.has_captures |= capture.has_name();
        let matters = capture.has_name() || capture.hides_marker || capture.is_ignored;
        if !builder.keeps_captures || !matters {
            return item;
        }
        self.add(Node::Capture(item, Arc::new(capture)), Size::States(1))
    }

    /// What another rule of the same grammar matches, such as a JSON Schema.
    pub(crate) fn call(&mut self, rule: RuleId) -> Expr {
        self.add(Node::Call(rule), Size::States(1))
    }

    pub(crate) fn sequence(&mut self, items: impl IntoIterator<Item = Expr>) -> Expr {
        let items = self.splice(items, Expr::EMPTY, |node| match node {
            Node::Sequence(inner) => Some(inner),
            _ => None,
        });
        match *items {
            [] => Expr::EMPTY,
            [only] => only,
            _ if items.contains(&Expr::NOTHING) => Expr::NOTHING,
            _ => {
                let size = self.size_of(&items, self.outline(&items, Outline::then));
                self.add(Node::Sequence(items), size)
            }
        }
    }

    pub(crate) fn choice(&mut self, options: impl IntoIterator<Item = Expr>) -> Expr {
        let options = self.alternatives(options);
        match *options {
            [] => Expr::NOTHING,
            [only] => only,
            _ => {
                let size = self.size_of(&options, self.outline_of_choice(&options));
                self.add(Node::Choice(options), size)
            }
        }
    }

    /// From `min` to `max` of `item` in a row; `max` may be [`UNBOUNDED`]. It is never unrolled.
    pub(crate) fn repeat(&mut self, item: Expr, min: u32, max: u32) -> Expr {
        match (min, max) {
            _ if min > max || (min > 0 && item == Expr::NOTHING) => Expr::NOTHING,
            _ if max == 0 || item == Expr::NOTHING || item == Expr::EMPTY => Expr::EMPTY,
            (1, 1) => item,
            _ => {
                let outline =
                    self.outline(&[item], Outline::then).map(|item| item.repeat(min, max));
                self.add(Node::Repeat { item, min, max }, self.size_of(&[item], outline))
            }
        }
    }

    pub(crate) fn optional(&mut self, item: Expr) -> Expr {
        self.repeat(item, 0, 1)
    }

    pub(crate) fn star(&mut self, item: Expr) -> Expr {
        self.repeat(item, 0, UNBOUNDED)
    }

    /// A rule that may be used before it is [defined](Self::define), and in its own body.
    pub(crate) fn declare(&mut self) -> Expr {
        self.add(Node::Rule(None), Size::States(1))
    }

    pub(crate) fn define(&mut self, rule: Expr, body: Expr) {
        self.nodes[rule.0 as usize].0 = Node::Rule(Some(body));
    }

    /// `body`, to be used in many places without being written out in each.
    pub(crate) fn shared(&mut self, body: Expr) -> Expr {
        if self.is_lexeme(body) { body } else { self.add(Node::Rule(Some(body)), Size::States(1)) }
    }

    /// What `expr` matches as one pattern, if it is plainly regular and all its rules are defined.
    pub(crate) fn regular(&mut self, expr: Expr, fuel: &mut Fuel) -> Result<Option<Pattern>> {
        let simple = simplify::simplify(self, expr, SpecialNames::AsText, fuel)?;
        Ok(self.fold(simple))
    }

    /// Adds the language of `root` to `builder`, and refuses it if it is empty.
    pub(crate) fn finish(mut self, root: Expr, builder: &mut Builder) -> Result<RuleId> {
        let root = simplify::simplify(&mut self, root, SpecialNames::Kept, &mut builder.fuel)?;
        let automaton = automaton::Automaton::new(&mut self, root, builder)?;
        let rule = rule::CfgRule::new(automaton, &mut builder.fuel)?;
        let rule = rule.ok_or_else(|| Error::grammar("the grammar matches nothing"))?;
        Ok(builder.add_rule(rule))
    }

    fn alternatives(&self, options: impl IntoIterator<Item = Expr>) -> Exprs {
        self.splice(options, Expr::NOTHING, |node| match node {
            Node::Choice(inner) => Some(inner),
            _ => None,
        })
    }

    /// `parts` less those that are `neutral`, and with the `inner` parts of each in its place.
    fn splice(
        &self,
        parts: impl IntoIterator<Item = Expr>,
        neutral: Expr,
        inner: fn(&Node) -> Option<&Exprs>,
    ) -> Exprs {
        let mut flat = Exprs::new();
        for part in parts.into_iter().filter(|&part| part != neutral) {
            match inner(self.node(part)) {
                Some(inner) if inner.len() <= LONGEST_SPLICED => flat.extend_from_slice(inner),
                _ => flat.push(part),
            }
        }
        flat
    }

    fn add(&mut self, node: Node, size: Size) -> Expr {
        self.nodes.push((node, size));
        Expr(self.nodes.len() as u32 - 1)
    }

    fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.0 as usize].0
    }

    fn as_text(&self, expr: Expr) -> Option<&str> {
        if let Node::Pattern(pattern) = self.node(expr) { pattern.as_text() } else { None }
    }

    /// `expr` as a sequence of one item or more.
    fn items<'a>(&'a self, expr: &'a Expr) -> &'a [Expr] {
        match self.node(*expr) {
            Node::Sequence(items) => items,
            _ => std::slice::from_ref(expr),
        }
    }

    fn size(&self, expr: Expr) -> Size {
        self.nodes[expr.0 as usize].1
    }

    fn is_lexeme(&self, expr: Expr) -> bool {
        matches!(self.size(expr), Size::Text(outline) if outline.is_one_lexeme())
    }

    /// The outline of `parts`, joined by `join`, if they are all text.
    fn outline(&self, parts: &[Expr], join: fn(Outline, Outline) -> Outline) -> Option<Outline> {
        let mut outlines = parts.iter().map(|&part| match self.size(part) {
            Size::Text(outline) => Some(outline),
            Size::States(_) => None,
        });
        let first = outlines.next()??;
        outlines.try_fold(first, |all, next| Some(join(all, next?)))
    }

    fn outline_of_choice(&self, options: &[Expr]) -> Option<Outline> {
        self.outline(options, Outline::or).filter(|_| options.len() <= MANY_ALTERNATIVES)
    }

    /// The size of a node with these parts and this outline.
    fn size_of(&self, parts: &[Expr], outline: Option<Outline>) -> Size {
        match outline {
            Some(outline) if outline.is_one_lexeme() => Size::Text(outline),
            _ => Size::States(
                parts.iter().map(|&part| self.size(part).states()).fold(1, u32::saturating_add),
            ),
        }
    }

    /// The pattern for an expression that holds only text, and no recursion.
    pub(crate) fn fold(&mut self, expr: Expr) -> Option<Pattern> {
        match self.node(expr) {
            Node::Pattern(pattern) => return Some(pattern.clone()),
            Node::Tokens(_) | Node::Call(_) | Node::Rule(None) => return None,
            _ => {}
        }
        // The entry is `None` until it is known, which is the answer for a recursive rule.
        if let Err(known) = self.patterns.try_insert(expr, None) {
            return known.entry.get().clone();
        }
        let pattern = recurse(|| match self.node(expr).clone() {
            Node::Sequence(items) => self.fold_all(&items).map(concat),
            Node::Choice(options) => self.fold_all(&options).map(Pattern::or),
            Node::Repeat { item, min, max } => self.fold(item).map(|item| item.repeat(min, max)),
            Node::Rule(Some(body)) | Node::Capture(body, _) => self.fold(body),
            Node::Marker { text, .. } => self.fold(text),
            _ => None,
        });
        self.patterns.insert(expr, pattern.clone());
        pattern
    }

    fn fold_all(&mut self, exprs: &[Expr]) -> Option<Vec<Pattern>> {
        exprs.iter().map(|&expr| self.fold(expr)).collect()
    }
}

/// Patterns in a row. Short literals make one literal, which costs less to match.
fn concat(parts: Vec<Pattern>) -> Pattern {
    const LONGEST_JOINED: usize = 256;
    let length: Option<usize> = parts.iter().map(|part| part.as_text().map(str::len)).sum();
    match length {
        Some(..=LONGEST_JOINED) if parts.len() > 1 => {
            Pattern::text(&parts.iter().filter_map(Pattern::as_text).collect::<String>())
        }
        _ => Pattern::concat(parts),
    }
}
