//! A granted claim, as its holder sees it.

use std::fmt;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use smallvec::SmallVec;

use crate::engine::{End, Engine, Hold};
use crate::host::{Host, Instant};
use crate::session::{Sender, Session};
use crate::{Completion, Error, Owner, Result, lock};

/// One for each name, in the order in which they were given.
type Holds = SmallVec<Arc<Hold>, 1>;

/// A held lock. It renews itself until it is released, dropped or lost.
#[must_use = "dropping a lease releases the lock"]
pub struct Lease {
    session: Arc<Session>,
    pub(crate) holds: Holds,
    let_go: AtomicBool,
}

impl Lease {
    pub(crate) fn new(session: Arc<Session>, holds: Holds) -> Self {
        Self { session, holds, let_go: AtomicBool::new(false) }
    }

    /// The lock's name, without the client's prefix. Of several, the first that was given.
    pub fn name(&self) -> &str {
        &self.holds[0].name
    }

    /// The fencing token: positive, below 2^53, and above that of every earlier conflicting grant.
    pub fn token(&self) -> u64 {
        self.holds[0].token
    }

    /// Each name with its token, in the order in which they were given.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.holds.iter().map(|hold| (&*hold.name, hold.token))
    }

    /// The handle with which to re-enter this lock.
    pub fn owner(&self) -> Owner {
        self.holds[0].owner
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
        self.standing().map(drop).map_err(|(end, name)| end.error(name))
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
            holds: self.holds.clone(),
            callback: Mutex::new(Some(Box::new(callback))),
        };
        let waker = Waker::from(Arc::new(watcher));
        if self.poll_lost(&waker).is_ready() {
            waker.wake();
        }
    }

    /// Turns an exclusive lease into a shared one, with the same token and nobody in between. From
    /// this call on, count it as shared, even if the store's answer is `Unavailable`.
    pub fn downgrade(&self) -> Completion {
        if let Err(error) = self.check() {
            return Completion::failed(error);
        }
        Completion::start_each(&self.session, Sender::Either, &self.holds, Engine::downgrade)
    }

    /// Releases the lock. Await the result to hear the store's answer: `LockLost` if the lease had
    /// lapsed. An unreachable store is no error; the release is then retried in the background.
    pub fn release(self) -> Completion {
        self.let_go(Sender::Either, true)
    }

    /// Only the first call does anything.
    pub(crate) fn let_go(&self, sender: Sender, wait: bool) -> Completion {
        if self.let_go.swap(true, SeqCst) {
            return Completion::default();
        }
        if self.session.host.is_inherited() {
            return Completion::failed(End::Inherited.error(self.name()));
        }
        Completion::start_each(&self.session, sender, &self.holds, |engine, hold, now| {
            engine.release(hold, wait, now)
        })
    }

    /// Keeps the lock held when this handle is dropped. True if it was going to be released.
    pub(crate) fn keep(&self) -> bool {
        let was_valid = self.valid();
        !self.let_go.swap(true, SeqCst) && was_valid
    }

    pub(crate) fn poll_lost(&self, waker: &Waker) -> Poll<Option<Error>> {
        if !self.session.host.is_inherited() {
            // Bound holds end together, so one of them is enough to watch.
            self.holds[0].watch(waker, self.session.host.now());
        }
        self.standing().err().map_or(Poll::Pending, |(end, name)| Poll::Ready(end.loss(name)))
    }

    fn standing(&self) -> Standing<'_> {
        match &self.session.host {
            host if host.is_inherited() => Err((End::Inherited, self.name())),
            host => match standing(&self.holds, host.now()) {
                // A second release returns at once, perhaps before the first has ended the holds.
                Ok(_) if self.let_go.load(SeqCst) => Err((End::Released, self.name())),
                standing => standing,
            },
        }
    }
}

/// The validity left, or an end and the name that met it.
type Standing<'a> = std::result::Result<Duration, (End, &'a str)>;

fn standing(holds: &[Arc<Hold>], now: Instant) -> Standing<'_> {
    let each = holds.iter().map(|hold| hold.remaining(now).map_err(|end| (end, &*hold.name)));
    // The cause of a loss comes before its effects, and those before a release that followed.
    let rank = |standing: &Standing| match standing {
        Err((end, _)) => (u8::from(*end == End::Bound) + 2 * u8::from(*end == End::Released), None),
        Ok(left) => (3, Some(*left)),
    };
    each.min_by_key(rank).expect("a lease has a name")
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
    holds: Holds,
    callback: Mutex<Option<Callback>>,
}

impl Wake for Watcher {
    fn wake(self: Arc<Self>) {
        let loss =
            standing(&self.holds, self.host.now()).err().and_then(|(end, name)| end.loss(name));
        if let (Some(error), Some(callback)) = (loss, lock(&self.callback).take()) {
            self.host.defer(Box::new(move || callback(error)));
        }
    }
}

#[cfg(all(test, feature = "memory"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_second_release_that_overtakes_the_first_leaves_the_lease_invalid() {
        let client = crate::Client::connect("memory:overtaken").await.unwrap();
        let lease = client.acquire("job").await.unwrap();
        // The first release has come this far.
        lease.let_go.store(true, SeqCst);
        lease.let_go(Sender::Either, true).await.unwrap();
        assert!(!lease.valid());
    }
}
