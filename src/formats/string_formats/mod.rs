//! The values of JSON Schema's `format` that are enforced. Each is built once, on first use.
//!
//! A format's `sure` strings are valid to its specification and to `jsonschema-rs`. Its `possible`
//! strings hold all that `jsonschema-rs` takes, in any draft.

mod network;
mod regex_subset;
#[cfg(test)]
mod tests;
mod time;
mod uri;

use std::sync::OnceLock;

use super::regex::{self, Approximation, Flags};
use crate::grammar::Builder;
use crate::limits::Limits;
use crate::regex::Pattern;
use crate::vocabulary::Alphabet;

type Definition = fn() -> Approximation;

const JSON_POINTER: &str = "(/([^~]|~[01])*)?";

const FORMATS: [(&str, Definition); 17] = [
    ("date-time", time::date_time),
    ("date", || Approximation::exact(time::date())),
    ("time", time::time),
    ("duration", || Approximation::exact(time::duration())),
    ("email", network::email),
    ("hostname", network::hostname),
    ("ipv4", || exact(&network::ipv4())),
    ("ipv6", || exact(&network::ipv6())),
    ("uri", || exact(&uri::Syntax::URI.absolute())),
    ("uri-reference", || exact(&uri::Syntax::URI.reference())),
    ("iri", || exact(&uri::Syntax::IRI.absolute())),
    ("iri-reference", || exact(&uri::Syntax::IRI.reference())),
    ("uri-template", uri::template),
    ("uuid", || exact("(?i)[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")),
    ("json-pointer", || exact(JSON_POINTER)),
    ("relative-json-pointer", relative_json_pointer),
    ("regex", || Approximation { sure: regex_subset::pattern(), possible: Pattern::any_text() }),
];

/// The strings of a format, unless it is only an annotation.
pub(crate) fn string_format(name: &str) -> Option<&'static Approximation> {
    static BUILT: [OnceLock<Approximation>; FORMATS.len()] = [const { OnceLock::new() }; _];
    let index = FORMATS.iter().position(|&(known, _)| known == name)?;
    Some(BUILT[index].get_or_init(FORMATS[index].1))
}

/// Only the newest draft lets the count be followed by a shift of the index.
fn relative_json_pointer() -> Approximation {
    let with = |shift| pattern(&format!("(0|[1-9][0-9]*) {shift} ([#]|{JSON_POINTER})"));
    Approximation { sure: with(""), possible: with("([-+][0-9]+)?") }
}

fn exact(text: &str) -> Approximation {
    Approximation::exact(pattern(text))
}

/// Parses one of this module's regexes, in which whitespace outside classes means nothing.
fn pattern(text: &str) -> Pattern {
    let mut builder = Builder::new(Alphabet::FULL, &Limits::default());
    regex::parse(text, Flags { verbose: true, ..Flags::default() }, &mut builder)
        .expect("a format's regex is well-formed")
}
