//! Unions of intervals, within the range of finite doubles.

use std::sync::LazyLock;

use smallvec::{SmallVec, smallvec};

use super::Decimal;

/// A place on the number line, just before a value or just after it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cut {
    pub(super) value: Decimal,
    pub(super) is_after: bool,
}

impl Cut {
    pub(super) fn before(value: Decimal) -> Self {
        Self { value, is_after: false }
    }

    pub(super) fn after(value: Decimal) -> Self {
        Self { value, is_after: true }
    }

    pub(super) fn is_below(&self, value: &Decimal) -> bool {
        (&self.value, self.is_after) <= (value, false)
    }

    fn negated(&self) -> Self {
        Self { value: self.value.negated(), is_after: !self.is_after }
    }
}

/// The numbers between two cuts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Interval {
    pub(super) low: Cut,
    pub(super) high: Cut,
}

/// The numbers that parse to a finite double.
pub(super) static FINITE: LazyLock<Interval> = LazyLock::new(|| {
    let largest = Decimal::new(&b"17976931348623158".map(|byte| byte - b'0'), 309);
    Interval { low: Cut::before(largest.negated()), high: Cut::after(largest) }
});

impl Interval {
    /// `None` if nothing lies between the cuts.
    pub(super) fn between(low: &Cut, high: &Cut) -> Option<Self> {
        (low < high).then(|| Self { low: low.clone(), high: high.clone() })
    }

    pub(super) fn point(value: &Decimal) -> Self {
        Self { low: Cut::before(value.clone()), high: Cut::after(value.clone()) }
    }

    pub(super) fn is_point(&self) -> bool {
        self.low.value == self.high.value
    }

    pub(super) fn contains(&self, value: &Decimal) -> bool {
        self.low.is_below(value) && !self.high.is_below(value)
    }

    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        Self::between((&self.low).max(&other.low), (&self.high).min(&other.high))
    }

    /// The magnitudes of the members of one sign, zero left out.
    pub(super) fn magnitudes(&self, is_negative: bool) -> Option<Self> {
        let zero = Cut::after(Decimal::ZERO);
        if is_negative {
            Self::between(&self.high.negated().max(zero), &self.low.negated())
        } else {
            Self::between((&self.low).max(&zero), &self.high)
        }
    }
}

/// Intervals in rising order, with a gap between each and the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Intervals(SmallVec<[Interval; 1]>);

impl Intervals {
    pub(super) fn all() -> Self {
        Self(smallvec![FINITE.clone()])
    }

    pub(super) fn as_slice(&self) -> &[Interval] {
        &self.0
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        let (mut ours, mut theirs) = (self.as_slice(), other.as_slice());
        let mut common = SmallVec::new();
        while let ([our, our_rest @ ..], [their, their_rest @ ..]) = (ours, theirs) {
            common.extend(our.and(their));
            if our.high < their.high {
                ours = our_rest;
            } else {
                theirs = their_rest;
            }
        }
        Self(common)
    }

    pub(super) fn complement(&self) -> Self {
        let lows = [&FINITE.low].into_iter().chain(self.0.iter().map(|interval| &interval.high));
        let highs = self.0.iter().map(|interval| &interval.low).chain([&FINITE.high]);
        Self(lows.zip(highs).filter_map(|(low, high)| Interval::between(low, high)).collect())
    }
}

impl FromIterator<Interval> for Intervals {
    /// The union of intervals that come in any order.
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut intervals: SmallVec<[Interval; 1]> = intervals.into_iter().collect();
        intervals.sort();
        intervals.dedup_by(|next, kept| {
            let touches = next.low <= kept.high;
            if touches && next.high > kept.high {
                std::mem::swap(&mut next.high, &mut kept.high);
            }
            touches
        });
        Self(intervals)
    }
}

impl IntoIterator for Intervals {
    type Item = Interval;
    type IntoIter = smallvec::IntoIter<[Interval; 1]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
