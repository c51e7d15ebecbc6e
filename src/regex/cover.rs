//! Splits the characters that a state meets three ways: those of a run, those that lead off it, and
//! those that fail everywhere on it. Only tokens that hold one of the second kind need a walk.

use smallvec::SmallVec;

use super::moves::WIDE_CHARS;
use super::spans::{self, Span, ascii_bits, bits};
use super::{Expr, Lexer};
use crate::vocabulary::Chars;

/// A run through more states than this is left to an ordinary walk.
const MOST_STATES: usize = 64;
/// So is one whose states are this large together.
const MOST_COST: usize = 4000;

/// A run on which the lexeme never ends, and the ways off it.
#[derive(Clone, Copy)]
pub(crate) struct Cover {
    /// A text of these characters leaves the lexeme open if, and only if, it is short enough.
    pub(crate) chars: Chars,
    pub(crate) most_chars: u32,
    /// After such a text, any other character fails unless it starts with one of these bytes.
    pub(crate) turns: Chars,
}

impl Lexer {
    /// A cover of `start` for texts of up to `reach` characters, and what it cost to look for one.
    pub(crate) fn cover(&self, start: Expr, reach: u32) -> (Option<Cover>, usize) {
        let run = self.run(start);
        let mut cost = run.cost as usize;
        let holds = run.chars.ascii != 0 && (run.count >= reach || run.is_final);
        let most_chars = run.count.min(reach);
        let turns = holds.then(|| self.turns(start, run.chars, most_chars, &mut cost)).flatten();
        (turns.map(|turns| Cover { chars: run.chars, most_chars, turns }), cost)
    }

    /// The other characters that may follow up to `count` of `chars`, unless the lexeme can end there.
    fn turns(&self, start: Expr, chars: Chars, count: u32, cost: &mut usize) -> Option<Chars> {
        let mut met: SmallVec<[(Expr, u32); MOST_STATES]> = smallvec::smallvec![(start, 0)];
        let (mut taken, mut place) = (Chars::default(), 0);
        while let Some(&(state, depth)) = met.get(place) {
            *cost += 4 + self.size(state) / 4;
            let is_too_much = met.len() > MOST_STATES || *cost > MOST_COST;
            if is_too_much || self.accepts(state) || self.is_too_large(state) {
                return None;
            }
            for span in self.derivatives(state) {
                let first_bytes = first_bytes(span);
                taken = taken.or(first_bytes);
                if depth < count
                    && first_bytes.overlaps(chars)
                    && met.iter().all(|&(known, _)| known != span.next)
                {
                    met.push((span.next, depth + 1));
                }
            }
            place += 1;
        }
        Some(taken.without(chars))
    }
}

/// The bytes that the characters of a span start with.
fn first_bytes(span: &Span) -> Chars {
    let part = |first, last| spans::within(std::slice::from_ref(span), first, last).next();
    let leads = WIDE_CHARS.iter().filter_map(|&(first, last, lead, count)| {
        let bit = |char: u32| (char >> (6 * count)) + lead - 0xC0;
        part(first, last).map(|part| bits(bit(part.first), bit(part.last)) as u64)
    });
    Chars { ascii: ascii_bits([span]), leads: leads.fold(0, |all, leads| all | leads) }
}
