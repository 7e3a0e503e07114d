//! Distributed locks that are fenced, fair and self-renewing.
//!
//! ```
//! # use std::time::Duration;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> dlock_core::Result<()> {
//! let client = dlock_core::Client::connect("memory:").await?;
//! let lease = client.acquire("order:42").timeout(Duration::from_secs(5)).await?;
//! assert!(lease.token() > 0); // hand the token to the resource, so it can refuse stale writers
//! lease.release().await?;
//! # Ok(()) }
//! ```
//!
//! The futures run on any executor: each client renews its leases on a thread of its own.
//! Programs without an executor use [`blocking`].

mod acquire;
mod backend;
#[cfg(not(target_family = "wasm"))]
pub mod blocking;
#[doc(hidden)]
pub mod bridge;
mod client;
mod config;
mod engine;
mod error;
pub mod host;
mod lease;
mod operator;
#[cfg(test)]
mod properties;
mod recipes;
mod request;
mod session;
#[cfg(all(test, feature = "memory"))]
mod simulation;
mod task;

pub use acquire::{Acquire, Acquiring};
pub use client::Client;
pub use config::{Credentials, Options, Value};
pub use error::{Error, ErrorKind, Result};
pub use lease::Lease;
pub use operator::{Claim, Diagnosis, Finding, Histogram, Metrics, Page, Severity};
pub use recipes::{Cell, Election, Entry, Latch, Leader, Write, stripe};
pub use request::{AcquireOptions, Owner};
pub use session::Completion;
pub use task::Task;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even after a panic: the session that panicked has already been stopped.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As zlib computes it.
fn crc32(bytes: &[u8]) -> u32 {
    static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}
