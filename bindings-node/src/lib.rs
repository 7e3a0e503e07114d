//! The core under the TypeScript layer, built as a Node add-on or as WebAssembly.
//!
//! An outcome crosses as numbers, strings and bytes: building an object here would cost more than
//! the call. Only an operator's, which are rare, cross as JSON.

#![allow(missing_docs, reason = "lib/core.ts documents the methods")]

// napi must see the struct before its methods.
mod addon;
#[cfg_attr(native, path = "native.rs")]
#[cfg_attr(not(native), path = "wasm/mod.rs")]
mod build;
mod calls;
mod convert;
mod json;
mod news;
