//! Structural tags, tool lists and reasoning.

use maskwright::{
    Compiler, Error, Grammar, Limit, Matcher, Token, TokenId, ToolChoice, ToolFormat, ToolOptions,
    Vocabulary, VocabularyOptions,
};
use serde_json::{Value, json};

use crate::support::{STOP, allowed, check, checked_mask, compile, token_of, vocabulary_of, walk};

const SPECIALS: [&str; 4] = ["<a>", "<b>", "<a>x", "<end>"];
const A: TokenId = 1;
const B: TokenId = 2;
const AX: TokenId = 3;
const END: TokenId = 4;

fn read(format: &Value) -> maskwright::Result<Grammar> {
    Grammar::structural_tag(&json!({"type": "structural_tag", "format": format}).to_string())
}

#[track_caller]
fn check_format(format: Value, valid: &[&str], invalid: &[&str]) {
    let grammar = read(&format).unwrap();
    check(&grammar, valid, invalid);
    let (compiled, mut random) = (compile(&grammar), fastrand::Rng::with_seed(1));
    for _ in 0..3 {
        walk(&mut compiled.matcher().unwrap(), &mut random, 20);
    }
}

fn text(value: &str) -> Value {
    json!({"type": "const_string", "value": value})
}

fn any_text() -> Value {
    json!({"type": "any_text"})
}

fn tag(begin: impl Into<Value>, content: Value, end: impl Into<Value>) -> Value {
    json!({"type": "tag", "begin": begin.into(), "content": content, "end": end.into()})
}

fn token(token: impl Into<Value>) -> Value {
    json!({"type": "token", "token": token.into()})
}

/// `format` with the fields of `more`.
fn with(mut format: Value, more: Value) -> Value {
    format.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format
}

fn triggered(more: Value) -> Value {
    let tags =
        [tag("<f=a>", text("1"), ";"), tag("<f=ab>", text("2"), ";"), tag("[g]", text(""), "")];
    with(json!({"type": "triggered_tags", "triggers": ["<f=", "[g"], "tags": tags}), more)
}

/// A matcher for the stop token, [`SPECIALS`], each byte, and a few longer tokens.
fn matcher_with_specials(format: &Value) -> Matcher {
    let specials = ["<stop>"].iter().chain(&SPECIALS).map(|&name| Token::Special(name.into()));
    let longer = ["ab", "b</", "e>"].map(|text| text.as_bytes().to_vec());
    let texts = (0..=u8::MAX).map(|byte| vec![byte]).chain(longer).map(Token::Text);
    let options = VocabularyOptions { stop_tokens: Some(vec![STOP]), ..Default::default() };
    let vocabulary = Vocabulary::new(specials.chain(texts), options).unwrap();
    Compiler::new(&vocabulary).compile(&read(format).unwrap()).unwrap().matcher().unwrap()
}

/// Each output is its tokens with `|` between them. A name stands for its special token.
#[track_caller]
fn check_tokens(format: Value, valid: &[&str], invalid: &[&str]) {
    let start = matcher_with_specials(&format);
    let is_valid = |output: &str| {
        let mut matcher = start.fork();
        output.split_terminator('|').all(|piece| {
            let special = SPECIALS.iter().position(|&name| name == piece);
            let token =
                special.map_or_else(|| token_of(matcher.vocabulary(), piece), |at| A + at as u32);
            checked_mask(&mut matcher).contains(&token) && matcher.accept(token).unwrap()
        }) && matcher.can_stop()
    };
    let found: Vec<_> =
        valid.iter().chain(invalid).copied().filter(|text| is_valid(text)).collect();
    assert_eq!(found, valid);
}

#[test]
fn combinators() {
    let digits = json!({"type": "regex", "pattern": "\\d*"});
    let sequence =
        json!({"type": "sequence", "elements": [text("a."), digits, text(""), text("b")]});
    check_format(sequence.clone(), &["a.b", "a.12b"], &["axb", "a.1"]);
    let or = json!({"type": "or", "elements": [text(""), text("a"), sequence, digits]});
    check_format(or, &["", "a", "a.b", "7"], &["a7", "b"]);
    let of_ab = |more| with(json!({"content": text("ab")}), more);
    check_format(of_ab(json!({"type": "optional"})), &["", "ab"], &["abab"]);
    check_format(of_ab(json!({"type": "star"})), &["", "ababab"], &["aba"]);
    check_format(of_ab(json!({"type": "plus"})), &["ab", "abab"], &[""]);
    let repeat = |min, max| of_ab(json!({"type": "repeat", "min": min, "max": max}));
    check_format(repeat(2, 3), &["abab", "ababab"], &["ab", "abababab"]);
    check_format(repeat(2, -1), &["abababab"], &["ab"]);
    check_format(repeat(0, 0), &[""], &["ab"]);
}

#[test]
fn embedded_grammars() {
    let ebnf = json!({"type": "grammar", "grammar": "root ::= \"(\" root \")\" | \"\""});
    check_format(tag("<", ebnf, ">"), &["<>", "<(())>"], &["<(>"]);
    let lark = json!({"type": "grammar", "syntax": "lark", "grammar": "start: /a+/ \"b\""});
    check_format(tag("<", lark, ">"), &["<aab>"], &["<b>"]);
}

#[test]
fn free_text_in_a_tag() {
    check_format(tag("", any_text(), json!(["</a>", "!"])), &["x</</a>", "!"], &["!</a>", "x"]);
    let nested = json!({"type": "sequence", "elements": [tag("(", any_text(), ""), text("-")]});
    check_format(tag("[", nested, "]"), &["[(a-]"], &["[(]-]"]);
    let short = with(any_text(), json!({"max_chars": 2, "excludes": ["no"]}));
    check_format(tag("<", short, ">"), &["<>", "<é🌵>"], &["<abc>", "<no>"]);
}

#[test]
fn excludes_that_start_alike() {
    let excluding = with(any_text(), json!({"excludes": ["<é>", "<éa", "<è", "<éab", "<é>", "x"]}));
    check_format(excluding, &["<é<e>"], &["a<é>", "<éa", "<<è", "x"]);
}

#[test]
fn free_text_bounded_in_tokens() {
    let bounded = |most| tag("[", with(any_text(), json!({"max_tokens": most})), "</e>");
    let valid = ["[|ab|ab|<|/|e>", "[|ab|b</|e>", "[|<|/|e>"];
    check_tokens(bounded(2), &valid, &["[|a|b|c|<|/|e>", "[|a|b|b</|e>"]);
    check_tokens(bounded(0), &["[|<|/|e>"], &["[|a|<|/|e>"]);
}

#[test]
fn triggered_tags() {
    let (one, two) = ("<f=a>1;", "<f=ab>2;");
    let both = &format!("x{one}y<<f{two}[g]z");
    check_format(triggered(json!({})), &["", "<f", both], &["<f=", "<f=a>2;", "[g"]);
    let at_least_one = triggered(json!({"at_least_one": true}));
    check_format(at_least_one, &[one, &both[1..]], &["", both]);
    let only_one = triggered(json!({"stop_after_first": true}));
    check_format(only_one, &["x", "x[g]"], &["[g]x", "[g][g]"]);
    let exactly_one = triggered(json!({"at_least_one": true, "stop_after_first": true}));
    check_format(exactly_one, &[two], &["", "x[g]"]);
    let excluding = tag("(", triggered(json!({"excludes": ["no", "1"]})), ")");
    check_format(excluding, &["(n<f=a>1;o)"], &["(no)", "(1)", "())"]);
}

#[test]
fn the_first_trigger_fires() {
    let dispatch = |rules: &[(&str, &str)], more| {
        let rules: Vec<_> =
            rules.iter().map(|(trigger, then)| json!([trigger, text(then)])).collect();
        with(json!({"type": "dispatch", "rules": rules}), more)
    };
    check_format(dispatch(&[("aa", "1")], json!({})), &["baa1a", "aa1aa1"], &["aaa1"]);
    check_format(dispatch(&[("b", "1"), ("ab", "2")], json!({})), &["b1", "ab2"], &["ab1"]);
    check_format(dispatch(&[("ab", "1")], json!({"excludes": ["xa"]})), &["x ab1"], &["xab1"]);
    check_format(dispatch(&[("ab", "1")], json!({"excludes": ["b"]})), &["a"], &["ab1"]);
    check_format(dispatch(&[("ab", "1")], json!({"loop": false})), &["x", "xab1"], &["ab1x"]);
}

#[test]
fn tags_with_separator() {
    let tags = [tag("a", text("1"), "."), tag("b", text("2"), ".")];
    let list =
        |more| with(json!({"type": "tags_with_separator", "tags": tags, "separator": ","}), more);
    check_format(list(json!({})), &["", "a1.,b2.,a1."], &["a1.b2.", "a1.,", "x"]);
    check_format(list(json!({"at_least_one": true, "separator": ""})), &["a1.b2."], &[""]);
    check_format(list(json!({"stop_after_first": true})), &["", "b2."], &["a1.,b2."]);
}

#[test]
fn older_form() {
    let structures = json!([
        {"begin": "<f=a>", "schema": {"type": "integer"}, "end": "</f>"},
        {"begin": "<f=b>", "schema": "{\"type\": \"boolean\"}", "end": "</f>"},
        {"begin": "<f=c>", "schema": null, "end": "</f>"},
    ]);
    let tag = json!({"type": "structural_tag", "structures": structures, "triggers": ["<f="]});
    let grammar = Grammar::structural_tag(&format!("\u{feff}{tag:#}\r\n")).unwrap();
    check(&grammar, &["x<f=a>1</f>y<f=b>true</f><f=c>[]</f>", ""], &["<f=a>true</f>", "<f=d>"]);
    let required = with(tag, json!({"at_least_one": true})).to_string();
    check(&Grammar::structural_tag(&required).unwrap(), &["<f=a>1</f>"], &["x"]);
}

#[test]
fn options_of_one_schema() {
    let schema = json!({"properties": {"a": {"type": "string"}, "b": {}}, "required": ["a", "b"]});
    let plain = json!({"type": "json_schema", "json_schema": schema});
    let special =
        with(plain.clone(), json!({"any_order": true, "max_whitespace_cnt": 1, "excludes": ["!"]}));
    let (swapped, spaced, loud) =
        (r#"{"b":1,"a":""}"#, r#"{"a":  "","b":1}"#, r#"{"a":"","b":["!"]}"#);
    check_format(special.clone(), &[swapped], &[spaced, loud, r#"{"a":"","b":{"\u0021":1}}"#]);
    let both = json!({"type": "sequence", "elements": [special, plain]});
    let [valid, invalid] = [spaced, swapped].map(|second| format!("{swapped}{second}"));
    check_format(both, &[&valid], &[&invalid, r#"{"a":"","b":1,"c":1}"#]);
}

#[test]
fn markers_match_special_tokens() {
    let valid = ["1|<a>|2|<b>", "1|<|a|>|2|<b>", "1|<a>|2|<|b|>"];
    check_tokens(text("1<a>2<b>"), &valid, &["1|<b>|2|<b>", "<a>|2|<b>"]);
    let words = ["<a>", "<a>x", "<a>xy", "<a>z<b>", "<a>z<b>1"].map(text);
    let valid = ["<a>", "<a>x", "<a>|x", "<a>x|y", "<a>|x|y", "<a>|z|<b>", "<a>|z|<b>|1"];
    check_tokens(json!({"type": "or", "elements": words}), &valid, &["<a>x|z", "<a>|z", "<b>"]);

    let string = json!({"type": "json_schema", "json_schema": {"type": "string"}});
    let calls = json!({"triggers": ["<a"], "tags": [tag("<a>f", string, "<end>")]});
    let invalid = ["x|<b>", "<a>", "<a>|f|\"|<end>|\"|<end>"];
    check_tokens(calls.clone(), &["x|<a>|f|\"|\"|<end>|x"], &invalid);
    let mask = allowed(&mut matcher_with_specials(&calls));
    assert_eq!([A, B, AX, END].map(|token| mask.contains(&token)), [true, false, false, false]);
}

#[test]
fn token_formats() {
    let any_tokens = json!({"type": "any_tokens", "exclude_tokens": ["ab", B], "max_tokens": 2});
    let invalid =
        ["<a>|ab|<end>", "<a>|<b>|<end>", "<a>|1|2|3|<end>", "<a>|<end>|<end>", "<|a|>|<end>"];
    check_tokens(
        tag(token("<a>"), any_tokens, token(END)),
        &["<a>|<end>", "<a>|<a>|x|<end>"],
        &invalid,
    );
    check_tokens(
        json!({"type": "exclude_token", "exclude_tokens": ["x"]}),
        &["ab", "<b>"],
        &["x", "a|b", ""],
    );

    let tags = [tag(token(A), text("1"), "."), tag(token(A), text("2"), token(END))];
    let triggered = json!({"trigger_tokens": ["<a>"], "tags": tags, "exclude_tokens": [B]});
    check_tokens(triggered.clone(), &["x", "x|<a>|1|.|<a>|2|<end>|y"], &["<a>|x", "<b>"]);
    check_tokens(
        with(triggered, json!({"at_least_one": true})),
        &["<a>|1|.|y"],
        &["x|<a>|1|.", ""],
    );
    let dispatch = json!({"type": "token_dispatch", "rules": [["<b>", text("1")]], "loop": false});
    check_tokens(dispatch, &["<a>", "x|<b>|1"], &["<b>|1|x", "<b>"]);
}

#[test]
fn what_cannot_be_written_is_left_out() {
    let vocabulary = vocabulary_of((b' '..=b'~').map(|byte| vec![byte]));
    let compile = |format| Compiler::new(&vocabulary).compile(&read(&format).unwrap());
    let either = json!({"type": "or", "elements": [tag("a", any_text(), "é"), text("b")]});
    assert_eq!(
        allowed(&mut compile(either).unwrap().matcher().unwrap()),
        [token_of(&vocabulary, "b")]
    );
    assert!(compile(text("é")).unwrap_err().to_string().contains("lacks bytes"));
    assert!(compile(token("<a>")).unwrap_err().to_string().contains("no token `<a>`"));
}

#[test]
fn errors_name_the_tag_and_the_place() {
    let schema = |schema| json!({"type": "json_schema", "json_schema": schema});
    let cases = [
        (json!({"type": "seq"}), "unknown format type `seq` (at #/format)"),
        (json!({"elements": []}), "the field `type` is missing (at #/format)"),
        (json!({"type": "or", "elements": []}), "`elements` is empty (at #/format/elements)"),
        (
            with(any_text(), json!({"exclude": ["a"]})),
            "unknown field `exclude` (at #/format/exclude)",
        ),
        (
            with(any_text(), json!({"excludes": [""]})),
            "the string is empty (at #/format/excludes/0)",
        ),
        (
            with(any_text(), json!({"max_chars": -1})),
            "from 0 to 2147483647 (at #/format/max_chars)",
        ),
        (
            json!({"type": "repeat", "min": 2, "max": 1}),
            "`max` is less than `min` (at #/format/max)",
        ),
        (triggered(json!({"triggers": ["<f="]})), "starts with no trigger (at #/format/tags/2)"),
        (with(schema(json!({})), json!({"style": "xml"})), "unknown style `xml`"),
        (
            json!({"trigger_tokens": [1], "tags": [tag(token(2), any_text(), "")]}),
            "none of the trigger tokens (at #/format/tags/0)",
        ),
        (
            tag("<all>", tag("<f=a>\n", schema(json!({"items": {"$ref": "#/x"}})), ""), ""),
            "(at #/format/content/content/json_schema/items/$ref)",
        ),
        (
            tag("<all>", tag("<f=a>\n", schema(json!(false)), ""), ""),
            "in the tag `<f=a>\\n`: no value",
        ),
        (json!({"type": "regex", "pattern": "a(b"}), "`a(b`) (at #/format/pattern)"),
    ];
    for (format, expected) in cases {
        let message = read(&format).unwrap_err().to_string();
        assert!(message.contains(expected), "{format}: {message}");
    }
}

#[test]
fn deep_nesting_is_safe() {
    let nested = |depth: usize| {
        let opening = r#"{"type": "tag", "begin": "(", "end": ")", "content": {"type": "optional", "content": "#;
        let (before, after) = (opening.repeat(depth), "}}".repeat(depth));
        Grammar::structural_tag(&format!(r#"{{"format": {before}{}{after}}}"#, text("x")))
    };
    let on_small_stack = move || {
        let output = format!("{}x{}", "(".repeat(900), ")".repeat(900));
        let mut matcher = compile(&nested(900).unwrap()).matcher().unwrap();
        assert_eq!(matcher.validate_bytes(output.as_bytes()).unwrap(), output.len());
        assert!(
            matches!(nested(50_000), Err(Error::Limit(error)) if error.limit == Limit::Nesting)
        );
    };
    std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(on_small_stack)
        .unwrap()
        .join()
        .unwrap();
}

fn tools(format: ToolFormat, choice: ToolChoice, parallel: bool) -> Grammar {
    let parameters = json!({"properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let list = json!([
        {"type": "function", "function": {"name": "f", "description": "", "parameters": parameters}},
        {"name": "g"},
    ]);
    Grammar::tools(&list.to_string(), ToolOptions { format, choice, parallel }).unwrap()
}

#[test]
fn tool_formats() {
    let cases = [
        (
            ToolFormat::Hermes,
            "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"n\": 1}}\n</tool_call>",
            "\n",
        ),
        (ToolFormat::Llama, "{\"name\": \"f\", \"parameters\": {\"n\": 1}}", "; "),
        (
            ToolFormat::QwenXml,
            "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>",
            "\n",
        ),
        (
            ToolFormat::Glm,
            "<tool_call>f<arg_key>n</arg_key><arg_value>1</arg_value></tool_call>",
            "",
        ),
        (ToolFormat::Mistral, "[TOOL_CALLS]f[ARGS]{\"n\": 1}", ""),
    ];
    for (format, call, separator) in cases {
        let (twice, late) = (&[call, call].join(separator), &format!("So {call}"));
        let wrong = &call.replace('1', "true");
        check(&tools(format, ToolChoice::Auto, true), &["Hi", late, twice], &[wrong]);
        check(&tools(format, ToolChoice::Auto, false), &["Hi", late], &[twice]);
        check(&tools(format, ToolChoice::None, true), &["Hi"], &[call]);
        check(&tools(format, ToolChoice::Required, true), &[call, twice], &["", late]);
        check(&tools(format, ToolChoice::Required, false), &[call], &[twice]);
        check(&tools(format, ToolChoice::Named("f".into()), true), &[call], &[twice]);
        check(&tools(format, ToolChoice::Named("g".into()), true), &[], &[call]);
    }
    let invalid = ["[TOOL_CALLS]g[ARGS]{\"n\": 1}", "[TOOL_CALLS]f[ARGS]1"];
    check(
        &tools(ToolFormat::Mistral, ToolChoice::Auto, true),
        &["[TOOL_CALLS]g[ARGS]{}"],
        &invalid,
    );
}

#[test]
fn bad_tool_lists() {
    let cases = [
        (r#"{"name": "f"}"#, ToolChoice::Auto, "expected a list"),
        (r#"[{"name": "f"}, {"name": "f"}]"#, ToolChoice::Auto, "two tools are named `f` (at #/1)"),
        (r#"[{"type": "web_search"}]"#, ToolChoice::Auto, "expected the type `function`"),
        (r#"[{"name": "a\"b"}]"#, ToolChoice::Auto, "cannot hold '\"' (at #/0/name)"),
        (
            r#"[{"name": "f", "input_schema": false}]"#,
            ToolChoice::Auto,
            "in the tool `f`: no value",
        ),
        ("[]", ToolChoice::Required, "there is no tool"),
        (r#"[{"name": "f"}]"#, ToolChoice::Named("g".into()), "no tool is named `g`"),
    ];
    for (list, choice, expected) in cases {
        let error =
            Grammar::tools(list, ToolOptions { choice, ..ToolOptions::default() }).unwrap_err();
        assert!(error.to_string().contains(expected), "{list}: {error}");
    }
}

#[test]
fn reasoning() {
    let answer = Grammar::choice(["yes", ""]).unwrap();
    let invalid = ["yes", "a</think>no", "</think>a</think>yes"];
    check(
        &answer.after_reasoning("</think>").unwrap(),
        &["a </th</think>yes", "</think>"],
        &invalid,
    );
    check(&answer.after_reasoning("==").unwrap(), &["a=b==yes"], &["a===yes"]);
    assert!(answer.after_reasoning("").is_err());
    assert!(answer.after_reasoning("a").unwrap().after_reasoning("b").is_err());
}

#[test]
fn a_name_cannot_spell_a_marker() {
    let read = |name: &str, format| {
        let options = ToolOptions { format, ..Default::default() };
        Grammar::tools(&json!([{"name": name}]).to_string(), options)
    };
    for (name, format) in [("f[ARGS]", ToolFormat::Mistral), ("f</tool_call>", ToolFormat::Glm)] {
        let error = read(name, format).unwrap_err().to_string();
        assert!(error.starts_with("a tool's name cannot hold"), "{error}");
    }
    let call = "<tool_call>\n{\"name\": \"f[0]\", \"arguments\": {}}\n</tool_call>";
    check(&read("f[0]", ToolFormat::Hermes).unwrap(), &[call], &[]);
}
