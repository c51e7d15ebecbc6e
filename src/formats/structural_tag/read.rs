//! Reads a structural tag: XGrammar's formats, or the older `structures` and `triggers`.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::compose::{Composer, Run, matches_nothing};
use super::dispatch::{Firing, FreeText, token_dispatch};
use super::fields::{self, Fields};
use super::schemas::Schemas;
use super::text::AnyText;
use super::tokens::{self, Token};
use crate::error::{Error, Result};
use crate::formats::cfg::TokenSet;
use crate::formats::json_schema::document::{Document, Json, View};
use crate::formats::json_schema::{Arguments, Style};
use crate::formats::markers::text_without;
use crate::formats::{JsonOptions, KeyOrder, Whitespace, gbnf, lark, regex};
use crate::grammar::{Builder, RuleId, Words};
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

struct Tag<'d> {
    json: Json<'d>,
    begin: Begin<'d>,
    /// All of it, but for a token that begins it.
    run: Run,
}

#[derive(Clone, Copy)]
enum Begin<'d> {
    Text(&'d str),
    Token(Token<'d>),
}

/// How many tags there may be.
#[derive(Clone, Copy)]
struct Quantity {
    at_least_one: bool,
    stop_after_first: bool,
}

impl Quantity {
    fn read(fields: &mut Fields<'_>) -> Result<Self> {
        Ok(Self {
            at_least_one: fields.flag("at_least_one")?.unwrap_or(false),
            stop_after_first: fields.flag("stop_after_first")?.unwrap_or(false),
        })
    }

    fn is_exactly_one(self) -> bool {
        self.at_least_one && self.stop_after_first
    }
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

    /// A tag of the older form.
    fn structure(&mut self, json: Json<'d>) -> Result<Tag<'d>> {
        let mut fields = Fields::of(json)?;
        let begin = fields.text("begin")?;
        self.open_tag = begin;
        let mut run = Run::of_text(begin);
        run.push_rule(self.schema(fields.get("schema"), &Arguments::default())?);
        run.push_text(fields.text("end")?);
        fields.finish()?;
        self.open_tag = "";
        Ok(Tag { json, begin: Begin::Text(begin), run })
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
                self.composer.builder.fuel.charge(tag.run.work())?;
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
        self.composer.builder.fuel.charge(ends.iter().map(|end| 1 + end.len() / 16).sum())?;
        excludes.extend(ends);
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

    fn tag(&mut self, fields: &mut Fields<'d>, outer: Ends<'_, 'd>) -> Result<Tag<'d>> {
        let (begin, outer_tag) = (fields.required("begin")?, self.open_tag);
        let (begin, mut run) = match begin.view() {
            View::Object(_) => (Begin::Token(Token::read_format(begin)?), Run::default()),
            _ => {
                self.open_tag = fields::text(begin)?;
                (Begin::Text(self.open_tag), Run::of_text(self.open_tag))
            }
        };
        let (content, end) = (fields.required("content")?, fields.required("end")?);
        if let View::Object(_) = end.view() {
            let token = Token::read_format(end)?;
            self.format(content, Ends { texts: &[], token: Some(token) }, &mut run)?;
            run.push_rule(self.token(token)?);
        } else {
            let texts = match end.view() {
                View::Array(_) => {
                    fields.filled_list("end")?.map(fields::text).collect::<Result<_>>()?
                }
                _ => vec![fields::text(end)?],
            };
            let filled: Vec<_> = texts.iter().copied().filter(|text| !text.is_empty()).collect();
            let ends = if filled.is_empty() { outer } else { Ends { texts: &filled, token: None } };
            self.format(content, ends, &mut run)?;
            match *texts {
                [only] => run.push_text(only),
                _ => run.push_rule(self.composer.choice(texts.into_iter().map(Run::of_text))?),
            }
        }
        self.open_tag = outer_tag;
        Ok(Tag { json: fields.object, begin, run })
    }

    fn whole(&mut self, tag: Tag<'d>) -> Result<Run> {
        let Begin::Token(token) = tag.begin else { return Ok(tag.run) };
        let mut run = Run::default();
        run.push_rule(self.token(token)?);
        run.append(tag.run);
        Ok(run)
    }

    fn tags(&mut self, fields: &mut Fields<'d>, ends: Ends<'_, 'd>) -> Result<Vec<Tag<'d>>> {
        let read = |json| {
            let mut fields = Fields::of(json)?;
            if let Some(kind) = fields.get("type").filter(|kind| kind.as_str() != Some("tag")) {
                return Err(kind.error("expected the type `tag`"));
            }
            let tag = self.tag(&mut fields, ends)?;
            fields.finish().map(|()| tag)
        };
        fields.filled_list("tags")?.map(read).collect()
    }

    fn tags_with_separator(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
    ) -> Result<Option<RuleId>> {
        let tags = self.tags(fields, ends)?;
        let runs = tags.into_iter().map(|tag| self.whole(tag)).collect::<Result<_>>()?;
        let (separator, quantity) = (fields.text("separator")?, Quantity::read(fields)?);
        if quantity.stop_after_first {
            return self.composer.repeat(runs, quantity.at_least_one.into(), 1);
        }
        self.composer.separated(runs, separator, !quantity.at_least_one)
    }

    fn triggered_tags(
        &mut self,
        tags: Vec<Tag<'d>>,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
        run: &mut Run,
    ) -> Result<()> {
        fields.required("triggers")?;
        let triggers = &fields.each("triggers", fields::filled_text)?;
        let (excludes, quantity) = (&self.excludes(fields, ends.texts)?, Quantity::read(fields)?);
        let runs = self.by_trigger(tags, triggers)?;
        if quantity.at_least_one {
            run.push_rule(self.composer.choice(runs.iter().map(|(_, run)| run.clone()))?);
        }
        if !quantity.is_exactly_one() {
            let firing = Firing::new(!quantity.stop_after_first);
            run.push_rule(
                FreeText { triggers, excludes, firing }.around(runs, &mut self.composer)?,
            );
        }
        Ok(())
    }

    /// Each tag with the index of a trigger that it begins with.
    fn by_trigger(&mut self, tags: Vec<Tag<'d>>, triggers: &[&str]) -> Result<Vec<(usize, Run)>> {
        let untriggered =
            |tag: &Tag<'_>| tag.json.error("the tag's `begin` starts with no trigger");
        let begins = tags.iter().map(|tag| match tag.begin {
            Begin::Text(text) if !text.is_empty() => Ok(text),
            _ => Err(untriggered(tag)),
        });
        let begins = Words::new(begins.collect::<Result<Vec<_>>>()?);
        let mut found = vec![None; tags.len()];
        for (index, trigger) in triggers.iter().enumerate() {
            let ranks = begins.starting_with(trigger.as_bytes());
            self.composer.builder.fuel.charge(1 + ranks.len() / 4)?;
            ranks.for_each(|rank| found[begins.id_at(rank) as usize] = Some(index));
        }
        let with_trigger = |(index, tag): (Option<usize>, Tag<'_>)| {
            Ok((index.ok_or_else(|| untriggered(&tag))?, tag.run))
        };
        found.into_iter().zip(tags).map(with_trigger).collect()
    }

    fn dispatch(&mut self, fields: &mut Fields<'d>, ends: Ends<'_, 'd>) -> Result<Option<RuleId>> {
        let (mut triggers, mut runs) = (Vec::new(), Vec::new());
        for (index, rule) in fields.filled_list("rules")?.enumerate() {
            let (trigger, format) = fields::pair(rule)?;
            triggers.push(fields::filled_text(trigger)?);
            let mut run = Run::of_text(triggers[index]);
            self.format(format, ends, &mut run)?;
            runs.push((index, run));
        }
        let excludes = &self.excludes(fields, &[])?;
        let firing = Firing::new(fields.flag("loop")?.unwrap_or(true));
        FreeText { triggers: &triggers, excludes, firing }.around(runs, &mut self.composer)
    }

    fn token_triggered_tags(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
        run: &mut Run,
    ) -> Result<()> {
        let triggers = fields.filled_list("trigger_tokens")?.map(Token::read);
        let triggers = triggers.collect::<Result<Vec<_>>>()?;
        let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for tag in self.tags(fields, ends)? {
            self.composer.builder.fuel.charge(triggers.len() / 8)?;
            match tag.begin {
                Begin::Token(token) if !triggers.iter().all(|other| other.differs_from(token)) => {
                    rules.entry(token).or_default().push(tag.run);
                }
                _ => return Err(tag.json.error("the tag's `begin` is none of the trigger tokens")),
            }
        }
        let excludes = [excluded_tokens(fields, ends.token)?, triggers].concat();
        let quantity = Quantity::read(fields)?;
        if quantity.at_least_one {
            let mut firsts = Vec::new();
            for (&token, runs) in &rules {
                let mut first = Run::default();
                first.push_rule(self.token(token)?);
                first.push_rule(self.composer.choice(runs.clone())?);
                firsts.push(first);
            }
            run.push_rule(self.composer.choice(firsts)?);
        }
        if !quantity.is_exactly_one() {
            run.push_rule(self.free_tokens(rules, excludes, !quantity.stop_after_first)?);
        }
        Ok(())
    }

    fn token_dispatch(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
    ) -> Result<Option<RuleId>> {
        let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for rule in fields.filled_list("rules")? {
            let (trigger, format) = fields::pair(rule)?;
            rules.entry(Token::read(trigger)?).or_default().push(self.run(format, ends)?);
        }
        self.free_tokens(
            rules,
            excluded_tokens(fields, None)?,
            fields.flag("loop")?.unwrap_or(true),
        )
    }

    /// Any tokens but `excludes`, among which a trigger starts one of its runs.
    fn free_tokens(
        &mut self,
        rules: BTreeMap<Token<'d>, Vec<Run>>,
        excludes: Vec<Token<'d>>,
        loops: bool,
    ) -> Result<Option<RuleId>> {
        self.composer.grammar(|composer, cfg| {
            let mut bodies = Vec::new();
            for (trigger, runs) in rules {
                bodies.push((tokens::any_of([trigger]), composer.choice_in(cfg, runs)?));
            }
            Ok(token_dispatch(cfg, bodies, tokens::any_of(excludes), loops))
        })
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
