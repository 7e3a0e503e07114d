//! Cancel handles. Triggering one only sets flags and rings; the event thread does the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dlock_core::{Error, ErrorKind};

use crate::bell;
use crate::boundary::into_handle;

/// Some handle has been triggered since the event thread last looked.
static ANNOUNCED: AtomicBool = AtomicBool::new(false);

/// Cancels the calls that it was given to. Once triggered, it stays so.
pub struct dlock_cancel(Trigger);

/// The part of a handle that options and calls keep, so that the handle can be freed at any time.
#[derive(Clone, Default)]
pub struct Trigger(Arc<AtomicBool>);

impl Trigger {
    pub fn of(cancel: &dlock_cancel) -> Self {
        cancel.0.clone()
    }

    pub fn is_pulled(&self) -> bool {
        self.0.load(SeqCst)
    }
}

pub fn announce() {
    ANNOUNCED.store(true, SeqCst);
    bell::ring();
}

pub fn take_announcement() -> bool {
    ANNOUNCED.swap(false, SeqCst)
}

pub fn error() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}

/// Makes a cancel handle. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_cancel_new() -> *mut dlock_cancel {
    into_handle(dlock_cancel(Trigger::default()))
}

/// Ends every present and future call that has this handle with `DLOCK_CANCELLED`, and withdraws
/// its claim. A call that has just been granted may still succeed. NULL does nothing.
///
/// This never blocks, and is async-signal-safe: a SIGINT handler may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cancel_trigger(cancel: *const dlock_cancel) {
    // SAFETY: by the header's rules it is NULL or live, and it is not touched after the store.
    if let Some(cancel) = unsafe { cancel.as_ref() } {
        cancel.0.0.store(true, SeqCst);
        announce();
    }
}

/// Whether the handle has been triggered. False for NULL. Async-signal-safe.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_cancel_triggered(cancel: Option<&dlock_cancel>) -> bool {
    cancel.is_some_and(|cancel| cancel.0.is_pulled())
}

/// Frees the handle without triggering it. Options and calls that have it are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_cancel_free(cancel: Option<Box<dlock_cancel>>) {
    drop(cancel);
}
