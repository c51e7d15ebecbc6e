//! Many different grammars through one compiler with a small cache, on several threads.
//! `MASKWRIGHT_SOAK=100000` sets how many.

use std::ops::Range;

use fastrand::Rng;
use maskwright::{Compiler, Limits, Source, Vocabulary};
use serde_json::json;

use crate::support::{JSON_TOKENS, allowed, vocabulary_with};

const THREADS: u64 = 4;
const ROUNDS: u64 = 10;
const CACHE_BYTES: u64 = 4 << 20;

/// No two numbers give the same grammar, or the same lexemes.
fn source(number: u64, random: &mut Rng) -> Source {
    let (name, count) = (format!("k{number}"), random.u32(1..40));
    let schema = json!({
        "type": "object",
        "properties": {
            &name: {"type": "string", "pattern": format!("^[a-z]{{1,{count}}}{number}$")},
            "size": {"type": "integer", "minimum": count, "maximum": number + 40},
            "tags": {"items": {"enum": [&name, "a", "b"]}, "uniqueItems": true},
        },
        "required": [&name],
    });
    match random.u8(..5) {
        0 => Source::Regex(format!(r"(\w{{1,{count}}} |{name})+\d")),
        1 => Source::Gbnf(format!(r#"root ::= "[" root* "]" | "{name}" [a-z]{{0,{count}}}"#)),
        2 => Source::Lark(format!(r#"start: "[" start "]" | /[a-z]+/ & ~/.*{name}.*/"#)),
        3 => {
            let tools = json!([{"name": name, "parameters": schema}]);
            Source::Tools(tools.to_string(), Default::default(), Default::default())
        }
        _ => Source::JsonSchema(schema.to_string(), Default::default()),
    }
}

/// Walks each grammar in `shared` and in a fresh compiler, and compares their masks.
fn walk_all(numbers: Range<u64>, shared: &Compiler, vocabulary: &Vocabulary) {
    for number in numbers {
        let random = &mut Rng::with_seed(number);
        let source = source(number, random);
        let [mut own, mut fresh] = [shared, &Compiler::with_limits(vocabulary, *shared.limits())]
            .map(|compiler| compiler.compile_source(source.clone()).unwrap().matcher().unwrap());
        for _ in 0..12 {
            let mask = allowed(&mut own);
            assert_eq!(mask, allowed(&mut fresh), "{source:?} at {own:?}");
            let token = random.choice(mask).unwrap();
            assert!(own.accept(token).unwrap() && fresh.accept(token).unwrap());
        }
    }
}

#[test]
fn memory_levels_off_and_masks_stay_right() {
    let count = std::env::var("MASKWRIGHT_SOAK").map_or(2_000, |count| count.parse().unwrap());
    let share: u64 = count / ROUNDS / THREADS;
    let vocabulary = vocabulary_with(JSON_TOKENS);
    let limits = Limits { cache_bytes: CACHE_BYTES, ..Limits::default() };
    let compiler = Compiler::with_limits(&vocabulary, limits);
    let growth = |part: u64| {
        let walk = || walk_all(part * share..(part + 1) * share, &compiler, &vocabulary);
        allocation_counter::measure(walk).bytes_current
    };
    let (mut held, mut most_held) = (0, 0);
    for round in 0..ROUNDS {
        held += std::thread::scope(|scope| {
            let parts = round * THREADS..(round + 1) * THREADS;
            let threads = Vec::from_iter(parts.map(|part| scope.spawn(move || growth(part))));
            threads.into_iter().map(|thread| thread.join().unwrap()).sum::<i64>()
        });
        println!("round {round}: {held} bytes held, {} counted", compiler.memory_usage());
        assert!(compiler.memory_usage() as u64 <= CACHE_BYTES);
        most_held = most_held.max(held as u64);
    }
    assert!((CACHE_BYTES / 8..=CACHE_BYTES * 5 / 4).contains(&most_held), "{most_held} bytes");
}
