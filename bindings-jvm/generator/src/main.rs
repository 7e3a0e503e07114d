//! Writes both sides of the JNI boundary from `dlock.udl`. With `--check`, fails if either is stale.

mod java;
mod model;
mod rust;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::model::Interface;

const DECLARATION: &str = "native/dlock.udl";
const NOTICE: &str = "Generated from dlock.udl by `make generate-jvm`. Do not edit.";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (check, root) = match arguments.as_slice() {
        [flag, root] if flag == "--check" => (true, Path::new(root)),
        [root] => (false, Path::new(root)),
        _ => bail!("usage: dlock-jvm-generator [--check] BINDING_FOLDER"),
    };
    let declaration = root.join(DECLARATION);
    let interface = fs::read_to_string(&declaration)
        .map_err(Into::into)
        .and_then(|udl| Interface::parse(&udl))
        .with_context(|| format!("cannot use {}", declaration.display()))?;
    let outputs = [
        ("native/glue.rs", rust::file(&interface)),
        ("src/main/java/dev/dlock/Native.java", java::file(&interface)),
    ];
    for (path, text) in outputs {
        let path = root.join(path);
        if fs::read_to_string(&path).is_ok_and(|old| old == text) {
            continue;
        }
        ensure!(!check, "{} is stale; run `make generate-jvm`", path.display());
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
