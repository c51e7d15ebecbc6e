//! Walks the trie with one lexer state. A subtree is taken whole when its bytes all keep to one
//! lane of the lexer, so a string's 128,000 tokens cost a visit to the few that hold an escape.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::Index;
use crate::limits::recurse;
use crate::regex::{Expr, Lexer, Moves};
use crate::vocabulary::bytes_in;
use crate::vocabulary::trie::{Below, NodeId, Trie};

/// How many characters ahead a lane is followed, if it does not loop.
const LONGEST_RUN: u32 = 32;
/// Visiting this many nodes is one unit of work.
const NODES_PER_UNIT: usize = 16;

/// What a walk found. See [`Summary`](super::summary::Summary).
#[derive(Default)]
pub(super) struct Walk {
    /// Ranks of the trie's sorted tokens.
    pub(super) inside: Vec<Range<u32>>,
    /// In a graded walk, those ranks instead by the shortest ending that they leave the lexeme.
    pub(super) graded: IndexMap<Option<Arc<[u8]>>, Vec<Range<u32>>, DefaultHashBuilder>,
    pub(super) exits: Vec<NodeId>,
    pub(super) cost: usize,
}

/// Every text of these characters, up to this many, leaves the lexeme open.
#[derive(Clone, Copy, Default)]
struct Run {
    ascii: u128,
    leads: u64,
    chars: u32,
    /// In a graded walk, all such texts leave one ending, at this place.
    grade: usize,
}

impl Run {
    #[inline]
    fn covers(&self, below: &Below) -> bool {
        below.ascii & !self.ascii == 0
            && below.leads & !self.leads == 0
            && (1..=self.chars).contains(&below.chars)
    }
}

/// A lexer state that the walk has met.
#[derive(Clone, Copy)]
struct Met<'a> {
    expr: Expr,
    ascii: &'a Moves,
    high: Option<&'a Moves>,
    run: Option<Run>,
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
            visits: nodes.len(),
            most_cost: index.limits.step_work as usize,
        };
        let start = walker.meet(expr).ok()?;
        for &node in nodes {
            walker.descend(node, start, 0).ok()?;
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
        self.found.cost += ending.cost;
        let entry = self.found.graded.entry(ending.text);
        let grade = entry.index();
        entry.or_default();
        grade
    }

    /// Charges for a state as if it were new.
    fn moves(&mut self, expr: Expr, byte: u8) -> Result<&'a Moves, GaveUp> {
        let moves = self.lexer.moves(expr, byte);
        self.found.cost += 8 + moves.cost;
        let is_too_much = self.found.cost + self.visits / NODES_PER_UNIT > self.most_cost;
        if is_too_much || expr == Expr::UNDECIDED { Err(GaveUp) } else { Ok(moves) }
    }

    /// Follows the widest lane from a state for as long as it stays about as wide.
    fn run_from(&mut self, mut expr: Expr) -> Result<Run, GaveUp> {
        let mut run = Run { ascii: u128::MAX, leads: u64::MAX, ..Run::default() };
        while run.chars < LONGEST_RUN {
            self.moves(expr, 0)?;
            let Some(lane) = self.lexer.widest_lane(expr).filter(|lane| lane.next != Expr::EMPTY)
            else {
                break;
            };
            let ascii = run.ascii & lane.ascii;
            let grade =
                if GRADED { self.meet(lane.next).map(|state| self.met[state].grade)? } else { 0 };
            if run.chars > 0
                && (2 * ascii.count_ones() <= run.ascii.count_ones() || grade != run.grade)
            {
                break;
            }
            run = Run {
                ascii,
                grade,
                leads: run.leads & lane.leads,
                chars: if lane.next == expr { u32::MAX } else { run.chars + 1 },
            };
            expr = lane.next;
        }
        Ok(if run.chars == 0 { Run::default() } else { run })
    }

    #[inline]
    fn take(&mut self, ranks: Range<u32>, grade: usize) {
        let taken = if GRADED { &mut self.found.graded[grade] } else { &mut self.found.inside };
        match taken.last_mut() {
            Some(last) if last.end == ranks.start => last.end = ranks.end,
            _ if ranks.is_empty() => {}
            _ => taken.push(ranks),
        }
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
        let run = match met.run {
            Some(run) => run,
            // A lane is not worth following for a few tokens.
            None if below.end_rank - node.own_ranks().end < 8 => Run::default(),
            None => {
                let run = self.run_from(met.expr)?;
                *self.met[state].run.insert(run)
            }
        };
        if run.covers(below) {
            self.take(node.own_ranks().end..below.end_rank, run.grade);
            Ok(true)
        } else if depth % 32 == 31 {
            recurse(|| self.visit_children(id, state, depth + 1))
        } else {
            self.visit_children(id, state, depth + 1)
        }
    }

    fn visit_children(&mut self, id: NodeId, state: usize, depth: u32) -> Result<bool, GaveUp> {
        let node = self.trie.node(id);
        let Met { expr, ascii, high, .. } = self.met[state];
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
            let high = high.map_or_else(|| self.moves(expr, 0x80), Ok)?;
            self.met[state].high = Some(high);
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
                self.take(node.own_ranks(), grade);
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
