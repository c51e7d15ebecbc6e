//! Puts a mask together from summaries and the parser's rows.

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::frontier::Ending;
use super::summary::Summary;
use super::token_set::{SetId, TokenSet, set_bits};
use super::{Frontier, Index};
use crate::error::Result;
use crate::grammar::WordCursor;
use crate::parser::{
    Chart, Context, EdgeId, Origin, Point, Points, RowId, SmallSet, Thread, Threads, Watch, Watched,
};
use crate::regex::Expr;
use crate::vocabulary::TokenId;

/// The tokens that a parse allows, stop tokens aside.
#[derive(Default)]
pub(crate) struct Mask {
    /// A dense set, if there is one, comes first.
    sets: SmallVec<[SetId; 4]>,
    tokens: SmallVec<[TokenId; 12]>,
    /// Tokens that may be allowed, depending on what the output holds.
    pub(crate) doubtful: Vec<TokenId>,
    /// Whether an edge takes whole tokens, which may be stop tokens.
    pub(crate) takes_tokens: bool,
}

impl Mask {
    /// Overwrites `row`, which is one mask long.
    #[inline]
    pub(crate) fn write(&self, index: &Index, row: &mut [u32]) {
        let mut sets = self.sets.iter().map(|&set| index.token_set(set)).peekable();
        match sets.next_if(|set| matches!(set, TokenSet::Dense(_))) {
            Some(TokenSet::Dense(words)) => row.copy_from_slice(words),
            _ => row.fill(0),
        }
        sets.for_each(|set| set.add_to(row));
        set_bits(row, &self.tokens, true);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty() && self.tokens.is_empty() && self.doubtful.is_empty()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        size_of::<Self>() + 4 * (self.sets.len() + self.tokens.len() + self.doubtful.capacity())
    }
}

/// A place in the trie where a row's lexemes start, and whether the tokens from there are in doubt.
type Visit = (Frontier, RowId, bool);

/// Collects one mask. It lets go of the chart while it walks the trie, so that other sequences of
/// the same grammar do not wait for it.
pub(crate) struct Collector<'a, 'b, 'c, T> {
    index: &'c Index,
    tables: &'a mut MutexGuard<'b, T>,
    context: &'a mut Context<'c>,
    sets: SmallSet<SetId>,
    mask: Mask,
    visits: SmallSet<Visit>,
    is_doubtful: bool,
    /// Whether to leave out the tokens that stay inside the lexeme that they start in.
    skips_inside: bool,
}

impl<'a, 'b, 'c, T: AsMut<Chart>> Collector<'a, 'b, 'c, T> {
    /// The tokens at or past `frontier` whose rest the threads allow.
    pub(crate) fn run(
        index: &'c Index,
        tables: &'a mut MutexGuard<'b, T>,
        context: &'a mut Context<'c>,
        frontier: Frontier,
        threads: &[Thread],
    ) -> Result<Mask> {
        Self::new(index, tables, context).collect(frontier, threads)
    }

    /// The allowed tokens that a lexer state alone cannot tell the effect of, in order.
    pub(super) fn crossing_tokens(
        index: &'c Index,
        tables: &'a mut MutexGuard<'b, T>,
        context: &'a mut Context<'c>,
        root: Frontier,
        threads: &[Thread],
    ) -> Result<Vec<TokenId>> {
        let collector =
            Self { is_doubtful: true, skips_inside: true, ..Self::new(index, tables, context) };
        Ok(collector.collect(root, threads)?.doubtful)
    }

    fn new(
        index: &'c Index,
        tables: &'a mut MutexGuard<'b, T>,
        context: &'a mut Context<'c>,
    ) -> Self {
        let (sets, mask, visits) = Default::default();
        Self { index, tables, context, sets, mask, visits, is_doubtful: false, skips_inside: false }
    }

    fn collect(mut self, frontier: Frontier, threads: &[Thread]) -> Result<Mask> {
        if frontier == self.index.root || frontier == self.index.first_root {
            self.add_whole_tokens(threads);
            // A first token that is one space has no text left.
            self.add_ending(frontier);
        }
        self.add_threads(frontier, threads)?;
        self.skips_inside = false;
        for place in 0.. {
            let Some((frontier, row, is_doubtful)) = self.visits.get(place) else { break };
            self.is_doubtful = is_doubtful;
            let threads = Threads::from_slice(self.chart().row_threads(row));
            self.add_threads(frontier, &threads)?;
        }
        Ok(self.finish())
    }

    fn finish(self) -> Mask {
        let mut mask = self.mask;
        let mut sets = SmallVec::<[SetId; 16]>::from_slice(self.sets.as_slice());
        sets.sort_unstable();
        match (sets.len() > 1).then(|| self.index.joined(&sets)).flatten() {
            Some(whole) => mask.sets.push(whole),
            None => {
                mask.sets.extend_from_slice(&sets);
                let dense = sets
                    .iter()
                    .position(|&set| matches!(self.index.token_set(set), TokenSet::Dense(_)));
                dense.into_iter().for_each(|dense| mask.sets.swap(0, dense));
            }
        }
        mask.doubtful.sort_unstable();
        mask.doubtful.dedup();
        mask
    }

    #[inline]
    fn chart(&mut self) -> &mut Chart {
        self.tables.as_mut()
    }

    fn add_set(&mut self, set: SetId) {
        if self.is_doubtful {
            self.mask.doubtful.extend(self.index.token_set(set).iter());
        } else {
            self.sets.insert(set);
        }
    }

    #[inline]
    fn add_ending(&mut self, frontier: Frontier) {
        match self.index.ending(frontier) {
            Ending::Set(set) => self.add_set(set),
            Ending::Listed(tokens) if self.is_doubtful => {
                self.mask.doubtful.extend_from_slice(tokens)
            }
            Ending::Listed(tokens) => tokens.iter().for_each(|&token| self.mask.tokens.push(token)),
        }
    }

    fn add_whole_tokens(&mut self, threads: &[Thread]) {
        for thread in threads {
            if let Thread::Tokens { edge, .. } = *thread {
                let set = self.index.set_of_ids(self.tables.as_mut().token_ranges(edge));
                self.add_set(set);
                self.mask.takes_tokens = true;
            }
        }
    }

    fn add_threads(&mut self, frontier: Frontier, threads: &[Thread]) -> Result<()> {
        self.context.fuel.charge(threads.len())?;
        let have_one_lexeme = |a: &Thread, b: &Thread| matches!((a, b), (Thread::Regex { expr: a, .. }, Thread::Regex { expr: b, .. }) if a == b);
        for alike in threads.chunk_by(have_one_lexeme) {
            match alike[0] {
                Thread::Regex { expr, .. } => {
                    if let Some(exits) = self.add_inside(frontier, expr)? {
                        let then = |thread: &Thread| {
                            if let Thread::Regex { then, .. } = *thread { Some(then) } else { None }
                        };
                        self.add_exits(exits, alike.iter().filter_map(then).collect())?;
                    }
                }
                Thread::Guarded { expr, then, edge, watch } => {
                    self.add_guarded(frontier, expr, then, (edge, watch))?
                }
                Thread::Words { edge, origin, at } => {
                    self.add_words(frontier, (edge, origin), at)?
                }
                Thread::Tokens { .. } => {}
            }
        }
        Ok(())
    }

    /// Adds the tokens that stay inside a lexeme, and returns where others leave it.
    #[inline]
    fn add_inside(&mut self, frontier: Frontier, expr: Expr) -> Result<Option<Frontier>> {
        let index = self.index;
        let &Summary { inside, exits, cost, .. } = index
            .known_summary(frontier, expr)
            .unwrap_or_else(|| MutexGuard::unlocked(self.tables, || index.summary(frontier, expr)));
        self.context.fuel.charge(cost)?;
        if !self.skips_inside {
            inside.into_iter().flatten().for_each(|set| self.add_set(set));
        }
        Ok(exits)
    }

    /// Adds the tokens that end where a lexeme does, and queues those that go on.
    fn add_exits(&mut self, exits: Frontier, mut points: Points) -> Result<()> {
        if self.index.has_children(exits) {
            let chart = self.tables.as_mut();
            let row = chart.row_after(&mut points, None, self.context)?;
            if chart.row(row).is_dead() {
                return Ok(());
            }
            self.visits.insert((exits, row, self.is_doubtful || chart.row(row).is_uncertain));
        }
        self.add_ending(exits);
        Ok(())
    }

    fn add_words(
        &mut self,
        frontier: Frontier,
        source @ (edge, _): (EdgeId, Origin),
        at: WordCursor,
    ) -> Result<()> {
        let mut reached: SmallVec<[(Frontier, WordCursor); 32]> =
            smallvec::smallvec![(frontier, at)];
        let mut place = 0;
        let (words, allowed) = self.tables.as_mut().words(edge);
        while let Some(&(frontier, at)) = reached.get(place) {
            if self.index.has_children(frontier) {
                for (byte, at) in words.children(at, allowed) {
                    reached.extend(self.index.child(frontier, byte).map(|child| (child, at)));
                }
            }
            place += 1;
        }
        self.context.fuel.charge(reached.len())?;
        for &(frontier, at) in &reached[1..] {
            let (words, allowed) = self.tables.as_mut().words(edge);
            let ending: SmallVec<[_; 4]> = words.ending(at, allowed).collect();
            if ending.is_empty() || !self.index.has_children(frontier) {
                self.add_ending(frontier);
                continue;
            }
            let mut points = Points::new();
            for word in ending {
                points.extend(self.tables.as_mut().after_word(source, word, None, self.context)?);
            }
            self.add_exits(frontier, points)?;
        }
        Ok(())
    }

    fn add_guarded(
        &mut self,
        frontier: Frontier,
        expr: Expr,
        then: Point,
        guard: (EdgeId, Watch),
    ) -> Result<()> {
        let closings = self.excluded_closings(frontier, expr, guard)?;
        let index = self.index;
        // One node of a frontier may lie under another, and reach the same quote by other text.
        if let nodes @ [_, _, ..] = index.nodes(&frontier)
            && !closings.is_empty()
            && frontier != index.root
        {
            return nodes
                .iter()
                .try_for_each(|&node| self.add_guarded(Frontier::node(node), expr, then, guard));
        }
        let exits = self.add_inside(frontier, expr)?;
        match exits.and_then(|exits| {
            closings.into_iter().try_fold(exits, |exits, closing| index.without(exits, closing))
        }) {
            Some(exits) => self.add_exits(exits, Points::from_slice(&[then])),
            None => Ok(()),
        }
    }

    /// The places past `frontier` where a watched string would close as an excluded value.
    fn excluded_closings(
        &mut self,
        frontier: Frontier,
        expr: Expr,
        (edge, watch): (EdgeId, Watch),
    ) -> Result<SmallVec<[Frontier; 4]>> {
        let (index, chart) = (self.index, self.tables.as_mut());
        let mut closings = SmallVec::new();
        let mut waiting: SmallVec<[_; 8]> = SmallVec::new();
        let is_wanted = |frontier| self.skips_inside || index.has_quote_below(frontier);
        let mut watched = Vec::new();
        waiting.extend(is_wanted(frontier).then_some((frontier, expr, watch)));
        while let Some((frontier, expr, watch)) = waiting.pop() {
            self.context.fuel.charge(4)?;
            for byte in chart.watched_bytes(edge, watch) {
                let Some(child) = index.child(frontier, byte) else { continue };
                if byte != b'"' && !is_wanted(child) {
                    continue;
                }
                let next = index.lexer.moves(expr, byte).next(byte);
                match (next != Expr::NOTHING).then(|| chart.watch_byte(edge, watch, byte)) {
                    Some(Watched::Excluded) => closings.push(child),
                    Some(Watched::Still(watch)) if is_wanted(child) => {
                        waiting.push((child, next, watch));
                        watched.extend(self.skips_inside.then_some(child));
                    }
                    _ => {}
                }
            }
        }
        // How these end depends on the excluded values, and not on the lexeme alone.
        watched.into_iter().for_each(|frontier| self.add_ending(frontier));
        Ok(closings)
    }
}
