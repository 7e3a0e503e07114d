//! Opens links, and paces the attempts.
//!
//! An attempt that hangs says nothing: the link may be slow, or its packets lost in an outage that
//! has since ended. So the oldest attempt gets its full time, while fresh ones keep joining it.
//! The server may also be overloaded, so they come ever more slowly: from the start for a client
//! that has never connected, and otherwise once no lease can be left to save.

use std::task::{Context, Poll};
use std::time::Duration;

use super::Timing;
use crate::Result;
use crate::host::{BoxFuture, Instant};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const MOST_ATTEMPTS: usize = 4;

struct Attempt<L> {
    started: Instant,
    future: BoxFuture<Result<L>>,
}

pub(crate) struct Dialer<L> {
    connect: Box<dyn Fn() -> BoxFuture<Result<L>> + Send>,
    /// Whether an attempt would break the one before it.
    collides: Box<dyn Fn() -> bool + Send>,
    timing: Timing,
    /// The oldest first.
    attempts: Vec<Attempt<L>>,
    next_attempt: Instant,
    pause: Duration,
    /// How long the last link took to open.
    set_up: Duration,
    /// How many attempts have been started since then.
    tries: u32,
    /// Since when no attempt has succeeded.
    trying_since: Instant,
    /// How long after that a lease could still be saved.
    haste: Duration,
    /// False while the attempts are part of another dialer's, which would multiply them.
    overlaps: bool,
}

impl<L> Dialer<L> {
    pub fn new(
        connect: impl Fn() -> BoxFuture<Result<L>> + Send + 'static,
        collides: impl Fn() -> bool + Send + 'static,
        timing: Timing,
        haste: Duration,
    ) -> Self {
        Self {
            connect: Box::new(connect),
            collides: Box::new(collides),
            timing,
            attempts: Vec::new(),
            next_attempt: Instant(0),
            pause: Duration::ZERO,
            set_up: Duration::ZERO,
            tries: 0,
            trying_since: Instant::NEVER,
            haste,
            overlaps: true,
        }
    }

    /// Yields each attempt's end: a link and how long it took to open, or the failure.
    pub fn poll(&mut self, cx: &mut Context<'_>, now: Instant) -> Poll<Result<(L, Duration)>> {
        if let Poll::Ready(result) = self.poll_attempts(cx, now) {
            return Poll::Ready(result);
        }
        if now < self.next_attempt {
            return Poll::Pending;
        }
        self.attempts.retain(|attempt| now < attempt.started + self.timing.patience);
        if self.attempts.len() == MOST_ATTEMPTS {
            self.attempts.remove(1);
        }
        self.tries += 1;
        let allowed = if (self.collides)() {
            self.attempts.clear();
            // Every fourth gets four times as long, and so on, in case the link has become slow.
            let usual = self.timing.retry.max(self.set_up * 2);
            (usual * (1 << (self.tries.trailing_zeros() & !1))).min(self.timing.patience)
        } else if self.overlaps {
            self.trying_since = self.trying_since.min(now);
            let in_vain = now.since(self.trying_since + self.haste);
            // An attempt is pushed out by the third after it, so it outlasts the last set-up.
            self.timing.retry.max(self.set_up / 2).max((in_vain / 4).min(self.timing.patience / 3))
        } else {
            self.timing.patience
        };
        self.next_attempt = now + allowed;
        self.attempts.push(Attempt { started: now, future: (self.connect)() });
        self.poll_attempts(cx, now)
    }

    fn poll_attempts(&mut self, cx: &mut Context<'_>, now: Instant) -> Poll<Result<(L, Duration)>> {
        for index in 0..self.attempts.len() {
            let Poll::Ready(result) = self.attempts[index].future.as_mut().poll(cx) else {
                continue;
            };
            let took = now.since(self.attempts.remove(index).started);
            if result.is_ok() {
                self.hang_up();
                (self.set_up, self.tries, self.haste) = (took, 0, self.timing.ttl);
            }
            // A success backs off too, until the link has proved that it works.
            self.next_attempt = now + self.pause;
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, self.timing.retry);
            return Poll::Ready(result.map(|link| (link, took)));
        }
        Poll::Pending
    }

    pub fn next_attempt(&self) -> Instant {
        self.next_attempt
    }

    /// The link works, so the next failure is news and deserves an attempt at once.
    pub fn reset(&mut self) {
        (self.next_attempt, self.pause) = (Instant(0), Duration::ZERO);
    }

    pub fn hang_up(&mut self) {
        self.resume_pace();
        self.attempts.clear();
        self.trying_since = Instant::NEVER;
    }

    #[cfg(feature = "redis")]
    pub fn let_overlap(&mut self, overlaps: bool) {
        self.overlaps = overlaps;
        self.resume_pace();
    }

    /// Takes back the extra time that the last attempt was given.
    fn resume_pace(&mut self) {
        if let Some(last) = self.attempts.last() {
            self.next_attempt = self.next_attempt.min(last.started + self.timing.retry);
        }
    }
}
