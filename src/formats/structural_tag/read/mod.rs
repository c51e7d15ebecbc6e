//! Reads a structural tag: XGrammar's formats, or the older `structures` and `triggers`.

mod tags;
mod tokens;

use hashbrown::HashMap;
use tokens::Token;

use super::fields::{self, Fields};
use super::schemas::Schemas;
use crate::error::{Error, Result};
use crate::formats::cfg::TokenSet;
use crate::formats::compose::{AnyText, Composer, Run, matches_nothing};
use crate::formats::json::{Document, Json, View};
use crate::formats::json_schema::{Arguments, Style};
use crate::formats::markers::{text_without, work_of};
use crate::formats::{JsonOptions, KeyOrder, Whitespace, gbnf, lark, regex};
use crate::grammar::{Builder, RuleId};
use crate::limits::recurse;
use crate::regex::UNBOUNDED;

/// A format with no `type` is known by the first of these fields that it has.
const TYPES_BY_FIELD: [(&str, &str); 9] = [
    ("begin", "tag"),
    ("value", "const_string"),
    ("json_schema", "json_schema"),
    ("grammar", "grammar"),
    ("pattern", "regex"),
    ("token", "token"),
    ("triggers", "triggered_tags"),
    ("trigger_tokens", "token_triggered_tags"),
    ("separator", "tags_with_separator"),
];

pub(crate) fn lower(text: &str, options: &JsonOptions, builder: &mut Builder) -> Result<RuleId> {
    let document = Document::parse(text, &builder.limits, &mut builder.fuel)?;
    let (composer, schemas) = (Composer::new(builder), Schemas::new(options));
    let mut reader = Reader { composer, schemas, token_rules: HashMap::new(), open_tag: "" };
    let run = reader.root(document.root()).map_err(|error| match reader.open_tag {
        "" => error,
        begin => error.within(format_args!("the tag `{}`", begin.replace('\n', "\\n"))),
    })?;
    reader.composer.choice([run])?.ok_or_else(matches_nothing)
}

/// What ends the innermost tag. Free output inside it stops there.
#[derive(Clone, Copy, Default)]
struct Ends<'a, 'd> {
    texts: &'a [&'d str],
    token: Option<Token<'d>>,
}

struct Reader<'a, 'd> {
    composer: Composer<'a>,
    schemas: Schemas<'a>,
    token_rules: HashMap<Token<'d>, Option<RuleId>>,
    /// How the tag that is being read begins, which names the tool in an error.
    open_tag: &'d str,
}

impl<'d> Reader<'_, 'd> {
    fn root(&mut self, json: Json<'d>) -> Result<Run> {
        let (mut fields, mut run) = (Fields::of(json)?, Run::default());
        if let Some(kind) = fields.get("type").filter(|t| t.as_str() != Some("structural_tag")) {
            return Err(kind.error("expected the type `structural_tag`, with a `format`"));
        }
        if fields.get("structures").is_some() {
            let tags = fields.each("structures", |structure| self.structure(structure))?;
            self.triggered_tags(tags, &mut fields, Ends::default(), &mut run)?;
        } else {
            self.format(fields.required("format")?, Ends::default(), &mut run)?;
        }
        fields.finish().map(|()| run)
    }

    /// Appends a format to `run`.
    fn format(&mut self, json: Json<'d>, ends: Ends<'_, 'd>, run: &mut Run) -> Result<()> {
        let mut fields = Fields::of(json)?;
        let kind = match fields.get("type") {
            Some(kind) => fields::text(kind)?,
            None => match TYPES_BY_FIELD.iter().find(|(field, _)| json.get(field).is_some()) {
                Some(&(_, kind)) => kind,
                None => fields.text("type")?,
            },
        };
        self.composer.builder.fuel.charge(4)?;
        recurse(|| self.format_of(kind, &mut fields, ends, run))?;
        fields.finish()
    }

    fn format_of(
        &mut self,
        kind: &str,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
        run: &mut Run,
    ) -> Result<()> {
        match kind {
            "const_string" => run.push_text(fields.text("value")?),
            "json_schema" => run.push_rule(self.json_schema(fields, Style::Json)?),
            "qwen_xml_parameter" => run.push_rule(self.json_schema(fields, Style::QwenXml)?),
            "regex" => run.push_rule(self.embedded(fields.required("pattern")?, regex::lower)?),
            "grammar" => run.push_rule(self.grammar(fields)?),
            "any_text" => self.any_text(fields, ends, run)?,
            "token" => run.push_rule(self.token(Token::read(fields.required("token")?)?)?),
            "exclude_token" => {
                let others = tokens::all_but(excluded_tokens(fields, ends.token)?);
                run.push_rule(self.tokens(others, 1, 1)?);
            }
            "any_tokens" => {
                let others = tokens::all_but(excluded_tokens(fields, ends.token)?);
                let most = fields.count("max_tokens")?.unwrap_or(UNBOUNDED);
                run.push_rule(self.tokens(others, 0, most)?);
            }
            "sequence" => {
                for element in fields.filled_list("elements")? {
                    self.format(element, ends, run)?;
                }
            }
            "or" => {
                let runs = fields.filled_list("elements")?.map(|element| self.run(element, ends));
                let runs = runs.collect::<Result<Vec<_>>>()?;
                run.push_rule(self.composer.choice(runs)?);
            }
            "optional" => run.push_rule(self.repeat(fields, ends, (0, 1))?),
            "star" => run.push_rule(self.repeat(fields, ends, (0, UNBOUNDED))?),
            "plus" => run.push_rule(self.repeat(fields, ends, (1, UNBOUNDED))?),
            "repeat" => {
                let bounds = repeat_bounds(fields)?;
                run.push_rule(self.repeat(fields, ends, bounds)?);
            }
            "tag" => {
                let tag = self.tag(fields, ends)?;
                run.append(self.whole(tag)?);
            }
            "tags_with_separator" => run.push_rule(self.tags_with_separator(fields, ends)?),
            "triggered_tags" => {
                let tags = self.tags(fields, ends)?;
                self.triggered_tags(tags, fields, ends, run)?;
            }
            "token_triggered_tags" => self.token_triggered_tags(fields, ends, run)?,
            "dispatch" => run.push_rule(self.dispatch(fields, ends)?),
            "token_dispatch" => run.push_rule(self.token_dispatch(fields, ends)?),
            _ => return Err(fields.object.error(format!("unknown format type `{kind}`"))),
        }
        Ok(())
    }

    fn run(&mut self, format: Json<'d>, ends: Ends<'_, 'd>) -> Result<Run> {
        let mut run = Run::default();
        self.format(format, ends, &mut run).map(|()| run)
    }

    fn json_schema(&mut self, fields: &mut Fields<'d>, default: Style) -> Result<RuleId> {
        let schema = fields.required("json_schema")?;
        let style = match fields.get("style") {
            Some(json) => {
                fields::text(json)?.parse().map_err(|unknown: String| json.error(unknown))?
            }
            None => default,
        };
        let excludes = &fields.each("excludes", fields::filled_text)?;
        let (is_any_order, most_spaces) =
            (fields.flag("any_order")?, fields.count("max_whitespace_cnt")?);
        let (shared, options) = (self.schemas.options.clone(), &mut self.schemas.options);
        if is_any_order == Some(true) {
            options.key_order = KeyOrder::Any;
        }
        if let (Some(count), Whitespace::Flexible { max }) = (most_spaces, &mut options.whitespace)
        {
            *max = count;
        }
        let rule = self.schema(Some(schema), &Arguments { style, excludes, prefers_object: false });
        self.schemas.options = shared;
        rule
    }

    /// A schema may also come as JSON text, and where there is none anything is allowed.
    fn schema(&mut self, json: Option<Json<'d>>, arguments: &Arguments<'_>) -> Result<RuleId> {
        let (schemas, builder) = (&self.schemas, &mut *self.composer.builder);
        match json.map(|json| (json, json.view())) {
            None | Some((_, View::Null)) => schemas.lower_text("true", arguments, builder),
            Some((json, View::String(text))) => schemas
                .lower_text(text, arguments, builder)
                .map_err(|error| embedded_in(json, error)),
            Some((json, _)) => schemas.lower(json, arguments, builder),
        }
    }

    fn grammar(&mut self, fields: &mut Fields<'d>) -> Result<RuleId> {
        let grammar = fields.required("grammar")?;
        match fields.get("syntax").map(|syntax| (syntax, syntax.as_str())) {
            None | Some((_, Some("ebnf"))) => self.embedded(grammar, gbnf::lower),
            Some((_, Some("lark"))) => self.embedded(grammar, lark::lower),
            Some((syntax, _)) => Err(syntax.error("expected the syntax `ebnf` or `lark`")),
        }
    }

    /// A string in another format.
    fn embedded(
        &mut self,
        json: Json<'d>,
        lower: fn(&str, &mut Builder) -> Result<RuleId>,
    ) -> Result<RuleId> {
        lower(fields::text(json)?, self.composer.builder).map_err(|error| embedded_in(json, error))
    }

    /// The strings that free text must not hold.
    fn excludes(&mut self, fields: &mut Fields<'d>, ends: &[&'d str]) -> Result<Vec<&'d str>> {
        let mut excludes = fields.each("excludes", fields::filled_text)?;
        excludes.extend(ends);
        self.composer.builder.fuel.charge(work_of(&excludes))?;
        Ok(excludes)
    }

    fn any_text(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
        run: &mut Run,
    ) -> Result<()> {
        let excludes = self.excludes(fields, ends.texts)?;
        let max_chars = fields.count("max_chars")?.unwrap_or(UNBOUNDED);
        let max_tokens = fields.count("max_tokens")?;
        if max_chars > 0 && max_tokens != Some(0) {
            let pattern = text_without(&excludes).sized(0, max_chars);
            run.push_rule(self.composer.builder.add_rule(AnyText { pattern, max_tokens }));
        }
        Ok(())
    }

    fn token(&mut self, token: Token<'d>) -> Result<Option<RuleId>> {
        if let Some(&rule) = self.token_rules.get(&token) {
            return Ok(rule);
        }
        let rule = self.tokens(tokens::any_of([token]), 1, 1)?;
        self.token_rules.insert(token, rule);
        Ok(rule)
    }

    fn tokens(&mut self, tokens: TokenSet, min: u32, max: u32) -> Result<Option<RuleId>> {
        self.composer.grammar(|_, cfg| {
            let token = cfg.tokens(tokens);
            Ok(cfg.repeat(token, min, max))
        })
    }

    fn repeat(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
        (min, max): (u32, u32),
    ) -> Result<Option<RuleId>> {
        let content = self.run(fields.required("content")?, ends)?;
        self.composer.repeat(vec![content], min, max)
    }
}

/// An error in a string keeps its place there, and points at the string.
fn embedded_in(string: Json<'_>, error: Error) -> Error {
    if let Error::Grammar(error) = error { string.error(error.to_string()) } else { error }
}

fn excluded_tokens<'d>(fields: &mut Fields<'d>, end: Option<Token<'d>>) -> Result<Vec<Token<'d>>> {
    let mut tokens = fields.each("exclude_tokens", Token::read)?;
    tokens.extend(end);
    Ok(tokens)
}

fn repeat_bounds(fields: &mut Fields<'_>) -> Result<(u32, u32)> {
    let (min, json) = (fields::count(fields.required("min")?)?, fields.required("max")?);
    let max = if let View::Number("-1") = json.view() { UNBOUNDED } else { fields::count(json)? };
    if max < min { Err(json.error("`max` is less than `min`")) } else { Ok((min, max)) }
}
