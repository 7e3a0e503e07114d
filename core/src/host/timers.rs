//! Timeouts on a host's clock.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use super::{BoxFuture, Host, Instant};

/// Wakes a task no later than a time that keeps changing.
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
#[derive(Default)]
pub(crate) struct Alarm(Option<(Instant, BoxFuture<()>)>);

#[cfg(feature = "redis")]
impl Alarm {
    /// An alarm that has become too early is left alone: one idle poll costs less than a reset.
    pub fn wake_by(&mut self, due: Instant, host: &dyn Host, cx: &mut std::task::Context<'_>) {
        if due < self.0.as_ref().map_or(Instant::NEVER, |(at, _)| *at) {
            self.0 = Some((due, host.sleep_until(due)));
        }
        if self.0.as_mut().is_some_and(|(_, sleep)| sleep.as_mut().poll(cx).is_ready()) {
            self.0 = None;
            cx.waker().wake_by_ref();
        }
    }
}

/// `None` if `work` takes longer than `limit`.
pub(crate) async fn within<T>(
    host: &dyn Host,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let (mut work, mut timer) = (pin!(work), host.sleep_until(host.now() + limit));
    poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Pending => timer.as_mut().poll(cx).map(|()| None),
        ready => ready.map(Some),
    })
    .await
}
