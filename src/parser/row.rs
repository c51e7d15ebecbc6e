//! Earley rows: from the points where lexemes have just ended to the lexemes that may start.

use std::ops::Range;

use smallvec::SmallVec;

use super::chart::{FIRST_STATES, Match};
use super::origins::{Origins, Returns};
use super::slices::Slices;
use super::thread::{EdgeId, NodeId, Origin, Point, Target, Thread, Threads, normalize};
use super::{Chart, Context, SmallSet};
use crate::error::Result;
use crate::grammar::Certainty;
use crate::regex::Expr;

pub(crate) type Points = SmallVec<[Point; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowId(u32);

#[derive(Clone, Default)]
pub(crate) struct Row {
    threads: Range<u32>,
    /// Whether the whole output may end here.
    pub(crate) accepts: bool,
    pub(crate) certainty: Certainty,
    /// Whether it was made without the output, though it depends on it.
    is_unread: bool,
    cost: u32,
}

impl Row {
    pub(crate) fn has_threads(&self) -> bool {
        !self.threads.is_empty()
    }
}

pub(super) struct Rows {
    /// The points that each row was made from.
    keys: Slices<Point>,
    rows: Vec<Row>,
    threads: Vec<Thread>,
    pub(super) origins: Origins,
}

impl Rows {
    pub(super) fn new() -> Self {
        let room = 2 * FIRST_STATES;
        let (rows, threads) = (Vec::with_capacity(room), Vec::with_capacity(2 * room));
        Self { keys: Slices::with_capacity(room), rows, threads, origins: Origins::new() }
    }

    pub(super) fn memory_usage(&self) -> usize {
        self.keys.memory_usage()
            + self.rows.capacity() * size_of::<Row>()
            + self.threads.capacity() * size_of::<Thread>()
            + self.origins.memory_usage()
    }
}

/// A row that is being made. Origins of its callees are relative until all are known.
#[derive(Default)]
struct Draft {
    row: Row,
    threads: Threads,
    callees: SmallSet<NodeId>,
    returns: Returns,
    has_read: bool,
}

impl Chart {
    #[inline]
    pub(crate) fn row(&self, id: RowId) -> &Row {
        &self.rows.rows[id.0 as usize]
    }

    #[inline]
    pub(crate) fn row_threads(&self, id: RowId) -> &[Thread] {
        let threads = &self.row(id).threads;
        &self.rows.threads[threads.start as usize..threads.end as usize]
    }

    /// The row that `points` open. `output` is all that has been written, unless a mask is asking.
    pub(crate) fn row_after(
        &mut self,
        points: &mut Points,
        output: Option<&[u8]>,
        context: &mut Context<'_>,
    ) -> Result<RowId> {
        for place in (0..points.len()).rev() {
            if let Target::Reading(edge) = points[place].target {
                match self.follow(edge, None, output, context)? {
                    Some(target) => points[place].target = target,
                    None => _ = points.swap_remove(place),
                }
            }
        }
        normalize(points);
        let id = match self.rows.keys.find(points) {
            Ok(known) if output.is_none() || !self.row(RowId(known)).is_unread => {
                context.fuel.charge(self.row(RowId(known)).cost as usize)?;
                RowId(known)
            }
            known => self.make_row(points, known.err(), output, context)?,
        };
        context.row_work += self.row(id).cost as usize;
        Ok(id)
    }

    #[inline(never)]
    fn make_row(
        &mut self,
        points: &[Point],
        hash: Option<u64>,
        output: Option<&[u8]>,
        context: &mut Context<'_>,
    ) -> Result<RowId> {
        let (before, mut draft) = (context.fuel.spent(), Draft::default());
        self.complete(points, output, &mut draft, context)?;
        let mut predicted = 0;
        while let Some(callee) = draft.callees.get(predicted) {
            self.open(callee, Origin::relative(predicted), &mut draft, context)?;
            predicted += 1;
        }
        if predicted > 0 {
            let origins = self
                .rows
                .origins
                .intern(draft.callees.as_slice(), std::mem::take(&mut draft.returns));
            for origin in draft.threads.iter_mut().map(Thread::origin_mut) {
                *origin = origin.member().map_or(*origin, |callee| origins[callee]);
            }
        }
        normalize(&mut draft.threads);
        let rows = &mut self.rows;
        let first = rows.threads.len() as u32;
        rows.threads.extend_from_slice(&draft.threads);
        let (threads, cost) =
            (first..rows.threads.len() as u32, (context.fuel.spent() - before) as u32);
        rows.rows.push(Row {
            threads,
            cost,
            is_unread: draft.has_read && output.is_none(),
            ..draft.row
        });
        Ok(RowId(match hash {
            Some(hash) if !draft.has_read || output.is_none() => rows.keys.insert(points, hash),
            _ => rows.keys.push(&[]),
        }))
    }

    /// Opens each point, and each that is returned to from one where its rule can end.
    fn complete(
        &mut self,
        points: &[Point],
        output: Option<&[u8]>,
        draft: &mut Draft,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let mut reached = SmallSet::default();
        points.iter().for_each(|&point| _ = reached.insert(point));
        for place in 0.. {
            let Some(Point { target, origin }) = reached.get(place) else { break };
            match target {
                Target::Node(node) => {
                    if self.open(node, origin, draft, context)? {
                        reached.insert(Point { target: Target::End, origin });
                    }
                }
                Target::Reading(edge) => {
                    draft.has_read = true;
                    if let Some(target) = self.follow(edge, None, output, context)? {
                        reached.insert(Point { target, origin });
                    }
                }
                Target::End => {
                    draft.row.accepts |= origin == Origin::ROOT;
                    let returns = self.rows.origins.returns(origin);
                    context.fuel.charge(1 + returns.len())?;
                    returns.for_each(|point| _ = reached.insert(point));
                }
            }
        }
        Ok(())
    }

    /// Adds a node's lexemes and calls to the row, and tells whether its rule can end there.
    fn open(
        &mut self,
        node: NodeId,
        origin: Origin,
        draft: &mut Draft,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let expansion = self.expand(node, context)?;
        draft.row.certainty = draft.row.certainty.min(expansion.certainty);
        for edge in expansion.edges() {
            if let Match::Call(callee) = self.edge(edge).matches {
                if let Some(target) = self.target(edge, context)? {
                    draft.returns.push((draft.callees.insert(callee), Point { target, origin }));
                }
            } else if let Some(thread) = self.thread_for(edge, origin, context)? {
                draft.threads.push(thread);
            }
        }
        Ok(expansion.accepts)
    }

    /// The thread that starts to match an edge's lexeme, if that can match anything.
    pub(super) fn thread_for(
        &mut self,
        edge: EdgeId,
        origin: Origin,
        context: &mut Context<'_>,
    ) -> Result<Option<Thread>> {
        if let Match::Words(words, allowed) = &self.edge(edge).matches {
            return Ok(words.root(allowed.as_ref()).map(|at| Thread::Words { edge, origin, at }));
        }
        let Some(target) = self.target(edge, context)? else { return Ok(None) };
        let then = Point { target, origin };
        Ok(match self.edge(edge).matches {
            Match::Regex { expr: Expr::NOTHING | Expr::EMPTY, .. }
            | Match::Words(..)
            | Match::Call(_) => None,
            Match::Regex { expr, most_tokens } => {
                Some(Thread::Regex { expr, then, tokens_left: most_tokens })
            }
            Match::Guarded { expr, .. } => Some(match self.first_watch(edge) {
                Some(watch) => Thread::Guarded { expr, then, edge, watch },
                None => Thread::Regex { expr, then, tokens_left: None },
            }),
            Match::Tokens(_) => Some(Thread::Tokens { edge, then }),
        })
    }
}
