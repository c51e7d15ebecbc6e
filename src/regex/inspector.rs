//! Questions about a pattern's language, which formats ask so that they leave no dead end.

use super::Pattern;
use crate::error::Result;
use crate::limits::{Fuel, Limits};
use crate::vocabulary::Alphabet;

/// Answers for one vocabulary's alphabet. What an answer is charged never depends on earlier ones.
pub(crate) struct Inspector {
    alphabet: Alphabet,
}

impl Inspector {
    pub(crate) fn new(alphabet: Alphabet, _limits: &Limits) -> Self {
        Self { alphabet }
    }

    /// Whether the vocabulary has every byte of `text`.
    pub(crate) fn can_write(&self, text: &[u8]) -> bool {
        self.alphabet.is_full() || self.alphabet.can_write(text)
    }

    /// Whether no string of `pattern` can be written. For the content of a JSON string, ask about
    /// [`Pattern::json_content`], since an escape can write what the vocabulary lacks.
    pub(crate) fn is_empty(&self, _pattern: &Pattern, _fuel: &mut Fuel) -> Result<bool> {
        todo!()
    }

    /// Whether `text` is in the language, whether or not it can be written.
    pub(crate) fn matches(
        &self,
        _pattern: &Pattern,
        _text: &str,
        _fuel: &mut Fuel,
    ) -> Result<bool> {
        todo!()
    }

    /// Up to `most` different strings of the language; fewer only if it has no more.
    pub(crate) fn examples(
        &self,
        _pattern: &Pattern,
        _most: usize,
        _fuel: &mut Fuel,
    ) -> Result<Vec<String>> {
        todo!()
    }
}
