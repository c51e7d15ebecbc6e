//! `mw_grammar_options`.

use maskwright::{ExtraKeys, JsonOptions, KeyOrder, Limits, OnUnsupported, Whitespace};

use self::mw_extra_keys::*;
use self::mw_key_order::*;
use self::mw_on_unsupported::*;
use self::mw_whitespace::*;
use crate::error::{Failure, Outcome};
use crate::limits::{mw_limits, read_limits};
use crate::pointers::{array, choose, mw_str, read_options};

/// The order of an object's keys.
#[repr(C)]
pub enum mw_key_order {
    /// As declared. Once the required keys are out, any unused key may follow.
    MW_KEY_ORDER_SCHEMA = 0,
    /// Any order, still with the required keys and with no repeats.
    MW_KEY_ORDER_ANY = 1,
}

/// The whitespace between JSON tokens.
#[repr(C)]
pub enum mw_whitespace {
    /// Any JSON whitespace, up to `max_whitespace` bytes in a run.
    MW_WHITESPACE_FLEXIBLE = 0,
    /// None at all.
    MW_WHITESPACE_COMPACT = 1,
    /// One space after each comma and colon.
    MW_WHITESPACE_SPACED = 2,
    /// Each item on its own line, `indent` spaces further in at each level.
    MW_WHITESPACE_INDENTED = 3,
}

/// Whether an object may have keys that its schema does not declare.
#[repr(C)]
pub enum mw_extra_keys {
    /// MW_EXTRA_KEYS_FORBID for structural tags and tools, and otherwise MW_EXTRA_KEYS_SCHEMA.
    MW_EXTRA_KEYS_DEFAULT = 0,
    /// As the specification says.
    MW_EXTRA_KEYS_SCHEMA = 1,
    /// An object that lists properties and says nothing of others gets no others.
    MW_EXTRA_KEYS_FORBID = 2,
}

/// What to do with a constraint that cannot be enforced.
#[repr(C)]
pub enum mw_on_unsupported {
    /// Refuse the schema.
    MW_ON_UNSUPPORTED_REFUSE = 0,
    /// Enforce the rest; mw_grammar_relaxed lists what was dropped.
    MW_ON_UNSUPPORTED_RELAX = 1,
}

/// A document that `$ref` may name.
#[repr(C)]
pub struct mw_resource {
    /// Its URI.
    pub uri: mw_str,
    /// Its JSON text.
    pub schema: mw_str,
}

/// Options for a grammar. All but `limits` concern JSON, and apply to schemas, tags and tools.
#[repr(C)]
pub struct mw_grammar_options {
    /// sizeof(mw_grammar_options)
    pub struct_size: usize,
    /// What checking the grammar may cost.
    pub limits: *const mw_limits,
    /// An mw_key_order.
    pub key_order: u32,
    /// An mw_extra_keys.
    pub extra_keys: u32,
    /// An mw_on_unsupported.
    pub on_unsupported: u32,
    /// An mw_whitespace.
    pub whitespace: u32,
    /// For flexible whitespace; 64 by default.
    pub max_whitespace: u32,
    /// For indented whitespace.
    pub indent: u32,
    /// For whitespace that is not flexible: a comma, with any whitespace around it.
    pub item_separator: mw_str,
    /// For whitespace that is not flexible: a colon, with any whitespace around it.
    pub key_separator: mw_str,
    /// Other documents that `$ref` may name. Nothing is fetched.
    pub resources: *const mw_resource,
    /// The length of `resources`.
    pub resource_count: usize,
}

impl mw_grammar_options {
    fn whitespace(&self) -> Outcome<Whitespace> {
        let max =
            if self.max_whitespace == 0 { Whitespace::DEFAULT_MAX } else { self.max_whitespace };
        let styles = [
            (MW_WHITESPACE_FLEXIBLE as u32, Whitespace::Flexible { max }),
            (MW_WHITESPACE_COMPACT as u32, Whitespace::compact()),
            (MW_WHITESPACE_SPACED as u32, Whitespace::spaced()),
            (MW_WHITESPACE_INDENTED as u32, Whitespace::indented(self.indent)),
        ];
        let mut whitespace = choose(self.whitespace, styles, "whitespace")?;
        let item = self.item_separator.optional_text("item_separator")?;
        let key = self.key_separator.optional_text("key_separator")?;
        let (misplaced, name) = match &mut whitespace {
            Whitespace::Flexible { .. } if item.is_some() => (true, "item_separator"),
            Whitespace::Flexible { .. } if key.is_some() => (true, "key_separator"),
            Whitespace::Flexible { .. } => (self.indent > 0, "indent"),
            Whitespace::Fixed { indent: None, .. } if self.indent > 0 => (true, "indent"),
            Whitespace::Fixed { item_separator, key_separator, .. } => {
                item.inspect(|&item| item.clone_into(item_separator));
                key.inspect(|&key| key.clone_into(key_separator));
                (self.max_whitespace > 0, "max_whitespace")
            }
        };
        if misplaced {
            return Err(Failure::argument(name, "does not apply to the `whitespace` that is set"));
        }
        Ok(whitespace)
    }
}

/// The options for JSON, and the limits if any are given. `extra_keys` is the default for this kind
/// of grammar.
///
/// # Safety
/// `options` follows the header's rules.
pub(crate) unsafe fn read_grammar_options(
    options: *const mw_grammar_options,
    extra_keys: ExtraKeys,
) -> Outcome<(JsonOptions, Option<Limits>)> {
    // SAFETY: it is an option struct.
    let options = unsafe { read_options(options, "options") }?;
    // SAFETY: the header's rules.
    let (resources, limits) = unsafe {
        (
            array(options.resources, options.resource_count, "resources")?,
            (!options.limits.is_null()).then(|| read_limits(options.limits)).transpose()?,
        )
    };
    let resource = |mw_resource { uri, schema }: &_| {
        Ok((uri.text("uri")?.into(), schema.text("schema")?.into()))
    };
    let extra_keys = [
        (MW_EXTRA_KEYS_DEFAULT as u32, extra_keys),
        (MW_EXTRA_KEYS_SCHEMA as u32, ExtraKeys::Schema),
        (MW_EXTRA_KEYS_FORBID as u32, ExtraKeys::Forbid),
    ];
    let on_unsupported = [
        (MW_ON_UNSUPPORTED_REFUSE as u32, OnUnsupported::Refuse),
        (MW_ON_UNSUPPORTED_RELAX as u32, OnUnsupported::Relax),
    ];
    let key_orders =
        [(MW_KEY_ORDER_SCHEMA as u32, KeyOrder::Schema), (MW_KEY_ORDER_ANY as u32, KeyOrder::Any)];
    let json = JsonOptions {
        key_order: choose(options.key_order, key_orders, "key_order")?,
        whitespace: options.whitespace()?,
        extra_keys: choose(options.extra_keys, extra_keys, "extra_keys")?,
        on_unsupported: choose(options.on_unsupported, on_unsupported, "on_unsupported")?,
        resources: resources.iter().map(resource).collect::<Outcome<_>>()?,
    };
    Ok((json, limits))
}
