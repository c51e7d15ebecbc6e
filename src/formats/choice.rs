//! One of a list of strings, each taken as plain text.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::grammar::{Builder, Choice, Edges, Rule, RuleId, Step, WordId, Words};
use crate::limits::Fuel;

pub(crate) fn lower(choices: &[String], builder: &mut Builder) -> Result<RuleId> {
    builder.fuel.charge(choices.len() * OneOf::WORD_WORK)?;
    let can_be_empty = choices.iter().any(String::is_empty);
    let can_write = |choice: &&String| builder.inspector.can_write(choice.as_bytes());
    let words = Words::new(choices.iter().filter(|choice| !choice.is_empty()).filter(can_write));
    if words.len() == 0 && !can_be_empty {
        let cause = if choices.is_empty() { "the list is empty" } else { "none can be written" };
        return Err(Error::grammar(format!("there is no choice to make: {cause}")));
    }
    Ok(builder.add_rule(OneOf { words, can_be_empty }))
}

struct OneOf {
    words: Arc<Words>,
    can_be_empty: bool,
}

impl OneOf {
    /// The work of sorting one word in.
    const WORD_WORK: usize = 4;
}

impl Rule for OneOf {
    type State = ();

    fn start(&self) {}

    fn is_nullable(&self) -> bool {
        self.can_be_empty
    }

    fn edges(&self, (): &(), edges: &mut Edges<'_, ()>) -> Result<()> {
        if self.can_be_empty {
            edges.accept();
        }
        if self.words.len() > 0 {
            edges.words(&self.words, None, 0).last();
        }
        Ok(())
    }

    fn follow(&self, (): &(), _: Step<'_>) -> Result<Option<()>> {
        unreachable!("the only edge is the last")
    }

    fn way_out(&self, (): &(), fuel: &mut Fuel) -> Result<Choice> {
        fuel.charge(self.words.len() / 16)?;
        let shortest = (0..self.words.len() as WordId).min_by_key(|&id| self.words.get(id).len());
        Ok(Choice { label: 0, word: shortest.unwrap_or_default() })
    }

    fn memory_usage(&self) -> usize {
        self.words.memory_usage()
    }
}
