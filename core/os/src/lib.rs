//! Sockets and fork handling. This is private to `dlock-core` and its shims, and may change.

pub mod fork;
pub mod net;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Whether `async-io` and `async-net` are dlock's stand-ins, which work in a forked child.
pub const SHIMMED: bool = cfg!(feature = "shimmed");

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
