//! Everything that the parser has learnt of one grammar, starting with its rules' states and edges.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::finish::Finishes;
use super::row::Rows;
use super::slices::Slices;
use super::thread::{EdgeId, NodeId, Origin, Point, Target, Thread};
use crate::error::Result;
use crate::grammar::{
    Certainty, Edges, Form, Label, Lexeme, RuleId, Seen, States, Step, Symbol, TokenRanges, WordId,
    WordSet, Words,
};
use crate::limits::Fuel;
use crate::regex::{Expr, Lexer};
use crate::vocabulary::Vocabulary;

/// A state is expanded once, however many rows hold it, so each is charged this fraction of that.
const EXPANSION_SHARING: usize = 16;

/// The tables start with room for about this many states, which is what a short output reaches.
pub(super) const FIRST_STATES: usize = 64;

/// What one call into the parser works with.
pub(crate) struct Context<'a> {
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) lexer: &'a Lexer,
    pub(crate) fuel: Fuel,
    /// The work that went into rows and large lexer states, which a sequence keeps alive.
    pub(crate) row_work: usize,
    /// The part of the work on finishes that the other states of a step need not share.
    pub(super) own_work: usize,
    /// Whether a rule has read the output.
    pub(crate) has_read: bool,
    /// Whether to step as a mask does, without reading the output.
    pub(super) is_blind: bool,
    /// Whether such a step has gone on from an uncertain row.
    pub(super) has_guessed: bool,
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(vocabulary: &'a Vocabulary, lexer: &'a Lexer, fuel: Fuel) -> Self {
        Self {
            vocabulary,
            lexer,
            fuel,
            row_work: 0,
            own_work: 0,
            has_read: false,
            is_blind: false,
            has_guessed: false,
        }
    }
}

/// It only grows; a grammar whose chart is too large gets a new one.
pub(crate) struct Chart {
    form: Arc<Form>,
    /// The rules that have been reached, each with its nodes in the order of its states.
    rules: Vec<(Box<dyn States>, Vec<NodeId>)>,
    rule_places: SmallVec<[(RuleId, u32); 4]>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    after_words: HashMap<(EdgeId, WordId), Followed>,
    /// Excluded values and unfinished escapes that threads refer to.
    pub(super) texts: IndexSet<Box<[u8]>, DefaultHashBuilder>,
    pub(super) rows: Rows,
    pub(super) states: Slices<Thread>,
    pub(crate) finishes: Finishes,
    /// An estimate of the bytes held outside the tables.
    pub(super) loose_bytes: usize,
}

struct Node {
    rule: u32,
    state: u32,
    expansion: Option<Expansion>,
}

#[derive(Clone)]
pub(super) struct Expansion {
    edges: Range<u32>,
    pub(super) accepts: bool,
    pub(super) certainty: Certainty,
    cost: u32,
}

impl Expansion {
    pub(super) fn edges(&self) -> impl Iterator<Item = EdgeId> + use<> {
        self.edges.clone().map(EdgeId)
    }
}

pub(super) struct Edge {
    pub(super) matches: Match,
    pub(super) from: NodeId,
    pub(super) label: Label,
    reads: bool,
    is_last: bool,
    followed: Option<Followed>,
}

/// Where an edge leads if the output is not read, and what it cost to find out.
type Followed = (Option<NodeId>, u32);

pub(super) enum Match {
    Regex { expr: Expr, most_tokens: Option<u32> },
    Guarded { expr: Expr, declared: Option<Arc<Words>>, seen: Seen },
    Words(Arc<Words>, Option<WordSet>),
    Tokens(TokenRanges),
    Call(NodeId),
}

impl Chart {
    pub(crate) fn new(form: Arc<Form>) -> Self {
        Self {
            form,
            rules: Vec::new(),
            rule_places: SmallVec::new(),
            nodes: Vec::with_capacity(2 * FIRST_STATES),
            edges: Vec::with_capacity(2 * FIRST_STATES),
            after_words: HashMap::new(),
            texts: IndexSet::default(),
            rows: Rows::new(),
            states: Slices::with_capacity(FIRST_STATES),
            finishes: Finishes::default(),
            loose_bytes: 0,
        }
    }

    pub(crate) fn memory_usage(&self) -> usize {
        // A rule's own table is reckoned at 128 bytes a state.
        self.nodes.capacity() * (size_of::<Node>() + 128)
            + self.edges.capacity() * size_of::<Edge>()
            + self.after_words.allocation_size()
            + self.rows.memory_usage()
            + self.states.memory_usage()
            + self.finishes.memory_usage()
            + self.loose_bytes
    }

    pub(super) fn start_point(&mut self) -> Point {
        Point { target: Target::Node(self.start_of(self.form.root)), origin: Origin::ROOT }
    }

    fn start_of(&mut self, rule: RuleId) -> NodeId {
        let place = match self.rule_places.binary_search_by_key(&rule, |&(rule, _)| rule) {
            Ok(found) => self.rule_places[found].1,
            Err(missing) => {
                self.rule_places.insert(missing, (rule, self.rules.len() as u32));
                self.rules.push((self.form.states(rule), Vec::with_capacity(FIRST_STATES)));
                self.rules.len() as u32 - 1
            }
        };
        self.node_for(place, 0)
    }

    fn node_for(&mut self, rule: u32, state: u32) -> NodeId {
        let known = &mut self.rules[rule as usize].1;
        while known.len() <= state as usize {
            self.nodes.push(Node { rule, state: known.len() as u32, expansion: None });
            known.push(NodeId(self.nodes.len() as u32 - 1));
        }
        known[state as usize]
    }

    /// The table of a node's rule, and the node's state in it.
    pub(super) fn rule_state(&mut self, node: NodeId) -> (&mut dyn States, u32) {
        let Node { rule, state, .. } = self.nodes[node.0 as usize];
        (&mut *self.rules[rule as usize].0, state)
    }

    #[inline]
    pub(super) fn edge(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge.0 as usize]
    }

    /// The words of an edge of words, and which of them are allowed.
    #[inline]
    pub(crate) fn words(&self, edge: EdgeId) -> (&Words, Option<&WordSet>) {
        let Match::Words(words, allowed) = &self.edge(edge).matches else {
            unreachable!("not an edge of words")
        };
        (words, allowed.as_ref())
    }

    /// The tokens of an edge of tokens.
    pub(crate) fn token_ranges(&self, edge: EdgeId) -> &TokenRanges {
        let Match::Tokens(ranges) = &self.edge(edge).matches else {
            unreachable!("not an edge of tokens")
        };
        ranges
    }

    pub(super) fn expand(&mut self, id: NodeId, context: &mut Context<'_>) -> Result<Expansion> {
        let Node { rule, state, ref expansion } = self.nodes[id.0 as usize];
        if let Some(expansion) = expansion {
            context.fuel.charge(expansion.cost as usize)?;
            return Ok(expansion.clone());
        }
        let (mut own_fuel, lexer) = (context.fuel.refilled(), context.lexer);
        let mut listed = Edges::new(context.vocabulary, lexer, &mut own_fuel);
        self.rules[rule as usize].0.edges(state, &mut listed)?;
        let Edges { list, accepts, certainty, .. } = listed;
        let cost = (1 + list.len() + own_fuel.spent() / EXPANSION_SHARING) as u32;
        context.fuel.charge(cost as usize)?;
        let first = self.edges.len() as u32;
        for edge in list {
            let matches = match edge.symbol {
                Symbol::Lexeme(lexeme) => self.prepare(lexeme, edge.most_tokens, lexer),
                Symbol::Call(start) => Match::Call(self.node_for(rule, start)),
                Symbol::CallRule(callee) => Match::Call(self.start_of(callee)),
            };
            let (label, reads, is_last) = (edge.label, edge.reads, edge.is_last);
            self.edges.push(Edge { matches, from: id, label, reads, is_last, followed: None });
        }
        self.loose_bytes += 8 * own_fuel.spent();
        let expansion =
            Expansion { edges: first..self.edges.len() as u32, accepts, certainty, cost };
        self.nodes[id.0 as usize].expansion = Some(expansion.clone());
        Ok(expansion)
    }

    fn prepare(&mut self, lexeme: Lexeme, most_tokens: Option<u32>, lexer: &Lexer) -> Match {
        match lexeme {
            Lexeme::Byte(byte) if byte.is_ascii() => {
                Match::Regex { expr: lexer.import_char(byte.into()), most_tokens }
            }
            Lexeme::Byte(byte) => Match::Words(Words::new([[byte]]), None),
            Lexeme::Pattern(expr) => Match::Regex { expr, most_tokens },
            Lexeme::Words(words, allowed) => {
                self.loose_bytes += 2 * allowed.as_ref().map_or(0, WordSet::memory_usage);
                Match::Words(words, allowed)
            }
            Lexeme::StringExcept { string, declared, seen } => {
                self.loose_bytes += 128 * (seen.len() + 1).ilog2() as usize;
                Match::Guarded { expr: string, declared, seen }
            }
            Lexeme::Tokens(ranges) => Match::Tokens(ranges),
        }
    }

    /// Where an edge leads, as far as that is known before it is matched.
    pub(super) fn target(
        &mut self,
        id: EdgeId,
        context: &mut Context<'_>,
    ) -> Result<Option<Target>> {
        if self.edge(id).reads {
            Ok(Some(Target::Reading(id)))
        } else {
            self.follow(id, None, None, context)
        }
    }

    /// The point after a word of an edge of words.
    pub(crate) fn after_word(
        &mut self,
        (edge, origin): (EdgeId, Origin),
        word: WordId,
        output: Option<&[u8]>,
        context: &mut Context<'_>,
    ) -> Result<Option<Point>> {
        Ok(self.follow(edge, Some(word), output, context)?.map(|target| Point { target, origin }))
    }

    pub(super) fn follow(
        &mut self,
        id: EdgeId,
        word: Option<WordId>,
        output: Option<&[u8]>,
        context: &mut Context<'_>,
    ) -> Result<Option<Target>> {
        let &Edge { from, label, reads, is_last, followed, .. } = self.edge(id);
        if is_last {
            return Ok(Some(Target::End));
        }
        let output = output.filter(|_| reads);
        context.has_read |= reads;
        let known = word.map_or(followed, |word| self.after_words.get(&(id, word)).copied());
        if let (Some((next, cost)), None) = (known, output) {
            context.fuel.charge(cost as usize)?;
            return Ok(next.map(Target::Node));
        }
        let Node { rule, state, .. } = self.nodes[from.0 as usize];
        let (before, vocabulary) = (context.fuel.spent(), context.vocabulary);
        let step =
            Step { label, word: word.unwrap_or(0), output, vocabulary, fuel: &mut context.fuel };
        let next = self.rules[rule as usize]
            .0
            .follow(state, step)?
            .map(|state| self.node_for(rule, state));
        let followed = (next, (context.fuel.spent() - before) as u32);
        match (word, output) {
            (_, Some(_)) => {}
            (Some(word), None) => _ = self.after_words.insert((id, word), followed),
            (None, None) => self.edges[id.0 as usize].followed = Some(followed),
        }
        Ok(next.map(Target::Node))
    }
}
