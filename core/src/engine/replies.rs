//! What the engine makes of the store's words, and of the link's coming and going.

use std::sync::Arc;

use super::calls::{Outcome, Purpose};
use super::claims::{Claim, Phase};
use super::outbox::{Lane, Outbox};
use super::{End, Engine, LinkState, Timing};
use crate::backend::{ClaimId, Event, Op, Reply, Verb};
use crate::host::Instant;
use crate::request::Request;
use crate::{AcquireOptions, Error};

impl Engine {
    /// `now` must have been read after the event arrived.
    pub(super) fn on_event(&mut self, event: Event, now: Instant) {
        if let Event::Reply(Op { claim, verb: Verb::Ask(_), .. }, reply) = event {
            return self.on_answer(claim, reply);
        }
        let (id, name, exists) = match &event {
            Event::Changed(name) => return self.on_changed(name, now),
            Event::Renewable => {
                self.next_round = now;
                return self.wake_listeners();
            }
            Event::Unsettled(name) => return self.settle(Arc::clone(name)),
            Event::Progress => return,
            Event::Granted { claim, name, .. } => (*claim, name, true),
            Event::Reply(op, reply) => {
                let joined = matches!(op.verb, Verb::Join { .. });
                (
                    op.claim,
                    &op.name,
                    joined && matches!(reply, Reply::Granted(_) | Reply::Queued { .. }),
                )
            }
        };
        let Some(claim) = self.claims.get_mut(&id) else {
            return if exists {
                self.remove_stray(id, Arc::clone(name), now)
            };
        };
        let (leaving, lapsed) = (claim.is_leaving(), claim.deadline <= now);
        match event {
            Event::Reply(Op { verb: Verb::Leave, .. }, reply) if leaving => {
                self.on_left(id, reply, now)
            }
            _ if leaving => {}
            _ if lapsed => self.abandon(id, End::Lapsed, now),
            Event::Granted { token, .. } => self.on_granted(id, token, now),
            Event::Reply(op, reply) => self.on_standing(&op, reply, now),
            Event::Changed(_) | Event::Unsettled(_) | Event::Renewable | Event::Progress => {}
        }
    }

    /// A request landed after its claim was given up, and made it anew.
    fn remove_stray(&mut self, id: ClaimId, name: Arc<str>, now: Instant) {
        let Ok(request) = Request::new(name, AcquireOptions::default()) else { return };
        self.claims.insert(id, Claim { deadline: now, ..Claim::new(request, now) });
        self.leave(id, now);
    }

    /// The reply to a join or a renewal of a live claim.
    fn on_standing(&mut self, op: &Op, reply: Reply, now: Instant) {
        let (id, validity) = (op.claim, self.timing.validity);
        let claim = self.claims.get_mut(&id).expect("the claim was just seen");
        claim.in_flight = false;
        if matches!(reply, Reply::Granted(_) | Reply::Queued { .. }) {
            // Until the first reply the deadline is a guess, and the store may promise less.
            if claim.phase == Phase::Joining || claim.deadline < op.sent + validity {
                claim.deadline = op.sent + validity;
                self.next_lapse = self.next_lapse.min(claim.deadline);
            }
            if let Err(end) = claim.holds.iter().try_for_each(|hold| hold.extend(claim.deadline)) {
                return self.abandon(id, end, now);
            }
        }
        match (reply, claim.phase, claim.call) {
            (Reply::Granted(token), ..) => self.on_granted(id, token, now),
            (Reply::Queued { .. }, Phase::Joining, Some(call)) if claim.request.is_try() => {
                self.withdraw(call, now + self.timing.patience, now);
            }
            (Reply::Queued { recheck, poll }, Phase::Joining | Phase::Queued, Some(call)) => {
                self.metrics.waits += u64::from(claim.phase == Phase::Joining);
                claim.phase = Phase::Queued;
                let pause =
                    if poll { recheck.min(Timing::poll(now.since(claim.made))) } else { recheck };
                self.set_recheck(
                    id,
                    if now + pause < self.next_round { now + pause } else { Instant::NEVER },
                );
                let due = self.give_up_at(call);
                self.set_due(call, due);
            }
            // The push of the grant overtook this reply.
            (Reply::Queued { .. }, ..) => {}
            (Reply::Busy(blocker), Phase::Joining, Some(call)) => {
                let error = self.attempt(call).timed_out(Some(&blocker));
                self.forget(id);
                self.finish(call, Err(error));
            }
            (Reply::Failed(error), phase, Some(call))
                if phase == Phase::Joining || !error.is_transient() =>
            {
                self.fail(call, error, now);
            }
            (Reply::Failed(error), ..) => {
                tracing::warn!("a renewal of {:?} failed, and will be retried: {error}", op.name);
                self.metrics.renewal_failures += 1;
                self.set_recheck(id, now + self.timing.retry);
            }
            // Or starting over would keep putting the timeout off.
            (Reply::Gone, Phase::Joining, Some(call))
                if !claim.request.is_try()
                    && self.attempt(call).timeout_at() + Timing::GRACE <= now =>
            {
                let error = self.attempt(call).timed_out(None);
                self.fail(call, error, now);
            }
            (Reply::Gone | Reply::Left | Reply::Busy(_) | Reply::Answer(_), ..) => {
                self.abandon(id, End::Gone, now)
            }
        }
    }

    fn on_granted(&mut self, id: ClaimId, token: u64, now: Instant) {
        let enough = now + self.timing.least_left;
        let claim = self.claim(id);
        // A second token means that the store lost the claim and a repeated join made it again.
        if matches!(claim.phase, Phase::Granted(known) if known != token) {
            return self.abandon(id, End::Gone, now);
        }
        // A caller who has refused the grant for having too little left would only ask again.
        let news = claim.phase != Phase::Granted(token) || claim.deadline > enough;
        claim.phase = Phase::Granted(token);
        if let Some(call) = claim.call.filter(|_| news) {
            self.offer(call, now);
        }
        self.set_recheck(id, Instant::NEVER);
    }

    fn on_left(&mut self, id: ClaimId, reply: Reply, now: Instant) {
        let (clock_lags, claim) = (self.clock_lags, self.claim(id));
        let call = claim.call;
        if let Reply::Failed(error) = reply {
            if let Some(call) = call {
                self.stop_waiting(call, error.clone(), now);
            }
            return if error.is_transient() {
                self.set_recheck(id, now + self.timing.retry)
            } else {
                self.forget(id)
            };
        }
        // A repeated or late release finds nothing even though the lease was good to the end.
        let is_first = matches!(claim.phase, Phase::Leaving { sends: 1, .. });
        let conclusive = clock_lags || (is_first && now < claim.deadline);
        let lost = (conclusive && matches!(reply, Reply::Gone))
            .then(|| End::Gone.error(&claim.request.name));
        self.forget(id);
        let Some(call) = call else { return };
        let error = match (&self.calls[call].purpose, &reply) {
            (Purpose::Withdraw(attempt), Reply::Busy(blocker)) => {
                Some(attempt.timed_out(Some(blocker)))
            }
            (Purpose::Withdraw(attempt), _) => Some(attempt.timed_out(None)),
            _ => lost,
        };
        self.finish(call, error.map_or(Ok(Outcome::Done), Err));
    }

    pub(super) fn on_connected(&mut self, ready_at: Instant) {
        self.ready_at = ready_at;
        if matches!(std::mem::replace(&mut self.link, LinkState::Up), LinkState::Down(_)) {
            tracing::info!("connected to {} again", self.store);
        }
        for call in self.call_ids() {
            if matches!(self.calls[call].purpose, Purpose::Connect) {
                self.set_due(call, ready_at);
            }
        }
        self.wake_listeners();
        // Nothing is known of what the last link carried. Ids keep the order of arrival.
        for id in self.claim_ids(|_| true) {
            self.post(id, Lane::Urgent);
        }
        let mut queries: Vec<_> = self.queries.keys().copied().collect();
        queries.sort_unstable();
        queries.into_iter().for_each(|id| self.outbox.push_query(id));
    }

    pub(super) fn on_disconnected(&mut self, cause: Error) {
        if self.wants_link() {
            tracing::warn!("reconnecting: {cause}");
        }
        self.link = LinkState::Down(cause);
        self.outbox = Outbox::default();
        // The waiters' own renewals settle a queue too, so this is not worth dialling for.
        self.settling.clear();
        self.check_closing();
        for claim in self.claims.values_mut() {
            self.metrics.renewal_failures += u64::from(claim.in_flight && !claim.holds.is_empty());
            (claim.lane, claim.in_flight) = (None, false);
        }
    }

    /// Waits, questions and `connect` outlast a transient failure. Nothing else does.
    pub(super) fn on_connect_failed(&mut self, cause: Error, now: Instant) {
        tracing::debug!("{cause}");
        for call in self.call_ids() {
            let waits = match &self.calls[call].purpose {
                Purpose::Connect | Purpose::Ask(_) | Purpose::Listen(_) => true,
                Purpose::Acquire(attempt) => !attempt.request.is_try(),
                _ => false,
            };
            if !(waits && cause.is_transient()) {
                self.stop_waiting(call, cause.clone(), now);
            }
        }
        self.link = match self.link {
            LinkState::Fresh(_) => LinkState::Fresh(Some(cause)),
            _ => LinkState::Down(cause),
        };
    }
}
