//! Calls that callers await, and how they end.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::acquiring::Attempt;
use super::upkeep::Timer;
use super::{End, Engine, Group, Hold};
use crate::backend::{Answer, ClaimId};
use crate::host::Instant;
use crate::{Error, Result};

pub(crate) type CallId = usize;

pub(crate) enum Outcome {
    Done,
    Held(Arc<Hold>),
    Answer(Answer),
}

pub(super) struct Call {
    pub purpose: Purpose,
    pub waker: Option<Waker>,
    /// When the call next needs a decision.
    due: Instant,
    /// The holds that are given up if its outcome is left lying, and whether a round has seen it so.
    pub group: Option<(Group, bool)>,
}

pub(super) enum Purpose {
    Connect,
    Acquire(Attempt),
    /// An acquire that has timed out, and waits to hear who holds the lock.
    Withdraw(Attempt),
    /// An acquire whose grant was given back, because its caller stayed away past its timeout or
    /// `max_hold`. It has no claim, and starts over if the caller returns.
    Missed(Attempt),
    Release(ClaimId),
    /// A release that has left only readers, and awaits this query, the downgrade.
    Share(ClaimId),
    Ask(ClaimId),
    Listen(Arc<str>),
    Close,
    Finished(Result<Outcome>),
}

impl Engine {
    pub fn connect(&mut self, now: Instant) -> Result<Option<CallId>> {
        self.check_open()?;
        let due = if self.is_up() { self.ready_at } else { now + self.timing.patience };
        Ok((now < due).then(|| self.add_call(Purpose::Connect, due)))
    }

    /// Refuses new calls, fails those that wait, and gives up every claim. With `keep_leases`,
    /// leases are left to lapse in the store instead of being released.
    pub fn close(&mut self, keep_leases: bool, now: Instant) -> Option<CallId> {
        self.stopped.get_or_insert_with(Error::closed);
        for call in self.call_ids() {
            let purpose = &self.calls[call].purpose;
            if !matches!(
                purpose,
                Purpose::Withdraw(_) | Purpose::Release(_) | Purpose::Close | Purpose::Finished(_)
            ) {
                self.fail(call, Error::closed(), now);
            }
        }
        for id in self.claim_ids(|claim| !claim.is_leaving()) {
            self.abandon(id, End::Closed, now);
            if keep_leases {
                self.forget(id);
            }
        }
        if !self.owes_the_store() {
            return None;
        }
        let call = self.add_call(Purpose::Close, now + self.timing.patience);
        self.closing.push(call);
        Some(call)
    }

    pub(super) fn check_closing(&mut self) {
        if !self.owes_the_store() {
            for call in std::mem::take(&mut self.closing) {
                self.finish(call, Ok(Outcome::Done));
            }
        }
    }

    /// After a panic no invariant can be trusted, so this only ends things. Claims lapse in the store.
    pub fn wreck(&mut self, error: &Error) {
        self.stopped = Some(error.clone());
        for hold in self.claims.drain().flat_map(|(_, claim)| claim.holds) {
            let _ = hold.end(End::Panicked, &mut self.wakers);
        }
        for (_, call) in &mut self.calls {
            call.purpose = Purpose::Finished(Err(error.clone()));
            self.wakers.extend(call.waker.take());
        }
        self.timers.clear();
        self.closing.clear();
        self.queries.clear();
        self.settling.clear();
        self.listeners.clear();
    }

    /// Collects a call's outcome, after which its id is no longer valid.
    pub fn poll_call(&mut self, id: CallId, waker: &Waker, now: Instant) -> Poll<Result<Outcome>> {
        self.calls[id].waker = None;
        self.collect_grant(id, now);
        if !matches!(self.calls[id].purpose, Purpose::Finished(_)) {
            self.calls[id].waker = Some(waker.clone());
            return Poll::Pending;
        }
        match self.calls.remove(id).purpose {
            Purpose::Finished(outcome) => Poll::Ready(outcome),
            _ => unreachable!("the call was just seen to be finished"),
        }
    }

    /// Forgets a call that nobody awaits. An acquire is undone; a release goes on.
    pub fn cancel(&mut self, id: CallId, now: Instant) {
        self.calls[id].waker = None;
        self.detach(id, now);
        self.set_due(id, Instant::NEVER);
        if let Purpose::Finished(Ok(Outcome::Held(hold))) = self.calls.remove(id).purpose {
            let _ = self.release(&hold, false, now);
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.stopped.clone().map_or(Ok(()), Err)
    }

    pub(super) fn call_ids(&self) -> Vec<CallId> {
        self.calls.iter().map(|(id, _)| id).collect()
    }

    pub(super) fn add_call(&mut self, purpose: Purpose, due: Instant) -> CallId {
        let id = self.calls.insert(Call { purpose, waker: None, due: Instant::NEVER, group: None });
        self.set_due(id, due);
        id
    }

    pub(super) fn set_due(&mut self, id: CallId, due: Instant) {
        let old = std::mem::replace(&mut self.calls[id].due, due);
        self.move_timer(Timer::Call(id), old, due);
    }

    pub(super) fn wake(&mut self, id: CallId) {
        self.wakers.extend(self.calls[id].waker.take());
    }

    /// Records the outcome of a call that no claim refers to any more.
    pub(super) fn finish(&mut self, id: CallId, outcome: Result<Outcome>) {
        self.set_due(id, Instant::NEVER);
        let purpose = &mut self.calls[id].purpose;
        // Like any release, it has not failed if the store is unreachable: it is retried.
        let is_release = matches!(purpose, Purpose::Share(_));
        *purpose = Purpose::Finished(if is_release { Ok(Outcome::Done) } else { outcome });
        self.wake(id);
    }

    pub(super) fn fail(&mut self, id: CallId, error: Error, now: Instant) {
        self.detach(id, now);
        self.finish(id, Err(error));
    }

    /// Parts a call from its claim. A claim that was waiting for the call's sake leaves.
    fn detach(&mut self, id: CallId, now: Instant) {
        match self.calls[id].purpose {
            Purpose::Acquire(Attempt { claim, .. }) => self.leave(claim, now),
            Purpose::Withdraw(Attempt { claim, .. }) | Purpose::Release(claim) => {
                self.claim(claim).call = None
            }
            Purpose::Ask(query) | Purpose::Share(query) => self.drop_query(query),
            Purpose::Listen(ref name) => drop(self.listeners.remove(&(Arc::clone(name), id))),
            Purpose::Close => self.closing.retain(|other| *other != id),
            Purpose::Connect | Purpose::Missed(_) | Purpose::Finished(_) => {}
        }
    }

    pub(super) fn on_call_due(&mut self, id: CallId, now: Instant) {
        match &self.calls[id].purpose {
            Purpose::Acquire(_) => self.on_acquire_due(id, now),
            Purpose::Connect if self.is_up() => self.finish(id, Ok(Outcome::Done)),
            _ => self.stop_waiting(id, self.unreachable(), now),
        }
    }

    /// Ends a call because the store cannot serve it. Letting go never fails for that.
    pub(super) fn stop_waiting(&mut self, id: CallId, cause: Error, now: Instant) {
        match self.calls[id].purpose {
            Purpose::Connect
            | Purpose::Acquire(_)
            | Purpose::Withdraw(_)
            | Purpose::Ask(_)
            | Purpose::Share(_) => {
                return self.fail(id, cause, now);
            }
            Purpose::Missed(_) | Purpose::Finished(_) => return,
            Purpose::Listen(_) => {}
            Purpose::Release(claim) if self.clock_lags => {
                let name = &self.claims[&claim].request.name;
                let doubt =
                    format!("the lock {name:?} may have lapsed before its release: {cause}");
                return self.fail(id, Error::new(crate::ErrorKind::LockLost, doubt), now);
            }
            Purpose::Release(claim) => {
                let name = &self.claim(claim).request.name;
                tracing::warn!(
                    "the release of {name:?} is unconfirmed; it is retried until it lapses: {cause}"
                );
            }
            Purpose::Close => {
                tracing::warn!("closed with releases unconfirmed; they lapse within a ttl: {cause}")
            }
        }
        self.detach(id, now);
        self.finish(id, Ok(Outcome::Done));
    }
}
