//! dlock for C. The doc comments of exported items are the text of `dlock.h`, whose opening, in
//! `cbindgen.toml`, states the rules that every `unsafe` block here calls "the header's rules".
//!
//! A handle is taken by reference, except where a callback or a woken thread may free it before
//! the function returns: there it is a raw pointer.

#![expect(non_camel_case_types, reason = "types have the names that C sees")]

mod acquire;
mod bell;
mod boundary;
mod callbacks;
mod cancel;
mod cell;
mod claim;
mod client;
mod credentials;
mod election;
mod entry;
mod events;
mod exit;
mod latch;
mod lease;
mod listeners;
mod logs;
mod metrics;
mod operator;
mod options;
mod pool;
mod status;
mod stripe;
mod update;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even after a panic, which has already been reported as `Internal`.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
