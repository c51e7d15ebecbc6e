//! Markers as plain text, for the free text that they end.

use crate::limits::recurse;
use crate::regex::Pattern;

/// Any text that holds none of `words`.
pub(crate) fn text_without(words: &[&str]) -> Pattern {
    Pattern::concat([Pattern::any_text(), any_of(words), Pattern::any_text()]).complement()
}

/// The pattern is the same in whatever order the words come.
pub(crate) fn any_of(words: &[&str]) -> Pattern {
    let mut words = words.to_vec();
    words.sort_unstable();
    words.dedup();
    trie(&words, 0)
}

/// The rest of some sorted words that share `depth` bytes. As a trie, a step costs the lexer the
/// same however many tools have a trigger of their own.
fn trie(words: &[&str], depth: usize) -> Pattern {
    let next = |word: &str| word[depth..].chars().next();
    Pattern::or(words.chunk_by(|a, b| next(a) == next(b)).map(|alike| {
        let (first, last) = (&alike[0][depth..], &alike[alike.len() - 1][depth..]);
        if alike.len() == 1 {
            return Pattern::text(first);
        }
        let shared = first.chars().zip(last.chars()).take_while(|(a, b)| a == b);
        let length: usize = shared.map(|(char, _)| char.len_utf8()).sum();
        Pattern::concat([Pattern::text(&first[..length]), recurse(|| trie(alike, depth + length))])
    }))
}

/// What to charge for a pattern of `words`.
pub(crate) fn work_of(words: &[&str]) -> usize {
    words.iter().map(|word| word.len() * Pattern::TEXT_WORK).sum()
}
