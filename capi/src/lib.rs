//! Maskwright's C interface. Each function converts its arguments and calls the core.
//!
//! `cbindgen.toml` holds the calling rules, which open the header. "The header's rules" in a safety
//! comment means those. Handles cross as references and boxes, so only arrays need `unsafe`.

#![allow(non_camel_case_types, reason = "types have their C names")]
#![allow(clippy::missing_safety_doc, reason = "the header states the rules once")]

mod version;

mod error;

mod pointers;

mod limits;

mod vocabulary;

mod grammar_options;
mod tool_options;

mod grammar;

mod compiler;

mod matcher;

mod batch;
mod captures;

use std::ffi::c_char;

/// The MW_ABI_VERSION of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn mw_abi_version() -> u32 {
    version::MW_ABI_VERSION
}

/// The release of the library that is loaded, such as "0.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn mw_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
