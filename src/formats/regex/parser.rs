//! The structure of a regex: alternatives, groups, flags, quantifiers and assertions.

use super::Flags;
use super::class::{self, Named};
use super::escape::Escape;
use super::tree::{Kind, NodeId, Side, Tree};
use crate::error::{Error, LimitError};
use crate::formats::reader::Reader;
use crate::grammar::Builder;
use crate::limits::recurse;
use crate::regex::{Pattern, UNBOUNDED};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// What Python, ECMA-262 and Rust users write.
    Common,
    /// ECMA-262, as schema validators run it.
    Schema(Reading),
}

/// How to take a construct on which ECMA-262 and `jsonschema-rs` disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// It matches where both say so.
    Narrow,
    /// It matches where either says so.
    Wide,
}

/// Why parsing stopped, and at which byte.
#[derive(Debug)]
pub(super) enum Fault {
    Malformed(usize, String),
    Unsupported(usize, String),
    Limit(Error),
}

impl Fault {
    pub(super) fn malformed(at: usize, message: impl Into<String>) -> Self {
        Self::Malformed(at, message.into())
    }

    pub(super) fn unsupported(at: usize, what: &str) -> Self {
        Self::Unsupported(at, format!("{what} cannot be enforced"))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Limit(error)
    }
}

impl From<LimitError> for Fault {
    fn from(error: LimitError) -> Self {
        Self::Limit(error.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, Fault>;

pub(super) struct Parsed {
    pub(super) tree: Tree,
    pub(super) root: NodeId,
    /// Whether the other [`Reading`] gives another tree.
    pub(super) is_disputed: bool,
}

pub(super) fn parse(
    text: &str,
    flags: Flags,
    dialect: Dialect,
    builder: &mut Builder,
) -> Result<Parsed> {
    builder.fuel.charge(text.len() * Pattern::TEXT_WORK)?;
    let scope = Scope { flags, dialect, is_ascii: false, depth: 0 };
    let reader = Reader::new(text);
    let mut parser = Parser { reader, scope, builder, tree: Tree::default(), is_disputed: false };
    let root = parser.alternatives()?;
    if parser.reader.at < text.len() {
        return Err(Fault::malformed(parser.reader.at, "`)` closes no group"));
    }
    Ok(Parsed { tree: parser.tree, root, is_disputed: parser.is_disputed })
}

/// What holds until the end of the current group.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) flags: Flags,
    pub(super) dialect: Dialect,
    /// Whether `\s` and case folding keep to ASCII.
    pub(super) is_ascii: bool,
    pub(super) depth: usize,
}

pub(super) struct Parser<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) scope: Scope,
    pub(super) builder: &'a mut Builder,
    tree: Tree,
    is_disputed: bool,
}

enum Atom {
    Char(char),
    Node(NodeId),
    /// A group like `(?i)`, which matches nothing itself.
    Flags,
}

const LOOKS: [(&str, Side, bool); 4] = [
    ("?=", Side::Ahead, false),
    ("?!", Side::Ahead, true),
    ("?<=", Side::Behind, false),
    ("?<!", Side::Behind, true),
];

impl Parser<'_> {
    pub(super) fn is_schema(&self) -> bool {
        self.scope.dialect != Dialect::Common
    }

    /// The reading to take of a disputed construct, in a schema.
    fn dispute(&mut self) -> Option<Reading> {
        let Dialect::Schema(reading) = self.scope.dialect else { return None };
        self.is_disputed = true;
        Some(reading)
    }

    fn add(&mut self, kind: Kind) -> Result<NodeId> {
        self.builder.fuel.charge(Tree::NODE_WORK)?;
        Ok(self.tree.add(kind))
    }

    fn alternatives(&mut self) -> Result<NodeId> {
        let first = self.sequence()?;
        if !self.reader.rest().starts_with('|') {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.reader.eat("|") {
            branches.push(self.sequence()?);
        }
        self.add(Kind::Or(branches))
    }

    fn sequence(&mut self) -> Result<NodeId> {
        let (mut items, mut literal) = (Vec::new(), String::new());
        loop {
            self.skip_comments()?;
            if self.reader.rest().is_empty() || self.reader.rest().starts_with(['|', ')']) {
                self.flush(&mut literal, &mut items)?;
                return self.add(Kind::Concat(items));
            }
            let (mut node, counts) = match self.atom()? {
                Atom::Flags => continue,
                Atom::Node(node) => (node, self.quantifier()?),
                Atom::Char(single) => match self.quantifier()? {
                    None => {
                        literal.push(single);
                        continue;
                    }
                    counts => (self.add(Kind::Leaf(Pattern::ranges([(single, single)])))?, counts),
                },
            };
            if let Some((min, max)) = counts {
                node = self.add(Kind::Repeat { body: node, min, max })?;
                // Rust reads `a{2}{3}` as `(a{2}){3}`.
                if let Some((min, max)) = self.quantifier()? {
                    node = self.add(Kind::Repeat { body: node, min, max })?;
                }
            }
            self.flush(&mut literal, &mut items)?;
            items.push(node);
        }
    }

    fn flush(&mut self, literal: &mut String, items: &mut Vec<NodeId>) -> Result<()> {
        if !literal.is_empty() {
            items.push(self.add(Kind::Leaf(Pattern::text(literal)))?);
            literal.clear();
        }
        Ok(())
    }

    fn skip_comments(&mut self) -> Result<()> {
        loop {
            if self.scope.flags.verbose {
                self.reader.take_while(|next| next.is_ascii() && next.is_whitespace());
                if self.reader.eat("#") {
                    self.reader.take_while(|next| next != '\n');
                    continue;
                }
            }
            let start = self.reader.at;
            if !self.reader.eat("(?#") {
                return Ok(());
            }
            self.reader.take_while(|next| next != ')');
            if !self.reader.eat(")") {
                return Err(Fault::malformed(start, "this comment is never closed"));
            }
        }
    }

    fn atom(&mut self) -> Result<Atom> {
        let start = self.reader.at;
        if self.counts()?.is_some() {
            let quantifier = self.reader.since(start);
            return Err(Fault::malformed(start, format!("`{quantifier}` has nothing to repeat")));
        }
        let node = match self.reader.next_char().expect("the caller saw a character") {
            '(' => return self.group(start),
            '^' => self.line_anchor(Side::Behind)?,
            '$' => self.line_anchor(Side::Ahead)?,
            '.' => {
                let dot = self.dot();
                self.add(Kind::Leaf(dot))?
            }
            '[' => {
                let set = self.class(start)?;
                self.add(Kind::Leaf(Pattern::class(set)))?
            }
            '\\' if self.reader.eat("A") => self.add(Kind::Anchor(Side::Behind))?,
            '\\' if self.reader.eat("z") || self.reader.eat("Z") => {
                self.add(Kind::Anchor(Side::Ahead))?
            }
            '\\' if self.reader.rest().starts_with("b{start")
                || self.reader.rest().starts_with("b{end") =>
            {
                return Err(Fault::unsupported(start, "a word boundary with a name"));
            }
            '\\' if self.reader.eat("b") => self.word_boundary(true)?,
            '\\' if self.reader.eat("B") => self.word_boundary(false)?,
            '\\' if self.is_schema() && self.reader.rest().starts_with(['<', '>']) => {
                let what = r"`\<` or `\>`, which is a word boundary to some validators only,";
                return Err(Fault::unsupported(start, what));
            }
            '\\' => match self.escape(start, false)? {
                Escape::Set(set) => self.add(Kind::Leaf(set))?,
                Escape::Code(code) => match char::from_u32(code) {
                    Some(single) => return self.literal(single),
                    None => self.add(Kind::Leaf(Pattern::nothing()))?,
                },
            },
            single => return self.literal(single),
        };
        Ok(Atom::Node(node))
    }

    fn literal(&mut self, single: char) -> Result<Atom> {
        if self.scope.flags.ignore_case {
            let cases = self.fold(class::set_of([(single, single)]))?;
            if cases.literal().is_none() {
                return self.add(Kind::Leaf(Pattern::class(cases))).map(Atom::Node);
            }
        }
        Ok(Atom::Char(single))
    }

    fn dot(&mut self) -> Pattern {
        // `jsonschema-rs` ignores the `s` flag.
        if self.scope.flags.dot_all && self.dispute() != Some(Reading::Narrow) {
            return Pattern::any_char();
        }
        if self.is_schema() { Named::EcmaLineEnd } else { Named::Newline }.pattern(true)
    }

    fn line_anchor(&mut self, side: Side) -> Result<NodeId> {
        if !self.scope.flags.multi_line {
            return self.add(Kind::Anchor(side));
        }
        let is_wide = self.dispute() == Some(Reading::Wide);
        let line_end = if is_wide { Named::EcmaLineEnd } else { Named::Newline };
        let body = self.add(Kind::Leaf(line_end.pattern(true)))?;
        self.add(Kind::Look { side, body, is_negated: true })
    }

    fn word_boundary(&mut self, is_boundary: bool) -> Result<NodeId> {
        let ascii = self.boundary_of(Named::Word, is_boundary)?;
        let Some(reading) = self.dispute() else { return Ok(ascii) };
        // To `jsonschema-rs`, letters of any script make a word.
        let both = vec![ascii, self.boundary_of(Named::UnicodeWord, is_boundary)?];
        self.add(if reading == Reading::Narrow { Kind::Concat(both) } else { Kind::Or(both) })
    }

    fn boundary_of(&mut self, word: Named, is_boundary: bool) -> Result<NodeId> {
        let body = self.add(Kind::Leaf(word.pattern(false)))?;
        let mut case = |is_word_behind: bool| {
            let look = |side, is_word: bool| Kind::Look { side, body, is_negated: !is_word };
            let behind = self.add(look(Side::Behind, is_word_behind))?;
            let ahead = self.add(look(Side::Ahead, is_word_behind != is_boundary))?;
            self.add(Kind::Concat(vec![behind, ahead]))
        };
        let cases = vec![case(true)?, case(false)?];
        self.add(Kind::Or(cases))
    }

    /// A quantifier's least and greatest count, if one comes next.
    fn quantifier(&mut self) -> Result<Option<(u32, u32)>> {
        self.skip_comments()?;
        let counts = self.counts()?;
        // Laziness changes which match is found, not whether one is.
        if counts.is_some() && !self.reader.eat("?") && self.reader.rest().starts_with('+') {
            return Err(Fault::unsupported(self.reader.at, "a possessive quantifier"));
        }
        Ok(counts)
    }

    fn counts(&mut self) -> Result<Option<(u32, u32)>> {
        let start = self.reader.at;
        let counts = match self.reader.next_char() {
            Some('*') => Some((0, UNBOUNDED)),
            Some('+') => Some((1, UNBOUNDED)),
            Some('?') => Some((0, 1)),
            Some('{') => self.braces(start)?,
            _ => None,
        };
        if counts.is_none() {
            self.reader.at = start;
        }
        Ok(counts)
    }

    /// What follows `{`. A brace that starts no count is plain text.
    fn braces(&mut self, start: usize) -> Result<Option<(u32, u32)>> {
        let inside = self.reader.take_while(|next| matches!(next, '0'..='9' | ',' | ' '));
        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
        let (min, max) = (min.trim(), max.trim());
        let are_numbers = !min.contains(' ') && !max.contains([' ', ',']);
        if !self.reader.eat("}") || !are_numbers || (min.is_empty() && max.is_empty()) {
            return Ok(None);
        }
        let count = |digits: &str, default| match digits.parse() {
            _ if digits.is_empty() => Ok(default),
            Ok(count) if count < UNBOUNDED => Ok(count),
            _ => Err(Fault::unsupported(start, &format!("a count above {}", UNBOUNDED - 1))),
        };
        let (min, max) = (count(min, 0)?, count(max, UNBOUNDED)?);
        if min > max {
            return Err(Fault::malformed(start, format!("the count {min} is above {max}")));
        }
        Ok(Some((min, max)))
    }

    /// What follows `(`.
    fn group(&mut self, start: usize) -> Result<Atom> {
        let outer = self.scope;
        let look = LOOKS.into_iter().find(|(opening, ..)| self.reader.eat(opening));
        if look.is_none() && self.reader.eat("?") && !self.extension(start)? {
            return Ok(Atom::Flags);
        }
        if let (Some((.., true)), Dialect::Schema(reading)) = (look, &mut self.scope.dialect) {
            *reading = if *reading == Reading::Narrow { Reading::Wide } else { Reading::Narrow };
        }
        self.scope.depth += 1;
        self.builder.check_nesting(self.scope.depth)?;
        let body = recurse(|| self.alternatives())?;
        self.scope = outer;
        if !self.reader.eat(")") {
            return Err(Fault::malformed(start, "this group is never closed"));
        }
        Ok(Atom::Node(match look {
            Some((_, side, is_negated)) => self.add(Kind::Look { side, body, is_negated })?,
            None => body,
        }))
    }

    /// What follows `(?`: a name or flags. Says whether a group's body comes next.
    fn extension(&mut self, start: usize) -> Result<bool> {
        if self.reader.eat("<") || self.reader.eat("P<") {
            let name =
                self.reader.take_while(|next| next.is_alphanumeric() || "_$.[]".contains(next));
            if name.is_empty() || !self.reader.eat(">") {
                return Err(Fault::malformed(start, "this group's name is malformed"));
            }
            return Ok(true);
        }
        let refused = match self.reader.rest().as_bytes() {
            [b'P', b'=', ..] => "a backreference",
            [b'>', ..] => "an atomic group",
            [b'(', ..] => "a conditional group",
            [b'R' | b'&' | b'0'..=b'9', ..] | [b'P', b'>', ..] => "a recursive group",
            _ => return self.flags(start),
        };
        Err(Fault::unsupported(start, refused))
    }

    fn flags(&mut self, start: usize) -> Result<bool> {
        let mut is_on = true;
        loop {
            let at = self.reader.at;
            match self.reader.next_char() {
                Some(':') => return Ok(true),
                Some(')') => return Ok(false),
                Some('-') if is_on => is_on = false,
                Some('i') => self.scope.flags.ignore_case = is_on,
                Some('m') => self.scope.flags.multi_line = is_on,
                Some('s') => self.scope.flags.dot_all = is_on,
                Some('x') => self.scope.flags.verbose = is_on,
                Some('a') if !self.is_schema() => self.scope.is_ascii = is_on,
                Some('u') if is_on || !self.is_schema() => self.scope.is_ascii = !is_on,
                // Rust's flag that swaps greedy and lazy.
                Some('U') => {}
                Some(flag) => return Err(Fault::malformed(at, format!("unknown flag `{flag}`"))),
                None => return Err(Fault::malformed(start, "this group is never closed")),
            }
        }
    }
}
