//! A whole grammar as rules, and the context that formats build it in.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::states::{AnyRule, States};
use super::{FinalStops, Rule};
use crate::error::Result;
use crate::limits::{Fuel, Limit, Limits};
use crate::regex::Inspector;
use crate::vocabulary::{Alphabet, Vocabulary};

/// A rule's place in its form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RuleId(u32);

impl RuleId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Ends each of a form's literals. No name has this byte, so none is found across two of them.
const END_OF_LITERAL: u8 = 0xFF;

/// A checked grammar that matches something. It is immutable.
pub(crate) struct Form {
    rules: Vec<Arc<dyn AnyRule>>,
    pub(crate) root: RuleId,
    /// The one that the rules share.
    inspector: Arc<Inspector>,
    /// Constraints that were dropped because the caller asked for that.
    pub(crate) relaxed: Vec<String>,
    /// What is narrowed, or is only an annotation.
    pub(crate) notes: Vec<String>,
    /// If the grammar has captures, the form that keeps them, once it is asked for.
    pub(crate) capturing: Option<OnceLock<Result<Arc<Form>>>>,
    /// The literals that were taken as plain text, for want of a vocabulary.
    literals: Vec<u8>,
}

impl Form {
    /// A fresh table for the states of `rule`.
    pub(crate) fn states(&self, rule: RuleId) -> Box<dyn States> {
        Arc::clone(&self.rules[rule.index()]).states()
    }

    /// Refuses a vocabulary that lacks a token which the grammar names, or that stops on one which
    /// the grammar needs more after.
    pub(crate) fn check(&self, vocabulary: &Vocabulary) -> Result<()> {
        let mut stops = FinalStops::default();
        for rule in &self.rules {
            stops.0.push(rule.check(vocabulary, &stops)?);
        }
        Ok(())
    }

    /// Whether the grammar must be lowered again to match the special tokens of `vocabulary`.
    pub(crate) fn spells_special_token(&self, vocabulary: &Vocabulary) -> bool {
        vocabulary.special_names().spans(&self.literals).next().is_some()
    }

    pub(crate) fn memory_usage(&self) -> usize {
        let forms = 1 + usize::from(self.capturing.is_some());
        let rules: usize = self.rules.iter().map(|rule| rule.memory_usage()).sum();
        forms * rules + self.inspector.memory_usage() + self.literals.capacity()
    }
}

/// Collects the rules of one grammar, and counts the work of making them.
pub(crate) struct Builder {
    pub(crate) limits: Limits,
    /// Counts against `compile_work`.
    pub(crate) fuel: Fuel,
    /// A rule may keep a clone, to ask about patterns while it is matched.
    pub(crate) inspector: Arc<Inspector>,
    pub(crate) relaxed: Vec<String>,
    pub(crate) notes: Vec<String>,
    /// Captures keep rules from being folded, so only the form that reads them back has them.
    pub(crate) keeps_captures: bool,
    pub(crate) has_captures: bool,
    /// Whose special tokens literals match. Without one, they are kept for the form to check later.
    pub(crate) vocabulary: Option<Vocabulary>,
    literals: Vec<u8>,
    rules: Vec<Arc<dyn AnyRule>>,
}

impl Builder {
    pub(crate) fn new(alphabet: Alphabet, limits: &Limits) -> Self {
        Self {
            limits: *limits,
            fuel: Fuel::new(limits, Limit::CompileWork),
            inspector: Arc::new(Inspector::new(alphabet, limits)),
            relaxed: Vec::new(),
            notes: Vec::new(),
            keeps_captures: false,
            has_captures: false,
            vocabulary: None,
            literals: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// Refuses a grammar's text at `depth` levels if that is too deep.
    pub(crate) fn check_nesting(&self, depth: usize) -> Result<()> {
        Ok(self.limits.check(Limit::Nesting, depth)?)
    }

    /// Where a literal holds names of special tokens, as far as those are known.
    pub(crate) fn special_names_in(&mut self, literal: &str) -> Vec<Range<usize>> {
        if let Some(vocabulary) = &self.vocabulary {
            return vocabulary.special_names().spans(literal.as_bytes()).collect();
        }
        self.literals.extend_from_slice(literal.as_bytes());
        self.literals.push(END_OF_LITERAL);
        Vec::new()
    }

    pub(crate) fn add_rule(&mut self, rule: impl Rule) -> RuleId {
        self.rules.push(Arc::new(rule));
        RuleId(self.rules.len() as u32 - 1)
    }

    pub(crate) fn is_nullable(&self, rule: RuleId) -> bool {
        self.rules[rule.index()].is_nullable()
    }

    pub(crate) fn finish(self, root: RuleId) -> Form {
        self.inspector.rest();
        let capturing = self.has_captures.then(OnceLock::new);
        let Self { rules, inspector, relaxed, notes, literals, .. } = self;
        Form { rules, root, inspector, relaxed, notes, capturing, literals }
    }
}
