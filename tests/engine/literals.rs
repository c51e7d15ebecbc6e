//! Names of special tokens in the string literals of GBNF and Lark.

use maskwright::{
    CompiledGrammar, Compiler, Grammar, Matcher, MatcherOptions, Token, TokenId, Vocabulary,
    VocabularyOptions,
};

use crate::support::{STOP, checked_mask, compile, token_of, walk};

const SPECIALS: [&str; 5] = ["<stop>", "<a>", "<a>x", "x<b>", "[CALL]"];

fn read(text: &str) -> Grammar {
    if text.starts_with("root") { Grammar::gbnf(text) } else { Grammar::lark(text) }.unwrap()
}

fn with_specials(grammar: &Grammar) -> CompiledGrammar {
    let specials = SPECIALS.map(|name| Token::Special(name.into()));
    let texts = (0..=u8::MAX).map(|byte| vec![byte]).chain(["x[", "]y"].map(Vec::from));
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    let vocabulary = Vocabulary::new(specials.into_iter().chain(texts.map(Token::Text)), options);
    Compiler::new(&vocabulary.unwrap()).compile(grammar).unwrap()
}

/// The matcher after a whole output, in which `|` sets apart the names that stand for their tokens.
fn after(compiled: &CompiledGrammar, output: &str) -> Option<Matcher> {
    let mut matcher = compiled.matcher().unwrap();
    for piece in output.split('|') {
        let tokens = match SPECIALS.iter().position(|&name| name == piece) {
            Some(special) => vec![special as TokenId],
            None => piece.bytes().map(|byte| token_of(compiled.vocabulary(), [byte])).collect(),
        };
        for token in tokens {
            let is_allowed = checked_mask(&mut matcher).contains(&token);
            assert_eq!(matcher.accept(token).unwrap(), is_allowed);
            is_allowed.then_some(())?;
        }
    }
    checked_mask(&mut matcher).contains(&STOP).then_some(matcher)
}

#[track_caller]
fn check(text: &str, valid: &[&str], invalid: &[&str]) {
    let compiled = with_specials(&read(text));
    for output in valid {
        assert!(after(&compiled, output).is_some(), "{text} blocks {output}");
    }
    for output in invalid {
        assert!(after(&compiled, output).is_none(), "{text} allows {output}");
    }
}

#[test]
fn a_name_matches_as_a_token_or_as_text() {
    for text in [
        r#"root ::= "<a>" [a-z]+ "x[CALL]y""#,
        r#"start: "<a>" /[a-z]+/ "x[CALL]y""#,
        "start: ALL\nALL: \"<a>\" /[a-z]+/ END\nEND: \"x[CALL]y\"",
    ] {
        let valid = ["<a>|qx|[CALL]|y", "<a>qx[CALL]y", "<a>|qx[CALL]y", "<a>qx|[CALL]|y"];
        check(text, &valid, &["<a>|q|[CALL]|y", "<a>|qx|[CALL]", "<a>x|x[CALL]y", "<|<a>"]);
    }
    let overlapping = ["é|<a>|x<b>é", "é|<a>x|<b>é", "é|<a>|x<b>|é", "é<a>x<b>é"];
    check(r#"root ::= "é<a>x<b>é""#, &overlapping, &["é|<a>x|x<b>|é"]);
    check(r#"root ::= "<a><a>"{2}"#, &["<a>|<a><a>|<a>"], &["<a>|<a>|<a>"]);
    check("start: \"q<a>\"+\n%ignore \" \"", &[" q|<a>| q|<a>"], &["q |<a>"]);
    let many: Vec<_> = (0..100).map(|n| format!("\"<a>{n}\" | \"{n}[CALL]\"")).collect();
    check(&format!("root ::= {}", many.join("|")), &["<a>|42", "7|[CALL]"], &["<a>|100"]);
}

#[test]
fn what_must_be_regular_is_text_only() {
    for text in [
        r#"root ::= "q<" "a>""#,
        r#"root[lazy] ::= [a-z]* "<a>""#,
        r#"start: "q<a>"i"#,
        r#"start: /q<a>/"#,
        "start: T\nT: \"q<a>\" & /.*/",
        "start: T\nT: ~\"<a>\"",
        "start: h\nh[lazy]: /[a-z]*/ \"<a>\"",
        "start: h\nh[suffix=\"<a>\"]: /[a-z]*/",
        "start: h\nh[stop=\"<a>\"]: /[a-z]*/",
        "start: \"q\"\n%ignore \"<a>\"",
    ] {
        check(text, &["q<a>"], &["q|<a>"]);
    }
    let both = "root ::= h t\nh[lazy] ::= \"q\" t\nt ::= \"<a>\"";
    check(both, &["q<a>|<a>"], &["q|<a>|<a>"]);
    let json = r#"start: "<a>" %json {"const": "<a>"}"#;
    check(json, &["<a>|\"<a>\""], &["<a>|\"|<a>|\""]);
}

#[test]
fn a_stop_token_matches_only_at_the_end() {
    check(r#"root ::= "q<stop>""#, &["q|<stop>", "q<stop>"], &["<stop>", "q<|<stop>"]);
    check(r#"root ::= "q<stop>r""#, &["q<stop>r"], &["q", "q|<stop>", "q|<stop>|r"]);
}

#[test]
fn captures_are_read_for_each_vocabulary() {
    let grammar = read("start: t+\nt[capture]: \"<a>\" /[0-9]/");
    let both = ["<a>1", "<a>2"].map(|text| ("t".to_owned(), text.as_bytes().to_vec()));
    for (compiled, output) in
        [(compile(&grammar), "<a>1<a>2"), (with_specials(&grammar), "<a>|1<a>2")]
    {
        assert_eq!(after(&compiled, output).unwrap().captures().unwrap(), both);
    }
}

#[test]
fn outputs_end_within_a_budget() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in [r#"root ::= "<a>" [a-z]+ "x[CALL]y""#, r#"start: ("<a>x" /[a-z]*/)+ "<stop>""#] {
        let compiled = with_specials(&read(text));
        for budget in 14..24 {
            let options = MatcherOptions { max_tokens: Some(budget), ..Default::default() };
            let mut matcher = compiled.matcher_with(&options).unwrap();
            assert!(walk(&mut matcher, &mut random, budget + 1).is_some(), "{text} in {budget}");
        }
    }
}
