//! Reads a list of tools, and follows it in the format that the text's length picks.
#![no_main]

use maskwright::ToolFormat::{Glm, Hermes, Llama, QwenXml};
use maskwright::{Source, ToolChoice, ToolOptions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let format = [Hermes, Llama, QwenXml, Glm][text.len() % 4];
    let options = ToolOptions { format, choice: ToolChoice::Required, parallel: true };
    maskwright_fuzz::check(Source::Tools(text.into(), options, Default::default()));
});
