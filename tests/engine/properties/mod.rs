//! Every answer of the engine against the reference's, over random grammars and vocabularies.
//! `MASKWRIGHT_SEEDS=1000..9000` runs other seeds.

mod grammars;
mod schemas;
mod vocabularies;

use std::fmt::Debug;
use std::ops::Range;

use fastrand::Rng;
use grammars::Case;
use maskwright::{Compiler, Error, Limits, Matcher, Result, Token, TokenId};

use crate::reference::{Network, Reference, Tokens};
use crate::support::try_allowed;

const STEPS: usize = 30;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MASKWRIGHT_SEEDS") else { return 0..60 };
    let (start, end) = text.split_once("..").expect("MASKWRIGHT_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// One sequence, in the reference and in the engine.
struct Lockstep<'a> {
    tokens: &'a Tokens,
    /// The reference after each token, and before the first.
    past: Vec<Reference<'a>>,
    /// For each format, its name and a matcher for each kind of cache.
    formats: Vec<(String, Vec<Matcher>)>,
    has_default_limits: bool,
}

impl<'a> Lockstep<'a> {
    fn now(&self) -> &Reference<'a> {
        &self.past[self.past.len() - 1]
    }

    /// Makes a call on every matcher. Caches must change neither its answer nor whether it hits a
    /// limit. A format that hits one drops out, and the answers of the others are returned.
    fn ask<T: PartialEq + Debug>(
        &mut self,
        call: impl Fn(&mut Matcher) -> Result<T>,
    ) -> Vec<(T, String)> {
        let mut answers = Vec::new();
        self.formats.retain_mut(|(name, matchers)| {
            let place = format!("{:?}, {name}", matchers[0]);
            let answer = agreed(matchers.iter_mut().map(&call), &place);
            assert!(matches!(answer, Ok(_) | Err(Error::Limit(_))), "{answer:?}, {place}");
            answer.map(|answer| answers.push((answer, place))).is_ok()
        });
        answers
    }

    #[track_caller]
    fn expect<T: PartialEq + Debug>(&mut self, right: T, call: impl Fn(&mut Matcher) -> Result<T>) {
        for (answer, place) in self.ask(call) {
            assert_eq!(answer, right, "{place}");
        }
    }

    fn accept(&mut self, token: TokenId) -> bool {
        let next = self.now().after(token);
        self.expect(next.is_some(), |matcher| matcher.accept(token));
        next.map(|next| self.past.push(next)).is_some()
    }

    /// Compares all that can be asked of a place, and returns its mask.
    fn compare(&mut self, random: &mut Rng) -> Vec<TokenId> {
        let now = self.now().clone();
        let (mask, forced) = (now.allowed(), now.forced_bytes());
        for (own, place) in self.ask(try_allowed) {
            let less = |all: &[TokenId], others: &[TokenId]| -> Vec<_> {
                let extra = all.iter().filter(|token| !others.contains(token));
                extra.map(|&token| self.tokens.all.get(token as usize)).collect()
            };
            assert!(own == mask, "+{:?} -{:?}, {place}", less(&own, &mask), less(&mask, &own));
        }
        self.expect((now.can_stop(), now.is_stopped), |own| Ok((own.can_stop(), own.is_stopped())));
        self.expect(now.next_bytes(), |matcher| matcher.next_bytes(b""));

        let draft: Vec<_> = (0..3).map(|_| *random.choice(&mask).unwrap()).collect();
        let step = |place: &mut Reference<'a>, &token| place.after(token).map(|next| *place = next);
        self.expect(draft.iter().scan(now, step).count(), |matcher| matcher.validate(&draft));

        let has_default_limits = self.has_default_limits;
        for (own, place) in self.ask(Matcher::forced_bytes) {
            let is_all = own.len() == forced.len().min(1024) || !has_default_limits;
            assert!(forced.starts_with(&own) && is_all, "{own:?} for {forced:?}, {place}");
        }
        self.expect(true, |matcher| {
            let (tokens, mut fork) = (matcher.forced_tokens()?, matcher.fork());
            for token in tokens {
                assert!(fork.accept(token)?);
            }
            Ok(forced.starts_with(&fork.output()[matcher.output().len()..]))
        });
        mask
    }

    fn walk(&mut self, random: &mut Rng, warm: &Compiler) {
        let opening = self.past.len();
        for _ in 0..STEPS {
            let mask = self.compare(random);
            let any_token = random.u32(..self.tokens.all.len() as u32);
            match random.u8(..20) {
                0 | 1 if !self.now().is_stopped => _ = self.accept(any_token),
                2 => self.expect((), |matcher| {
                    *matcher = matcher.fork();
                    Ok(())
                }),
                3 if random.u8(..8) == 0 => warm.clear_cache(),
                kind if kind == 4 || (self.now().is_stopped && kind < 16) => {
                    let count = random.usize(..=self.past.len() - opening);
                    self.past.truncate(self.past.len() - count);
                    self.expect((), |matcher| matcher.rollback(count));
                }
                _ => _ = self.accept(self.choose(&mask, random)),
            }
        }
    }

    /// Leans to the characters that grammars name, which are few among the single bytes.
    fn choose(&self, mask: &[TokenId], random: &mut Rng) -> TokenId {
        let named = grammars::word(random, 4);
        let is_favoured = |&token: &TokenId| match &self.tokens.all[token as usize] {
            Token::Text(text) if text.len() == 1 => named.as_bytes().contains(&text[0]),
            Token::Text(_) => named.len() > 2,
            Token::Special(_) => named.is_empty(),
        };
        let favoured: Vec<_> = mask.iter().copied().filter(is_favoured).collect();
        *random.choice(if favoured.is_empty() { mask } else { &favoured }).unwrap()
    }
}

/// The one answer that the cold, the warm and the tiny cache give.
#[track_caller]
fn agreed<T: PartialEq + Debug>(mut answers: impl Iterator<Item = T>, place: &str) -> T {
    let cold = answers.next().unwrap();
    for (answer, cache) in answers.zip(["warm", "tiny"]) {
        assert_eq!(answer, cold, "a {cache} cache against a cold one, {place}");
    }
    cold
}

/// Runs a few grammars through one vocabulary, and returns how many were walked to the end.
fn check_seed(seed: u64, make: fn(&mut Rng) -> Case) -> usize {
    let random = &mut Rng::with_seed(seed);
    let cases: Vec<_> = (0..3).map(|_| make(random)).collect();
    let tokens = &vocabularies::tokens(random, &cases);
    let vocabulary = vocabularies::vocabulary(tokens);
    let has_default_limits = random.u8(..4) > 0;
    let mut limits = Limits::default();
    if !has_default_limits {
        (limits.step_work, limits.grammar_memory) = (random.u64(30..3_000), random.u64(..60_000));
    }
    let warm = Compiler::with_limits(&vocabulary, limits);
    let cache_bytes = random.choice([0, 20_000, 100_000]).unwrap();
    let tiny = Compiler::with_limits(&vocabulary, Limits { cache_bytes, ..limits });
    let mut walked = 0;
    for case in cases.iter().chain(&cases[..1]) {
        let Some(network) = Network::new(&case.rules) else { continue };
        let past = Vec::from_iter(Reference::new(&network, tokens));
        let mut formats = Vec::new();
        for source in &case.sources {
            let name = format!("seed {seed}, {source:?}");
            let compiled = [&Compiler::with_limits(&vocabulary, limits), &warm, &tiny]
                .map(|compiler| compiler.compile_source(source.clone())?.matcher());
            match agreed(compiled.iter().map(|matcher| matcher.as_ref().err()), &name) {
                None => formats.push((name, compiled.into_iter().flatten().collect())),
                Some(Error::Grammar(_)) if past.is_empty() => {}
                Some(Error::Limit(_)) if !has_default_limits => {}
                Some(error) => panic!("{error}, {name}"),
            }
        }
        if past.is_empty() {
            assert!(formats.is_empty() || !case.opening.is_empty(), "no output: {formats:?}");
            continue;
        }
        let mut lockstep = Lockstep { tokens, past, formats, has_default_limits };
        let single = |byte| tokens.all.iter().position(|token| *token == Token::Text(vec![byte]));
        assert!(case.opening.bytes().all(|byte| lockstep.accept(single(byte).unwrap() as TokenId)));
        lockstep.walk(random, &warm);
        walked += usize::from(!lockstep.formats.is_empty());
    }
    walked
}

fn check(make: fn(&mut Rng) -> Case) {
    let walked: usize = seeds().map(|seed| check_seed(seed, make)).sum();
    assert!(walked >= seeds().count(), "only {walked} grammars were walked");
}

#[test]
fn counted_regexes() {
    check(grammars::counted);
}

#[test]
fn intersections_and_complements() {
    check(grammars::boolean);
}

#[test]
fn context_free_grammars() {
    check(grammars::context_free);
}

#[test]
fn json_strings() {
    check(schemas::string);
}

#[test]
fn json_keys_that_are_declared_or_seen() {
    check(schemas::object);
}

#[test]
fn json_items_that_are_unique() {
    check(schemas::array);
}
