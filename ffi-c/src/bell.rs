//! Wakes the event thread. It is a POSIX semaphore because a signal handler may post one.
//!
//! A forked child goes on with its own copy, where a leftover count is only a spurious ring.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: only the `sem_*` functions touch it, and they are made for use across threads.
unsafe impl Sync for Semaphore {}

static SEMAPHORE: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));
static READY: OnceLock<()> = OnceLock::new();

/// Lets the bell ring. Until then nothing can be waiting for it.
pub fn hang() {
    READY.get_or_init(|| {
        // SAFETY: this runs once, before any other use, and a static never moves.
        unsafe { libc::sem_init(SEMAPHORE.0.get().cast(), 0, 0) };
    });
}

fn semaphore() -> Option<*mut libc::sem_t> {
    READY.get().map(|()| SEMAPHORE.0.get().cast())
}

/// Ends the present or the next `wait`. Async-signal-safe.
pub fn ring() {
    if let Some(semaphore) = semaphore() {
        // SAFETY: the semaphore is initialized.
        unsafe { libc::sem_post(semaphore) };
    }
}

/// Blocks until a ring, a signal or `limit`. True for a ring.
pub fn wait(limit: Duration) -> bool {
    let semaphore = semaphore().expect("the bell is hung before the event thread starts");
    let until = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + limit;
    let until = libc::timespec { tv_sec: until.as_secs() as _, tv_nsec: until.subsec_nanos() as _ };
    // SAFETY: the semaphore is initialized, and `until` outlives the call.
    unsafe {
        let rung = libc::sem_timedwait(semaphore, &until) == 0;
        while libc::sem_trywait(semaphore) == 0 {}
        rung
    }
}
