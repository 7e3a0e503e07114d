//! A granted claim, as its holder sees it.

use std::fmt;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use crate::engine::{End, Hold};
use crate::host::Host;
use crate::session::{Sender, Session};
use crate::{Completion, Error, Owner, Result, lock};

/// A held lock. It renews itself until it is released, dropped or lost.
#[must_use = "dropping a lease releases the lock"]
pub struct Lease {
    session: Arc<Session>,
    hold: Arc<Hold>,
    let_go: AtomicBool,
}

impl Lease {
    pub(crate) fn new(session: Arc<Session>, hold: Arc<Hold>) -> Self {
        Self { session, hold, let_go: AtomicBool::new(false) }
    }

    /// The lock's name, without the client's prefix.
    pub fn name(&self) -> &str {
        &self.hold.name
    }

    /// The fencing token: positive, below 2^53, and above that of every earlier conflicting grant.
    pub fn token(&self) -> u64 {
        self.hold.token
    }

    /// The handle with which to re-enter this lock.
    pub fn owner(&self) -> Owner {
        self.hold.owner
    }

    /// Whether the lock is still held. This turns false before a rival can be granted, and stays so.
    pub fn valid(&self) -> bool {
        self.standing().is_ok()
    }

    /// How long the lease stays valid if no further renewal succeeds.
    pub fn remaining(&self) -> Duration {
        self.standing().unwrap_or_default()
    }

    /// Fails with `LockLost`, and the reason, unless the lease is valid.
    pub fn check(&self) -> Result<()> {
        self.standing().map(drop).map_err(|end| end.error(self.name()))
    }

    /// Completes with the reason when the lease is lost, or with `None` when it is released.
    pub async fn lost(&self) -> Option<Error> {
        poll_fn(|cx| self.poll_lost(cx.waker())).await
    }

    /// Calls `callback` on a thread of its own if the lease is, or has been, lost.
    pub fn on_lost(&self, callback: impl FnOnce(Error) + Send + 'static) {
        let host = Arc::clone(&self.session.host);
        if host.is_inherited() {
            return callback(End::Inherited.error(self.name()));
        }
        let watcher = Watcher {
            host,
            hold: Arc::clone(&self.hold),
            callback: Mutex::new(Some(Box::new(callback))),
        };
        let waker = Waker::from(Arc::new(watcher));
        if self.poll_lost(&waker).is_ready() {
            waker.wake();
        }
    }

    /// Releases the lock. Await the result to hear the store's answer: `LockLost` if the lease had
    /// lapsed. An unreachable store is no error; the release is then retried in the background.
    pub fn release(self) -> Completion {
        self.let_go(Sender::Either, true)
    }

    /// Only the first call does anything.
    pub(crate) fn let_go(&self, sender: Sender, wait: bool) -> Completion {
        if self.let_go.swap(true, SeqCst) {
            return Completion(Ok(None));
        }
        if self.session.host.is_inherited() {
            return Completion(Err(End::Inherited.error(self.name())));
        }
        Completion::start(&self.session, sender, |engine, now| {
            engine.release(&self.hold, wait, now)
        })
    }

    /// Keeps the lock held when this handle is dropped. True if it was going to be released.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn keep(&self) -> bool {
        !self.let_go.swap(true, SeqCst) && self.valid()
    }

    pub(crate) fn poll_lost(&self, waker: &Waker) -> Poll<Option<Error>> {
        let host = &self.session.host;
        let end = if host.is_inherited() {
            Some(End::Inherited)
        } else {
            self.hold.watch(waker, host.now())
        };
        end.map_or(Poll::Pending, |end| Poll::Ready(end.loss(self.name())))
    }

    fn standing(&self) -> std::result::Result<Duration, End> {
        let host = &self.session.host;
        if host.is_inherited() { Err(End::Inherited) } else { self.hold.remaining(host.now()) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.let_go(Sender::Caller, false));
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lease = f.debug_struct("Lease");
        lease
            .field("name", &self.name())
            .field("token", &self.token())
            .field("valid", &self.valid())
            .finish()
    }
}

type Callback = Box<dyn FnOnce(Error) + Send>;

struct Watcher {
    host: Arc<dyn Host>,
    hold: Arc<Hold>,
    callback: Mutex<Option<Callback>>,
}

impl Wake for Watcher {
    fn wake(self: Arc<Self>) {
        let loss =
            self.hold.remaining(self.host.now()).err().and_then(|end| end.loss(&self.hold.name));
        if let (Some(error), Some(callback)) = (loss, lock(&self.callback).take()) {
            self.host.defer(Box::new(move || callback(error)));
        }
    }
}
