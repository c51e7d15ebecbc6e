//! The automaton over bytes: derivatives that are still live, spelled in UTF-8.

use std::sync::OnceLock;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::Lexer;
use super::expr::{Expr, Kind, Unit};
use super::lane::Run;
use super::liveness::{Ledger, Liveness, Question, Searched, Universe};
use super::spans::{self, Span, Spans, bits};
use crate::vocabulary::bytes_in;

/// For each length of a UTF-8 sequence: its characters, its first lead byte and its continuations.
pub(super) const WIDE_CHARS: [(u32, u32, u32, u8); 3] =
    [(0x80, 0x7FF, 0xC0, 1), (0x800, 0xFFFF, 0xE0, 2), (0x1_0000, 0x10_FFFF, 0xF0, 3)];

/// A search mostly crosses states that others have made, which is that much cheaper than new work.
const SEARCH_WORK_PER_UNIT: usize = 14;

/// Where one state goes on the bytes below 128, or on the others. Both count from zero.
pub(crate) struct Moves {
    /// The bytes after which the lexeme can still be finished, a bit each.
    pub(crate) live: u128,
    /// What a step from this state is charged.
    pub(crate) cost: usize,
    /// The searches that this includes. Other states may rest on the same ones.
    searches: Vec<Searched>,
    /// For each byte, twice the place of its target, plus one if the lexeme may end there.
    lanes: [u8; 128],
    /// The states that the live bytes lead to.
    pub(super) targets: SmallVec<[Expr; 4]>,
    pub(super) run: OnceLock<Box<Run>>,
}

/// The moves of every state that has none.
static STUCK: Moves = Moves {
    live: 0,
    cost: 1,
    searches: Vec::new(),
    lanes: [0; 128],
    targets: SmallVec::new_const(),
    run: OnceLock::new(),
};

impl Moves {
    #[inline]
    pub(crate) fn takes(&self, byte: u8) -> bool {
        self.live >> (byte & 0x7F) & 1 == 1
    }

    #[inline]
    pub(crate) fn next(&self, byte: u8) -> Expr {
        if self.takes(byte) {
            self.targets[usize::from(self.lanes[usize::from(byte & 0x7F)] >> 1)]
        } else {
            Expr::NOTHING
        }
    }

    #[inline]
    pub(crate) fn ends_on(&self, byte: u8) -> bool {
        self.lanes[usize::from(byte & 0x7F)] & 1 == 1
    }

    /// Its cost without the searches that were `paid` for, to which it adds its own.
    pub(crate) fn cost_beside(&self, paid: &mut HashSet<Question>) -> usize {
        let shared = self.searches.iter().filter(|(start, _)| !paid.insert(*start));
        let spared: usize = shared.map(|&(_, work)| work as usize).sum();
        self.cost - spared / SEARCH_WORK_PER_UNIT + self.searches.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u8, Expr)> {
        bytes_in(self.live).map(|byte| (byte, self.next(byte)))
    }
}

impl Lexer {
    /// The moves of `expr` on the half of the bytes that `byte` is in.
    #[inline]
    pub(crate) fn moves(&self, expr: Expr, byte: u8) -> &Moves {
        let is_high = byte >= 0x80;
        let moves = self.node(expr).moves[usize::from(is_high)]
            .get_or_init(|| self.tabulate(expr, is_high));
        moves.as_deref().unwrap_or(&STUCK)
    }

    pub(super) fn is_inside_char(&self, expr: Expr) -> bool {
        matches!(self.node(expr).kind, Kind::Switch(Unit::Continuation(_), _))
    }

    #[cold]
    fn tabulate(&self, expr: Expr, is_high: bool) -> Option<Box<Moves>> {
        let undecided = || Spans::from_iter([Span { first: 0, last: 0x7F, next: Expr::UNDECIDED }]);
        let mut ledger = Ledger::new(self.work_bound.saturating_mul(SEARCH_WORK_PER_UNIT as u64));
        let mut by_byte = match &self.node(expr).kind {
            Kind::Switch(Unit::Continuation(_), _) if !is_high => Spans::default(),
            Kind::Switch(Unit::Continuation(count), values) => self.after_byte(values, count - 1),
            _ if self.is_too_large(expr) => undecided(),
            _ if is_high && self.derivatives(expr).last().is_none_or(|span| span.last < 0x80) => {
                return None;
            }
            _ if is_high => self.lead_bytes(expr, &mut ledger),
            _ => self.live_derivatives(expr, 0, 0x7F, &mut ledger),
        };
        if ledger.is_overdrawn() {
            // Which searches were made depends on their order, so only their sum's bound counts.
            by_byte = undecided();
            (ledger.work, ledger.searches) = (ledger.most_work, Vec::new());
        }
        let writable = self.alphabet.half(is_high);
        let cost = 1 + self.size(expr) / 4 + ledger.work as usize / SEARCH_WORK_PER_UNIT;
        let mut moves = Moves {
            live: 0,
            cost,
            searches: ledger.searches,
            lanes: [0; 128],
            targets: SmallVec::new(),
            run: OnceLock::new(),
        };
        for span in by_byte.as_slice() {
            let place =
                moves.targets.iter().position(|&next| next == span.next).unwrap_or_else(|| {
                    moves.targets.push(span.next);
                    moves.targets.len() - 1
                });
            moves.lanes[span.first as usize..=span.last as usize]
                .fill(2 * place as u8 + u8::from(self.accepts(span.next)));
            moves.live |= bits(span.first, span.last) & writable;
        }
        bytes_in(!writable).for_each(|byte| moves.lanes[usize::from(byte)] = 0);
        (moves.live != 0 || cost > 1).then(|| {
            self.count_bytes(
                size_of::<Moves>() + size_of_val(&*moves.targets) + size_of_val(&*moves.searches),
            );
            Box::new(moves)
        })
    }

    fn live_derivatives(&self, expr: Expr, first: u32, last: u32, ledger: &mut Ledger) -> Spans {
        let live = spans::within(self.derivatives(expr), first, last).map(|span| {
            match self.verdict(span.next, Universe::Writable, ledger) {
                Liveness::Dead => Span { next: Expr::NOTHING, ..span },
                Liveness::Undecided => Span { next: Expr::UNDECIDED, ..span },
                Liveness::Live => span,
            }
        });
        live.collect()
    }

    fn lead_bytes(&self, expr: Expr, ledger: &mut Ledger) -> Spans {
        let mut by_byte = Spans::default();
        for (first, last, lead, count) in WIDE_CHARS {
            let chars = self.live_derivatives(expr, first, last, ledger);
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
}
