//! Questions about a pattern's language, which formats ask so that they leave no dead end.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::liveness::{Ledger, Liveness, Universe};
use super::{Expr, Lexer, Pattern, spans};
use crate::error::Result;
use crate::limits::{Fuel, Limits};
use crate::vocabulary::Alphabet;

/// A rule may ask for as long as it lives, so its lexer starts afresh at this size.
const MOST_BYTES_KEPT: usize = 4 << 20;
/// A lexer this large is not worth keeping once the grammar is checked.
const MOST_BYTES_AT_REST: usize = 128 << 10;

/// Answers for one vocabulary's alphabet. What an answer is charged never depends on earlier ones.
pub(crate) struct Inspector {
    alphabet: Alphabet,
    limits: Limits,
    lexer: Mutex<Option<Arc<Lexer>>>,
}

impl Inspector {
    pub(crate) fn new(alphabet: Alphabet, limits: &Limits) -> Self {
        Self { alphabet, limits: *limits, lexer: Mutex::new(None) }
    }

    fn lexer(&self) -> Arc<Lexer> {
        let mut lexer = self.lexer.lock();
        lexer.take_if(|lexer| lexer.memory_usage() > MOST_BYTES_KEPT);
        Arc::clone(lexer.get_or_insert_with(|| Arc::new(Lexer::new(self.alphabet, &self.limits))))
    }

    /// Lets go of what checking a grammar has left behind.
    pub(crate) fn rest(&self) {
        self.lexer.lock().take_if(|lexer| lexer.memory_usage() > MOST_BYTES_AT_REST);
    }

    /// The bytes that it holds now.
    pub(crate) fn memory_usage(&self) -> usize {
        self.lexer.lock().as_ref().map_or(0, |lexer| lexer.memory_usage())
    }

    pub(crate) fn alphabet(&self) -> Alphabet {
        self.alphabet
    }

    /// Whether the vocabulary has every byte of `text`.
    pub(crate) fn can_write(&self, text: &[u8]) -> bool {
        self.alphabet.is_full() || self.alphabet.can_write(text)
    }

    /// Whether no string of `pattern` can be written. For the content of a JSON string, ask about
    /// [`Pattern::json_content`], since an escape can write what the vocabulary lacks.
    pub(crate) fn is_empty(&self, pattern: &Pattern, fuel: &mut Fuel) -> Result<bool> {
        fuel.check_depth(pattern.depth())?;
        let is_total = self.alphabet.is_full()
            || (pattern.is_json_content() && self.alphabet.has_printable_ascii());
        if pattern.is_nullable() || pattern.is_nothing() || (pattern.is_plain() && is_total) {
            return Ok(pattern.is_nothing());
        }
        let lexer = self.lexer();
        Ok(!is_open(&lexer, lexer.import(pattern), Universe::Writable, fuel)?)
    }

    /// Whether `text` is in the language, whether or not it can be written.
    pub(crate) fn matches(&self, pattern: &Pattern, text: &str, fuel: &mut Fuel) -> Result<bool> {
        if pattern.is_any_text() {
            return Ok(true);
        }
        let lexer = self.lexer();
        let mut state = lexer.import(pattern);
        for char in text.chars() {
            fuel.charge(1 + lexer.facts(state).size as usize / 4)?;
            state = spans::lookup(lexer.derivatives(state), char.into());
            if state == Expr::NOTHING {
                break;
            }
        }
        Ok(lexer.accepts(state))
    }

    /// Up to `most` different strings of the language that JSON can write; fewer only if it has no
    /// more. A vocabulary that cannot write every escape gets only those in plain ASCII.
    pub(crate) fn examples(
        &self,
        pattern: &Pattern,
        most: usize,
        fuel: &mut Fuel,
    ) -> Result<Vec<String>> {
        let lexer = self.lexer();
        let is_open = |state, fuel: &mut Fuel| is_open(&lexer, state, Universe::Unicode, fuel);
        let start = if self.alphabet.has_printable_ascii() {
            lexer.import(pattern)
        } else {
            let is_plain =
                |&char: &char| !"\"\\".contains(char) && self.alphabet.contains(char as u8);
            let plain = Pattern::ranges((' '..='~').filter(is_plain).map(|char| (char, char)));
            lexer.import(&Pattern::and([pattern.clone(), plain.star()]))
        };
        let mut found = Vec::new();
        // Each prefix here is the start of a string that no other prefix starts.
        let mut prefixes =
            VecDeque::from_iter(is_open(start, fuel)?.then(|| (String::new(), start)));
        while found.len() + prefixes.len() < most
            && let Some((prefix, state)) = prefixes.pop_front()
        {
            fuel.charge(lexer.facts(state).size as usize)?;
            for span in lexer.derivatives(state).iter().rev() {
                let room = most - found.len() - prefixes.len();
                if room > 0 && is_open(span.next, fuel)? {
                    for char in (span.first..=span.last).filter_map(char::from_u32).take(room) {
                        fuel.charge(1 + prefix.len() / 32)?;
                        prefixes.push_back((format!("{prefix}{char}"), span.next));
                    }
                }
            }
            found.extend(lexer.accepts(state).then_some(prefix));
        }
        for (prefix, state) in prefixes {
            let search = lexer.search(state, Universe::Unicode, |state| lexer.accepts(state));
            fuel.charge(search.work as usize)?;
            found.extend(is_live(search.liveness, fuel)?.then(|| prefix + &search.text));
        }
        found.truncate(most);
        Ok(found)
    }
}

fn is_open(lexer: &Lexer, state: Expr, universe: Universe, fuel: &mut Fuel) -> Result<bool> {
    let mut ledger = Ledger::new(fuel.left());
    let liveness = lexer.verdict(state, universe, &mut ledger);
    fuel.charge(ledger.work as usize)?;
    is_live(liveness, fuel)
}

fn is_live(liveness: Liveness, fuel: &Fuel) -> Result<bool> {
    if liveness == Liveness::Undecided {
        Err(fuel.exhausted().into())
    } else {
        Ok(liveness == Liveness::Live)
    }
}
