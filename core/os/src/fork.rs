//! What a forked child does with its parent's clients: it closes their sockets and leaks the rest.
//!
//! The child has none of the parent's threads, and any mutex may have been copied while locked.
//! So each object remembers its [`Origin`], and touches nothing once that is another process.

use std::cell::RefCell;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once};

use arc_swap::ArcSwapOption;

use crate::lock;

static GENERATION: AtomicU64 = AtomicU64::new(0);
static SOCKETS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

thread_local! {
    /// Holds `SOCKETS` across a fork, so that the child's copy is whole.
    static FORKING: RefCell<Option<MutexGuard<'static, Vec<RawFd>>>> = const { RefCell::new(None) };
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
    let _ = FORKING.try_with(|slot| slot.replace(Some(lock(&SOCKETS))));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    if let Ok(Some(mut sockets)) = FORKING.try_with(RefCell::take) {
        for socket in sockets.drain(..) {
            // SAFETY: the descriptor is open, and its owner is leaked here, so nothing uses it again.
            unsafe { libc::close(socket) };
        }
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
