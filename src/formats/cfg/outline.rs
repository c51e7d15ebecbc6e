//! Judges where one lexeme should end and the next begin. No judgement here changes a language.
//!
//! Most tokens are words, so what costs is a loop over a *wide* class, one that holds letters.
//! Tokens that cross from a wide class into another are many, so the two belong in one lexeme.
//! But a lexeme's masks are shared only with lexemes that end the same way, so it should end at the
//! delimiter that closes its loop, such as a string's quote, which few tokens cross.

use crate::regex::{CharSet, Operator, Pattern};

/// The most leaves that are folded into one lexeme. A lexer's step grows with its pattern.
const LARGEST_LEXEME: u32 = 512;

/// A class is wide from this many characters on: an alphabet is, and hexadecimal digits are not.
const WIDE_CLASS: usize = 24;

/// A repeat is a loop if it can run for longer than this.
const LONGEST_NON_LOOP: u32 = 3;

/// How deep and how far a pattern is looked into.
const MOST_DEPTH: u32 = 16;
const MOST_NODES: u32 = 4096;

/// ASCII characters, a bit each. The last bit also stands for all other characters.
type Chars = u128;

fn bit(char: char) -> u32 {
    u32::from(char).min(Chars::BITS - 1)
}

/// What a regular expression looks like from outside.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outline {
    leaves: u32,
    /// About how many bytes its shortest string has. It is 0 exactly if that is empty.
    pub(super) shortest: u32,
    /// The wide classes that it may start with.
    first_wide: Chars,
    /// The wide classes that its loops may start with.
    looped: Chars,
    /// The characters that it may end with.
    last: Chars,
    ends_wide: bool,
    /// Whether it goes on after a closed loop, or counts one.
    pub(super) has_cut: bool,
}

impl Outline {
    pub(super) const EMPTY: Self = Self {
        leaves: 1,
        shortest: 0,
        first_wide: 0,
        looped: 0,
        last: 0,
        ends_wide: false,
        has_cut: false,
    };
    pub(super) const NOTHING: Self = Self { shortest: u32::MAX, ..Self::EMPTY };

    /// A pattern is one leaf, however large.
    pub(super) fn of(pattern: &Pattern) -> Self {
        Self { leaves: 1, ..Self::within(pattern, MOST_DEPTH, &mut { MOST_NODES }) }
    }

    fn within(pattern: &Pattern, depth: u32, nodes: &mut u32) -> Self {
        let is_affordable = depth > 0 && pattern.parts().len() <= *nodes as usize;
        *nodes = nodes.saturating_sub(pattern.parts().len() as u32);
        let parts = pattern.parts().iter().map(|part| Self::within(part, depth - 1, nodes));
        match *pattern.operator() {
            Operator::Text(ref text) => {
                let last = text.chars().next_back().map_or(0, |char| 1 << bit(char));
                Self { shortest: text.len() as u32, last, ..Self::EMPTY }
            }
            Operator::Class(ref set) => Self::of_class(set),
            Operator::Concat if is_affordable => parts.fold(Self::EMPTY, Self::then),
            Operator::Or if is_affordable => parts.fold(Self::NOTHING, Self::or),
            Operator::Repeat { min, max } if is_affordable => {
                parts.fold(Self::EMPTY, |_, item| item.repeat(min, max))
            }
            _ => Self::free_text(pattern.is_nullable()),
        }
    }

    fn of_class(set: &CharSet) -> Self {
        let bits = |first, last| (Chars::MAX << first) & (Chars::MAX >> (Chars::BITS - 1 - last));
        let last =
            set.iter().fold(0, |all, range| all | bits(bit(range.start()), bit(range.end())));
        let is_wide = set.iter().map(|range| range.len()).sum::<usize>() >= WIDE_CLASS;
        let first_wide = if is_wide { last } else { 0 };
        Self { shortest: 1, first_wide, last, ends_wide: is_wide, ..Self::EMPTY }
    }

    /// What is assumed of a pattern that cannot be looked into.
    fn free_text(is_nullable: bool) -> Self {
        let (shortest, all) = ((!is_nullable).into(), Chars::MAX);
        Self { shortest, first_wide: all, looped: all, last: all, ends_wide: true, ..Self::EMPTY }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            leaves: self.leaves.saturating_add(other.leaves),
            shortest: self.shortest.min(other.shortest),
            first_wide: self.first_wide | other.first_wide,
            looped: self.looped | other.looped,
            last: self.last | other.last,
            ends_wide: self.ends_wide || other.ends_wide,
            has_cut: self.has_cut || other.has_cut,
        }
    }

    pub(super) fn then(self, next: Self) -> Self {
        let both = self.or(next);
        let start = if self.shortest == 0 { both } else { self };
        let end = if next.shortest == 0 { both } else { next };
        Self {
            shortest: self.shortest.saturating_add(next.shortest),
            first_wide: start.first_wide,
            last: end.last,
            ends_wide: end.ends_wide,
            has_cut: both.has_cut || self.is_closed(),
            ..both
        }
    }

    pub(super) fn repeat(self, min: u32, max: u32) -> Self {
        let is_counted = min > 1 || (2..u32::MAX).contains(&max);
        Self {
            leaves: self.leaves.saturating_add(1),
            shortest: self.shortest.saturating_mul(min),
            looped: self.looped | if max > LONGEST_NON_LOOP { self.first_wide } else { 0 },
            has_cut: self.has_cut || (is_counted && self.is_closed()),
            ..self
        }
    }

    pub(super) fn is_one_lexeme(self) -> bool {
        self.leaves <= LARGEST_LEXEME && !self.has_cut
    }

    /// The same, as if it had no loop.
    pub(super) fn without_loops(self) -> Self {
        Self { looped: 0, has_cut: false, ..self }
    }

    /// Whether tokens would often cross from one match of it into the next, as words do and as
    /// `-----` does.
    pub(super) fn runs_into_itself(self) -> bool {
        self.shortest <= 1 || (self.first_wide != 0 && self.ends_wide)
    }

    /// Whether it has a wide loop, and ends with a character that the loop cannot take.
    fn is_closed(self) -> bool {
        self.looped != 0 && self.last & self.looped == 0
    }
}
