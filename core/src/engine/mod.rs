//! Claims in flight: batching, renewal, deadlines, retries and re-entry.
//!
//! The engine touches no socket and reads no clock. Every decision takes the time as an argument.
//!
//! One rule carries the safety argument. A claim's deadline is a `ttl`, less a margin, after the
//! *sending* of its last acknowledged request, and a claim whose deadline passes is abandoned for
//! good: a lease is lost, and a waiter queues again under a new id. So whatever is heard about a
//! claim before its deadline, however late or repeated, is about a claim that has never lapsed.

#![forbid(unsafe_code)]

mod acquiring;
mod asking;
mod calls;
mod claims;
mod dialer;
pub(crate) mod driver;
mod hold;
mod holding;
mod outbox;
mod replies;
#[cfg(test)]
mod tests;
mod timing;
mod upkeep;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Waker;

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

use self::asking::Query;
use self::calls::Call;
pub(crate) use self::calls::{CallId, Outcome};
use self::claims::Claim;
pub(crate) use self::dialer::Dialer;
pub(crate) use self::hold::{End, Group, Hold};
use self::outbox::Outbox;
pub(crate) use self::timing::Timing;
use self::upkeep::Timer;
use crate::backend::{ClaimId, Lacks};
use crate::host::Instant;
use crate::{Error, Metrics, Owner};

pub(crate) struct Engine {
    timing: Timing,
    /// The store's name, for messages.
    store: String,
    lacks: Lacks,
    claims: FxHashMap<ClaimId, Claim>,
    last_claim: ClaimId,
    /// Each owner's claims on each name, for re-entry. Permits are left out.
    owned: FxHashMap<(Owner, Arc<str>), SmallVec<ClaimId, 2>>,
    queries: FxHashMap<ClaimId, Query>,
    /// The queries that finish a hand-over to a crowd. Like releases, they outlast `close`.
    settling: Vec<ClaimId>,
    /// The calls that wait for a change under each name.
    listeners: BTreeSet<(Arc<str>, CallId)>,
    calls: Slab<Call>,
    /// The calls that wait for `close` to finish.
    closing: Vec<CallId>,
    outbox: Outbox,
    timers: BTreeSet<(Instant, Timer)>,
    next_round: Instant,
    /// No claim's deadline is earlier than this.
    next_lapse: Instant,
    link: LinkState,
    /// Until then the store is starting, and `connect` waits.
    ready_at: Instant,
    /// Why new calls are refused.
    stopped: Option<Error>,
    /// No handle is left that could make new calls.
    retired: bool,
    /// A release may start later than the clock says, so only the store knows if it was in time.
    pub clock_lags: bool,
    pub metrics: Metrics,
    /// To be woken once the engine is unlocked.
    pub wakers: Wakers,
}

pub(crate) type Wakers = SmallVec<Waker, 2>;

enum LinkState {
    /// Never connected; perhaps with the last attempt's failure.
    Fresh(Option<Error>),
    Up,
    Down(Error),
}

impl Engine {
    pub fn new(timing: Timing, store: String, lacks: Lacks) -> Self {
        Self {
            timing,
            store,
            lacks,
            claims: FxHashMap::default(),
            last_claim: 0,
            owned: FxHashMap::default(),
            queries: FxHashMap::default(),
            settling: Vec::new(),
            listeners: BTreeSet::new(),
            calls: Slab::new(),
            closing: Vec::new(),
            outbox: Outbox::default(),
            timers: BTreeSet::new(),
            next_round: Instant::NEVER,
            next_lapse: Instant::NEVER,
            link: LinkState::Fresh(None),
            ready_at: Instant(0),
            stopped: None,
            retired: false,
            clock_lags: false,
            metrics: Metrics::default(),
            wakers: Wakers::new(),
        }
    }

    /// Lets the engine finish once its last claim has gone.
    pub fn retire(&mut self) {
        self.retired = true;
    }

    /// Whether there is anything to say to the store, now or later.
    pub fn wants_link(&self) -> bool {
        self.owes_the_store() || (self.stopped.is_none() && !self.calls.is_empty())
    }

    fn owes_the_store(&self) -> bool {
        !self.claims.is_empty() || !self.settling.is_empty()
    }

    pub fn is_finished(&self) -> bool {
        (self.retired || self.stopped.is_some()) && !self.wants_link()
    }

    pub fn has_ops(&self) -> bool {
        !self.outbox.is_empty()
    }

    fn is_awaited(&self) -> bool {
        !self.calls.is_empty() || !self.settling.is_empty() || self.has_ops() || self.is_finished()
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    pub fn has_connected(&self) -> bool {
        !matches!(self.link, LinkState::Fresh(_))
    }

    fn is_up(&self) -> bool {
        matches!(self.link, LinkState::Up)
    }

    /// The error for a call that has waited in vain for the store.
    pub fn unreachable(&self) -> Error {
        match &self.link {
            LinkState::Fresh(Some(cause)) | LinkState::Down(cause) => cause.clone(),
            _ => Error::unavailable(format!("{} did not answer in time", self.store)),
        }
    }
}
