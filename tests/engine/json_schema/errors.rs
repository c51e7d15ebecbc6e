//! Schemas that are refused, and schemas that are only large.

use maskwright::{Error, Grammar, JsonOptions, Limit};

use super::check_schema;

fn refusal(schema: &str) -> Error {
    Grammar::json_schema(schema, JsonOptions::default()).unwrap_err()
}

#[track_caller]
fn check_refusals(cases: &[(&str, &str)]) {
    for (schema, message) in cases {
        assert_eq!(refusal(schema).to_string(), *message);
    }
}

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// Definitions that each `link` to the next, where `@` stands for the reference.
fn chain(length: usize, link: &str) -> String {
    let reference = |to| format!(r##"{{"$ref": "#/$defs/{to}"}}"##);
    let links =
        list(length, |from| format!("\"{from}\": {}", link.replace('@', &reference(from + 1))));
    format!(r##"{{"$ref": "#/$defs/0", "$defs": {{{links}, "{length}": {{"type": "null"}}}}}}"##)
}

#[test]
fn a_malformed_schema_is_refused_with_its_pointer() {
    check_refusals(&[
        ("[]", "a schema must be an object, true or false (at #)"),
        (
            r#"{"properties": {"a/b": {"required": true}}}"#,
            "`required` takes an array (at #/properties/a~1b/required)",
        ),
        (r#"{"required": ["a", 1]}"#, "`required` takes keys, which are strings (at #/required/1)"),
        (
            r#"{"anyOf": [{}, {"minItems": -1}]}"#,
            "`minItems` takes a whole number that is not negative (at #/anyOf/1/minItems)",
        ),
        (r#"{"multipleOf": 0}"#, "`multipleOf` takes a number above zero (at #/multipleOf)"),
        (
            r#"{"maximum": Infinity}"#,
            "`maximum` takes a finite number of at most 1,000 digits (at #/maximum)",
        ),
        (r##"{"$ref": "#/$defs/a"}"##, "`$ref` names nothing: `#/$defs/a` (at #/$ref)"),
        ("{\"type\":\n nul}", "not valid JSON: expected ident (line 2, column 5: `nul}`)"),
    ]);
}

#[test]
fn what_cannot_be_enforced_is_refused_by_name() {
    check_refusals(&[
        (
            r#"{"$ref": "other.json"}"#,
            "`$ref` cannot be enforced: `other.json` is not among the resources given (at #/$ref)",
        ),
        (
            r##"{"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}"##,
            "the schema refers to itself without going into a key or an item (at #/$defs/a)",
        ),
        (
            r#"{"not": {"uniqueItems": true}}"#,
            "a negated `uniqueItems` cannot be enforced, and no value does without it (at #)",
        ),
    ]);
}

#[test]
fn an_empty_schema_is_refused_with_the_keywords_that_collide() {
    check_refusals(&[
        ("false", "no value satisfies the schema, because of `false` at # (at #)"),
        (
            r#"{"type": "integer", "multipleOf": 2, "minimum": 5, "allOf": [{"maximum": 9}, {"maximum": 3}]}"#,
            "no value satisfies the schema: `type` at #/type, `minimum` at #/minimum and `maximum` at #/allOf/1/maximum collide (at #)",
        ),
        (
            r##"{"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}, "b": false}}"##,
            "no value satisfies the schema: `type` at #/type, `required` at #/required and `$ref` at #/properties/a/$ref collide (at #)",
        ),
    ]);
}

#[test]
fn depth_takes_no_stack() {
    on_a_small_stack(|| {
        let nested =
            |open: &str, inner, close: &str| [open.repeat(900), inner, close.repeat(900)].concat();
        let value = nested("[", "1".into(), "]");
        check_schema(&nested(r#"{"items":"#, r#"{"type":"integer"}"#.into(), "}"), &[&value], &[]);
        check_schema(&nested(r#"{"not":"#, r#"{"type":"integer"}"#.into(), "}"), &["1"], &["null"]);
        check_schema(
            &format!(r#"{{"uniqueItems": true, "items": {{"const": {value}}}}}"#),
            &[&format!("[{value}]")],
            &[],
        );
        check_schema(&chain(10_000, r#"{"allOf": [@]}"#), &["null"], &["1"]);
        check_schema(&chain(10_000, r#"{"type": "array", "items": @}"#), &["[[]]"], &["[1]"]);
    });
}

#[test]
fn a_schema_that_is_too_hard_hits_a_limit() {
    on_a_small_stack(|| {
        let choices = list(40, |item| {
            format!(
                r#"{{"anyOf": [{{"contains": {{"const": {item}}}}}, {{"contains": {{"const": -{item}.5}}}}]}}"#
            )
        });
        let cases = [
            (r#"{"not":"#.repeat(100_000), Limit::Nesting),
            (format!(r#"{{"allOf": [{choices}]}}"#), Limit::CompileWork),
            (r#"{"type": "array", "uniqueItems": true, "minItems": 4000000000, "items": {"type": "integer"}}"#.into(), Limit::CompileWork),
        ];
        for (schema, limit) in cases {
            assert!(matches!(refusal(&schema), Error::Limit(error) if error.limit == limit));
        }
    });
}

#[test]
fn many_branches_that_a_constant_tells_apart_are_cheap() {
    let branch = |kind| {
        format!(
            r#"{{"properties": {{"x{kind}": {{"type": "null"}}, "kind": {{"const": "k{kind}"}}}}, "required": ["kind"]}}"#
        )
    };
    let union = format!(r#"{{"type": "object", "oneOf": [{}]}}"#, list(200, branch));
    check_schema(&union, &[r#"{"kind": "k7", "x8": 1}"#], &[r#"{"kind": "k7", "x7": 1}"#]);
    let titled = list(2000, |kind| format!(r#"{{"const": "k{kind}"}}"#));
    check_schema(
        &format!(r#"{{"oneOf": [{titled}, {{"const": "k0"}}]}}"#),
        &[r#""k1999""#],
        &[r#""k0""#],
    );
}

#[test]
fn independent_conditions_do_not_multiply() {
    let dependencies = list(40, |key| format!(r#""a{key}": ["b{key}"]"#));
    let valid = [r#"{"a3": 1, "a39": 1, "b39": 1, "b3": 1}"#, "{}"];
    check_schema(
        &format!(r#"{{"dependentRequired": {{{dependencies}}}}}"#),
        &valid,
        &[r#"{"a3": 1, "a39": 1, "b3": 1}"#],
    );
    let conditions = list(20, |key| {
        format!(
            r#"{{"if": {{"properties": {{"a{key}": {{"const": 1}}}}, "required": ["a{key}"]}}, "then": {{"required": ["b{key}"]}}}}"#
        )
    });
    check_schema(
        &format!(r#"{{"allOf": [{conditions}]}}"#),
        &[r#"{"a18": 2, "a19": 1, "b19": 1}"#],
        &[r#"{"a19": 1}"#],
    );
}
