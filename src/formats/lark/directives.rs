//! Reads what starts with `%`: the statements, and the JSON and grammars that rules embed.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::parser::{Level, Parser};
use super::{Definition, Options, Term, common};
use crate::error::Result;
use crate::formats::cfg::{Expr, substrings};
use crate::formats::regex::{self, Flags};
use crate::formats::{JsonOptions, Whitespace, json_schema};

/// What `%llguidance` and `%grammar_options` set.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    allow_initial_skip: Option<bool>,
    ignore_once: Option<bool>,
    #[serde(default)]
    allow_invalid_utf8: bool,
    /// Tokens are forced only for a caller that asks for them.
    #[serde(rename = "no_forcing")]
    _no_forcing: Option<bool>,
}

/// What `%regex` takes.
#[derive(Deserialize)]
enum Substrings {
    #[serde(rename = "substring_chunks")]
    Chunks(Vec<String>),
    #[serde(rename = "substring_words")]
    Words(String),
    #[serde(rename = "substring_chars")]
    Chars(String),
}

/// llguidance's options at the root of a schema.
#[derive(Deserialize)]
struct GuidedSchema {
    #[serde(rename = "x-guidance")]
    guidance: Option<Guidance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Guidance {
    whitespace_flexible: Option<bool>,
    item_separator: Option<String>,
    key_separator: Option<String>,
    /// These two let llguidance enforce less than the schema says, which is never needed here.
    #[serde(rename = "coerce_one_of")]
    _coerce_one_of: Option<bool>,
    #[serde(rename = "lenient")]
    _lenient: Option<bool>,
}

impl Guidance {
    fn whitespace(self) -> Whitespace {
        if self.whitespace_flexible != Some(false) {
            return Whitespace::default();
        }
        Whitespace::Fixed {
            indent: None,
            item_separator: self.item_separator.unwrap_or_else(|| ",".to_owned()),
            key_separator: self.key_separator.unwrap_or_else(|| ":".to_owned()),
        }
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn directive(&mut self, depth: usize) -> Result<()> {
        let start = self.reader.at;
        match self.keyword()? {
            "ignore" => {
                let ignored = self.choice(Level::top(depth))?;
                self.syntax.ignored.push(ignored);
                Ok(())
            }
            "import" => self.import(),
            "llguidance" | "grammar_options" => self.settings(start),
            other => Err(self.reader.unsupported(start, &format!("`%{other}`"))),
        }
    }

    pub(super) fn embedded(&mut self, depth: usize) -> Result<Term<'a>> {
        let start = self.reader.at;
        match self.keyword()? {
            "json" => self.schema().map(Term::Embedded),
            "regex" => self.substrings().map(Term::Text),
            "lark" => {
                self.reader.expect("{")?;
                let nested = self.grammar(Some('}'), depth)?;
                self.reader.expect("}")?;
                Ok(Term::Embedded(nested))
            }
            other => Err(self.reader.unsupported(start, &format!("`%{other}`"))),
        }
    }

    fn keyword(&mut self) -> Result<&'a str> {
        self.reader.expect("%")?;
        let keyword = self.name()?;
        self.skip_blanks();
        Ok(keyword)
    }

    fn import(&mut self) -> Result<()> {
        let start = self.reader.at;
        if self.name().ok() != Some("common") {
            return Err(self.reader.unsupported(start, "an import from anywhere but `common`"));
        }
        self.skip_blanks();
        if self.reader.eat("(") {
            return self.list(")", Self::import_terminal);
        }
        self.reader.expect(".")?;
        self.import_terminal()
    }

    fn import_terminal(&mut self) -> Result<()> {
        let start = self.reader.at;
        let mut name = self.name()?;
        let Some((_, text)) = common::TERMINALS.iter().find(|(known, _)| *known == name) else {
            let known = common::TERMINALS.iter().map(|&(known, _)| known);
            return Err(self.reader.undefined(name, start, known));
        };
        self.skip_blanks();
        if self.reader.eat("->") {
            self.skip_blanks();
            name = self.name()?;
        }
        let text = self.cfg.pattern(regex::parse(text, Flags::default(), self.builder)?);
        let body = self.add(Term::Text(text), start)?;
        self.define(Definition { name, body, options: Options::default() }, start)
    }

    fn settings(&mut self, start: usize) -> Result<()> {
        let settings: Settings = self.json()?;
        if settings.allow_invalid_utf8 {
            return Err(self.reader.unsupported(start, "`allow_invalid_utf8`"));
        }
        let syntax = &mut self.syntax;
        syntax.ignores_once = settings.ignore_once.unwrap_or(syntax.ignores_once);
        syntax.bars_initial_skip =
            settings.allow_initial_skip.map_or(syntax.bars_initial_skip, |allows| !allows);
        Ok(())
    }

    fn schema(&mut self) -> Result<Expr> {
        let start = self.reader.at;
        self.json::<Box<RawValue>>()?;
        let text = self.reader.since(start);
        if let Some(&known) = self.schemas.get(text) {
            return Ok(known);
        }
        let mut options = JsonOptions::default();
        if text.contains("\"x-guidance\"") {
            self.reader.at = start;
            let guidance = self.json::<GuidedSchema>()?.guidance;
            options.whitespace = guidance.map(Guidance::whitespace).unwrap_or_default();
        }
        let rule = json_schema::lower(text, &options, self.builder)
            .map_err(|error| self.reader.relocate(error, start))?;
        Ok(*self.schemas.entry(text).or_insert(self.cfg.call(rule)))
    }

    fn substrings(&mut self) -> Result<Expr> {
        let source = self.json()?;
        let fuel = &mut self.builder.fuel;
        let pattern = match &source {
            Substrings::Chunks(chunks) => substrings(chunks.iter().map(String::as_str), fuel),
            Substrings::Words(text) => substrings(words(text), fuel),
            Substrings::Chars(text) => substrings(text.split_inclusive(|_| true), fuel),
        }?;
        Ok(self.cfg.pattern(pattern))
    }

    /// Reads one JSON value.
    fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.reader.rest()).into_iter();
        let value = values.next().ok_or_else(|| self.reader.expected("JSON"))?;
        let value = value.map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let line = self.reader.line_start(self.reader.at, error.line());
            self.reader
                .error_at(line + error.column().saturating_sub(1), format!("bad JSON: {cause}"))
        })?;
        self.reader.at += values.byte_offset();
        Ok(value)
    }
}

/// Splits text into runs of word characters, of whitespace, and of anything else.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    let kind = |char: char| (char.is_alphanumeric() || char == '_', char.is_whitespace());
    std::iter::from_fn(move || {
        let first = kind(text.chars().next()?);
        let (word, rest) =
            text.split_at(text.find(|char| kind(char) != first).unwrap_or(text.len()));
        text = rest;
        Some(word)
    })
}
