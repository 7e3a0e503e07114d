//! What a forked child does with its parent's clients: it closes their sockets and leaks the rest.
//!
//! The child has none of the parent's threads, and any mutex may have been copied while locked.
//! So each object remembers its [`Origin`], and touches nothing once that is another process.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, RwLock, RwLockWriteGuard};

use arc_swap::ArcSwapOption;

use crate::lock;

static GENERATION: AtomicU64 = AtomicU64::new(0);
// These three are locked in this order.
static GATE: RwLock<()> = RwLock::new(());
static UNSHARED: Mutex<Values> = Mutex::new(BTreeMap::new());
static SOCKETS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

type Values = BTreeMap<u64, Box<dyn Any + Send>>;
type Guards =
    (RwLockWriteGuard<'static, ()>, MutexGuard<'static, Values>, MutexGuard<'static, Vec<RawFd>>);

thread_local! {
    /// Holds the locks across a fork, so that the child's copies are whole.
    static FORKING: RefCell<Option<Guards>> = const { RefCell::new(None) };
}

/// The process that an object was made in.
#[derive(Clone, Copy)]
pub struct Origin(u64);

impl Origin {
    /// This process.
    pub fn here() -> Self {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            // SAFETY: the handlers are plain functions that live as long as this library is loaded.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
        Self(GENERATION.load(Ordering::Relaxed))
    }

    /// Whether this process is a fork of that one.
    pub fn is_inherited(self) -> bool {
        self.0 != GENERATION.load(Ordering::Relaxed)
    }
}

extern "C" fn before() {
    let _ = FORKING.try_with(|slot| {
        let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
        let mut unshared = lock(&UNSHARED);
        unshared.clear();
        slot.replace(Some((gate, unshared, lock(&SOCKETS))))
    });
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    if let Ok(Some((_gate, _unshared, mut sockets))) = FORKING.try_with(RefCell::take) {
        for socket in sockets.drain(..) {
            // SAFETY: the descriptor is open, and its owner is leaked here, so nothing uses it again.
            unsafe { libc::close(socket) };
        }
    }
}

/// Runs `work` while no thread forks. It must be brief, and must not call this again.
pub fn postponed<T>(work: impl FnOnce() -> T) -> T {
    let _gate = GATE.read();
    work()
}

/// A value that no child may inherit. It is dropped before each fork, and its user makes another.
pub struct Unshared<T>(u64, PhantomData<fn() -> T>);

impl<T> Default for Unshared<T> {
    fn default() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed), PhantomData)
    }
}

impl<T: Send + 'static> Unshared<T> {
    /// One thread of the process at a time is in here.
    pub fn with<R>(&self, work: impl FnOnce(&mut Option<T>) -> R) -> R {
        let mut values = lock(&UNSHARED);
        let slot = values.entry(self.0).or_insert_with(|| Box::new(None::<T>));
        work(slot.downcast_mut().expect("a slot keeps its type"))
    }
}

impl<T> Drop for Unshared<T> {
    fn drop(&mut self) {
        let mut values = lock(&UNSHARED);
        values.remove(&self.0);
    }
}

/// Marks a socket for closing in forked children. It must be dropped before the socket is.
#[derive(Debug)]
pub(super) struct CloseInChild(RawFd);

impl CloseInChild {
    pub fn new(socket: RawFd) -> Self {
        lock(&SOCKETS).push(socket);
        Self(socket)
    }
}

impl Drop for CloseInChild {
    fn drop(&mut self) {
        lock(&SOCKETS).retain(|socket| *socket != self.0);
    }
}

/// A global that starts afresh in each forked child.
pub struct PerProcess<T>(ArcSwapOption<(Origin, Arc<T>)>);

impl<T: Default> PerProcess<T> {
    /// Makes nothing until the first `get`.
    #[expect(clippy::new_without_default, reason = "only for statics")]
    pub const fn new() -> Self {
        Self(ArcSwapOption::const_empty())
    }

    /// The value for this process.
    pub fn get(&self) -> Arc<T> {
        loop {
            let seen = self.0.load_full();
            if let Some((_, value)) = seen.as_deref().filter(|(origin, _)| !origin.is_inherited()) {
                return Arc::clone(value);
            }
            self.0.compare_and_swap(&seen, Some(Arc::new((Origin::here(), Arc::default()))));
            std::mem::forget(seen);
        }
    }
}
