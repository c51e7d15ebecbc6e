//! The bytes that a vocabulary can write.

use regex_syntax::utf8::{Utf8Range, Utf8Sequences};
use smallvec::SmallVec;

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

    /// The bytes below 128 or the others, a bit each.
    pub(crate) fn half(self, is_high: bool) -> u128 {
        self.0[usize::from(is_high)]
    }

    /// Whether it can write every number and every JSON escape.
    pub(crate) fn has_printable_ascii(self) -> bool {
        (self.0[0] | u128::from(u32::MAX) | 1 << 0x7F) == u128::MAX
    }

    pub(crate) fn has_every_continuation(self) -> bool {
        self.0[1] as u64 == u64::MAX
    }

    /// The first character from `first` to `last` that it can write.
    pub(crate) fn first_writable(self, first: char, last: char) -> Option<char> {
        Utf8Sequences::new(first, last).find_map(|sequence| {
            let first_in =
                |range: &Utf8Range| (range.start..=range.end).find(|&byte| self.contains(byte));
            let bytes: SmallVec<[u8; 4]> =
                sequence.as_slice().iter().map(first_in).collect::<Option<_>>()?;
            str::from_utf8(&bytes).ok()?.chars().next()
        })
    }

    #[inline]
    pub(crate) fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte >> 7)] >> (byte & 0x7F) & 1 == 1
    }

    pub(crate) fn can_write(self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.contains(byte))
    }
}

/// The bytes whose bits are set, in order.
#[inline]
pub(crate) fn bytes_in(mut set: u128) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let byte = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(byte)
    })
}
