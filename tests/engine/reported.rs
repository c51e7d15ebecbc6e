//! Kinds of fault that users of other engines have reported. The cases are model-labelled.

use maskwright::{Grammar, JsonOptions};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::support::{check, compile, walk};

#[derive(Deserialize)]
struct Case {
    name: String,
    kind: String,
    grammar: Box<RawValue>,
    #[serde(default)]
    accept: Vec<String>,
    #[serde(default)]
    reject: Vec<String>,
    #[serde(default)]
    refuse: bool,
}

fn check_cases(kind: &str, read: impl Fn(&str) -> maskwright::Result<Grammar>) {
    let cases = include_str!("../data/reported.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Case>(line).unwrap());
    let cases: Vec<_> = cases.filter(|case| case.kind == kind).collect();
    assert!(!cases.is_empty());
    let mut random = fastrand::Rng::with_seed(1);
    for case in cases {
        let text = serde_json::from_str(case.grammar.get())
            .unwrap_or_else(|_| case.grammar.get().to_owned());
        let grammar = read(&text);
        assert_eq!(grammar.is_err(), case.refuse, "{}: {grammar:?}", case.name);
        if let Ok(grammar) = grammar {
            let [valid, invalid] = [&case.accept, &case.reject]
                .map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
            check(&grammar, &valid, &invalid);
            walk(&mut compile(&grammar).matcher().unwrap(), &mut random, 40);
        }
    }
}

#[test]
fn json_schema() {
    check_cases("json_schema", |schema| Grammar::json_schema(schema, JsonOptions::default()));
}

#[test]
fn regex() {
    check_cases("regex", Grammar::regex);
}

#[test]
fn gbnf() {
    check_cases("gbnf", Grammar::gbnf);
}

#[test]
fn lark() {
    check_cases("lark", Grammar::lark);
}

#[test]
fn structural_tag() {
    check_cases("structural_tag", Grammar::structural_tag);
}
