//! Reads a tokenizer's file, in any of its formats.
#![no_main]

use maskwright::Tokenizer;

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    _ = Tokenizer::read(contents).and_then(Tokenizer::into_vocabulary);
});
