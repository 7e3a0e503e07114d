//! What a read of a cell gives.

use std::ffi::c_char;
use std::ptr::{null, null_mut};
use std::time::UNIX_EPOCH;

use dlock_core::Entry;
use dlock_core::bridge::Outcome;

use crate::boundary::into_handle;

/// A cell's value at one version. NULL stands for no value.
pub struct dlock_entry {
    /// Its value has a NUL appended.
    core: Entry,
}

impl dlock_entry {
    pub fn of(outcome: Outcome) -> Option<Self> {
        let Outcome::Entry(mut core) = outcome else { return None };
        core.value.push(0);
        Some(Self { core })
    }

    pub fn hand_out(outcome: Outcome) -> *mut Self {
        Self::of(outcome).map_or(null_mut(), into_handle)
    }
}

/// The value's bytes, and then a NUL that its size does not count, so that text is a C string. They
/// last as long as `entry`. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_entry_value(entry: Option<&dlock_entry>) -> *const c_char {
    entry.map_or(null(), |entry| entry.core.value.as_ptr().cast())
}

/// How many bytes the value has. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_entry_size(entry: Option<&dlock_entry>) -> usize {
    entry.map_or(0, |entry| entry.core.value.len() - 1)
}

/// Positive, below 2^53, and above all the cell's earlier versions, even across a delete. 0 for
/// NULL, which is also how a condition or a wait says "no value".
#[unsafe(no_mangle)]
pub extern "C" fn dlock_entry_version(entry: Option<&dlock_entry>) -> u64 {
    entry.map_or(0, |entry| entry.core.version)
}

/// When the value was written, since 1970 on the store's clock. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_entry_written_ms(entry: Option<&dlock_entry>) -> i64 {
    let since = entry.and_then(|entry| entry.core.written.duration_since(UNIX_EPOCH).ok());
    since.map_or(0, |since| since.as_millis() as i64)
}

/// Frees the entry.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_entry_free(entry: Option<Box<dlock_entry>>) {
    drop(entry);
}
