//! Walks the trie with one lexer state. A subtree is taken whole when its bytes all keep to one
//! lane of the lexer, so a string's 128,000 tokens cost a visit to the few that hold an escape.

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexMap;

use super::Index;
use super::token_set::Ranks;
use crate::limits::recurse;
use crate::regex::{Cover, Expr, Lexer, Moves, Question, Run};
use crate::vocabulary::trie::{NodeId, Trie};
use crate::vocabulary::{Chars, bytes_in};

/// Visiting this many nodes is one unit of work.
const NODES_PER_UNIT: usize = 16;

/// What a walk found. See [`Summary`](super::summary::Summary).
#[derive(Default)]
pub(super) struct Walk {
    pub(super) inside: Ranks,
    /// The short tokens that keep to this are inside too.
    pub(super) cover: Option<Cover>,
    /// In a graded walk, those tokens instead by the shortest ending that they leave the lexeme.
    pub(super) graded: IndexMap<Option<Arc<[u8]>>, Ranks, DefaultHashBuilder>,
    pub(super) exits: Vec<NodeId>,
    pub(super) cost: usize,
}

/// A lexer state that the walk has met.
#[derive(Clone, Copy)]
struct Met<'a> {
    expr: Expr,
    ascii: &'a Moves,
    high: Option<&'a Moves>,
    run: Option<(Run, usize)>,
    grade: usize,
}

struct Walker<'a, const GRADED: bool> {
    trie: &'a Trie,
    lexer: &'a Lexer,
    found: Walk,
    met: Vec<Met<'a>>,
    places: HashMap<Expr, usize>,
    /// The places of states lately met, by the low bits of their numbers.
    recent: [(Expr, usize); 64],
    /// The searches of the lexer that have been charged.
    paid: HashSet<Question>,
    visits: usize,
    most_cost: usize,
}

/// The walk cost too much, or reached a state that the lexer could not decide.
struct GaveUp;

impl Walk {
    pub(super) fn run<const GRADED: bool>(
        index: &Index,
        nodes: &[NodeId],
        expr: Expr,
    ) -> Option<Self> {
        let mut walker = Walker::<GRADED> {
            trie: index.trie(),
            lexer: &index.lexer,
            found: Self::default(),
            met: Vec::new(),
            places: HashMap::new(),
            recent: [(Expr::NOTHING, 0); 64],
            paid: HashSet::new(),
            visits: nodes.len(),
            most_cost: index.limits.step_work as usize,
        };
        let start = walker.meet(expr).ok()?;
        for &node in nodes {
            if !GRADED
                && node == Trie::ROOTS[0]
                && let Some(cover) = walker.cover(expr)
            {
                walker.follow_cover(node, start, &cover).ok()?;
            } else {
                walker.descend(node, start, 0).ok()?;
            }
        }
        Some(Self { cost: walker.found.cost + walker.visits / NODES_PER_UNIT, ..walker.found })
    }
}

impl<'a, const GRADED: bool> Walker<'a, GRADED> {
    #[inline]
    fn meet(&mut self, expr: Expr) -> Result<usize, GaveUp> {
        match self.recent[expr.number() as usize % 64] {
            (known, place) if known == expr => Ok(place),
            _ => self.look_up(expr),
        }
    }

    fn look_up(&mut self, expr: Expr) -> Result<usize, GaveUp> {
        let place = *self.places.entry(expr).or_insert(self.met.len());
        if place == self.met.len() {
            let ascii = self.moves(expr, 0)?;
            let grade = if GRADED { self.grade(expr) } else { 0 };
            self.met.push(Met { expr, ascii, high: None, run: None, grade });
        }
        self.recent[expr.number() as usize % 64] = (expr, place);
        Ok(place)
    }

    fn grade(&mut self, expr: Expr) -> usize {
        let ending = self.lexer.shortest_ending(expr);
        self.found.cost += ending.cost + ending.own_cost;
        let entry = self.found.graded.entry(ending.text);
        let grade = entry.index();
        entry.or_default();
        grade
    }

    /// Charges for a state as if it were new.
    fn moves(&mut self, expr: Expr, byte: u8) -> Result<&'a Moves, GaveUp> {
        let moves = self.lexer.moves(expr, byte);
        self.found.cost += 8 + moves.cost_beside(&mut self.paid);
        let is_too_much = self.found.cost + self.visits / NODES_PER_UNIT > self.most_cost;
        if is_too_much || expr == Expr::UNDECIDED { Err(GaveUp) } else { Ok(moves) }
    }

    /// A run from a state, and in a graded walk the one grade that all its texts leave.
    fn run_from(&mut self, expr: Expr) -> Result<(Run, usize), GaveUp> {
        let lexer = self.lexer;
        let (run, grade) = if !GRADED {
            (lexer.run(expr), 0)
        } else if let Some(next) = lexer.likeliest_next(expr) {
            let grade = self.meet(next).map(|state| self.met[state].grade)?;
            (
                lexer.explore(expr, |next| {
                    self.meet(next).is_ok_and(|state| self.met[state].grade == grade)
                }),
                grade,
            )
        } else {
            Default::default()
        };
        self.found.cost += run.cost as usize;
        // A token may stop inside a wide character, which leaves it a longer ending.
        let leads = if GRADED { 0 } else { run.chars.leads };
        Ok((Run { chars: Chars { leads, ..run.chars }, ..run }, grade))
    }

    fn cover(&mut self, start: Expr) -> Option<Cover> {
        let (cover, cost) = self.lexer.cover(start, self.trie.reach[0]);
        (self.found.cover, self.found.cost) = (cover, self.found.cost + cost);
        cover
    }

    /// Goes along a cover to where tokens turn off it, and walks on from there. The tokens are
    /// short, which bounds the depth.
    fn follow_cover(&mut self, id: NodeId, state: usize, cover: &Cover) -> Result<(), GaveUp> {
        for child in self.trie.node(id).children() {
            let byte = self.trie.node(child).byte;
            if cover.chars.may_hold(byte) {
                if self.trie.below(child).held().overlaps(cover.turns) {
                    self.visits += 1;
                    match self.moves_on(state, byte)?.next(byte) {
                        Expr::NOTHING => {}
                        next => self
                            .meet(next)
                            .and_then(|next| self.follow_cover(child, next, cover))?,
                    }
                }
            } else if cover.turns.may_hold(byte) {
                let moves = self.moves_on(state, byte)?;
                self.enter(child, moves, 0)?;
            }
        }
        Ok(())
    }

    /// The moves of a state that was met, on the half of the bytes that `byte` is in.
    #[inline]
    fn moves_on(&mut self, state: usize, byte: u8) -> Result<&'a Moves, GaveUp> {
        match self.met[state] {
            Met { ascii, .. } if byte.is_ascii() => Ok(ascii),
            Met { high: Some(high), .. } => Ok(high),
            Met { expr, .. } => {
                self.moves(expr, byte).inspect(|&high| self.met[state].high = Some(high))
            }
        }
    }

    #[inline]
    fn taken(&mut self, grade: usize) -> &mut Ranks {
        if GRADED { &mut self.found.graded[grade] } else { &mut self.found.inside }
    }

    /// Takes the tokens past a node that stay inside the lexeme, and tells whether all of them do.
    #[inline]
    fn descend(&mut self, id: NodeId, state: usize, depth: u32) -> Result<bool, GaveUp> {
        let node = self.trie.node(id);
        let met = &self.met[state];
        if node.ascii & met.ascii.live == 0 && node.high_children().is_empty() {
            return Ok(node.ascii == 0);
        }
        let below = self.trie.below(id);
        let (run, grade) = match met.run {
            Some(known) => known,
            // A run is not worth finding for a few tokens.
            None if below.end_rank - node.own_ranks().end < 8 => Default::default(),
            None => {
                let found = self.run_from(met.expr)?;
                *self.met[state].run.insert(found)
            }
        };
        let is_on_run = run.count > 0 && run.chars.includes(below.held());
        let ranks = node.own_ranks().end..below.end_rank;
        if is_on_run && u32::from(below.chars) <= run.count {
            self.taken(grade).add(ranks);
            Ok(true)
        } else if is_on_run && run.is_final {
            self.taken(grade).add_short(ranks, below.chars_before + run.count as u16);
            Ok(false)
        } else if depth % 32 == 31 {
            recurse(|| self.visit_children(id, state, depth + 1))
        } else {
            self.visit_children(id, state, depth + 1)
        }
    }

    fn visit_children(&mut self, id: NodeId, state: usize, depth: u32) -> Result<bool, GaveUp> {
        let node = self.trie.node(id);
        let ascii = self.met[state].ascii;
        let mut is_all_inside = node.ascii & !ascii.live == 0;
        if is_all_inside {
            for child in node.children().start..node.high_children().start {
                is_all_inside &= self.enter(child, ascii, depth)?;
            }
        } else {
            for byte in bytes_in(node.ascii & ascii.live) {
                self.enter(node.ascii_child(byte), ascii, depth)?;
            }
        }
        if !node.high_children().is_empty() {
            let high = self.moves_on(state, 0x80)?;
            if high.live == 0 {
                return Ok(false);
            }
            for child in node.high_children() {
                is_all_inside &= self.enter(child, high, depth)?;
            }
        }
        Ok(is_all_inside)
    }

    /// Steps into a node, and tells whether every token at it or past it is inside.
    #[inline]
    fn enter(&mut self, id: NodeId, moves: &Moves, depth: u32) -> Result<bool, GaveUp> {
        self.visits += 1;
        let node = self.trie.node(id);
        let is_all_inside = match moves.next(node.byte) {
            Expr::NOTHING => return Ok(false),
            Expr::UNDECIDED => return Err(GaveUp),
            Expr::EMPTY => false,
            next => {
                let grade =
                    if GRADED { self.meet(next).map(|state| self.met[state].grade)? } else { 0 };
                self.taken(grade).add(node.own_ranks());
                node.children().is_empty() || {
                    let state = self.meet(next)?;
                    self.descend(id, state, depth)?
                }
            }
        };
        if !is_all_inside && moves.ends_on(node.byte) {
            self.found.exits.push(id);
        }
        Ok(is_all_inside)
    }
}
