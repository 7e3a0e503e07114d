//! A client's running figures. None is kept by lock name.

use std::sync::Arc;
use std::time::Duration;

use crate::Client;
use crate::session::{Sender, Session};

/// What one client has done in this process. A name in `lock_all` counts as a lock, and a re-entry
/// does not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Leases that were handed to callers.
    pub grants: u64,
    /// Claims that had to queue.
    pub waits: u64,
    /// Waits that reached their timeout. A try that finds the lock busy is not one.
    pub timeouts: u64,
    /// Leases that ended without a release or a close.
    pub losses: u64,
    /// Renewals that the store failed, or that were under way when a connection broke.
    pub renewal_failures: u64,
    /// The time from each call to its grant.
    pub wait: Histogram,
    /// The time from each grant to its release or loss.
    pub hold: Histogram,
}

/// Durations, counted as Prometheus counts them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {
    counts: [u64; BOUNDS.len()],
    sum: Duration,
}

const BOUNDS: [f64; 14] = [
    0.0003,
    0.001,
    0.003,
    0.01,
    0.03,
    0.1,
    0.3,
    1.0,
    3.0,
    10.0,
    30.0,
    100.0,
    1000.0,
    f64::INFINITY,
];

impl Histogram {
    pub(crate) fn record(&mut self, duration: Duration) {
        let seconds = duration.as_secs_f64();
        self.counts[BOUNDS.iter().take_while(|bound| seconds > **bound).count()] += 1;
        self.sum = self.sum.saturating_add(duration);
    }

    /// Each bound in seconds, up to infinity, with how many durations were no longer than it.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        BOUNDS.into_iter().zip(self.counts).scan(0, |total, (bound, count)| {
            *total += count;
            Some((bound, *total))
        })
    }

    /// How many durations there were.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Their total.
    pub fn sum(&self) -> Duration {
        self.sum
    }
}

impl Client {
    /// A snapshot, which asks nothing of the store. It starts from zero after a fork, and is zero
    /// once the client is closed.
    pub fn metrics(&self) -> Metrics {
        let read = |session: Arc<Session>| {
            session.act(Sender::Either, |engine, _| engine.metrics.clone()).ok()
        };
        self.started_session().and_then(read).unwrap_or_default()
    }
}
