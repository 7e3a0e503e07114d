//! Every interval that the engine derives from `ttl` and `connect_timeout`.

use std::time::Duration;

use crate::backend::Member;

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub ttl: Duration,
    /// How long a claim counts as alive after a request is sent. The margin covers clock drift
    /// and small steps of the store's clock.
    pub validity: Duration,
    /// The time between renewals.
    pub round: Duration,
    /// The validity that a grant must have left to be handed to its caller.
    pub least_left: Duration,
    /// The longest pause before trying a failed request or connection again.
    pub retry: Duration,
    /// How long a link may owe a reply before it is replaced.
    pub silence: Duration,
    /// How long a call waits for an unreachable store: just within `connect_timeout`.
    pub patience: Duration,
    connect_timeout: Duration,
}

impl Timing {
    /// How long past its timeout a wait listens for the store's first or last word.
    pub const GRACE: Duration = Duration::from_millis(250);
    /// Lapses are looked for at most this often, since each look visits every claim.
    pub const LAPSE_STEP: Duration = Duration::from_millis(10);

    pub fn new(ttl: Duration, connect_timeout: Duration) -> Self {
        Self {
            ttl,
            validity: ttl - ttl / 10,
            round: ttl / 4,
            least_left: ttl / 4,
            retry: (ttl / 10).min(Duration::from_millis(250)),
            silence: (ttl / 5).min(connect_timeout / 2).max(Duration::from_millis(200)),
            patience: connect_timeout - (connect_timeout / 20).min(Duration::from_millis(100)),
            connect_timeout,
        }
    }

    pub fn of(member: &Member) -> Self {
        Self::new(member.ttl, member.connect_timeout)
    }

    pub fn with_ttl(self, ttl: Duration) -> Self {
        Self::new(ttl, self.connect_timeout)
    }

    /// The pause between polls where grants are not pushed: short waits stay short, long ones cheap.
    pub fn poll(waited: Duration) -> Duration {
        (waited / 8).clamp(Duration::from_millis(1), Duration::from_millis(50))
    }
}
