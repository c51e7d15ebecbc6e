//! Random schemas that nest every keyword, judged by the `jsonschema` crate in both directions.
//! `MASKWRIGHT_SEEDS=5000..9000` tries other schemas than the usual ones.

use std::ops::Range;

use fastrand::Rng;
use maskwright::{
    CompiledGrammar, Compiler, Error, Grammar, JsonOptions, KeyOrder, MatcherOptions, Whitespace,
};
use serde_json::{Map, Value, json};

use crate::support::{vocabulary_of, vocabulary_with, walk};

const KEYS: [&str; 4] = ["a", "b", "c", "ab"];
const PATTERNS: [&str; 8] =
    ["^(?!c)[abc]$", "^a", "b$", "^[ab]$", "^a?b?$", "c", "^[abc]{2}$", "^(ab)*$"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

/// Few tokens, so that checking a whole mask is quick and a walk soon repeats itself.
const BYTES: &str = "{}[]\":, abc012-.5truefalsn";
const LONG_TOKENS: [&str; 16] = [
    "{\"",
    "\":",
    "\",\"",
    "\"a\"",
    "\"a\",\"a\"",
    "a\":1,\"a",
    "b\":",
    "\"]",
    "\"}",
    "1,1",
    "],[",
    "},{",
    "true,true",
    "null",
    "[],[]",
    "{},{}",
];

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

fn some<T>(random: &mut Rng, counts: Range<usize>, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..random.usize(counts)).map(|_| make(random)).collect()
}

fn keys(random: &mut Rng) -> Vec<&'static str> {
    KEYS.into_iter().filter(|_| random.u8(..3) == 0).collect()
}

fn keyed(random: &mut Rng, keys: &[&str], mut make: impl FnMut(&mut Rng) -> Value) -> Value {
    let members = some(random, 1..4, |random| (pick(random, keys).to_owned(), make(random)));
    Value::Object(members.into_iter().collect())
}

fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 7 } else { 15 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => json!(pick(random, &[0.5, -1.5])),
        3 => random.i32(-1..3).into(),
        4 => pick(random, &["", "a", "b", "ab", "abc"]).into(),
        5 => json!([]),
        6 => json!({}),
        7..11 => some(random, 1..4, |random| value(random, depth - 1)).into(),
        _ => keyed(random, &KEYS, |random| value(random, depth - 1)),
    }
}

/// Makes schemas. One that is `is_nested` lies within a key or an item, and may refer to the root.
#[derive(Clone, Copy)]
struct Maker {
    depth: u32,
    is_nested: bool,
}

impl Maker {
    fn beside(self, random: &mut Rng) -> Value {
        Self { depth: self.depth - 1, ..self }.schema(random)
    }

    fn inside(self, random: &mut Rng) -> Value {
        Self { depth: self.depth - 1, is_nested: true }.schema(random)
    }

    fn schema(self, random: &mut Rng) -> Value {
        match random.u8(..if self.depth == 0 { 12 } else { 48 }) {
            0 => random.bool().into(),
            1 if self.is_nested => json!({"$ref": "#"}),
            1..5 => json!({"type": pick(random, &TYPES)}),
            5 => json!({"const": value(random, 1)}),
            6..9 => json!({"enum": some(random, 1..4, |random| value(random, 1))}),
            9..12 => Self::scalar(random),
            topic => {
                let mut schema = Map::new();
                let is_array = topic % 2 == 0;
                if random.u8(..4) > 0 {
                    schema.insert("type".into(), if is_array { "array" } else { "object" }.into());
                }
                for _ in 0..random.u8(1..6) {
                    let (keyword, value) = match random.u8(..4) {
                        0 => self.applicator(random),
                        _ if is_array => self.array_keyword(random),
                        _ => self.object_keyword(random),
                    };
                    schema.insert(keyword.into(), value);
                }
                schema.into()
            }
        }
    }

    fn scalar(random: &mut Rng) -> Value {
        match random.u8(..6) {
            0 => json!({"type": "integer", "minimum": 0, "maximum": random.u8(..3)}),
            1 => {
                json!({"exclusiveMinimum": random.u8(..2), "multipleOf": pick(random, &[0.5, 2.0])})
            }
            2 => json!({"type": "string", "pattern": pick(random, &PATTERNS)}),
            3 => json!({"pattern": pick(random, &PATTERNS), "minLength": random.u8(..3)}),
            4 => json!({"type": "string", "maxLength": random.u8(..3)}),
            _ => json!({"not": {"enum": keys(random)}}),
        }
    }

    fn applicator(self, random: &mut Rng) -> (&'static str, Value) {
        match pick(random, &["allOf", "anyOf", "oneOf", "not", "if"]) {
            "not" => ("not", self.beside(random)),
            "if" => {
                let [test, then, otherwise] = [(); 3].map(|()| self.beside(random));
                ("allOf", json!([{"if": test, "then": then, "else": otherwise}]))
            }
            keyword => (keyword, some(random, 1..4, |random| self.beside(random)).into()),
        }
    }

    fn array_keyword(self, random: &mut Rng) -> (&'static str, Value) {
        match random.u8(..12) {
            0..3 => ("items", self.inside(random)),
            3 => ("prefixItems", some(random, 1..4, |random| self.inside(random)).into()),
            4 | 5 => ("contains", self.inside(random)),
            6 => ("unevaluatedItems", self.inside(random)),
            7 | 8 => ("uniqueItems", true.into()),
            _ => {
                let counts = ["minItems", "minItems", "maxItems", "minContains", "maxContains"];
                (pick(random, &counts), random.u8(..4).into())
            }
        }
    }

    fn object_keyword(self, random: &mut Rng) -> (&'static str, Value) {
        match random.u8(..15) {
            0..3 => ("properties", keyed(random, &KEYS, |random| self.inside(random))),
            3 => ("patternProperties", keyed(random, &PATTERNS, |random| self.inside(random))),
            4 => ("additionalProperties", false.into()),
            5 => ("additionalProperties", self.inside(random)),
            6 => ("unevaluatedProperties", self.inside(random)),
            7 => ("propertyNames", Self::scalar(random)),
            8 => ("propertyNames", self.inside(random)),
            9 => ("dependentRequired", keyed(random, &KEYS, |random| keys(random).into())),
            10 => ("dependentSchemas", keyed(random, &KEYS, |random| self.beside(random))),
            11 | 12 => ("required", keys(random).into()),
            _ => (pick(random, &["minProperties", "maxProperties"]), random.u8(..4).into()),
        }
    }
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("MASKWRIGHT_SEEDS") else { return usual };
    let (first, last) = text.split_once("..").expect("a range");
    first.parse().unwrap()..last.parse().unwrap()
}

fn schema(random: &mut Rng) -> Value {
    let schema = Maker { depth: random.u32(1..4), is_nested: true }.schema(random);
    if random.u8(..8) == 0 {
        // Enough choices at once that they become clauses.
        let maker = Maker { depth: 1, is_nested: false };
        let branch = |random: &mut Rng| json!({"properties": keyed(random, &KEYS, |random| maker.beside(random)), "required": keys(random)});
        let choices = some(
            random,
            2..6,
            |random| json!({pick(random, &["anyOf", "anyOf", "oneOf"]): some(random, 2..4, branch)}),
        );
        return json!({"type": "object", "allOf": choices, "maxProperties": random.u8(2..6)});
    }
    // Items that must differ are where dead ends would hide.
    if random.u8(..3) == 0 || schema.to_string().contains("$ref") {
        let is_unique = random.u8(..4) > 0;
        return json!({"type": "array", "items": schema, "uniqueItems": is_unique, "minItems": random.u8(..4)});
    }
    schema
}

fn grammar(schema: &Value, key_order: KeyOrder) -> Result<Grammar, Error> {
    let options =
        JsonOptions { key_order, whitespace: Whitespace::compact(), ..Default::default() };
    Grammar::json_schema(&schema.to_string(), options)
}

fn takes(compiled: &CompiledGrammar, value: &Value) -> bool {
    let mut matcher = compiled.matcher().unwrap();
    let tokens: Vec<_> =
        value.to_string().bytes().map(|byte| u32::from(byte) + 1).chain([0]).collect();
    matcher.validate(&tokens).unwrap() == tokens.len()
}

/// How many keys the text has, where they repeat too.
fn count_keys(text: &str) -> usize {
    text.split('"').step_by(2).map(|between| between.matches(':').count()).sum()
}

#[test]
fn takes_what_a_validator_takes() {
    let compiler = Compiler::new(&vocabulary_with(&[]));
    let (mut valid, mut invalid) = (0, 0);
    for seed in seeds(0..1500) {
        let random = &mut Rng::with_seed(seed);
        let schema = schema(random);
        let (compiled, is_narrowed) = match grammar(&schema, KeyOrder::Any) {
            Ok(grammar) => (Some(compiler.compile(&grammar).unwrap()), !grammar.notes().is_empty()),
            Err(Error::Limit(_)) => continue,
            Err(error) => (None, error.to_string().contains("negated `uniqueItems`")),
        };
        let validator = jsonschema::validator_for(&schema).unwrap();
        for _ in 0..100 {
            let value = value(random, 2);
            let is_taken = compiled.as_ref().is_some_and(|compiled| takes(compiled, &value));
            if validator.is_valid(&value) {
                assert!(is_taken || is_narrowed, "seed {seed}: {schema} blocks {value}");
                valid += 1;
            } else {
                assert!(!is_taken, "seed {seed}: {schema} allows {value}");
                invalid += 1;
            }
        }
    }
    assert!(valid > invalid / 10, "only {valid} valid values, for {invalid} invalid");
}

#[test]
fn walks_end_in_valid_values() {
    const USUAL: Range<u64> = 0..300;
    let tokens = BYTES.bytes().map(|byte| vec![byte]).chain(LONG_TOKENS.map(Vec::from));
    let compiler = Compiler::new(&vocabulary_of(tokens));
    let (mut finished, mut unfinished) = (0, 0);
    for seed in seeds(USUAL) {
        let random = &mut Rng::with_seed(seed);
        let schema = schema(random);
        let grammar = grammar(&schema, pick(random, &[KeyOrder::Schema, KeyOrder::Any]));
        let Ok(compiled) = grammar.and_then(|grammar| compiler.compile(&grammar)) else { continue };
        let validator = jsonschema::validator_for(&schema).unwrap();
        // A budget leads out by the rule's own shortest way, which must come to an end.
        for max_tokens in [None, None, Some(12), Some(30)] {
            let options = MatcherOptions { max_tokens, ..Default::default() };
            let Ok(mut matcher) = compiled.matcher_with(&options) else { continue };
            let run = || walk(&mut matcher, random, 80);
            let output = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
            let Some(output) = output.unwrap_or_else(|_| panic!("seed {seed}: {schema}")) else {
                assert!(max_tokens.is_none(), "seed {seed}: {schema} outruns its budget");
                unfinished += 1;
                continue;
            };
            let text = String::from_utf8(output).unwrap();
            let value: Value = serde_json::from_str(&text).unwrap();
            assert!(validator.is_valid(&value), "seed {seed}: {schema} writes {text}");
            assert_eq!(count_keys(&text), count_keys(&value.to_string()), "seed {seed}: {text}");
            finished += 1;
        }
    }
    // The share of walks that end says nothing of a few seeds that are being replayed.
    let is_replay = seeds(USUAL).count() < USUAL.count();
    assert!(
        is_replay || finished > unfinished,
        "only {finished} walks ended, and {unfinished} did not"
    );
}
