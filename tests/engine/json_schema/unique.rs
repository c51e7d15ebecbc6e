//! Arrays of unique items that are long, or that run out of values.

use maskwright::{Compiler, Error, Grammar, JsonOptions, KeyOrder, Limits, Matcher};

use super::{check_next, grammar};
use crate::support::{checked_mask, compile, token_of, vocabulary_of, vocabulary_with};

fn array_of(items: &str) -> String {
    format!(r#"{{"type": "array", "uniqueItems": true, "items": {items}}}"#)
}

fn takes(matcher: &mut Matcher, text: &str) -> bool {
    text.bytes().all(|byte| matcher.accept(u32::from(byte) + 1).unwrap())
}

/// Writes `count` items, and checks that the `fresh` may follow, but no item again and none `stale`.
#[track_caller]
fn check(schema: &str, count: usize, item: fn(usize) -> String, fresh: &[&str], stale: &[&str]) {
    let mut matcher = compile(&grammar(&array_of(schema))).matcher().unwrap();
    assert!(takes(&mut matcher, "["));
    for index in 0..count {
        for byte in format!("{},", item(index)).bytes() {
            if index == count - 1 {
                checked_mask(&mut matcher);
            }
            assert!(matcher.accept(u32::from(byte) + 1).unwrap(), "{schema}: item {index}");
        }
    }
    let mut allows = |text: &str| {
        let tokens: Vec<_> = text.bytes().chain(*b"]").map(|byte| u32::from(byte) + 1).collect();
        matcher.validate(&tokens).unwrap() == tokens.len()
    };
    for text in (0..count).step_by(count / 20).map(item) {
        assert!(!allows(&text), "{schema} allows {text} twice");
    }
    stale.iter().for_each(|text| assert!(!allows(text), "{schema} allows {text}"));
    fresh.iter().for_each(|text| assert!(allows(text), "{schema} blocks {text}"));
}

#[test]
fn thousands_of_integers() {
    check(r#"{"type": "integer"}"#, 2000, |i| i.to_string(), &["2000", "-1"], &["-0", "1999"]);
    let bounded = r#"{"type": "integer", "minimum": 1, "maximum": 1000000}"#;
    check(bounded, 2000, |i| (i + 1).to_string(), &["2001", "1000000"], &["0", "1000001"]);
}

#[test]
fn thousands_of_numbers() {
    let item = |i| (i as f64 * 0.1).to_string();
    check(r#"{"type": "number"}"#, 2000, item, &["0.3", "200"], &["1e2", "1e-400"]);
}

#[test]
fn thousands_of_strings() {
    let schema = r#"{"type": "string", "maxLength": 12}"#;
    check(schema, 2000, |i| format!(r#""n{i}""#), &[r#""n""#], &[r#""\u006e7""#]);
    check(schema, 400, |i| format!(r#""{i:012}""#), &[r#""0""#], &[]);
}

#[test]
fn many_numbers_go_by_value() {
    let item = |i: usize| {
        let odd = ["0.3", "-2.5", "0.7000000000000001", "1e23", "123456789012345", "1e-9", "1000"];
        odd.get(i).map_or(i.to_string(), |text| text.to_string())
    };
    let fresh = ["0.30000000000000004", "0.29999999999999993", "2.5", "0.7", "1e4", "0", "-7"];
    let stale = [
        "0.30000000000000001",
        "0.299999999999999999",
        "0.0030E+002",
        "300000000000000000000e-21",
        "-25e-1",
        "-2.500000000000000000000",
        "0.70000000000000007",
        "10e22",
        "123456789012345.0",
        "123456789012344.99999999",
        "0.000000001",
        "999.99999999999999999",
        "1e3",
    ];
    check(r#"{"type": ["number", "null"]}"#, 60, item, &fresh, &stale);
}

#[test]
fn many_items_leave_no_dead_end() {
    let start = |items: Vec<String>| format!("[{}", items.join(","));
    let integers = array_of(r#"{"type": "integer", "minimum": 0, "maximum": 120}"#);
    let most = start((0..=120).filter(|&i| i != 117).map(|i| i.to_string()).collect());
    check_next(&integers, &format!("{most},"), "1");
    check_next(&integers, &format!("{most},11"), "7");
    check_next(&integers, &format!("{most},117"), "]");

    let strings = array_of(r#"{"type": "string", "pattern": "^[aé\"\\u0001]{3}$"}"#);
    let chars = ["é", "\\\"", "\\u0001", "a"];
    let text = |i: usize| format!("\"{}{}{}\"", chars[i / 16], chars[i / 4 % 4], chars[i % 4]);
    let most = start((0..63).map(text).collect());
    check_next(&strings, &format!("{most},\""), "\\a");
    check_next(&strings, &format!("{most},\"a\\"), "u");
    check_next(&strings, &format!("{most},\"aaa\""), "]");
}

#[test]
fn only_numbers_that_can_be_written_are_left() {
    let bytes = (0..=u8::MAX).filter(|&byte| byte != b'3').map(|byte| vec![byte]);
    let compiler = Compiler::new(&vocabulary_of(bytes.chain([b"2,".to_vec()])));
    let integers = r#"{"type": "integer", "minimum": 1, "maximum": 3}"#;
    let halves = r#"{"type": "number", "minimum": 2, "maximum": 3, "multipleOf": 0.5}"#;
    let arrays = r#"{"type": "array", "items": {"enum": [2, 3]}, "maxItems": 1}"#;
    for (items, all) in [(integers, "[1,2 "), (halves, "[2.50,2 "), (arrays, "[[],[2] ")] {
        let mut matcher = compiler.compile(&grammar(&array_of(items))).unwrap().matcher().unwrap();
        let token = |byte| token_of(compiler.vocabulary(), [byte]);
        for byte in all.bytes() {
            checked_mask(&mut matcher);
            assert!(matcher.accept(token(byte)).unwrap(), "{items} blocks {all}");
        }
        let mask = checked_mask(&mut matcher);
        assert!(mask.contains(&token(b']')) && !mask.contains(&token(b',')), "{items}");

        let three = array_of(&format!(r#"{items}, "minItems": 3"#));
        assert!(matches!(compiler.compile(&grammar(&three)), Err(Error::Grammar(_))), "{items}");
    }
}

#[test]
fn objects_with_many_clauses_differ_cheaply() {
    let keys = (0..24).map(|key| format!(r#""k{key}": {{"type": "integer"}}"#));
    let needs = (0..12).map(|key| format!(r#""k{key}": ["k{}"]"#, key + 12));
    let [keys, needs] = [keys.collect::<Vec<_>>(), needs.collect()].map(|list| list.join(","));
    let schema = array_of(&format!(
        r#"{{"properties": {{{keys}}}, "dependentRequired": {{{needs}}},
            "type": "object", "additionalProperties": false}}"#
    ));
    let options = JsonOptions { key_order: KeyOrder::Any, ..Default::default() };
    let limits = Limits { step_work: 30_000, ..Default::default() };
    let compiler = Compiler::with_limits(&vocabulary_with(&[]), limits);
    let compiled = compiler.compile(&Grammar::json_schema(&schema, options).unwrap()).unwrap();
    let mut matcher = compiled.matcher().unwrap();
    assert!(takes(&mut matcher, r#"[{"k20":1},{"k20":1"#));
    assert!(!takes(&mut matcher, "}") && takes(&mut matcher, "0}]"));
}
