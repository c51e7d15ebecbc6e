//! The rule for a stretch of free text, which may be bounded in tokens.

use crate::error::Result;
use crate::grammar::{Choice, Edges, Rule, Step};
use crate::limits::Fuel;
use crate::regex::Pattern;

/// A pattern that matches the empty string and more.
pub(crate) struct AnyText {
    pub(crate) pattern: Pattern,
    pub(crate) max_tokens: Option<u32>,
}

impl Rule for AnyText {
    type State = ();

    fn start(&self) {}

    fn is_nullable(&self) -> bool {
        true
    }

    fn edges(&self, (): &(), edges: &mut Edges<'_, ()>) -> Result<()> {
        edges.accept();
        let edge = edges.pattern(&self.pattern, 0);
        edge.last();
        if let Some(tokens) = self.max_tokens {
            edge.within_tokens(tokens);
        }
        Ok(())
    }

    fn follow(&self, (): &(), _step: Step<'_>) -> Result<Option<()>> {
        Ok(None)
    }

    fn way_out(&self, (): &(), _fuel: &mut Fuel) -> Result<Choice> {
        Ok(Choice::default())
    }

    fn memory_usage(&self) -> usize {
        size_of::<Self>()
    }
}
