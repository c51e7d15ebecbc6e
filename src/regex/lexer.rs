//! The store of expressions. It only grows, reads take no lock, and equal expressions are one.

use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use hashbrown::HashMap;
use parking_lot::RwLock;
use smallvec::SmallVec;

use super::ending::Ending;
use super::expr::{Expr, Facts, Kind, Unit};
use super::moves::Moves;
use super::pattern::{Operator, Pattern, UNBOUNDED};
use super::spans::{Span, Spans};
use crate::interner::Interner;
use crate::limits::{Limits, recurse};
use crate::vocabulary::Alphabet;

pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) facts: Facts,
    pub(super) derivatives: OnceLock<Box<[Span]>>,
    /// For the bytes below 128, and for the others.
    pub(super) moves: [OnceLock<Option<Box<Moves>>>; 2],
    /// What is kept of its liveness in each universe, or zero.
    pub(super) verdicts: [AtomicU32; 2],
    /// The expression as a token sees it, for each horizon, or zero.
    pub(super) clamped: [AtomicU32; 2],
}

/// A lazy automaton for every pattern that it has been given, over one alphabet.
pub(crate) struct Lexer {
    /// Tells it from every other lexer, unless the numbers have run out.
    id: Option<NonZeroU32>,
    nodes: Interner<Node>,
    by_pattern: CachePadded<RwLock<HashMap<Pattern, Expr>>>,
    /// What nearly every call of [`import_string`](Self::import_string) gives.
    any_string: OnceLock<Expr>,
    pub(super) endings: RwLock<HashMap<Expr, Ending>>,
    bytes: CachePadded<AtomicUsize>,
    pub(super) alphabet: Alphabet,
    /// The most that one derivative, or one search for a match, may cost.
    pub(super) work_bound: u64,
}

impl Lexer {
    pub(crate) fn new(alphabet: Alphabet, limits: &Limits) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let lexer = Self {
            id: COUNT.fetch_add(1, Ordering::Relaxed).try_into().ok().and_then(NonZeroU32::new),
            nodes: Interner::default(),
            by_pattern: Default::default(),
            any_string: OnceLock::new(),
            endings: RwLock::default(),
            bytes: Default::default(),
            alphabet,
            work_bound: limits.step_work,
        };
        // In the order of the constants of `Expr`.
        lexer.intern(Kind::Or(Box::default()));
        lexer.intern(Kind::Undecided);
        lexer.intern(Kind::Empty);
        lexer.intern(Kind::Switch(Unit::Char, Spans::every_char(Expr::EMPTY).finish()));
        lexer.intern(Kind::Repeat(Expr::ANY_CHAR, 0, UNBOUNDED));
        lexer
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    pub(super) fn count_bytes(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.0]
    }

    #[inline]
    pub(super) fn facts(&self, expr: Expr) -> &Facts {
        &self.node(expr).facts
    }

    /// Whether the lexeme may end in this state.
    #[inline]
    pub(crate) fn accepts(&self, expr: Expr) -> bool {
        self.facts(expr).is_nullable
    }

    /// About how many parts a state has.
    pub(crate) fn size(&self, expr: Expr) -> usize {
        self.facts(expr).size as usize
    }

    pub(super) fn intern(&self, kind: Kind) -> Expr {
        Expr(self.nodes.intern(kind, |node, kind| node.kind == *kind, |kind| self.new_node(kind)))
    }

    fn new_node(&self, kind: Kind) -> Node {
        let held = match &kind {
            Kind::Switch(_, spans) => size_of_val(&**spans),
            Kind::Or(parts) | Kind::And(parts) => size_of_val(&**parts),
            Kind::Machine(any) => 2 * size_of_val(&*any.machine),
            _ => 0,
        };
        self.count_bytes(size_of::<Node>() + 32 + held);
        Node {
            facts: Facts::of(&kind, |part| *self.facts(part)),
            kind,
            derivatives: OnceLock::new(),
            moves: Default::default(),
            verdicts: Default::default(),
            clamped: Default::default(),
        }
    }

    /// The state that `pattern` starts in.
    #[inline]
    pub(crate) fn import(&self, pattern: &Pattern) -> Expr {
        self.id.and_then(|id| pattern.known_import(id)).map(Expr).unwrap_or_else(|| {
            let expr = self.look_up(pattern);
            self.id.inspect(|&id| pattern.note_import(id, expr.0));
            expr
        })
    }

    fn look_up(&self, pattern: &Pattern) -> Expr {
        if let Some(&expr) = self.by_pattern.read().get(pattern) {
            return expr;
        }
        let expr = self.translate(pattern, true);
        self.by_pattern.write().insert(pattern.clone(), expr);
        expr
    }

    pub(super) fn translate(&self, pattern: &Pattern, is_kept: bool) -> Expr {
        if is_kept {
            self.count_bytes(pattern.own_memory_usage());
        }
        let part = |part: &Pattern| {
            recurse(|| {
                if part.is_shared() { self.import(part) } else { self.translate(part, is_kept) }
            })
        };
        let parts: SmallVec<[Expr; 8]> = pattern.parts().iter().map(part).collect();
        match pattern.operator() {
            Operator::Text(text) => {
                text.chars().rfold(Expr::EMPTY, |rest, char| self.prefixed(char, rest))
            }
            Operator::Class(set) => {
                let mut spans = Spans::default();
                for range in set.iter() {
                    spans.push_chars(range.start().into(), range.end().into(), Expr::EMPTY);
                }
                self.switch(Unit::Char, spans)
            }
            Operator::Concat => {
                parts.iter().rfold(Expr::EMPTY, |tail, &head| self.concat(head, tail))
            }
            Operator::Or => self.or(&parts),
            Operator::And => self.and(&parts),
            Operator::Not => self.not(parts[0]),
            Operator::Repeat { min, max } => self.repeat(parts[0], *min, *max),
            Operator::Sized { min, max } => self.sized(parts[0], *min, *max),
            Operator::JsonContent => self.json(parts[0]),
            Operator::Machine(machine) => self.intern(Kind::Machine(machine.clone())),
        }
    }

    pub(crate) fn import_char(&self, char: char) -> Expr {
        self.prefixed(char, Expr::EMPTY)
    }

    /// The state at the start of a JSON string's content, which goes on to the closing quote.
    pub(crate) fn import_string(&self, content: &Pattern) -> Expr {
        let string = || self.concat(self.json(self.import(content)), self.import_char('"'));
        if content.is_any_text() { *self.any_string.get_or_init(string) } else { string() }
    }
}
