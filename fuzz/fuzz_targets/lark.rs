//! Reads Lark, and follows it.
#![no_main]

use maskwright::Source;

libfuzzer_sys::fuzz_target!(|text: &str| maskwright_fuzz::check(Source::Lark(text.into())));
