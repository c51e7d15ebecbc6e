//! What every fuzz target checks of a grammar that compiles: no call panics, a mask holds exactly
//! the tokens that are accepted and is never empty, and caches change no answer.

use std::fmt::Debug;
use std::sync::LazyLock;

use maskwright::{
    Compiler, Error, Grammar, Limits, Matcher, MatcherOptions, Result, Source, Token, TokenId,
    Vocabulary, VocabularyOptions,
};

const STOP: TokenId = 0;

/// Tokens that cross lexemes, with `|` between them.
const LONGER: &str = r#"{"|":|":"|",|","|"}|"]|["|""|","","|}}|],|, |\"|\u00|ab|a"|aaa|true|null|10|0.|1,1| é|🌵|</|>\n|)+("#;

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let specials = ["<stop>", "<tool>"].map(|name| Token::Special(name.into()));
    let texts = (0..=u8::MAX).map(|byte| vec![byte]).chain(LONGER.split('|').map(Vec::from));
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    Vocabulary::new(specials.into_iter().chain(texts.map(Token::Text)), options).unwrap()
});

/// Low enough that work which nothing counts shows as a timeout.
fn limits() -> Limits {
    Limits { compile_work: 200_000, step_work: 20_000, ..Limits::default() }
}

/// Takes a short random walk through `source`, with a budget and without, unless it is refused.
pub fn check(source: Source) {
    let mut random = fastrand::Rng::with_seed(source.text().len() as u64);
    let calls = [(); 40].map(|()| random.u8(..));
    let options = MatcherOptions { max_tokens: random.bool().then_some(24), ..Default::default() };
    _ = follow(source, &options, &calls);
}

/// Makes a call for every two bytes of `calls`.
///
/// # Errors
/// If the grammar is refused.
pub fn follow(source: Source, options: &MatcherOptions, calls: &[u8]) -> Result<()> {
    let grammar = Grammar::new(source, &limits())?;
    let compile = |cache_bytes| {
        Compiler::with_limits(&VOCABULARY, Limits { cache_bytes, ..limits() }).compile(&grammar)
    };
    let matchers = [compile(1 << 24)?, compile(1 << 16)?].map(|own| own.matcher_with(options));
    assert_eq!(matchers[0].as_ref().err(), matchers[1].as_ref().err());
    if let [Ok(roomy), Ok(cramped)] = matchers {
        let mut twins = Twins(roomy, cramped);
        let made =
            calls.as_chunks().0.iter().try_for_each(|&[kind, value]| twins.call(kind, value));
        assert!(matches!(made, Ok(()) | Err(Error::Limit(_))), "{made:?}");
    }
    Ok(())
}

/// One sequence under a large cache and under a small one.
struct Twins(Matcher, Matcher);

impl Twins {
    fn ask<T: PartialEq + Debug>(&mut self, call: impl Fn(&mut Matcher) -> Result<T>) -> Result<T> {
        let answer = call(&mut self.0);
        assert_eq!(answer, call(&mut self.1), "a cache changed an answer at {:?}", self.0);
        answer
    }

    fn mask(&mut self) -> Result<Vec<TokenId>> {
        let mut mask = self.ask(|matcher| {
            let mut row = vec![0; VOCABULARY.mask_words()];
            matcher.fill_bitmask(&mut row)?;
            let is_set = |token: &TokenId| row[*token as usize / 32] >> (token % 32) & 1 == 1;
            Ok(Vec::from_iter((0..VOCABULARY.size() as TokenId).filter(is_set)))
        })?;
        assert!(!mask.is_empty(), "a dead end at {:?}", self.0);
        // Long tokens first, where a choice among few finds them.
        mask.reverse();
        Ok(mask)
    }

    fn call(&mut self, kind: u8, value: u8) -> Result<()> {
        let (mask, value) = (self.mask()?, usize::from(value));
        match kind % 16 {
            0 => {
                let count = (value % 4).min(self.0.tokens().len());
                self.ask(|matcher| matcher.rollback(count))?;
            }
            1 => *self = Self(self.0.fork(), self.1.fork()),
            2 => {
                for token in self.ask(Matcher::forced_tokens)? {
                    assert!(self.ask(|matcher| matcher.accept(token))?);
                }
            }
            3 => _ = self.ask(|matcher| matcher.captures())?,
            4 => {
                for token in (value as TokenId % 4..VOCABULARY.size() as TokenId).step_by(4) {
                    let is_accepted = self.ask(|matcher| matcher.validate(&[token]))? == 1;
                    assert_eq!(is_accepted, mask.contains(&token), "{token} at {:?}", self.0);
                }
            }
            5 if value < 32 => [&mut self.0, &mut self.1].into_iter().for_each(Matcher::reset),
            kind => {
                let among = if kind < 10 { mask.len().min(32) } else { mask.len() };
                let token = mask[value % among];
                assert!(self.ask(|matcher| matcher.accept(token))?, "{token} at {:?}", self.0);
            }
        }
        Ok(())
    }
}
