//! Nothing can be written after a stop token, so a grammar that needs more after one has a dead end.
//! The token and what follows it may lie in different rules.

use super::RuleId;
use crate::error::Error;

/// A stop token that a rule may end on, as the error for a caller that goes on after it.
pub(crate) type FinalStop = Option<Error>;

/// What is known of the rules that have been checked. A rule's callees are checked before it.
#[derive(Default)]
pub(crate) struct FinalStops(pub(super) Vec<FinalStop>);

impl FinalStops {
    pub(crate) fn of(&self, rule: RuleId) -> Option<&Error> {
        self.0[rule.index()].as_ref()
    }
}
