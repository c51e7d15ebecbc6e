//! The lexemes between values, with their whitespace folded in. Each run of whitespace lies within
//! one of them, so the bound on a run holds.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use crate::error::{Error, Result};
use crate::formats::Whitespace;
use crate::grammar::Builder;
use crate::limits::Fuel;
use crate::regex::Pattern;

const WHITESPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// Any one character of whitespace.
pub(crate) fn any_space() -> Pattern {
    Pattern::ranges(WHITESPACE.map(|space| (space, space)))
}

/// The punctuation of arrays or of objects. That before a key includes its opening quote.
#[derive(Clone)]
pub(super) struct Brackets {
    pub(super) empty: Pattern,
    pub(super) open: Pattern,
    pub(super) comma: Pattern,
    pub(super) close: Pattern,
}

#[derive(Clone)]
pub(super) struct Marks {
    pub(super) array: Brackets,
    pub(super) object: Brackets,
    pub(super) colon: Pattern,
}

/// What may stand in each gap between tokens.
struct Gaps {
    in_empty: Pattern,
    after_open: Pattern,
    comma: Pattern,
    colon: Pattern,
    before_close: Pattern,
}

impl Marks {
    fn new(gaps: &Gaps) -> Self {
        let around = |before, gap: &Pattern, after| {
            Pattern::concat([Pattern::text(before), gap.clone(), Pattern::text(after)])
        };
        let brackets = |open, quote, close| Brackets {
            empty: around(open, &gaps.in_empty, close),
            open: around(open, &gaps.after_open, quote),
            comma: around("", &gaps.comma, quote),
            close: around("", &gaps.before_close, close),
        };
        Self {
            array: brackets("[", "", "]"),
            object: brackets("{", "\"", "}"),
            colon: gaps.colon.clone(),
        }
    }

    fn flexible(max: u32) -> Self {
        let run = any_space().repeat(0, max);
        let padded = |mark| Pattern::concat([run.clone(), Pattern::text(mark), run.clone()]);
        Self::new(&Gaps {
            in_empty: run.clone(),
            after_open: run.clone(),
            comma: padded(","),
            colon: padded(":"),
            before_close: run.clone(),
        })
    }

    /// `inner` goes before each entry, and `outer` before the closing bracket.
    fn fixed(comma: &str, colon: &str, inner: &Pattern, outer: Pattern) -> Self {
        Self::new(&Gaps {
            in_empty: Pattern::empty(),
            after_open: inner.clone(),
            comma: Pattern::concat([Pattern::text(comma), inner.clone()]),
            colon: Pattern::text(colon),
            before_close: outer,
        })
    }
}

pub(super) enum Punctuation {
    /// The same at every depth.
    Flat(Arc<Marks>),
    Indented {
        indent: u32,
        comma: String,
        colon: String,
    },
}

impl Punctuation {
    pub(super) fn new(whitespace: &Whitespace, builder: &Builder) -> Result<Self> {
        static DEFAULT: LazyLock<Arc<Marks>> =
            LazyLock::new(|| Arc::new(Marks::flexible(Whitespace::DEFAULT_MAX)));
        let (indent, comma, colon) = match whitespace {
            Whitespace::Flexible { max: Whitespace::DEFAULT_MAX } => {
                return Ok(Self::Flat(Arc::clone(&DEFAULT)));
            }
            Whitespace::Flexible { max } => return Ok(Self::Flat(Arc::new(Marks::flexible(*max)))),
            Whitespace::Fixed { indent, item_separator, key_separator } => {
                (indent, item_separator, key_separator)
            }
        };
        for (separator, mark) in [(comma, ","), (colon, ":")] {
            if separator.trim_matches(WHITESPACE) != mark {
                return Err(Error::grammar(format!(
                    "the separator {separator:?} must be `{mark}` with nothing but whitespace around it"
                )));
            }
        }
        let layout = indent.map_or("", |indent| if indent == 0 { "\n" } else { "\n " });
        let spaces = [comma, colon, layout].concat().replace([',', ':'], "");
        if !builder.inspector.can_write(spaces.as_bytes()) {
            return Err(Error::grammar(format!("the whitespace {spaces:?} cannot be written")));
        }
        Ok(match *indent {
            Some(indent) => Self::Indented { indent, comma: comma.clone(), colon: colon.clone() },
            None => Self::Flat(Arc::new(Marks::fixed(
                comma,
                colon,
                &Pattern::empty(),
                Pattern::empty(),
            ))),
        })
    }

    /// The depth inside a container that lies at `depth`. It stays zero where it has no effect.
    pub(super) fn deeper(&self, depth: u32) -> u32 {
        depth.saturating_add(u32::from(matches!(self, Self::Indented { .. })))
    }

    /// For the container whose entries lie at `depth`.
    pub(super) fn marks(&self, depth: u32, fuel: &mut Fuel) -> Result<Cow<'_, Marks>> {
        match self {
            Self::Flat(marks) => Ok(Cow::Borrowed(marks)),
            Self::Indented { indent, comma, colon } => {
                fuel.charge(32)?;
                let line = |depth: u32| {
                    let width = indent.saturating_mul(depth).min(u32::MAX - 1);
                    Pattern::concat([Pattern::text("\n"), Pattern::text(" ").repeat(width, width)])
                };
                Ok(Cow::Owned(Marks::fixed(
                    comma,
                    colon,
                    &line(depth),
                    line(depth.saturating_sub(1)),
                )))
            }
        }
    }
}
