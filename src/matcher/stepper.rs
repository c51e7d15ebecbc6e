//! What one token does to a sequence. Accepting, validating and masking all ask here.

use parking_lot::MutexGuard;

use super::budget::Budget;
use crate::error::Result;
use crate::limits::Limit;
use crate::parser::StateId;
use crate::runtime::{Runtime, Tables};
use crate::vocabulary::TokenId;

/// Work on rows that a token may do before it counts against `grammar_memory`.
const FREE_ROW_WORK: usize = 1024;
/// About what a unit of that work leaves in the chart.
const BYTES_PER_ROW_WORK: usize = 8;

/// Where a sequence stands between two tokens.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) state: StateId,
    pub(super) is_stopped: bool,
    pub(super) output_len: usize,
    /// The bytes of the chart that the tokens so far are reckoned to keep alive.
    pub(super) held: usize,
    pub(super) budget: Option<Budget>,
}

/// Works out positions without moving the matcher.
pub(super) struct Stepper<'a, 'b> {
    pub(super) runtime: &'a Runtime,
    pub(super) tables: &'b mut MutexGuard<'a, Tables>,
    pub(super) stop_tokens: &'a [TokenId],
    /// Holds the output of the position last returned.
    pub(super) output: &'b mut Vec<u8>,
    pub(super) drops_space: bool,
}

impl Position {
    pub(super) fn start(runtime: &Runtime) -> Self {
        Self { state: runtime.start, is_stopped: false, output_len: 0, held: 0, budget: None }
    }
}

impl Stepper<'_, '_> {
    /// The position after `token`, if it is allowed. `from` must be on the way to the last one.
    #[inline]
    pub(super) fn after(&mut self, from: Position, token: TokenId) -> Result<Option<Position>> {
        self.output.truncate(from.output_len);
        let is_stop = self.stop_tokens.contains(&token);
        if from.is_stopped || (is_stop && from.state.can_stop()) {
            return Ok(is_stop.then_some(Position { is_stopped: true, ..from }));
        }
        let vocabulary = &self.runtime.index.vocabulary;
        let text = vocabulary.text_of(token, self.drops_space).filter(|_| !is_stop);
        let is_plain = !self.drops_space && text.is_some();
        let mut next = Position { is_stopped: is_stop, ..from };
        if let (Some(text), true, Some(state)) =
            (text, is_plain, self.tables.known_step(from.state, token))
        {
            self.output.extend_from_slice(text);
            next.state = state;
        } else if self.drops_space && vocabulary.never_first().contains(&token) {
            return Ok(None);
        } else {
            let mut context = self.runtime.context();
            let state = self.tables.chart.after_token(
                from.state,
                token,
                text,
                self.output,
                &mut context,
            )?;
            let Some(state) = state.filter(|state| !is_stop || state.can_stop()) else {
                return Ok(None);
            };
            next.state = state;
            if context.row_work > FREE_ROW_WORK {
                next.held += (context.row_work - FREE_ROW_WORK) * BYTES_PER_ROW_WORK;
                self.runtime.index.limits.check(Limit::GrammarMemory, next.held)?;
            } else if is_plain && !context.has_read {
                self.tables.note_step(from.state, token, state);
            }
            if is_stop {
                self.output.truncate(from.output_len);
            }
        }
        next.output_len = self.output.len();
        match from.budget {
            Some(budget) if !is_stop => self.spend(from, budget, token, next),
            _ => Ok(Some(next)),
        }
    }
}
