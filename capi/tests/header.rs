//! The committed header is what cbindgen makes of the source. `make header` rewrites it.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    // A matcher is a shared reference in Rust because it has a lock, but calls do change it.
    let generated =
        String::from_utf8(generated).unwrap().replace("const mw_matcher *", "mw_matcher *");

    let path = root.join("../include/maskwright.h");
    if env::var_os("MASKWRIGHT_WRITE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == generated,
        "the header is stale: run `make header`"
    );
}
