//! The small values that a parse is made of. All are numbers in one [`Chart`](super::Chart).

use smallvec::SmallVec;

use crate::grammar::WordCursor;
use crate::regex::Expr;

/// A state of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(pub(super) u32);

/// An edge of such a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct EdgeId(pub(super) u32);

/// The points that a rule returns to when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Origin(pub(super) u32);

impl Origin {
    /// The end of the whole output.
    pub(super) const ROOT: Self = Self(0);
    const RELATIVE: u32 = 1 << 31;

    /// A member of the group of origins that this one is in. Left recursion makes such cycles.
    pub(super) fn relative(member: usize) -> Self {
        Self(Self::RELATIVE | member as u32)
    }

    pub(super) fn member(self) -> Option<usize> {
        self.0.checked_sub(Self::RELATIVE).map(|member| member as usize)
    }

    /// This origin, where its group starts at `first`.
    pub(super) fn based_on(self, first: Self) -> Self {
        self.member().map_or(self, |member| Self(first.0 + member as u32))
    }
}

/// Where a rule goes on after a lexeme or a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Target {
    /// The rule ends.
    End,
    Node(NodeId),
    /// The state after this edge depends on the text that it matches.
    Reading(EdgeId),
}

/// An Earley item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Point {
    pub(super) target: Target,
    pub(super) origin: Origin,
}

/// How a JSON string so far compares with the values that it must not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Watch {
    /// The first of those values that starts like the string.
    pub(super) rival: u32,
    /// How many bytes they share.
    pub(super) shared: u32,
    /// One more than the number of the text of an unfinished escape, or zero.
    pub(super) escape: u32,
}

/// One lexeme that is being matched, and what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Thread {
    Regex {
        expr: Expr,
        then: Point,
        tokens_left: Option<u32>,
    },
    /// A JSON string that could still become a value that its edge excludes.
    Guarded {
        expr: Expr,
        then: Point,
        edge: EdgeId,
        watch: Watch,
    },
    Words {
        edge: EdgeId,
        origin: Origin,
        at: WordCursor,
    },
    /// It matches a whole token, and so dies at any byte.
    Tokens {
        edge: EdgeId,
        then: Point,
    },
}

impl Thread {
    pub(super) fn origin_mut(&mut self) -> &mut Origin {
        match self {
            Self::Regex { then, .. } | Self::Guarded { then, .. } | Self::Tokens { then, .. } => {
                &mut then.origin
            }
            Self::Words { origin, .. } => origin,
        }
    }
}

pub(crate) type Threads = SmallVec<[Thread; 6]>;

/// Puts a list in the one order that its set has.
#[inline]
pub(super) fn normalize<A: smallvec::Array<Item: Ord>>(items: &mut SmallVec<A>) {
    if items.len() > 1 {
        items.sort_unstable();
        items.dedup();
    }
}
