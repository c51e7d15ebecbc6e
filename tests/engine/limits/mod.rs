//! Each limit is reached, at the same point whatever the caches hold, and fails one request alone.

mod hostile;
mod soak;

use maskwright::{
    CompiledGrammar, Compiler, Error, Grammar, Limit, LimitError, Limits, Matcher, Result, Source,
};

use crate::support::{JSON_TOKENS, allowed, try_allowed, vocabulary_with};

/// Every row of it holds an item for each earlier byte.
const AMBIGUOUS: &str = r#"root ::= "a" root root "b"? | "a""#;

/// Masks and accepts each byte of `output`, all of which the grammar must allow.
fn feed(matcher: &mut Matcher, output: &str) -> Result<()> {
    let mut row = vec![0; matcher.vocabulary().mask_words()];
    for byte in output.bytes() {
        matcher.fill_bitmask(&mut row)?;
        assert!(matcher.accept(u32::from(byte) + 1)?, "at byte {}", matcher.output().len());
    }
    matcher.fill_bitmask(&mut row)
}

fn compile_ambiguous(limits: Limits) -> (Compiler, CompiledGrammar) {
    let compiler = Compiler::with_limits(&vocabulary_with(JSON_TOKENS), limits);
    let compiled = compiler.compile_source(Source::Gbnf(AMBIGUOUS.into())).unwrap();
    (compiler, compiled)
}

/// The error that stops an output of `a`s, and how many were accepted.
fn failure(compiled: &CompiledGrammar) -> (Error, usize) {
    let mut matcher = compiled.matcher().unwrap();
    (feed(&mut matcher, &"a".repeat(1_000)).unwrap_err(), matcher.tokens().len())
}

#[test]
fn each_limit_on_a_grammar_is_reached_in_every_format() {
    let schema = r#"{"properties": {"a": {"items": {"enum": [1, 2]}}}}"#;
    let sources = [
        Source::Regex("(((a|b)c)*d)+".into()),
        Source::Gbnf(r#"root ::= ((("a" | "b") root)* "d")+"#.into()),
        Source::Lark(r#"start: ((("a" | "b") start)* "d")+"#.into()),
        Source::JsonSchema(schema.into(), Default::default()),
        Source::StructuralTag(
            format!(r#"{{"format": {{"type": "json_schema", "json_schema": {schema}}}}}"#),
            Default::default(),
        ),
        Source::Tools(
            format!(r#"[{{"name": "f", "parameters": {schema}}}]"#),
            Default::default(),
            Default::default(),
        ),
    ];
    let default = Limits::default();
    let cases = [
        (Limits { grammar_bytes: 10, ..default }, "grammar_bytes = 10"),
        (Limits { nesting: 2, ..default }, "nesting = 2"),
        (Limits { compile_work: 5, ..default }, "compile_work = 5"),
    ];
    for source in sources {
        let lax = Grammar::new(source.clone(), &default).unwrap();
        for (limits, name) in cases {
            let compiler = Compiler::with_limits(&vocabulary_with(&[]), limits);
            // A grammar that passed laxer limits is in the cache, and must not answer for this one.
            compiler.compile(&lax).unwrap();
            let error = compiler.compile_source(source.clone()).unwrap_err();
            assert!(matches!(error, Error::Limit(_)), "{error}");
            assert_eq!(error.to_string(), format!("over the limit {name}"));
        }
    }
}

#[test]
fn each_limit_on_a_sequence_is_reached_at_one_token_whatever_is_cached() {
    let default = Limits::default();
    let cases = [
        (Limits { step_work: 3_000, ..default }, Limit::StepWork, 3_000),
        (Limits { grammar_memory: 100_000, ..default }, Limit::GrammarMemory, 100_000),
    ];
    for (limits, limit, value) in cases {
        let (_, compiled) = compile_ambiguous(limits);
        let cold = failure(&compiled);
        assert_eq!(cold.0, Error::Limit(LimitError { limit, value }));
        assert!(cold.1 > 5, "{cold:?}");
        assert_eq!(failure(&compiled), cold, "warm");
        for cache_bytes in [0, 50_000] {
            let (_, compiled) = compile_ambiguous(Limits { cache_bytes, ..limits });
            assert_eq!(failure(&compiled), cold, "{cache_bytes} bytes of cache");
        }
        let (compiler, compiled) = compile_ambiguous(limits);
        std::thread::scope(|scope| {
            let racers = [(); 4].map(|()| scope.spawn(|| failure(&compiled)));
            compiler.clear_cache();
            racers.into_iter().for_each(|racer| assert_eq!(racer.join().unwrap(), cold, "threads"));
        });
    }
}

#[test]
fn a_failed_matcher_stays_failed_and_all_else_carries_on() {
    let (compiler, compiled) = compile_ambiguous(Limits { step_work: 3_000, ..Limits::default() });
    let mut failed = compiled.matcher().unwrap();
    feed(&mut failed, "aaa").unwrap();
    let mut sibling = failed.fork();
    let mask = allowed(&mut sibling);

    let error = feed(&mut failed, &"a".repeat(1_000)).unwrap_err();
    assert_eq!(failed.error(), Some(&error));
    assert_eq!(failed.rollback(1), Err(error.clone()));
    assert_eq!(failed.accept(1), Err(error.clone()));
    assert_eq!(failed.validate(&[]), Err(error.clone()));
    assert_eq!(failed.forced_bytes(), Err(error.clone()));
    assert_eq!(try_allowed(&mut failed.fork()), Err(error));

    assert_eq!(allowed(&mut sibling), mask);
    feed(&mut sibling, "b").unwrap();
    let other = compiler.compile_source(Source::Regex("a+b".into())).unwrap();
    feed(&mut other.matcher().unwrap(), "aab").unwrap();
    failed.reset();
    feed(&mut failed, "aaa").unwrap();
    assert_eq!(allowed(&mut failed), mask);
}
