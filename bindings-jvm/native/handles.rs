//! Tables of what Java holds handles to.
//!
//! A handle is a key that is never given out twice. Whatever threads and the collector do, a late
//! use finds nothing, and never freed memory or a stranger's value.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlock_core::{Error, ErrorKind, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Enough that a thread which is preempted inside a table rarely holds up another.
const SHARDS: usize = 64;

pub struct Table<T> {
    shards: [Mutex<FxHashMap<i64, T>>; SHARDS],
}

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self { shards: [const { Mutex::new(HashMap::with_hasher(FxBuildHasher)) }; SHARDS] }
    }

    /// Returns a new handle, which is positive.
    pub fn add(&self, value: T) -> i64 {
        static NEXT: AtomicI64 = AtomicI64::new(1);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.put_back(handle, value);
        handle
    }

    pub fn get(&self, handle: i64) -> Result<T>
    where
        T: Clone,
    {
        self.shard(handle).get(&handle).cloned().ok_or_else(stale)
    }

    pub fn take(&self, handle: i64) -> Result<T> {
        self.shard(handle).remove(&handle).ok_or_else(stale)
    }

    pub fn put_back(&self, handle: i64, value: T) {
        self.shard(handle).insert(handle, value);
    }

    fn shard(&self, handle: i64) -> MutexGuard<'_, FxHashMap<i64, T>> {
        self.shards[handle as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn stale() -> Error {
    Error::new(ErrorKind::Internal, "a bug in dlock: a handle was used after it was freed")
}
