//! One sequence's place in its grammar.

mod budget;
mod lookahead;
mod stepper;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use stepper::{Position, Stepper};

use crate::captures::{self, Output};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::mask::{Pause, set_bit};
use crate::runtime::{MaskId, Runtime};
use crate::vocabulary::{TokenId, Vocabulary};

/// What one sequence may set for itself.
#[derive(Clone, Debug, Default)]
pub struct MatcherOptions {
    /// The tokens that end this output, in place of the vocabulary's.
    pub stop_tokens: Option<Vec<TokenId>>,
    /// The output will be complete and valid within this many tokens, the stop token included.
    pub max_tokens: Option<usize>,
    /// Counts a space that starts the first token as output even where the tokenizer drops it.
    /// Set this if the output is decoded together with the prompt.
    pub keep_leading_space: bool,
}

/// Follows one sequence through a grammar, and says which tokens may come next.
///
/// A call that goes past a limit fails, and so does every later call on this matcher.
#[derive(Clone)]
pub struct Matcher {
    compiler: Compiler,
    runtime: Arc<Runtime>,
    stop_tokens: SmallVec<[TokenId; 4]>,
    drops_leading_space: bool,
    max_tokens: Option<usize>,
    now: Position,
    /// The mask for `now`, where it is known.
    mask: Option<MaskId>,
    /// Each token accepted, and the position before it.
    tokens: Vec<TokenId>,
    past: Vec<Position>,
    output: Vec<u8>,
    /// The tokens to accept before moving to a new runtime is worth taking them all again.
    stay_for: usize,
    error: Option<Error>,
}

impl Matcher {
    pub(crate) fn new(
        compiler: Compiler,
        runtime: Arc<Runtime>,
        options: &MatcherOptions,
    ) -> Result<Self> {
        let vocabulary = compiler.vocabulary();
        let stop_tokens = SmallVec::from_slice(
            options.stop_tokens.as_deref().unwrap_or(vocabulary.stop_tokens()),
        );
        stop_tokens.iter().try_for_each(|&token| check_token(vocabulary, token))?;
        let mut matcher = Self {
            stop_tokens,
            max_tokens: options.max_tokens,
            drops_leading_space: vocabulary.drops_leading_space() && !options.keep_leading_space,
            now: Position::start(&runtime),
            mask: None,
            tokens: Vec::new(),
            past: Vec::new(),
            output: Vec::new(),
            stay_for: 0,
            error: None,
            compiler,
            runtime,
        };
        matcher.set_budget()?;
        Ok(matcher)
    }

    fn set_budget(&mut self) -> Result<()> {
        if let Some(max_tokens) = self.max_tokens {
            self.now =
                self.with_stepper(|stepper, start| stepper.with_budget(start, max_tokens))?;
        }
        Ok(())
    }

    /// Runs a call that may hit a limit, which then fails this matcher for good.
    #[inline]
    fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match &self.error {
            Some(error) => Err(error.clone()),
            None => call(self).inspect_err(|error| self.error = Some(error.clone())),
        }
    }

    /// Writes the mask of the tokens that may come next: bit `t % 32` of word `t / 32` for token `t`.
    /// Words past the vocabulary are cleared.
    ///
    /// # Errors
    /// If `row` is shorter than [`Vocabulary::mask_words`], or at a limit.
    #[inline]
    pub fn fill_bitmask(&mut self, row: &mut [u32]) -> Result<()> {
        self.fill_bitmask_with(row, &|work| work())
    }

    /// Like [`fill_bitmask`](Self::fill_bitmask), but has `pause` run each piece of slow work, so
    /// that a caller can let go of a lock of its own for that long. Most masks need none.
    ///
    /// # Errors
    /// As [`fill_bitmask`](Self::fill_bitmask).
    #[inline]
    pub fn fill_bitmask_with(
        &mut self,
        row: &mut [u32],
        pause: &dyn Fn(&mut (dyn FnMut() + Send)),
    ) -> Result<()> {
        let (words, given) = (self.vocabulary().mask_words(), row.len());
        let Some((row, padding)) = row.split_at_mut_checked(words) else {
            return Err(Error::argument(format!(
                "a mask needs {words} words, but the row has {given}"
            )));
        };
        if !padding.is_empty() {
            padding.fill(0);
        }
        self.attempt(|matcher| matcher.write_mask(row, pause))
    }

    #[inline]
    fn write_mask(&mut self, row: &mut [u32], pause: Pause<'_>) -> Result<()> {
        if self.now.is_stopped {
            row.fill(0);
            self.stop_tokens.iter().for_each(|&token| set_bit(row, token, true));
            return Ok(());
        }
        let id = match self.mask {
            Some(id) => id,
            None => self.find_mask(pause)?,
        };
        let mask = self.runtime.mask(id);
        mask.write(&self.runtime.index, row);
        if self.drops_space_now() {
            self.vocabulary().never_first().iter().for_each(|&token| set_bit(row, token, false));
        }
        self.stop_tokens.iter().for_each(|&token| set_bit(row, token, self.now.state.can_stop()));
        if mask.takes_tokens || !mask.doubtful.is_empty() {
            self.settle_doubts(id, row)?;
        }
        match self.now.budget {
            Some(budget) => self.with_stepper(|stepper, now| stepper.restrict(now, budget, row)),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn find_mask(&mut self, pause: Pause<'_>) -> Result<MaskId> {
        let mut tables = self.runtime.tables.lock();
        let id = self.runtime.mask_of(&mut tables, self.now.state, self.drops_space_now(), pause);
        self.compiler.account_for(&self.runtime, &mut tables);
        Ok(*self.mask.insert(id?))
    }

    /// Tries each token that the shared mask cannot decide for this sequence.
    #[inline(never)]
    fn settle_doubts(&mut self, id: MaskId, row: &mut [u32]) -> Result<()> {
        self.with_stepper(|stepper, from| {
            let (mask, stop_tokens) = (stepper.runtime.mask(id), stepper.stop_tokens);
            for &token in
                mask.doubtful.iter().chain(stop_tokens.iter().filter(|_| mask.takes_tokens))
            {
                set_bit(row, token, stepper.after(from, token)?.is_some());
            }
            Ok(())
        })
    }

    fn drops_space_now(&self) -> bool {
        self.drops_leading_space && self.tokens.is_empty()
    }

    /// Runs trial steps from the current position, and leaves the output as it was.
    fn with_stepper<T>(
        &mut self,
        steps: impl FnOnce(&mut Stepper<'_, '_>, Position) -> Result<T>,
    ) -> Result<T> {
        let drops_space = self.drops_space_now();
        let (runtime, stop_tokens, output) =
            (&*self.runtime, &self.stop_tokens[..], &mut self.output);
        let mut tables = runtime.tables.lock();
        let result = steps(
            &mut Stepper { runtime, tables: &mut tables, stop_tokens, output, drops_space },
            self.now,
        );
        self.compiler.account_for(&self.runtime, &mut tables);
        self.output.truncate(self.now.output_len);
        result
    }

    /// Moves past `token` if it is allowed. If not, it returns `false` and changes nothing.
    ///
    /// # Errors
    /// If the token is outside the vocabulary, or at a limit.
    pub fn accept(&mut self, token: TokenId) -> Result<bool> {
        check_token(self.vocabulary(), token)?;
        self.attempt(|matcher| {
            if matcher.stay_for == 0 && matcher.runtime.is_retired() {
                matcher.move_to_new_runtime()?;
            }
            matcher.advance(token)
        })
    }

    #[inline]
    fn advance(&mut self, token: TokenId) -> Result<bool> {
        let drops_space = self.drops_space_now();
        let (runtime, stop_tokens, output) =
            (&*self.runtime, &self.stop_tokens[..], &mut self.output);
        let mut tables = runtime.tables.lock();
        let next = Stepper { runtime, tables: &mut tables, stop_tokens, output, drops_space }
            .after(self.now, token);
        let mask =
            next.as_ref().ok().and_then(|next| tables.known_mask(next.as_ref()?.state, false));
        if mask.is_none() {
            self.compiler.account_for(&self.runtime, &mut tables);
        }
        drop(tables);
        let Ok(Some(next)) = next else {
            self.output.truncate(self.now.output_len);
            return next.map(|_| false);
        };
        self.past.push(std::mem::replace(&mut self.now, next));
        self.tokens.push(token);
        (self.mask, self.stay_for) = (mask, self.stay_for.saturating_sub(1));
        Ok(true)
    }

    #[cold]
    fn move_to_new_runtime(&mut self) -> Result<()> {
        let tokens = self.tokens.clone();
        self.runtime = self.compiler.renewed(&self.runtime.recipe)?;
        self.go_back_to(0);
        self.now = Position::start(&self.runtime);
        self.set_budget()?;
        for &token in &tokens {
            let is_accepted = self.advance(token)?;
            debug_assert!(is_accepted, "caches never change an answer");
        }
        self.stay_for = tokens.len();
        Ok(())
    }

    /// How many of `tokens` would be accepted, one after another. Nothing changes.
    ///
    /// # Errors
    /// If a token is outside the vocabulary, or at a limit.
    pub fn validate(&mut self, tokens: &[TokenId]) -> Result<usize> {
        tokens.iter().try_for_each(|&token| check_token(self.vocabulary(), token))?;
        self.attempt(|matcher| {
            matcher.with_stepper(|stepper, mut position| {
                for (count, &token) in tokens.iter().enumerate() {
                    let Some(next) = stepper.after(position, token)? else { return Ok(count) };
                    (position, stepper.drops_space) = (next, false);
                }
                Ok(tokens.len())
            })
        })
    }

    /// Takes back the last `count` tokens, stop tokens too.
    ///
    /// # Errors
    /// If fewer have been accepted, or the matcher has failed.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        let accepted = self.tokens.len();
        let Some(kept) = accepted.checked_sub(count) else {
            return Err(Error::argument(format!(
                "cannot roll back {count} tokens: {accepted} have been accepted"
            )));
        };
        self.attempt(|matcher| {
            matcher.go_back_to(kept);
            Ok(())
        })
    }

    fn go_back_to(&mut self, kept: usize) {
        self.now = self.past.get(kept).copied().unwrap_or(self.now);
        self.past.truncate(kept);
        self.tokens.truncate(kept);
        self.output.truncate(self.now.output_len);
        self.mask = None;
    }

    /// Goes back to the start, for a new sequence. This also clears a failure.
    pub fn reset(&mut self) {
        self.go_back_to(0);
        (self.stay_for, self.error) = (0, None);
    }

    /// A copy that goes its own way.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// Whether the output so far is complete, so that a stop token is allowed.
    pub fn can_stop(&self) -> bool {
        self.now.state.can_stop()
    }

    /// Whether a stop token has been accepted. Only stop tokens are allowed after one.
    pub fn is_stopped(&self) -> bool {
        self.now.is_stopped
    }

    /// Whether the budget has removed a token that would have continued the value being written.
    pub fn was_cut_short(&self) -> bool {
        self.now.budget.is_some_and(|budget| budget.was_cut_short)
    }

    /// Whether the next [`fill_bitmask`](Self::fill_bitmask) only has to copy.
    pub fn is_mask_cached(&self) -> bool {
        self.mask.is_some() || self.now.is_stopped
    }

    /// The tokens accepted so far.
    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    /// Their text, with the byte 0xFF for each special token and nothing for a stop token.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// The name and text of each `capture` rule that the output has matched, in the order in which
    /// they ended. Each call parses the output again; where it has several parses, earlier
    /// terminals take as much as they can.
    ///
    /// # Errors
    /// If that takes more than [`Limits::compile_work`](crate::Limits). The matcher does not fail.
    pub fn captures(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let recipe = &self.runtime.recipe;
        let Some(form) = recipe.grammar.capturing_form(&recipe.form, self.vocabulary())? else {
            return Ok(Vec::new());
        };
        let starts = self.past.iter().map(|position| position.output_len);
        let ends = starts.clone().skip(1).chain([self.output.len()]);
        let tokens = starts.zip(ends).zip(&self.tokens).filter(|((start, end), _)| start < end);
        let output = Output {
            vocabulary: self.vocabulary(),
            bytes: &self.output,
            tokens: tokens.map(|((start, _), &token)| (start, token)).collect(),
            is_complete: self.can_stop(),
        };
        captures::read(&form, &output, self.compiler.limits())
    }

    /// Why the matcher has failed, if it has.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The tokens that end this output.
    pub fn stop_tokens(&self) -> &[TokenId] {
        &self.stop_tokens
    }

    /// The vocabulary that it masks.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        self.compiler.vocabulary()
    }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher")
            .field("output", &String::from_utf8_lossy(&self.output))
            .field("can_stop", &self.can_stop())
            .field("is_stopped", &self.is_stopped())
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}

#[inline]
pub(crate) fn check_token(vocabulary: &Vocabulary, token: TokenId) -> Result<()> {
    let size = vocabulary.size();
    if (token as usize) < size {
        Ok(())
    } else {
        Err(Error::argument(format!("token {token} is outside the {size} tokens")))
    }
}
