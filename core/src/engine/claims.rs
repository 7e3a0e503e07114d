//! A claim's life in the client: made, granted, and then released or lost.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use smallvec::SmallVec;

use super::outbox::Lane;
use super::upkeep::Timer;
use super::{CallId, End, Engine, Hold};
use crate::backend::{ClaimId, Mode};
use crate::host::Instant;
use crate::request::Request;

pub(super) struct Claim {
    pub request: Request,
    pub phase: Phase,
    pub made: Instant,
    pub held_since: Option<Instant>,
    /// Until when the store surely keeps the claim; `NEVER` until it is first sent.
    pub deadline: Instant,
    /// The call that awaits the claim's grant or its departure.
    pub call: Option<CallId>,
    /// One for each entry by the owner. A grant that its caller has yet to collect has none.
    pub holds: SmallVec<Arc<Hold>, 1>,
    pub lane: Option<Lane>,
    pub in_flight: bool,
    /// Its downgrade has failed, and is to be sent again with the next round.
    pub owes_downgrade: bool,
    /// When to ask the store again, ahead of the next round.
    pub recheck: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// The store has not yet acknowledged the claim.
    Joining,
    Queued,
    Granted(u64),
    /// To be removed from the store, which will have dropped it anyway by `give_up`.
    Leaving {
        sends: u32,
        give_up: Instant,
    },
}

impl Claim {
    pub fn new(request: Request, now: Instant) -> Self {
        Self {
            request,
            phase: Phase::Joining,
            made: now,
            held_since: None,
            deadline: Instant::NEVER,
            call: None,
            holds: SmallVec::new(),
            lane: None,
            in_flight: false,
            owes_downgrade: false,
            recheck: Instant::NEVER,
        }
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.phase, Phase::Leaving { .. })
    }

    pub fn lapses_at(&self) -> Instant {
        match self.phase {
            Phase::Leaving { give_up, .. } => give_up,
            _ => self.deadline,
        }
    }
}

impl Engine {
    pub(super) fn claim(&mut self, id: ClaimId) -> &mut Claim {
        self.claims.get_mut(&id).expect("a claim outlives the references to it")
    }

    pub(super) fn add_claim(&mut self, request: Request, call: CallId, now: Instant) -> ClaimId {
        self.last_claim += 1;
        let id = self.last_claim;
        if !matches!(request.mode, Mode::Permit(_)) {
            self.owned.entry((request.owner, Arc::clone(&request.name))).or_default().push(id);
        }
        self.claims.insert(id, Claim { call: Some(call), ..Claim::new(request, now) });
        self.post(id, Lane::Urgent);
        id
    }

    /// Gives up a claim that can no longer be trusted. Holders are told before the store is, and a
    /// caller that still waits starts over.
    pub(super) fn abandon(&mut self, id: ClaimId, end: End, now: Instant) {
        let claim = self.claim(id);
        let (holds, call) = (std::mem::take(&mut claim.holds), claim.call.take());
        for hold in &holds {
            let _ = hold.end(end, &mut self.wakers);
            self.timers.remove(&(hold.limit, Timer::MaxHold(id)));
        }
        if let Some(hold) = holds.first().filter(|_| end != End::Closed) {
            tracing::warn!("{}", end.error(&hold.name));
            self.metrics.losses += 1;
        }
        self.leave(id, now);
        if !holds.is_empty() && end == End::Gone && self.claim(id).request.lapses_when_lost {
            self.forget(id);
        }
        // A client that closes ends every claim itself, and may have to leave them to lapse.
        for hold in holds.iter().filter(|_| end != End::Closed) {
            self.end_group(hold.group.get(), now);
        }
        if let Some(call) = call {
            self.begin(call, now);
        }
    }

    /// Starts taking a claim out of the store, or drops it if the store never heard of it.
    pub(super) fn leave(&mut self, id: ClaimId, now: Instant) {
        if self.claim(id).deadline == Instant::NEVER {
            return self.forget(id);
        }
        if let Some(since) = self.claim(id).held_since.take() {
            self.metrics.hold.record(now.since(since));
        }
        self.disown(id);
        let give_up = now + self.timing.ttl;
        self.next_lapse = self.next_lapse.min(give_up);
        let claim = self.claim(id);
        claim.phase = Phase::Leaving { sends: 0, give_up };
        claim.call = None;
        self.post(id, Lane::Urgent);
    }

    /// Drops a claim that the store does not have.
    pub(super) fn forget(&mut self, id: ClaimId) {
        self.disown(id);
        self.claims.remove(&id);
        self.check_closing();
    }

    /// Takes a claim out of the running: no more re-entry, and no more rechecks.
    fn disown(&mut self, id: ClaimId) {
        self.set_recheck(id, Instant::NEVER);
        let claim = self.claim(id);
        if claim.is_leaving() {
            return;
        }
        let key = (claim.request.owner, Arc::clone(&claim.request.name));
        if let Entry::Occupied(mut entry) = self.owned.entry(key) {
            entry.get_mut().retain(|other| *other != id);
            if entry.get().is_empty() {
                entry.remove();
            }
        }
    }
}
