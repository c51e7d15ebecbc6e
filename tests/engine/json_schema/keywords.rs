//! What the keywords allow, where the random schemas do not reach.

use maskwright::{Compiler, Grammar, JsonOptions};

use super::{check_next, check_schema, grammar};
use crate::support::{accepts, check, vocabulary_of};

#[test]
fn the_draft_decides_which_keywords_count() {
    let in_draft = |draft: &str, rest: &str| format!(r#"{{"$schema": "{draft}", {rest}}}"#);
    let (four, seven) =
        ("http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-07/schema");
    check_schema(&in_draft(four, r#""const": 1"#), &["1", "2"], &[]);
    check_schema(&in_draft(seven, r#""const": 1"#), &["1"], &["2"]);
    let beside =
        r##""$ref": "#/definitions/a", "minimum": 5, "definitions": {"a": {"type": "integer"}}"##;
    check_schema(&in_draft(seven, beside), &["1", "5"], &["null"]);
    check_schema(&format!("{{{beside}}}"), &["5"], &["1", "null"]);
    let notes = [grammar(&in_draft(four, r#""const": 1"#)), grammar(&in_draft(seven, beside))];
    assert_eq!(notes[0].notes(), ["`const` has no effect in this draft"]);
    assert_eq!(notes[1].notes(), ["`minimum` has no effect beside `$ref` in this draft"]);
}

#[test]
fn older_spellings_hold_without_a_draft() {
    check_schema(
        r#"{"items": [{"type": "null"}], "additionalItems": false}"#,
        &["[null]"],
        &["[1]", "[null, 1]"],
    );
    check_schema(r#"{"minimum": 1, "exclusiveMinimum": true}"#, &["2"], &["1"]);
    check_schema(
        r#"{"dependencies": {"a": ["b"]}}"#,
        &[r#"{"a": 1, "b": 1}"#, "{}"],
        &[r#"{"a": 1}"#],
    );
}

#[test]
fn unknown_words_are_noted() {
    let noted = grammar(r#"{"title": "t", "x-order": 1, "format": "color", "type": "string"}"#);
    let expected = [
        "the unknown keyword `x-order` is an annotation",
        "the unknown format `color` is an annotation",
    ];
    assert_eq!(noted.notes(), expected);
}

#[test]
fn references_follow_ids_anchors_and_escapes() {
    let schema = r##"{
        "$id": "https://example.com/root.json",
        "prefixItems": [
            {"$ref": "nested/a.json"}, {"$ref": "#flag"}, {"$ref": "#/$defs/a~1b%20c"},
            {"$ref": "https://example.com/nested/a.json#/$defs/own"}
        ],
        "$defs": {
            "own": {"const": "outer"},
            "a/b c": {"const": 3},
            "flag": {"$anchor": "flag", "type": "boolean"},
            "nested": {"$id": "nested/a.json", "$ref": "#/$defs/own", "$defs": {"own": {"const": "inner"}}}
        }
    }"##;
    check_schema(schema, &[r#"["inner", true, 3, "inner"]"#], &[r#"["outer"]"#, r#"["inner", 1]"#]);
}

#[test]
fn a_dynamic_reference_takes_the_outermost_anchor() {
    let list =
        r##"{"items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}}"##;
    let schema =
        r#"{"$ref": "urn:list", "$defs": {"item": {"$dynamicAnchor": "item", "type": "null"}}}"#;
    let options =
        JsonOptions { resources: vec![("urn:list".into(), list.into())], ..Default::default() };
    check(&Grammar::json_schema(schema, options).unwrap(), &["[null]"], &["[1]"]);
    let schema = r##"{
        "$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveAnchor": true,
        "$ref": "tree", "maxItems": 1,
        "$defs": {"tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}
    }"##;
    check_schema(schema, &["[[1]]"], &["[[1, 2]]"]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    check_schema("\u{feff}{\r\n  \"type\": \"null\"\r\n}\r\n", &["null"], &["1"]);
    let repeated = r#"{"properties": {"a": {"const": 1}, "a": {"const": 2}}, "type": "null", "type": "object"}"#;
    check_schema(repeated, &[r#"{"a": 2}"#], &[r#"{"a": 1}"#, "null"]);
}

#[test]
fn negation_lets_in_nothing_that_validators_dispute() {
    let (plain, disputed) = (r#""example.com""#, r#""xn--a.com""#);
    check_schema(r#"{"format": "hostname"}"#, &[plain], &[disputed, r#""-""#]);
    check_schema(r#"{"not": {"format": "hostname"}}"#, &[r#""-""#], &[plain, disputed]);
}

#[test]
fn no_key_comes_twice() {
    let invalid = [r#"{"a": 1, "a": 1}"#, r#"{"a": 1, "b": 1, "\u0061": 1}"#, r#"{"":1,"":1}"#];
    check_schema("true", &[r#"{"a": {"a": 1}, "ab": 1}"#], &invalid);
    let two_keys = r#"{"propertyNames": {"pattern": "^[ab]$"}}"#;
    check_next(two_keys, r#"{"a": null, ""#, "\\b");
    check_next(two_keys, r#"{"a": null, "b": null"#, "}");
}

#[test]
fn a_pattern_with_few_keys_still_adds_to_the_others() {
    let schema = r#"{
        "properties": {"k0": {"maximum": 5}}, "additionalProperties": false,
        "patternProperties": {"^k[01]{1,2}$": {"minimum": 1}, "^(k1|z)$": {"type": "integer"}, "0$": {"multipleOf": 2}}
    }"#;
    let invalid = [
        r#"{"k0": 0}"#,
        r#"{"k0": 3}"#,
        r#"{"k0": 6}"#,
        r#"{"k1": 1.5}"#,
        r#"{"k": 1}"#,
        r#"{"k111": 1}"#,
    ];
    check_schema(schema, &[r#"{"k0": 2, "k1": 1, "k01": 1.5, "z": 0, "x0": 0}"#], &invalid);
}

#[test]
fn unique_items_go_by_value() {
    let invalid = [
        "[1, 1.0]",
        "[0, -0]",
        "[100, 1e2]",
        "[1, 1.00000000000000000001]",
        r#"["a", "\u0061"]"#,
        r#"["","",""]"#,
        r#"[{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}]"#,
    ];
    let valid = [r#"[1, true, "1", [1], {"1": 1}, 10]"#, "[[1, 2], [2, 1], [1, 2, 3]]"];
    check_schema(r#"{"uniqueItems": true}"#, &valid, &invalid);
}

#[test]
fn unique_items_leave_no_dead_end() {
    let flags = r#"{"uniqueItems": true, "items": {"type": "boolean"}}"#;
    check_next(flags, "[true,", "f");
    check_next(flags, "[true, false", "]");
    let saved = r#"{"uniqueItems": true, "minItems": 2, "prefixItems": [{"type": "boolean"}, {"const": true}]}"#;
    check_next(saved, "[", "f");
    let pairs = r#"{"uniqueItems": true, "items": {
        "type": "object", "required": ["a", "b"], "additionalProperties": false,
        "properties": {"a": {"type": "boolean"}, "b": {"const": 1}}
    }}"#;
    check_next(pairs, r#"[{"a": true, "b": 1}, {"a":"#, "f");
}

#[test]
fn a_branch_that_cannot_end_is_not_offered() {
    let endless = r##"{"type": "object", "properties": {"loop": {"$ref": "#/$defs/loop"}, "ok": true},
        "additionalProperties": false,
        "$defs": {"loop": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/loop"}}}}"##;
    check_next(endless, "{\"", "o");
}

#[test]
fn what_the_vocabulary_cannot_write_is_not_offered() {
    let tokens = "{}[]\":,ab1".bytes().map(|byte| vec![byte]);
    let compiler = Compiler::new(&vocabulary_of(tokens));
    let schema = r#"{"properties": {"az": true, "b": {"enum": [null, "az", 1]}}, "additionalProperties": false}"#;
    let compiled = compiler.compile(&grammar(schema)).unwrap();
    assert!(accepts(&compiled, r#"{"b":1}"#));
    for prefix in [r#"{"a"#, r#"{"b":""#] {
        assert_eq!(
            compiled.matcher().unwrap().validate_bytes(prefix.as_bytes()).unwrap(),
            prefix.len() - 1
        );
    }
    let error = compiler.compile(&grammar(r#"{"const": "az"}"#)).unwrap_err().to_string();
    assert!(error.starts_with("the vocabulary lacks bytes"), "{error}");
}
