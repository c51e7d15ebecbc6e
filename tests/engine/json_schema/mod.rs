//! JSON Schema: what each keyword and option allows, and what is refused.

mod errors;
mod keywords;
mod options;
mod random;
mod unique;

use maskwright::{Grammar, JsonOptions};

use crate::support::{check, checked_mask, compile};

fn grammar(schema: &str) -> Grammar {
    Grammar::json_schema(schema, JsonOptions::default()).unwrap()
}

#[track_caller]
fn check_schema(schema: &str, valid: &[&str], invalid: &[&str]) {
    check(&grammar(schema), valid, invalid);
}

/// Checks which bytes other than whitespace may follow `prefix`.
#[track_caller]
fn check_next(schema: &str, prefix: &str, expected: &str) {
    let mut matcher = compile(&grammar(schema)).matcher().unwrap();
    for byte in prefix.bytes() {
        assert!(matcher.accept(u32::from(byte) + 1).unwrap(), "{schema} blocks {prefix}");
    }
    let bytes = checked_mask(&mut matcher)
        .into_iter()
        .filter_map(|token| u8::try_from(token.wrapping_sub(1)).ok());
    let next: String = bytes.filter(|byte| !byte.is_ascii_whitespace()).map(char::from).collect();
    assert_eq!(next, expected, "after {prefix} under {schema}");
}
