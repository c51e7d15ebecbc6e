//! Times a step, which is one mask and one accepted token, through the shared library's C functions
//! and directly in Rust. The two take turns, so that both meet the same noise.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs, ptr};

use libloading::Library;
use maskwright::{Compiler, Grammar, JsonOptions, Matcher, TokenId, Tokenizer};

/// Every mask of it is cached. Those are the cheapest steps, so the interface weighs most on them.
const SCHEMA: &str = r#"{"properties": {"city_name": {"type": "string"},
    "country_name": {"type": "string"}, "population_in_millions": {"type": "number"},
    "is_capital_city": {"type": "boolean"}, "famous_landmarks": {"items": {"type": "string"}}}}"#;
const OUTPUT: &str = r#"{"city_name": "Paris", "country_name": "France",
    "population_in_millions": 2.1, "is_capital_city": true,
    "famous_landmarks": ["The Eiffel Tower", "The Louvre Museum", "The cathedral of Notre-Dame"]}"#;
const ROUNDS: usize = 5_000;

type Handle = *mut c_void;
type Outcome<T> = Result<T, Box<dyn Error>>;

/// An `mw_str`.
#[repr(C)]
struct Text(*const u8, usize);

/// Spells `OUTPUT`, taking the longest token each time.
fn spell(matcher: &Matcher) -> Outcome<Vec<TokenId>> {
    let vocabulary = matcher.vocabulary();
    let (mut tokens, mut rest) = (Vec::new(), OUTPUT.as_bytes());
    while !rest.is_empty() {
        let ids = (0..vocabulary.size() as TokenId).map(|id| (id, vocabulary.token_bytes(id)));
        let fitting = ids.filter(|(_, bytes)| !bytes.is_empty() && rest.starts_with(bytes));
        let (token, bytes) =
            fitting.max_by_key(|(_, bytes)| bytes.len()).ok_or("cannot spell it")?;
        tokens.push(token);
        rest = &rest[bytes.len()..];
    }
    Ok(tokens)
}

/// Calls a constructor that takes one argument, a pointer and `out`.
///
/// # Safety
/// The header declares `name` so, and the arguments are valid for it.
unsafe fn construct<T>(library: &Library, name: &str, first: T, second: Handle) -> Outcome<Handle> {
    let mut out = ptr::null_mut();
    // SAFETY: the caller vouches for it.
    let result = unsafe {
        library.get::<extern "C" fn(T, Handle, &mut Handle) -> c_int>(name)?(
            first, second, &mut out,
        )
    };
    if result == 0 { Ok(out) } else { Err(format!("{name} returned {result}").into()) }
}

fn time_steps(tokens: &[TokenId], mut step: impl FnMut(TokenId) -> bool) -> Duration {
    let began = Instant::now();
    assert!(tokens.iter().all(|&token| step(token)), "a step failed");
    began.elapsed()
}

fn main() -> Outcome<()> {
    let [_, library, tokenizer] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: step_cost LIBRARY TOKENIZER".into());
    };
    let contents =
        fs::read(tokenizer).map_err(|error| format!("cannot read {tokenizer:?}: {error}"))?;
    let vocabulary = Tokenizer::read(&contents)?.into_vocabulary()?;
    let grammar = Grammar::json_schema(SCHEMA, JsonOptions::default())?;
    let mut matcher = Compiler::new(&vocabulary).compile(&grammar)?.matcher()?;
    let tokens = spell(&matcher)?;

    // SAFETY: it is Maskwright's library, and each signature is as its header declares.
    let (handle, fill, accept, reset, _library) = unsafe {
        let (library, null) = (Library::new(library)?, ptr::null_mut());
        let [contents, schema] =
            [&contents, SCHEMA.as_bytes()].map(|text| Text(text.as_ptr(), text.len()));
        let vocabulary = construct(&library, "mw_vocabulary_from_memory", contents, null)?;
        let grammar = construct(&library, "mw_grammar_json_schema", schema, null)?;
        let compiler = construct(&library, "mw_compiler_new", vocabulary, null)?;
        let compiled = construct(&library, "mw_compiler_compile", compiler, grammar)?;
        (
            construct(&library, "mw_matcher_new", compiled, null)?,
            *library.get::<extern "C" fn(Handle, *mut u32, usize) -> c_int>(
                "mw_matcher_fill_bitmask",
            )?,
            *library.get::<extern "C" fn(Handle, u32, &mut bool) -> c_int>("mw_matcher_accept")?,
            *library.get::<extern "C" fn(Handle) -> c_int>("mw_matcher_reset")?,
            library,
        )
    };

    let mut mask = vec![0; vocabulary.mask_words()];
    let (mut in_rust, mut through_c) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        matcher.reset();
        in_rust.push(time_steps(&tokens, |token| {
            matcher.fill_bitmask(black_box(&mut mask)).is_ok() && matcher.accept(token) == Ok(true)
        }));
        assert_eq!(reset(handle), 0);
        through_c.push(time_steps(&tokens, |token| {
            let mut taken = false;
            fill(handle, mask.as_mut_ptr(), mask.len()) == 0
                && accept(handle, token, &mut taken) == 0
                && taken
        }));
    }
    let [rust, c] = [in_rust, through_c].map(|mut rounds| {
        rounds.sort();
        rounds[ROUNDS / 2].as_nanos() as f64 / tokens.len() as f64
    });
    println!(
        "{} tokens, {} steps a round, median of {ROUNDS} rounds",
        vocabulary.size(),
        tokens.len()
    );
    println!("Rust {rust:.0} ns, C {c:.0} ns a step: {:+.1}%", (c / rust - 1.0) * 100.0);
    Ok(())
}
