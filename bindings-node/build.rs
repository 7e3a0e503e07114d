//! Sets `cfg(native)` and the linker flags for a Node add-on, unless the target is WebAssembly.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(native)");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").as_deref() != Ok("wasm") {
        println!("cargo::rustc-cfg=native");
        napi_build::setup();
    }
}
