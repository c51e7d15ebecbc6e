//! What a plan leaves out beyond its schema, because the text around it could not hold that.

use crate::formats::markers::text_without;
use crate::regex::Pattern;

/// The keys that some markup can write.
pub(crate) struct KeyLimits {
    /// What no key holds.
    pub(crate) end: Option<&'static str>,
    /// The keys that a schema need not name.
    pub(crate) others: Pattern,
    /// Whether this holds below the outermost object too.
    pub(crate) is_at_every_level: bool,
}

/// The default leaves nothing out.
pub(crate) struct Narrowing<'a> {
    /// What no string or key holds.
    excludes: Vec<&'a str>,
    texts: Pattern,
    /// There are none for JSON, where an escape can write anything.
    keys: Option<KeyLimits>,
    /// Whether the whole is an object, unless the schema allows none.
    pub(super) prefers_object: bool,
}

impl Default for Narrowing<'_> {
    fn default() -> Self {
        Self::new(Vec::new(), None, false)
    }
}

impl<'a> Narrowing<'a> {
    pub(crate) fn new(
        excludes: Vec<&'a str>,
        keys: Option<KeyLimits>,
        prefers_object: bool,
    ) -> Self {
        let texts = if excludes.is_empty() { Pattern::any_text() } else { text_without(&excludes) };
        Self { excludes, texts, keys, prefers_object }
    }

    /// The strings that are left.
    pub(crate) fn texts(&self) -> &Pattern {
        &self.texts
    }

    /// Whether strings are written as they are, with no escapes.
    pub(super) fn is_raw(&self) -> bool {
        self.keys.is_some()
    }

    /// What it costs to ask whether `text` is allowed.
    pub(super) fn work(&self, text: &str) -> usize {
        self.excludes.len() * (4 + text.len() / 16) / 4
    }

    pub(super) fn allows(&self, text: &str) -> bool {
        !self.excludes.iter().any(|exclude| text.contains(exclude))
    }

    pub(super) fn allows_key(&self, key: &str, is_outermost: bool) -> bool {
        let fits =
            |keys: &KeyLimits| !key.is_empty() && keys.end.is_none_or(|end| !key.contains(end));
        self.key_limits(is_outermost).is_none_or(fits)
    }

    /// Those of `strings` that are left.
    pub(super) fn strings(&self, strings: &Pattern) -> Pattern {
        if self.excludes.is_empty() {
            return strings.clone();
        }
        Pattern::and([strings.clone(), self.texts.clone()])
    }

    /// Those of `keys` that are left, of the keys that a schema does not name.
    pub(super) fn other_keys(&self, keys: Pattern, is_outermost: bool) -> Pattern {
        match self.key_limits(is_outermost) {
            Some(limits) => Pattern::and([keys, self.texts.clone(), limits.others.clone()]),
            None => self.strings(&keys),
        }
    }

    fn key_limits(&self, is_outermost: bool) -> Option<&KeyLimits> {
        self.keys.as_ref().filter(|keys| is_outermost || keys.is_at_every_level)
    }
}
