//! The seam between the engine and a store.
//!
//! A backend carries out [`Op`]s and reports [`Event`]s. It keeps no deadlines and makes no
//! retries: when a [`Link`] breaks or falls silent, the engine opens another and asks again.

mod ask;
#[cfg(any(feature = "memory", feature = "sql", feature = "zookeeper"))]
pub(crate) mod grant;
#[cfg(feature = "remote")]
mod holder;
#[cfg(feature = "memory")]
pub(crate) mod memory;
mod opening;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "zookeeper")]
mod zookeeper;

use std::fmt;
use std::sync::Arc;
use std::task::Context;
use std::time::Duration;

pub(crate) use self::ask::{Answer, Ask, Claimant, Lacks, Question, Stamp, Stored};
#[cfg(any(feature = "sql", feature = "zookeeper"))]
use self::opening::first_reachable;
pub(crate) use self::opening::open;
use crate::host::{BoxFuture, Host, Instant};
use crate::{Error, Result};

/// Where locks live. `Display` names it in messages, without secrets.
pub(crate) trait Store: fmt::Display + Send + Sync {
    /// Makes one attempt to connect. Dropping the future abandons the attempt.
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>>;

    /// The statements that make the store's tables, if it has any.
    fn schema(&self) -> Option<String> {
        None
    }

    fn lacks(&self) -> Lacks {
        Lacks::default()
    }

    /// How many leases a client can have at once, if further claims wait for one of them to end.
    fn most_leases(&self) -> Option<usize> {
        None
    }

    /// Whether an attempt to connect would break the one before it.
    fn attempts_collide(&self) -> bool {
        false
    }

    /// A store to stand for this one in a new member, if it remembers anything between links.
    fn fresh(&self) -> Option<Arc<dyn Store>> {
        None
    }
}

/// One client in one process, as a store knows it. It outlives any link.
pub(crate) struct Member {
    pub host: Arc<dyn Host>,
    /// With a [`ClaimId`], this names a claim among all clients.
    pub id: u128,
    pub ttl: Duration,
    pub connect_timeout: Duration,
    pub prefix: String,
    pub identity: Identity,
}

impl Member {
    #[cfg(feature = "remote")]
    fn stored_name(&self, name: &Arc<str>) -> Arc<str> {
        if self.prefix.is_empty() {
            Arc::clone(name)
        } else {
            [&*self.prefix, name].concat().into()
        }
    }
}

/// A connection to a store. Batches may overlap, and be answered in any order and in parts.
pub(crate) trait Link: Send {
    /// How many operations the next batch may hold; zero while enough batches are in flight.
    fn room(&self) -> usize;

    /// The `ttl` that the store has granted, if it may differ from the one asked for.
    fn ttl(&self) -> Option<Duration> {
        None
    }

    /// When a store that has only just been started will grant. `connect` waits for that.
    fn ready_at(&self) -> Instant {
        Instant(0)
    }

    /// Whether an operation needs nothing more of the link once it has been polled after `send`.
    fn is_one_step(&self) -> bool {
        false
    }

    /// Whether the link gives up on silent servers by itself, and so answers every operation.
    fn times_replies(&self) -> bool {
        false
    }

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

/// As Redis and SQL store it.
#[cfg(any(feature = "redis", feature = "sql"))]
impl Mode {
    fn number(self) -> i32 {
        match self {
            Self::Exclusive => 0,
            Self::Shared => -1,
            Self::Permit(limit) => limit as i32,
        }
    }

    fn from_number(number: i32) -> Self {
        match number {
            -1 => Self::Shared,
            1.. => Self::Permit(number as u32),
            _ => Self::Exclusive,
        }
    }
}

/// One request about one claim. A repeat has no further effect, and each runs the grant rule.
#[derive(Clone, Debug)]
pub(crate) struct Op {
    /// A question has a number from the same series.
    pub claim: ClaimId,
    pub name: Arc<str>,
    pub verb: Verb,
    /// A reply of `Granted` or `Queued` promises that the claim lives for a `ttl` from this time.
    /// A store that can promise only an earlier time moves it back.
    pub sent: Instant,
    /// With the renewal of a lease.
    #[cfg_attr(not(feature = "redis"), expect(dead_code))]
    pub held: Option<Held>,
}

impl Op {
    pub fn ask(&self) -> Option<&Ask> {
        if let Verb::Ask(question) = &self.verb { Some(&question.ask) } else { None }
    }

    /// See [`Question::doubt`].
    #[cfg(feature = "remote")]
    fn doubt(&self) {
        if let Verb::Ask(question) = &self.verb {
            question.doubt();
        }
    }
}

/// What a store that has lost a lease needs, to take it back while it grants nothing.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
pub(crate) struct Held {
    pub token: u64,
    pub mode: Mode,
    pub label: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Verb {
    /// Adds the claim to its name's queue. One that may not `wait` is refused, or else the engine
    /// withdraws it: a store's own late request could remove it after a repeat had been granted.
    Join { mode: Mode, wait: bool, label: Option<Arc<str>> },
    /// Restarts the claim's `ttl`. Never creates it.
    Renew,
    /// Removes the claim, granted or not.
    Leave,
    /// Replied to with `Answer` or `Failed`.
    Ask(Arc<Question>),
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
    /// The store does not have the claim, or no longer protects it. A caller who waits starts over.
    Gone,
    Answer(Answer),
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
    /// The cell or the holder of this name may have changed.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Changed(Arc<str>),
    /// The store stopped short of running the grant rule to its end on this name.
    #[cfg_attr(not(feature = "redis"), expect(dead_code))]
    Unsettled(Arc<str>),
    /// The store can now promise more for every claim, or pushes may have been lost: ask again.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Renewable,
    /// An operation of several round trips has made one, so the link is not silent.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Progress,
}

/// Runs `work`, which only the store's answers wake, and calls `note` each time that it goes on.
#[cfg(any(feature = "sql", feature = "zookeeper"))]
async fn with_progress<T>(work: impl Future<Output = T>, note: impl Fn()) -> T {
    let (mut work, mut started) = (std::pin::pin!(work), false);
    std::future::poll_fn(move |cx| {
        let poll = work.as_mut().poll(cx);
        if std::mem::replace(&mut started, true) && poll.is_pending() {
            note();
        }
        poll
    })
    .await
}

/// What stands in a claim's way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Blocker {
    Holder {
        identity: Identity,
        label: Option<Arc<str>>,
    },
    /// Something that is not a dlock claim, in the backend's words.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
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

pub(crate) fn bad_cursor() -> Error {
    Error::invalid("the cursor is not one that list gave")
}

/// The error for a permit whose limit is not that of the permits now held.
fn limit_differs(name: &str, theirs: u32) -> Error {
    Error::invalid(format!(
        "the semaphore {name:?} is held with limit {theirs}; all callers must agree"
    ))
}
