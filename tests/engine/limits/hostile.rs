//! Inputs that are made to hurt, and honest ones that are only large. Under the default limits each
//! is served or refused quickly, in bounded memory, on a small stack.

use cpu_time::ThreadTime;
use maskwright::{Compiler, MatcherOptions, Result, Source};

use super::{AMBIGUOUS, feed};
use crate::support::{JSON_TOKENS, vocabulary_with};

const DEEP: usize = 100_000;
const MOST_BYTES: u64 = 512 << 20;

const SERVED: &str = "served";
const NESTING: &str = "over the limit nesting";
const COMPILE_WORK: &str = "over the limit compile_work";
const STEP_WORK: &str = "over the limit step_work";
/// Either of those: a schema may put work off until the output needs it.
const WORK: &str = "_work = ";
const MEMORY: &str = "over the limit grammar_memory";

fn serve(source: Source, max_tokens: Option<usize>, output: &str) -> Result<()> {
    let compiler = Compiler::new(&vocabulary_with(JSON_TOKENS));
    let options = MatcherOptions { max_tokens, ..Default::default() };
    let mut matcher = compiler.compile_source(source)?.matcher_with(&options)?;
    feed(&mut matcher, output)?;
    matcher.forced_tokens().map(drop)
}

/// Compiles `source` and writes `output` with it. The outcome must hold `expected`.
#[track_caller]
fn check(source: Source, output: &str, expected: &str) {
    check_within(source, None, output, expected);
}

#[track_caller]
fn check_within(source: Source, max_tokens: Option<usize>, output: &str, expected: &str) {
    let name: String = source.text().chars().take(100).collect();
    let measured = || {
        let (start, mut result) = (ThreadTime::now(), Ok(()));
        let memory = allocation_counter::measure(|| result = serve(source, max_tokens, output));
        (result, memory.bytes_max, start.elapsed())
    };
    let (result, bytes, time) = std::thread::scope(|scope| {
        let small_stack = std::thread::Builder::new().stack_size(512 << 10);
        small_stack.spawn_scoped(scope, measured).unwrap().join().unwrap()
    });
    let outcome = result.map_or_else(|error| error.to_string(), |()| SERVED.into());
    let report = format!("{time:.2?}, {} MB, {outcome:.100}: {name:?}", bytes >> 20);
    println!("{report}");
    assert!(outcome.contains(expected) && bytes < MOST_BYTES, "{report}");
}

fn schema(text: impl Into<String>) -> Source {
    Source::JsonSchema(text.into(), Default::default())
}

fn regex(text: impl Into<String>) -> Source {
    Source::Regex(text.into())
}

fn gbnf(text: impl Into<String>) -> Source {
    Source::Gbnf(text.into())
}

fn lark(text: impl Into<String>) -> Source {
    Source::Lark(text.into())
}

fn tag(format: &str) -> Source {
    Source::StructuralTag(format!(r#"{{"format": {format}}}"#), Default::default())
}

fn nested(depth: usize, open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

/// `count` copies of `template` with `between` them. `@` is the copy's number, and `^` the next.
fn numbered(count: usize, template: &str, between: &str) -> String {
    let copy =
        |at: usize| template.replace('@', &at.to_string()).replace('^', &(at + 1).to_string());
    Vec::from_iter((0..count).map(copy)).join(between)
}

/// A schema of `count` definitions like `link`, in which `NEXT` refers to the next one.
fn chain(count: usize, link: &str, last: &str) -> Source {
    let link = link.replace("NEXT", r##"{"$ref": "#/$defs/d^"}"##);
    let links = numbered(count, &format!(r#""d@": {link}"#), ",");
    schema(format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{links}, "d{count}": {last}}}}}"##))
}

/// A grammar of each format that is `depth` levels deep, with the start of an output.
fn nested_in_every_format(depth: usize) -> [(Source, String); 11] {
    let nested = |open, inside, close| nested(depth, open, inside, close);
    let (letters, brackets) = ("a".repeat(depth), "[".repeat(depth));
    let items = nested(r#"{"items":"#, "{}", "}");
    let tools = format!(r#"[{{"name": "f", "parameters": {items}}}]"#);
    let optional = r#"{"type": "optional", "content":"#;
    [
        (regex(nested("(a", "", ")?")), letters.clone()),
        (regex(nested("(?=", "a", ")") + "a"), "a".into()),
        (gbnf("root ::= ".to_owned() + &nested(r#"("a" "#, "root", ")?")), letters.clone()),
        (lark("start: ".to_owned() + &nested(r#"["a" "#, "start", "]")), letters),
        (lark("start: ".to_owned() + &nested(r#"~("a" "#, r#""b""#, ")")), "b".into()),
        (schema(items), brackets.clone()),
        (schema(nested(r#"{"not":"#, r#"{"type": "null"}"#, "}")), "null".into()),
        (schema(format!(r#"{{"const": {}}}"#, nested("[", "", "]"))), brackets),
        (schema(format!(r#"{{"pattern": "{}"}}"#, nested("(", "a", ")"))), r#""a""#.into()),
        (tag(&nested(optional, r#"{"type": "const_string", "value": "a"}"#, "}")), "a".into()),
        (Source::Tools(tools, Default::default(), Default::default()), "<tool_call>\n{".into()),
    ]
}

#[test]
fn nesting_in_a_grammar() {
    for (depth, expected) in [(500, SERVED), (DEEP, NESTING)] {
        for (source, output) in nested_in_every_format(depth) {
            check(source, &output, expected);
        }
    }
}

#[test]
fn nesting_through_references() {
    check(chain(DEEP, "NEXT", "true"), "", NESTING);
    check(chain(DEEP, r#"{"anyOf": [NEXT, {"const": @}]}"#, "false"), "", NESTING);
    let rules = numbered(DEEP, r#"r@ ::= "(" r^ ")""#, "\n");
    check(gbnf(format!("root ::= r0\n{rules}\nr{DEEP} ::= root?")), "", NESTING);
    let terminals = numbered(DEEP, r#"T@: ~(T^ "a")"#, "\n");
    check(lark(format!("start: T0\n{terminals}\nT{DEEP}: /b/")), "", NESTING);
    // In this order each is known before it is used, so only the pattern is deep.
    let terminals = numbered(DEEP, r#"T^: ~(T@ "a")"#, "\n");
    check(lark(format!("T0: /b/\n{terminals}\nstart: T{DEEP}")), "", NESTING);
}

#[test]
fn nesting_in_the_output() {
    let brackets = nested(DEEP, "[", "", "]");
    check(schema("true"), &brackets, SERVED);
    check(gbnf(r#"root ::= "[" root* "]""#), &brackets, SERVED);
    check(schema(r##"{"items": {"$ref": "#"}, "uniqueItems": true}"##), &brackets, MEMORY);
}

#[test]
fn references_that_make_no_progress() {
    let either = r#"{"anyOf": [NEXT, {"type": "null"}]}"#;
    for link in ["NEXT", r#"{"allOf": [NEXT]}"#, either, r#"{"not": NEXT}"#] {
        check(chain(100, link, r##"{"$ref": "#"}"##), "", "refers to itself");
    }
    check(gbnf("root ::= other\nother ::= root"), "", "matches nothing");
}

#[test]
fn exponential_schemas() {
    let either = r#"{"anyOf": [{"required": ["a@"]}, {"required": ["b@"]}]}"#;
    let implied = r#"{"if": {"required": ["a@"]}, "then": {"required": ["b@"]}}"#;
    let both = r#"{"required": ["a@", "b@"]}"#;
    let cases = [
        (r#"{"oneOf": [LIST]}"#, both, SERVED),
        (r#"{"not": {"anyOf": [LIST]}}"#, both, SERVED),
        (r#"{"allOf": [LIST]}"#, r#"{"contains": {"multipleOf": ^}}"#, WORK),
        (r#"{"patternProperties": {LIST}}"#, r#""a@b": {"minimum": @}"#, WORK),
    ];
    for (whole, item, expected) in cases {
        check(schema(whole.replace("LIST", &numbered(60, item, ","))), "", expected);
    }
    for item in [either, implied] {
        check(schema(format!(r#"{{"allOf": [{}]}}"#, numbered(400, item, ","))), "", WORK);
    }
    check(chain(200, r#"{"allOf": [NEXT, NEXT]}"#, r#"{"type": "null"}"#), "null", SERVED);
    check(chain(5_000, r#"{"anyOf": [NEXT, {"const": @}]}"#, "false"), "", WORK);
}

#[test]
fn nested_counts() {
    let letters = "a".repeat(3_000);
    check(regex("(((a{1000}){1000}){1000}){1000}"), &letters, SERVED);
    check(regex("((((a|aa){1,1000}){1,1000}){1,1000}){1,1000}"), &letters, SERVED);
    check(regex(nested(900, "(", "a", "){1,9}")), &letters, STEP_WORK);
    check(regex(r"((\b\w{1000}){1000} ){1000}"), "", COMPILE_WORK);
    check(regex("(?=(.{997})+$)(?=(.{991})+$)(.{983})+"), "", COMPILE_WORK);
    let counted = nested(4, "(", r#""a" | "(" root ")""#, "){1,1000}");
    check(gbnf(format!("root ::= {counted}")), &letters, MEMORY);
    let doubling = numbered(100, "r@ ::= r^ r^", "\n");
    check(gbnf(format!("root ::= r0\n{doubling}\nr100 ::= [a]")), &letters, SERVED);
    check(schema(nested(4, r#"{"minItems": 1000000000, "items":"#, "{}", "}")), "[[[[1,1", SERVED);
}

#[test]
fn huge_numbers() {
    for (keyword, output, expected) in [
        (r#""maximum": 1e999999999"#, "1e300", SERVED),
        (r#""exclusiveMinimum": 1e-999999999"#, "1", SERVED),
        (r#""multipleOf": 1e999999999"#, "0", SERVED),
        (r#""minimum": 1e999999999"#, "", "no value satisfies"),
        (r#""minimum": 1e99999999999999999999999"#, "", "takes a finite number"),
    ] {
        check(schema(format!(r#"{{"type": "number", {keyword}}}"#)), output, expected);
    }
}

#[test]
fn heavy_ambiguity() {
    let letters = "a".repeat(DEEP);
    check(gbnf(AMBIGUOUS), &letters, MEMORY);
    check(gbnf(r#"root ::= "a" root "a" | "b" root "b" | """#), &letters, MEMORY);
    check(regex(".*a.{50000}"), &letters, MEMORY);
    check(regex("a?".repeat(DEEP)), &letters, STEP_WORK);
}

#[test]
fn a_byte_that_is_forced_for_ever() {
    check(gbnf(r#"root ::= "a" root"#), "", "matches nothing");
    check(regex("a{4000000000}"), "aaa", SERVED);
}

#[test]
fn long_texts() {
    let text = "a".repeat(8 << 20);
    check(regex(text.repeat(9)), "", "over the limit grammar_bytes");
    check(regex(&text), "", COMPILE_WORK);
    check(gbnf(format!(r#"root ::= "{text}""#)), "", COMPILE_WORK);
    check(lark(format!(r#"start: "{text}""#)), "", COMPILE_WORK);
    check(tag(&format!(r#"{{"type": "any_text", "excludes": ["{text}"]}}"#)), "", COMPILE_WORK);
    check(schema(format!(r#"{{"enum": [{}0]}}"#, "1,".repeat(3_000_000))), "", COMPILE_WORK);
    check(schema(format!(r#"{{"const": "{text}"}}"#)), "\"aaa", SERVED);
    check(Source::Choice(vec![text]), "aaa", SERVED);
}

#[test]
fn finishes_that_are_hard_to_plan() {
    let within = |source, output, expected| check_within(source, Some(1 << 24), output, expected);
    for step in ["1.0001", "0.123456789", "99999989"] {
        within(schema(format!(r#"{{"type": "number", "multipleOf": {step}}}"#)), "123", SERVED);
    }
    let multiples =
        r#"{"items": {"type": "integer", "multipleOf": 99999989}, "uniqueItems": true}"#;
    within(schema(multiples), "[99999989,999", SERVED);
    within(lark("start: /(b*(ab*){211})+/ & /(a*(ba*){199})+/"), "ab", STEP_WORK);
    let text = "a".repeat(8 << 20);
    within(schema(format!(r#"{{"const": "{text}"}}"#)), "", "too long to plan");
    within(schema(format!(r#"{{"items": {{"const": "{text}"}}}}"#)), "[]", SERVED);
    within(Source::Choice(vec![text, "ab".into()]), "ab", SERVED);
}

#[test]
fn large_honest_grammars() {
    let field =
        r#""p@": {"type": "string", "maxLength": ^0, "description": "What this field means"}"#;
    let definition = format!(r#""d@": {{"properties": {{{}}}}}"#, numbered(12, field, ","));
    let definitions = numbered(11_000, &definition, ",");
    let properties = numbered(11_000, r##""k@": {"$ref": "#/$defs/d@"}"##, ",");
    let text = format!(r#"{{"properties": {{{properties}}}, "$defs": {{{definitions}}}}}"#);
    assert!(text.len() > 10 << 20);
    check(schema(text), r#"{"k10999": {"p3": "a"}, "k5": {}}"#, SERVED);

    let objects = nested(500, r#"{"required": ["a"], "properties": {"a":"#, "{}", "}}");
    check(schema(objects), &nested(500, r#"{"a":"#, "1", "}"), SERVED);
    check(
        schema(format!(r#"{{"enum": [{}]}}"#, numbered(DEEP, r#""w@""#, ","))),
        "\"w77\"",
        SERVED,
    );
    check(gbnf(format!("root ::= {}", numbered(DEEP, r#""word @""#, "|"))), "word 77", SERVED);
}

#[test]
fn searches_that_share_nothing() {
    // Each has an alphabet of its own, and 22,500 states to cross before its first match.
    let grid = |number: u32| {
        let [a, b] = [0, 1].map(|half| char::from_u32(0x4e00 + 2 * number + half).unwrap());
        format!("(/({b}*({a}{b}*){{150}})+/ & /({a}*({b}{a}*){{150}})+/)")
    };
    let branch = |letter: u32| {
        let grids = Vec::from_iter((0..14).map(|place| grid(14 * letter + place))).join("|");
        format!("\"{}\" ({grids})", char::from(b'a' + letter as u8))
    };
    let branches = Vec::from_iter((0..26).map(branch)).join("|");
    check(lark(format!("start: T\nT: \"!\" | {branches}")), "", WORK);
}

#[test]
fn searches_that_share_their_work() {
    let words = ["customer", "maker", "operator", "admin", "designer", "the name", "tenant"];
    let branches = words.map(|word| format!(r#"{{"pattern": "{word}"}}"#)).join(",");
    check(
        schema(format!(r#"{{"type": "string", "oneOf": [{branches}]}}"#)),
        "\"an admin\"",
        SERVED,
    );
}
