//! The seam between the engine and a store.
//!
//! A backend carries out [`Op`]s and reports [`Event`]s. It keeps no deadlines and makes no
//! retries: when a [`Link`] breaks or falls silent, the engine opens another and asks again.

#[cfg(feature = "memory")]
pub(crate) mod grant;
#[cfg(feature = "memory")]
pub(crate) mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::fmt;
use std::sync::Arc;
use std::task::Context;
use std::time::Duration;

use url::Url;

use crate::config::Settings;
use crate::host::{BoxFuture, Host, Instant};
use crate::{Error, Result};

/// Where locks live. `Display` names it in messages, without secrets.
pub(crate) trait Store: fmt::Display + Send + Sync {
    /// Makes one attempt to connect. Dropping the future abandons the attempt.
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>>;
}

/// One client in one process, as a store knows it. It outlives any link.
pub(crate) struct Member {
    pub host: Arc<dyn Host>,
    /// With a [`ClaimId`], this names a claim among all clients.
    pub id: u128,
    pub ttl: Duration,
    pub prefix: String,
    pub identity: Identity,
}

/// A connection to a store. Batches may overlap, and be answered in any order and in parts.
pub(crate) trait Link: Send {
    /// How many operations the next batch may hold; zero while enough batches are in flight.
    fn room(&self) -> usize;

    /// Takes a batch, which holds at most one operation for each claim.
    fn send(&mut self, batch: Vec<Op>);

    /// Makes progress and appends what happened. After an error the link is dropped, and
    /// operations without a reply may or may not have taken effect.
    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()>;
}

/// A claim's number within its [`Member`]. Never reused.
pub(crate) type ClaimId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Exclusive,
    Shared,
    /// One of this many permits.
    Permit(u32),
}

/// One request about one claim. A repeat has no further effect, and each runs the grant rule.
#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub claim: ClaimId,
    pub name: Arc<str>,
    pub verb: Verb,
    /// A reply of `Granted` or `Queued` promises that the claim lives for a `ttl` from this time.
    /// A store that can promise only an earlier time moves it back.
    pub sent: Instant,
}

#[derive(Clone, Debug)]
pub(crate) enum Verb {
    /// Adds the claim to its name's queue. Unless it may `wait`, it stays only if granted at once.
    Join { mode: Mode, wait: bool, label: Option<Arc<str>> },
    /// Restarts the claim's `ttl`. Never creates it.
    Renew,
    /// Removes the claim, granted or not.
    Leave,
}

#[derive(Clone, Debug)]
pub(crate) enum Reply {
    /// The claim is a lease, with this token.
    Granted(u64),
    /// The claim waits. Something ahead of it may lapse after `recheck`. If `poll`, its grant
    /// will not be pushed.
    Queued {
        recheck: Duration,
        poll: bool,
    },
    /// The claim was not granted and is not in the queue: a refused try, or a withdrawn wait.
    Busy(Blocker),
    /// The claim was removed.
    Left,
    /// The store does not have the claim, or no longer protects it.
    Gone,
    Failed(Error),
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    Reply(Op, Reply),
    /// Another claim's departure granted this one. Its expiry is unchanged.
    Granted {
        claim: ClaimId,
        name: Arc<str>,
        token: u64,
    },
}

/// What stands in a claim's way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blocker {
    Holder {
        identity: Identity,
        label: Option<Arc<str>>,
    },
    /// Something that is not a dlock claim, in the backend's words.
    #[cfg_attr(not(feature = "redis"), expect(dead_code))]
    Foreign(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub host: String,
    pub pid: u32,
    pub language: String,
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holder { identity: Identity { host, pid, language }, label } => {
                write!(
                    f,
                    "held by pid {pid} on {} ({})",
                    host.escape_debug(),
                    language.escape_debug()
                )?;
                label.iter().try_for_each(|label| write!(f, ", label {label:?}"))
            }
            Self::Foreign(what) => f.write_str(what),
        }
    }
}

/// The error for a permit whose limit is not that of the permits now held.
fn limit_differs(name: &str, theirs: u32) -> Error {
    Error::invalid(format!(
        "the semaphore {name:?} is held with limit {theirs}; all callers must agree"
    ))
}

/// Picks the store for `url`, which takes its own options out of `settings`.
#[cfg_attr(not(feature = "redis"), expect(unused_variables))]
pub(crate) fn open(url: &Url, settings: &mut Settings) -> Result<Arc<dyn Store>> {
    match url.scheme() {
        #[cfg(feature = "memory")]
        "memory" => Ok(Arc::new(memory::Memory::new(url)?)),
        #[cfg(feature = "redis")]
        "redis" | "valkey" | "redis+unix" | "valkey+unix" | "unix" => {
            Ok(Arc::new(redis::Redis::new(url, settings)?))
        }
        scheme if is_store(scheme) => Err(Error::unsupported(format!(
            "this build of dlock does not support {scheme}: addresses"
        ))),
        // Without "//", what looks like a scheme may be a user name or worse.
        scheme if url.has_authority() => Err(Error::invalid(format!(
            "unknown scheme {scheme:?}; use redis://, valkey://, redis+unix:// or memory:"
        ))),
        _ => Err(Error::invalid(
            "the address has no known scheme; it should look like redis://localhost:6379",
        )),
    }
}

fn is_store(scheme: &str) -> bool {
    const STORES: &str = "memory redis rediss valkey valkeys redlock zk zookeeper postgres postgresql mysql mariadb sqlite";
    STORES.split(' ').any(|store| scheme.split('+').next() == Some(store))
}
