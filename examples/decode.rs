//! A decoding loop. Random logits stand in for a model.
//!
//! usage: `cargo run --features loaders --example decode -- TOKENIZER_FILE`

use std::error::Error;
use std::{env, fs};

use maskwright::{Compiler, Grammar, JsonOptions, TokenId, Tokenizer, Whitespace, apply_bitmask};

const SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "word": {"type": "string", "pattern": "^[a-z]{3,12}$"},
        "day": {"type": "string", "format": "date"}
    },
    "required": ["word", "day"],
    "additionalProperties": false
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("give the path of a tokenizer.json")?;
    let vocabulary = Tokenizer::read(&fs::read(path)?)?.into_vocabulary()?;

    let options = JsonOptions { whitespace: Whitespace::spaced(), ..JsonOptions::default() };
    let compiled = Compiler::new(&vocabulary).compile(&Grammar::json_schema(SCHEMA, options)?)?;

    let mut matcher = compiled.matcher()?;
    let mut mask = vec![0; vocabulary.mask_words()];
    while !matcher.is_stopped() {
        let mut logits: Vec<f32> = (0..vocabulary.size()).map(|_| fastrand::f32()).collect();
        matcher.fill_bitmask(&mut mask)?;
        apply_bitmask(&mut logits, &mask, f32::NEG_INFINITY);
        let best = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
        matcher.accept(best.ok_or("the vocabulary is empty")? as TokenId)?;
    }
    println!("{}", String::from_utf8_lossy(matcher.output()));
    Ok(())
}
