//! Random vocabularies, with the oddities of real ones and worse.

use fastrand::Rng;
use maskwright::{Token, TokenId, Vocabulary, VocabularyOptions};

use super::grammars::{Case, word};
use crate::reference::Tokens;
use crate::support::STOP;

/// Tokens that are cut from outputs of `cases` at any byte, and so cross their lexemes.
pub fn tokens(random: &mut Rng, cases: &[Case]) -> Tokens {
    let mut samples = Vec::new();
    for _ in 0..4 {
        samples.extend(cases.iter().map(|case| case.sample(random)));
        samples.push(word(random, 30));
    }
    let mut singles = Vec::from_iter(0..=u8::MAX);
    match random.u8(..6) {
        0 => singles.retain(|byte| samples.iter().any(|text| text.as_bytes().contains(byte))),
        1 => {
            let missing = [&word(random, 3).into_bytes()[..], &[random.u8(..)]].concat();
            singles.retain(|byte| !missing.contains(byte) || random.bool());
        }
        _ => {}
    }
    let longest = random.choice([1, 2, 3, 3, 4, 6, 10, 20, 50]).unwrap();
    let mut texts: Vec<Vec<u8>> = singles.into_iter().map(|byte| vec![byte]).collect();
    for _ in 0..random.choice([5, 40, 200]).unwrap() {
        let sample = random.choice(&samples).unwrap().as_bytes();
        let rest = &sample[random.usize(..=sample.len())..];
        let mut text = rest[..rest.len().min(random.usize(1..=longest))].to_vec();
        match (random.u8(..16), text.len()) {
            (0, length @ 2..) => text[random.usize(..length)] = random.u8(0x80..),
            (1, 2..) => text[0] = b' ',
            (2, 2..) => text.reverse(),
            _ => {}
        }
        texts.extend((text.len() != 1 || random.u8(..8) == 0).then_some(text));
    }
    random.shuffle(&mut texts);
    // Classes hold the last name and no literal does, so its token must never match as text.
    let specials = ["<stop>", "<tool>", "y"].map(|name| Token::Special(name.into()));
    let all: Vec<_> = specials.into_iter().chain(texts.into_iter().map(Token::Text)).collect();
    let other = random.usize(..all.len());
    let has_long_text = matches!(&all[other], Token::Text(text) if text.len() > 1);
    let stops = [STOP].into_iter().chain(has_long_text.then_some(other as TokenId)).collect();
    Tokens { all, stops, drops_leading_space: random.u8(..4) == 0 }
}

/// The engine's view of the same tokens, with some padding.
pub fn vocabulary(tokens: &Tokens) -> Vocabulary {
    let options = VocabularyOptions {
        size: Some(tokens.all.len().next_multiple_of(5)),
        stop_tokens: Some(tokens.stops.clone()),
        drops_leading_space: tokens.drops_leading_space,
        ..VocabularyOptions::default()
    };
    Vocabulary::new(tokens.all.clone(), options).unwrap()
}
