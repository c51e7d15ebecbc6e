//! Puts a mask together from summaries and the parser's rows.

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::frontier::{Ending, Exits};
use super::summary::Summary;
use super::token_set::SetId;
use super::{Frontier, Index, Mask};
use crate::error::Result;
use crate::grammar::{Certainty, WordCursor, WordId};
use crate::parser::{
    Chart, Context, EdgeId, Origin, Point, Points, RowId, SmallSet, Thread, Threads, Watch, Watched,
};
use crate::regex::Expr;
use crate::vocabulary::TokenId;

/// A place in the trie where a row's lexemes start, and how far the tokens from there are certain.
type Visit = (Frontier, RowId, Certainty);

/// Collects one mask. It lets go of the chart while it walks the trie, so that other sequences of
/// the same grammar do not wait for it.
pub(crate) struct Collector<'a, 'b, 'c, T> {
    index: &'c Index,
    tables: &'a mut MutexGuard<'b, T>,
    context: &'a mut Context<'c>,
    pause: Pause<'a>,
    sets: SmallVec<[SetId; 32]>,
    mask: Mask,
    visits: SmallSet<Visit>,
    certainty: Certainty,
    /// Whether to leave out the tokens that stay inside the lexeme that they start in.
    skips_inside: bool,
}

/// Runs slow work for a caller that has something to let go of meanwhile.
pub(crate) type Pause<'a> = &'a dyn Fn(&mut (dyn FnMut() + Send));

impl<'a, 'b, 'c, T: AsMut<Chart>> Collector<'a, 'b, 'c, T> {
    #[inline]
    pub(crate) fn new(
        index: &'c Index,
        tables: &'a mut MutexGuard<'b, T>,
        context: &'a mut Context<'c>,
    ) -> Self {
        let (sets, mask, visits) = Default::default();
        Self {
            index,
            tables,
            context,
            pause: &|work| work(),
            sets,
            mask,
            visits,
            certainty: Certainty::Full,
            skips_inside: false,
        }
    }

    /// Has each walk of the trie run by `pause`.
    #[inline]
    pub(crate) fn pausing(&mut self, pause: Pause<'a>) -> &mut Self {
        self.pause = pause;
        self
    }

    /// The allowed tokens that a lexer state alone cannot tell the effect of, in order.
    pub(super) fn crossing_tokens(
        &mut self,
        root: Frontier,
        threads: &[Thread],
    ) -> Result<Vec<TokenId>> {
        (self.certainty, self.skips_inside) = (Certainty::None, true);
        Ok(self.collect(root, threads)?.doubtful)
    }

    /// The tokens at or past `frontier` whose rest the threads allow.
    pub(crate) fn collect(&mut self, frontier: Frontier, threads: &[Thread]) -> Result<Mask> {
        if frontier == self.index.first_root {
            // A first token that is one space has no text left.
            self.add_ending(frontier);
        }
        if frontier == self.index.root || frontier == self.index.first_root {
            self.add_whole_tokens(threads);
        }
        self.add_threads(frontier, threads)?;
        self.skips_inside = false;
        let mut threads = Threads::new();
        for place in 0.. {
            let Some((frontier, row, certainty)) = self.visits.get(place) else { break };
            self.certainty = certainty;
            threads.clear();
            self.chart().row_threads(row).iter().for_each(|&thread| threads.push(thread));
            self.add_threads(frontier, &threads)?;
        }
        self.mask.share(&self.sets, self.index);
        self.mask.doubtful.sort_unstable();
        self.mask.doubtful.dedup();
        Ok(std::mem::take(&mut self.mask))
    }

    #[inline]
    fn chart(&mut self) -> &mut Chart {
        self.tables.as_mut()
    }

    #[inline]
    fn add_set(&mut self, set: SetId) {
        if self.certainty != Certainty::Full {
            self.mask.doubtful.extend(self.index.token_set(set).iter());
        } else {
            self.sets.push(set);
        }
    }

    #[inline]
    fn add_ending(&mut self, frontier: Frontier) {
        match self.index.ending(frontier) {
            Ending::Set(set) => self.add_set(set),
            Ending::Listed(tokens) if self.certainty != Certainty::Full => {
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
        let mut points = Points::new();
        for (place, thread) in threads.iter().enumerate() {
            match *thread {
                Thread::Regex { expr, then, .. } => {
                    points.push(then);
                    // Threads with one lexeme lie together, and end together.
                    if !matches!(threads.get(place + 1), Some(Thread::Regex { expr: next, .. }) if *next == expr)
                    {
                        self.add_lexeme(frontier, expr, &mut points)?;
                        points.clear();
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

    #[inline]
    fn add_lexeme(&mut self, frontier: Frontier, expr: Expr, then: &mut Points) -> Result<()> {
        let index = self.index;
        let summary = match index.known_summary(frontier, expr) {
            Some(known) if !known.has_alternatives => known,
            _ => match index.lexer.counting_alternatives(expr) {
                Some(parts) => return self.add_alternatives(frontier, parts, then),
                None => self.summarize(frontier, expr),
            },
        };
        self.add_summary(summary)?.map_or(Ok(()), |exits| self.add_exits(exits, then))
    }

    #[cold]
    fn add_alternatives(
        &mut self,
        frontier: Frontier,
        parts: &[Expr],
        then: &Points,
    ) -> Result<()> {
        for &part in parts {
            if let Some(exits) = self.add_inside(frontier, part)? {
                self.add_exits(exits, &mut then.clone())?;
            }
        }
        Ok(())
    }

    /// Adds the tokens that stay inside a lexeme, and returns where others leave it.
    fn add_inside(&mut self, frontier: Frontier, expr: Expr) -> Result<Option<Exits>> {
        let summary = self
            .index
            .known_summary(frontier, expr)
            .unwrap_or_else(|| self.summarize(frontier, expr));
        self.add_summary(summary)
    }

    #[inline]
    fn add_summary(&mut self, summary: &Summary) -> Result<Option<Exits>> {
        self.context.fuel.charge(summary.cost)?;
        for set in summary.inside {
            match (set.filter(|_| !self.skips_inside), self.certainty) {
                (None, _) => {}
                (Some(set), Certainty::UntilEnd) => self.sets.push(set),
                (Some(set), _) => self.add_set(set),
            }
        }
        Ok(summary.exits)
    }

    #[cold]
    fn summarize(&mut self, frontier: Frontier, expr: Expr) -> &'c Summary {
        let (index, pause) = (self.index, self.pause);
        index.summary_alike(frontier, expr).unwrap_or_else(|| {
            MutexGuard::unlocked(self.tables, || pause(&mut || _ = index.summary(frontier, expr)));
            index.summary(frontier, expr)
        })
    }

    /// Adds the tokens that end where a lexeme does, and queues those that go on.
    #[inline]
    fn add_exits(&mut self, exits: Exits, points: &mut Points) -> Result<()> {
        if !exits.has_children || self.queue(exits.frontier, points)? {
            exits.tokens.into_iter().for_each(|set| self.add_set(set));
        }
        Ok(())
    }

    /// Queues the tokens that go on past `frontier` from `points`, unless the rules refuse those.
    #[inline]
    fn queue(&mut self, frontier: Frontier, points: &mut Points) -> Result<bool> {
        let chart = self.tables.as_mut();
        let id = chart.row_after(points, None, self.context)?;
        let row = chart.row(id);
        if row.has_threads() {
            let certainty =
                if self.certainty == Certainty::Full { row.certainty } else { Certainty::None };
            self.visits.insert((frontier, id, certainty));
        }
        Ok(row.has_threads() || row.accepts)
    }

    fn add_words(
        &mut self,
        frontier: Frontier,
        source @ (edge, _): (EdgeId, Origin),
        at: WordCursor,
    ) -> Result<()> {
        let mut waiting = SmallVec::<[(Frontier, WordCursor); 16]>::new();
        waiting.push((frontier, at));
        let (index, start) = (self.index, at);
        'nodes: while let Some((mut frontier, mut at)) = waiting.pop() {
            self.context.fuel.charge(1)?;
            // Most often one word is left, and the way to its end has no forks.
            while let Some((byte, next)) = self.chart().words(edge).0.lone_step(at) {
                self.context.fuel.charge(1)?;
                if at != start {
                    self.add_ending(frontier);
                }
                let Some(child) = index.child(frontier, byte) else { continue 'nodes };
                (frontier, at) = (child, next);
            }
            let (words, allowed) = self.tables.as_mut().words(edge);
            let mut ending = SmallVec::<[WordId; 4]>::new();
            if index.has_children(frontier) {
                words.children(at, allowed).for_each(|(byte, at)| {
                    if let Some(child) = index.child(frontier, byte) {
                        waiting.push((child, at));
                    }
                });
                words.ending(at, allowed).for_each(|word| ending.push(word));
            }
            if at != start
                && (ending.is_empty() || self.queue_after_words(frontier, source, &ending)?)
            {
                self.add_ending(frontier);
            }
        }
        Ok(())
    }

    fn queue_after_words(
        &mut self,
        frontier: Frontier,
        source: (EdgeId, Origin),
        words: &[WordId],
    ) -> Result<bool> {
        let mut points = Points::new();
        for &word in words {
            points.extend(self.tables.as_mut().after_word(source, word, None, self.context)?);
        }
        self.queue(frontier, &mut points)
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
        let without = |exits: Exits, closing| index.without(exits.frontier, closing);
        match exits.and_then(|exits| closings.into_iter().try_fold(exits, without)) {
            Some(exits) => self.add_exits(exits, &mut Points::from_slice(&[then])),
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
            let among = if self.skips_inside { u128::MAX } else { index.quoting_bytes(frontier) };
            for byte in chart.watched_bytes(edge, watch, among) {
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
