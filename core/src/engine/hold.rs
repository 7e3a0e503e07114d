//! One caller's hold on a granted claim: the part of a lease that is read without the engine.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::Waker;
use std::time::Duration;

use crate::backend::{ClaimId, Mode};
use crate::host::Instant;
use crate::request::Request;
use crate::{Error, ErrorKind, Owner, lock};

/// Why a hold is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Released,
    Lapsed,
    MaxHold,
    Gone,
    Closed,
    Panicked,
    Inherited,
    /// It was bound to a hold that has been lost.
    Bound,
}

const ENDS: [End; 8] = [
    End::Released,
    End::Lapsed,
    End::MaxHold,
    End::Gone,
    End::Closed,
    End::Panicked,
    End::Inherited,
    End::Bound,
];

impl End {
    /// Ends share an atomic with the deadline, as its highest values.
    fn encode(self) -> u64 {
        u64::MAX - self as u64
    }

    fn decode(state: u64) -> Option<Self> {
        ENDS.get(usize::try_from(u64::MAX - state).ok()?).copied()
    }

    /// The error to tell watchers, for whom a release is no loss.
    pub fn loss(self, name: &str) -> Option<Error> {
        (self != Self::Released).then(|| self.error(name))
    }

    pub fn error(self, name: &str) -> Error {
        let why = match self {
            Self::Released => "it has been released",
            Self::Lapsed => "no renewal was acknowledged in time",
            Self::MaxHold => "it reached its max_hold",
            Self::Gone => "the store no longer has it",
            Self::Closed => "its client was closed",
            Self::Panicked => "its client hit an internal error",
            Self::Inherited => "it belongs to the parent process",
            Self::Bound => "another name of its lease was lost",
        };
        Error::new(ErrorKind::LockLost, format!("the lock {name:?} is not held: {why}"))
    }
}

/// Holds that end together.
#[derive(Clone, Default)]
pub(crate) struct Group(Arc<Mutex<Vec<Weak<Hold>>>>);

impl Group {
    pub(super) fn add(&self, hold: &Arc<Hold>) {
        hold.group.get_or_init(|| self.clone());
        lock(&self.0).push(Arc::downgrade(hold));
    }

    pub(super) fn take(&self) -> Vec<Arc<Hold>> {
        lock(&self.0).drain(..).filter_map(|hold| hold.upgrade()).collect()
    }
}

pub(crate) struct Hold {
    pub name: Arc<str>,
    pub token: u64,
    pub owner: Owner,
    pub(super) claim: ClaimId,
    /// When `max_hold` runs out.
    pub(super) limit: Instant,
    pub(super) group: OnceLock<Group>,
    /// Whether its caller only reads, whatever the claim's mode.
    shared: AtomicBool,
    /// The deadline, or an [`End`]. Once an end, it never changes.
    state: AtomicU64,
    watchers: Mutex<Vec<Waker>>,
}

impl Hold {
    pub(super) fn new(
        request: &Request,
        claim: ClaimId,
        token: u64,
        deadline: Instant,
        now: Instant,
    ) -> Self {
        let max_hold = request.max_hold.filter(|_| request.part_of.is_none());
        let limit = max_hold.map_or(Instant::NEVER, |max_hold| now + max_hold);
        Self {
            name: Arc::clone(&request.name),
            token,
            owner: request.owner,
            claim,
            limit,
            group: OnceLock::new(),
            shared: AtomicBool::new(request.mode == Mode::Shared),
            state: AtomicU64::new(deadline.min(limit).0),
            watchers: Mutex::default(),
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.shared.load(SeqCst)
    }

    pub(super) fn share(&self) {
        self.shared.store(true, SeqCst);
    }

    /// The validity left. A deadline that is seen to have passed is recorded as the end, so that
    /// a renewal being processed on another thread cannot bring the lease back.
    pub fn remaining(&self, now: Instant) -> Result<Duration, End> {
        loop {
            let state = self.state.load(SeqCst);
            if let Some(end) = End::decode(state) {
                return Err(end);
            }
            if now.0 < state {
                return Ok(Instant(state).since(now));
            }
            let end = if state == self.limit.0 { End::MaxHold } else { End::Lapsed };
            let _ = self.state.compare_exchange(state, end.encode(), SeqCst, SeqCst);
        }
    }

    /// Moves the deadline, unless the hold is over.
    pub(super) fn extend(&self, deadline: Instant) -> Result<(), End> {
        self.replace(deadline.min(self.limit).0)
    }

    /// Ends the hold and collects its watchers. The error is the end that came first.
    pub(super) fn end(&self, end: End, wakers: &mut impl Extend<Waker>) -> Result<(), End> {
        let result = self.replace(end.encode());
        wakers.extend(std::mem::take(&mut *lock(&self.watchers)));
        result
    }

    fn replace(&self, new: u64) -> Result<(), End> {
        let update = |state| End::decode(state).is_none().then_some(new);
        self.state
            .try_update(SeqCst, SeqCst, update)
            .err()
            .and_then(End::decode)
            .map_or(Ok(()), Err)
    }

    /// Has `waker` woken when the hold ends, unless it has.
    pub fn watch(&self, waker: &Waker, now: Instant) {
        let mut watchers = lock(&self.watchers);
        if self.remaining(now).is_ok() && !watchers.iter().any(|known| known.will_wake(waker)) {
            watchers.push(waker.clone());
        }
    }
}
