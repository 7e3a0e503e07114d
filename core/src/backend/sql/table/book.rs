//! What one link has seen of its client's claims, and when its waiters' queues are next read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::front::Front;
use crate::backend::sql::dialect::Row;
use crate::backend::sql::link::Reporter;
use crate::backend::{ClaimId, Event, Member, Mode};
use crate::engine::Timing;
use crate::host::Instant;

/// The shortest `ttl`, so a dead claim is seen before it expires. It also covers a lost push.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
pub(super) const LEAST_DEPTH: usize = 8;

pub(super) struct Book {
    pub member: Arc<Member>,
    /// Whether grants are pushed to this link.
    hears: bool,
    claims: FxHashMap<ClaimId, Known>,
    /// By stored name.
    waits: HashMap<Arc<str>, Wait>,
    poll_due: Instant,
    /// The names that the poll under way has yet to read, and when it began.
    unread: Vec<Arc<str>>,
    poll_began: Option<Instant>,
    /// Polling takes at most a third of the time, however many names there are.
    rested: Instant,
    /// How many claims of each queue to read: enough for the most holders seen lately.
    pub depth: usize,
}

#[derive(Clone)]
pub(super) struct Known {
    name: Arc<str>,
    pub ticket: u64,
    pub mode: Mode,
    pub granted: bool,
}

struct Wait {
    waiters: usize,
    /// The queue's first ticket, and since when it has been that.
    first: (u64, Instant),
}

impl Book {
    pub fn new(member: Arc<Member>, hears: bool) -> Self {
        Self {
            member,
            hears,
            claims: FxHashMap::default(),
            waits: HashMap::new(),
            poll_due: Instant::NEVER,
            unread: Vec::new(),
            poll_began: None,
            rested: Instant(0),
            depth: LEAST_DEPTH,
        }
    }

    pub fn is_granted(&self, claim: ClaimId) -> bool {
        self.claims.get(&claim).is_some_and(|known| known.granted)
    }

    pub fn is_awaited(&self, stored_name: &str) -> bool {
        self.waits.contains_key(stored_name)
    }

    pub fn record(&mut self, name: &Arc<str>, row: &Row, granted: bool) {
        let (claim, first) = (row.key.1, (0, self.member.host.now()));
        let known = Known { name: Arc::clone(name), ticket: row.ticket, mode: row.mode, granted };
        if !granted {
            let wait = self.waits.entry(self.member.stored_name(name));
            wait.or_insert(Wait { waiters: 0, first }).waiters += 1;
        }
        self.remove(claim);
        self.claims.insert(claim, known);
    }

    pub fn remove(&mut self, claim: ClaimId) -> Option<Known> {
        let known = self.claims.remove(&claim)?;
        if !known.granted {
            let name = self.member.stored_name(&known.name);
            let wait = self.waits.get_mut(&name).expect("a waiter is counted");
            wait.waiters -= 1;
            if wait.waiters == 0 {
                self.waits.remove(&name);
            }
        }
        Some(known)
    }

    /// Tells the engine of a grant, if it is to a claim that waits.
    pub fn grant(&mut self, claim: ClaimId, token: u64, reporter: &Reporter) {
        if self.claims.get(&claim).is_some_and(|known| !known.granted && known.ticket == token)
            && let Some(known) = self.remove(claim)
        {
            reporter.event(Event::Granted { claim, name: Arc::clone(&known.name), token });
            self.claims.insert(claim, Known { granted: true, ..known });
        }
    }

    /// Takes in a queue that has no expired claim: grants its own waiters, and plans the next look.
    pub fn study(&mut self, stored_name: &str, front: &Front, reporter: &Reporter) {
        let (id, now) = (self.member.id, self.member.host.now());
        let (holders, waiters) = front.rows.split_at(front.holders);
        for row in holders.iter().filter(|row| row.key.0 == id && !row.revoked) {
            self.grant(row.key.1, row.ticket, reporter);
        }
        let Some(wait) = self.waits.get_mut(stored_name) else { return };
        let first = front.rows.first().map_or(0, |row| row.ticket);
        if wait.first.0 != first {
            wait.first = (first, now);
        }
        // Each hand-over to a waiter ahead takes a poll of its own.
        let ahead = waiters.iter().take_while(|row| row.key.0 != id).count();
        let pause = Timing::poll(now.since(wait.first.1)).max(Duration::from_millis(ahead as u64));
        let pause = if self.hears { LONGEST_PAUSE } else { pause.min(LONGEST_PAUSE) };
        self.poll_due = self.poll_due.min(now + pause.min(front.soonest()));
    }

    pub fn next_poll(&self) -> Instant {
        match self.poll_due {
            _ if !self.unread.is_empty() => Instant(0),
            _ if self.waits.is_empty() => Instant::NEVER,
            due => due.max(self.rested),
        }
    }

    /// Up to `most` names whose queues are due to be read.
    pub fn take_polls(&mut self, most: usize) -> Vec<Arc<str>> {
        let now = self.member.host.now();
        if self.unread.is_empty() && self.next_poll() <= now {
            self.unread.extend(self.waits.keys().cloned());
            (self.poll_due, self.poll_began) = (now + LONGEST_PAUSE, Some(now));
        }
        self.unread.split_off(self.unread.len().saturating_sub(most))
    }

    pub fn end_batch(&mut self, most_holders: usize) {
        self.depth = LEAST_DEPTH.max(most_holders + most_holders / 2).max(self.depth / 2);
        if let Some(began) = self.poll_began.take_if(|_| self.unread.is_empty()) {
            let now = self.member.host.now();
            self.rested = now + (now.since(began) * 2).min(LONGEST_PAUSE);
        }
    }
}
