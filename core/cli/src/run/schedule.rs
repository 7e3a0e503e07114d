//! When the command is to be stopped, unless a renewal comes first.

use std::time::Duration;

use dlock_core::Lease;

use super::clock::{self, Moment};

#[derive(Clone, Copy)]
pub struct Schedule {
    pub term: Moment,
    pub kill: Moment,
}

impl Schedule {
    /// Starts the stop by `now`, with the same time between its two signals.
    pub fn hasten(&mut self, now: Moment) {
        let early = self.term.saturating_sub(now);
        *self = Self { term: self.term - early, kill: self.kill - early };
    }
}

/// Makes schedules from a lease.
///
/// Its measure is the most time that the lease has had in hand, which is at most 0.9 of the `ttl`
/// that the server agreed to. A quarter of that is well below what any store leaves a healthy
/// lease: the least is 0.4 of `ttl`, on ZooKeeper.
pub struct Planner {
    most: Duration,
    /// When `--max-hold` runs out. The core is not given it, since it would release at that moment
    /// whether or not the command had gone.
    limit: Moment,
    is_at_limit: bool,
}

impl Planner {
    pub fn new(max_hold: Option<Duration>) -> Self {
        let limit = max_hold.map_or(Moment::MAX, |max_hold| clock::now() + max_hold);
        Self { most: Duration::ZERO, limit, is_at_limit: false }
    }

    pub fn plan(&mut self, lease: &Lease) -> dlock_core::Result<Schedule> {
        // The clock is read first, so that a pause between the two makes the deadline earlier.
        let now = clock::now();
        let deadline = (now + lease.remaining()).min(self.limit);
        lease.check()?;
        self.is_at_limit = deadline == self.limit;
        self.most = self.most.max(deadline.saturating_sub(now));
        let before = |parts| deadline.saturating_sub(self.most / parts);
        Ok(Schedule { term: before(4), kill: before(16) })
    }

    /// How soon to plan again.
    pub fn pause(&self) -> Duration {
        (self.most / 32).clamp(Duration::from_millis(1), Duration::from_millis(250))
    }

    /// Why the last schedule was not put off.
    pub fn reason(&self) -> &'static str {
        match self.is_at_limit {
            true => "it reached its --max-hold",
            false => "the lock was not renewed in time",
        }
    }
}
