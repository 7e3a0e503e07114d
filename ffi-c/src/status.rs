//! Status codes, and the message that goes with a failure.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int};

use dlock_core::{Error, ErrorKind};

/// The outcome of a call. The numbers never change.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum dlock_status {
    /// Success.
    DLOCK_OK = 0,
    /// The lock is busy, or stayed so until the timeout, and the message says who holds it. Or a
    /// job is skipped, or another wait has run out.
    DLOCK_TIMEOUT = 1,
    /// The lease ended before its release. The message says why.
    DLOCK_LOCK_LOST = 2,
    /// The store could not be reached, or cannot serve locks now.
    DLOCK_UNAVAILABLE = 3,
    /// The store refused the credentials or a permission.
    DLOCK_DENIED = 4,
    /// The store or this build cannot do that.
    DLOCK_UNSUPPORTED = 5,
    /// A NULL, or a bad address, name, option or duration.
    DLOCK_INVALID_ARGUMENT = 6,
    /// A cell refused a write: it has another version, or has seen a higher token.
    DLOCK_CONFLICT = 7,
    /// The call's cancel handle was triggered, or an update's callback gave up.
    DLOCK_CANCELLED = 8,
    /// The client is closed.
    DLOCK_CLOSED = 9,
    /// A bug in dlock. The client's leases are lost, and it starts afresh at its next call.
    DLOCK_INTERNAL = 10,
}

impl From<&Error> for dlock_status {
    fn from(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Timeout => Self::DLOCK_TIMEOUT,
            ErrorKind::LockLost => Self::DLOCK_LOCK_LOST,
            ErrorKind::Unavailable => Self::DLOCK_UNAVAILABLE,
            ErrorKind::Denied => Self::DLOCK_DENIED,
            ErrorKind::Unsupported => Self::DLOCK_UNSUPPORTED,
            ErrorKind::InvalidArgument => Self::DLOCK_INVALID_ARGUMENT,
            ErrorKind::Conflict => Self::DLOCK_CONFLICT,
            ErrorKind::Cancelled => Self::DLOCK_CANCELLED,
            ErrorKind::Closed => Self::DLOCK_CLOSED,
            ErrorKind::Internal => Self::DLOCK_INTERNAL,
        }
    }
}

const MESSAGE_SIZE: usize = 2048;

thread_local! {
    /// An array needs no destructor, so it is still there in `atexit` handlers.
    static MESSAGE: UnsafeCell<[u8; MESSAGE_SIZE]> = const { UnsafeCell::new([0; MESSAGE_SIZE]) };
}

/// Makes `error` this thread's last, and returns its code.
pub fn record(error: &Error) -> dlock_status {
    let mut text = error.to_string();
    while text.len() >= MESSAGE_SIZE {
        text.pop();
    }
    text.push('\0');
    MESSAGE.with(|message| {
        // SAFETY: the array is this thread's, and no other reference to it is in use.
        let message = unsafe { &mut *message.get() };
        message[..text.len()].copy_from_slice(text.as_bytes());
    });
    error.into()
}

/// The message of this thread's last failed call, or "". It never holds a password. The next
/// failure on this thread overwrites it, and it goes when the thread ends.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_last_error() -> *const c_char {
    MESSAGE.with(|message| message.get().cast_const().cast())
}

/// The name that a `dlock_status` has in every language, such as "LockLost", or "Unknown". Static.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_status_name(status: c_int) -> *const c_char {
    let name = match status {
        0 => c"Ok",
        1 => c"Timeout",
        2 => c"LockLost",
        3 => c"Unavailable",
        4 => c"Denied",
        5 => c"Unsupported",
        6 => c"InvalidArgument",
        7 => c"Conflict",
        8 => c"Cancelled",
        9 => c"Closed",
        10 => c"Internal",
        _ => c"Unknown",
    };
    name.as_ptr()
}

/// The version of the library, such as "1.2.3". Static.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
