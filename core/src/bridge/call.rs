//! Calls and leases as a garbage-collected host holds them.

use std::future::poll_fn;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{Desk, guard};
use crate::blocking::block_on;
use crate::session::Sender;
use crate::{AcquireOptions, Acquiring, Client, Completion, Error, Lease, Result};

/// How long a blocking call stays away from its host, which may have a signal to handle.
const SLICE: Duration = Duration::from_millis(50);

/// A call in progress, which yields a lease if it is an acquire. Dropping it cancels it.
pub struct Call(Kind);

enum Kind {
    Acquire(Acquiring<Lease>),
    Try(Acquiring<Option<Lease>>),
    Other(Completion),
    Request(Desk),
}

impl Call {
    /// An acquire, which starts when it is first polled or waited for.
    pub fn acquire(client: &Client, name: &str, options: AcquireOptions) -> Self {
        Self(Kind::Acquire(client.acquire(name).options(options).into_future()))
    }

    /// A try, which yields no lease when the lock is busy.
    pub fn try_acquire(client: &Client, name: &str, options: AcquireOptions) -> Self {
        Self(Kind::Try(client.try_acquire(name).options(options).into_future()))
    }

    /// Ends when a connection wants credentials, or with `Closed` once none ever will.
    pub fn request(desk: &Desk) -> Self {
        Self(Kind::Request(desk.clone()))
    }

    /// Blocks for a moment at most. Leave the host's locks first, and check for interrupts between
    /// calls.
    pub fn wait(&mut self) -> Poll<Result<Option<HostLease>>> {
        self.block(Some(SLICE), |_| false)
    }

    /// Blocks until the call ends or `stop` says true. `stop` is asked again when its waker is woken.
    pub fn wait_unless(
        &mut self,
        stop: impl FnMut(&Waker) -> bool,
    ) -> Poll<Result<Option<HostLease>>> {
        self.block(None, stop)
    }

    fn block(
        &mut self,
        limit: Option<Duration>,
        mut stop: impl FnMut(&Waker) -> bool,
    ) -> Poll<Result<Option<HostLease>>> {
        let session = match &mut self.0 {
            Kind::Acquire(call) => call.start_blocking(),
            Kind::Try(call) => call.start_blocking(),
            Kind::Other(call) => call.session(),
            Kind::Request(_) => None,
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

    /// Never blocks. While the call is pending, `waker` is woken when it is worth polling again.
    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<Option<HostLease>>> {
        let cx = &mut Context::from_waker(waker);
        let outcome = guard(|| match &mut self.0 {
            Kind::Acquire(call) => Pin::new(call).poll(cx).map_ok(Some),
            Kind::Try(call) => Pin::new(call).poll(cx),
            Kind::Other(call) => Pin::new(call).poll(cx).map_ok(|()| None),
            Kind::Request(desk) => desk.poll(waker).map_ok(|()| None),
        })?;
        outcome.map_ok(|lease| lease.map(HostLease))
    }
}

impl From<Completion> for Call {
    fn from(completion: Completion) -> Self {
        Self(Kind::Other(completion))
    }
}

/// A lease that stays held when it is dropped, since a collector's timing says nothing of the
/// work under the lock.
pub struct HostLease(Lease);

impl HostLease {
    /// Starts the release. `blocking` promises that the caller goes straight on to [`Call::wait`].
    pub fn release(&self, blocking: bool) -> Call {
        self.0.let_go(if blocking { Sender::Blocking } else { Sender::Either }, true).into()
    }

    /// Releases without waiting for the store. Fails if the lease is known to be lost.
    pub fn release_now(&self) -> Result<()> {
        self.0.let_go(Sender::Caller, false).0.map(drop)
    }

    /// Ready with the reason when the lease is lost, or with `None` when it is released.
    pub fn poll_lost(&self, waker: &Waker) -> Poll<Option<Error>> {
        self.0.poll_lost(waker)
    }
}

impl Deref for HostLease {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        &self.0
    }
}

impl Drop for HostLease {
    fn drop(&mut self) {
        if self.0.keep() {
            tracing::warn!(
                "the lease on {:?} was garbage-collected without a release; \
                 it stays held until close, exit or max_hold",
                self.name()
            );
        }
    }
}
