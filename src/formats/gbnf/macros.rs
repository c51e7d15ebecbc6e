//! XGrammar's macros: `Regex`, `Substring`, `Token`, `ExcludeToken`, `TagDispatch` and
//! `TokenTagDispatch`.

use std::borrow::Cow;

use super::{Parser, is_escapable};
use crate::error::{Error, Result};
use crate::formats::cfg::{Expr, TokenSet, substrings};
use crate::formats::compose::{text_dispatch, token_dispatch};
use crate::formats::regex::{self, Flags};
use crate::regex::Pattern;
use crate::vocabulary::TokenId;

/// The arguments of a dispatch, whose triggers are texts or token ids.
struct Dispatch<T> {
    branches: Vec<(T, Expr)>,
    excludes: Vec<T>,
    loops: bool,
}

fn token_set(ids: &[TokenId]) -> TokenSet {
    TokenSet { ranges: ids.iter().map(|&id| id..=id).collect(), ..TokenSet::default() }
}

impl<'a> Parser<'a, '_> {
    /// Reads the arguments after `name`, if it is a macro. A rule may have a macro's name, so the
    /// parenthesis must come at once.
    pub(super) fn expand_macro(&mut self, name: &str, start: usize) -> Result<Option<Expr>> {
        let expand = match name {
            "Regex" => Self::regex,
            "Substring" => Self::substring,
            "Token" => |parser: &mut Self, start| parser.tokens(false, start),
            "ExcludeToken" => |parser: &mut Self, start| parser.tokens(true, start),
            "TagDispatch" => Self::tag_dispatch,
            "TokenTagDispatch" => Self::token_tag_dispatch,
            _ => return Ok(None),
        };
        self.reader.eat("(").then(|| expand(self, start)).transpose()
    }

    fn regex(&mut self, start: usize) -> Result<Expr> {
        let mut source = None;
        let mut flags = Flags { dot_all: true, ..Flags::default() };
        let mut is_in_json_string = false;
        self.list(")", |parser| {
            let start = parser.reader.at;
            match parser.argument_name()? {
                None if source.is_none() => source = Some((parser.string()?, start + 1)),
                Some("json_string") => is_in_json_string = parser.boolean()?,
                Some("flags") => {
                    let letters = parser.string()?;
                    flags = Flags::from_letters(&letters, start, &parser.reader)?;
                }
                other => return Err(parser.unknown_argument(other, start)),
            }
            Ok(())
        })?;
        let (text, start) =
            source.ok_or_else(|| self.reader.error_at(start, "`Regex` needs a pattern"))?;
        let mut pattern = regex::parse(&text, flags, self.builder)
            .map_err(|error| self.reader.relocate(error, start))?;
        if is_in_json_string {
            let unescaped = Pattern::ranges([(' ', '!'), ('#', '['), (']', char::MAX)]);
            pattern = Pattern::and([pattern, unescaped.star()]);
        }
        Ok(self.cfg.pattern(pattern))
    }

    fn substring(&mut self, _start: usize) -> Result<Expr> {
        let chunks = self.values(Self::string)?;
        Ok(self.cfg.pattern(substrings(chunks.iter().map(AsRef::as_ref), &mut self.builder.fuel)?))
    }

    fn tokens(&mut self, is_complement: bool, start: usize) -> Result<Expr> {
        let tokens = TokenSet { is_complement, ..token_set(&self.values(Self::token_id)?) };
        Ok(self.cfg.tokens_from(tokens, self.reader.origin(start)))
    }

    fn tag_dispatch(&mut self, start: usize) -> Result<Expr> {
        let Dispatch { branches, excludes, loops } = self.dispatch(Self::string)?;
        let branches: Vec<_> = branches.iter().map(|(tag, rule)| (&**tag, *rule)).collect();
        let excludes: Vec<_> = excludes.iter().map(AsRef::as_ref).collect();
        text_dispatch(&mut self.cfg, self.builder, &branches, &excludes, loops)
            .map_err(|error| self.reader.relocate(error, start))
    }

    fn token_tag_dispatch(&mut self, _start: usize) -> Result<Expr> {
        let Dispatch { branches, excludes, loops } = self.dispatch(Self::token_id)?;
        let branches = branches.into_iter().map(|(id, rule)| (token_set(&[id]), rule)).collect();
        Ok(token_dispatch(&mut self.cfg, branches, token_set(&excludes), loops))
    }

    fn dispatch<T>(&mut self, trigger: fn(&mut Self) -> Result<T>) -> Result<Dispatch<T>> {
        let mut dispatch = Dispatch { branches: Vec::new(), excludes: Vec::new(), loops: true };
        self.list(")", |parser| {
            let start = parser.reader.at;
            match parser.argument_name()? {
                None => dispatch.branches.push(parser.branch(trigger)?),
                Some("loop_after_dispatch") => dispatch.loops = parser.boolean()?,
                Some("excludes") => {
                    parser.reader.expect("(")?;
                    dispatch.excludes = parser.values(trigger)?;
                }
                other => return Err(parser.unknown_argument(other, start)),
            }
            Ok(())
        })?;
        Ok(dispatch)
    }

    /// `(trigger, rule)`
    fn branch<T>(&mut self, trigger: fn(&mut Self) -> Result<T>) -> Result<(T, Expr)> {
        self.reader.expect("(")?;
        self.skip_blanks();
        let trigger = trigger(self)?;
        self.skip_blanks();
        self.reader.expect(",")?;
        self.skip_blanks();
        let start = self.reader.at;
        let name = self.name().ok_or_else(|| self.reader.expected("a rule's name"))?;
        self.skip_blanks();
        self.reader.expect(")")?;
        Ok((trigger, self.declare(name, start).rule))
    }

    /// A list of values up to a closing parenthesis.
    fn values<T>(&mut self, value: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.list(")", |parser| value(parser).map(|value| values.push(value)))?;
        Ok(values)
    }

    /// Reads `name=`, unless the argument is positional.
    fn argument_name(&mut self) -> Result<Option<&'a str>> {
        match self.name() {
            Some(_) if !self.eat_equals() => Err(self.reader.expected("`=`")),
            name => Ok(name),
        }
    }

    fn unknown_argument(&self, name: Option<&str>, start: usize) -> Error {
        let message = name.map(|name| format!("the argument `{name}` is not supported"));
        self.reader.error_at(start, message.unwrap_or_else(|| "too many arguments".to_owned()))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        self.reader.string(is_escapable)
    }

    fn token_id(&mut self) -> Result<TokenId> {
        self.reader.number()
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = [true, false].into_iter().find(|value| self.reader.eat(&value.to_string()));
        value.ok_or_else(|| self.reader.expected("`true` or `false`"))
    }
}
