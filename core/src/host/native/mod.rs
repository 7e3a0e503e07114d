//! The host on an operating system: a single-threaded tokio runtime for each client.

mod callbacks;
mod runner;
#[cfg(feature = "tls")]
pub(crate) mod tls;

use std::io;
use std::sync::Arc;

pub(crate) use dlock_os::fork;
use dlock_os::net;
use rustix::time::{ClockId, clock_gettime};
use tokio_util::task::AbortOnDropHandle;

use self::callbacks::Callbacks;
use self::runner::Runner;
pub(crate) use self::runner::park_on;
use super::{BoxFuture, Endpoint, Host, Instant, Stream};

/// Linux's `CLOCK_MONOTONIC` stops during suspend; Apple's does not.
#[cfg(any(target_os = "linux", target_os = "android"))]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const CLOCK: ClockId = ClockId::Monotonic;

pub(crate) struct Native {
    pub runner: Arc<Runner>,
    callbacks: Arc<Callbacks>,
    origin: fork::Origin,
}

impl Native {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            runner: Arc::new(Runner::new()?),
            callbacks: Arc::default(),
            origin: fork::Origin::here(),
        })
    }
}

/// Lets a store's own client library make tokio sockets and timers on the runtime of `host`.
#[cfg(any(feature = "sql", feature = "zookeeper"))]
pub(crate) fn runtime_of(host: &dyn Host) -> crate::Result<tokio::runtime::Handle> {
    let native = (host as &dyn std::any::Any).downcast_ref::<Native>();
    let native =
        native.ok_or_else(|| crate::Error::unsupported("this store needs the native host"))?;
    Ok(native.runner.runtime().handle().clone())
}

impl Host for Native {
    fn now(&self) -> Instant {
        let time = clock_gettime(CLOCK);
        Instant(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    fn date(&self) -> u64 {
        std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<()> {
        let _context = self.runner.runtime().enter();
        Box::pin(tokio::time::sleep(deadline.since(self.now())))
    }

    fn spawn(&self, task: BoxFuture<()>) -> io::Result<()> {
        self.runner.start(task)
    }

    fn defer(&self, callback: Box<dyn FnOnce() + Send>) {
        self.callbacks.run(callback);
    }

    fn connect(&self, endpoint: &Endpoint) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        // A task of its own, because the future returned may be polled outside the runtime.
        let endpoint = endpoint.clone();
        let task = AbortOnDropHandle::new(self.runner.runtime().spawn(async {
            Ok(match endpoint {
                Endpoint::Tcp(host, port) => Box::new(net::tcp(host, port).await?) as _,
                Endpoint::Unix(path) => Box::new(net::unix(path).await?) as _,
            })
        }));
        Box::pin(async { task.await? })
    }

    #[cfg(feature = "redis")]
    fn connect_tls(
        &self,
        endpoint: &Endpoint,
        tls: super::Tls,
    ) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let stream = self.connect(endpoint);
        Box::pin(async { tls::secure(stream.await?, tls).await })
    }

    fn random(&self) -> u128 {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
        u128::from_ne_bytes(bytes)
    }

    fn identity(&self) -> (String, u32) {
        (gethostname::gethostname().to_string_lossy().into_owned(), std::process::id())
    }

    fn summon(&self) {
        self.runner.summon();
    }

    fn is_inherited(&self) -> bool {
        self.origin.is_inherited()
    }
}
