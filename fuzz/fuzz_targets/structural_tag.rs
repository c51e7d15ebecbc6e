//! Reads a structural tag, and follows it.
#![no_main]

use maskwright::Source;

libfuzzer_sys::fuzz_target!(|text: &str| maskwright_fuzz::check(Source::StructuralTag(
    text.into(),
    Default::default()
)));
