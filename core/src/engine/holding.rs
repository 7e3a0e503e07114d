//! What a holder can do with its holds: bind them into one lease, downgrade them, release them.

use std::sync::Arc;
use std::time::Duration;

use super::calls::Purpose;
use super::upkeep::Timer;
use super::{CallId, End, Engine, Group, Hold};
use crate::backend::{Ask, ClaimId, Mode, Question};
use crate::host::Instant;
use crate::request::Request;
use crate::{Error, Result};

impl Engine {
    /// Ends a hold at its caller's wish. Returns a call if the store's answer is to be awaited.
    pub fn release(
        &mut self,
        hold: &Arc<Hold>,
        wait: bool,
        now: Instant,
    ) -> Result<Option<CallId>> {
        let id = hold.claim;
        let ended = hold.remaining(now).and_then(|_| hold.end(End::Released, &mut self.wakers));
        if let Err(end) = ended {
            let has_hold = |holds: &[Arc<Hold>]| holds.iter().any(|it| Arc::ptr_eq(it, hold));
            if self.claims.get(&id).is_some_and(|claim| has_hold(&claim.holds)) {
                self.abandon(id, end, now);
            }
            return Err(end.error(&hold.name));
        }
        let Some(purpose) = self.remove_hold(hold, now).filter(|_| wait) else { return Ok(None) };
        let call = self.add_call(purpose, now + self.timing.patience);
        match self.calls[call].purpose {
            Purpose::Share(query) => {
                self.queries.get_mut(&query).expect("just sent").call = Some(call)
            }
            _ => self.claim(id).call = Some(call),
        }
        Ok(Some(call))
    }

    /// Parts a hold that has ended from its claim. Returns what can be awaited of the store.
    fn remove_hold(&mut self, hold: &Arc<Hold>, now: Instant) -> Option<Purpose> {
        let id = hold.claim;
        let holds = &mut self.claim(id).holds;
        holds.retain(|other| !Arc::ptr_eq(other, hold));
        let (last, shares_limit) =
            (holds.is_empty(), holds.iter().any(|other| other.limit == hold.limit));
        if hold.limit != Instant::NEVER && !shares_limit {
            self.timers.remove(&(hold.limit, Timer::MaxHold(id)));
        }
        if last {
            self.leave(id, now);
            return Some(Purpose::Release(id));
        }
        let shares = !hold.is_shared() && self.lacks.downgrade.is_none() && self.turn_shared(id);
        shares.then(|| Purpose::Share(self.send_downgrade(id)))
    }

    /// Makes a hold a reader's. The claim follows once its owner has no other kind.
    pub fn downgrade(&mut self, hold: &Arc<Hold>, now: Instant) -> Result<Option<CallId>> {
        hold.remaining(now).map_err(|end| end.error(&hold.name))?;
        let (id, name) = (hold.claim, Arc::clone(&hold.name));
        if matches!(self.claim(id).request.mode, Mode::Permit(_)) {
            return Err(Error::invalid(format!("a permit of {name:?} cannot be downgraded")));
        }
        self.check_served(&Ask::Downgrade(id))?;
        hold.share();
        let ask = self.turn_shared(id).then(|| Question::new(Ask::Downgrade(id)));
        ask.map(|question| self.ask(name, question, now)).transpose()
    }

    pub(super) fn send_downgrade(&mut self, id: ClaimId) -> ClaimId {
        let claim = self.claim(id);
        claim.owes_downgrade = false;
        let name = Arc::clone(&claim.request.name);
        self.add_query(name, Question::new(Ask::Downgrade(id)), None)
    }

    fn turn_shared(&mut self, id: ClaimId) -> bool {
        let claim = self.claim(id);
        let only_readers = claim.holds.iter().all(|hold| hold.is_shared());
        if only_readers {
            claim.request.mode = Mode::Shared;
        }
        only_readers
    }

    /// Enters each of `holds` again, with holds that are lost together and whose `max_hold` starts
    /// now. `None` if one has been lost already.
    pub fn bind<'a>(
        &mut self,
        holds: impl Iterator<Item = &'a Arc<Hold>> + Clone,
        max_hold: Option<Duration>,
        now: Instant,
    ) -> Option<Vec<Arc<Hold>>> {
        holds.clone().try_for_each(|hold| hold.remaining(now).map(drop)).ok()?;
        let group = Group::default();
        let enter = |hold: &Arc<Hold>| {
            let mode = if hold.is_shared() { Mode::Shared } else { Mode::Exclusive };
            let request =
                Request { mode, max_hold, part_of: None, ..self.claim(hold.claim).request.clone() };
            let bound = self.add_hold(hold.claim, &request, now);
            group.add(&bound);
            bound
        };
        Some(holds.map(enter).collect())
    }

    /// Gives up the groups whose callers have not come for a refusal in a whole round.
    pub(super) fn end_stalled_groups(&mut self, now: Instant) {
        let mut stalled = Vec::new();
        for (_, call) in &mut self.calls {
            if let (Purpose::Finished(_), Some((group, was_seen))) =
                (&call.purpose, &mut call.group)
                && std::mem::replace(was_seen, true)
            {
                stalled.push(group.clone());
            }
        }
        stalled.iter().for_each(|group| self.end_group(Some(group), now));
    }

    /// Gives up what is left of a group.
    pub(super) fn end_group(&mut self, group: Option<&Group>, now: Instant) {
        for hold in group.iter().flat_map(|group| group.take()) {
            if hold.end(End::Bound, &mut self.wakers).is_ok() {
                self.remove_hold(&hold, now);
            }
        }
    }
}
