//! Claims that have something to tell the store, and the batches made of them.
//!
//! The outbox holds ids, not requests. What to send is read off the claim when a batch is made,
//! so a retry needs no memory of its own and a stale request is never sent.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Engine;
use super::claims::Phase;
use crate::backend::{ClaimId, Held, Op, Verb};
use crate::host::Instant;
use crate::request::Request;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// A caller is waiting, or a rival is.
    Urgent,
    /// Routine renewals, which come by the thousand and must not hold up callers.
    Routine,
}

#[derive(Default)]
pub(super) struct Outbox {
    urgent: VecDeque<ClaimId>,
    routine: VecDeque<ClaimId>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.routine.is_empty()
    }

    pub fn push_query(&mut self, id: ClaimId) {
        self.urgent.push_back(id);
    }

    fn lane(&mut self, lane: Lane) -> &mut VecDeque<ClaimId> {
        match lane {
            Lane::Urgent => &mut self.urgent,
            Lane::Routine => &mut self.routine,
        }
    }
}

impl Engine {
    pub(super) fn post(&mut self, id: ClaimId, lane: Lane) {
        // Without a link there is nobody to tell, and `connected` posts every claim.
        if self.is_up()
            && let Some(claim) = self.claims.get_mut(&id)
            && claim.lane != Some(lane)
            && claim.lane != Some(Lane::Urgent)
        {
            claim.lane = Some(lane);
            self.outbox.lane(lane).push_back(id);
        }
    }

    /// Takes up to `room` operations. Neither lane can starve the other.
    pub(super) fn take_batch(&mut self, room: usize, now: Instant) -> Vec<Op> {
        let (urgent, routine) = (self.outbox.urgent.len(), self.outbox.routine.len());
        let mut batch = Vec::with_capacity(room.min(urgent + routine));
        self.fill(&mut batch, Lane::Urgent, room - routine.min(room / 2), now);
        self.fill(&mut batch, Lane::Routine, room, now);
        batch
    }

    fn fill(&mut self, batch: &mut Vec<Op>, lane: Lane, size: usize, now: Instant) {
        while batch.len() < size
            && let Some(id) = self.outbox.lane(lane).pop_front()
        {
            let Some(claim) = self.claims.get_mut(&id).filter(|claim| claim.lane == Some(lane))
            else {
                batch.extend(self.queries.get_mut(&id).map(|query| query.op(id, now)));
                continue;
            };
            let verb = match &mut claim.phase {
                Phase::Joining => {
                    let request = &claim.request;
                    Verb::Join {
                        mode: request.mode,
                        wait: !request.is_try(),
                        label: request.label.clone(),
                    }
                }
                Phase::Queued | Phase::Granted(_) => Verb::Renew,
                Phase::Leaving { sends, .. } => {
                    *sends += 1;
                    Verb::Leave
                }
            };
            claim.lane = None;
            claim.in_flight = true;
            if claim.deadline == Instant::NEVER {
                claim.deadline = now + self.timing.validity;
                self.next_lapse = self.next_lapse.min(claim.deadline);
                self.next_round = self.next_round.min(now + self.timing.round);
            }
            let Request { name, mode, label, .. } = &claim.request;
            let held = match claim.phase {
                Phase::Granted(token) => Some(Held { token, mode: *mode, label: label.clone() }),
                _ => None,
            };
            batch.push(Op { claim: id, name: Arc::clone(name), verb, sent: now, held });
        }
    }
}
