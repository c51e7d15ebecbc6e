//! A grammar as a graph, by the textbook: counts are unrolled, and intersection and complement go
//! through the subset construction.

use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::utf8::Utf8Sequences;

use super::Expr;

/// The symbol of token 0. Those below it are bytes.
pub const FIRST_TOKEN: u32 = 256;
/// A grammar that takes more states than this is not worth waiting for.
const MOST_STATES: usize = 20_000;
const MOST_SUBSETS: usize = 500;

#[derive(Clone, Copy)]
pub enum Label {
    Empty,
    /// One symbol from the first to the last.
    Range(u32, u32),
    Rule(usize),
}

/// What symbols stand for a character.
#[derive(Clone, Copy)]
enum Spelling {
    CodePoint,
    Utf8,
    Json,
}

/// Rule `r` leads from state `2 * r` to state `2 * r + 1`.
pub struct Network {
    rules: usize,
    pub edges: Vec<Vec<(Label, usize)>>,
}

impl Network {
    /// `None` if the grammar is too large.
    pub fn new(rules: &[Expr]) -> Option<Self> {
        Self::spelled(rules, Spelling::Utf8)
    }

    fn spelled(rules: &[Expr], spelling: Spelling) -> Option<Self> {
        let mut network = Self { rules: rules.len(), edges: vec![Vec::new(); 2 * rules.len()] };
        for (rule, expr) in rules.iter().enumerate() {
            let end = network.add(2 * rule, expr, spelling)?;
            network.link(end, 2 * rule + 1);
        }
        Some(network)
    }

    /// The rule that ends in `state`, if one does.
    pub fn ended_rule(&self, state: usize) -> Option<usize> {
        (state < 2 * self.rules && state % 2 == 1).then_some(state / 2)
    }

    fn state(&mut self) -> usize {
        self.edges.push(Vec::new());
        self.edges.len() - 1
    }

    fn link(&mut self, from: usize, to: usize) {
        self.edges[from].push((Label::Empty, to));
    }

    /// A new state, which `label` leads to.
    fn after(&mut self, from: usize, label: Label) -> usize {
        let to = self.state();
        self.edges[from].push((label, to));
        to
    }

    /// A new state, which the strings of `expr` lead to. No new edge leaves it, or enters `from`.
    fn add(&mut self, from: usize, expr: &Expr, spelling: Spelling) -> Option<usize> {
        let (to, mut at) = (self.state(), from);
        match expr {
            _ if to > MOST_STATES => return None,
            Expr::Text(text) => {
                for char in text.chars() {
                    at = self.add(at, &Expr::Class(vec![char..=char]), spelling)?;
                }
                self.link(at, to);
            }
            Expr::Class(ranges) => {
                for range in ranges {
                    self.add_chars(from, to, *range.start() as u32, *range.end() as u32, spelling);
                }
            }
            Expr::Sequence(items) => {
                for item in items {
                    at = self.add(at, item, spelling)?;
                }
                self.link(at, to);
            }
            Expr::Choice(options) => {
                for option in options {
                    let end = self.add(from, option, spelling)?;
                    self.link(end, to);
                }
            }
            Expr::Repeat(item, min, max) => {
                for count in 0..max.unwrap_or(*min) {
                    if count >= *min {
                        self.link(at, to);
                    }
                    at = self.add(at, item, spelling)?;
                }
                if max.is_none() {
                    at = self.after(at, Label::Empty);
                    let again = self.add(at, item, spelling)?;
                    self.link(again, at);
                }
                self.link(at, to);
            }
            Expr::And(parts) => self.add_product(from, to, parts, true, spelling)?,
            Expr::Not(inner) => {
                self.add_product(from, to, std::slice::from_ref(inner), false, spelling)?
            }
            Expr::Rule(rule) => self.edges[from].push((Label::Rule(*rule), to)),
            Expr::Token(token) => {
                self.edges[from].push((Label::Range(FIRST_TOKEN + token, FIRST_TOKEN + token), to))
            }
            Expr::Escaped(inner) => return self.add(from, inner, Spelling::Json),
        }
        Some(to)
    }

    /// Adds the strings that every part matches, or that none does.
    fn add_product(
        &mut self,
        from: usize,
        to: usize,
        parts: &[Expr],
        must_match: bool,
        spelling: Spelling,
    ) -> Option<()> {
        let inner = Self::spelled(parts, Spelling::CodePoint)?;
        let start = inner.closure((0..parts.len()).map(|part| 2 * part).collect());
        let mut states = BTreeMap::from([(start.clone(), self.after(from, Label::Empty))]);
        let mut waiting = vec![start];
        while let Some(subset) = waiting.pop() {
            let state = states[&subset];
            if (0..parts.len()).all(|part| subset.contains(&(2 * part + 1)) == must_match) {
                self.link(state, to);
            }
            let ranges = || subset.iter().flat_map(|&state| inner.ranges(state));
            let cuts = ranges().flat_map(|(first, last, _)| [first, last + 1]);
            let cuts = Vec::from_iter(BTreeSet::from_iter(cuts.chain([0, 0x11_0000])));
            for cut in cuts.windows(2) {
                let taken = ranges().filter(|&(first, last, _)| (first..=last).contains(&cut[0]));
                let next = inner.closure(taken.map(|(_, _, next)| next).collect());
                let next = *states.entry(next).or_insert_with_key(|next| {
                    waiting.push(next.clone());
                    self.state()
                });
                self.add_chars(state, next, cut[0], cut[1] - 1, spelling);
            }
            if states.len() > MOST_SUBSETS {
                return None;
            }
        }
        Some(())
    }

    /// The edges of a state that take a symbol.
    fn ranges(&self, state: usize) -> impl Iterator<Item = (u32, u32, usize)> {
        self.edges[state].iter().filter_map(|&(label, next)| match label {
            Label::Range(first, last) => Some((first, last, next)),
            _ => None,
        })
    }

    fn closure(&self, mut waiting: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(state) = waiting.pop() {
            if reached.insert(state) {
                let links = self.edges[state].iter().filter(|edge| matches!(edge.0, Label::Empty));
                waiting.extend(links.map(|&(_, next)| next));
            }
        }
        reached
    }

    fn add_chars(&mut self, from: usize, to: usize, first: u32, last: u32, spelling: Spelling) {
        let within = |low: u32, high: u32| {
            Some((first.max(low), last.min(high))).filter(|(first, last)| first <= last)
        };
        match spelling {
            Spelling::CodePoint => self.edges[from].push((Label::Range(first, last), to)),
            Spelling::Utf8 => {
                let scalars = [within(0, 0xD7FF), within(0xE000, 0x10_FFFF)];
                for (first, last) in scalars.into_iter().flatten() {
                    let [first, last] = [first, last].map(|code| char::from_u32(code).unwrap());
                    for sequence in Utf8Sequences::new(first, last) {
                        let end = sequence.as_slice().iter().fold(from, |at, bytes| {
                            self.after(at, Label::Range(bytes.start.into(), bytes.end.into()))
                        });
                        self.link(end, to);
                    }
                }
            }
            Spelling::Json => {
                let plain = [within(0x20, 0x21), within(0x23, 0x5B), within(0x5D, 0x10_FFFF)];
                for (first, last) in plain.into_iter().flatten() {
                    self.add_chars(from, to, first, last, Spelling::Utf8);
                }
                for (char, letter) in "\"\\/\x08\x0C\n\r\t".chars().zip("\"\\/bfnrt".chars()) {
                    if (first..=last).contains(&char.into()) {
                        let end = self.after_ascii(from, &format!("\\{letter}"));
                        self.link(end, to);
                    }
                }
                for units in [within(0, 0xD7FF), within(0xE000, 0xFFFF)].into_iter().flatten() {
                    self.add_code_units(from, to, units);
                }
                if let Some((first, last)) = within(0x1_0000, 0x10_FFFF) {
                    for (high, low) in by_high_digit(first - 0x1_0000, last - 0x1_0000, 0x400) {
                        let between = self.state();
                        self.add_code_units(from, between, (0xD800 + high.0, 0xD800 + high.1));
                        self.add_code_units(between, to, (0xDC00 + low.0, 0xDC00 + low.1));
                    }
                }
            }
        }
    }

    fn after_ascii(&mut self, from: usize, text: &str) -> usize {
        text.bytes().fold(from, |at, byte| self.after(at, Label::Range(byte.into(), byte.into())))
    }

    fn add_code_units(&mut self, from: usize, to: usize, units: (u32, u32)) {
        let digits = self.after_ascii(from, "\\u");
        self.add_hex(digits, to, units, 4);
    }

    fn add_hex(&mut self, from: usize, to: usize, (first, last): (u32, u32), digits: u32) {
        let Some(others) = digits.checked_sub(1) else { return self.link(from, to) };
        for (high, low) in by_high_digit(first, last, 16_u32.pow(others)) {
            let between = self.state();
            for digit in "0123456789abcdefABCDEF".chars() {
                if (high.0..=high.1).contains(&digit.to_digit(16).unwrap()) {
                    self.edges[from].push((Label::Range(digit.into(), digit.into()), between));
                }
            }
            self.add_hex(between, to, low, others);
        }
    }
}

/// The numbers from `first` to `last`, as ranges of quotients by `unit` with their remainders.
fn by_high_digit(first: u32, last: u32, unit: u32) -> Vec<((u32, u32), (u32, u32))> {
    let mut blocks: Vec<((u32, u32), (u32, u32))> = Vec::new();
    for high in first / unit..=last / unit {
        let low = (first.saturating_sub(high * unit), (last - high * unit).min(unit - 1));
        match blocks.last_mut() {
            Some((highs, same)) if *same == low => highs.1 = high,
            _ => blocks.push(((high, high), low)),
        }
    }
    blocks
}
