//! Key order, whitespace, extra keys and relaxing.

use maskwright::{ExtraKeys, Grammar, JsonOptions, KeyOrder, OnUnsupported, Whitespace};

use super::check_schema;
use crate::support::check;

/// Objects with these one-letter keys, in this order.
fn objects(orders: &[&str]) -> Vec<String> {
    let members = |order: &str| order.chars().map(|key| format!("\"{key}\":1")).collect::<Vec<_>>();
    orders.iter().map(|order| format!("{{{}}}", members(order).join(","))).collect()
}

#[track_caller]
fn check_keys(schema: &str, options: JsonOptions, valid: &[&str], invalid: &[&str]) {
    let [valid, invalid] = [valid, invalid].map(objects);
    let [valid, invalid] =
        [&valid, &invalid].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
    check(&Grammar::json_schema(schema, options).unwrap(), &valid, &invalid);
}

#[test]
fn keys_come_as_declared_until_the_required_ones_are_out() {
    let schema = r#"{"properties": {"a": {}, "b": {}, "c": {}, "d": {}}, "required": ["c"]}"#;
    let (ordered, unordered) = (["c", "abcd", "bcda", "cxba"], ["bac", "dc", "xc"]);
    check_keys(schema, JsonOptions::default(), &ordered, &unordered);
    let any = JsonOptions { key_order: KeyOrder::Any, ..Default::default() };
    check_keys(schema, any, &[&ordered[..], &unordered].concat(), &["ab", "cac"]);
}

#[test]
fn the_declared_order_is_that_of_first_appearance() {
    let schema = r##"{
        "required": ["e", "d", "c", "b", "a"],
        "anyOf": [{"properties": {"d": {}, "a": {}}}],
        "allOf": [{"properties": {"c": {}}}],
        "$ref": "#/$defs/base",
        "properties": {"a": {}},
        "$defs": {"base": {"properties": {"b": {}}}}
    }"##;
    check_keys(schema, JsonOptions::default(), &["abcde"], &["bacde", "acbde", "abdce", "abced"]);
    check_keys(r#"{"const": {"b": 1, "a": 1}}"#, JsonOptions::default(), &["ba"], &["ab"]);
}

#[test]
fn forbidding_extra_keys_narrows_the_whole_object() {
    let check = |schema, valid: &[&str], invalid: &[&str]| {
        let options = JsonOptions { extra_keys: ExtraKeys::Forbid, ..Default::default() };
        check_keys(schema, options, valid, invalid);
    };
    check(r#"{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}"#, &["ab"], &["ax"]);
    check(r#"{"properties": {"a": {}}, "required": ["r"]}"#, &["ar"], &["arx"]);
    check(
        r#"{"properties": {"a": {}}, "not": {"properties": {"a": false, "x": false}}}"#,
        &["a"],
        &["", "x"],
    );
    check(r#"{"properties": {}}"#, &[""], &["x"]);
    check(r#"{"properties": {"a": {}}, "patternProperties": {"p": {}}}"#, &["ap"], &["x"]);
    check(r#"{"properties": {"a": {}}, "additionalProperties": true}"#, &["ax"], &[]);
    check(r#"{"type": "object"}"#, &["x"], &[]);
}

#[test]
fn flexible_whitespace_is_bounded_in_each_run() {
    let padded =
        |width| "{_\"a\"_:_[_1_,_[_]_,_{_}_]_,_\"b\"_:_2_}".replace('_', &" ".repeat(width));
    let each_too_long: Vec<_> = (padded(64).match_indices(&" ".repeat(64)))
        .map(|(at, _)| format!("{}\n{}", &padded(64)[..at], &padded(64)[at..]))
        .collect();
    let invalid: Vec<_> = each_too_long.iter().map(String::as_str).chain([" 1", "1 "]).collect();
    check_schema("true", &[&padded(0), &padded(64), "[\t\r\n1]"], &invalid);
}

#[test]
fn fixed_whitespace_is_what_json_dumps_writes() {
    let layouts = [
        (Whitespace::compact(), r#"{"a":[1,[],{}],"b":2}"#),
        (Whitespace::spaced(), r#"{"a": [1, [], {}], "b": 2}"#),
        (Whitespace::indented(0), "{\n\"a\": [\n1,\n[],\n{}\n],\n\"b\": 2\n}"),
        (Whitespace::indented(2), "{\n  \"a\": [\n    1,\n    [],\n    {}\n  ],\n  \"b\": 2\n}"),
    ];
    for (whitespace, own) in layouts.clone() {
        let others: Vec<_> =
            layouts.iter().map(|layout| layout.1).filter(|text| *text != own).collect();
        check(
            &Grammar::json(JsonOptions { whitespace, ..Default::default() }).unwrap(),
            &[own],
            &others,
        );
    }
    let whitespace =
        Whitespace::Fixed { indent: None, item_separator: ";".into(), key_separator: ":".into() };
    let error = Grammar::json(JsonOptions { whitespace, ..Default::default() }).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the separator \";\" must be `,` with nothing but whitespace around it"
    );
}

#[test]
fn relaxing_enforces_the_rest_and_lists_what_it_dropped() {
    let schema = r#"{"prefixItems": [
        {"type": "string", "maxLength": 2, "pattern": "(a)\\1"},
        {"not": {"pattern": "(a)\\1"}},
        {"$ref": "https://example.com/absent"}
    ]}"#;
    let options = JsonOptions { on_unsupported: OnUnsupported::Relax, ..Default::default() };
    let grammar = Grammar::json_schema(schema, options).unwrap();
    check(&grammar, &[r#"["xy", "aa", 1]"#], &[r#"["xyz"]"#, "[1]"]);
    let places: Vec<_> = grammar
        .relaxed()
        .iter()
        .filter_map(|text| text.rsplit_once(" (at "))
        .map(|split| split.1)
        .collect();
    assert_eq!(
        places,
        ["#/prefixItems/0/pattern)", "#/prefixItems/1/not/pattern)", "#/prefixItems/2/$ref)"]
    );
}
