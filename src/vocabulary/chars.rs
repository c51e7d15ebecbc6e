//! Sets of characters, as coarse as a token's bytes can show them at a glance.

/// Characters, by their first byte.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Chars {
    /// The ASCII ones, a bit each.
    pub(crate) ascii: u128,
    /// The lead bytes from 0xC0 on, a bit each.
    pub(crate) leads: u64,
}

impl Chars {
    pub(crate) const ALL: Self = Self { ascii: u128::MAX, leads: u64::MAX };

    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        Self { ascii: self.ascii & other.ascii, leads: self.leads & other.leads }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self { ascii: self.ascii | other.ascii, leads: self.leads | other.leads }
    }

    #[inline]
    pub(crate) fn without(self, other: Self) -> Self {
        Self { ascii: self.ascii & !other.ascii, leads: self.leads & !other.leads }
    }

    #[inline]
    pub(crate) fn includes(self, other: Self) -> bool {
        other.without(self) == Self::default()
    }

    #[inline]
    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.and(other) != Self::default()
    }

    /// Whether `byte` starts one of the characters, or goes on with a character.
    #[inline]
    pub(crate) fn may_hold(self, byte: u8) -> bool {
        match byte {
            0..0x80 => self.ascii >> byte & 1 == 1,
            0x80..0xC0 => true,
            0xC0.. => self.leads >> (byte - 0xC0) & 1 == 1,
        }
    }
}
