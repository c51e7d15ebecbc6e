//! The markup that each family of models puts around keys and values.

use std::str::FromStr;

use Part::{Key, Marker, Space};

use crate::grammar::SPECIAL_BYTE;

/// How a tool's arguments are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    #[default]
    Json,
    QwenXml,
    MinimaxXml,
    MinimaxM3Xml,
    DeepseekXml,
    DeepseekV41Xml,
    GlmXml,
    CohereXml,
    KimiK3Xml,
    Gemma,
}

const STYLES: [(&str, Style); 10] = [
    ("json", Style::Json),
    ("qwen_xml", Style::QwenXml),
    ("minimax_xml", Style::MinimaxXml),
    ("minimax_m3_xml", Style::MinimaxM3Xml),
    ("deepseek_xml", Style::DeepseekXml),
    ("deepseek_v4_1_xml", Style::DeepseekV41Xml),
    ("glm_xml", Style::GlmXml),
    ("cohere_xml", Style::CohereXml),
    ("kimi_k3_xml", Style::KimiK3Xml),
    ("gemma", Style::Gemma),
];

impl FromStr for Style {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || STYLES.map(|(name, _)| name).join(", ");
        let style = STYLES.iter().find(|style| style.0 == name).map(|style| style.1);
        style.ok_or_else(|| format!("unknown style `{name}`; the styles are {}", known()))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    Marker(&'static str),
    /// Whitespace, or none.
    Space,
    /// The entry's key once more.
    Key,
}

pub(super) type Parts = &'static [Part];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    String,
    Number,
    Boolean,
    Null,
    Array,
    Object,
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::String, Self::Number, Self::Boolean, Self::Null, Self::Array, Self::Object];
}

/// A member is `before_key`, the key, `key_end`, `after_key` and a value in its `brackets`.
pub(crate) struct Syntax {
    pub(super) before_key: Parts,
    pub(super) key_end: &'static str,
    pub(super) after_key: Parts,
    /// What starts an item. `None` if the values of the arguments are JSON, strings apart.
    pub(super) before_item: Option<Parts>,
    /// What comes before and after a value. A marker comes first after a string.
    pub(super) brackets: fn(Kind) -> (Parts, Parts),
    /// What no string can hold, since it would end there.
    pub(super) string_end: &'static str,
    /// What no key can hold that the schema does not name, beside control characters.
    pub(super) reserved: &'static str,
    /// Whether whitespace around a string is no part of it.
    pub(super) pads_strings: bool,
    /// Whether whitespace may stand around another scalar, or around JSON.
    pub(super) pads_others: bool,
    /// Whether keys are written with XML's entities.
    pub(super) escapes_keys: bool,
    /// Whether it is laid out as JSON is: commas between entries, and brackets around the whole.
    pub(super) is_like_json: bool,
}

impl Style {
    /// `None` for JSON.
    pub(crate) fn syntax(self) -> Option<&'static Syntax> {
        Some(match self {
            Self::Json => return None,
            Self::QwenXml => &QWEN,
            Self::MinimaxXml => &MINIMAX,
            Self::MinimaxM3Xml => &MINIMAX_M3,
            Self::DeepseekXml => &DEEPSEEK,
            Self::DeepseekV41Xml => &DEEPSEEK_V4_1,
            Self::GlmXml => &GLM,
            Self::CohereXml => &COHERE,
            Self::KimiK3Xml => &KIMI_K3,
            Self::Gemma => &GEMMA,
        })
    }
}

impl Syntax {
    pub(super) fn markers(&self) -> impl Iterator<Item = &'static str> {
        let brackets = Kind::ALL.map(self.brackets).into_iter().flat_map(<[Parts; 2]>::from);
        let others = [self.before_key, self.after_key].into_iter().chain(self.before_item);
        let text = |part: &Part| if let Marker(text) = part { Some(*text) } else { None };
        brackets.chain(others).flatten().filter_map(text).chain([self.key_end])
    }

    pub(super) fn repeats_keys(&self) -> bool {
        (self.brackets)(Kind::String).1.iter().any(|part| matches!(part, Key))
    }

    /// The byte 0xFF is a special token.
    pub(super) fn fits_in_key(&self, byte: u8) -> bool {
        (b' '..SPECIAL_BYTE).contains(&byte) && !self.reserved.as_bytes().contains(&byte)
    }

    pub(super) fn spell_key(&self, key: &str) -> String {
        if !self.escapes_keys {
            return key.to_owned();
        }
        key.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    }
}

const QWEN: Syntax = Syntax {
    before_key: &[Marker("<parameter=")],
    key_end: ">",
    after_key: &[],
    before_item: None,
    brackets: |_| (&[], &[Marker("</parameter>")]),
    string_end: "</parameter>",
    reserved: "<>\"=",
    pads_strings: true,
    pads_others: true,
    escapes_keys: false,
    is_like_json: false,
};

const MINIMAX: Syntax = Syntax {
    before_key: &[Marker("<parameter name=\"")],
    key_end: "\"",
    after_key: &[Marker(">")],
    ..QWEN
};

const GLM: Syntax = Syntax {
    before_key: &[Marker("<arg_key>")],
    key_end: "</arg_key>",
    after_key: &[Space, Marker("<arg_value>")],
    brackets: |_| (&[], &[Marker("</arg_value>")]),
    string_end: "</arg_value>",
    ..QWEN
};

const DEEPSEEK: Syntax = Syntax {
    before_key: &[Marker("<｜DSML｜parameter name=\"")],
    key_end: "\"",
    brackets: |kind| (deepseek_type(kind), &[Marker("</｜DSML｜parameter>")]),
    string_end: "</｜DSML｜parameter>",
    pads_strings: false,
    ..QWEN
};

const DEEPSEEK_V4_1: Syntax = Syntax {
    before_key: &[Marker("<｜DSML｜ parameter name=\"")],
    brackets: |kind| (deepseek_type(kind), &[Marker("</｜DSML｜ parameter>")]),
    string_end: "</｜DSML｜ parameter>",
    ..DEEPSEEK
};

fn deepseek_type(kind: Kind) -> Parts {
    match kind {
        Kind::String => &[Marker(" string=\"true\">")],
        _ => &[Marker(" string=\"false\">")],
    }
}

const KIMI_K3: Syntax = Syntax {
    before_key: &[Marker("<|open|>argument key=\"")],
    key_end: "\"",
    brackets: |kind| {
        let open: Parts = match kind {
            Kind::String => &[Marker(" type=\"string\"<|sep|>")],
            Kind::Number => &[Marker(" type=\"number\"<|sep|>")],
            Kind::Boolean => &[Marker(" type=\"boolean\"<|sep|>")],
            Kind::Null => &[Marker(" type=\"null\"<|sep|>")],
            Kind::Array => &[Marker(" type=\"array\"<|sep|>")],
            Kind::Object => &[Marker(" type=\"object\"<|sep|>")],
        };
        (open, &[Marker("<|close|>argument<|sep|>")])
    },
    string_end: "<|close|>argument<|sep|>",
    pads_strings: false,
    ..QWEN
};

const COHERE: Syntax = Syntax {
    before_key: &[Marker("<cofl:value name=\"")],
    key_end: "\"",
    before_item: Some(&[Marker("<cofl:value")]),
    brackets: |kind| {
        let open: Parts = match kind {
            Kind::String => &[Marker(" type=\"raw\">")],
            Kind::Array => &[Marker(" type=\"list\">")],
            Kind::Object => &[Marker(" type=\"dict\">")],
            _ => &[Marker(" type=\"json\">")],
        };
        (open, &[Marker("</cofl:value>")])
    },
    string_end: "</cofl:value>",
    reserved: "<>\"&",
    pads_strings: false,
    escapes_keys: true,
    ..QWEN
};

/// An item's closing tag has this key.
pub(super) const ITEM_KEY: &str = "item";

const MINIMAX_M3: Syntax = Syntax {
    before_key: &[Marker("]<]minimax[>[<")],
    before_item: Some(&[Marker("]<]minimax[>[<item>")]),
    brackets: |_| (&[], &[Marker("]<]minimax[>[</"), Key, Marker(">")]),
    string_end: "]<]minimax[>[",
    reserved: "<>\"/",
    pads_strings: false,
    pads_others: false,
    ..QWEN
};

const GEMMA: Syntax = Syntax {
    before_key: &[],
    key_end: ":",
    after_key: &[Space],
    before_item: Some(&[]),
    brackets: |kind| match kind {
        Kind::String => (&[Marker("<|\"|>")], &[Marker("<|\"|>")]),
        Kind::Array => (&[Marker("[")], &[Marker("]")]),
        Kind::Object => (&[Marker("{")], &[Marker("}")]),
        _ => (&[], &[]),
    },
    string_end: "<|\"|>",
    reserved: " <>\"{}[]:,",
    pads_strings: false,
    pads_others: false,
    escapes_keys: false,
    is_like_json: true,
};
