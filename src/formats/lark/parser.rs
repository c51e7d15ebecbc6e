//! Reads definitions and their expressions. A definition ends with its line, unless a bracket is
//! open or the next line starts with `|`.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::{Definition, Options, Syntax, Term, TermId, is_terminal, lowering};
use crate::error::Result;
use crate::formats::cfg::{Cfg, Expr, WORK_PER_ITEM, is_name_char};
use crate::formats::reader::{Reader, ends_line};
use crate::formats::regex::{self, Flags};
use crate::grammar::Builder;
use crate::limits::recurse;
use crate::regex::Pattern;

pub(super) struct Parser<'a, 'b> {
    pub(super) reader: Reader<'a>,
    pub(super) cfg: Cfg,
    pub(super) builder: &'b mut Builder,
    pub(super) syntax: Syntax<'a>,
    /// The schemas lowered so far, by their text.
    pub(super) schemas: HashMap<&'a str, Expr>,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub(super) depth: usize,
    is_in_brackets: bool,
}

impl Level {
    pub(super) fn top(depth: usize) -> Self {
        Self { depth, is_in_brackets: false }
    }
}

impl<'a> Parser<'a, '_> {
    /// Reads a grammar up to `end`, or else to the end of the text, and lowers it.
    pub(super) fn grammar(&mut self, end: Option<char>, depth: usize) -> Result<Expr> {
        let (start, outer) = (self.reader.at, std::mem::take(&mut self.syntax));
        self.skip_lines();
        while self.reader.peek().is_some_and(|next| Some(next) != end) {
            if self.reader.peek() == Some('%') {
                self.directive(depth)?;
            } else {
                self.definition(depth)?;
            }
            self.skip_blanks();
            if self.reader.peek().is_some_and(|next| !ends_line(next) && Some(next) != end) {
                return Err(self.reader.expected("the end of the line"));
            }
            self.skip_lines();
        }
        let syntax = std::mem::replace(&mut self.syntax, outer);
        lowering::lower(&syntax, start, &self.reader, &mut self.cfg, self.builder)
    }

    fn definition(&mut self, depth: usize) -> Result<()> {
        // These marks shape Lark's tree, and leave the language as it is.
        self.reader.take_while(|char| char == '?' || char == '!');
        let start = self.reader.at;
        let name = self.name()?;
        self.skip_blanks();
        let options =
            if self.reader.eat("[") { self.options(name, start)? } else { Options::default() };
        self.skip_blanks();
        self.refuse_parameters()?;
        if self.reader.peek() == Some('.') {
            return Err(self.reader.unsupported(self.reader.at, "a priority"));
        }
        self.reader.expect(":")?;
        let body = self.choice(Level::top(depth))?;
        self.define(Definition { name, body, options }, start)
    }

    pub(super) fn define(&mut self, definition: Definition<'a>, start: usize) -> Result<()> {
        let name = definition.name;
        if self.syntax.names.insert(name, self.syntax.definitions.len()).is_some() {
            return Err(self.reader.error_at(start, format!("`{name}` is defined twice")));
        }
        self.syntax.definitions.push(definition);
        Ok(self.builder.fuel.charge(2 * WORK_PER_ITEM)?)
    }

    fn options(&mut self, rule: &str, start: usize) -> Result<Options> {
        if is_terminal(rule) {
            return Err(self.reader.error_at(start, "only a rule may have options"));
        }
        let mut options = Options::default();
        self.list("]", |parser| parser.option(rule, &mut options))?;
        if options.capture.marker_name.is_some() && options.marker.is_none() {
            return Err(self.reader.error_at(start, "`stop_capture` needs `stop` or `suffix`"));
        }
        Ok(options)
    }

    fn option(&mut self, rule: &str, options: &mut Options) -> Result<()> {
        let start = self.reader.at;
        let name = self.name()?;
        self.skip_blanks();
        let has_value = self.reader.eat("=");
        self.skip_blanks();
        match name {
            "lazy" if !has_value => options.is_lazy = true,
            "capture" if !has_value => options.capture.name = Some(rule.to_owned()),
            "capture" => options.capture.name = Some(self.string()?.into()),
            "stop_capture" => options.capture.marker_name = Some(self.string()?.into()),
            "stop" | "suffix" if options.marker.is_some() => {
                return Err(self.reader.error_at(start, "a rule may have one `stop` or `suffix`"));
            }
            // An empty marker leaves the rule to end with the output.
            "stop" | "suffix" if self.reader.eat("\"\"") => {}
            "stop" | "suffix" => {
                options.marker = Some(self.plain_atom()?);
                options.is_lazy = true;
                options.capture.hides_marker = name == "stop";
            }
            _ => return Err(self.reader.unsupported(start, &format!("the option `{name}`"))),
        }
        Ok(())
    }

    pub(super) fn choice(&mut self, level: Level) -> Result<TermId> {
        let (start, mut options) = (self.reader.at, Vec::new());
        loop {
            self.builder.fuel.charge(1)?;
            options.push(self.conjunction(level)?);
            if self.reader.eat("->") {
                self.skip_blanks();
                self.name()?;
            }
            let end = self.reader.at;
            self.skip_lines();
            if !self.reader.eat("|") {
                self.reader.at = end;
                return self.join(options, Term::Choice, start);
            }
        }
    }

    fn conjunction(&mut self, level: Level) -> Result<TermId> {
        let start = self.reader.at;
        let first = self.sequence(level)?;
        if self.reader.peek() != Some('&') {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.reader.eat("&") {
            parts.push(self.sequence(level)?);
        }
        self.add(Term::And(parts), start)
    }

    fn sequence(&mut self, level: Level) -> Result<TermId> {
        self.skip(level);
        let (start, mut items) = (self.reader.at, Vec::new());
        while self.reader.peek().is_some_and(|next| !"\r\n|&)]}".contains(next))
            && !self.reader.rest().starts_with("->")
        {
            items.push(self.item(level)?);
            self.skip(level);
        }
        self.join(items, Term::Sequence, start)
    }

    fn item(&mut self, mut level: Level) -> Result<TermId> {
        let start = self.reader.at;
        let mut item = self.atom(level)?;
        self.skip_blanks();
        while let Some((min, max)) = self.repeat_bounds()? {
            level.depth += 1;
            self.builder.check_nesting(level.depth)?;
            item = self.add(Term::Repeat { item, min, max }, start)?;
            self.skip_blanks();
        }
        Ok(item)
    }

    fn repeat_bounds(&mut self) -> Result<Option<(u32, u32)>> {
        self.refuse_parameters()?;
        let start = self.reader.at;
        let count = self.reader.rest().strip_prefix('~').map(|rest| rest.trim_start_matches(' '));
        if !count.is_some_and(|count| count.starts_with(|char: char| char.is_ascii_digit())) {
            return self.reader.repeat_bounds();
        }
        self.reader.expect("~")?;
        self.skip_blanks();
        let min = self.reader.number()?;
        self.skip_blanks();
        if !self.reader.eat("..") {
            return Ok(Some((min, min)));
        }
        self.skip_blanks();
        let max = self.reader.number()?;
        self.reader.ordered(min, max, start).map(Some)
    }

    fn refuse_parameters(&self) -> Result<()> {
        let rest = self.reader.rest();
        let in_braces = rest.strip_prefix('{').unwrap_or_default().trim_start();
        if rest.starts_with("::=") {
            Err(self.reader.unsupported(self.reader.at, "`::=`, which is GBNF and not Lark,"))
        } else if rest.starts_with("::") {
            Err(self.reader.unsupported(self.reader.at, "a rule parameter"))
        } else if in_braces.starts_with(|char: char| char.is_alphabetic() || "_\"/".contains(char))
        {
            Err(self.reader.unsupported(self.reader.at, "a template"))
        } else {
            Ok(())
        }
    }

    fn atom(&mut self, level: Level) -> Result<TermId> {
        self.builder.check_nesting(level.depth)?;
        let start = self.reader.at;
        let inner = Level { depth: level.depth + 1, ..level };
        let term = match self.reader.peek() {
            Some('(') => return self.group(")", inner),
            Some('[') => Term::Repeat { item: self.group("]", inner)?, min: 0, max: 1 },
            Some('~') => {
                self.reader.next_char();
                self.skip_blanks();
                Term::Not(recurse(|| self.atom(inner))?)
            }
            Some('<') => {
                let tokens = self.reader.token_set()?;
                Term::Embedded(self.cfg.tokens_from(tokens, self.reader.origin(start)))
            }
            Some('%') => recurse(|| self.embedded(inner.depth))?,
            Some('@') => return Err(self.reader.unsupported(start, "a named grammar (`@name`)")),
            _ => return self.plain_atom(),
        };
        self.add(term, start)
    }

    fn group(&mut self, close: &str, level: Level) -> Result<TermId> {
        self.builder.check_nesting(level.depth)?;
        let start = self.reader.at;
        self.reader.next_char();
        let inner = recurse(|| self.choice(Level { is_in_brackets: true, ..level }))?;
        self.skip_lines();
        if !self.reader.eat(close) {
            return Err(self.reader.error_at(start, "the group is never closed"));
        }
        Ok(inner)
    }

    /// A literal, a range, a regex or a name.
    fn plain_atom(&mut self) -> Result<TermId> {
        let start = self.reader.at;
        let text = match self.reader.peek() {
            Some('"') => self.literal()?,
            Some('/') => self.regex().map(|pattern| self.cfg.pattern(pattern))?,
            _ => {
                let name = self.name()?;
                return self.add(Term::Name(name), start);
            }
        };
        self.add(Term::Text(text), start)
    }

    fn literal(&mut self) -> Result<Expr> {
        let start = self.reader.at;
        let text = self.string()?;
        if self.reader.rest().strip_prefix('i').is_some_and(|rest| !rest.starts_with(is_name_char))
        {
            self.reader.next_char();
            let flags = Flags { ignore_case: true, ..Flags::default() };
            let pattern = regex::parse(&regex_syntax::escape(&text), flags, self.builder)?;
            return Ok(self.cfg.pattern(pattern));
        }
        self.skip_blanks();
        if !self.reader.eat("..") {
            return self.cfg.literal(&text, self.builder);
        }
        self.skip_blanks();
        let (Ok(low), Ok(high)) = (text.parse::<char>(), self.string()?.parse()) else {
            return Err(self.reader.error_at(start, "each end of a range must be one character"));
        };
        Ok(self.cfg.pattern(Pattern::ranges([self.reader.ordered(low, high, start)?])))
    }

    fn regex(&mut self) -> Result<Pattern> {
        self.reader.expect("/")?;
        let start = self.reader.at;
        self.reader.take_while(|char| char != '/' && char != '\\');
        while self.reader.eat("\\") {
            self.reader.next_char();
            self.reader.take_while(|char| char != '/' && char != '\\');
        }
        let text = self.reader.since(start);
        if !self.reader.eat("/") {
            return Err(self.reader.error_at(start - 1, "the regex is never closed"));
        }
        let flags_start = self.reader.at;
        let letters = self.reader.take_while(|char| char.is_ascii_lowercase());
        let flags = Flags::from_letters(letters, flags_start, &self.reader)?;
        regex::parse(text, flags, self.builder).map_err(|error| self.reader.relocate(error, start))
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let start = self.reader.at;
        let text = self.reader.string(|char| "\"\\/'".contains(char))?;
        if self.reader.since(start).contains('\n') {
            return Err(self.reader.error_at(start, "the string is not closed on its line"));
        }
        Ok(text)
    }

    pub(super) fn name(&mut self) -> Result<&'a str> {
        let start = self.reader.at;
        if !self.reader.peek().is_some_and(|char| char.is_ascii_alphabetic() || char == '_') {
            return Err(self.reader.expected("a name"));
        }
        // The hyphen of `name->alias` is not the name's.
        if self.reader.take_while(is_name_char).ends_with('-') && self.reader.peek() == Some('>') {
            self.reader.at -= 1;
        }
        Ok(self.reader.since(start))
    }

    /// Reads a list with commas up to `close`, each member with `member`.
    pub(super) fn list(
        &mut self,
        close: &str,
        mut member: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            self.builder.fuel.charge(1)?;
            self.skip_lines();
            member(self)?;
            self.skip_lines();
            if !self.reader.eat(",") {
                return self.reader.expect(close);
            }
        }
    }

    pub(super) fn add(&mut self, term: Term<'a>, start: usize) -> Result<TermId> {
        self.builder.fuel.charge(WORK_PER_ITEM)?;
        self.syntax.terms.push((term, start));
        Ok(self.syntax.terms.len() - 1)
    }

    fn join(
        &mut self,
        parts: Vec<TermId>,
        term: fn(Vec<TermId>) -> Term<'a>,
        start: usize,
    ) -> Result<TermId> {
        if let [only] = *parts { Ok(only) } else { self.add(term(parts), start) }
    }

    fn skip(&mut self, level: Level) {
        if level.is_in_brackets { self.skip_lines() } else { self.skip_blanks() }
    }

    /// Skips spaces and a comment, up to the end of the line. A backslash joins two lines.
    pub(super) fn skip_blanks(&mut self) {
        self.reader.skip_spaces();
        while self.reader.eat("\\\n") || self.reader.eat("\\\r") {
            self.reader.skip_spaces();
        }
        if self.reader.eat("#") || self.reader.eat("//") {
            self.reader.skip_line();
        }
    }

    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while !self.reader.take_while(ends_line).is_empty() {
            self.skip_blanks();
        }
    }
}
