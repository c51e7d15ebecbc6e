//! Tokens that a grammar names before it knows the vocabulary.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::formats::reader::Origin;
use crate::grammar::TokenRanges;
use crate::vocabulary::{TokenId, Vocabulary};

/// Some tokens, or all but some.
#[derive(Clone, Debug, Default)]
pub(crate) struct TokenSet {
    pub(crate) ranges: Vec<RangeInclusive<TokenId>>,
    /// The names of special tokens, or the whole text of ordinary ones.
    pub(crate) names: Vec<String>,
    /// Whether it holds every token but those listed. It then holds no stop token.
    pub(crate) is_complement: bool,
}

impl TokenSet {
    /// The ids. Refuses a vocabulary that lacks a listed token, or leaves the set empty.
    fn resolve(&self, vocabulary: &Vocabulary) -> Result<TokenRanges> {
        let size = vocabulary.size() as TokenId;
        if let Some(range) = self.ranges.iter().find(|range| *range.end() >= size) {
            let id = range.end();
            return Err(Error::grammar(format!("token {id} is outside the {size} tokens")));
        }
        let mut listed = self.ranges.clone();
        for name in &self.names {
            let ids = find(vocabulary, name);
            if ids.is_empty() {
                return Err(Error::grammar(format!("the vocabulary has no token `{name}`")));
            }
            listed.extend(ids.into_iter().map(|id| id..=id));
        }
        if self.is_complement {
            listed.extend(vocabulary.stop_tokens().iter().map(|&id| id..=id));
        }
        // The gaps between the gaps are the listed ranges, sorted and merged.
        let unlisted = gaps(listed, size);
        let ranges = if self.is_complement { unlisted } else { gaps(unlisted, size) };
        if !ranges.iter().cloned().flatten().any(|id| vocabulary.has_token(id)) {
            return Err(Error::grammar("a set of tokens holds no token of the vocabulary"));
        }
        Ok(ranges.into())
    }
}

/// A set of tokens where a grammar uses it.
#[derive(Debug)]
pub(super) struct Tokens {
    pub(super) set: TokenSet,
    pub(super) origin: Option<Origin>,
}

impl Tokens {
    /// What it costs to resolve.
    pub(super) fn work(&self) -> usize {
        let names = self.set.names.iter().map(|name| 1 + name.len() / 16);
        self.set.ranges.len() + names.sum::<usize>()
    }

    pub(super) fn resolve(&self, vocabulary: &Vocabulary) -> Result<TokenRanges> {
        self.set.resolve(vocabulary).map_err(|error| self.error(error.to_string()))
    }

    /// A token of the set, if it holds stop tokens only.
    pub(super) fn only_stop(&self, vocabulary: &Vocabulary) -> Result<Option<TokenId>> {
        let ranges = self.resolve(vocabulary)?;
        let mut tokens = ranges.iter().cloned().flatten().filter(|&id| vocabulary.has_token(id));
        let is_stop = |token: TokenId| vocabulary.stop_tokens().contains(&token);
        Ok(tokens.next().filter(|&first| is_stop(first) && tokens.all(is_stop)))
    }

    pub(super) fn error(&self, message: String) -> Error {
        match &self.origin {
            Some(origin) => origin.error(message),
            None => Error::grammar(message),
        }
    }
}

/// The special tokens with this name, or else the ordinary tokens with this text.
fn find(vocabulary: &Vocabulary, name: &str) -> Vec<TokenId> {
    let whole = |(id, length)| (length == name.len()).then_some(id);
    let specials: Vec<_> =
        vocabulary.special_names().starting(name.as_bytes()).filter_map(whole).collect();
    if !specials.is_empty() {
        return specials;
    }
    vocabulary.trie().prefixes(name.as_bytes()).filter_map(whole).collect()
}

/// The ids below `size` that none of `ranges` holds.
fn gaps(mut ranges: Vec<RangeInclusive<TokenId>>, size: TokenId) -> Vec<RangeInclusive<TokenId>> {
    ranges.sort_unstable_by_key(|range| *range.start());
    let (mut gaps, mut next) = (Vec::new(), 0);
    for range in ranges.into_iter().chain([size..=size]) {
        if *range.start() > next {
            gaps.push(next..=*range.start() - 1);
        }
        next = next.max(*range.end() + 1);
    }
    gaps
}
