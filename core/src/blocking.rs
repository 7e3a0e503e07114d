//! The same API for programs without an executor. Each call does its I/O on the calling thread.
//!
//! ```
//! # fn main() -> dlock_core::Result<()> {
//! let client = dlock_core::blocking::Client::connect("memory:")?;
//! let lease = client.acquire("report").wait()?;
//! assert!(client.try_acquire("report").wait()?.is_none());
//! lease.release()
//! # }
//! ```

use std::any::Any;
use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use crate::acquire::Target;
use crate::host::native::{Native, park_on};
use crate::session::{Sender, Session};
use crate::{Acquire, Completion, Election, Latch, Options, Result, Task, Write};

/// See [`crate::Client`].
#[derive(Clone, Debug)]
pub struct Client(crate::Client);

impl Client {
    /// Connects to `address`, retrying transient failures until `connect_timeout`.
    pub fn connect(address: &str) -> Result<Self> {
        let client = Self::new(Some(address), Options::new())?;
        client.ready()?;
        Ok(client)
    }

    /// Checks the address and options, and connects at first use. With no address, reads `DLOCK_URL`.
    pub fn new(address: Option<&str>, options: Options) -> Result<Self> {
        crate::Client::new(address, options).map(Self)
    }

    /// Connects now, unless the client is connected.
    pub fn ready(&self) -> Result<()> {
        self.0.ready().wait()
    }

    /// Waits for the lock `name`, in arrival order. End the chain with [`Acquire::wait`].
    pub fn acquire(&self, name: impl AsRef<str>) -> Acquire<Lease> {
        Acquire::waiting(&self.0, Target::one(name))
    }

    /// Asks for the lock `name` once; `None` means that it is busy.
    pub fn try_acquire(&self, name: impl AsRef<str>) -> Acquire<Option<Lease>> {
        Acquire::trying(&self.0, Target::one(name))
    }

    /// See [`crate::Client::lock_all`].
    pub fn lock_all(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Acquire<Lease> {
        Acquire::waiting(&self.0, Target::all(names))
    }

    /// See [`crate::Client::try_lock_all`].
    pub fn try_lock_all(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> Acquire<Option<Lease>> {
        Acquire::trying(&self.0, Target::all(names))
    }

    /// See [`crate::Client::once`].
    pub fn once(&self, name: impl AsRef<str>, cooldown: Duration) -> Acquire<Option<Lease>> {
        Acquire::trying(&self.0, Target::Once(name.as_ref().into(), cooldown))
    }

    /// See [`crate::Client::cell`]. End each call with `wait`.
    pub fn cell(&self, name: impl AsRef<str>) -> crate::Cell {
        self.0.cell(name)
    }

    /// See [`crate::Client::election`]. End each call with `wait`.
    pub fn election(&self, name: impl AsRef<str>) -> Election {
        self.0.election(name)
    }

    /// See [`crate::Client::latch`]. End each call with `wait`.
    pub fn latch(&self, name: impl AsRef<str>, count: i64) -> Latch {
        self.0.latch(name, count)
    }

    /// The async client with the same connection, for calls such as `inspect` that end in `wait`.
    pub fn as_async(&self) -> &crate::Client {
        &self.0
    }

    /// Invalidates every lease, then releases them. Waiting and later calls fail with `Closed`.
    pub fn close(&self) -> Result<()> {
        self.0.close().wait()
    }
}

impl From<crate::Client> for Client {
    fn from(client: crate::Client) -> Self {
        Self(client)
    }
}

/// A [`crate::Lease`] whose `release` blocks.
#[derive(Debug)]
#[must_use = "dropping a lease releases the lock"]
pub struct Lease(crate::Lease);

impl Lease {
    /// Releases the lock and waits for the store's answer: `LockLost` if the lease had lapsed.
    pub fn release(self) -> Result<()> {
        self.0.let_go(Sender::Blocking, true).wait()
    }
}

impl From<crate::Lease> for Lease {
    fn from(lease: crate::Lease) -> Self {
        Self(lease)
    }
}

impl Deref for Lease {
    type Target = crate::Lease;

    fn deref(&self) -> &crate::Lease {
        &self.0
    }
}

impl<T> Acquire<T> {
    /// Runs the acquire on the calling thread.
    pub fn wait(mut self) -> Result<T> {
        thread_local!(static MARK: Cell<u8> = const { Cell::new(0) });
        // The address of a thread-local tells live threads apart.
        self.options.caller.get_or_insert_with(|| MARK.with(|mark| mark.as_ptr().addr() as u64));
        let mut acquiring = self.into_future();
        block_on(acquiring.start_blocking(), &mut acquiring, None).expect(NO_LIMIT)
    }
}

impl Completion {
    /// Blocks until the answer comes.
    pub fn wait(mut self) -> Result<()> {
        block_on(self.session(), &mut self, None).expect(NO_LIMIT)
    }

    pub(crate) fn session(&self) -> Option<Arc<Session>> {
        self.tickets.first().map(|ticket| Arc::clone(&ticket.session))
    }
}

impl<T> Task<T> {
    /// Runs the call on the calling thread.
    pub fn wait(mut self) -> Result<T> {
        block_on(self.session.clone(), &mut self, None).expect(NO_LIMIT)
    }
}

impl Write {
    /// Runs the write on the calling thread.
    pub fn wait(self) -> Result<u64> {
        self.into_future().wait()
    }
}

const NO_LIMIT: &str = "a wait without a limit ends in an outcome";

/// Waits for `future`, doing `session`'s I/O meanwhile.
pub(crate) fn block_on<F: Future + Unpin>(
    session: Option<Arc<Session>>,
    future: &mut F,
    limit: Option<Duration>,
) -> Option<F::Output> {
    if let Some(session) = session.filter(|session| !session.host.is_inherited())
        && let Some(native) = (&*session.host as &dyn Any).downcast_ref::<Native>()
    {
        return native.runner.block_on(future, limit, || session.is_awaited());
    }
    park_on(future, limit)
}
