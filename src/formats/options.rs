//! How JSON is written where a schema leaves it open.

use serde::{Deserialize, Serialize};

/// Options for a JSON Schema.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JsonOptions {
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// The whitespace between JSON tokens.
    pub whitespace: Whitespace,
    /// Whether an object may have keys that its schema does not declare.
    pub extra_keys: ExtraKeys,
    /// What to do with a constraint that cannot be enforced.
    pub on_unsupported: OnUnsupported,
    /// Other documents that `$ref` may name, each a URI and its JSON text. Nothing is fetched.
    pub resources: Vec<(String, String)>,
}

impl JsonOptions {
    /// The defaults in structural tags and tool lists, which forbid keys that are not declared.
    pub fn for_tools() -> Self {
        Self { extra_keys: ExtraKeys::Forbid, ..Self::default() }
    }
}

/// The order of an object's keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyOrder {
    /// As declared. Once the required keys are out, any unused key may follow.
    #[default]
    Schema,
    /// Any order, still with the required keys and with no repeats.
    Any,
}

/// The whitespace between JSON tokens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whitespace {
    /// Any JSON whitespace, with a bound on each run so that no model loops on it.
    Flexible {
        /// The longest run, in bytes.
        max: u32,
    },
    /// Exactly what Python's `json.dumps` writes with this `indent` and these `separators`.
    Fixed {
        /// Spaces for each level, with each item on its own line; `None` keeps to one line.
        indent: Option<u32>,
        /// A comma, with any whitespace around it.
        item_separator: String,
        /// A colon, with any whitespace around it.
        key_separator: String,
    },
}

impl Whitespace {
    /// The default bound on a run of flexible whitespace.
    pub const DEFAULT_MAX: u32 = 64;

    fn fixed(indent: Option<u32>, item_separator: &str, key_separator: &str) -> Self {
        Self::Fixed {
            indent,
            item_separator: item_separator.into(),
            key_separator: key_separator.into(),
        }
    }

    /// None at all.
    pub fn compact() -> Self {
        Self::fixed(None, ",", ":")
    }

    /// One space after each comma and colon.
    pub fn spaced() -> Self {
        Self::fixed(None, ", ", ": ")
    }

    /// Each item on its own line, `indent` spaces further in at each level.
    pub fn indented(indent: u32) -> Self {
        Self::fixed(Some(indent), ",", ": ")
    }
}

impl Default for Whitespace {
    fn default() -> Self {
        Self::Flexible { max: Self::DEFAULT_MAX }
    }
}

/// Whether an object may have keys that its schema does not declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExtraKeys {
    /// As the specification says.
    #[default]
    Schema,
    /// An object that lists properties and says nothing of others gets no others.
    Forbid,
}

/// What to do with a constraint that cannot be enforced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnUnsupported {
    /// Refuse the schema.
    #[default]
    Refuse,
    /// Enforce the rest, and list what was dropped in [`Grammar::relaxed`](crate::Grammar::relaxed).
    Relax,
}
