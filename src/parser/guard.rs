//! Keeps a JSON string from having one of some values, in whatever spelling. The string's lexeme
//! stays the same in every grammar, and its masks with it; the watch is dropped at the first
//! character that no excluded value has.

use smallvec::SmallVec;

use super::chart::Match;
use super::{Chart, EdgeId, Watch};
use crate::grammar::{Seen, Words, spell};

/// Marks a rival that is one of the chart's texts, and not the rank of a declared value.
const SEEN: u32 = 1 << 31;

type Text = SmallVec<[u8; 64]>;

/// What one more byte does to a watched string.
pub(crate) enum Watched {
    Still(Watch),
    /// It can no longer become an excluded value.
    Clear,
    /// It has just closed as one.
    Excluded,
}

impl Chart {
    fn excluded(&self, edge: EdgeId) -> (Option<&Words>, &Seen) {
        let Match::Guarded { declared, seen, .. } = &self.edge(edge).matches else {
            unreachable!("not a guarded edge")
        };
        (declared.as_deref(), seen)
    }

    fn rival(&self, edge: EdgeId, watch: Watch) -> &[u8] {
        match self.excluded(edge).0 {
            Some(declared) if watch.rival < SEEN => declared.at(watch.rival),
            _ => &self.texts[(watch.rival - SEEN) as usize],
        }
    }

    /// The first excluded value that does not sort before `text`, with its rank if it is declared.
    fn first_excluded(&self, edge: EdgeId, text: &[u8]) -> Option<(&[u8], Option<u32>)> {
        let (declared, seen) = self.excluded(edge);
        let declared = declared.and_then(|words| {
            let rank = words.first_from(text);
            (rank < words.len() as u32).then(|| (words.at(rank), Some(rank)))
        });
        declared.into_iter().chain(seen.first_from(text).map(|value| (value, None))).min()
    }

    fn number_text(&mut self, text: &[u8]) -> u32 {
        let place = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.loose_bytes += 64 + text.len();
            self.texts.insert_full(text.into()).0
        });
        place as u32
    }

    fn watch_for(&mut self, edge: EdgeId, start: &[u8]) -> Option<Watch> {
        let rival =
            match self.first_excluded(edge, start).filter(|(value, _)| value.starts_with(start))? {
                (_, Some(rank)) => rank,
                (value, None) => SEEN | self.number_text(&Text::from_slice(value)),
            };
        Some(Watch { rival, shared: start.len() as u32, escape: 0 })
    }

    pub(super) fn first_watch(&mut self, edge: EdgeId) -> Option<Watch> {
        self.watch_for(edge, &[])
    }

    /// The string's lexeme must have taken `byte`.
    pub(crate) fn watch_byte(&mut self, edge: EdgeId, watch: Watch, byte: u8) -> Watched {
        if watch.escape == 0 && byte != b'\\' {
            return self.compare(edge, watch, &[byte]);
        }
        let begun = watch.escape.checked_sub(1).map_or(&[][..], |text| &self.texts[text as usize]);
        let quoted: Text = [b"\"", begun, &[byte, b'"']].into_iter().flatten().copied().collect();
        let escape = &quoted[1..quoted.len() - 1];
        let could_be_whole =
            matches!(escape, [_, letter] if *letter != b'u') || escape.len().is_multiple_of(6);
        match could_be_whole.then(|| serde_json::from_slice::<String>(&quoted)) {
            Some(Ok(char)) => {
                let mut spelling = Vec::new();
                spell(&char, &mut spelling);
                self.compare(edge, Watch { escape: 0, ..watch }, &spelling[..spelling.len() - 1])
            }
            _ => Watched::Still(Watch { escape: 1 + self.number_text(escape), ..watch }),
        }
    }

    fn compare(&mut self, edge: EdgeId, watch: Watch, bytes: &[u8]) -> Watched {
        let (shared, rest) = self.rival(edge, watch).split_at(watch.shared as usize);
        let next = if rest.iter().take(bytes.len()).eq(bytes) {
            Some(Watch { shared: watch.shared + bytes.len() as u32, ..watch })
        } else {
            let start: Text = shared.iter().chain(bytes).copied().collect();
            self.watch_for(edge, &start)
        };
        match next {
            Some(next) if self.rival(edge, next).len() == next.shared as usize => Watched::Excluded,
            Some(next) => Watched::Still(next),
            None => Watched::Clear,
        }
    }

    /// The bytes after which the string may still become an excluded value. Of ASCII bytes, only
    /// those `among` some are looked for, and a backslash that starts a short escape.
    pub(crate) fn watched_bytes(&self, edge: EdgeId, watch: Watch, among: u128) -> Text {
        if watch.escape != 0 {
            return Text::from_slice(b"\"/\\0123456789ABCDEFabcdefnrtu");
        }
        let (rival, shared) = (self.rival(edge, watch), watch.shared as usize);
        let mut may_escape = among >> b'\\' & 1 == 1;
        let among = among | 1 << b'\\' | 1 << b'/';
        let first_wanted = |from: u8| {
            if from < 0x80 { (among >> from << from).trailing_zeros() as u8 } else { from }
        };
        let mut bytes = Text::new();
        let mut probe = Text::from_slice(&rival[..=shared]);
        loop {
            let byte = probe[shared];
            may_escape |= matches!(byte, b'\\' | b'/');
            if byte != b'\\' && first_wanted(byte) == byte {
                bytes.push(byte);
            }
            // UTF-8 has no byte 0xFF, so this cannot overflow.
            probe[shared] = first_wanted(byte + 1);
            match self
                .first_excluded(edge, &probe)
                .filter(|(value, _)| value.starts_with(&rival[..shared]))
            {
                Some((value, _)) => probe[shared] = value[shared],
                None => break,
            }
        }
        bytes.extend(may_escape.then_some(b'\\'));
        bytes
    }
}
