//! llama.cpp's GBNF, and the EBNF that XGrammar extends it to.
//!
//! Line breaks mean nothing: a rule ends where the next `name ::=` starts.

mod macros;
mod options;

use hashbrown::HashMap;
use smallvec::SmallVec;

use self::options::Options;
use super::cfg::{Cfg, Expr, WORK_PER_ITEM, clean, is_name_char};
use super::reader::Reader;
use super::regex::{negate, scalar_range};
use crate::error::{Error, Result};
use crate::grammar::{Builder, RuleId};
use crate::limits::recurse;
use crate::regex::{CharSet, Pattern};

const ROOT: &str = "root";

/// Checks a grammar and adds the language of its `root` rule to `builder`.
pub(crate) fn lower(text: &str, builder: &mut Builder) -> Result<RuleId> {
    let text = clean(text);
    let mut parser = Parser {
        reader: Reader::new(&text),
        cfg: Cfg::new(),
        builder,
        names: HashMap::new(),
        definitions: Vec::new(),
    };
    let root = parser.grammar()?;
    parser.cfg.finish(root, builder)
}

/// A rule that has been used or defined.
struct Name {
    rule: Expr,
    first_offset: usize,
    is_defined: bool,
}

struct Definition<'a> {
    name: &'a str,
    offset: usize,
    rule: Expr,
    body: Expr,
    options: Option<Box<Options>>,
}

struct Parser<'a, 'b> {
    reader: Reader<'a>,
    cfg: Cfg,
    builder: &'b mut Builder,
    names: HashMap<&'a str, Name>,
    definitions: Vec<Definition<'a>>,
}

fn is_escapable(char: char) -> bool {
    char.is_ascii_punctuation()
}

/// What follows the first `]` that is not in the name of a capture.
fn after_options(mut text: &str) -> Option<&str> {
    loop {
        let (before, from_mark) = text.split_at(text.find([']', '"'])?);
        let mut chars = from_mark.chars();
        if chars.next() == Some(']') {
            return Some(chars.as_str());
        }
        let option = before.trim_end().strip_suffix('=').unwrap_or_default();
        let is_name = option.trim_end().ends_with("capture");
        while is_name
            && let char = chars.next()?
            && char != '"'
        {
            if char == '\\' {
                chars.next();
            }
        }
        text = chars.as_str();
    }
}

impl<'a> Parser<'a, '_> {
    fn grammar(&mut self) -> Result<Expr> {
        self.skip_blanks();
        while self.reader.peek().is_some() {
            self.definition()?;
        }
        let undefined = self.names.iter().filter(|(_, name)| !name.is_defined);
        if let Some((offset, name)) = undefined.map(|(text, name)| (name.first_offset, text)).min()
        {
            let defined = self.definitions.iter().map(|definition| definition.name);
            return Err(self.reader.undefined(name, offset, defined));
        }
        self.apply_options()?;
        let root = self.names.get(ROOT).map(|name| name.rule);
        root.ok_or_else(|| Error::grammar(format!("the grammar has no `{ROOT}` rule")))
    }

    fn definition(&mut self) -> Result<()> {
        let offset = self.reader.at;
        let name = self.name().ok_or_else(|| self.reader.expected("a rule's name"))?;
        self.skip_blanks();
        let options = if self.reader.eat("[") { Some(self.options(name)?) } else { None };
        self.skip_blanks();
        self.reader.expect("::=")?;
        let known = self.declare(name, offset);
        let rule = known.rule;
        if std::mem::replace(&mut known.is_defined, true) {
            return Err(self.reader.error_at(offset, format!("`{name}` is defined twice")));
        }
        let body = self.choice(0)?;
        if options.is_none() {
            self.cfg.define(rule, body);
        }
        self.definitions.push(Definition { name, offset, rule, body, options });
        Ok(self.builder.fuel.charge(WORK_PER_ITEM)?)
    }

    fn declare(&mut self, name: &'a str, first_offset: usize) -> &mut Name {
        let new = || Name { rule: self.cfg.declare(), first_offset, is_defined: false };
        self.names.entry(name).or_insert_with(new)
    }

    fn choice(&mut self, depth: usize) -> Result<Expr> {
        self.builder.check_nesting(depth)?;
        let mut options = SmallVec::<[Expr; 8]>::new();
        while options.is_empty() || self.reader.eat("|") {
            self.builder.fuel.charge(1)?;
            options.push(self.sequence(depth)?);
        }
        Ok(self.cfg.choice(options))
    }

    fn sequence(&mut self, depth: usize) -> Result<Expr> {
        let mut items = SmallVec::<[Expr; 8]>::new();
        self.skip_blanks();
        while let Some(mut item) = self.item(depth)? {
            self.builder.fuel.charge(WORK_PER_ITEM)?;
            self.skip_blanks();
            let mut depth = depth;
            while let Some((min, max)) = self.reader.repeat_bounds()? {
                depth += 1;
                self.builder.check_nesting(depth)?;
                self.builder.fuel.charge(WORK_PER_ITEM)?;
                item = self.cfg.repeat(item, min, max);
                self.skip_blanks();
            }
            items.push(item);
        }
        Ok(self.cfg.sequence(items))
    }

    /// The next item of a sequence, or `None` at its end.
    fn item(&mut self, depth: usize) -> Result<Option<Expr>> {
        let start = self.reader.at;
        Ok(Some(match self.reader.peek() {
            None | Some('|' | ')') => return Ok(None),
            Some('"') => self.cfg.literal(&self.reader.string(is_escapable)?, self.builder)?,
            Some('[') => {
                let class = self.class()?;
                self.cfg.pattern(class)
            }
            Some('.') => {
                self.reader.next_char();
                self.cfg.pattern(Pattern::any_char())
            }
            Some('(') => self.group(depth)?,
            Some('<' | '!') => {
                let is_negated = self.reader.eat("!");
                if self.reader.peek() != Some('<') {
                    return Err(self.reader.expected("a token after `!`"));
                }
                let mut tokens = self.reader.token_set()?;
                tokens.is_complement ^= is_negated;
                self.cfg.tokens_from(tokens, self.reader.origin(start))
            }
            Some(_) => {
                let name = self.name().ok_or_else(|| self.reader.expected("an item"))?;
                if let Some(expansion) = self.expand_macro(name, start)? {
                    expansion
                } else if self.is_at_assignment() {
                    self.reader.at = start;
                    return Ok(None);
                } else {
                    self.declare(name, start).rule
                }
            }
        }))
    }

    fn group(&mut self, depth: usize) -> Result<Expr> {
        let start = self.reader.at;
        self.reader.expect("(")?;
        // XGrammar's `(= ...)` is a hint about what follows a rule, and no part of its language.
        let is_hint = self.reader.eat("=");
        let inner = recurse(|| self.choice(depth + 1))?;
        if !self.reader.eat(")") {
            return Err(self.reader.error_at(start, "the group is never closed"));
        }
        Ok(if is_hint { Expr::EMPTY } else { inner })
    }

    fn class(&mut self) -> Result<Pattern> {
        let start = self.reader.at;
        self.reader.expect("[")?;
        let is_negated = self.reader.eat("^");
        let mut ranges = Vec::new();
        while !self.reader.eat("]") {
            if self.reader.peek().is_none() {
                return Err(self.reader.error_at(start, "the character class is never closed"));
            }
            self.builder.fuel.charge(1)?;
            let range_start = self.reader.at;
            let low = self.reader.code_point(is_escapable)?;
            let is_range = !self.reader.rest().starts_with("-]") && self.reader.eat("-");
            let high = if is_range { self.reader.code_point(is_escapable)? } else { low };
            self.reader.ordered(low, high, range_start)?;
            ranges.extend(scalar_range(low, high));
        }
        let set = CharSet::new(ranges);
        Ok(Pattern::class(if is_negated { negate(set) } else { set }))
    }

    /// A dot is part of a name only between other characters; elsewhere it is the wildcard.
    fn name(&mut self) -> Option<&'a str> {
        let start = self.reader.at;
        while !self.reader.take_while(is_name_char).is_empty()
            && self.reader.rest().strip_prefix('.').is_some_and(|s| s.starts_with(is_name_char))
        {
            self.reader.next_char();
        }
        Some(self.reader.since(start)).filter(|name| !name.is_empty())
    }

    /// Whether the name just read starts a definition.
    fn is_at_assignment(&mut self) -> bool {
        self.skip_blanks();
        let rest = self.reader.rest();
        let after_options = rest.strip_prefix('[').and_then(after_options);
        after_options.map_or(rest, str::trim_start).starts_with("::=")
    }

    fn skip_blanks(&mut self) {
        self.reader.take_while(char::is_whitespace);
        while self.reader.eat("#") {
            self.reader.skip_line();
            self.reader.take_while(char::is_whitespace);
        }
    }

    /// Reads a list with commas up to `close`, each member with `member`.
    fn list(&mut self, close: &str, mut member: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.skip_blanks();
        while !self.reader.eat(close) {
            self.builder.fuel.charge(WORK_PER_ITEM)?;
            member(self)?;
            self.skip_blanks();
            if !self.reader.eat(",") {
                return self.reader.expect(close);
            }
            self.skip_blanks();
        }
        Ok(())
    }

    /// Reads the `=` between a name and its value, if there is one.
    fn eat_equals(&mut self) -> bool {
        self.skip_blanks();
        let is_next = self.reader.eat("=");
        self.skip_blanks();
        is_next
    }
}
