//! Reads tags, and the formats that list them or let triggers start them.

use std::collections::BTreeMap;

use super::tokens::{self, Token};
use super::{Ends, Reader, excluded_tokens};
use crate::error::Result;
use crate::formats::compose::{Firing, FreeText, Run, token_dispatch};
use crate::formats::json::{Json, View};
use crate::formats::json_schema::Arguments;
use crate::formats::structural_tag::fields::{self, Fields};
use crate::grammar::{RuleId, Words};

pub(super) struct Tag<'d> {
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

impl<'d> Reader<'_, 'd> {
    /// A tag of the older form.
    pub(super) fn structure(&mut self, json: Json<'d>) -> Result<Tag<'d>> {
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

    pub(super) fn tag(&mut self, fields: &mut Fields<'d>, outer: Ends<'_, 'd>) -> Result<Tag<'d>> {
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

    pub(super) fn whole(&mut self, tag: Tag<'d>) -> Result<Run> {
        self.composer.builder.fuel.charge(tag.run.work())?;
        let Begin::Token(token) = tag.begin else { return Ok(tag.run) };
        let mut run = Run::default();
        run.push_rule(self.token(token)?);
        run.append(tag.run);
        Ok(run)
    }

    pub(super) fn tags(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
    ) -> Result<Vec<Tag<'d>>> {
        let read = |json| {
            let mut fields = Fields::of(json)?;
            fields.check_type("tag")?;
            let tag = self.tag(&mut fields, ends)?;
            fields.finish().map(|()| tag)
        };
        fields.filled_list("tags")?.map(read).collect()
    }

    pub(super) fn tags_with_separator(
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

    pub(super) fn triggered_tags(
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

    pub(super) fn dispatch(
        &mut self,
        fields: &mut Fields<'d>,
        ends: Ends<'_, 'd>,
    ) -> Result<Option<RuleId>> {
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

    pub(super) fn token_triggered_tags(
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

    pub(super) fn token_dispatch(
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
