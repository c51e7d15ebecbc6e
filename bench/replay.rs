//! Times the Rust API on a workload of bench/compare/native.py, which gives the formats.
//! With `--threads`, it reports what a second thread on the same compiler adds.

use std::error::Error;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{env, fs, io, thread};

use maskwright::{Compiler, Grammar, JsonOptions, Matcher, TokenId, Tokenizer, Vocabulary};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Case<'a> {
    schema: &'a str,
    tokens: Vec<TokenId>,
}

fn read_cases(workload: &[u8]) -> Outcome<Vec<Case<'_>>> {
    let (mut words, mut cases) = (workload.as_chunks::<4>().0, Vec::new());
    while let [bytes, count, rest @ ..] = words {
        let [bytes, count] = [bytes, count].map(|word| u32::from_ne_bytes(*word) as usize);
        let (schema, rest) = rest.split_at(bytes.div_ceil(4));
        let tokens = rest[..count].iter().copied().map(u32::from_ne_bytes).collect();
        cases.push(Case { schema: str::from_utf8(&schema.as_flattened()[..bytes])?, tokens });
        words = &rest[count..];
    }
    Ok(cases)
}

/// `mask` holds the matcher's first mask.
fn follow(
    matcher: &mut Matcher,
    tokens: &[TokenId],
    mask: &mut [u32],
    times: &mut Vec<u128>,
) -> Outcome<()> {
    for (place, &token) in tokens.iter().enumerate() {
        if mask[token as usize / 32] >> (token % 32) & 1 == 0 {
            return Err(format!("token {token} is masked at {matcher:?}").into());
        }
        if place + 1 < tokens.len() {
            let began = Instant::now();
            matcher.accept(token)?;
            matcher.fill_bitmask(mask)?;
            times.push(began.elapsed().as_nanos());
        }
    }
    Ok(())
}

fn replay(compiler: &Compiler, case: &Case<'_>, mask: &mut [u32]) -> Outcome<Vec<u128>> {
    let (mut times, began) = (Vec::with_capacity(2 * case.tokens.len()), Instant::now());
    let compiled = compiler.compile(&Grammar::json_schema(case.schema, JsonOptions::default())?)?;
    for is_first in [true, false] {
        let mut matcher = compiled.matcher()?;
        matcher.fill_bitmask(mask)?;
        times.extend(is_first.then(|| began.elapsed().as_nanos()));
        follow(&mut matcher, &case.tokens, mask, &mut times)?;
    }
    Ok(times)
}

/// The seconds that some threads take over all the cases, on one new compiler.
fn race(vocabulary: &Vocabulary, cases: &[Case<'_>], threads: usize) -> Outcome<f64> {
    let (compiler, next, began) = (Compiler::new(vocabulary), AtomicUsize::new(0), Instant::now());
    let work = || -> Outcome<()> {
        let mut mask = vec![0; vocabulary.mask_words()];
        while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            replay(&compiler, case, &mut mask)?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    Ok(began.elapsed().as_secs_f64())
}

fn main() -> Outcome<()> {
    let [_, tokenizer, stop, workload, options @ ..] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: replay TOKENIZER STOP_TOKEN WORKLOAD [--threads]".into());
    };
    let mut tokenizer = Tokenizer::read(&fs::read(tokenizer)?)?;
    tokenizer.options.stop_tokens = Some(vec![stop.parse()?]);
    let (vocabulary, workload) = (tokenizer.into_vocabulary()?, fs::read(workload)?);
    let (cases, mut out) = (read_cases(&workload)?, io::stdout().lock());
    if options == ["--threads"] {
        let ratio = |_| Ok(race(&vocabulary, &cases, 1)? / race(&vocabulary, &cases, 2)?);
        let mut ratios: Vec<f64> = (0..5).map(ratio).collect::<Outcome<_>>()?;
        ratios.sort_by(f64::total_cmp);
        return Ok(writeln!(
            out,
            "Two threads on one compiler do {:.2} times the work of one (median of 5).",
            ratios[2]
        )?);
    }
    let (compiler, mut mask) = (Compiler::new(&vocabulary), vec![0; vocabulary.mask_words()]);
    for case in &cases {
        let times: Vec<_> =
            replay(&compiler, case, &mut mask)?.iter().map(u128::to_string).collect();
        writeln!(out, "{}", times.join(" "))?;
    }
    Ok(())
}
