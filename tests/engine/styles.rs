//! Arguments in the XML and Gemma styles: the same schemas allow the same values in each.

use maskwright::{Compiler, Grammar, MatcherOptions, Token, Vocabulary, VocabularyOptions};
use serde_json::{Value, json};

use crate::support::{STOP, accepts, check, checked_mask, compile, vocabulary_with, walk};

const STYLES: [&str; 9] = [
    "qwen_xml",
    "minimax_xml",
    "glm_xml",
    "deepseek_xml",
    "deepseek_v4_1_xml",
    "kimi_k3_xml",
    "cohere_xml",
    "minimax_m3_xml",
    "gemma",
];

/// An object's members in their order, which may repeat a key.
type Members<'a> = &'a [(&'a str, Value)];

fn grammar(style: &str, schema: &Value) -> maskwright::Result<Grammar> {
    let format = json!({"type": "json_schema", "style": style, "json_schema": schema});
    Grammar::structural_tag(&json!({"format": format}).to_string())
}

fn write_members<'a>(style: &str, members: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let entries: Vec<_> =
        members.map(|(key, value)| write_entry(style, Some(key), value)).collect();
    if style == "gemma" { format!("{{{}}}", entries.join(",")) } else { entries.join("\n") }
}

/// A member, or with no key an item, as the style's models write it.
fn write_entry(style: &str, key: Option<&str>, value: &Value) -> String {
    let nests = matches!(style, "cohere_xml" | "minimax_m3_xml" | "gemma");
    let (kind, cohere_kind, text) = match value {
        Value::String(text) if style == "gemma" => ("string", "raw", format!("<|\"|>{text}<|\"|>")),
        Value::String(text) => ("string", "raw", text.clone()),
        Value::Array(items) if nests => {
            let items: Vec<_> = items.iter().map(|item| write_entry(style, None, item)).collect();
            (
                "array",
                "list",
                if style == "gemma" { format!("[{}]", items.join(",")) } else { items.concat() },
            )
        }
        Value::Object(members) if nests => (
            "object",
            "dict",
            write_members(style, members.iter().map(|(key, value)| (&**key, value))),
        ),
        Value::Array(_) => ("array", "list", value.to_string()),
        Value::Object(_) => ("object", "dict", value.to_string()),
        Value::Number(_) => ("number", "json", value.to_string()),
        Value::Bool(_) => ("boolean", "json", value.to_string()),
        Value::Null => ("null", "json", value.to_string()),
    };
    let (name, is_string) = (key.unwrap_or("item"), value.is_string());
    match (style, key) {
        ("qwen_xml", _) => format!("<parameter={name}>\n{text}\n</parameter>"),
        ("minimax_xml", _) => format!("<parameter name=\"{name}\">{text}</parameter>"),
        ("glm_xml", _) => format!("<arg_key>{name}</arg_key><arg_value>{text}</arg_value>"),
        ("deepseek_xml" | "deepseek_v4_1_xml", _) => {
            let tag = if style == "deepseek_xml" {
                "｜DSML｜parameter"
            } else {
                "｜DSML｜ parameter"
            };
            format!("<{tag} name=\"{name}\" string=\"{is_string}\">{text}</{tag}>")
        }
        ("kimi_k3_xml", _) => {
            format!(
                "<|open|>argument key=\"{name}\" type=\"{kind}\"<|sep|>{text}<|close|>argument<|sep|>"
            )
        }
        ("cohere_xml", _) => {
            let name = key.map_or_else(String::new, |key| format!(" name=\"{key}\""));
            format!("<cofl:value{name} type=\"{cohere_kind}\">{text}</cofl:value>")
        }
        ("minimax_m3_xml", _) => format!("]<]minimax[>[<{name}>{text}]<]minimax[>[</{name}>"),
        (_, Some(key)) => format!("{key}:{text}"),
        (_, None) => text,
    }
}

fn write(style: &str, members: Members<'_>) -> String {
    write_members(style, members.iter().map(|(key, value)| (*key, value)))
}

/// Walks too, with tokens that are random slices of the outputs, so that they cross every border.
#[track_caller]
fn check_styles(schema: Value, valid: &[Members<'_>], invalid: &[Members<'_>]) {
    let mut random = fastrand::Rng::with_seed(1);
    for style in STYLES {
        let grammar = grammar(style, &schema).unwrap();
        let [valid, invalid] = [valid, invalid]
            .map(|all| all.iter().map(|members| write(style, members)).collect::<Vec<_>>());
        let [valid, invalid] =
            [&valid, &invalid].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
        check(&grammar, &valid, &invalid);

        let text = [&valid[..], &invalid].concat().concat();
        let slices = (0..150).filter_map(|_| {
            let start = random.usize(..text.len());
            text.get(start..start + random.usize(2..50))
        });
        let compiler = Compiler::new(&vocabulary_with(&slices.collect::<Vec<_>>()));
        walk(&mut compiler.compile(&grammar).unwrap().matcher().unwrap(), &mut random, 60);
    }
}

/// For an object with the one key `v`.
#[track_caller]
fn check_values(schema: Value, valid: Value, invalid: Value) {
    let [valid, invalid] = [valid, invalid].map(|values| {
        values.as_array().unwrap().iter().map(|value| [("v", value.clone())]).collect::<Vec<_>>()
    });
    let [valid, invalid] =
        [&valid, &invalid].map(|all| all.iter().map(|one| &one[..]).collect::<Vec<_>>());
    check_styles(json!({"properties": {"v": schema}, "required": ["v"]}), &valid, &invalid);
}

#[test]
fn scalars() {
    check_values(json!({"type": "string"}), json!(["", "<p a=\"1\">R&D\\n\n</p>"]), json!([]));
    check_values(
        json!({"enum": ["a\"b", "", 2, null]}),
        json!(["a\"b", "", 2, null]),
        json!(["a", 3, true]),
    );
    check_values(
        json!({"type": "integer", "multipleOf": 5}),
        json!([-5, 10]),
        json!([7, "x", null]),
    );
    let bounded = json!({"type": "string", "minLength": 2, "maxLength": 3, "not": {"const": "no"}});
    check_values(bounded, json!(["ab", "a é"]), json!(["", "a", "abcd", "no"]));
    check_values(
        json!({"type": "string", "format": "date"}),
        json!(["2024-02-29"]),
        json!(["2023-02-29"]),
    );
}

#[test]
fn containers() {
    let point =
        json!({"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]});
    let points = json!({"type": "array", "items": point, "minItems": 1, "maxItems": 2});
    let invalid = json!([[], [{}], [{"x": 1, "y": 1}], [{"x": 1}, {"x": 1}, {"x": 1}]]);
    check_values(points, json!([[{"x": 1}], [{"x": 1}, {"x": 2}]]), invalid);
    check_values(json!({}), json!([1.5, "a", [], {}, [[null], {"k": {"l": "m"}}]]), json!([]));
}

#[test]
fn unique_items() {
    let unique = |items| json!({"type": "array", "uniqueItems": true, "items": items});
    check_values(
        unique(json!({"type": "string"})),
        json!([["a", "ab", ""]]),
        json!([["a", "b", "a"], ["", ""]]),
    );
    check_values(
        unique(json!({"enum": ["a", 1, true]})),
        json!([[true, "a", 1]]),
        json!([["a", 1, "a"], [1, 1]]),
    );
    let item = json!({"type": "object", "additionalProperties": {"type": "array", "items": {"type": "integer"}}});
    let valid = json!([[{"a": [1]}, {"a": [1, 2]}, {"b": [1]}, {"a": [1], "b": []}, {}]]);
    check_values(unique(item), valid, json!([[{"a": [1, 2]}, {"b": []}, {"a": [1, 2]}], [{}, {}]]));
}

#[test]
fn keys() {
    let [a, b, c, x, y] = ["a", "b c", "c", "x", "xy"].map(|key| (key, json!(1)));
    let number = json!({"type": "number"});
    let declared =
        json!({"properties": {"a": number, "b c": number, "c": number}, "required": ["b c"]});
    let of =
        |members: &[&(&'static str, Value)]| members.iter().copied().cloned().collect::<Vec<_>>();
    check_styles(
        declared.clone(),
        &[&of(&[&b]), &of(&[&a, &b, &c]), &of(&[&b, &c, &a])],
        &[&[], &of(&[&a]), &of(&[&b, &b]), &of(&[&c, &b]), &of(&[&b, &x])],
    );
    let open = json!({"properties": {"a": {"const": 2}}, "additionalProperties": number, "maxProperties": 2});
    check_styles(open, &[&[], &of(&[&x, &y])], &[&of(&[&a]), &of(&[&x, &x]), &of(&[&x, &y, &c])]);
    let either = json!({"oneOf": [{"required": ["a"]}, {"required": ["c"]}]});
    check_styles(either, &[&of(&[&a]), &of(&[&c, &x])], &[&[], &of(&[&a, &c])]);
}

#[test]
fn no_value_holds_its_own_end() {
    let schema = json!({"properties": {"v": {"enum": ["a", "a</parameter>"]}, "a>b": {}, "w": {}}});
    let invalid = [
        "<parameter=v>a</parameter></parameter>",
        "<parameter=a>b>1</parameter>",
        "<parameter=w>[\"</parameter>\"]</parameter>",
    ];
    check(&grammar("qwen_xml", &schema).unwrap(), &["<parameter=v>a</parameter>"], &invalid);
    let error = grammar("qwen_xml", &json!({"required": ["a>b"]})).unwrap_err();
    assert!(error.to_string().contains("cannot be written here"), "{error}");
    let escaped = "<cofl:value name=\"a&gt;b\" type=\"json\">1</cofl:value>";
    check(&grammar("cohere_xml", &json!({"required": ["a>b"]})).unwrap(), &[escaped], &[]);
}

#[test]
fn spaces_are_part_of_a_key() {
    let [a, spaced] = ["a", " a "].map(|key| (key, json!(1)));
    let [valid, invalid] = [[a, spaced.clone()], [spaced.clone(), spaced]];
    for style in STYLES.into_iter().filter(|&style| style != "gemma") {
        check(
            &grammar(style, &json!({})).unwrap(),
            &[&write(style, &valid)],
            &[&write(style, &invalid)],
        );
    }
}

#[test]
fn padding_is_no_part_of_a_string() {
    let schema = json!({"properties": {"v": {"type": "string", "minLength": 1}}});
    let [valid, invalid] =
        [" \na\n", " \n "].map(|text| format!("<parameter=v>{text}</parameter>"));
    check(&grammar("qwen_xml", &schema).unwrap(), &[&valid], &[&invalid]);
}

#[test]
fn other_values_than_objects() {
    check(&grammar("qwen_xml", &json!({"type": "string"})).unwrap(), &["", "a"], &["</parameter>"]);
    check(
        &grammar("gemma", &json!(true)).unwrap(),
        &["1", "[<|\"|>a<|\"|> , {a : 1}]"],
        &["\"a\""],
    );
}

#[test]
fn special_tokens_around_what_is_read_back() {
    let specials = ["<stop>", "<|\"|>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"];
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    let tokens = specials.map(|name| Token::Special(name.into())).into_iter().chain(bytes);
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    let compiler = Compiler::new(&Vocabulary::new(tokens, options).unwrap());
    let schema = json!({"additionalProperties": {"type": "array", "uniqueItems": true}});
    let takes = |style, members: Members<'_>| {
        let mut matcher =
            compiler.compile(&grammar(style, &schema).unwrap()).unwrap().matcher().unwrap();
        let text = write(style, members);
        let mut rest = text.as_bytes();
        while let Some(&byte) = rest.first() {
            let special = specials.iter().position(|name| rest.starts_with(name.as_bytes()));
            let token = special.unwrap_or(specials.len() + usize::from(byte)) as u32;
            if !(checked_mask(&mut matcher).contains(&token) && matcher.accept(token).unwrap()) {
                return false;
            }
            rest = &rest[special.map_or(1, |special| specials[special].len())..];
        }
        matcher.can_stop()
    };
    for style in ["gemma", "glm_xml"] {
        assert!(takes(style, &[("a", json!(["x", "xy"])), ("ab", json!([]))]));
        assert!(!takes(style, &[("a", json!(["x", "x"]))]));
        assert!(!takes(style, &[("a", json!([])), ("a", json!([]))]));
    }
}

#[test]
fn outputs_end_within_a_budget() {
    let unique =
        json!({"type": "array", "uniqueItems": true, "minItems": 2, "items": {"type": "string"}});
    let schemas = [
        json!({"properties": {"a": {"enum": ["x", "y"]}, "b": unique}, "required": ["a", "b"]}),
        json!({"minProperties": 2, "additionalProperties": {"type": "integer"}}),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (style, schema) in
        STYLES.iter().flat_map(|style| schemas.iter().map(move |schema| (style, schema)))
    {
        let compiled = compile(&grammar(style, schema).unwrap());
        let within = |budget| {
            compiled
                .matcher_with(&MatcherOptions { max_tokens: Some(budget), ..Default::default() })
        };
        let least = (0..400).find(|&budget| within(budget).is_ok()).unwrap();
        for budget in [least, least + 40] {
            let output = walk(&mut within(budget).unwrap(), &mut random, budget);
            assert!(accepts(&compiled, output.unwrap()), "{style}: {schema}");
        }
    }
}

#[test]
fn a_far_bound_on_the_length_keeps_masks_exact() {
    let string = json!({"type": "string", "pattern": "^[a-z<]*X{6}$", "maxLength": 20});
    let compiler = Compiler::new(&vocabulary_with(&["aa", "aaa", "aX", "a<", "X<"]));
    for style in ["qwen_xml", "gemma"] {
        let mut matcher =
            compiler.compile(&grammar(style, &string).unwrap()).unwrap().matcher().unwrap();
        let opening = if style == "gemma" { "<|\"|>" } else { "" };
        for byte in opening.bytes().chain([b'a'; 14]) {
            assert!(checked_mask(&mut matcher).contains(&(u32::from(byte) + 1)));
            assert!(matcher.accept(u32::from(byte) + 1).unwrap());
        }
        assert_eq!(checked_mask(&mut matcher), [u32::from(b'X') + 1]);
    }
}
