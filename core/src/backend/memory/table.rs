//! Queues in memory: the reference for what a store does with each operation.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::cells::Cells;
use crate::backend::{
    Answer, Ask, Blocker, ClaimId, Claimant, Event, Member, Mode, Op, Reply, Verb, grant,
    limit_differs,
};
use crate::host::Instant;

#[derive(Default)]
pub(crate) struct Table {
    queues: HashMap<String, VecDeque<Claim>>,
    last_token: u64,
    cells: Cells,
    /// The number of names at which those that nobody touches again are next swept.
    sweep_at: usize,
}

struct Claim {
    member: Arc<Member>,
    id: ClaimId,
    name: Arc<str>,
    mode: Mode,
    label: Option<Arc<str>>,
    joined: Instant,
    expiry: Instant,
    token: Option<u64>,
    revoked: bool,
}

impl Claim {
    fn who(&self) -> Blocker {
        Blocker::Holder { identity: self.member.identity.clone(), label: self.label.clone() }
    }
}

/// Grants to push, each with the id of the member that awaits it.
pub(crate) type Pushes = Vec<(u128, Event)>;

impl Table {
    pub fn apply(
        &mut self,
        member: &Arc<Member>,
        op: &Op,
        now: Instant,
        pushes: &mut Pushes,
    ) -> Reply {
        let key = format!("{}{}", member.prefix, op.name);
        match op.ask() {
            Some(Ask::Read { .. }) => {
                return Reply::Answer(Answer::Cell {
                    cell: self.cells.read(&key, now),
                    watched: false,
                });
            }
            Some(Ask::Swap { stamp, data }) => {
                let time = (now, member.host.date());
                return Reply::Answer(self.cells.swap(key, *stamp, data.clone(), time));
            }
            Some(Ask::List { .. }) => {
                let is_live = |claims: &VecDeque<Claim>| claims.iter().any(|it| it.expiry > now);
                let found =
                    self.queues.iter().filter(|(name, it)| name.starts_with(&key) && is_live(it));
                let names = found.map(|(name, _)| name[member.prefix.len()..].to_owned()).collect();
                return Reply::Answer(Answer::Names { names, next: None, parts: 1 });
            }
            Some(Ask::Settings) => return Reply::Answer(Answer::Findings(Vec::new())),
            _ => {}
        }
        let mut claims = self.queues.remove(&key).unwrap_or_default();
        claims.retain(|claim| claim.expiry > now);
        let mut queue = Queue { claims, last_token: &mut self.last_token, pushes, member, op, now };
        let reply = queue.apply();
        if !queue.claims.is_empty() {
            self.queues.insert(key, queue.claims);
        }
        if self.queues.len() > self.sweep_at {
            self.queues.retain(|_, claims| claims.iter().any(|claim| claim.expiry > now));
            self.sweep_at = self.queues.len() * 2 + 64;
        }
        reply
    }

    #[cfg(test)]
    pub fn live_claims(&self, now: Instant) -> usize {
        self.queues.values().flatten().filter(|claim| claim.expiry > now).count()
    }
}

/// One name's live claims, while one operation works on them.
struct Queue<'a> {
    claims: VecDeque<Claim>,
    last_token: &'a mut u64,
    pushes: &'a mut Pushes,
    member: &'a Arc<Member>,
    op: &'a Op,
    now: Instant,
}

impl Queue<'_> {
    fn apply(&mut self) -> Reply {
        let place = self.claims.iter().position(|claim| self.is_asker(claim));
        match (&self.op.verb, place) {
            (Verb::Ask(question), _) => Reply::Answer(match question.ask {
                Ask::Downgrade(id) => self.downgrade(id),
                Ask::Revoke { token, now } => self.revoke(token, now),
                Ask::Inspect { most, .. } => self.inspect(most),
                _ => unreachable!("it is not about a queue"),
            }),
            (Verb::Leave, Some(place)) => {
                let left = self.claims.remove(place);
                self.settle();
                match self.blocker() {
                    Some(blocker) if left.is_some_and(|claim| claim.token.is_none()) => {
                        Reply::Busy(blocker)
                    }
                    _ => Reply::Left,
                }
            }
            (_, Some(place)) if self.claims[place].revoked => Reply::Gone,
            (Verb::Join { .. } | Verb::Renew, Some(place)) => {
                self.claims[place].expiry = self.now + self.member.ttl;
                self.settle();
                self.standing(place)
            }
            (Verb::Join { mode, wait, label }, None) => self.join(*mode, *wait, label.clone()),
            (Verb::Renew | Verb::Leave, None) => {
                self.settle();
                Reply::Gone
            }
        }
    }

    fn join(&mut self, mode: Mode, wait: bool, label: Option<Arc<str>>) -> Reply {
        self.settle();
        if let (Mode::Permit(ours), Some(Mode::Permit(theirs))) =
            (mode, self.claims.front().map(|c| c.mode))
            && ours != theirs
        {
            return Reply::Failed(limit_differs(&self.op.name, theirs));
        }
        self.claims.push_back(Claim {
            member: Arc::clone(self.member),
            id: self.op.claim,
            name: Arc::clone(&self.op.name),
            mode,
            label,
            expiry: self.now + self.member.ttl,
            joined: self.now,
            token: None,
            revoked: false,
        });
        self.settle();
        match (self.standing(self.claims.len() - 1), self.blocker()) {
            (Reply::Queued { .. }, Some(blocker)) if !wait => {
                self.claims.pop_back();
                Reply::Busy(blocker)
            }
            (reply, _) => reply,
        }
    }

    fn downgrade(&mut self, id: ClaimId) -> Answer {
        let is_ours = |claim: &&mut Claim| (claim.member.id, claim.id) == (self.member.id, id);
        if let Some(claim) = self.claims.front_mut().filter(is_ours)
            && claim.token.is_some()
            && claim.mode == Mode::Exclusive
        {
            claim.mode = Mode::Shared;
        }
        self.settle();
        Answer::Done
    }

    fn revoke(&mut self, token: u64, now: bool) -> Answer {
        let place = self.claims.iter().position(|claim| claim.token == Some(token));
        match place {
            Some(place) if now => drop(self.claims.remove(place)),
            Some(place) => self.claims[place].revoked = true,
            None => {}
        }
        self.settle();
        Answer::Revoked(place.is_some())
    }

    fn inspect(&self, most: usize) -> Answer {
        let claims = self.claims.iter().take(most).map(|claim| Claimant {
            who: claim.who(),
            mode: claim.mode,
            granted: claim.token.is_some(),
            token: claim.token,
            revoked: claim.revoked,
            age: Some(self.now.since(claim.joined)),
            remaining: Some(claim.expiry.since(self.now)),
        });
        Answer::Claims { claims: claims.collect(), watched: false }
    }

    /// Grants waiters in order, up to the first that must go on waiting.
    fn settle(&mut self) {
        let holders = self.claims.partition_point(|claim| claim.token.is_some());
        for place in holders..self.claims.len() {
            if !grant::admits(self.claims[0].mode, place, self.claims[place].mode) {
                break;
            }
            *self.last_token += 1;
            let token = *self.last_token;
            self.claims[place].token = Some(token);
            let claim = &self.claims[place];
            if !self.is_asker(claim) {
                let name = Arc::clone(&claim.name);
                self.pushes
                    .push((claim.member.id, Event::Granted { claim: claim.id, name, token }));
            }
        }
    }

    fn standing(&self, place: usize) -> Reply {
        if let Some(token) = self.claims[place].token {
            return Reply::Granted(token);
        }
        let soonest = self.claims.range(..place).map(|claim| claim.expiry).min();
        Reply::Queued { recheck: soonest.unwrap_or(self.now).since(self.now), poll: false }
    }

    fn blocker(&self) -> Option<Blocker> {
        self.claims.front().map(Claim::who)
    }

    fn is_asker(&self, claim: &Claim) -> bool {
        claim.id == self.op.claim && claim.member.id == self.member.id
    }
}
