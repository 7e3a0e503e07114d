//! The one way in from C: the panic boundary, and checks on arguments.

use std::alloc::Layout;
use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::thread;
use std::time::Duration;

use dlock_core::bridge::{self, Outcome};
use dlock_core::{Error, ErrorKind, Result};
use tokio::runtime::Handle;

use crate::status::{dlock_status, record};

/// Where a function puts a new handle. It is written only on success.
pub type Out<'a, T> = &'a mut MaybeUninit<*mut T>;

/// Runs the body of an exported function.
pub fn enter(body: impl FnOnce() -> Result<()>) -> dlock_status {
    bridge::capture_logs();
    let _shield = NoPthreadCancel::new();
    match bridge::guard(body).and_then(|result| result) {
        Ok(()) => dlock_status::DLOCK_OK,
        Err(error) => record(&error),
    }
}

/// Runs work that may touch a client's runtime, which needs thread-locals. Those are gone by the
/// time of `atexit` handlers and C++'s static destructors, so there a new thread stands in.
pub fn in_core<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if !Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed()) {
        return work();
    }
    thread::scope(|scope| {
        let stand_in = thread::Builder::new().spawn_scoped(scope, work).map_err(no_thread)?;
        stand_in.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot start a thread: {cause}"))
}

/// Puts off `pthread_cancel`, which would unwind through Rust and abort the process.
struct NoPthreadCancel(c_int);

/// cbindgen:ignore
mod pthread {
    use std::ffi::c_int;

    pub const CANCEL_DISABLE: c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };

    unsafe extern "C" {
        pub safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
}

impl NoPthreadCancel {
    fn new() -> Self {
        let mut before = 0;
        pthread::pthread_setcancelstate(pthread::CANCEL_DISABLE, &mut before);
        Self(before)
    }
}

impl Drop for NoPthreadCancel {
    fn drop(&mut self) {
        pthread::pthread_setcancelstate(self.0, &mut 0);
    }
}

/// Tells live threads apart.
pub fn this_thread() -> u64 {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize as u64 }
}

pub fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub fn required<T>(what: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(format!("{what} is NULL")))
}

/// # Safety
/// `text` is NULL, or a C string that outlives `'a`.
pub unsafe fn optional_text<'a>(what: &str, text: *const c_char) -> Result<Option<&'a str>> {
    if text.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map(Some).map_err(|_| invalid(format!("{what} is not UTF-8")))
}

/// # Safety
/// As for [`optional_text`].
pub unsafe fn text<'a>(what: &str, text: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    required(what, unsafe { optional_text(what, text) }?)
}

/// # Safety
/// `items` is NULL, or has `count` items that outlive `'a`.
pub unsafe fn array<'a, T>(what: &str, items: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required(what, NonNull::new(items.cast_mut()))?;
    Layout::array::<T>(count).map_err(|_| invalid(format!("{what} cannot be {count} long")))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

/// Refuses a version or a token that C has converted from a negative number.
pub fn unsigned(what: &str, number: u64) -> Result<u64> {
    match number as i64 {
        0.. => Ok(number),
        negative => Err(invalid(format!("{what} must not be negative, but is {negative}"))),
    }
}

/// Durations are signed, so that a negative one is an error and not a very long time.
pub fn duration(what: &str, millis: i64) -> Result<Duration> {
    let negative = |_| invalid(format!("{what} must not be negative, but is {millis} ms"));
    u64::try_from(millis).map(Duration::from_millis).map_err(negative)
}

/// `i64::MAX` is the header's `DLOCK_FOREVER`.
pub fn timeout(millis: i64) -> Result<Option<Duration>> {
    (millis != i64::MAX).then(|| duration("timeout", millis)).transpose()
}

/// Writes the number that a call yielded, if the caller wants it.
pub fn put_number(out: Option<&mut MaybeUninit<u64>>, outcome: Outcome) {
    let Outcome::Number(number) = outcome else { unreachable!("this call yields a number") };
    if let Some(out) = out {
        out.write(number);
    }
}

pub fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}
