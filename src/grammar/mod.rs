//! The one form that every format compiles to: rules as lazy automata over lexemes.

mod capture;
mod form;
mod rule;
mod seen;
mod spelling;
mod states;
mod stops;
mod words;

pub(crate) use capture::{Capture, Marker};
pub(crate) use form::{Builder, Form, RuleId};
pub(crate) use rule::{
    Certainty, Choice, Edges, Label, Lexeme, Rule, SPECIAL_BYTE, Step, Symbol, TokenRanges,
};
pub(crate) use seen::Seen;
pub(crate) use spelling::{last_json_value, spell, spelled, unspelled};
pub(crate) use states::States;
pub(crate) use stops::{FinalStop, FinalStops};
pub(crate) use words::{WordCursor, WordId, WordSet, Words, WordsBuilder};
