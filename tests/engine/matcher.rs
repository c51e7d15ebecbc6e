//! The calls of one matcher.

use maskwright::{
    Compiler, Error, Grammar, Matcher, MatcherOptions, Token, TokenId, Vocabulary,
    VocabularyOptions,
};

use crate::support::{STOP, allowed, checked_mask, token_of, vocabulary_of, vocabulary_with};

fn matcher_for(regex: &str, vocabulary: &Vocabulary) -> Matcher {
    Compiler::new(vocabulary).compile(&Grammar::regex(regex).unwrap()).unwrap().matcher().unwrap()
}

fn tokens_of(vocabulary: &Vocabulary, texts: &[&str]) -> Vec<TokenId> {
    texts.iter().map(|text| token_of(vocabulary, text)).collect()
}

#[test]
fn a_refused_token_changes_nothing() {
    let vocabulary = vocabulary_with(&["ab", "ac"]);
    let mut matcher = matcher_for("ab+", &vocabulary);
    assert!(!matcher.accept(token_of(&vocabulary, "ac")).unwrap());
    assert!(!matcher.accept(STOP).unwrap());
    assert_eq!(checked_mask(&mut matcher), tokens_of(&vocabulary, &["a", "ab"]));
    assert_eq!(matcher.validate(&tokens_of(&vocabulary, &["a", "b", "b", "a"])).unwrap(), 3);
    assert_eq!((matcher.tokens(), matcher.output()), (&[][..], &b""[..]));
}

#[test]
fn rollback_crosses_a_stop_token() {
    let vocabulary = vocabulary_with(&[]);
    let (mut matcher, a) = (matcher_for("a{1,2}", &vocabulary), token_of(&vocabulary, "a"));
    assert!([a, STOP, STOP].into_iter().all(|token| matcher.accept(token).unwrap()));
    assert_eq!((matcher.is_stopped(), checked_mask(&mut matcher)), (true, vec![STOP]));
    let mut fork = matcher.fork();
    matcher.rollback(2).unwrap();
    assert_eq!((matcher.is_stopped(), checked_mask(&mut matcher)), (false, vec![STOP, a]));
    assert!(fork.is_stopped());
    assert!(matches!(fork.rollback(4), Err(Error::Argument(_))));
    fork.reset();
    assert_eq!(checked_mask(&mut fork), [a]);
}

#[test]
fn a_stop_token_with_text_is_never_text() {
    let vocabulary = vocabulary_with(&["aa"]);
    let [a, double] = [token_of(&vocabulary, "a"), token_of(&vocabulary, "aa")];
    let compiled = Compiler::new(&vocabulary).compile(&Grammar::regex("a{2}").unwrap()).unwrap();
    let mut matcher = compiled
        .matcher_with(&MatcherOptions { stop_tokens: Some(vec![double]), ..Default::default() })
        .unwrap();
    assert_eq!(checked_mask(&mut matcher), [a]);
    assert!(matcher.accept(a).unwrap() && matcher.accept(a).unwrap());
    assert_eq!(checked_mask(&mut matcher), [double]);
}

#[test]
fn equal_tokens_are_allowed_together_and_padding_never() {
    let tokens = [
        Token::Text(b"a".into()),
        Token::Special("a".into()),
        Token::Text(vec![]),
        Token::Text(b"a".into()),
    ];
    let vocabulary =
        Vocabulary::new(tokens, VocabularyOptions { size: Some(70), ..Default::default() })
            .unwrap();
    assert_eq!(checked_mask(&mut matcher_for(".+", &vocabulary)), [0, 3]);
}

#[test]
fn a_first_token_drops_its_leading_space() {
    let tokens = [" ", "a", " a", "  a"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(
        tokens,
        VocabularyOptions { drops_leading_space: true, ..Default::default() },
    )
    .unwrap();
    let mut matcher = matcher_for("a+", &vocabulary);
    assert_eq!(checked_mask(&mut matcher), [0, 1, 2]);
    assert!(matcher.accept(0).unwrap());
    assert_eq!(checked_mask(&mut matcher), [1]);
    assert_eq!(checked_mask(&mut matcher_for(" a", &vocabulary)), [0, 3]);
}

#[test]
fn a_dropped_space_needs_no_token_of_its_own() {
    let tokens = ["a", " a"].map(|text| Token::Text(text.into()));
    let options = VocabularyOptions { drops_leading_space: true, ..Default::default() };
    let mut matcher = matcher_for(".+", &Vocabulary::new(tokens, options).unwrap());
    assert_eq!(checked_mask(&mut matcher), [0, 1]);
    assert!(matcher.accept(1).unwrap());
    assert_eq!(checked_mask(&mut matcher), [0]);
}

#[test]
fn unique_strings_run_out_with_the_bytes_that_can_write_them() {
    let vocabulary = vocabulary_of(b"[],\"a".map(|byte| vec![byte]));
    let schema = r#"{"uniqueItems": true, "items": {"type": "string", "pattern": "^[ab]$"}}"#;
    let grammar = Grammar::json_schema(schema, Default::default()).unwrap();
    let mut matcher = Compiler::new(&vocabulary).compile(&grammar).unwrap().matcher().unwrap();
    assert!(br#"["a""#.iter().all(|&byte| matcher.accept(token_of(&vocabulary, [byte])).unwrap()));
    assert_eq!(checked_mask(&mut matcher), tokens_of(&vocabulary, &["]"]));
}

#[test]
fn a_branch_that_needs_a_missing_byte_is_closed() {
    let vocabulary = vocabulary_of(["a", "b", "bc"].map(|text| text.as_bytes().to_vec()));
    assert_eq!(
        checked_mask(&mut matcher_for("ab|bc", &vocabulary)),
        tokens_of(&vocabulary, &["a"])
    );
    let refusal = Compiler::new(&vocabulary).compile(&Grammar::regex("bc").unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("lacks bytes"), "{refusal}");
}

#[test]
fn forced_tokens_hold_back_what_a_longer_token_could_swallow() {
    let vocabulary = vocabulary_with(&["name", ": ", " x", " ?"]);
    let mut matcher = matcher_for("name [x-z]", &vocabulary);
    assert_eq!(matcher.forced_bytes().unwrap(), b"name ");
    assert_eq!(matcher.forced_tokens().unwrap(), tokens_of(&vocabulary, &["name"]));
    assert_eq!(
        matcher_for("name [a-c]", &vocabulary).forced_tokens().unwrap(),
        tokens_of(&vocabulary, &["name", " "])
    );
    assert_eq!(matcher_for("a(bc)?", &vocabulary).forced_bytes().unwrap(), b"a");
    assert_eq!(matcher_for("a{1000000000}", &vocabulary).forced_bytes().unwrap().len(), 1024);
}

#[test]
fn bytes_ahead_are_reported() {
    let mut matcher = matcher_for("a[xy]z", &vocabulary_with(&[]));
    assert_eq!(matcher.validate_bytes(b"axy").unwrap(), 2);
    assert_eq!(matcher.next_bytes(b"a").unwrap(), b"xy");
    assert_eq!(matcher.next_bytes(b"b").unwrap(), b"");
}

#[test]
fn bad_arguments_do_not_fail_the_matcher() {
    let vocabulary = vocabulary_with(&[]);
    let mut matcher = matcher_for("a", &vocabulary);
    assert!(matches!(matcher.accept(257), Err(Error::Argument(_))));
    assert!(matches!(matcher.fill_bitmask(&mut [0; 8]), Err(Error::Argument(_))));
    assert_eq!(allowed(&mut matcher), tokens_of(&vocabulary, &["a"]));
}

#[test]
fn an_escape_inside_a_token_cannot_hide_a_declared_key() {
    let schema = r#"{"properties": {"/": false, "\n": false, "a": false}}"#;
    let grammar = Grammar::json_schema(schema, Default::default()).unwrap();
    for (escaped, is_allowed) in
        [(r#"\/""#, false), (r#"\n""#, false), (r#"\u0061""#, false), (r#"\t""#, true)]
    {
        let vocabulary = vocabulary_with(&["{\"", escaped]);
        let mut matcher = Compiler::new(&vocabulary).compile(&grammar).unwrap().matcher().unwrap();
        assert!(matcher.accept(token_of(&vocabulary, "{\"")).unwrap());
        let mask = checked_mask(&mut matcher);
        assert_eq!(mask.contains(&token_of(&vocabulary, escaped)), is_allowed, "{escaped}");
    }
}
