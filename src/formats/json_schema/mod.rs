//! JSON Schema, drafts 4 to 2020-12.
//!
//! A schema goes through four stages. Its text is parsed into a [`Document`], which [`read`] checks
//! and turns into terms of a Boolean [`algebra`]. A [`plan`] holds the normal forms of those terms,
//! as automata over keys and items that have no dead ends. A [`rule`] spells the plan as JSON,
//! and [`markup`] in the other styles that models use for a tool's arguments.

mod algebra;
mod conflict;
mod markup;
mod number;
mod plan;
mod read;
mod rule;

use markup::MarkupRule;
pub(crate) use markup::Style;
use plan::{Narrowing, Plan};
pub(crate) use read::Resources;
use read::{Reader, Trial};
use rule::JsonRule;

use super::json::{Document, Json};
use super::markers::work_of;
use super::{JsonOptions, OnUnsupported};
use crate::error::Result;
use crate::grammar::{Builder, RuleId};

/// How a schema's value is written as part of a larger output, such as a tool call.
#[derive(Default)]
pub(crate) struct Arguments<'a> {
    pub(crate) style: Style,
    /// What no string or key may hold.
    pub(crate) excludes: &'a [&'a str],
    /// Whether the value is an object, unless the schema allows none. In XML it always is.
    pub(crate) prefers_object: bool,
}

/// The rule for the JSON texts that a schema allows.
pub(crate) fn lower(text: &str, options: &JsonOptions, builder: &mut Builder) -> Result<RuleId> {
    let document = Document::parse(text, &builder.limits, &mut builder.fuel)?;
    let resources = Resources::new(&options.resources);
    lower_arguments(document.root(), &Arguments::default(), &resources, options, builder)
}

/// [`lower`] for a schema that is part of a larger document. It is the root of its own references.
pub(crate) fn lower_arguments(
    schema: Json<'_>,
    arguments: &Arguments<'_>,
    resources: &Resources<'_>,
    options: &JsonOptions,
    builder: &mut Builder,
) -> Result<RuleId> {
    builder.fuel.charge(work_of(arguments.excludes))?;
    let syntax = arguments.style.syntax();
    let narrowing = &match syntax {
        Some(syntax) => syntax.narrowing(arguments.excludes),
        None => Narrowing::new(arguments.excludes.to_vec(), None, arguments.prefers_object),
    };
    let plan = plan(schema, resources, options, narrowing, builder)?;
    let json = JsonRule::new(plan, &options.whitespace, builder)?;
    let Some(syntax) = syntax else { return Ok(builder.add_rule(json)) };
    let markup = MarkupRule::new(json, syntax, narrowing, &options.whitespace, builder)?;
    Ok(builder.add_rule(markup))
}

/// All that can be written under a schema. One that nothing satisfies is refused.
fn plan(
    schema: Json<'_>,
    resources: &Resources<'_>,
    options: &JsonOptions,
    narrowing: &Narrowing<'_>,
    builder: &mut Builder,
) -> Result<Plan> {
    const REPEATS: &str = "a negated `uniqueItems` cannot be enforced";
    let plan = attempt(schema, resources, options, narrowing, builder, &mut None)?;
    if plan.demands_repeats {
        if options.on_unsupported == OnUnsupported::Relax {
            builder.relaxed.push(REPEATS.to_owned());
        } else if plan.is_empty() {
            return Err(schema.error(format!("{REPEATS}, and no value does without it")));
        } else {
            builder.notes.push(format!("{REPEATS}, so no array is written that relies on it"));
        }
    }
    if !plan.is_empty() {
        return Ok(plan);
    }
    let whole = attempt(schema, resources, options, &Narrowing::default(), builder, &mut None)?;
    if whole.is_empty() {
        return Err(conflict::explain(schema, resources, options, builder));
    }
    Err(schema.error("the schema needs a key or a string that cannot be written here"))
}

/// A plan, which may be empty. A `trial` says which keywords to leave out.
fn attempt<'d>(
    schema: Json<'d>,
    resources: &'d Resources<'d>,
    options: &JsonOptions,
    narrowing: &Narrowing<'_>,
    builder: &mut Builder,
    trial: &mut Option<Trial<'d>>,
) -> Result<Plan> {
    let mut reader = Reader::new(schema, resources, options.on_unsupported, builder);
    reader.trial = trial.take();
    let root = reader.read(schema)?;
    *trial = reader.trial.take();
    Plan::new(&mut reader.algebra, root, options, narrowing).map_err(|fault| reader.explain(fault))
}
