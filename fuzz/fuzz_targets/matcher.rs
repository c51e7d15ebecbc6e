//! Makes any sequence of calls on a matcher of a grammar that the first byte picks.
#![no_main]

use maskwright::{MatcherOptions, Source};

const SCHEMAS: [&str; 3] = [
    "true",
    r#"{"type": "array", "uniqueItems": true, "items": {"type": ["string", "array", "integer"], "maxLength": 2}}"#,
    r##"{"properties": {"a": {"multipleOf": 0.25}, "ab": {"$ref": "#"}}, "required": ["a"], "minProperties": 3}"##,
];
const LARK: [&str; 3] = [
    "start: sum\nsum[capture]: sum \"+\" sum | \"(\" sum \")\" | /[0-9]{1,3}/\n%ignore \" \"",
    "start: (thought <tool> %json {\"maxLength\": 3})+\nthought[stop=\"b\"]: /.*/",
    "start: (/\\w{2,9}/ & ~/.*ab.*/) \" é\" start?",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let &[grammar, budget, ref calls @ ..] = data else { return };
    let source = match usize::from(grammar) % 7 {
        schema @ 0..3 => Source::JsonSchema(SCHEMAS[schema].into(), Default::default()),
        lark @ 3..6 => Source::Lark(LARK[lark - 3].into()),
        _ => {
            let tools = format!(r#"[{{"name": "f", "parameters": {}}}]"#, SCHEMAS[2]);
            Source::Tools(tools, Default::default(), Default::default())
        }
    };
    let max_tokens = (budget < 64).then_some(budget.into());
    let options = MatcherOptions { max_tokens, ..Default::default() };
    maskwright_fuzz::follow(source, &options, calls).expect("the grammars are valid");
});
