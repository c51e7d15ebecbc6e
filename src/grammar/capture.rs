//! What a rule asks to have recorded of the text that it matched.

use crate::regex::Pattern;

/// The capture options of one rule.
#[derive(Clone, Debug, Default)]
pub(crate) struct Capture {
    /// The name for the rule's text, less its marker.
    pub(crate) name: Option<String>,
    pub(crate) marker: Option<Marker>,
    /// The name for the marker's text.
    pub(crate) marker_name: Option<String>,
    /// Whether the captures of enclosing rules leave the marker out too.
    pub(crate) hides_marker: bool,
    /// Whether this is ignored text, which no capture starts or ends with.
    pub(crate) is_ignored: bool,
}

/// The text that ends a lazy rule.
#[derive(Clone, Debug)]
pub(crate) enum Marker {
    Bytes(usize),
    /// The longest ending that matches `marker` and leaves a match of `body`.
    After {
        body: Pattern,
        marker: Pattern,
    },
}

impl Capture {
    /// Whether it records any text.
    pub(crate) fn has_name(&self) -> bool {
        self.name.is_some() || self.marker_name.is_some()
    }
}
