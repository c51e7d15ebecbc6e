//! What a format implements: an automaton whose states are made only when the parser reaches them.
//!
//! The parser relies on three promises, and checks none of them:
//! - **No dead ends.** Every edge can be taken with this vocabulary, and leads to a state from
//!   which the rule can finish.
//! - **No empty edges.** An edge matches one byte or token at least. A pattern's empty string is
//!   not matched, nor is a callee that accepts at once; a rule that wants to skip the edge lists
//!   the edges of the state after it as well.
//! - **Purity.** Answers and charges depend on the state alone, never on what was asked before.
//!
//! Ambiguity, left recursion and right recursion are all fine.

use std::hash::Hash;
use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Capture, FinalStop, FinalStops, RuleId, Seen, WordId, WordSet, Words};
use crate::error::Result;
use crate::limits::Fuel;
use crate::regex::{Expr, Lexer, Pattern};
use crate::vocabulary::{TokenId, Vocabulary};

/// A rule's own name for one of a state's edges.
pub(crate) type Label = u32;

/// Token ids, as sorted ranges that do not overlap.
pub(crate) type TokenRanges = Arc<[RangeInclusive<TokenId>]>;

/// What the output holds for a special token. UTF-8 never uses it.
pub(crate) const SPECIAL_BYTE: u8 = 0xFF;

/// A family of automata that share a state type, such as all the values of one JSON Schema.
pub(crate) trait Rule: Send + Sync + 'static {
    /// Equal states are one parser state, so keep only what the future depends on.
    type State: Clone + Eq + Hash + Send + Sync + 'static;

    fn start(&self) -> Self::State;

    /// Whether the start accepts, so that a caller must also list the edges after its call.
    fn is_nullable(&self) -> bool {
        false
    }

    /// Lists what may come next. It is called about once for each state.
    fn edges(&self, state: &Self::State, edges: &mut Edges<'_, Self::State>) -> Result<()>;

    /// The state after an edge. It is called only for edges that are taken, or that a call returns
    /// by. `None` refuses the step, which only an edge that [reads](Edges::reading) may do.
    fn follow(&self, state: &Self::State, step: Step<'_>) -> Result<Option<Self::State>>;

    /// The edge that starts the shortest finish known, from a state that does not accept.
    /// Taking these choices over and over, in callees too, must come to an end. Only matchers with
    /// a token budget ask, so work for it is best done on first use.
    fn way_out(&self, state: &Self::State, fuel: &mut Fuel) -> Result<Choice>;

    /// What to record of a call that starts in `start`.
    fn capture(&self, _start: &Self::State) -> Option<Arc<Capture>> {
        None
    }

    /// Refuses a vocabulary that lacks a token which the rule names, or that stops on one which the
    /// rule needs more after.
    fn check(&self, _vocabulary: &Vocabulary, _callees: &FinalStops) -> Result<FinalStop> {
        Ok(None)
    }

    /// About how many bytes the rule holds, for the compiler's cache.
    fn memory_usage(&self) -> usize;
}

/// An edge that was taken.
pub(crate) struct Step<'a> {
    pub(crate) label: Label,
    /// Which word matched, on an edge of words.
    pub(crate) word: WordId,
    /// On an edge that [reads](Edges::reading): the whole output, up to the end of that edge,
    /// with [`SPECIAL_BYTE`] for each special token.
    /// It is `None` while a mask is computed, since a mask serves every output that reaches the
    /// state. The rule then answers with a state that stands for any text there.
    pub(crate) output: Option<&'a [u8]>,
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) fuel: &'a mut Fuel,
}

/// One edge of a state, by its label, and on an edge of words, one word.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choice {
    pub(crate) label: Label,
    pub(crate) word: WordId,
}

/// What an edge matches.
pub(crate) enum Symbol<S> {
    Lexeme(Lexeme),
    Call(S),
    CallRule(RuleId),
}

/// Output that an edge matches by itself. [`Edges`] describes each kind.
pub(crate) enum Lexeme {
    Byte(u8),
    Pattern(Expr),
    Words(Arc<Words>, Option<WordSet>),
    StringExcept { string: Expr, declared: Option<Arc<Words>>, seen: Seen },
    Tokens(TokenRanges),
}

pub(crate) struct Edge<S> {
    pub(crate) symbol: Symbol<S>,
    pub(crate) label: Label,
    pub(crate) reads: bool,
    pub(crate) is_last: bool,
    pub(crate) most_tokens: Option<u32>,
}

/// How far a state's edges hold whatever the output is. See [`Edges::uncertain`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Certainty {
    None,
    UntilEnd,
    #[default]
    Full,
}

/// The edges of one state, as a rule lists them.
pub(crate) struct Edges<'a, S> {
    pub(crate) vocabulary: &'a Vocabulary,
    /// Takes each pattern at once, since threads would contend for the count of a common one.
    lexer: &'a Lexer,
    pub(crate) fuel: &'a mut Fuel,
    pub(crate) list: SmallVec<[Edge<S>; 4]>,
    pub(crate) accepts: bool,
    pub(crate) certainty: Certainty,
}

impl<'a, S> Edges<'a, S> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, lexer: &'a Lexer, fuel: &'a mut Fuel) -> Self {
        Self {
            vocabulary,
            lexer,
            fuel,
            list: SmallVec::new(),
            accepts: false,
            certainty: Certainty::Full,
        }
    }

    /// What `list` adds to edges with another type of state.
    pub(crate) fn apart<T>(
        &mut self,
        list: impl FnOnce(&mut Edges<'_, T>) -> Result<()>,
    ) -> Result<SmallVec<[Edge<T>; 4]>> {
        let mut other = Edges::new(self.vocabulary, self.lexer, self.fuel);
        list(&mut other)?;
        self.accepts |= other.accepts;
        self.certainty = self.certainty.min(other.certainty);
        Ok(other.list)
    }

    /// Adds edges that were listed [apart](Self::apart).
    pub(crate) fn extend<T>(
        &mut self,
        list: SmallVec<[Edge<T>; 4]>,
        mut convert: impl FnMut(T) -> S,
    ) {
        for Edge { symbol, label, reads, is_last, most_tokens } in list {
            let symbol = match symbol {
                Symbol::Lexeme(lexeme) => Symbol::Lexeme(lexeme),
                Symbol::Call(start) => Symbol::Call(convert(start)),
                Symbol::CallRule(rule) => Symbol::CallRule(rule),
            };
            self.list.push(Edge { symbol, label, reads, is_last, most_tokens });
        }
    }

    fn add(&mut self, symbol: Symbol<S>, label: Label) -> &mut Self {
        self.list.push(Edge { symbol, label, reads: false, is_last: false, most_tokens: None });
        self
    }

    /// The rule may end in this state.
    pub(crate) fn accept(&mut self) {
        self.accepts = true;
    }

    pub(crate) fn byte(&mut self, byte: u8, label: Label) -> &mut Self {
        self.add(Symbol::Lexeme(Lexeme::Byte(byte)), label)
    }

    /// A lexeme whose masks are cached for all grammars, by content. Text that is particular to one
    /// grammar, such as its keys, costs less as [`words`](Self::words).
    pub(crate) fn pattern(&mut self, pattern: &Pattern, label: Label) -> &mut Self {
        self.add(Symbol::Lexeme(Lexeme::Pattern(self.lexer.import(pattern))), label)
    }

    /// Any one of `words`, or of those among them that are `allowed`.
    pub(crate) fn words(
        &mut self,
        words: &Arc<Words>,
        allowed: Option<WordSet>,
        label: Label,
    ) -> &mut Self {
        self.add(Symbol::Lexeme(Lexeme::Words(Arc::clone(words), allowed)), label)
    }

    /// The rest of a JSON string after its opening quote: `content` in any spelling, and the closing
    /// quote. Its value is none of `declared` and `seen`, which both hold values as [`spell`]
    /// writes them, each with its closing quote.
    ///
    /// Masks for `content` stay shared, which an intersection would prevent. In return, each
    /// excluded value that `content` matches must be the start of a longer string that it matches,
    /// or there would be a dead end.
    ///
    /// [`spell`]: super::spell
    pub(crate) fn string_except(
        &mut self,
        content: &Pattern,
        declared: Option<&Arc<Words>>,
        seen: &Seen,
        label: Label,
    ) -> &mut Self {
        let (string, declared, seen) =
            (self.lexer.import_string(content), declared.cloned(), seen.clone());
        self.add(Symbol::Lexeme(Lexeme::StringExcept { string, declared, seen }), label)
    }

    /// One whole token, by id. This is the only way to match a special token.
    pub(crate) fn tokens(&mut self, tokens: TokenRanges, label: Label) -> &mut Self {
        self.add(Symbol::Lexeme(Lexeme::Tokens(tokens)), label)
    }

    /// What this rule matches from `start`.
    pub(crate) fn call(&mut self, start: S, label: Label) -> &mut Self {
        self.add(Symbol::Call(start), label)
    }

    /// What another rule matches.
    pub(crate) fn call_rule(&mut self, rule: RuleId, label: Label) -> &mut Self {
        self.add(Symbol::CallRule(rule), label)
    }

    /// The rule ends after the edge just added, and [`Rule::follow`] is not asked about it.
    /// A call that is last takes no stack.
    pub(crate) fn last(&mut self) {
        self.list.last_mut().expect("an edge was just added").is_last = true;
    }

    /// [`Rule::follow`] reads the output for the edge just added, to remember a key or an item.
    pub(crate) fn reading(&mut self) {
        self.list.last_mut().expect("an edge was just added").reads = true;
    }

    /// The pattern just added stops once it has run over `most` tokens, at the first token boundary
    /// where it may end.
    pub(crate) fn within_tokens(&mut self, most: u32) -> &mut Self {
        self.list.last_mut().expect("an edge was just added").most_tokens = Some(most);
        self
    }

    /// This state stands for text that was not [read](Step::output), and its edges allow all that
    /// any such text would. Each token that goes on from here is checked alone against its own
    /// text, at every step, so say this in the last state that you can.
    pub(crate) fn uncertain(&mut self) {
        self.certainty = Certainty::None;
    }

    /// The same, where the unread text matters only to where this state's lexemes may end.
    pub(crate) fn uncertain_at_end(&mut self) {
        self.certainty = self.certainty.min(Certainty::UntilEnd);
    }
}
