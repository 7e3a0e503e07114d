//! Stands in for `async-io` under `zookeeper-client`, on the tokio runtime of the calling client.
//!
//! The real crate has one reactor thread for each process, which a forked child cannot restart.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep_until};

/// Completes at a time, or at every multiple of a period.
pub struct Timer {
    sleep: Option<Pin<Box<Sleep>>>,
    period: Option<Duration>,
}

impl Timer {
    /// Never completes.
    pub fn never() -> Self {
        Self { sleep: None, period: None }
    }

    /// Completes at `time`.
    pub fn at(time: Instant) -> Self {
        Self { sleep: Some(Box::pin(sleep_until(time.into()))), period: None }
    }

    /// Completes after `delay`.
    pub fn after(delay: Duration) -> Self {
        Instant::now().checked_add(delay).map_or_else(Self::never, Self::at)
    }

    /// Completes again and again, `period` apart.
    pub fn interval(period: Duration) -> Self {
        Self { period: Some(period), ..Self::after(period) }
    }
}

impl Future for Timer {
    type Output = Instant;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Instant> {
        let Self { sleep: Some(sleep), period } = self.get_mut() else { return Poll::Pending };
        ready!(sleep.as_mut().poll(cx));
        let now = Instant::now();
        if let Some(period) = period {
            sleep.as_mut().reset((now + *period).into());
        }
        Poll::Ready(now)
    }
}
