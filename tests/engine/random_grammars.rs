//! Random context-free grammars against their definition: the least sets of short strings that
//! satisfy the rules. The oracle shares nothing with the engine, so it checks the rewriting too.

use std::fmt::{self, Display};

use fastrand::Rng;
use maskwright::{Compiler, Grammar, Matcher, Token, TokenId, Vocabulary, VocabularyOptions};

const LONGEST: u32 = 6;
const RULES: usize = 4;

/// A string over `a` and `b`, a bit each below a leading 1. The empty string is 1.
type Text = u32;

/// A set of texts up to [`LONGEST`].
type Texts = u128;

const JUST_EMPTY: Texts = 1 << 1;

fn joined(head: Text, tail: Text) -> Option<Text> {
    (head.ilog2() + tail.ilog2() <= LONGEST).then(|| ((head - 1) << tail.ilog2()) + tail)
}

fn spelling(text: Text) -> String {
    (0..text.ilog2()).rev().map(|bit| if text >> bit & 1 == 0 { 'a' } else { 'b' }).collect()
}

fn product(heads: Texts, tails: Texts) -> Texts {
    let members = |texts: Texts| (1..Texts::BITS).filter(move |text| texts >> text & 1 == 1);
    let tails: Vec<_> = members(tails).collect();
    let all = members(heads).flat_map(|head| tails.iter().map_while(move |&t| joined(head, t)));
    all.fold(0, |texts, text| texts | 1 << text)
}

/// The short strings of a language, and the short starts of all its strings.
#[derive(Clone, Copy, Default, PartialEq)]
struct Language {
    whole: Texts,
    starts: Texts,
}

impl Language {
    const EMPTY: Self = Self { whole: JUST_EMPTY, starts: JUST_EMPTY };

    fn or(self, other: Self) -> Self {
        Self { whole: self.whole | other.whole, starts: self.starts | other.starts }
    }

    fn then(self, tail: Self) -> Self {
        let starts =
            if tail.starts == 0 { 0 } else { self.starts | product(self.whole, tail.starts) };
        Self { whole: product(self.whole, tail.whole), starts }
    }
}

enum Term {
    Literal(Text),
    Rule(usize),
    Sequence(Vec<Term>),
    Choice(Vec<Term>),
    Repeat(Box<Term>, u32, Option<u32>),
}

impl Term {
    fn choice(rng: &mut Rng, depth: u32) -> Self {
        // Many alternatives are laid out as a trie.
        if rng.u32(..25) == 0 {
            let shared = rng.usize(..RULES);
            let word = |rng: &mut Rng| Self::Literal(rng.u32(4..128));
            let option = |_| match rng.u32(..8) {
                0 => Self::Sequence(vec![word(rng), Self::Rule(rng.usize(..RULES))]),
                1 => Self::Sequence(vec![Self::Rule(shared), word(rng)]),
                _ => word(rng),
            };
            return Self::Choice((0..60).map(option).collect());
        }
        let count = rng.usize(1..=3);
        let sequence =
            |_| Self::Sequence((0..rng.usize(..=3)).map(|_| Self::item(rng, depth)).collect());
        Self::Choice((0..count).map(sequence).collect())
    }

    fn item(rng: &mut Rng, depth: u32) -> Self {
        match rng.u32(..if depth < 2 { 11 } else { 8 }) {
            0..4 => Self::Literal(rng.u32(2..8)),
            4..8 => Self::Rule(rng.usize(..RULES)),
            8 => Self::choice(rng, depth + 1),
            _ => {
                let min = rng.u32(..=2);
                let max = rng.bool().then(|| min + rng.u32(..=2));
                Self::Repeat(Box::new(Self::item(rng, depth + 1)), min, max)
            }
        }
    }

    fn language(&self, rules: &[Language]) -> Language {
        let of = |term: &Self| term.language(rules);
        match self {
            Self::Literal(text) => {
                let starts = (0..=text.ilog2()).fold(0, |all, cut| all | 1 << (text >> cut));
                Language { whole: 1 << text, starts }
            }
            Self::Rule(rule) => rules[*rule],
            Self::Sequence(items) => items.iter().map(of).fold(Language::EMPTY, Language::then),
            Self::Choice(options) => options.iter().map(of).fold(Language::default(), Language::or),
            Self::Repeat(item, min, max) => {
                let item = of(item);
                let times = |count| if count < *min { item } else { item.or(Language::EMPTY) };
                (0..max.unwrap_or(min + LONGEST)).map(times).fold(Language::EMPTY, Language::then)
            }
        }
    }
}

/// The same text is GBNF and Lark.
impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |terms: &[Self]| terms.iter().map(Self::to_string).collect::<Vec<_>>();
        match self {
            Self::Literal(text) => write!(f, "\"{}\"", spelling(*text)),
            Self::Rule(rule) => write!(f, "r{rule}"),
            Self::Sequence(items) => write!(f, "{}", all(items).join(" ")),
            Self::Choice(options) => write!(f, "({})", all(options).join(" | ")),
            Self::Repeat(item, min, None) => write!(f, "({item}){{{min},}}"),
            Self::Repeat(item, min, Some(max)) => write!(f, "({item}){{{min},{max}}}"),
        }
    }
}

fn solve(rules: &[Term]) -> Language {
    let mut known = vec![Language::default(); rules.len()];
    loop {
        let next: Vec<_> = rules.iter().map(|rule| rule.language(&known)).collect();
        if next == known {
            return known[0];
        }
        known = next;
    }
}

/// Each text of one to three letters is the token with that number, and 1 stops.
const TEXT_TOKENS: std::ops::Range<TokenId> = 2..16;
const STOP: TokenId = 1;

fn compiler() -> Compiler {
    let texts = TEXT_TOKENS.map(|text| Token::Text(spelling(text).into()));
    let tokens = [Token::Text(vec![]), Token::Special("<stop>".into())].into_iter().chain(texts);
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    Compiler::new(&Vocabulary::new(tokens, options).unwrap())
}

fn mask(matcher: &mut Matcher) -> u32 {
    let mut row = [0];
    matcher.fill_bitmask(&mut row).unwrap();
    row[0]
}

/// Checks the mask after `output`, and after each way to go on by letters.
fn check_masks(matcher: &mut Matcher, output: Text, language: Language, source: &str) {
    let (mask, place) = (mask(matcher), || format!("after `{}` in\n{source}", spelling(output)));
    assert_eq!(mask >> STOP & 1 == 1, language.whole >> output & 1 == 1, "stop {}", place());
    for (token, longer) in TEXT_TOKENS.map_while(|token| Some((token, joined(output, token)?))) {
        let is_allowed = mask >> token & 1 == 1;
        assert_eq!(
            is_allowed,
            language.starts >> longer & 1 == 1,
            "{} {}",
            spelling(token),
            place()
        );
        if is_allowed && token.ilog2() == 1 {
            assert!(matcher.accept(token).unwrap());
            check_masks(matcher, longer, language, source);
            matcher.rollback(1).unwrap();
        }
    }
}

/// The grammar for a seed, as its text and its language.
fn random_grammar(seed: u64) -> (String, maskwright::Result<Grammar>, Language) {
    let mut rng = Rng::with_seed(seed);
    let rules: Vec<_> = (0..RULES).map(|_| Term::choice(&mut rng, 0)).collect();
    let (start, assign, read): (_, _, fn(&str) -> _) =
        if rng.bool() { ("root", " ::=", Grammar::gbnf) } else { ("start", ":", Grammar::lark) };
    let lines = rules.iter().enumerate().map(|(rule, body)| format!("r{rule}{assign} {body}\n"));
    let source = format!("{start}{assign} r0\n{}", lines.collect::<String>());
    let grammar = read(&source);
    (source, grammar, solve(&rules))
}

#[test]
fn masks_follow_the_definition() {
    let compiler = compiler();
    for (source, grammar, language) in (0..600).map(random_grammar) {
        assert_eq!(grammar.is_ok(), language.starts != 0, "{source}");
        if let Ok(grammar) = grammar {
            let mut matcher = compiler.compile(&grammar).unwrap().matcher().unwrap();
            check_masks(&mut matcher, 1, language, &source);
        }
    }
}
