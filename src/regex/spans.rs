//! Functions from numbers to expressions, as sorted ranges. A state's derivatives by every
//! character are one such function, so a class costs its ranges and never its characters.

use smallvec::SmallVec;

use super::Expr;

/// The numbers from `first` to `last`, and what follows each of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) next: Expr,
}

/// Sorted spans that do not overlap. A number in no span leads to nothing.
#[derive(Default)]
pub(super) struct Spans(SmallVec<[Span; 12]>);

impl Spans {
    /// Appends a span, which must come after all the others.
    pub(super) fn push(&mut self, first: u32, last: u32, next: Expr) {
        if next == Expr::NOTHING || first > last {
            return;
        }
        match self.0.last_mut() {
            Some(span) if span.next == next && span.last + 1 == first => span.last = last,
            _ => self.0.push(Span { first, last, next }),
        }
    }

    /// Appends a span of characters, less the surrogates.
    pub(super) fn push_chars(&mut self, first: u32, last: u32, next: Expr) {
        self.push(first, last.min(0xD7FF), next);
        self.push(first.max(0xE000), last, next);
    }

    pub(super) fn every_char(next: Expr) -> Self {
        let mut spans = Self::default();
        spans.push_chars(0, char::MAX.into(), next);
        spans
    }

    pub(super) fn as_slice(&self) -> &[Span] {
        &self.0
    }

    pub(super) fn finish(self) -> Box<[Span]> {
        self.0.into_boxed_slice()
    }
}

impl FromIterator<Span> for Spans {
    fn from_iter<I: IntoIterator<Item = Span>>(sorted: I) -> Self {
        let mut spans = Self::default();
        sorted.into_iter().for_each(|span| spans.push(span.first, span.last, span.next));
        spans
    }
}

pub(super) fn lookup(spans: &[Span], value: u32) -> Expr {
    let span = spans.get(spans.partition_point(|span| span.last < value));
    span.filter(|span| span.first <= value).map_or(Expr::NOTHING, |span| span.next)
}

/// The parts of `spans` from `first` to `last`.
pub(super) fn within(spans: &[Span], first: u32, last: u32) -> impl Iterator<Item = Span> {
    let rest = &spans[spans.partition_point(|span| span.last < first)..];
    rest.iter().take_while(move |span| span.first <= last).map(move |span| Span {
        first: span.first.max(first),
        last: span.last.min(last),
        ..*span
    })
}

/// The numbers below 128 that lie in `spans`, a bit each.
pub(super) fn ascii_bits<'a>(spans: impl IntoIterator<Item = &'a Span>) -> u128 {
    let ascii = spans.into_iter().take_while(|span| span.first < 0x80);
    ascii.fold(0, |all, span| all | bits(span.first, span.last.min(0x7F)))
}

/// The bits from `first` to `last`.
pub(super) fn bits(first: u32, last: u32) -> u128 {
    (u128::MAX << first) & (u128::MAX >> (127 - last))
}

/// Changes what follows each span.
pub(super) fn map(spans: &[Span], mut change: impl FnMut(Expr) -> Expr) -> Spans {
    // The spans of one class share their expression.
    let mut recent = [(Expr::NOTHING, Expr::NOTHING); 8];
    let changed = spans.iter().map(|span| {
        let slot = &mut recent[span.next.0 as usize % 8];
        if slot.0 != span.next {
            *slot = (span.next, change(span.next));
        }
        Span { next: slot.1, ..*span }
    });
    changed.collect()
}

/// Lays several functions over each other. `join` gets the expressions of all that cover a number.
pub(super) fn overlay(layers: &[&[Span]], mut join: impl FnMut(&[Expr]) -> Expr) -> Spans {
    let mut waiting: SmallVec<[Span; 32]> = layers.iter().copied().flatten().copied().collect();
    waiting.sort_unstable_by_key(|span| std::cmp::Reverse(span.first));
    let (mut spans, mut first) = (Spans::default(), 0);
    let mut open: SmallVec<[Span; 16]> = SmallVec::new();
    let mut recent: [(SmallVec<[Expr; 16]>, Expr); 2] =
        std::array::from_fn(|_| (SmallVec::new(), Expr::NOTHING));
    loop {
        if open.is_empty() {
            let Some(span) = waiting.last() else { return spans };
            first = span.first;
        }
        while waiting.last().is_some_and(|span| span.first == first) {
            open.extend(waiting.pop());
        }
        let before_next = waiting.last().map_or(u32::MAX, |span| span.first - 1);
        let last = open.iter().fold(before_next, |last, span| last.min(span.last));
        let covering = || open.iter().map(|span| span.next);
        // A large class alternates with what lies between its ranges.
        if !covering().eq(recent[0].0.iter().copied()) {
            recent.swap(0, 1);
            if !covering().eq(recent[0].0.iter().copied()) {
                recent[0].0 = covering().collect();
                recent[0].1 = join(&recent[0].0);
            }
        }
        spans.push(first, last, recent[0].1);
        open.retain(|span| span.last > last);
        first = last + 1;
    }
}

/// Reads a number's high digit first: `rest` gets each function of the low `bits` bits, and the
/// result is a function of the high ones.
pub(super) fn split(spans: &[Span], bits: u32, mut rest: impl FnMut(Spans) -> Expr) -> Spans {
    let low = (1 << bits) - 1;
    let (mut digits, mut digit) = (Spans::default(), 0);
    while let Some(span) = within(spans, digit << bits, u32::MAX).next() {
        digit = span.first >> bits;
        let base = digit << bits;
        let is_whole = span.first == base && span.last >= base + low;
        let last = if is_whole { ((span.last + 1) >> bits) - 1 } else { digit };
        let block = within(spans, base, base + low).map(|span| Span {
            first: span.first - base,
            last: span.last - base,
            ..span
        });
        digits.push(digit, last, rest(block.collect()));
        digit = last + 1;
    }
    digits
}
