//! What a matcher can tell of the bytes ahead: which may come, and which must.

use super::Matcher;
use super::stepper::Stepper;
use crate::error::Result;
use crate::mask::Collector;
use crate::parser::{Context, Parse};
use crate::vocabulary::{TokenId, Vocabulary};

/// A grammar can force any number of bytes, so they are given out this many at a time.
const MOST_FORCED_BYTES: usize = 1024;

impl Matcher {
    /// The bytes that every valid output goes on with, up to 1,024 of them.
    ///
    /// # Errors
    /// At a limit.
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>> {
        self.look_ahead(|stepper, mut parse| Ok(stepper.take_forced(&mut parse)?.to_vec()))
    }

    /// Tokens for the forced bytes, as the tokenizer would write them. A tail that a longer allowed
    /// token could swallow is held back, so that the model meets no split that it was not trained on.
    ///
    /// # Errors
    /// At a limit.
    pub fn forced_tokens(&mut self) -> Result<Vec<TokenId>> {
        let mut tokens = self.look_ahead(|stepper, mut parse| {
            let forced = stepper.take_forced(&mut parse)?.to_vec();
            if forced.is_empty() || (stepper.drops_space && forced[0] == b' ') {
                return Ok(Vec::new());
            }
            let vocabulary = &stepper.runtime.index.vocabulary;
            let (mut tokens, mut start) = (encode(vocabulary, &forced), 0);
            for (count, &token) in tokens.iter().enumerate() {
                if stepper.could_swallow(&forced[start..], &parse)? {
                    tokens.truncate(count);
                    break;
                }
                start += vocabulary.token_bytes(token).len();
            }
            Ok(tokens)
        })?;
        // A stop token or a budget can refuse what the grammar allows.
        if !tokens.is_empty() {
            tokens.truncate(self.validate(&tokens)?);
        }
        Ok(tokens)
    }

    /// How many bytes of `text` the grammar would take. Nothing changes.
    ///
    /// # Errors
    /// At a limit.
    pub fn validate_bytes(&mut self, text: &[u8]) -> Result<usize> {
        self.look_ahead(|stepper, mut parse| stepper.take_bytes(&mut parse, text))
    }

    /// The bytes that could follow `text`, in order; none if the grammar does not take `text`.
    ///
    /// # Errors
    /// At a limit.
    pub fn next_bytes(&mut self, text: &[u8]) -> Result<Vec<u8>> {
        self.look_ahead(|stepper, mut parse| {
            let (mut bytes, mut context) = (Vec::new(), stepper.runtime.context());
            if stepper.take_bytes(&mut parse, text)? == text.len() {
                for byte in stepper.tables.chart.candidate_bytes(&parse, &context) {
                    bytes.extend(stepper.try_byte(&parse, byte, &mut context)?.map(|_| byte));
                }
            }
            Ok(bytes)
        })
    }

    fn look_ahead<T>(
        &mut self,
        look: impl FnOnce(&mut Stepper<'_, '_>, Parse) -> Result<T>,
    ) -> Result<T> {
        self.attempt(|matcher| {
            matcher.with_stepper(|stepper, now| {
                let parse = if now.is_stopped {
                    Parse::default()
                } else {
                    stepper.tables.chart.parse(now.state)
                };
                look(stepper, parse)
            })
        })
    }
}

impl Stepper<'_, '_> {
    /// The parse after `byte`, if it is allowed. The output stays as it was.
    fn try_byte(
        &mut self,
        parse: &Parse,
        byte: u8,
        context: &mut Context<'_>,
    ) -> Result<Option<Parse>> {
        let mut next = parse.clone();
        self.output.push(byte);
        self.tables.chart.step(&mut next, self.output, context)?;
        self.output.pop();
        Ok((!next.is_dead()).then_some(next))
    }

    /// Moves `parse` and the output over as much of `text` as fits.
    fn take_bytes(&mut self, parse: &mut Parse, text: &[u8]) -> Result<usize> {
        for (count, &byte) in text.iter().enumerate() {
            let Some(next) = self.try_byte(parse, byte, &mut self.runtime.context())? else {
                return Ok(count);
            };
            *parse = next;
            self.output.push(byte);
        }
        Ok(text.len())
    }

    /// Moves `parse` and the output over the forced bytes, and returns them.
    fn take_forced(&mut self, parse: &mut Parse) -> Result<&[u8]> {
        let (start, mut context) = (self.output.len(), self.runtime.context());
        let enough_work = self.runtime.index.limits.step_work as usize / 2;
        'forcing: while self.output.len() - start < MOST_FORCED_BYTES
            && context.fuel.spent() < enough_work
            && !parse.can_stop
            && !parse.takes_tokens()
        {
            let mut only = None;
            for byte in self.tables.chart.candidate_bytes(parse, &context) {
                if let Some(next) = self.try_byte(parse, byte, &mut context)?
                    && only.replace((byte, next)).is_some()
                {
                    break 'forcing;
                }
            }
            let Some((byte, next)) = only else { break };
            *parse = next;
            self.output.push(byte);
        }
        Ok(&self.output[start..])
    }

    /// Whether an allowed token starts with `tail` and goes on into `after`.
    fn could_swallow(&mut self, tail: &[u8], after: &Parse) -> Result<bool> {
        let index = &*self.runtime.index;
        let Some(frontier) =
            tail.iter().try_fold(index.root, |frontier, &byte| index.child(frontier, byte))
        else {
            return Ok(false);
        };
        let mut context = self.runtime.context();
        Ok(!Collector::new(index, self.tables, &mut context)
            .collect(frontier, &after.threads)?
            .is_empty())
    }
}

/// Tokens that spell the start of `text`: the tokenizer's own where it has them, else the longest.
fn encode(vocabulary: &Vocabulary, text: &[u8]) -> Vec<TokenId> {
    let whole_chars = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut rest = text;
    if let Some(encoder) = vocabulary.encoder().filter(|_| !whole_chars.is_empty()) {
        let mut tokens = encoder.encode(whole_chars).unwrap_or_default();
        let spells_on = |&token: &TokenId| {
            let bytes = vocabulary.token_bytes(token);
            rest.strip_prefix(bytes)
                .filter(|_| !bytes.is_empty())
                .map(|after| rest = after)
                .is_some()
        };
        tokens.truncate(tokens.iter().copied().take_while(spells_on).count());
        return tokens;
    }
    let longest = || {
        let (token, length) = vocabulary.trie().prefixes(rest).last()?;
        rest = &rest[length..];
        Some(token)
    };
    std::iter::from_fn(longest).collect()
}
