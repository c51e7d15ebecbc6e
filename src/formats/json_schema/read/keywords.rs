//! The keywords that have an effect, and the drafts that have them.

use crate::error::Result;
use crate::formats::json::{Items, Json, Members, View};
use crate::formats::json_schema::number::Decimal;
use crate::regex::UNBOUNDED;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    /// The draft that a `$schema` names.
    pub(super) fn named(uri: &str) -> Option<Self> {
        let address = uri.strip_prefix("http://").or_else(|| uri.strip_prefix("https://"))?;
        let path = address.strip_prefix("json-schema.org/")?.trim_end_matches('#');
        let version = path.strip_suffix("hyper-schema").or_else(|| path.strip_suffix("schema"))?;
        Some(match version {
            "draft-04/" => Self::V4,
            "draft-06/" => Self::V6,
            "draft-07/" => Self::V7,
            "draft/2019-09/" => Self::V2019,
            "draft/2020-12/" | "" => Self::V2020,
            _ => return None,
        })
    }

    /// Whether `$ref` makes the keywords beside it void.
    pub(super) fn isolates_references(self) -> bool {
        self <= Self::V7
    }
}

macro_rules! keywords {
    ($($keyword:ident = $name:literal since $draft:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Keyword {
            $($keyword,)*
        }

        impl Keyword {
            const ALL: &[Self] = &[$(Self::$keyword,)*];

            #[inline]
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$keyword),)*
                    _ => None,
                }
            }

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$keyword => $name,)*
                }
            }

            fn in_draft(draft: Draft) -> u64 {
                0 $(| if draft >= Draft::$draft { Self::$keyword.bit() } else { 0 })*
            }
        }
    };
}

// Keywords of one topic stay together: `Keywords::has_any` takes them as a range.
keywords! {
    Schema = "$schema" since V4,
    OldId = "id" since V4,
    Id = "$id" since V6,
    Anchor = "$anchor" since V2019,
    RecursiveAnchor = "$recursiveAnchor" since V2019,
    DynamicAnchor = "$dynamicAnchor" since V2020,
    Definitions = "definitions" since V4,
    Defs = "$defs" since V4,

    Type = "type" since V4,
    Enum = "enum" since V4,
    Const = "const" since V6,

    Minimum = "minimum" since V4,
    Maximum = "maximum" since V4,
    ExclusiveMinimum = "exclusiveMinimum" since V4,
    ExclusiveMaximum = "exclusiveMaximum" since V4,
    MultipleOf = "multipleOf" since V4,

    MinLength = "minLength" since V4,
    MaxLength = "maxLength" since V4,
    Pattern = "pattern" since V4,
    Format = "format" since V4,

    PrefixItems = "prefixItems" since V2020,
    Items = "items" since V4,
    AdditionalItems = "additionalItems" since V4,
    MinItems = "minItems" since V4,
    MaxItems = "maxItems" since V4,
    UniqueItems = "uniqueItems" since V4,
    Contains = "contains" since V6,
    MinContains = "minContains" since V2019,
    MaxContains = "maxContains" since V2019,

    Properties = "properties" since V4,
    PatternProperties = "patternProperties" since V4,
    AdditionalProperties = "additionalProperties" since V4,
    Required = "required" since V4,
    MinProperties = "minProperties" since V4,
    MaxProperties = "maxProperties" since V4,

    Ref = "$ref" since V4,
    RecursiveRef = "$recursiveRef" since V2019,
    DynamicRef = "$dynamicRef" since V2020,
    AllOf = "allOf" since V4,
    AnyOf = "anyOf" since V4,
    OneOf = "oneOf" since V4,
    Not = "not" since V4,
    If = "if" since V7,
    Then = "then" since V7,
    Else = "else" since V7,
    Dependencies = "dependencies" since V4,
    DependentRequired = "dependentRequired" since V2019,
    DependentSchemas = "dependentSchemas" since V2019,
    PropertyNames = "propertyNames" since V6,
    UnevaluatedItems = "unevaluatedItems" since V2019,
    UnevaluatedProperties = "unevaluatedProperties" since V2019,
}

impl Keyword {
    pub(super) const REFERENCES: [Self; 3] = [Self::Ref, Self::RecursiveRef, Self::DynamicRef];

    const fn bit(self) -> u64 {
        1 << self as u32
    }

    /// The bits of the keywords from this one to `last`.
    const fn through(self, last: Self) -> u64 {
        2 * last.bit() - self.bit()
    }

    /// Whether leaving the keyword out can only let more values pass.
    pub(super) fn is_assertion(self) -> bool {
        use Keyword::*;
        let assertions = Type.through(Format)
            | MinItems.through(Contains)
            | Required.through(DynamicRef)
            | AnyOf.through(If)
            | Dependencies.through(PropertyNames);
        assertions & self.bit() != 0
    }
}

/// Whether the specification itself defines `name` as an annotation.
fn is_annotation(name: &str) -> bool {
    matches!(name, "description" | "title" | "default" | "examples" | "$comment" | "$vocabulary")
        || matches!(name, "readOnly" | "writeOnly" | "deprecated")
}

/// One keyword of a schema with its value. Its accessors refuse a value of the wrong type.
#[derive(Clone, Copy)]
pub(super) struct Entry<'d> {
    pub(super) keyword: Keyword,
    pub(super) value: Json<'d>,
}

impl<'d> Entry<'d> {
    /// A part of the value, such as one of its items.
    pub(super) fn at(self, value: Json<'d>) -> Self {
        Self { value, ..self }
    }

    pub(super) fn expect<T>(self, found: Option<T>, expected: &str) -> Result<T> {
        found.ok_or_else(|| self.value.error(format!("`{}` takes {expected}", self.keyword.name())))
    }

    pub(super) fn text(self) -> Result<&'d str> {
        self.expect(self.value.as_str(), "a string")
    }

    pub(super) fn flag(self) -> Result<bool> {
        self.expect(self.value.as_bool(), "true or false")
    }

    pub(super) fn items(self) -> Result<Items<'d>> {
        self.expect(self.value.items(), "an array")
    }

    pub(super) fn members(self) -> Result<Members<'d>> {
        self.expect(self.value.members(), "an object")
    }

    pub(super) fn number(self) -> Result<Decimal> {
        let View::Number(text) = self.value.view() else { return self.expect(None, "a number") };
        self.expect(Decimal::parse(text), "a finite number of at most 1,000 digits")
    }

    /// A count. One beyond what any output can reach is [`UNBOUNDED`].
    pub(super) fn count(self) -> Result<u32> {
        if let View::Number(text) = self.value.view()
            && let Ok(count) = text.parse()
        {
            return Ok(count);
        }
        let whole = self.number().ok().filter(|count| count.is_integer() && !count.is_negative());
        let count = self.expect(whole, "a whole number that is not negative")?.to_u64();
        Ok(count.and_then(|count| u32::try_from(count).ok()).unwrap_or(UNBOUNDED))
    }
}

/// The keywords of one schema object.
pub(super) struct Keywords<'d> {
    pub(super) schema: Json<'d>,
    present: u64,
    values: [u32; Keyword::ALL.len()],
}

impl<'d> Keywords<'d> {
    /// `unknown` is told each key that no draft defines.
    #[inline]
    pub(super) fn gather(schema: Json<'d>, mut unknown: impl FnMut(&'d str)) -> Self {
        let mut keywords = Self { schema, present: 0, values: [0; _] };
        for (key, value) in schema.members().into_iter().flatten() {
            if let Some(keyword) = Keyword::named(key) {
                keywords.present |= keyword.bit();
                keywords.values[keyword as usize] = value.index();
            } else if !is_annotation(key) {
                unknown(key);
            }
        }
        keywords
    }

    #[inline]
    pub(super) fn get(&self, keyword: Keyword) -> Option<Entry<'d>> {
        (self.present & keyword.bit() != 0)
            .then(|| Entry { keyword, value: self.schema.at(self.values[keyword as usize]) })
    }

    /// A keyword's value, if that is a string.
    pub(super) fn text(&self, keyword: Keyword) -> Option<&'d str> {
        self.get(keyword)?.value.as_str()
    }

    pub(super) fn has_any(&self, first: Keyword, last: Keyword) -> bool {
        self.present & first.through(last) != 0
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'d>> {
        Keyword::ALL.iter().filter_map(|&keyword| self.get(keyword))
    }

    pub(super) fn remove(&mut self, keyword: Keyword) {
        self.present &= !keyword.bit();
    }

    /// The lower and upper bound that two keywords put on a count.
    pub(super) fn counts(&self, min: Keyword, max: Keyword) -> Result<(u32, u32)> {
        let read = |keyword, default| self.get(keyword).map_or(Ok(default), Entry::count);
        let least = read(min, 0)?;
        if let Some(entry) = self.get(min) {
            entry.expect((least < UNBOUNDED).then_some(()), "a number below 4294967295")?;
        }
        Ok((least, read(max, UNBOUNDED)?))
    }

    /// Removes the keywords that have no effect in `draft`, and returns the constraints among them.
    pub(super) fn keep_to(&mut self, draft: Draft) -> impl Iterator<Item = Keyword> + use<> {
        use Keyword::*;
        let mut kept = Keyword::in_draft(draft);
        if draft > Draft::V4 {
            kept &= !OldId.bit();
        }
        if draft.isolates_references() && self.present & Ref.bit() != 0 {
            kept = Ref.bit() | Definitions.bit() | Defs.bit();
        }
        let mut dropped = self.present & !kept & Type.through(UnevaluatedProperties);
        self.present &= kept;
        std::iter::from_fn(move || {
            let keyword = *Keyword::ALL.get(dropped.trailing_zeros() as usize)?;
            dropped ^= keyword.bit();
            Some(keyword)
        })
    }

    /// The values that are schemas themselves.
    pub(super) fn subschemas(&self) -> Vec<Json<'d>> {
        use Keyword::*;
        let mut found = Vec::new();
        for Entry { keyword, value } in self.entries() {
            match keyword {
                Definitions | Defs | Properties | PatternProperties | Dependencies
                | DependentSchemas => {
                    found.extend(value.members().into_iter().flatten().map(|member| member.1));
                }
                PrefixItems | Items | AllOf | AnyOf | OneOf if value.items().is_some() => {
                    found.extend(value.items().into_iter().flatten());
                }
                Items
                | AdditionalItems
                | Contains
                | AdditionalProperties
                | Not
                | If
                | Then
                | Else
                | PropertyNames
                | UnevaluatedItems
                | UnevaluatedProperties => {
                    found.push(value);
                }
                _ => {}
            }
        }
        found
    }
}
