//! Free text, or free tokens, in which a trigger starts something constrained.
//!
//! The free text is one pattern that depends on nothing but the triggers and the excluded strings,
//! so that grammars with different tools share its masks. It may end anywhere, and what follows it
//! starts with a trigger.

use std::collections::BTreeMap;

use super::{Composer, Run, matches_nothing};
use crate::error::{Error, Result};
use crate::formats::cfg::{Cfg, Expr, TokenSet};
use crate::formats::markers::{any_of, text_without, work_of};
use crate::grammar::{Builder, RuleId, Words};
use crate::limits::Fuel;
use crate::regex::Pattern;

/// How often a trigger fires.
#[derive(Clone, Copy)]
pub(crate) enum Firing {
    /// Any number of times, with free output after each.
    Repeatedly,
    /// The output ends with what the trigger starts, or is all free.
    AtMostOnce,
    Once,
}

impl Firing {
    pub(crate) fn new(loops: bool) -> Self {
        if loops { Self::Repeatedly } else { Self::AtMostOnce }
    }

    /// `fired` is free output, a trigger, and what that starts.
    fn arrange(self, cfg: &mut Cfg, free: Expr, fired: Expr) -> Expr {
        match self {
            Self::Repeatedly => {
                let all = cfg.star(fired);
                cfg.sequence([all, free])
            }
            Self::AtMostOnce => cfg.choice([fired, free]),
            Self::Once => fired,
        }
    }
}

/// Text that is free up to any of `triggers`, and holds none of `excludes`.
pub(crate) struct FreeText<'a> {
    pub(crate) triggers: &'a [&'a str],
    pub(crate) excludes: &'a [&'a str],
    pub(crate) firing: Firing,
}

impl<'a> FreeText<'a> {
    /// The free text with `runs` in it. Each run starts with a trigger, and comes with its index.
    pub(crate) fn around(
        &self,
        runs: Vec<(usize, Run)>,
        composer: &mut Composer<'_>,
    ) -> Result<Option<RuleId>> {
        let mut by_trigger = vec![Vec::new(); self.triggers.len()];
        for (trigger, run) in runs {
            by_trigger[trigger].push(run);
        }
        let fire = |composer: &mut Composer<'_>, cfg: &mut Cfg, triggers: &[usize]| {
            let runs = triggers.iter().flat_map(|&index| std::mem::take(&mut by_trigger[index]));
            composer.choice_in(cfg, runs)
        };
        composer.grammar(|composer, cfg| self.build(composer, cfg, fire))
    }

    /// `fire` matches any of the triggers with the given indices, and what it starts.
    fn build(
        &self,
        composer: &mut Composer<'_>,
        cfg: &mut Cfg,
        mut fire: impl FnMut(&mut Composer<'_>, &mut Cfg, &[usize]) -> Result<Expr>,
    ) -> Result<Expr> {
        let words = [self.triggers, self.excludes].concat();
        if words.contains(&"") {
            return Err(Error::grammar("a trigger or an excluded string is empty"));
        }
        composer.builder.fuel.charge(work_of(&words))?;
        let (free, mut fired) = (text_without(&words), Vec::new());
        for (overlaps, triggers) in self.by_overlaps(&words, &mut composer.builder.fuel)? {
            composer.builder.fuel.charge(work_of(&overlaps))?;
            let overlapping = Pattern::concat([Pattern::any_text(), any_of(&overlaps)]);
            let before = cfg.unfolded(Pattern::and([free.clone(), overlapping.complement()]));
            let after = fire(composer, cfg, &triggers)?;
            fired.push(cfg.sequence([before, after]));
        }
        let (free, fired) = (cfg.unfolded(free), cfg.choice(fired));
        Ok(self.firing.arrange(cfg, free, fired))
    }

    /// Groups the triggers that can fire by what the text before them must not end with, since one
    /// of `words` would start there and end within the trigger. Most have no such overlap.
    fn by_overlaps(
        &self,
        words: &[&'a str],
        fuel: &mut Fuel,
    ) -> Result<BTreeMap<Vec<&'a str>, Vec<usize>>> {
        let sorted = Words::new(self.triggers);
        let mut overlaps = vec![Vec::new(); self.triggers.len()];
        for word in words {
            for (head, tail) in word.char_indices().skip(1).map(|(at, _)| word.split_at(at)) {
                let ranks = sorted.starting_with(tail.as_bytes());
                fuel.charge((1 + ranks.len()) * (1 + word.len() / 64))?;
                ranks.for_each(|rank| overlaps[sorted.id_at(rank) as usize].push(head));
            }
        }
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, (trigger, overlaps)) in self.triggers.iter().zip(overlaps).enumerate() {
            fuel.charge(self.excludes.len() * (1 + trigger.len() / 64))?;
            if !self.excludes.iter().any(|exclude| trigger.contains(exclude)) {
                groups.entry(overlaps).or_default().push(index);
            }
        }
        Ok(groups)
    }
}

/// Free text that holds none of `excludes`, in which each rule's trigger starts its expression.
pub(crate) fn text_dispatch(
    cfg: &mut Cfg,
    builder: &mut Builder,
    rules: &[(&str, Expr)],
    excludes: &[&str],
    loops: bool,
) -> Result<Expr> {
    let triggers: Vec<_> = rules.iter().map(|&(trigger, _)| trigger).collect();
    let text = FreeText { triggers: &triggers, excludes, firing: Firing::new(loops) };
    text.build(&mut Composer::new(builder), cfg, |composer, cfg, indices| {
        let mut options = Vec::new();
        for (trigger, body) in indices.iter().map(|&index| rules[index]) {
            let trigger = composer.choice_in(cfg, [Run::of_text(trigger)])?;
            options.push(cfg.sequence([trigger, body]));
        }
        Ok(cfg.choice(options))
    })
}

/// Any tokens but `excludes`, among which each rule's trigger starts its expression.
pub(crate) fn token_dispatch(
    cfg: &mut Cfg,
    rules: Vec<(TokenSet, Expr)>,
    excludes: TokenSet,
    loops: bool,
) -> Expr {
    let mut others = TokenSet { is_complement: true, ..excludes };
    let mut options = Vec::new();
    for (trigger, body) in rules {
        others.ranges.extend_from_slice(&trigger.ranges);
        others.names.extend_from_slice(&trigger.names);
        let trigger = cfg.tokens(trigger);
        options.push(cfg.sequence([trigger, body]));
    }
    let (other, options) = (cfg.tokens(others), cfg.choice(options));
    let free = cfg.star(other);
    let fired = cfg.sequence([free, options]);
    Firing::new(loops).arrange(cfg, free, fired)
}

/// Free text up to the first `end`, and then `answer`.
pub(crate) fn lower_reasoning(end: &str, answer: RuleId, builder: &mut Builder) -> Result<RuleId> {
    if end.is_empty() {
        return Err(Error::grammar("the marker that ends the reasoning is empty"));
    }
    let mut run = Run::of_text(end);
    run.push_rule(answer);
    let reasoning = FreeText { triggers: &[end], excludes: &[], firing: Firing::Once };
    reasoning.around(vec![(0, run)], &mut Composer::new(builder))?.ok_or_else(matches_nothing)
}
