//! Link options of the shared library.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // As in Cargo's own rule, each 0.x is incompatible with the last.
        let abi = match env!("CARGO_PKG_VERSION_MAJOR") {
            "0" => concat!("0.", env!("CARGO_PKG_VERSION_MINOR")),
            major => major,
        };
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdlock.so.{abi}");
        // The library's threads outlive `dlclose`, so its code must too.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // The linker would export the bounds of a dependency's own section.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,start-stop-visibility=hidden");
    }
}
