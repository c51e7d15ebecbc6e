//! Random grammars over a few characters, so that their parts overlap.

use fastrand::Rng;
use maskwright::{Source, TokenId};

use crate::reference::{Expr, gbnf, lark};

/// The special token that grammars name.
pub const SPECIAL: TokenId = 1;

/// The characters that are drawn often, and then those at the borders of UTF-8 and of JSON.
const COMMON: &str = "aaaabbbc \"é";
const RARE: &str =
    "dz0\\/\n\0\x7F\u{80}ê\u{7FF}\u{800}€\u{D7FF}\u{E000}\u{FFFF}\u{10000}🌵\u{10FFFF}";

/// One language, for the reference and for the engine.
pub struct Case {
    pub rules: Vec<Expr>,
    pub sources: Vec<Source>,
    /// Text to start with. The rules need to agree with the sources only after it.
    pub opening: String,
}

impl Case {
    fn in_every_format(rules: Vec<Expr>) -> Self {
        let regex = rules[0].regex(true).map(Source::Regex);
        let sources = [regex, lark(&rules).map(Source::Lark), gbnf(&rules).map(Source::Gbnf)];
        Self { sources: sources.into_iter().flatten().collect(), rules, opening: String::new() }
    }

    /// Text that looks like an output, for tokens to be cut from.
    pub fn sample(&self, random: &mut Rng) -> String {
        self.sample_of(&self.rules[0], random)
    }

    fn sample_of(&self, expr: &Expr, random: &mut Rng) -> String {
        let (mut text, mut waiting) = (String::new(), vec![expr]);
        for _ in 0..300 {
            match waiting.pop() {
                None => break,
                Some(Expr::Text(own)) => text.push_str(own),
                Some(Expr::Class(ranges)) => {
                    let mut chars = (0..20).map(|_| char(random));
                    let member = chars.find(|char| ranges.iter().any(|range| range.contains(char)));
                    text.push(member.unwrap_or(*ranges[0].start()));
                }
                Some(Expr::Sequence(items)) => waiting.extend(items.iter().rev()),
                Some(Expr::Choice(parts) | Expr::And(parts)) => {
                    waiting.extend(random.choice(parts))
                }
                Some(Expr::Repeat(item, min, max)) => {
                    let count = random.u32(*min..=max.unwrap_or(min + 8));
                    waiting.extend((0..count).map(|_| &**item));
                }
                Some(Expr::Not(inner)) => waiting.push(inner),
                Some(Expr::Escaped(inner)) => {
                    for char in self.sample_of(inner, random).chars() {
                        if char < ' ' || "\"\\".contains(char) || random.u8(..6) == 0 {
                            let mut units = [0; 2];
                            let units = char.encode_utf16(&mut units).iter();
                            text.extend(units.map(|unit| format!("\\u{unit:04x}")));
                        } else {
                            text.push(char);
                        }
                    }
                }
                Some(Expr::Rule(rule)) => waiting.push(&self.rules[*rule]),
                Some(Expr::Token(_)) => {}
            }
        }
        text
    }
}

pub fn char(random: &mut Rng) -> char {
    let pool = if random.u8(..8) == 0 { RARE } else { COMMON };
    random.choice(Vec::from_iter(pool.chars())).unwrap()
}

pub fn word(random: &mut Rng, longest: usize) -> String {
    (0..random.usize(..=longest)).map(|_| char(random)).collect()
}

fn class(random: &mut Rng) -> Expr {
    match random.u8(..8) {
        0 | 1 => Expr::any_char(),
        2 => Expr::Class(vec!['a'..='z']),
        3 => Expr::Class(vec!['\0'..='!', '#'..=char::MAX]),
        4 => Expr::Class(vec!['a'..='b']),
        _ => Expr::Class(several(random, 1, 3, |random| {
            let (one, other) = (char(random), char(random));
            one.min(other)..=one.max(other)
        })),
    }
}

pub fn several<T>(
    random: &mut Rng,
    least: usize,
    most: usize,
    mut make: impl FnMut(&mut Rng) -> T,
) -> Vec<T> {
    (0..random.usize(least..=most)).map(|_| make(random)).collect()
}

/// Counts on both sides of every length that a token may have.
pub fn counts(random: &mut Rng) -> (u32, Option<u32>) {
    let scale = random.choice([1, 2, 3, 5, 9, 20, 45]).unwrap();
    let min = if random.bool() { random.u32(..2) } else { random.u32(..=scale) };
    let max = match random.u8(..6) {
        0 | 1 => None,
        2 => Some(min),
        _ => Some(min + random.u32(..=scale)),
    };
    (min, max)
}

fn repeated(item: Expr, random: &mut Rng) -> Expr {
    let (min, max) = counts(random);
    item.repeat(min, max)
}

/// Text, with intersection and complement if it `is_boolean`.
pub fn text(random: &mut Rng, depth: u32, is_boolean: bool) -> Expr {
    let part = |random: &mut Rng| text(random, depth - 1, is_boolean);
    let kinds = if is_boolean { 14 } else { 10 };
    match random.u8(..if depth == 0 { 4 } else { kinds }) {
        0 | 1 => Expr::Text(word(random, 3)),
        2 => class(random),
        3 => repeated(class(random), random),
        4..=6 => Expr::Sequence(several(random, 2, 3, part)),
        7 => Expr::Choice(several(random, 2, 3, part)),
        8 | 9 => repeated(part(random), random),
        10 => Expr::And(several(random, 2, 2, part)),
        11 => Expr::And(vec![part(random), repeated(Expr::any_char(), random)]),
        12 => Expr::And(vec![part(random), Expr::Not(part(random).into())]),
        _ => Expr::Not(part(random).into()),
    }
}

pub fn counted(random: &mut Rng) -> Case {
    let depth = random.u32(1..=3);
    let items = several(random, 1, 3, |random| text(random, depth, false));
    Case::in_every_format(vec![Expr::Sequence(items)])
}

pub fn boolean(random: &mut Rng) -> Case {
    let depth = random.u32(1..=3);
    let items = several(random, 1, 2, |random| text(random, depth, true));
    Case::in_every_format(vec![Expr::Sequence(items)])
}

/// A part of one of `rules` rules.
fn phrase(random: &mut Rng, depth: u32, rules: usize) -> Expr {
    let part = |random: &mut Rng| phrase(random, depth - 1, rules);
    match random.u8(..if depth == 0 { 32 } else { 44 }) {
        0..14 => Expr::Rule(random.usize(..rules)),
        14..26 => Expr::Text(word(random, 2)),
        26..30 => text(random, 1, false),
        30 => text(random, 1, true),
        31 => Expr::Token(SPECIAL),
        32..35 => Expr::Sequence(several(random, 2, 3, part)),
        35..37 => Expr::Choice(several(random, 2, 3, part)),
        37..42 => {
            let min = random.u32(..3);
            part(random).repeat(min, random.bool().then(|| min + random.u32(..4)))
        }
        42 => Expr::Sequence(vec![Expr::text("a"), part(random), Expr::text("b")]),
        // This many alternatives make a trie of words.
        _ => Expr::Choice(several(random, 50, 60, |random| match random.u8(..8) {
            0 => Expr::Sequence(vec![Expr::Text(word(random, 3)), phrase(random, 0, rules)]),
            _ => Expr::Text(word(random, 5)),
        })),
    }
}

pub fn context_free(random: &mut Rng) -> Case {
    let (count, depth) = (random.usize(1..=5), random.u32(..3));
    let option = |random: &mut Rng| {
        Expr::Sequence(several(random, 1, 4, |random| phrase(random, depth, count)))
    };
    let rule = |random: &mut Rng| {
        let mut options = several(random, 1, 3, option);
        options.extend((random.u8(..3) > 0).then(|| Expr::Text(word(random, 2))));
        Expr::Choice(options)
    };
    Case::in_every_format(several(random, count, count, rule))
}
