//! Reads GBNF, and follows it.
#![no_main]

use maskwright::Source;

libfuzzer_sys::fuzz_target!(|text: &str| maskwright_fuzz::check(Source::Gbnf(text.into())));
