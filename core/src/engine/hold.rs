//! One caller's hold on a granted claim: the part of a lease that is read without the engine.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use crate::backend::ClaimId;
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
}

const ENDS: [End; 7] = [
    End::Released,
    End::Lapsed,
    End::MaxHold,
    End::Gone,
    End::Closed,
    End::Panicked,
    End::Inherited,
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
        };
        Error::new(ErrorKind::LockLost, format!("the lock {name:?} is not held: {why}"))
    }
}

pub(crate) struct Hold {
    pub name: Arc<str>,
    pub token: u64,
    pub owner: Owner,
    pub(super) claim: ClaimId,
    /// When `max_hold` runs out.
    pub(super) limit: Instant,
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
        let limit = request.max_hold.map_or(Instant::NEVER, |max_hold| now + max_hold);
        Self {
            name: Arc::clone(&request.name),
            token,
            owner: request.owner,
            claim,
            limit,
            state: AtomicU64::new(deadline.min(limit).0),
            watchers: Mutex::default(),
        }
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
            .fetch_update(SeqCst, SeqCst, update)
            .err()
            .and_then(End::decode)
            .map_or(Ok(()), Err)
    }

    /// Has `waker` woken when the hold ends, or returns the end if it has come.
    pub fn watch(&self, waker: &Waker, now: Instant) -> Option<End> {
        let mut watchers = lock(&self.watchers);
        let end = self.remaining(now).err();
        if end.is_none() && !watchers.iter().any(|known| known.will_wake(waker)) {
            watchers.push(waker.clone());
        }
        end
    }
}
