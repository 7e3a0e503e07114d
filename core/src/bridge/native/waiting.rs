//! Calls that block the host's thread.

use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::Result;
use crate::blocking::block_on;
use crate::bridge::call::Kind;
use crate::bridge::{Call, Outcome, guard};

/// How long a blocking call stays away from its host, which may have a signal to handle.
const SLICE: Duration = Duration::from_millis(50);

impl Call {
    /// Blocks for a moment at most. Leave the host's locks first, and check for interrupts between
    /// calls.
    pub fn wait(&mut self) -> Poll<Result<Outcome>> {
        self.block(Some(SLICE), |_| false)
    }

    /// Blocks until the call ends or `stop` says true. `stop` is asked again when its waker is woken.
    pub fn wait_unless(&mut self, stop: impl FnMut(&Waker) -> bool) -> Poll<Result<Outcome>> {
        self.block(None, stop)
    }

    fn block(
        &mut self,
        limit: Option<Duration>,
        mut stop: impl FnMut(&Waker) -> bool,
    ) -> Poll<Result<Outcome>> {
        let session = match &mut self.0 {
            Kind::Acquire(call) => call.start_blocking(),
            Kind::Try(call) => call.start_blocking(),
            Kind::Other(call) => call.session(),
            Kind::Request(_) => None,
            Kind::Steps(session, _) => session.clone(),
        };
        let mut step = poll_fn(|cx| {
            if stop(cx.waker()) {
                Poll::Ready(Poll::Pending)
            } else {
                self.poll(cx.waker()).map(Poll::Ready)
            }
        });
        guard(|| block_on(session, &mut step, limit))?.unwrap_or(Poll::Pending)
    }
}
