//! Calls and leases as a garbage-collected host holds them.

use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::{Desk, guard};
use crate::host::BoxFuture;
use crate::session::{Sender, Session};
use crate::{
    Acquire, AcquireOptions, Acquiring, Cell, Claim, Client, Completion, Entry, Error, Leader,
    Lease, Page, Result, Task, Write,
};

/// A call in progress. Dropping it cancels it.
pub struct Call(pub(super) Kind);

#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "only blocking needs the session"))]
pub(super) enum Kind {
    Acquire(Acquiring<Lease>),
    Try(Acquiring<Option<Lease>>),
    Other(Completion),
    Request(Desk),
    Steps(Option<Arc<Session>>, BoxFuture<Result<Outcome>>),
}

/// What a call yields.
pub enum Outcome {
    /// It is done; or the lock is busy, the job is skipped, the cell is empty, nobody leads.
    Nothing,
    /// A grant.
    Lease(HostLease),
    /// A cell's new version, or how many a latch still waits for.
    Number(u64),
    /// A cell's value.
    Entry(Entry),
    /// An election's leader.
    Leader(Leader),
    /// A lock's holders and waiters.
    Claims(Vec<Claim>),
    /// Some locks' names.
    Page(Page),
}

/// Whether a revocation found its holder, as 1 or 0.
impl From<bool> for Outcome {
    fn from(found: bool) -> Self {
        Self::Number(found.into())
    }
}

impl From<Vec<Claim>> for Outcome {
    fn from(claims: Vec<Claim>) -> Self {
        Self::Claims(claims)
    }
}

impl From<Page> for Outcome {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl From<u64> for Outcome {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<Entry>> for Outcome {
    fn from(entry: Option<Entry>) -> Self {
        entry.map_or(Self::Nothing, Self::Entry)
    }
}

impl From<Option<Leader>> for Outcome {
    fn from(leader: Option<Leader>) -> Self {
        leader.map_or(Self::Nothing, Self::Leader)
    }
}

impl Call {
    /// An acquire, which starts when it is first polled or waited for.
    pub fn acquire(client: &Client, name: &str, options: AcquireOptions) -> Self {
        client.acquire(name).options(options).into()
    }

    /// A try, which yields no lease when the lock is busy.
    pub fn try_acquire(client: &Client, name: &str, options: AcquireOptions) -> Self {
        client.try_acquire(name).options(options).into()
    }

    /// One attempt of an `update`: writes `value` if the cell has `version`, and yields the new one
    /// as a `Number`. Otherwise it yields what a `get` would, for the user's function to see next.
    pub fn offer(cell: &Cell, version: u64, value: &[u8]) -> Self {
        Self::steps(cell.offer(version, value), |it| it.map_or_else(Outcome::from, Outcome::Number))
    }

    fn steps<T: 'static>(task: Task<T>, convert: fn(T) -> Outcome) -> Self {
        Self(Kind::Steps(task.session.clone(), Box::pin(async move { task.await.map(convert) })))
    }

    /// Ends when a connection wants credentials, or with `Closed` once none ever will.
    pub fn request(desk: &Desk) -> Self {
        Self(Kind::Request(desk.clone()))
    }

    /// Never blocks. While the call is pending, `waker` is woken when it is worth polling again.
    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<Outcome>> {
        let cx = &mut Context::from_waker(waker);
        let held = |lease| Outcome::Lease(HostLease(lease));
        guard(|| match &mut self.0 {
            Kind::Acquire(call) => Pin::new(call).poll(cx).map_ok(held),
            Kind::Try(call) => {
                Pin::new(call).poll(cx).map_ok(|it| it.map_or(Outcome::Nothing, held))
            }
            Kind::Other(call) => Pin::new(call).poll(cx).map_ok(Outcome::from),
            Kind::Request(desk) => desk.poll(waker).map_ok(Outcome::from),
            Kind::Steps(_, steps) => steps.as_mut().poll(cx),
        })?
    }
}

impl From<Acquire<Lease>> for Call {
    fn from(acquire: Acquire<Lease>) -> Self {
        Self(Kind::Acquire(acquire.into_future()))
    }
}

impl From<Acquire<Option<Lease>>> for Call {
    fn from(acquire: Acquire<Option<Lease>>) -> Self {
        Self(Kind::Try(acquire.into_future()))
    }
}

impl<T: Into<Outcome> + 'static> From<Task<T>> for Call {
    fn from(task: Task<T>) -> Self {
        Self::steps(task, T::into)
    }
}

impl From<Write> for Call {
    fn from(write: Write) -> Self {
        write.into_future().into()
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
        self.0.let_go(Sender::Caller, false).error.map_or(Ok(()), Err)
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
