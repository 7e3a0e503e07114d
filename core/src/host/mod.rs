//! What the engine needs from its surroundings: a clock, timers, a task, randomness and streams.
//!
//! Native targets have a host built in. Any other target supplies its own to
//! [`Client::with_host`](crate::Client::with_host).

#[cfg(not(target_family = "wasm"))]
pub(crate) mod native;
mod timers;
mod tls;
#[cfg(target_family = "wasm")]
pub(crate) mod unforked;

use std::any::Any;
use std::ops::Add;
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};

#[cfg(not(target_family = "wasm"))]
pub(crate) use self::native::fork;
pub(crate) use self::timers::*;
pub use self::tls::{Tls, TlsCheck, TlsFiles};
#[cfg(target_family = "wasm")]
pub(crate) use self::unforked as fork;

/// A future that a host or a store hands over.
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The surroundings of one client in one process.
pub trait Host: Any + Send + Sync {
    /// Reads a monotonic clock that keeps counting while the machine is suspended.
    fn now(&self) -> Instant;

    /// Whether the clock stands still while code runs, so that a reading may be old.
    fn clock_lags(&self) -> bool {
        false
    }

    /// The milliseconds since 1970. No lease depends on it: it only dates what is shown.
    fn date(&self) -> u64;

    /// Completes at `deadline`.
    fn sleep_until(&self, deadline: Instant) -> BoxFuture<()>;

    /// Runs the client's one task until it ends.
    fn spawn(&self, task: BoxFuture<()>) -> io::Result<()>;

    /// Runs a user's callback where it cannot hold up the task.
    fn defer(&self, callback: Box<dyn FnOnce() + Send>);

    /// Opens a byte stream. A failure is retried, unless it wraps an [`Error`](crate::Error).
    fn connect(&self, endpoint: &Endpoint) -> BoxFuture<io::Result<Box<dyn Stream>>>;

    /// Like `connect`, with TLS.
    fn connect_tls(&self, _: &Endpoint, _: Tls) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        Box::pin(async { Err(io::Error::other(crate::Error::unsupported("this host has no TLS"))) })
    }

    /// Bits that no other client will draw.
    fn random(&self) -> u128;

    /// The machine's name and the process's id, which rivals see beside a holder.
    fn identity(&self) -> (String, u32);

    /// Somebody awaits the task's progress. For hosts that do not always run it.
    fn summon(&self) {}

    /// Whether this process is a fork of the one that made the host.
    fn is_inherited(&self) -> bool {
        false
    }
}

/// A connection's bytes.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// A host name or IP address, and a port.
    Tcp(String, u16),
    /// A Unix socket.
    Unix(PathBuf),
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{path:?}"),
        }
    }
}

/// A reading of the host's clock, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(pub u64);

impl Instant {
    /// Later than every reading.
    pub const NEVER: Self = Self(u64::MAX);

    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}
