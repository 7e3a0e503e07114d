//! What happens as time passes: renewal rounds, lapses and timers.

use rustc_hash::FxHashSet;

use super::calls::Purpose;
use super::claims::{Claim, Phase};
use super::outbox::Lane;
use super::{CallId, End, Engine, Timing};
use crate::backend::ClaimId;
use crate::host::Instant;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Call(CallId),
    Recheck(ClaimId),
    MaxHold(ClaimId),
}

impl Engine {
    /// When `tick` next has something to do.
    pub fn next_tick(&self) -> Instant {
        let timer = self.timers.first().map_or(Instant::NEVER, |(at, _)| *at);
        timer.min(self.next_round).min(self.next_lapse)
    }

    pub(super) fn tick(&mut self, now: Instant) {
        if self.next_lapse.min(self.next_round) <= now {
            self.end_lapsed(now);
        }
        if self.next_round <= now {
            self.renew_all(now);
        }
        while let Some(&(_, timer)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.timers.pop_first();
            match timer {
                Timer::Call(call) => {
                    self.set_due(call, Instant::NEVER);
                    self.on_call_due(call, now);
                }
                Timer::Recheck(id) => {
                    self.set_recheck(id, Instant::NEVER);
                    self.post(id, Lane::Urgent);
                }
                Timer::MaxHold(id) => self.abandon(id, End::MaxHold, now),
            }
        }
    }

    fn end_lapsed(&mut self, now: Instant) {
        for id in self.claim_ids(|claim| claim.lapses_at() <= now) {
            let claim = self.claim(id);
            // The loss of an earlier one may have ended this one, which now has time to leave.
            if claim.lapses_at() > now {
                continue;
            }
            if !claim.is_leaving() {
                self.abandon(id, End::Lapsed, now);
                continue;
            }
            if let Some(call) = claim.call {
                self.on_call_due(call, now);
            }
            self.forget(id);
        }
        let soonest = self.claims.values().map(Claim::lapses_at).min();
        self.next_lapse = soonest.unwrap_or(Instant::NEVER).max(now + Timing::LAPSE_STEP);
    }

    fn renew_all(&mut self, now: Instant) {
        let due = |claim: &Claim| {
            matches!(claim.phase, Phase::Queued | Phase::Granted(_)) && !claim.in_flight
        };
        for id in self.claim_ids(due) {
            self.post(id, Lane::Routine);
        }
        for id in self.claim_ids(|claim| claim.owes_downgrade && !claim.is_leaving()) {
            self.send_downgrade(id);
        }
        self.next_round =
            if self.claims.is_empty() { Instant::NEVER } else { now + self.timing.round };
        self.end_stalled_groups(now);
        self.warn_of_self_waits(now);
    }

    /// A thread that waits behind its own lease is probably deadlocked.
    fn warn_of_self_waits(&mut self, now: Instant) {
        let mut held = None;
        for (_, call) in &mut self.calls {
            let Purpose::Acquire(attempt) = &mut call.purpose else { continue };
            let request = &attempt.request;
            if attempt.warned
                || request.caller.is_none()
                || now.since(attempt.started) < self.timing.round
            {
                continue;
            }
            let held = held.get_or_insert_with(|| {
                let leases = self.claims.values().filter(|claim| !claim.holds.is_empty());
                leases
                    .map(|claim| (claim.request.caller, &claim.request.name))
                    .collect::<FxHashSet<_>>()
            });
            if held.contains(&(request.caller, &request.name)) {
                attempt.warned = true;
                tracing::warn!(
                    "waiting for {:?} behind a lease that the same thread or task acquired; \
                     to re-enter, pass that lease's owner",
                    request.name
                );
            }
        }
    }

    /// The ids of some claims, oldest first.
    pub(super) fn claim_ids(&self, select: impl Fn(&Claim) -> bool) -> Vec<ClaimId> {
        let mut ids: Vec<_> =
            self.claims.iter().filter(|(_, claim)| select(claim)).map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }

    pub(super) fn set_recheck(&mut self, id: ClaimId, at: Instant) {
        let old = std::mem::replace(&mut self.claim(id).recheck, at);
        self.move_timer(Timer::Recheck(id), old, at);
    }

    pub(super) fn move_timer(&mut self, timer: Timer, old: Instant, new: Instant) {
        if old != new && old != Instant::NEVER {
            self.timers.remove(&(old, timer));
        }
        if old != new && new != Instant::NEVER {
            self.timers.insert((new, timer));
        }
    }
}
