//! The bytes that a vocabulary can write.

/// The bytes that have a token of their own. A byte that occurs only inside longer tokens does not
/// count: a grammar that needs it could be left with no token that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alphabet([u128; 2]);

impl Alphabet {
    /// Every byte that UTF-8 uses.
    pub(crate) const FULL: Self = Self([u128::MAX, ((1 << (0xF5 - 0x80)) - 1) & !(0b11 << 0x40)]);

    pub(crate) fn new(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut halves = [0; 2];
        for byte in bytes {
            halves[usize::from(byte >> 7)] |= 1 << (byte & 0x7F);
        }
        Self([halves[0], halves[1] & Self::FULL.0[1]])
    }

    pub(crate) fn is_full(self) -> bool {
        self == Self::FULL
    }

    /// The ASCII bytes, a bit each.
    pub(crate) fn ascii(self) -> u128 {
        self.0[0]
    }

    #[inline]
    pub(crate) fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte >> 7)] >> (byte & 0x7F) & 1 == 1
    }

    pub(crate) fn can_write(self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.contains(byte))
    }
}
