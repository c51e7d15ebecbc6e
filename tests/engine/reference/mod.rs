//! A slow matcher that shares no code with the engine: a plain Earley parser over bytes, which
//! finds a mask by trying every token.

mod expr;
mod network;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

pub use expr::{Expr, gbnf, lark};
use maskwright::{Token, TokenId};
pub use network::Network;
use network::{FIRST_TOKEN, Label};

/// What the reference knows of a model.
pub struct Tokens {
    pub all: Vec<Token>,
    pub stops: Vec<TokenId>,
    pub drops_leading_space: bool,
}

/// A state of the network, and the row where its rule began.
type Item = (usize, usize);

/// What may happen after some symbols, each time with the item that it leads to.
#[derive(Default)]
struct Row {
    scans: Vec<(RangeInclusive<u32>, Item)>,
    calls: Vec<(usize, Item)>,
    accepts: bool,
    /// The rows that have followed this one, by the items that they began with.
    next: RefCell<BTreeMap<Vec<Item>, Rc<Row>>>,
}

/// A place in a grammar. Every item in its rows can still be finished.
#[derive(Clone)]
pub struct Reference<'a> {
    language: Rc<Language<'a>>,
    rows: Vec<Rc<Row>>,
    is_at_start: bool,
    pub is_stopped: bool,
}

struct Language<'a> {
    network: &'a Network,
    tokens: &'a Tokens,
    /// The bytes that have a token of their own, and the special tokens.
    writable: BTreeSet<u32>,
    /// Whether each state has a way to the end of its rule.
    can_finish: Vec<bool>,
}

impl<'a> Language<'a> {
    fn new(network: &'a Network, tokens: &'a Tokens) -> Self {
        let symbol = |(id, token): (u32, &Token)| match token {
            Token::Text(text) => (text.len() == 1).then(|| text[0].into()),
            Token::Special(_) => Some(FIRST_TOKEN + id),
        };
        let writable: BTreeSet<u32> = (0..).zip(&tokens.all).filter_map(symbol).collect();
        let is_end = |state| network.ended_rule(state).is_some();
        let mut can_finish: Vec<bool> = (0..network.edges.len()).map(is_end).collect();
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for state in (0..can_finish.len()).rev() {
                let leads_on = |&(label, next): &(Label, usize)| {
                    can_finish[next]
                        && match label {
                            Label::Empty => true,
                            Label::Range(first, last) => {
                                writable.range(first..=last).next().is_some()
                            }
                            Label::Rule(rule) => can_finish[2 * rule],
                        }
                };
                if !can_finish[state] && network.edges[state].iter().any(leads_on) {
                    (can_finish[state], is_growing) = (true, true);
                }
            }
        }
        Self { network, tokens, writable, can_finish }
    }
}

impl Language<'_> {
    /// The row of `waiting` and of all that they predict or complete.
    fn row(&self, mut waiting: Vec<Item>, earlier: &[Rc<Row>]) -> Row {
        let (here, mut items, mut row) = (earlier.len(), BTreeSet::new(), Row::default());
        while let Some((state, origin)) = waiting.pop() {
            if !self.can_finish[state] || !items.insert((state, origin)) {
                continue;
            }
            for &(label, next) in &self.network.edges[state] {
                match label {
                    _ if !self.can_finish[next] => {}
                    Label::Empty => waiting.push((next, origin)),
                    Label::Range(first, last) => row.scans.push((first..=last, (next, origin))),
                    Label::Rule(rule) => {
                        row.calls.push((rule, (next, origin)));
                        waiting.push((2 * rule, here));
                        if items.contains(&(2 * rule + 1, here)) {
                            waiting.push((next, origin));
                        }
                    }
                }
            }
            if let Some(ended) = self.network.ended_rule(state) {
                let calls = &earlier.get(origin).map_or(&row, |row| row).calls;
                waiting.extend(calls.iter().filter(|call| call.0 == ended).map(|call| call.1));
            }
        }
        Row { accepts: items.contains(&(1, 0)), ..row }
    }
}

impl<'a> Reference<'a> {
    /// `None` if these tokens can write no output.
    pub fn new(network: &'a Network, tokens: &'a Tokens) -> Option<Self> {
        let language = Rc::new(Language::new(network, tokens));
        let rows = vec![Rc::new(language.row(vec![(0, 0)], &[]))];
        let has_output = language.can_finish[0];
        has_output.then_some(Self { language, rows, is_at_start: true, is_stopped: false })
    }

    fn last_row(&self) -> &Row {
        &self.rows[self.rows.len() - 1]
    }

    fn push_symbol(&mut self, symbol: u32) -> bool {
        let taken = self.last_row().scans.iter().filter(|(range, _)| range.contains(&symbol));
        let items: Vec<_> = taken.map(|&(_, item)| item).collect();
        if items.is_empty() || !self.language.writable.contains(&symbol) {
            return false;
        }
        let make = |items: &Vec<Item>| Rc::new(self.language.row(items.clone(), &self.rows));
        let row =
            Rc::clone(self.last_row().next.borrow_mut().entry(items).or_insert_with_key(make));
        self.rows.push(row);
        true
    }

    fn next_symbols(&self) -> BTreeSet<u32> {
        let symbols = self.last_row().scans.iter().flat_map(|(range, _)| range.clone());
        symbols.filter(|symbol| self.language.writable.contains(symbol)).collect()
    }

    pub fn can_stop(&self) -> bool {
        self.last_row().accepts
    }

    /// The place after `token`, if it is allowed.
    pub fn after(&self, token: TokenId) -> Option<Self> {
        let tokens = self.language.tokens;
        let mut next = Self { is_at_start: false, ..self.clone() };
        let is_allowed = match tokens.all.get(token as usize)? {
            _ if tokens.stops.contains(&token) => {
                next.is_stopped = true;
                self.can_stop()
            }
            _ if self.is_stopped => false,
            Token::Special(_) => next.push_symbol(FIRST_TOKEN + token),
            Token::Text(text) => {
                let drops =
                    self.is_at_start && tokens.drops_leading_space && text.starts_with(b" ");
                let mut bytes = text.iter().skip(drops.into());
                !text.is_empty() && bytes.all(|&byte| next.push_symbol(byte.into()))
            }
        };
        is_allowed.then_some(next)
    }

    pub fn allowed(&self) -> Vec<TokenId> {
        let all = 0..self.language.tokens.all.len() as TokenId;
        all.filter(|&token| self.after(token).is_some()).collect()
    }

    pub fn next_bytes(&self) -> Vec<u8> {
        let symbols = self.next_symbols().into_iter().filter(|_| !self.is_stopped);
        symbols.filter_map(|symbol| symbol.try_into().ok()).collect()
    }

    pub fn forced_bytes(&self) -> Vec<u8> {
        let (mut place, mut forced) = (self.clone(), Vec::new());
        while !place.can_stop()
            && let [symbol @ ..FIRST_TOKEN] = Vec::from_iter(place.next_symbols())[..]
        {
            place.push_symbol(symbol);
            forced.push(symbol as u8);
        }
        forced
    }
}
