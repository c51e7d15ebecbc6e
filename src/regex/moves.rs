//! The automaton over bytes: derivatives that are still live, spelled in UTF-8.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::Lexer;
use super::expr::{Expr, Kind, Unit};
use super::liveness::{Liveness, Universe};
use super::spans::{self, Span, Spans};
use crate::vocabulary::bytes_in;

/// For each length of a UTF-8 sequence: its characters, its first lead byte and its continuations.
const WIDE_CHARS: [(u32, u32, u32, u8); 3] =
    [(0x80, 0x7FF, 0xC0, 1), (0x800, 0xFFFF, 0xE0, 2), (0x1_0000, 0x10_FFFF, 0xF0, 3)];

/// Where one state goes on the bytes below 128, or on the others. Both count from zero.
pub(crate) struct Moves {
    /// The bytes after which the lexeme can still be finished, a bit each.
    pub(crate) live: u128,
    /// Those after which it may end.
    pub(crate) ending: u128,
    /// What a step from this state is charged.
    pub(crate) cost: usize,
    next: [Expr; 128],
}

impl Moves {
    #[inline]
    pub(crate) fn next(&self, byte: u8) -> Expr {
        self.next[usize::from(byte & 0x7F)]
    }

    #[inline]
    pub(crate) fn ends_on(&self, byte: u8) -> bool {
        self.ending >> (byte & 0x7F) & 1 == 1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u8, Expr)> {
        bytes_in(self.live).map(|byte| (byte, self.next(byte)))
    }
}

/// Characters that all lead from one state to the same other.
#[derive(Clone, Copy)]
pub(crate) struct Lane {
    /// The ASCII characters, a bit each.
    pub(crate) ascii: u128,
    /// The lead bytes from 0xC0 on, a bit each, of which every character takes the lane.
    pub(crate) leads: u64,
    pub(crate) next: Expr,
}

impl Lexer {
    /// The moves of `expr` on the half of the bytes that `byte` is in.
    #[inline]
    pub(crate) fn moves(&self, expr: Expr, byte: u8) -> &Moves {
        let is_high = byte >= 0x80;
        self.node(expr).moves[usize::from(is_high)].get_or_init(|| self.tabulate(expr, is_high))
    }

    pub(super) fn is_inside_char(&self, expr: Expr) -> bool {
        matches!(self.node(expr).kind, Kind::Switch(Unit::Continuation(_), _))
    }

    #[cold]
    fn tabulate(&self, expr: Expr, is_high: bool) -> Box<Moves> {
        let mut work = u64::from(self.facts(expr).size);
        let by_byte = match &self.node(expr).kind {
            Kind::Switch(Unit::Continuation(_), _) if !is_high => Spans::default(),
            Kind::Switch(Unit::Continuation(count), values) => self.after_byte(values, count - 1),
            _ if self.is_too_large(expr) => {
                [Span { first: 0, last: 0x7F, next: Expr::UNDECIDED }].into_iter().collect()
            }
            _ if is_high => self.lead_bytes(expr, &mut work),
            _ => self.live_derivatives(expr, 0, 0x7F, &mut work),
        };
        let writable = self.alphabet.half(is_high);
        let cost = 1 + work as usize / 4;
        let mut moves = Box::new(Moves { live: 0, ending: 0, cost, next: [Expr::NOTHING; 128] });
        for span in by_byte.as_slice() {
            moves.next[span.first as usize..=span.last as usize].fill(span.next);
            let bytes = bits(span.first, span.last) & writable;
            moves.live |= bytes;
            moves.ending |= if self.accepts(span.next) { bytes } else { 0 };
        }
        bytes_in(!writable).for_each(|byte| moves.next[usize::from(byte)] = Expr::NOTHING);
        self.count_bytes(size_of::<Moves>());
        moves
    }

    fn live_derivatives(&self, expr: Expr, first: u32, last: u32, work: &mut u64) -> Spans {
        let mut charged = HashSet::new();
        let live = spans::within(self.derivatives(expr), first, last).map(|span| {
            if *work > self.work_bound {
                return Span { next: Expr::UNDECIDED, ..span };
            }
            let verdict = self.verdict(span.next, Universe::Writable);
            if verdict.work > 0 && charged.insert(span.next) {
                *work += u64::from(verdict.work);
            }
            match verdict.liveness {
                Liveness::Dead => Span { next: Expr::NOTHING, ..span },
                Liveness::Undecided => Span { next: Expr::UNDECIDED, ..span },
                Liveness::Live => span,
            }
        });
        live.collect()
    }

    fn lead_bytes(&self, expr: Expr, work: &mut u64) -> Spans {
        let mut by_byte = Spans::default();
        for (first, last, lead, count) in WIDE_CHARS {
            let chars = self.live_derivatives(expr, first, last, work);
            for span in self.after_byte(chars.as_slice(), count).as_slice() {
                by_byte.push(span.first + lead - 0x80, span.last + lead - 0x80, span.next);
            }
        }
        by_byte
    }

    /// The state after the byte that leaves `count` continuation bytes of `values` to come.
    fn after_byte(&self, values: &[Span], count: u8) -> Spans {
        spans::split(values, 6 * u32::from(count), |rest| {
            let next = self.switch(Unit::Continuation(count), rest);
            let is_writable =
                count == 0 || self.alphabet.is_full() || self.moves(next, 0x80).live != 0;
            if is_writable { next } else { Expr::NOTHING }
        })
    }

    /// The lane that most text takes from `expr`: that of the most lower-case letters, and then of
    /// the most ASCII characters.
    pub(crate) fn widest_lane(&self, expr: Expr) -> Option<Lane> {
        let moves = self.moves(expr, 0);
        if moves.live == 0 || self.is_too_large(expr) {
            return None;
        }
        let spans = self.derivatives(expr);
        let mut lanes = SmallVec::<[Lane; 8]>::new();
        for span in spans::within(spans, 0, 0x7F) {
            let ascii = bits(span.first, span.last) & moves.live;
            match lanes.iter_mut().find(|lane| lane.next == span.next) {
                Some(lane) => lane.ascii |= ascii,
                None => lanes.push(Lane { ascii, leads: 0, next: span.next }),
            }
        }
        let letters = bits('a'.into(), 'z'.into());
        let width = |lane: &Lane| (lane.ascii & letters).count_ones() * 8 + lane.ascii.count_ones();
        let mut lane = lanes.into_iter().filter(|lane| lane.ascii != 0).max_by_key(width)?;
        if moves.next(lane.ascii.trailing_zeros() as u8) != lane.next {
            return None;
        }
        if self.alphabet.has_every_continuation() {
            lane.leads = whole_leads(spans, lane.next);
        }
        Some(lane)
    }
}

/// The lead bytes of which every character leads to `next`.
fn whole_leads(spans: &[Span], next: Expr) -> u64 {
    let mut leads = 0;
    for (first, last, lead, count) in WIDE_CHARS {
        let shift = 6 * u32::from(count);
        for span in spans::within(spans, first, last).filter(|span| span.next == next) {
            // No character lies before `first`, past `last` or among the surrogates.
            let start =
                if span.first == first { first >> shift } else { span.first.div_ceil(1 << shift) };
            let end = if span.last == last || span.last == 0xD7FF {
                (span.last >> shift) + 1
            } else {
                (span.last + 1) >> shift
            };
            if start < end {
                leads |= bits(start + lead - 0xC0, end - 1 + lead - 0xC0) as u64;
            }
        }
    }
    leads
}

fn bits(first: u32, last: u32) -> u128 {
    (u128::MAX << first) & (u128::MAX >> (127 - last))
}
