//! Literals as templates write them: where one holds the name of a special token, the token itself
//! matches too. Which names those are is known only with the vocabulary, as edges are listed.

mod patterns;
mod switch;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use patterns::{any_of, text_without, work_of};
pub(crate) use switch::{Branch, marker_rule, switch_rule};

use crate::error::Result;
use crate::grammar::{Choice, Edges, Label, Step, WordId, Words, WordsBuilder};
use crate::vocabulary::{TokenId, Vocabulary};

/// The label of the edge for plain text. Those for tokens follow it.
const TEXT: Label = 0;

/// What precedes `marker` in an output that ends with it.
pub(crate) fn text_before<'a>(
    marker: &str,
    mut output: &'a [u8],
    vocabulary: &Vocabulary,
) -> &'a [u8] {
    let mut marker = marker.as_bytes();
    while let (Some((last, before)), Some(expected)) = (output.split_last(), marker.last()) {
        let is_name = |&start: &usize| {
            let rest = &marker[start..];
            vocabulary.special_names().starting(rest).any(|(_, length)| length == rest.len())
        };
        // A special token leaves one byte in the output, which no text has.
        let start = if last == expected { None } else { (0..marker.len()).find(is_name) };
        (output, marker) = (before, &marker[..start.unwrap_or(marker.len() - 1)]);
    }
    output
}

/// A choice of literals, none of them empty.
pub(crate) struct Markers(Arc<Words>);

/// What has been matched: `depth` bytes of the literal that sorts at `rank`, which is the first
/// that starts with those bytes. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    rank: u32,
    depth: u32,
}

/// Where an edge leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Within(Position),
    Matched(WordId),
}

impl Markers {
    /// Plain text always leads on, whatever the vocabulary.
    pub(crate) const WAY_OUT: Choice = Choice { label: TEXT, word: 0 };

    pub(crate) fn new(literals: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(Words::new(literals))
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.0.memory_usage()
    }

    /// Lists the text up to each literal's next special token, and the tokens that stand here.
    pub(crate) fn edges<S>(&self, at: Position, edges: &mut Edges<'_, S>) -> Result<()> {
        let (mut stretches, mut distinct, mut previous) = (WordsBuilder::default(), vec![], None);
        for rank in self.unfinished(at) {
            let end = self.stretch_end(rank, at, edges.vocabulary);
            let word = self.0.at(rank);
            edges.fuel.charge(1 + end / 16)?;
            let id = stretches.push(&word[at.depth as usize..end]);
            // Many literals often share the text up to a token, and one thread serves them all.
            let shared = Some(&word[..end]).filter(|_| end < word.len());
            if shared.is_none() || shared != previous {
                distinct.push(id);
            }
            previous = shared;
        }
        let stretches = stretches.finish();
        let allowed = (distinct.len() < stretches.len()).then(|| stretches.subset(distinct));
        edges.words(&stretches, allowed, TEXT);
        for (label, (token, _)) in (TEXT + 1..).zip(self.token_moves(at, edges.vocabulary)) {
            edges.tokens(Arc::new([token..=token]), label);
        }
        Ok(())
    }

    pub(crate) fn follow(&self, at: Position, step: Step<'_>) -> Result<Progress> {
        let ranks = self.unfinished(at);
        if step.label == TEXT {
            let rank = ranks.start + step.word;
            return Ok(self.progress(rank, self.stretch_end(rank, at, step.vocabulary)));
        }
        step.fuel.charge(ranks.len())?;
        Ok(self.token_moves(at, step.vocabulary)[(step.label - TEXT - 1) as usize].1)
    }

    /// The ranks of the literals that go on from `at`.
    fn unfinished(&self, at: Position) -> Range<u32> {
        self.0.extending(&self.0.at(at.rank)[..at.depth as usize])
    }

    /// Where the first special token's name starts after `at` in a literal, or else its end.
    fn stretch_end(&self, rank: u32, at: Position, vocabulary: &Vocabulary) -> usize {
        let (word, names) = (self.0.at(rank), vocabulary.special_names());
        let starts_a_name = |&offset: &usize| names.starting(&word[offset..]).next().is_some();
        (at.depth as usize + 1..word.len()).find(starts_a_name).unwrap_or(word.len())
    }

    fn token_moves(&self, at: Position, vocabulary: &Vocabulary) -> Vec<(TokenId, Progress)> {
        let (depth, mut moves) = (at.depth as usize, Vec::new());
        for rank in self.unfinished(at) {
            for (token, length) in vocabulary.special_names().starting(&self.0.at(rank)[depth..]) {
                moves.push((token, self.progress(rank, depth + length)));
            }
        }
        moves.sort_by_key(|&(token, _)| token);
        moves.dedup();
        moves
    }

    /// The state after the first `depth` bytes of a literal.
    fn progress(&self, rank: u32, depth: usize) -> Progress {
        let word = self.0.at(rank);
        if depth == word.len() {
            return Progress::Matched(self.0.id_at(rank));
        }
        Progress::Within(Position { rank: self.0.first_from(&word[..depth]), depth: depth as u32 })
    }
}
