//! An acquire, from its start to its lease or its timeout.

use std::sync::Arc;

use humantime::format_duration;
use smallvec::SmallVec;

use super::calls::{Outcome, Purpose};
use super::claims::Phase;
use super::outbox::Lane;
use super::upkeep::Timer;
use super::{CallId, End, Engine, Hold, Timing};
use crate::backend::{Blocker, ClaimId, Mode};
use crate::host::Instant;
use crate::request::Request;
use crate::{Error, Result};

pub(super) struct Attempt {
    pub request: Request,
    pub started: Instant,
    /// The claim that now stands for the call. It changes when the caller has to queue again.
    pub claim: ClaimId,
    /// When the caller was last woken to collect a grant.
    pub offered: Instant,
    pub warned: bool,
}

impl Attempt {
    pub fn timeout_at(&self) -> Instant {
        self.request.timeout.map_or(Instant::NEVER, |timeout| self.started + timeout)
    }

    pub fn timed_out(&self, blocker: Option<&Blocker>) -> Error {
        let Request { name, timeout, .. } = &self.request;
        let waited = match timeout.filter(|timeout| !timeout.is_zero()) {
            // The caller of a multi-lock gave the timeout for all its names.
            Some(_) if self.request.part_of.is_some() => "was still busy".to_owned(),
            Some(timeout) => format!("was still busy after {}", format_duration(timeout)),
            None => "is busy".to_owned(),
        };
        let blocker =
            blocker.map_or_else(|| "held by another claim".to_owned(), Blocker::to_string);
        Error::timeout(format!("the lock {name:?} {waited}: {blocker}"))
    }
}

impl Engine {
    pub fn acquire(&mut self, request: Request, now: Instant) -> Result<CallId> {
        self.check_open()?;
        let group = request.part_of.clone().map(|group| (group, false));
        let attempt = Attempt { request, started: now, claim: 0, offered: now, warned: false };
        let call = self.add_call(Purpose::Acquire(attempt), Instant::NEVER);
        self.calls[call].group = group;
        self.begin(call, now);
        Ok(call)
    }

    pub(super) fn attempt(&mut self, call: CallId) -> &mut Attempt {
        match &mut self.calls[call].purpose {
            Purpose::Acquire(attempt) | Purpose::Withdraw(attempt) => attempt,
            _ => unreachable!("only an acquire waits for a grant"),
        }
    }

    /// Serves a call that has no claim: by re-entry, or with a new claim.
    pub(super) fn begin(&mut self, call: CallId, now: Instant) {
        let request = self.attempt(call).request.clone();
        if let Some(id) = self.lease_of(&request, now) {
            let outcome =
                if request.mode == Mode::Exclusive && self.claim(id).request.mode == Mode::Shared {
                    let name = &request.name;
                    Err(Error::invalid(format!(
                        "cannot upgrade {name:?} from shared to exclusive; release it first"
                    )))
                } else {
                    Ok(Outcome::Held(self.add_hold(id, &request, now)))
                };
            return self.finish(call, outcome);
        }
        self.attempt(call).claim = self.add_claim(request, call, now);
        let due = self.give_up_at(call);
        self.set_due(call, due);
    }

    /// The owner's claims on the name, which a permit never has.
    fn siblings(&self, request: &Request) -> SmallVec<ClaimId, 2> {
        if matches!(request.mode, Mode::Permit(_)) {
            return SmallVec::new();
        }
        self.owned.get(&(request.owner, Arc::clone(&request.name))).cloned().unwrap_or_default()
    }

    fn lease_of(&self, request: &Request, now: Instant) -> Option<ClaimId> {
        self.siblings(request).into_iter().find(|id| {
            let holds = &self.claims[id].holds;
            !holds.is_empty() && holds.iter().all(|hold| hold.remaining(now).is_ok())
        })
    }

    pub(super) fn add_hold(&mut self, id: ClaimId, request: &Request, now: Instant) -> Arc<Hold> {
        let claim = self.claim(id);
        let Phase::Granted(token) = claim.phase else {
            unreachable!("only a granted claim is held")
        };
        let hold = Arc::new(Hold::new(request, id, token, claim.deadline, now));
        claim.holds.push(Arc::clone(&hold));
        request.part_of.iter().for_each(|group| group.add(&hold));
        self.move_timer(Timer::MaxHold(id), Instant::NEVER, hold.limit);
        hold
    }

    /// Wakes the caller of a granted claim, unless it is already on its way.
    pub(super) fn offer(&mut self, call: CallId, now: Instant) {
        if self.calls[call].waker.is_none() {
            return;
        }
        self.wake(call);
        let attempt = self.attempt(call);
        attempt.offered = now;
        if attempt.request.max_hold.is_some() {
            let due = self.give_up_at(call);
            self.set_due(call, due);
        }
    }

    /// Moves an acquire to another of its stages.
    fn restage(&mut self, call: CallId, stage: fn(Attempt) -> Purpose) {
        let purpose = &mut self.calls[call].purpose;
        *purpose = match std::mem::replace(purpose, Purpose::Close) {
            Purpose::Acquire(attempt) | Purpose::Missed(attempt) => stage(attempt),
            other => other,
        };
    }

    /// Turns a grant into a hold. This runs when the caller collects it, not when the store grants
    /// it, so that a caller who was slow to look never gets a dead lease.
    pub(super) fn collect_grant(&mut self, call: CallId, now: Instant) {
        let id = match &mut self.calls[call].purpose {
            Purpose::Acquire(attempt) => attempt.claim,
            Purpose::Missed(attempt) => {
                if attempt.request.is_try() {
                    attempt.started = now;
                }
                self.restage(call, Purpose::Acquire);
                return self.begin(call, now);
            }
            _ => return,
        };
        let claim = &self.claims[&id];
        if !matches!(claim.phase, Phase::Granted(_)) {
            return;
        }
        if claim.deadline <= now {
            return self.abandon(id, End::Lapsed, now);
        }
        if claim.deadline <= now + self.timing.least_left {
            return self.post(id, Lane::Urgent);
        }
        let request = claim.request.clone();
        let claim = self.claim(id);
        (claim.call, claim.held_since) = (None, Some(now));
        let waited = now.since(self.attempt(call).started);
        self.metrics.grants += 1;
        self.metrics.wait.record(waited);
        let hold = self.add_hold(id, &request, now);
        self.finish(call, Ok(Outcome::Held(hold)));
        // The owner's other waits on this name would now wait for the owner itself.
        for other in self.siblings(&request) {
            if self.claims.get(&other).is_some_and(|claim| claim.call.is_some()) {
                self.abandon(other, End::Released, now);
            }
        }
    }

    /// When a call stops waiting, as things stand.
    pub(super) fn give_up_at(&mut self, call: CallId) -> Instant {
        let (patience, fresh) = (self.timing.patience, !self.has_connected());
        let (away, attempt) = (self.calls[call].waker.is_none(), self.attempt(call));
        let (id, offered, impatient) = (attempt.claim, attempt.offered, attempt.started + patience);
        let timeout = if attempt.request.is_try() { impatient } else { attempt.timeout_at() };
        let claim = self.claim(id);
        if away && matches!(claim.phase, Phase::Granted(_)) {
            let limit = claim.request.max_hold.map_or(timeout, |most| timeout.min(offered + most));
            return limit.max(offered + Timing::GRACE);
        }
        if claim.request.is_try() {
            return timeout;
        }
        // However short the timeout, the store gets a chance to say that the lock is free.
        let due = if claim.phase == Phase::Joining {
            timeout.max(claim.made + Timing::GRACE)
        } else {
            timeout
        };
        // A wait rides out an outage, but the first use of a client is also its `connect`.
        if fresh { due.min(impatient) } else { due }
    }

    pub(super) fn on_acquire_due(&mut self, call: CallId, now: Instant) {
        let due = self.give_up_at(call);
        if now < due {
            return self.set_due(call, due);
        }
        let (id, group) = (self.attempt(call).claim, self.attempt(call).request.part_of.clone());
        match self.claims[&id].phase {
            Phase::Granted(_) if self.calls[call].waker.is_none() => {
                self.leave(id, now);
                self.restage(call, Purpose::Missed);
            }
            Phase::Queued if self.is_up() => {
                self.metrics.timeouts += 1;
                self.withdraw(call, now + Timing::GRACE, now);
            }
            _ => self.fail(call, self.unreachable(), now),
        }
        self.end_group(group.as_ref(), now);
    }

    /// Takes a waiter out of its queue. The call lasts until the store names the holder, or `due`.
    pub(super) fn withdraw(&mut self, call: CallId, due: Instant, now: Instant) {
        let id = self.attempt(call).claim;
        self.leave(id, now);
        self.claim(id).call = Some(call);
        self.restage(call, Purpose::Withdraw);
        self.set_due(call, due);
    }
}
