//! Sets of characters that keep a lexeme open, so that tokens made of them need no walk.

use smallvec::SmallVec;

use super::Lexer;
use super::expr::{Expr, Kind, Unit};
use super::liveness::{Ledger, Liveness, Universe};
use super::moves::WIDE_CHARS;
use super::pattern::UNBOUNDED;
use super::spans::{self, Span, ascii_bits, bits};
use crate::vocabulary::Chars;

/// How many nodes of an expression are searched for a loop.
const LOOP_SEARCH_DEPTH: u32 = 12;
/// How many characters ahead lanes are followed, if they do not loop.
const LONGEST_RUN: u32 = 20;
/// How many states they are followed through.
const MOST_EXPLORED: usize = 48;
/// A search that has cost this much does not start again without a lane.
const MOST_RETRY_COST: u32 = 1000;
/// One that has cost this much settles for what it has.
const MOST_COST: u32 = 2000;

/// The characters that stand for themselves in a JSON string.
const UNESCAPED: Chars =
    Chars { ascii: u128::MAX << 0x20 & !(1 << b'"' | 1 << b'\\'), ..Chars::ALL };

impl Chars {
    /// Grows with the share of a vocabulary that is made of these characters.
    fn width(self) -> u32 {
        (self.ascii & bits('a'.into(), 'z'.into())).count_ones() * 8 + self.ascii.count_ones()
    }

    /// Grows with the share that is made of up to `count` of them.
    fn worth(self, count: u32) -> u32 {
        self.width() * count.min(12)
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
            let is_at_end = span.last == last || span.last == 0xD7FF;
            let end = if is_at_end { (span.last >> shift) + 1 } else { (span.last + 1) >> shift };
            if start < end {
                leads |= bits(start + lead - 0xC0, end - 1 + lead - 0xC0) as u64;
            }
        }
    }
    leads
}

/// Every text of these characters, up to this many, leaves the lexeme open.
#[derive(Clone, Copy, Default)]
pub(crate) struct Run {
    /// A lead byte is among them only if every character that it starts is.
    pub(crate) chars: Chars,
    pub(crate) count: u32,
    /// Whether no longer text of them does, and none of them ends it.
    pub(crate) is_final: bool,
    /// What it cost to find.
    pub(crate) cost: u32,
}

/// A run that an expression's structure shows.
#[derive(Clone, Copy, Default)]
struct Loop {
    chars: Chars,
    count: u32,
    beyond: Beyond,
}

/// What is known of texts of a loop's characters, past its count.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Beyond {
    #[default]
    Unknown,
    /// None is live, and a shorter one may match.
    Ends,
    /// None is live, and no shorter one matches.
    Dies,
}

impl Loop {
    fn worth(self) -> u32 {
        self.chars.worth(self.count)
    }

    /// The same loop, where it is one way among others.
    fn among_others(self) -> Self {
        Self { beyond: Beyond::Unknown, ..self }
    }
}

/// Characters that all lead from one state to the same other.
type Lanes = SmallVec<[(Chars, Expr); 8]>;

impl Lexer {
    /// A run from a live state that covers much of a vocabulary.
    pub(crate) fn run(&self, expr: Expr) -> Run {
        let moves = self.moves(expr, 0);
        // Few tokens are made of so few characters, and lanes this narrow only fan out.
        if (moves.live.count_ones() as usize) < 2 * moves.targets.len() + 2 {
            return Run::default();
        }
        **moves.run.get_or_init(|| {
            self.count_bytes(size_of::<Run>());
            let Loop { chars, count, beyond } =
                self.find_loop(expr, Universe::Writable, LOOP_SEARCH_DEPTH);
            let is_final = beyond == Beyond::Dies && count != UNBOUNDED;
            // Otherwise the last turn is left out, since it may end the lexeme.
            let count = count.saturating_sub(u32::from(!is_final));
            let looped = Run { chars: self.writable(chars), count, is_final, cost: 1 };
            let has_little_else =
                4 * looped.chars.ascii.count_ones() >= 3 * moves.live.count_ones();
            if has_little_else && (is_final || count >= LONGEST_RUN) {
                return Box::new(looped);
            }
            let explored = self.explore(expr, |_| true);
            let best = std::cmp::max_by_key(looped, explored, |run| run.chars.worth(run.count));
            Box::new(Run { cost: explored.cost, ..best })
        })
    }

    /// The state that most text takes `expr` to.
    pub(crate) fn likeliest_next(&self, expr: Expr) -> Option<Expr> {
        self.lanes(expr, false)
            .into_iter()
            .max_by_key(|(chars, _)| chars.width())
            .map(|(_, next)| next)
    }

    /// The lanes after which the lexeme goes on.
    fn lanes(&self, expr: Expr, with_leads: bool) -> Lanes {
        let (moves, mut lanes) = (self.moves(expr, 0), Lanes::new());
        if moves.live == 0 || self.is_too_large(expr) {
            return lanes;
        }
        let spans = self.derivatives(expr);
        for span in spans::within(spans, 0, 0x7F).filter(|span| span.next != Expr::EMPTY) {
            let ascii = bits(span.first, span.last) & moves.live;
            match lanes.iter_mut().find(|(_, next)| *next == span.next) {
                _ if ascii == 0 || moves.next(ascii.trailing_zeros() as u8) != span.next => {}
                Some((chars, _)) => chars.ascii |= ascii,
                None => lanes.push((Chars { ascii, leads: 0 }, span.next)),
            }
        }
        for (chars, next) in lanes.iter_mut().filter(|_| with_leads) {
            chars.leads = whole_leads(spans, *next);
        }
        lanes
    }

    /// Follows every wide lane from `start`, breadth first, through the states that `is_admitted`,
    /// and gives up the characters that lead into narrow states.
    pub(crate) fn explore(&self, start: Expr, mut is_admitted: impl FnMut(Expr) -> bool) -> Run {
        let first = self.writable(Chars { ascii: self.moves(start, 0).live, ..Chars::ALL });
        let mut run = Run { chars: first, ..Run::default() };
        loop {
            match self.follow_lanes(start, &mut run, &mut is_admitted) {
                Some(gate) if run.cost < MOST_RETRY_COST => {
                    run = Run {
                        chars: Chars { ascii: run.chars.ascii & !gate.ascii, ..run.chars },
                        count: 0,
                        ..run
                    }
                }
                _ => return run,
            }
        }
    }

    /// Lengthens `run` for as long as it stays about as wide. It stops early, and returns a lane, if
    /// that lane is narrower than what the states past it would cost: the `<` of a `<tag>`, say.
    fn follow_lanes(
        &self,
        start: Expr,
        run: &mut Run,
        is_admitted: &mut impl FnMut(Expr) -> bool,
    ) -> Option<Chars> {
        // The narrowest lane on the way to each state.
        let mut gates: SmallVec<[Chars; MOST_EXPLORED]> = smallvec::smallvec![Chars::ALL];
        let mut met: SmallVec<[Expr; MOST_EXPLORED]> = smallvec::smallvec![start];
        let (mut layer, mut is_layered) = (0..1, true);
        while run.count < LONGEST_RUN && met.len() <= MOST_EXPLORED {
            let mut chars = run.chars;
            for place in layer.clone() {
                let mut kept = Chars::default();
                let cost = self.moves(met[place], 0).cost.min(1 << 30) as u32;
                run.cost += 4 + cost / 4;
                if run.cost > MOST_COST {
                    // The walk pays for its start, and may never come to this state.
                    run.cost = if place == 0 { 4 } else { run.cost + cost };
                    return None;
                }
                for (lane, next) in self.lanes(met[place], chars.leads != 0) {
                    let own = lane.and(chars).width();
                    let lost = || chars.without(self.first_chars(next)).width();
                    if own == 0 || (2 * own <= chars.width() && lost() > own) || !is_admitted(next)
                    {
                        continue;
                    }
                    kept = kept.or(lane);
                    match met.iter().position(|&known| known == next) {
                        Some(known) => is_layered &= known >= layer.end,
                        None => {
                            met.push(next);
                            gates.push(std::cmp::min_by_key(
                                gates[place],
                                lane.and(chars),
                                |gate| gate.width(),
                            ));
                        }
                    }
                }
                let gate = gates[place].and(run.chars);
                if gate.ascii != 0 && gate.width() + chars.and(kept).width() < chars.width() {
                    return Some(gate);
                }
                chars = chars.and(kept);
            }
            if chars.ascii == 0 || (run.count > 0 && 2 * chars.width() <= run.chars.width()) {
                let is_spent = |&state: &Expr| {
                    self.moves(state, 0).live & run.chars.ascii == 0
                        && (run.chars.leads == 0 || self.moves(state, 0x80).live == 0)
                };
                run.is_final = is_layered
                    && met[layer].iter().all(is_spent)
                    && !met[1..].iter().any(|&state| self.accepts(state));
                break;
            }
            layer = layer.end..met.len();
            *run = Run {
                chars,
                count: if layer.is_empty() { UNBOUNDED } else { run.count + 1 },
                ..*run
            };
        }
        None
    }

    /// Characters of which up to some number leave `expr` live, because it starts with a loop over
    /// them. They may lead to any number of states, as they do in a search for `.*(gif|jpg)`.
    /// `expr` must be live.
    fn find_loop(&self, expr: Expr, universe: Universe, depth: u32) -> Loop {
        let Some(depth) = depth.checked_sub(1) else { return Loop::default() };
        let find = |part| self.find_loop(part, universe, depth);
        match self.node(expr).kind {
            Kind::Repeat(body, _, count) if let Some(chars) = self.class(body) => Loop {
                chars,
                count,
                beyond: if self.facts(body).longest == 1 { Beyond::Ends } else { Beyond::Unknown },
            },
            Kind::Concat(head, tail) => {
                let found = find(head);
                let beyond = match found.beyond {
                    Beyond::Ends if !self.starts_among(tail, found.chars) && self.accepts(tail) => {
                        Beyond::Ends
                    }
                    Beyond::Ends if !self.starts_among(tail, found.chars) => Beyond::Dies,
                    Beyond::Dies if !self.accepts(head) => Beyond::Dies,
                    _ => Beyond::Unknown,
                };
                let after = if self.accepts(head) { find(tail) } else { Loop::default() };
                if after.worth() > found.worth() {
                    after.among_others()
                } else {
                    Loop { beyond, ..found }
                }
            }
            Kind::Or(ref parts) => {
                // Only what is plain without a search counts.
                let is_live =
                    |part| self.verdict(part, universe, &mut Ledger::new(0)) == Liveness::Live;
                let live = parts.iter().filter(|&&part| is_live(part));
                let loops = live.map(|&part| self.find_loop(part, universe, depth / 2));
                loops
                    .max_by_key(|found| {
                        (found.worth(), found.count, found.chars.ascii, found.chars.leads)
                    })
                    .unwrap_or_default()
                    .among_others()
            }
            Kind::Json(inner) if let Some(decoded) = self.decoded(universe) => {
                let found = self.find_loop(inner, decoded, depth);
                Loop { chars: found.chars.and(UNESCAPED), ..found }
            }
            // An endless loop can make up any length that is still missing.
            Kind::Sized(inner, _, UNBOUNDED) => Some(find(inner))
                .filter(|found| found.count == UNBOUNDED)
                .unwrap_or_default()
                .among_others(),
            Kind::Sized(inner, 0, max)
                if self.is_total(universe) && self.facts(inner).is_measured =>
            {
                let found = find(inner).among_others();
                Loop {
                    count: found.count.min(max.saturating_sub(self.facts(inner).reach)),
                    ..found
                }
            }
            _ => Loop::default(),
        }
    }

    /// The ASCII characters that a string of `expr` might start with.
    fn first_chars(&self, expr: Expr) -> Chars {
        let spans = if self.is_too_large(expr) { &[] } else { self.derivatives(expr) };
        Chars { ascii: ascii_bits(spans), leads: 0 }
    }

    /// The characters that each match `expr` alone, if it chooses by its first character.
    fn class(&self, expr: Expr) -> Option<Chars> {
        let Kind::Switch(Unit::Char, spans) = &self.node(expr).kind else { return None };
        let ascii = ascii_bits(spans.iter().filter(|span| span.next == Expr::EMPTY));
        Some(Chars { ascii, leads: whole_leads(spans, Expr::EMPTY) })
    }

    /// Whether a string of `expr` might start with one of `chars`.
    fn starts_among(&self, expr: Expr, chars: Chars) -> bool {
        let overlaps =
            |span: &Span| span.last > 0x7F || bits(span.first, span.last) & chars.ascii != 0;
        self.is_too_large(expr) || self.derivatives(expr).iter().any(overlaps)
    }

    fn writable(&self, chars: Chars) -> Chars {
        let leads = if self.alphabet.has_every_continuation() { u64::MAX } else { 0 };
        chars.and(Chars { ascii: self.alphabet.half(false), leads })
    }
}
