//! Moves a parse over bytes and tokens, and interns the states that it rests in.

use smallvec::SmallVec;

use super::thread::normalize;
use super::{Chart, Context, Points, Thread, Threads, Watched};
use crate::error::Result;
use crate::grammar::{Certainty, SPECIAL_BYTE};
use crate::regex::Expr;
use crate::vocabulary::{TokenId, bytes_in};

/// A lexer state that costs more may be large, and a sequence keeps it alive as it does a row.
const SMALL_STATE_COST: usize = 256;

/// A parse between two tokens: an interned list of threads, and whether the output may end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StateId(u32);

impl StateId {
    #[inline]
    pub(crate) fn can_stop(self) -> bool {
        self.0 & 1 == 1
    }

    /// States with the same threads share this number, and have the same masks.
    #[inline]
    pub(crate) fn threads_number(self) -> usize {
        self.0 as usize >> 1
    }
}

/// A parse that is being moved.
#[derive(Clone, Default)]
pub(crate) struct Parse {
    pub(crate) threads: Threads,
    pub(crate) can_stop: bool,
}

impl Parse {
    pub(crate) fn is_dead(&self) -> bool {
        self.threads.is_empty() && !self.can_stop
    }

    pub(crate) fn takes_tokens(&self) -> bool {
        self.threads.iter().any(|thread| matches!(thread, Thread::Tokens { .. }))
    }
}

impl Chart {
    pub(crate) fn start(&mut self, context: &mut Context<'_>) -> Result<StateId> {
        let (mut parse, mut points) = (Parse::default(), Points::from_slice(&[self.start_point()]));
        self.go_on(&mut parse, &mut points, &[], context)?;
        Ok(self.intern(&parse))
    }

    #[inline]
    pub(crate) fn parse(&self, state: StateId) -> Parse {
        Parse {
            threads: Threads::from_slice(self.states.get(state.0 >> 1)),
            can_stop: state.can_stop(),
        }
    }

    #[inline]
    fn intern(&mut self, parse: &Parse) -> StateId {
        let number = self
            .states
            .find(&parse.threads)
            .unwrap_or_else(|hash| self.states.insert(&parse.threads, hash));
        StateId(number << 1 | u32::from(parse.can_stop))
    }

    /// The state after a token, if it is allowed. `text` is `None` for a token that has none.
    /// It is added to `output` either way.
    pub(crate) fn after_token(
        &mut self,
        state: StateId,
        token: TokenId,
        text: Option<&[u8]>,
        output: &mut Vec<u8>,
        context: &mut Context<'_>,
    ) -> Result<Option<StateId>> {
        let mut parse = self.parse(state);
        let mut after_whole = Points::new();
        for thread in &parse.threads {
            if let Thread::Tokens { edge, then } = *thread {
                let ranges = self.token_ranges(edge);
                let range = ranges.get(ranges.partition_point(|range| *range.end() < token));
                if range.is_some_and(|range| range.contains(&token))
                    && context.vocabulary.has_token(token)
                {
                    after_whole.push(then);
                }
            }
        }
        let start = output.len();
        output.extend_from_slice(text.unwrap_or(&[SPECIAL_BYTE]));
        let mut ended = Points::new();
        let start = start + self.skip_inside(&mut parse, &output[start..], context)?;
        for end in start + 1..=output.len() {
            self.go_on(&mut parse, &mut ended, &output[..end - 1], context)?;
            self.read(&mut parse, &mut ended, &output[..end], context)?;
        }
        count_token(&mut parse.threads, context);
        ended.extend_from_slice(&after_whole);
        self.go_on(&mut parse, &mut ended, output, context)?;
        normalize(&mut parse.threads);
        if parse.threads[..] == *self.states.get(state.0 >> 1) && !parse.threads.is_empty() {
            return Ok(Some(StateId(state.0 & !1 | u32::from(parse.can_stop))));
        }
        Ok((!parse.is_dead()).then(|| self.intern(&parse)))
    }

    /// Moves a lone thread over the bytes of `text` that leave its lexeme open, and counts them.
    /// Most of an output is such bytes, and they need none of the work of [`read`](Self::read).
    #[inline]
    fn skip_inside(
        &self,
        parse: &mut Parse,
        text: &[u8],
        context: &mut Context<'_>,
    ) -> Result<usize> {
        let mut count = 0;
        match &mut parse.threads[..] {
            [Thread::Regex { expr, .. }] => {
                for &byte in text {
                    let moves = context.lexer.moves(*expr, byte);
                    let next = moves.next(byte);
                    let is_plain = !moves.ends_on(byte) && moves.cost <= SMALL_STATE_COST;
                    if !is_plain || matches!(next, Expr::NOTHING | Expr::UNDECIDED) {
                        break;
                    }
                    context.fuel.charge(moves.cost)?;
                    (*expr, count) = (next, count + 1);
                }
            }
            [Thread::Words { edge, at, .. }] => {
                count = self.words(*edge).0.skip_inside(at, text);
                context.fuel.charge(count)?;
            }
            _ => {}
        }
        parse.can_stop &= count == 0;
        Ok(count)
    }

    /// A state like that after a token, for any output, and whether the output could matter.
    pub(crate) fn after_unread_token(
        &mut self,
        state: StateId,
        token: TokenId,
        text: Option<&[u8]>,
        context: &mut Context<'_>,
    ) -> Result<(Option<StateId>, bool)> {
        (context.is_blind, context.has_guessed) = (true, false);
        let next = self.after_token(state, token, text, &mut Vec::new(), context);
        context.is_blind = false;
        Ok((next?, context.has_guessed))
    }

    /// Moves `parse` over the last byte of `output`.
    pub(crate) fn step(
        &mut self,
        parse: &mut Parse,
        output: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        let mut ended = Points::new();
        self.read(parse, &mut ended, output, context)?;
        self.go_on(parse, &mut ended, output, context)
    }

    /// Moves each thread over the last byte of `output`, and notes where lexemes have ended.
    #[inline]
    fn read(
        &mut self,
        parse: &mut Parse,
        ended: &mut Points,
        output: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        let (threads, mut kept) = (&mut parse.threads[..], 0);
        for place in 0..threads.len() {
            if self.advance(&mut threads[place], ended, output, context)? {
                threads.swap(kept, place);
                kept += 1;
            }
        }
        parse.threads.truncate(kept);
        parse.can_stop = false;
        Ok(())
    }

    /// Whether the thread goes on.
    #[inline]
    fn advance(
        &mut self,
        thread: &mut Thread,
        ended: &mut Points,
        output: &[u8],
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let byte = output[output.len() - 1];
        match thread {
            Thread::Regex { expr, then, .. } => {
                if advance_regex(expr, byte, context)? {
                    ended.push(*then);
                }
                Ok(!matches!(*expr, Expr::NOTHING | Expr::EMPTY))
            }
            Thread::Guarded { expr, then, edge, watch } => {
                let is_closed = advance_regex(expr, byte, context)?;
                if *expr == Expr::NOTHING {
                    return Ok(false);
                }
                match self.watch_byte(*edge, *watch, byte) {
                    Watched::Excluded => {}
                    _ if is_closed => ended.push(*then),
                    Watched::Still(next) => *watch = next,
                    Watched::Clear => {
                        *thread = Thread::Regex { expr: *expr, then: *then, tokens_left: None }
                    }
                }
                Ok(!is_closed)
            }
            Thread::Words { edge, origin, at } => {
                context.fuel.charge(1)?;
                let (words, allowed) = self.words(*edge);
                let Some(child) = words.child(*at, byte, allowed) else { return Ok(false) };
                let rest = words.going_on(child, allowed);
                if rest != Some(child) {
                    for word in words.ending(child, allowed).collect::<SmallVec<[_; 4]>>() {
                        context.fuel.charge(1)?;
                        ended.extend(self.after_word(
                            (*edge, *origin),
                            word,
                            (!context.is_blind).then_some(output),
                            context,
                        )?);
                    }
                }
                Ok(rest.map(|rest| *at = rest).is_some())
            }
            Thread::Tokens { .. } => Ok(false),
        }
    }

    /// Adds the lexemes that may start where others have ended, and empties `ended`.
    #[inline]
    fn go_on(
        &mut self,
        parse: &mut Parse,
        ended: &mut Points,
        output: &[u8],
        context: &mut Context<'_>,
    ) -> Result<()> {
        if !ended.is_empty() {
            let row = self.row_after(ended, (!context.is_blind).then_some(output), context)?;
            context.has_guessed |= self.row(row).certainty != Certainty::Full;
            ended.clear();
            parse.can_stop |= self.row(row).accepts;
            let may_repeat = !parse.threads.is_empty();
            parse.threads.extend_from_slice(self.row_threads(row));
            if may_repeat {
                normalize(&mut parse.threads);
            }
        }
        Ok(())
    }

    /// The bytes that some thread can take, in order. An excluded value may still refuse one.
    pub(crate) fn candidate_bytes(
        &self,
        parse: &Parse,
        context: &Context<'_>,
    ) -> impl Iterator<Item = u8> + use<> {
        let mut halves = [0_u128; 2];
        for thread in &parse.threads {
            match *thread {
                Thread::Regex { expr, .. } | Thread::Guarded { expr, .. } => {
                    halves[0] |= context.lexer.moves(expr, 0).live;
                    halves[1] |= context.lexer.moves(expr, 0x80).live;
                }
                Thread::Words { edge, at, .. } => {
                    let (words, allowed) = self.words(edge);
                    words
                        .children(at, allowed)
                        .for_each(|(byte, _)| halves[usize::from(byte >> 7)] |= 1 << (byte & 0x7F));
                }
                Thread::Tokens { .. } => {}
            }
        }
        bytes_in(halves[0]).chain(bytes_in(halves[1]).map(|byte| byte | 0x80))
    }
}

/// Moves `expr` over a byte, and tells whether its lexeme may end there.
#[inline]
fn advance_regex(expr: &mut Expr, byte: u8, context: &mut Context<'_>) -> Result<bool> {
    let moves = context.lexer.moves(*expr, byte);
    context.fuel.charge(moves.cost)?;
    if moves.cost > SMALL_STATE_COST {
        context.row_work += context.lexer.size(*expr) / 2;
    }
    *expr = moves.next(byte);
    if *expr == Expr::UNDECIDED {
        Err(context.fuel.exhausted().into())
    } else {
        Ok(moves.ends_on(byte))
    }
}

/// Counts a token against the lexemes that have a limit, and stops those that have used it up.
#[inline]
fn count_token(threads: &mut Threads, context: &Context<'_>) {
    let has_limit = |thread: &Thread| matches!(thread, Thread::Regex { tokens_left: Some(_), .. });
    if !threads.iter().any(has_limit) {
        return;
    }
    threads.retain(|thread| match thread {
        Thread::Regex { expr, tokens_left: Some(left), .. } => {
            *left = left.saturating_sub(1);
            *left > 0 || !context.lexer.accepts(*expr)
        }
        _ => true,
    });
}
