//! `dlock-bindgen MODULE FOLDER` writes `dlock_bg.wasm`, and `dlock.js` to load it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, module, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: dlock-bindgen MODULE FOLDER".into());
    };
    Ok(wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("dlock")
        .no_modules(true)?
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(folder)?)
}
