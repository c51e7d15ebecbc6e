//! Finds the names of special tokens in text.

use std::ops::Range;

use super::TokenId;

/// The special tokens that have a name, in order of name.
pub(crate) struct SpecialNames {
    sorted: Vec<(Box<[u8]>, TokenId)>,
    is_first_byte: [bool; 256],
}

impl SpecialNames {
    pub(super) fn new(specials: &[(TokenId, String)]) -> Self {
        let named = specials.iter().filter(|(_, name)| !name.is_empty());
        let mut sorted: Vec<(Box<[u8]>, _)> =
            named.map(|(id, name)| (name.as_bytes().into(), *id)).collect();
        sorted.sort_unstable();
        let mut is_first_byte = [false; 256];
        for (name, _) in &sorted {
            is_first_byte[usize::from(name[0])] = true;
        }
        Self { sorted, is_first_byte }
    }

    /// The tokens whose name `text` starts with, longest first, each with that length.
    pub(crate) fn starting(&self, mut text: &[u8]) -> impl Iterator<Item = (TokenId, usize)> {
        let mut names = &self.sorted[..];
        std::iter::from_fn(move || {
            while self.is_first_byte[usize::from(*text.first()?)] {
                let not_after = names.partition_point(|(name, _)| **name <= *text);
                let ((name, token), before) = names[..not_after].split_last()?;
                // A name that sorts earlier can share no more with the text than this one does.
                let shared = name.iter().zip(text).take_while(|(a, b)| a == b).count();
                (names, text) = (before, &text[..shared]);
                if shared == name.len() {
                    return Some((*token, shared));
                }
            }
            None
        })
    }

    /// Where names stand in `text`, in order. Names that overlap make one span.
    pub(crate) fn spans(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let longest = |at: usize| Some(at..at + self.starting(&text[at..]).next()?.1);
        let mut names = (0..text.len()).filter_map(longest).peekable();
        std::iter::from_fn(move || {
            let mut span = names.next()?;
            while let Some(next) = names.next_if(|next| next.start < span.end) {
                span.end = span.end.max(next.end);
            }
            Some(span)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_name_that_starts_a_text() {
        let names = ["<a>", "", "<a>b", "<a>a", "<", "<a>", "[x]"];
        let names = SpecialNames::new(&(0..).zip(names.map(String::from)).collect::<Vec<_>>());
        let found = |text: &str| names.starting(text.as_bytes()).collect::<Vec<_>>();
        assert_eq!(found("<a>bc"), [(2, 4), (5, 3), (0, 3), (4, 1)]);
        assert_eq!(found("<b"), [(4, 1)]);
        assert_eq!(found("[x"), []);
        assert_eq!(found(""), []);
    }
}
