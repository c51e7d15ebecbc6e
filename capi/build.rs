//! Gives the shared library the name that it is installed under.

#[path = "src/version.rs"]
mod version;

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        let abi = version::MW_ABI_VERSION;
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmaskwright.so.{abi}");
    }
    println!("cargo::rerun-if-changed=src/version.rs");
}
