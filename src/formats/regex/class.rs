//! Sets of characters: the named ones, and classes in brackets.

use std::sync::OnceLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

use super::escape::Escape;
use super::parser::{Fault, Parser, Result};
use crate::limits::recurse;
use crate::regex::{CharSet, Pattern};

const BEFORE_SURROGATES: char = '\u{D7FF}';
const AFTER_SURROGATES: char = '\u{E000}';

#[derive(Clone, Copy)]
pub(super) enum Named {
    Digit,
    Word,
    /// With the two characters whose case folds into ASCII.
    CaselessWord,
    UnicodeWord,
    AsciiSpace,
    UnicodeSpace,
    EcmaSpace,
    Newline,
    EcmaLineEnd,
}

impl Named {
    const COUNT: usize = Self::EcmaLineEnd as usize + 1;

    /// One character of the set, or one outside it.
    pub(super) fn pattern(self, is_negated: bool) -> Pattern {
        static BUILT: [OnceLock<[Pattern; 2]>; Named::COUNT] = [const { OnceLock::new() }; _];
        let both = BUILT[self as usize].get_or_init(|| {
            let set = from_regex_syntax(self.definition()).expect("the definition is a class");
            [set.clone(), negate(set)].map(Pattern::class)
        });
        both[usize::from(is_negated)].clone()
    }

    fn definition(self) -> &'static str {
        match self {
            Self::Digit => "[0-9]",
            Self::Word => "[0-9A-Z_a-z]",
            Self::CaselessWord => "(?i)[0-9A-Z_a-z]",
            Self::UnicodeWord => r"\w",
            Self::AsciiSpace => r"[\t-\r ]",
            Self::UnicodeSpace => r"\s",
            Self::EcmaSpace => r"[\t-\r\p{Zs}\u2028\u2029\uFEFF]",
            Self::Newline => r"\n",
            Self::EcmaLineEnd => r"[\n\r\u2028\u2029]",
        }
    }
}

/// The set that `regex-syntax`, which has the Unicode tables, reads in `text`.
pub(super) fn from_regex_syntax(text: &str) -> Option<CharSet> {
    match regex_syntax::parse(text).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set),
        HirKind::Class(Class::Bytes(set)) => set.to_unicode_class(),
        HirKind::Literal(literal) => {
            Some(set_of(str::from_utf8(&literal.0).ok()?.chars().map(|single| (single, single))))
        }
        _ => None,
    }
}

pub(super) fn set_of(ranges: impl IntoIterator<Item = (char, char)>) -> CharSet {
    CharSet::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)))
}

/// `CharSet::negate` misreads the surrogates between two ranges as a gap; this does not.
pub(crate) fn negate(set: CharSet) -> CharSet {
    let mut others = set_of([('\0', char::MAX)]);
    others.difference(&set);
    others
}

/// The characters among the code points from `first` to `last`.
pub(crate) fn scalar_range(first: u32, last: u32) -> Option<ClassUnicodeRange> {
    let first = char::from_u32(first).unwrap_or(AFTER_SURROGATES);
    let last = char::from_u32(last).unwrap_or(BEFORE_SURROGATES);
    (first <= last).then(|| ClassUnicodeRange::new(first, last))
}

type SetOperator = fn(&mut CharSet, &CharSet);

/// The operator that `text` starts with. Python reads `&&`, `--` and `~~` as plain characters, so
/// they count only before a set.
fn set_operator(text: &str) -> Option<SetOperator> {
    let (operator, operand) = text.as_bytes().split_first_chunk()?;
    match operand {
        [b'[', ..] => {}
        [b'\\', letter, ..] if b"dDpPsSwW".contains(letter) => {}
        _ => return None,
    }
    match operator {
        b"&&" => Some(CharSet::intersect),
        b"--" => Some(CharSet::difference),
        b"~~" => Some(CharSet::symmetric_difference),
        _ => None,
    }
}

impl Parser<'_> {
    /// Adds the other cases of each character, if case is ignored.
    pub(super) fn fold(&mut self, mut set: CharSet) -> Result<CharSet> {
        if self.scope.flags.ignore_case && self.scope.is_ascii {
            let mut letters = set_of([('A', 'Z'), ('a', 'z')]);
            letters.intersect(&set);
            let swap = |letter: char| char::from(letter as u8 ^ 0x20);
            set.union(&set_of(
                letters.iter().map(|range| (swap(range.start()), swap(range.end()))),
            ));
        } else if self.scope.flags.ignore_case {
            self.builder.fuel.charge(set.iter().map(|range| 1 + range.len() / 8).sum())?;
            set.case_fold_simple();
        }
        Ok(set)
    }

    /// What follows the `[` at `start`.
    pub(super) fn class(&mut self, start: usize) -> Result<CharSet> {
        let is_negated = self.reader.eat("^");
        let is_bracket_plain = self.is_closing_bracket_plain(is_negated);
        let is_nested = self.is_left_operand()?;
        let mut set = self.members(start, is_nested, is_bracket_plain)?;
        while let Some(operator) = set_operator(self.reader.rest()) {
            self.reader.at += 2;
            let operand = self.members(start, true, false)?;
            self.builder.fuel.charge(set.ranges().len())?;
            operator(&mut set, &operand);
        }
        self.reader.next_char();
        Ok(if is_negated { negate(set) } else { set })
    }

    /// Whether a class starts with a plain `]`, as in Python and Rust. In ECMA-262, `[]` is no
    /// character and `[^]` is any; that holds here too unless a later `]` is left to end the class.
    fn is_closing_bracket_plain(&self, is_negated: bool) -> bool {
        let Some(after) = self.reader.rest().strip_prefix(']') else { return false };
        let is_escaped = |at: usize| (at - after[..at].trim_end_matches('\\').len()) % 2 == 1;
        let mut brackets = after.match_indices(['[', ']']).filter(|&(at, _)| !is_escaped(at));
        let ends_class = |(_, bracket): (usize, &str)| bracket == "]";
        !self.is_schema()
            && (after.starts_with("[]")
                || if is_negated {
                    brackets.next().is_some_and(ends_class)
                } else {
                    brackets.any(ends_class)
                })
    }

    /// Whether a class in brackets comes next, and then an operator.
    fn is_left_operand(&mut self) -> Result<bool> {
        if self.is_schema() || !self.reader.rest().starts_with('[') {
            return Ok(false);
        }
        let (inside, after) = self.reader.rest().split_once(']').unwrap_or_default();
        self.builder.fuel.charge(inside.len() / 16)?;
        Ok(set_operator(after).is_some())
    }

    /// The union of the members up to the closing bracket or an operator.
    fn members(&mut self, start: usize, can_nest: bool, is_bracket_plain: bool) -> Result<CharSet> {
        // Sets are kept apart, since folding the case of a large one is slow.
        let (mut ranges, mut set_ranges) = (Vec::new(), Vec::new());
        let first_member = self.reader.at;
        loop {
            let at = self.reader.at;
            let is_first = at == first_member;
            if (self.reader.rest().starts_with(']') && !(is_first && is_bracket_plain))
                || (!self.is_schema() && set_operator(self.reader.rest()).is_some())
            {
                break;
            }
            let mut add_set =
                |set: &Pattern| set_ranges.extend(set.as_class().map_or(&[][..], CharSet::ranges));
            match self.member(start, can_nest && is_first)? {
                Escape::Set(set) => add_set(&set),
                Escape::Code(first) if !self.eat_range_hyphen() => {
                    ranges.extend(scalar_range(first, first));
                }
                Escape::Code(first) => match self.member(start, false)? {
                    Escape::Code(last) if first <= last => ranges.extend(scalar_range(first, last)),
                    Escape::Code(_) => {
                        let range = self.reader.since(at);
                        return Err(Fault::malformed(
                            at,
                            format!("the range `{range}` is reversed"),
                        ));
                    }
                    // A set cannot end a range, so the hyphen is plain.
                    Escape::Set(set) => {
                        add_set(&set);
                        ranges.extend(scalar_range(first, first));
                        ranges.push(ClassUnicodeRange::new('-', '-'));
                    }
                },
            }
        }
        let mut set = self.fold(CharSet::new(ranges))?;
        if !set_ranges.is_empty() {
            set.union(&CharSet::new(set_ranges));
        }
        Ok(set)
    }

    fn eat_range_hyphen(&mut self) -> bool {
        !self.reader.rest().starts_with("-]")
            && (self.is_schema() || set_operator(self.reader.rest()).is_none())
            && self.reader.eat("-")
    }

    fn member(&mut self, start: usize, can_nest: bool) -> Result<Escape> {
        let at = self.reader.at;
        let member = match self.reader.next_char() {
            None => return Err(Fault::malformed(start, "this class is never closed")),
            Some('\\') => self.escape(at, true)?,
            Some('[') => match self.posix_class(at)? {
                Some(set) => Escape::Set(Pattern::class(set)),
                None if can_nest => Escape::Set(Pattern::class(self.nested_class(at)?)),
                None => Escape::Code('['.into()),
            },
            Some(single) => Escape::Code(single.into()),
        };
        if let Escape::Set(set) = &member {
            self.builder.fuel.charge(set.as_class().map_or(0, |set| set.ranges().len()))?;
        }
        Ok(member)
    }

    fn nested_class(&mut self, start: usize) -> Result<CharSet> {
        self.scope.depth += 1;
        self.builder.check_nesting(self.scope.depth)?;
        let set = recurse(|| self.class(start));
        self.scope.depth -= 1;
        set
    }

    /// The set of a member like `[:alpha:]`, if that is what the `[` at `start` opens.
    fn posix_class(&mut self, start: usize) -> Result<Option<CharSet>> {
        if !self.is_schema() && self.reader.eat(":") {
            let is_negated = self.reader.eat("^");
            let name = self.reader.take_while(|next| next.is_ascii_lowercase());
            if regex_syntax::ast::ClassAsciiKind::from_name(name).is_some() && self.reader.eat(":]")
            {
                let set = from_regex_syntax(&format!("[[:{name}:]]")).expect("the name is known");
                let set = self.fold(set)?;
                return Ok(Some(if is_negated { negate(set) } else { set }));
            }
        }
        self.reader.at = start + 1;
        Ok(None)
    }
}
