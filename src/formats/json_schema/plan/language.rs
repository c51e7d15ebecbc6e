//! The strings that a value or a key may be, less those that were written already.

use std::cmp::Reverse;
use std::sync::OnceLock;

use hashbrown::HashSet;

use super::Plan;
use super::supply::Supply;
use crate::error::Result;
use crate::formats::json_schema::algebra::Name;
use crate::grammar::{Seen, spelled, unspelled};
use crate::limits::{Fuel, Limit, Limits};
use crate::regex::{Machine, Pattern};

/// The work spent on showing that a language never runs out, which only saves later work.
const PROOF_WORK: u64 = 50_000;
/// How many strings, and how much work on them, it is worth to keep a lexeme whose masks are cached.
const MOST_PRUNED: usize = 256;
const PRUNING_WORK: usize = 4096;

/// The strings of `pattern` that are not in `except`.
pub(crate) struct Language {
    pub(crate) pattern: Pattern,
    pub(crate) except: Vec<Name>,
    is_endless: OnceLock<bool>,
    supply: Supply,
}

impl Language {
    pub(super) fn new(pattern: Pattern, except: Vec<Name>) -> Self {
        Self { pattern, except, is_endless: OnceLock::new(), supply: Supply::default() }
    }

    /// A guess at the length of the shortest string, with its quotes.
    pub(crate) fn size(&self) -> usize {
        if self.pattern.is_nullable() { 2 } else { 8 }
    }

    /// Whether each string is known to be the start of a longer one, and there is a first.
    pub(crate) fn is_endless(&self, plan: &Plan) -> bool {
        let prove = || -> Result<bool> {
            let limits = Limits { compile_work: PROOF_WORK, ..plan.limits };
            let fuel = &mut Fuel::new(&limits, Limit::CompileWork);
            let examples = plan.inspector.examples(&self.pattern, 2, fuel)?;
            let Some(last) = examples.iter().find_map(|text| text.chars().last()) else {
                return Ok(false);
            };
            let longer = Pattern::concat([self.pattern.clone(), Pattern::ranges([(last, last)])]);
            let strays = Pattern::and([longer, self.pattern.clone().complement()]);
            plan.inspector.is_empty(&strays.json_content(), fuel)
        };
        self.pattern.is_any_text() || *self.is_endless.get_or_init(|| prove().unwrap_or(false))
    }

    /// Up to `most` strings that are not in `seen`, spelled; fewer only if there are no more.
    pub(super) fn spare(
        &self,
        seen: &Seen,
        most: usize,
        plan: &Plan,
        fuel: &mut Fuel,
    ) -> Result<Vec<Vec<u8>>> {
        let wanted = most.saturating_add(self.except.len() + seen.len());
        let examples = plan.inspector.examples(&self.pattern, wanted, fuel)?;
        fuel.charge(self.except.len() + examples.len())?;
        let except: HashSet<_> = self.except.iter().map(|&name| plan.names.text(name)).collect();
        let allowed = examples.iter().filter(|text| !except.contains(text.as_str()));
        Ok(allowed
            .map(|text| spelled(text))
            .filter(|text| !seen.contains(text))
            .take(most)
            .collect())
    }

    /// Whether there are known to be more than `used` strings, where they are not endless.
    pub(super) fn has_more(&self, used: usize, plan: &Plan) -> bool {
        let count =
            |most, fuel: &mut Fuel| Ok(self.spare(&Seen::default(), most, plan, fuel)?.len());
        !self.is_endless(plan) && self.supply.exceeds(used, &plan.limits, count)
    }

    /// How many strings are not in `seen`, counted up to `most`.
    pub(crate) fn room(
        &self,
        seen: &Seen,
        most: usize,
        plan: &Plan,
        fuel: &mut Fuel,
    ) -> Result<usize> {
        if self.is_endless(plan) || (most == 1 && self.has_more(seen.len(), plan)) {
            return Ok(most);
        }
        Ok(self.spare(seen, most, plan, fuel)?.len())
    }

    /// The pattern less `except` and `seen`. The lexer looks up those that share the text so far.
    fn without(&self, seen: &Seen, plan: &Plan, fuel: &mut Fuel) -> Result<Pattern> {
        let named = self.except.iter().map(|&name| plan.names.text(name));
        fuel.charge(named.clone().map(|text| 1 + text.len() * Pattern::TEXT_WORK).sum())?;
        let repeat = Pattern::machine(Repeat { seen: seen.clone(), start: Vec::new() });
        let excluded = Pattern::or(named.map(Pattern::text).chain([repeat]));
        Ok(Pattern::and([self.pattern.clone(), excluded.complement()]))
    }

    /// The pattern less each string of `except` and `seen` that starts no string which is left.
    /// The others can be refused at their closing quote with no dead end. Where it is too much work
    /// to tell which are which, it lacks them all.
    pub(crate) fn pruned(&self, seen: &Seen, plan: &Plan, fuel: &mut Fuel) -> Result<Pattern> {
        let mut pruned = self.pattern.clone();
        if self.is_endless(plan) {
            return Ok(pruned);
        }
        let named = self.except.iter().map(|&name| plan.names.text(name).to_owned());
        if seen.len() > MOST_PRUNED {
            return self.without(seen, plan, fuel);
        }
        let before = fuel.spent();
        let mut excluded: Vec<_> = named.chain(seen.iter().map(unspelled)).collect();
        excluded.sort_by_key(|text| Reverse(text.len()));
        let mut removed: Vec<&str> = Vec::new();
        let matches =
            |text: &str, fuel: &mut Fuel| plan.inspector.matches(&self.pattern, text, fuel);
        for text in &excluded {
            if seen.len() > Seen::FEW && fuel.spent() - before > PRUNING_WORK {
                return self.without(seen, plan, fuel);
            }
            fuel.charge(4 + removed.len() / 8)?;
            if !matches(text, fuel)? {
                continue;
            }
            let longer = format!("{text}{}", text.chars().last().unwrap_or('a'));
            if matches(&longer, fuel)? && !removed.contains(&&*longer) {
                continue;
            }
            fuel.charge(text.len() * Pattern::TEXT_WORK)?;
            let gone = removed.iter().filter(|other| other.starts_with(text.as_str()));
            let extensions = Pattern::and([
                self.pattern.clone(),
                Pattern::concat([Pattern::text(text), Pattern::any_char().plus()]),
                Pattern::or(gone.map(|other| Pattern::text(other))).complement(),
            ]);
            if plan.inspector.is_empty(&extensions.json_content(), fuel)? {
                removed.push(text);
            }
        }
        if !removed.is_empty() {
            let removed = Pattern::or(removed.into_iter().map(Pattern::text));
            pruned = Pattern::and([pruned, removed.complement()]);
        }
        Ok(pruned)
    }
}

/// The ways to finish a string of `seen` whose spelling begins with `start`.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Repeat {
    seen: Seen,
    start: Vec<u8>,
}

impl Machine for Repeat {
    fn accepts(&self) -> bool {
        self.seen.contains(&[&self.start[..], b"\""].concat())
    }

    fn class_moves(&self) -> Vec<(Pattern, Pattern)> {
        let (mut moves, mut probe) = (Vec::new(), self.start.clone());
        while let Some(text) = self.seen.first_from(&probe)
            && let Some(rest) = text.strip_prefix(&self.start[..])
        {
            let width = match rest {
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => rest[0].leading_ones().max(1) as usize,
            };
            let start = text[..self.start.len() + width].to_vec();
            // UTF-8 has no byte 0xFF, so this skips all that share the character.
            probe = [&start[..], &[0xFF]].concat();
            // The closing quote spells no character.
            if let Some(char) = unspelled(&[&rest[..width], b"\""].concat()).chars().next() {
                let next = Pattern::machine(Self { seen: self.seen.clone(), start });
                moves.push((Pattern::ranges([(char, char)]), next));
            }
        }
        moves
    }
}
