//! The ways in which a value can start, as JSON spells them.

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::JsonRule;
use crate::error::Result;
use crate::formats::json_schema::algebra::Name;
use crate::formats::json_schema::plan::{Banned, Cursor, Language, Plan, Size, ValueId};
use crate::grammar::{Choice, Label, WordId, WordSet, Words, WordsBuilder, spell};
use crate::limits::{Fuel, Limit};
use crate::regex::Pattern;

pub(super) const CONSTANT: Label = 0;
pub(super) const NUMBER: Label = 1;
pub(super) const STRING: Label = 2;
/// The opening quote of a string that must differ from some others.
pub(super) const QUOTE: Label = 3;
/// The first of the containers.
pub(super) const CONTAINER: Label = 4;

/// The lexemes of one value, which are made when it is first reached.
pub(super) struct Spelling {
    /// The bare words and the listed strings, whole.
    constants: Option<Arc<Words>>,
    number: Option<Pattern>,
    string: Option<Pattern>,
    pub(super) except: Option<Arc<Words>>,
}

/// Keys or strings, as [`spell`] writes them.
pub(super) fn spell_all(names: impl Iterator<Item = Name>, plan: &Plan) -> Arc<Words> {
    let mut words = WordsBuilder::default();
    for name in names {
        words.push_with(|bytes| spell(plan.names.text(name), bytes));
    }
    words.finish()
}

fn quoted(content: &Pattern) -> Pattern {
    let quote = || Pattern::text("\"");
    Pattern::concat([quote(), content.clone().json_content(), quote()])
}

impl Spelling {
    fn new(id: ValueId, plan: &Plan) -> Result<Self> {
        static ANY_STRING: LazyLock<Pattern> = LazyLock::new(|| quoted(&Pattern::any_text()));
        let value = plan.value(id);
        let constants = (!value.literals.is_empty() || !value.listed.is_empty()).then(|| {
            let mut words = WordsBuilder::default();
            for text in value.literals.texts() {
                words.push(text.as_bytes());
            }
            for &name in &value.listed {
                words.push_with(|bytes| {
                    bytes.push(b'"');
                    spell(plan.names.text(name), bytes);
                });
            }
            words.finish()
        });
        // This is done once for all matchers, so none of them is charged for it.
        let fuel = &mut Fuel::new(&plan.limits, Limit::CompileWork);
        let strings = value.strings.as_ref();
        let whole = |Language { pattern, .. }: &Language| {
            if pattern.is_any_text() { ANY_STRING.clone() } else { quoted(pattern) }
        };
        Ok(Self {
            constants,
            number: value.numbers.as_ref().map(|numbers| numbers.pattern(fuel)).transpose()?,
            string: strings.map(whole),
            except: (strings.filter(|strings| !strings.except.is_empty()))
                .map(|strings| spell_all(strings.except.iter().copied(), plan)),
        })
    }
}

/// How a value may start.
#[derive(Default)]
pub(crate) struct Starts<'a> {
    pub(super) constants: Option<(&'a Arc<Words>, Option<WordSet>)>,
    pub(crate) number: Option<Pattern>,
    /// A whole string. Where some are excluded, `has_quote` stands in for it.
    pub(crate) string: Option<&'a Pattern>,
    pub(crate) has_quote: bool,
    pub(crate) containers: SmallVec<[(Label, Size, Cursor); 1]>,
}

impl Starts<'_> {
    /// The edge that starts the smallest value.
    pub(super) fn smallest(&self, strings: Option<&Language>, fuel: &mut Fuel) -> Result<Choice> {
        let plain = |size: Size, label| (size, Choice { label, word: 0 });
        let mut options = Vec::new();
        if let Some((words, allowed)) = &self.constants {
            fuel.charge(words.len() / 8)?;
            let is_allowed =
                |id: &WordId| allowed.as_ref().is_none_or(|set| set.contains(words, *id));
            let sized = |word| (words.get(word).len() as Size, Choice { label: CONSTANT, word });
            options.extend(
                (0..words.len() as WordId)
                    .filter(is_allowed)
                    .map(sized)
                    .min_by_key(|option| option.0),
            );
        }
        options.extend(self.number.as_ref().map(|_| plain(1, NUMBER)));
        let string = if self.has_quote { Some(QUOTE) } else { self.string.map(|_| STRING) };
        options.extend(
            strings.zip(string).map(|(strings, label)| plain(strings.size() as Size, label)),
        );
        options.extend(self.containers.iter().map(|&(label, size, _)| plain(size, label)));
        Ok(options.into_iter().min_by_key(|option| option.0).unwrap_or_default().1)
    }
}

impl JsonRule {
    pub(super) fn spelling(&self, id: ValueId) -> Result<&Spelling> {
        let spelling =
            self.spellings[id.index()].get_or_init(|| Spelling::new(id, &self.plan).map(Box::new));
        spelling.as_deref().map_err(Clone::clone)
    }

    /// The starts of the values of `id` that are not `banned`.
    pub(crate) fn starts(
        &self,
        id: ValueId,
        banned: &Banned,
        fuel: &mut Fuel,
    ) -> Result<Starts<'_>> {
        let (plan, value, spelling) = (&self.plan, self.plan.value(id), self.spelling(id)?);
        let mut starts = Starts { number: spelling.number.clone(), ..Starts::default() };
        let (bare, strings) = (banned.bare(), banned.strings());
        if let Some(words) = &spelling.constants {
            let allowed =
                (!banned.is_empty()).then(|| unbanned(words, banned, fuel)).transpose()?;
            starts.constants =
                (!allowed.as_ref().is_some_and(WordSet::is_empty)).then_some((words, allowed));
        }
        if let Some(numbers) = value.numbers.as_ref().filter(|_| !bare.is_empty()) {
            let pattern = numbers.pattern_without(&banned.numbers(), fuel)?;
            let is_left = plan.has_more_numbers(id, bare.len())
                || !plan.inspector.is_empty(&pattern, fuel)?;
            starts.number = is_left.then_some(pattern);
        }
        match &value.strings {
            Some(language) if !strings.is_empty() || spelling.except.is_some() => {
                starts.has_quote = language.room(&strings, 1, plan, fuel)? > 0;
            }
            _ => starts.string = spelling.string.as_ref(),
        }
        for (label, &container) in (CONTAINER..).zip(&value.containers) {
            fuel.charge(1)?;
            if let Some(size) = plan.container_size(container) {
                let cursor = plan.open(container, banned);
                if plan.can_differ(&cursor, fuel)? {
                    starts.containers.push((label, size, cursor));
                }
            }
        }
        Ok(starts)
    }
}

fn unbanned(words: &Words, banned: &Banned, fuel: &mut Fuel) -> Result<WordSet> {
    let (bare, strings) = (banned.bare(), banned.strings());
    let count = bare.len() + strings.len();
    fuel.charge(words.len() / 16 + 2 * count.min(words.len()))?;
    if words.len() < count {
        let ids = 0..words.len() as WordId;
        return Ok(words.subset(ids.filter(|&id| !banned.contains(words.get(id)))));
    }
    let mut allowed = words.subset(0..words.len() as WordId);
    let quoted = strings.iter().map(|text| words.find(&[b"\"", text].concat()));
    for word in bare.iter().map(|text| words.find(text)).chain(quoted).flatten() {
        allowed.set(words, word, false);
    }
    Ok(allowed)
}
