//! The schemas of one tag or tool list, which share their options and resources.

use crate::error::Result;
use crate::formats::JsonOptions;
use crate::formats::json::{Document, Json};
use crate::formats::json_schema::{Arguments, Resources, lower_arguments};
use crate::grammar::{Builder, RuleId};

pub(super) struct Schemas<'a> {
    /// Without the resources, so that a copy is cheap.
    pub(super) options: JsonOptions,
    resources: Resources<'a>,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(options: &'a JsonOptions) -> Self {
        let resources = Resources::new(&options.resources);
        let whitespace = options.whitespace.clone();
        Self { options: JsonOptions { resources: Vec::new(), whitespace, ..*options }, resources }
    }

    pub(super) fn lower(
        &self,
        schema: Json<'_>,
        arguments: &Arguments<'_>,
        builder: &mut Builder,
    ) -> Result<RuleId> {
        lower_arguments(schema, arguments, &self.resources, &self.options, builder)
    }

    pub(super) fn lower_text(
        &self,
        schema: &str,
        arguments: &Arguments<'_>,
        builder: &mut Builder,
    ) -> Result<RuleId> {
        let document = Document::parse(schema, &builder.limits, &mut builder.fuel)?;
        self.lower(document.root(), arguments, builder)
    }
}
