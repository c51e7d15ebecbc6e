//! Tokens as a structural tag names them.

use crate::error::Result;
use crate::formats::cfg::TokenSet;
use crate::formats::json::{Json, View};
use crate::formats::structural_tag::fields::{self, Fields};
use crate::vocabulary::TokenId;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Token<'d> {
    Id(TokenId),
    Name(&'d str),
}

impl<'d> Token<'d> {
    /// From an id or a name.
    pub(super) fn read(json: Json<'d>) -> Result<Self> {
        match json.view() {
            View::String(_) => fields::filled_text(json).map(Self::Name),
            View::Number(_) => fields::count(json).map(Self::Id),
            _ => Err(json.error("expected a token's id or text")),
        }
    }

    /// From a format of the type `token`.
    pub(super) fn read_format(json: Json<'d>) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        fields.check_type("token")?;
        let token = Self::read(fields.required("token")?)?;
        fields.finish().map(|()| token)
    }

    /// Whether the two are different tokens in any vocabulary.
    pub(super) fn differs_from(self, other: Self) -> bool {
        self != other && std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

pub(super) fn any_of<'d>(tokens: impl IntoIterator<Item = Token<'d>>) -> TokenSet {
    let mut set = TokenSet::default();
    for token in tokens {
        match token {
            Token::Id(id) => set.ranges.push(id..=id),
            Token::Name(name) => set.names.push(name.to_owned()),
        }
    }
    set
}

pub(super) fn all_but<'d>(tokens: impl IntoIterator<Item = Token<'d>>) -> TokenSet {
    TokenSet { is_complement: true, ..any_of(tokens) }
}
