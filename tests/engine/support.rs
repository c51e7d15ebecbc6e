//! Small vocabularies, and ways to drive a matcher that check each mask on the way.

use maskwright::{
    CompiledGrammar, Compiler, Grammar, Matcher, Token, TokenId, Vocabulary, VocabularyOptions,
};

/// The stop token of every vocabulary made here.
pub const STOP: TokenId = 0;

/// Tokens that cross the borders between JSON lexemes, as real ones do.
pub const JSON_TOKENS: &[&str] = &[
    "{\"",
    "\":",
    "\":\"",
    "\": ",
    " \"",
    "\",",
    "\",\"",
    "\", \"",
    "\"}",
    "\"]",
    "[\"",
    "\"\"",
    "\",\"\",\"",
    "\":{\"",
    "\"},{\"",
    "}}",
    "}]",
    "]}",
    "],",
    "},",
    "[]",
    "{}",
    ", ",
    ",\"",
    "  ",
    "\n  ",
    "a\"",
    "b\":",
    "\"a\"",
    "\"a\":",
    "\\\"",
    "\\n",
    "\\u",
    "\\u00",
    "ab",
    "in",
    "name",
    "the",
    " the",
    "true",
    "false",
    "null",
    "00",
    "10",
    "12",
    "1,",
    "1,1",
    "0.",
    ".5",
    "e-",
    "-1",
    "1]",
    "é",
    "🌵",
];

/// The stop token and then `texts`.
pub fn vocabulary_of(texts: impl IntoIterator<Item = Vec<u8>>) -> Vocabulary {
    let tokens =
        std::iter::once(Token::Special("<stop>".into())).chain(texts.into_iter().map(Token::Text));
    Vocabulary::new(
        tokens,
        VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() },
    )
    .unwrap()
}

/// The stop token, each byte `b` as token `b + 1`, and then `longer`.
pub fn vocabulary_with(longer: &[&str]) -> Vocabulary {
    vocabulary_of(
        (0..=u8::MAX)
            .map(|byte| vec![byte])
            .chain(longer.iter().map(|text| text.as_bytes().to_vec())),
    )
}

pub fn compile(grammar: &Grammar) -> CompiledGrammar {
    Compiler::new(&vocabulary_with(JSON_TOKENS)).compile(grammar).unwrap()
}

pub fn token_of(vocabulary: &Vocabulary, text: impl AsRef<[u8]>) -> TokenId {
    (0..vocabulary.size() as TokenId)
        .find(|&token| vocabulary.token_bytes(token) == text.as_ref())
        .unwrap()
}

/// The tokens in the next mask.
pub fn allowed(matcher: &mut Matcher) -> Vec<TokenId> {
    try_allowed(matcher).unwrap()
}

pub fn try_allowed(matcher: &mut Matcher) -> maskwright::Result<Vec<TokenId>> {
    let mut row = vec![u32::MAX; matcher.vocabulary().mask_words()];
    matcher.fill_bitmask(&mut row)?;
    let is_set = |token: &TokenId| row[*token as usize / 32] >> (token % 32) & 1 == 1;
    Ok((0..32 * row.len() as TokenId).filter(is_set).collect())
}

/// The tokens in the next mask, which must not be empty, and must be those that would be accepted.
pub fn checked_mask(matcher: &mut Matcher) -> Vec<TokenId> {
    let mask = allowed(matcher);
    let vocabulary = matcher.vocabulary().clone();
    for token in 0..vocabulary.size() as TokenId {
        let is_accepted = matcher.validate(&[token]).unwrap() == 1;
        let text = vocabulary.token_bytes(token).escape_ascii();
        assert_eq!(
            mask.binary_search(&token).is_ok(),
            is_accepted,
            "token {token} `{text}` in the mask of {matcher:?}"
        );
    }
    assert!(!mask.is_empty(), "a dead end: {matcher:?}");
    mask
}

/// Whether `text` is a whole output, taking the longest token at each point.
pub fn accepts(compiled: &CompiledGrammar, text: impl AsRef<[u8]>) -> bool {
    let (vocabulary, mut rest) = (compiled.vocabulary(), text.as_ref());
    let mut matcher = compiled.matcher().unwrap();
    while !rest.is_empty() {
        let fitting = (1..vocabulary.size() as TokenId)
            .filter(|&token| rest.starts_with(vocabulary.token_bytes(token)));
        let token = fitting.max_by_key(|&token| vocabulary.token_bytes(token).len()).unwrap();
        let is_allowed = allowed(&mut matcher).contains(&token);
        assert_eq!(matcher.accept(token).unwrap(), is_allowed, "token {token} at {matcher:?}");
        if !is_allowed {
            return false;
        }
        rest = &rest[vocabulary.token_bytes(token).len()..];
    }
    allowed(&mut matcher).contains(&STOP)
}

/// Checks a grammar against texts that it must take and texts that it must not.
#[track_caller]
pub fn check(grammar: &Grammar, valid: &[&str], invalid: &[&str]) {
    let compiled = compile(grammar);
    for text in valid {
        assert!(accepts(&compiled, text), "{grammar:?} blocks {text:?}");
    }
    for text in invalid {
        assert!(!accepts(&compiled, text), "{grammar:?} allows {text:?}");
    }
}

/// A random output, with every mask checked, or `None` if it has not ended after `most_tokens`.
/// It leans to long tokens and to punctuation, so that strings close.
pub fn walk(
    matcher: &mut Matcher,
    random: &mut fastrand::Rng,
    most_tokens: usize,
) -> Option<Vec<u8>> {
    let vocabulary = matcher.vocabulary().clone();
    for _ in 0..most_tokens {
        let mask = checked_mask(matcher);
        let is_favoured = |&token: &TokenId| match vocabulary.token_bytes(token) {
            [byte] => b"\"]},ab".contains(byte),
            _ => true,
        };
        let favoured: Vec<_> = mask.iter().copied().filter(is_favoured).collect();
        let choices = if favoured.is_empty() || random.u8(..4) == 0 { mask } else { favoured };
        assert!(matcher.accept(random.choice(choices).unwrap()).unwrap());
        if matcher.is_stopped() {
            return Some(matcher.output().to_vec());
        }
    }
    None
}
