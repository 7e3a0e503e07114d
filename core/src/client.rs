//! The client: a configuration, and a session for each process that uses it.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;

use crate::acquire::Target;
use crate::backend::{Lacks, Store};
use crate::config::Config;
use crate::host::Host;
use crate::session::{Sender, Session};
use crate::{Acquire, Completion, Error, Lease, Options, Result};

/// A handle to a lock store. Clones share one connection, and can be used from any thread.
///
/// Dropping the last clone does not end its leases; [`close`](Self::close) does.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    config: Config,
    make_host: Box<dyn Fn() -> Result<Arc<dyn Host>> + Send + Sync>,
    /// Not a mutex, which a fork could copy while locked.
    session: ArcSwapOption<Session>,
    /// The session after `close`, whose descriptors must not wait for a host to collect the client.
    closing: ArcSwapOption<Weak<Session>>,
    closed: AtomicBool,
}

#[cfg(not(target_family = "wasm"))]
impl Client {
    /// Connects to `address`, retrying transient failures until `connect_timeout`.
    pub async fn connect(address: &str) -> Result<Self> {
        let client = Self::new(Some(address), Options::new())?;
        client.ready().await?;
        Ok(client)
    }

    /// Checks the address and options, and connects at first use. With no address, reads `DLOCK_URL`.
    pub fn new(address: Option<&str>, options: Options) -> Result<Self> {
        let native = || crate::host::native::Native::new().map_err(crate::session::cannot_start);
        Ok(Self::from_config(Config::new(address, options)?, move || Ok(Arc::new(native()?))))
    }
}

impl Client {
    /// Like `new`, for a target that supplies its own clock, timers and streams.
    pub fn with_host(address: Option<&str>, options: Options, host: Arc<dyn Host>) -> Result<Self> {
        Ok(Self::from_config(Config::new(address, options)?, move || Ok(Arc::clone(&host))))
    }

    pub(crate) fn from_config(
        config: Config,
        make_host: impl Fn() -> Result<Arc<dyn Host>> + Send + Sync + 'static,
    ) -> Self {
        let (session, closing, closed) = Default::default();
        Self(Arc::new(Inner { config, make_host: Box::new(make_host), session, closing, closed }))
    }

    /// Connects now, unless the client is connected.
    pub fn ready(&self) -> Completion {
        match self.session() {
            Ok(session) => {
                Completion::start(&session, Sender::Either, |engine, now| engine.connect(now))
            }
            Err(error) => Completion::failed(error),
        }
    }

    /// Waits for the lock `name`, in arrival order.
    pub fn acquire(&self, name: impl AsRef<str>) -> Acquire<Lease> {
        Acquire::waiting(self, Target::one(name))
    }

    /// Asks for the lock `name` once; `None` means that it is busy.
    pub fn try_acquire(&self, name: impl AsRef<str>) -> Acquire<Option<Lease>> {
        Acquire::trying(self, Target::one(name))
    }

    /// Waits for all of `names` under one timeout, free of deadlock whatever their order.
    pub fn lock_all(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Acquire<Lease> {
        Acquire::waiting(self, Target::all(names))
    }

    /// Asks for all of `names` once; `None` means that one is busy.
    pub fn try_lock_all(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> Acquire<Option<Lease>> {
        Acquire::trying(self, Target::all(names))
    }

    /// Lets one caller run the job `name`. `None` means that it is running, or that it started
    /// less than `cooldown` ago on the store's clock.
    pub fn once(&self, name: impl AsRef<str>, cooldown: Duration) -> Acquire<Option<Lease>> {
        Acquire::trying(self, Target::Once(name.as_ref().into(), cooldown))
    }

    /// Invalidates every lease, then releases them. Waiting and later calls fail with `Closed`.
    pub fn close(&self) -> Completion {
        let inner = &*self.0;
        inner.closed.store(true, SeqCst);
        let session = inner.session.load_full().inspect(|session| {
            inner.closing.store(Some(Arc::new(Arc::downgrade(session))));
            inner.session.store(None);
        });
        let session = session.or_else(|| inner.closing.load_full()?.upgrade());
        match session.filter(|session| !session.is_defunct()) {
            Some(session) => Completion::start(&session, Sender::Either, |engine, now| {
                Ok(engine.close(false, now))
            }),
            None => Completion::default(),
        }
    }

    /// The statements that make the store's tables. `Unsupported` where there are none.
    pub fn schema(&self) -> Result<String> {
        let none = || Error::unsupported(format!("{} has no tables", self.store()));
        self.0.config.store.schema().ok_or_else(none)
    }

    /// Fails with `Unsupported` on a store that can grant a rival before a holder is told.
    pub fn check_told_first(&self) -> Result<()> {
        self.lacks().warning.map_or(Ok(()), |reason| Err(Error::unsupported(reason)))
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.0.config.store
    }

    pub(crate) fn lacks(&self) -> Lacks {
        self.store().lacks()
    }

    /// The `ttl` that was asked for.
    pub(crate) fn ttl(&self) -> Duration {
        self.0.config.ttl
    }

    pub(crate) fn started_session(&self) -> Option<Arc<Session>> {
        self.0.session.load_full()
    }

    /// The session for this process, started at first use and again after a fork or a panic.
    pub(crate) fn session(&self) -> Result<Arc<Session>> {
        let inner = &*self.0;
        loop {
            let seen = inner.session.load_full();
            // Read after the session, so a session that `close` missed is never used.
            if inner.closed.load(SeqCst) {
                seen.iter().for_each(|session| session.retire());
                return Err(Error::closed());
            }
            let seen = match seen {
                Some(session) if !session.is_defunct() => return Ok(session),
                other => other,
            };
            let fresh = Session::start(&inner.config, (inner.make_host)()?)?;
            #[cfg(not(target_family = "wasm"))]
            crate::bridge::register(&fresh);
            let before = inner.session.compare_and_swap(&seen, Some(Arc::clone(&fresh)));
            if before.as_ref().map(Arc::as_ptr) != seen.as_ref().map(Arc::as_ptr) {
                fresh.retire();
            }
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some(session) = &*self.session.load() {
            session.retire();
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Client({})", self.0.config.store)
    }
}
