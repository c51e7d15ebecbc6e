//! The reference's own grammars, and their text in the formats that the engine reads.

use std::ops::RangeInclusive;

use maskwright::TokenId;

/// A language. A grammar is a list of these, its rules, and starts with the first.
#[derive(Clone, Debug)]
pub enum Expr {
    Text(String),
    Class(Vec<RangeInclusive<char>>),
    Sequence(Vec<Expr>),
    Choice(Vec<Expr>),
    Repeat(Box<Expr>, u32, Option<u32>),
    /// Its parts hold only text, as does that of `Not`.
    And(Vec<Expr>),
    Not(Box<Expr>),
    Rule(usize),
    Token(TokenId),
    /// Every way to spell its strings between JSON quotes.
    Escaped(Box<Expr>),
}

impl Expr {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn any_char() -> Self {
        Self::Class(vec!['\0'..=char::MAX])
    }

    pub fn repeat(self, min: u32, max: Option<u32>) -> Self {
        Self::Repeat(self.into(), min, max)
    }

    /// A lookahead sees all the rest of the output, so `And` and `Not` can only come last.
    pub fn regex(&self, is_last: bool) -> Option<String> {
        Some(match self {
            Self::Text(text) => format!("(?:{})", regex_syntax::escape(text)),
            Self::Class(ranges) => class(ranges, |char| format!(r"\u{{{:x}}}", char as u32)),
            Self::Sequence(items) => {
                let item =
                    |(at, item): (usize, &Self)| item.regex(is_last && at + 1 == items.len());
                format!("(?:{})", items.iter().enumerate().map(item).collect::<Option<String>>()?)
            }
            Self::Choice(options) => {
                format!("(?:{})", join(options, "|", |option| option.regex(is_last))?)
            }
            Self::Repeat(item, min, max) => {
                format!("(?:{}{})", item.regex(false)?, counts(*min, *max))
            }
            Self::And(parts) if is_last => {
                let condition = |part: &Self| Some(format!("(?={}$)", part.regex(true)?));
                format!("(?:{}{})", join(&parts[1..], "", condition)?, parts[0].regex(true)?)
            }
            Self::Not(inner) if is_last => format!(r"(?:(?!{}$)[\s\S]*)", inner.regex(true)?),
            _ => return None,
        })
    }

    fn lark(&self) -> Option<String> {
        Some(match self {
            Self::Class(_) => format!("/{}/", self.regex(false)?),
            Self::And(parts) => format!("({})", join(parts, " & ", Self::lark)?),
            Self::Not(inner) => format!("(~{})", inner.lark()?),
            _ => self.ebnf(Self::lark)?,
        })
    }

    fn gbnf(&self) -> Option<String> {
        match self {
            Self::Class(ranges) => Some(class(ranges, |char| format!(r"\U{:08x}", char as u32))),
            _ => self.ebnf(Self::gbnf),
        }
    }

    /// What Lark and GBNF write alike.
    fn ebnf(&self, write: fn(&Self) -> Option<String>) -> Option<String> {
        Some(match self {
            Self::Text(text) => serde_json::to_string(text).unwrap(),
            Self::Sequence(items) => format!("({})", join(items, " ", write)?),
            Self::Choice(options) => format!("({})", join(options, " | ", write)?),
            Self::Repeat(item, min, max) => format!("({}{})", write(item)?, counts(*min, *max)),
            Self::Rule(rule) => format!("r{rule}"),
            Self::Token(token) => format!("<[{token}]>"),
            _ => return None,
        })
    }
}

pub fn lark(rules: &[Expr]) -> Option<String> {
    let line = |(at, rule): (usize, &Expr)| Some(format!("r{at}: {}\n", rule.lark()?));
    Some(format!("start: r0\n{}", rules.iter().enumerate().map(line).collect::<Option<String>>()?))
}

pub fn gbnf(rules: &[Expr]) -> Option<String> {
    let line = |(at, rule): (usize, &Expr)| Some(format!("r{at} ::= {}\n", rule.gbnf()?));
    Some(format!(
        "root ::= r0\n{}",
        rules.iter().enumerate().map(line).collect::<Option<String>>()?
    ))
}

fn join(parts: &[Expr], between: &str, write: impl Fn(&Expr) -> Option<String>) -> Option<String> {
    Some(parts.iter().map(write).collect::<Option<Vec<_>>>()?.join(between))
}

fn class(ranges: &[RangeInclusive<char>], escape: fn(char) -> String) -> String {
    let write = |char: char| if char.is_ascii_alphanumeric() { char.into() } else { escape(char) };
    let range = |range: &RangeInclusive<char>| write(*range.start()) + "-" + &write(*range.end());
    format!("[{}]", ranges.iter().map(range).collect::<String>())
}

fn counts(min: u32, max: Option<u32>) -> String {
    format!("{{{min},{}}}", max.map_or(String::new(), |max| max.to_string()))
}
