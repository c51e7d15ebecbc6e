//! The lexer's expressions, and what can be told of each from its structure alone.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::pattern::{AnyMachine, UNBOUNDED};
use super::spans::Span;

/// An expression of one [`Lexer`](super::Lexer), which is also a state of its automaton.
/// Numbers depend on what the lexer has seen, so no answer may depend on their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Expr(pub(super) u32);

impl Expr {
    pub(crate) const NOTHING: Self = Self(0);
    /// Stands for a state that would cost too much to decide. Reaching it fails the request.
    pub(crate) const UNDECIDED: Self = Self(1);
    /// The empty string: the lexeme has ended and cannot go on.
    pub(crate) const EMPTY: Self = Self(2);
    pub(super) const ANY_CHAR: Self = Self(3);
    pub(super) const ANY_TEXT: Self = Self(4);

    #[inline]
    pub(crate) fn number(self) -> u32 {
        self.0
    }
}

/// What a [`Kind::Switch`] reads before it chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Char,
    /// A number in this many hexadecimal digits.
    Hex(u8),
    /// A number in this many UTF-8 continuation bytes. It is never a part of another expression.
    Continuation(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Undecided,
    Empty,
    /// Reads a value and goes on with the expression of its span.
    Switch(Unit, Box<[Span]>),
    Concat(Expr, Expr),
    Or(Box<[Expr]>),
    And(Box<[Expr]>),
    Not(Expr),
    Repeat(Expr, u32, u32),
    Sized(Expr, u32, u32),
    /// Every JSON spelling of the expression.
    Json(Expr),
    /// The same, just after a backslash.
    Escape(Expr),
    Machine(AnyMachine),
}

/// Lengths are in characters, and saturate at [`UNBOUNDED`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub(super) is_nullable: bool,
    /// Some string surely matches, if every character can be written.
    pub(super) is_inhabited: bool,
    /// `shortest` and `longest` are reached, not only bounds, and `gap` and `reach` hold.
    pub(super) is_measured: bool,
    /// It is a machine, or has one among its alternatives or in its sequence.
    pub(super) has_machine: bool,
    pub(super) shortest: u32,
    pub(super) longest: u32,
    /// No two successive lengths of its strings are further apart.
    pub(super) gap: u32,
    /// No derivative's shortest string is longer.
    pub(super) reach: u32,
    /// The work of taking its derivatives with nothing cached.
    pub(super) size: u32,
    /// The sizes of the optional items that it starts with. In `a?a?a?`, the derivative of each
    /// item copies those of all the later ones.
    optional_size: u32,
    /// Equal for expressions that differ only in their counters; zero where there is no counter.
    pub(super) skeleton: u32,
    /// The most characters that any counter in it counts to, by its shortest turns.
    highest_count: u32,
}

impl Facts {
    const UNKNOWN: Self = Self {
        is_nullable: false,
        is_inhabited: false,
        is_measured: false,
        has_machine: false,
        shortest: 0,
        longest: UNBOUNDED,
        gap: 0,
        reach: 0,
        size: 1,
        optional_size: 0,
        skeleton: 0,
        highest_count: 0,
    };
    const EMPTY: Self = Self {
        is_nullable: true,
        is_inhabited: true,
        is_measured: true,
        longest: 0,
        ..Self::UNKNOWN
    };

    pub(super) fn of(kind: &Kind, facts: impl Fn(Expr) -> Self) -> Self {
        let shape = |part: Expr| match facts(part).skeleton {
            0 => (false, part.0),
            skeleton => (true, skeleton),
        };
        let mut own = match kind {
            Kind::Undecided => Self::UNKNOWN,
            Kind::Empty => Self::EMPTY,
            Kind::Switch(unit, spans) => {
                let width = if let Unit::Hex(digits) = unit { u32::from(*digits) } else { 1 };
                let first = Self {
                    is_nullable: false,
                    shortest: width,
                    longest: width,
                    reach: width,
                    ..Self::EMPTY
                };
                let size = 1 + spans.len() as u32 / 8;
                Self { size, ..first.then(Self::any_of(spans.iter().map(|span| facts(span.next)))) }
            }
            Kind::Concat(head, tail) => {
                let (head_shape, tail_shape) = (shape(*head), shape(*tail));
                let has_counter = head_shape.0 || tail_shape.0;
                let skeleton =
                    if has_counter { skeleton(0, head_shape.1, tail_shape.1) } else { 0 };
                Self { skeleton, ..facts(*head).then(facts(*tail)) }
            }
            Kind::Or(parts) => Self::any_of(parts.iter().map(|&part| facts(part))),
            Kind::And(parts) => Self::all_of(parts.iter().map(|&part| facts(part))),
            Kind::Not(inner) => {
                let inner = facts(*inner);
                let is_inhabited = inner.longest != UNBOUNDED;
                Self {
                    is_nullable: !inner.is_nullable,
                    is_inhabited,
                    size: inner.size,
                    ..Self::UNKNOWN
                }
            }
            Kind::Repeat(body, min, max) => Self {
                skeleton: skeleton(1, shape(*body).1, 0),
                ..facts(*body).repeated(*min, *max)
            },
            Kind::Sized(inner, min, max) => facts(*inner).sized(*min, *max),
            Kind::Json(inner) => {
                let Self { is_nullable, is_inhabited, shortest, size, .. } = facts(*inner);
                Self { is_nullable, is_inhabited, shortest, size, ..Self::UNKNOWN }
            }
            Kind::Escape(inner) => {
                let Self { is_measured, longest, shortest, size, .. } = facts(*inner);
                Self { is_inhabited: is_measured && longest > 0, shortest, size, ..Self::UNKNOWN }
            }
            Kind::Machine(any) => Self {
                is_nullable: any.machine.accepts(),
                is_inhabited: true,
                has_machine: true,
                size: 32,
                ..Self::UNKNOWN
            },
        };
        own.is_inhabited |= own.is_nullable;
        own.shortest = own.shortest.max(u32::from(!own.is_nullable));
        own.size = own.size.saturating_add(1);
        own.highest_count = highest_count(kind, facts);
        own
    }

    pub(super) fn counts_past(&self, horizon: u32) -> bool {
        self.highest_count > horizon
    }

    fn then(self, tail: Self) -> Self {
        let past_head = tail.size.saturating_add(tail.optional_size / 64);
        Self {
            is_nullable: self.is_nullable && tail.is_nullable,
            is_inhabited: self.is_inhabited && tail.is_inhabited,
            is_measured: self.is_measured && tail.is_measured,
            has_machine: self.has_machine || tail.has_machine,
            shortest: self.shortest.saturating_add(tail.shortest),
            longest: self.longest.saturating_add(tail.longest),
            gap: self.gap.max(tail.gap),
            reach: self.reach.saturating_add(tail.shortest).max(tail.reach),
            size: self.size.saturating_add(if self.is_nullable { past_head } else { 0 }),
            optional_size: if self.is_nullable {
                self.size.saturating_add(tail.optional_size)
            } else {
                0
            },
            ..Self::UNKNOWN
        }
    }

    fn any_of(parts: impl Iterator<Item = Self>) -> Self {
        let mut all = Self { is_measured: true, shortest: UNBOUNDED, longest: 0, ..Self::UNKNOWN };
        let (mut first_end, mut last_start) = (UNBOUNDED, 0);
        for part in parts {
            all.is_nullable |= part.is_nullable;
            all.is_inhabited |= part.is_inhabited;
            all.is_measured &= part.is_measured;
            all.has_machine |= part.has_machine;
            all.shortest = all.shortest.min(part.shortest);
            all.longest = all.longest.max(part.longest);
            all.gap = all.gap.max(part.gap);
            all.reach = all.reach.max(part.reach);
            all.size = all.size.saturating_add(part.size);
            (first_end, last_start) = (first_end.min(part.longest), last_start.max(part.shortest));
        }
        all.gap = all.gap.max(last_start.saturating_sub(first_end));
        all.is_measured &= all.is_inhabited;
        all
    }

    fn all_of(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self { is_nullable: true, ..Self::UNKNOWN }, |all, part| Self {
            is_nullable: all.is_nullable && part.is_nullable,
            shortest: all.shortest.max(part.shortest),
            longest: all.longest.min(part.longest),
            size: all.size.saturating_add(part.size),
            ..all
        })
    }

    fn repeated(self, min: u32, max: u32) -> Self {
        Self {
            is_nullable: min == 0 || self.is_nullable,
            shortest: self.shortest.saturating_mul(min),
            longest: self.longest.saturating_mul(max),
            gap: if min == max { self.gap } else { self.gap.max(self.shortest) },
            reach: self.reach.saturating_add(self.shortest.saturating_mul(min.saturating_sub(1))),
            ..self
        }
    }

    /// The caller has checked that the two ranges of lengths overlap.
    fn sized(self, min: u32, max: u32) -> Self {
        let has_length_within =
            self.shortest >= min || self.longest <= max || self.gap.saturating_sub(1) <= max - min;
        Self {
            is_nullable: min == 0 && self.is_nullable,
            is_inhabited: self.is_measured && has_length_within,
            shortest: self.shortest.max(min),
            longest: self.longest.min(max),
            size: self.size,
            ..Self::UNKNOWN
        }
    }
}

fn skeleton(operator: u8, left: u32, right: u32) -> u32 {
    FixedState::default().hash_one((operator, left, right)) as u32 | 1
}

fn highest_count(kind: &Kind, facts: impl Fn(Expr) -> Facts) -> u32 {
    let of = |part| facts(part).highest_count;
    let bound = |min, max| if max == UNBOUNDED { min } else { max };
    match *kind {
        Kind::Switch(_, ref spans) => spans.iter().map(|span| of(span.next)).max().unwrap_or(0),
        Kind::Or(ref parts) | Kind::And(ref parts) => {
            parts.iter().map(|&part| of(part)).max().unwrap_or(0)
        }
        Kind::Concat(head, tail) => of(head).max(of(tail)),
        Kind::Repeat(body, min, max) => {
            of(body).max(bound(min, max).saturating_mul(facts(body).shortest.max(1)))
        }
        Kind::Sized(inner, min, max) => of(inner).max(bound(min, max)),
        Kind::Json(inner) | Kind::Escape(inner) => of(inner),
        Kind::Undecided | Kind::Empty | Kind::Not(_) | Kind::Machine(_) => 0,
    }
}
