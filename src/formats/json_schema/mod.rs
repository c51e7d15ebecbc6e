//! JSON Schema, drafts 4 to 2020-12.
//!
//! A schema goes through four stages. Its text is parsed into a [`document`], which [`read`] checks
//! and turns into terms of a Boolean [`algebra`]. A [`plan`] holds the normal forms of those terms,
//! as automata over keys and items that have no dead ends. A [`rule`] spells the plan as JSON.

mod algebra;
mod conflict;
pub(crate) mod document;
mod number;
pub(crate) mod plan;
mod read;
mod rule;

use document::{Document, Json};
use plan::Plan;
pub(crate) use read::Resources;
use read::{Reader, Trial};
use rule::JsonRule;

use super::{JsonOptions, OnUnsupported};
use crate::error::Result;
use crate::grammar::{Builder, RuleId};

/// The rule for the JSON texts that a schema allows.
pub(crate) fn lower(text: &str, options: &JsonOptions, builder: &mut Builder) -> Result<RuleId> {
    let document = Document::parse(text, &builder.limits, &mut builder.fuel)?;
    lower_value(document.root(), &Resources::new(&options.resources), options, builder)
}

/// [`lower`] for a schema that is part of a larger document. It is the root of its own references.
pub(crate) fn lower_value(
    schema: Json<'_>,
    resources: &Resources<'_>,
    options: &JsonOptions,
    builder: &mut Builder,
) -> Result<RuleId> {
    let rule =
        JsonRule::new(plan(schema, resources, options, builder)?, &options.whitespace, builder)?;
    Ok(builder.add_rule(rule))
}

/// All that can be written under a schema. One that nothing satisfies is refused.
pub(crate) fn plan(
    schema: Json<'_>,
    resources: &Resources<'_>,
    options: &JsonOptions,
    builder: &mut Builder,
) -> Result<Plan> {
    const REPEATS: &str = "a negated `uniqueItems` cannot be enforced";
    let (plan, demands_repeats) = attempt(schema, resources, options, builder, &mut None)?;
    let is_empty = plan.size(plan.root).is_none();
    if demands_repeats && options.on_unsupported == OnUnsupported::Relax {
        builder.relaxed.push(REPEATS.to_owned());
    } else if demands_repeats && is_empty {
        return Err(schema.error(format!("{REPEATS}, and no value does without it")));
    } else if demands_repeats {
        builder.notes.push(format!("{REPEATS}, so no array is written that relies on it"));
    }
    if is_empty { Err(conflict::explain(schema, resources, options, builder)) } else { Ok(plan) }
}

fn attempt<'d>(
    schema: Json<'d>,
    resources: &'d Resources<'d>,
    options: &JsonOptions,
    builder: &mut Builder,
    trial: &mut Option<Trial<'d>>,
) -> Result<(Plan, bool)> {
    let mut reader = Reader::new(schema, resources, options.on_unsupported, builder);
    reader.trial = trial.take();
    let root = reader.read(schema)?;
    *trial = reader.trial.take();
    Plan::new(&mut reader.algebra, root, options).map_err(|fault| reader.explain(fault))
}
