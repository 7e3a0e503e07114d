//! Leases.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use dlock_core::bridge::{HostLease, Outcome};
use dlock_core::{Error, ErrorKind, Owner, Result};

use crate::boundary::{enter, in_core, into_handle, required, text};
use crate::callbacks::{c_text, dlock_done_callback, dlock_lost_callback, on_done, on_lost};
use crate::events::{Events, new_tag, run, wait};
use crate::status::dlock_status;

static HANDLES: AtomicUsize = AtomicUsize::new(0);

/// A granted lock. It renews itself until it is released or lost.
pub struct dlock_lease {
    core: Arc<HostLease>,
    name: CString,
    owner: dlock_owner,
    tag: u64,
    /// Whether it ever had a loss callback. Without one, the event thread is never involved.
    watched: AtomicBool,
}

/// Who holds a lease, for re-entry.
pub struct dlock_owner {
    pub(crate) core: Owner,
}

impl dlock_lease {
    pub fn hand_out(lease: HostLease) -> *mut Self {
        HANDLES.fetch_add(1, SeqCst);
        into_handle(Self {
            name: c_text(lease.name()),
            owner: dlock_owner { core: lease.owner() },
            core: Arc::new(lease),
            tag: new_tag(),
            watched: AtomicBool::new(false),
        })
    }

    /// Whether the program has a lease that it has not freed.
    pub fn any_remain() -> bool {
        HANDLES.load(SeqCst) > 0
    }
}

/// The lease that a call yielded. Only a skipped job yields none, which C must not see as success.
pub fn granted(outcome: Outcome) -> Result<HostLease> {
    match outcome {
        Outcome::Lease(lease) => Ok(lease),
        _ => Err(Error::new(ErrorKind::Timeout, "the job is running, or is within its cooldown")),
    }
}

/// Takes a share of the lease, which stays usable if a callback frees the handle.
///
/// # Safety
/// `lease` is NULL or live.
unsafe fn share(lease: *const dlock_lease) -> Result<Arc<HostLease>> {
    // SAFETY: the caller's promise.
    required("lease", unsafe { lease.as_ref() }).map(|lease| Arc::clone(&lease.core))
}

/// The fencing token: positive, below 2^53, and above that of every earlier conflicting grant.
/// Of several locks, this is the token of the first that was given. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_token(lease: Option<&dlock_lease>) -> u64 {
    lease.map_or(0, |lease| lease.core.token())
}

/// The token of the lock `name`. 0 if that is not one of the lease's locks, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lease_token_of(
    lease: Option<&dlock_lease>,
    name: *const c_char,
) -> u64 {
    // SAFETY: by the header's rules, it is NULL or a C string.
    let (Some(lease), Ok(name)) = (lease, unsafe { text("name", name) }) else { return 0 };
    lease.core.tokens().find(|(held, _)| *held == name).map_or(0, |(_, token)| token)
}

/// The lock's name, without the client's prefix; of several, the first that was given. It lasts as
/// long as `lease`. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_name(lease: Option<&dlock_lease>) -> *const c_char {
    lease.map_or(null(), |lease| lease.name.as_ptr())
}

/// The owner, for `dlock_acquire_options_set_owner`. It lasts as long as `lease`. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_owner(lease: Option<&dlock_lease>) -> Option<&dlock_owner> {
    lease.map(|lease| &lease.owner)
}

/// Whether the lock is still held, worked out locally. This turns false before a rival can be
/// granted, and stays so. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_valid(lease: Option<&dlock_lease>) -> bool {
    lease.is_some_and(|lease| lease.core.valid())
}

/// How long the lease stays valid if no further renewal succeeds, rounded down. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_remaining_ms(lease: Option<&dlock_lease>) -> i64 {
    lease.map_or(0, |lease| lease.core.remaining().as_millis() as i64)
}

/// Fails with `DLOCK_LOCK_LOST`, and the reason, unless the lease is valid.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_lease_check(lease: Option<&dlock_lease>) -> dlock_status {
    enter(|| required("lease", lease)?.core.check())
}

/// Has `callback` run once if the lease is, or has been, lost. A release is no loss. A lease has
/// one such callback: this replaces the previous one, and NULL only removes it.
///
/// When this or `dlock_lease_free` returns, the previous callback will not start and is not
/// running, unless it is the caller. So it must not be waiting for a mutex that the caller holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lease_on_lost(
    lease: *const dlock_lease,
    callback: dlock_lost_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules it is NULL or live, and it is not used once watched.
        let lease = required("lease", unsafe { lease.as_ref() })?;
        let (events, tag, core) = (Events::get(), lease.tag, Arc::clone(&lease.core));
        if lease.watched.swap(true, SeqCst) {
            events.unwatch(tag);
        }
        on_lost(callback, user_data).map_or(Ok(()), |listener| events.watch(tag, core, listener))
    })
}

/// Turns an exclusive lease into a shared one, with the same token and nobody in between. From this
/// call on, count it as shared, even after `DLOCK_UNAVAILABLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lease_downgrade(lease: *const dlock_lease) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let lease = unsafe { share(lease) }?;
        run(None, move || lease.downgrade()).map(drop)
    })
}

/// Releases the lock and waits for the store's answer: `DLOCK_LOCK_LOST` if the lease had lapsed.
/// An unreachable store is no error: this returns by `connect_timeout`, and the release is retried
/// in the background. A second release does nothing. The handle must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_release(lease: *const dlock_lease) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let lease = unsafe { share(lease) }?;
        in_core(move || wait(lease.release(true), None)).map(drop)
    })
}

/// Releases without waiting for the answer. `DLOCK_LOCK_LOST` if the lease is known to be lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_release_nowait(lease: *const dlock_lease) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let lease = unsafe { share(lease) }?;
        in_core(move || lease.release_now())
    })
}

/// `dlock_release` with a callback. The lease may be freed without waiting for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_release_async(
    lease: *const dlock_lease,
    callback: dlock_done_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let (lease, done) = (unsafe { share(lease) }?, on_done(callback, user_data)?);
        in_core(move || Events::get().submit(|| lease.release(false), None, done))
    })
}

/// Removes the loss callback, waiting for it if it is running on another thread; releases the lock
/// if it is still held, without waiting for the store; and frees the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lease_free(lease: *mut dlock_lease) {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let Some(shared) = (unsafe { lease.as_ref() }) else { return Ok(()) };
        if shared.watched.load(SeqCst) {
            Events::get().unwatch(shared.tag);
        }
        // SAFETY: it came from `hand_out`, and its callback, the last other user, has returned.
        let lease = unsafe { Box::from_raw(lease) };
        HANDLES.fetch_sub(1, SeqCst);
        in_core(move || {
            // Not a failure of this call, which must leave `dlock_last_error` as it is.
            let _ = lease.core.release_now();
            drop(lease);
            Ok(())
        })
    });
}
