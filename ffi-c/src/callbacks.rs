//! C's callbacks, and how they are called.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;

use dlock_core::Result;
use dlock_core::bridge::{Level, Outcome};

use crate::boundary::required;
use crate::lease::{dlock_lease, granted};
use crate::logs::dlock_log_level;
use crate::status::dlock_status;

/// Ends an asynchronous call for a lease. With `DLOCK_OK`, `lease` is yours to free and `message`
/// is "". Otherwise `lease` is NULL.
pub type dlock_acquire_callback = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        status: dlock_status,
        lease: *mut dlock_lease,
        message: *const c_char,
    ),
>;

/// Ends any other asynchronous call. With `DLOCK_OK`, `message` is "".
pub type dlock_done_callback = Option<
    unsafe extern "C" fn(user_data: *mut c_void, status: dlock_status, message: *const c_char),
>;

/// Says that a lease is lost, and why.
pub type dlock_lost_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const c_char)>;

/// Receives one diagnostic.
pub type dlock_log_callback = Option<
    unsafe extern "C" fn(user_data: *mut c_void, level: dlock_log_level, message: *const c_char),
>;

pub type OnDone = Box<dyn FnOnce(Result<Outcome>) + Send>;

#[derive(Clone, Copy)]
struct UserData(*mut c_void);

// SAFETY: the pointer is only handed back, and the header says that this is on another thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    /// A method, so that a closure captures the whole value and stays `Send`.
    fn get(self) -> *mut c_void {
        self.0
    }
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn report<T>(outcome: &Result<T>) -> (dlock_status, CString) {
    match outcome {
        Ok(_) => (dlock_status::DLOCK_OK, CString::default()),
        Err(error) => (error.into(), c_text(&error.to_string())),
    }
}

pub fn on_acquired(callback: dlock_acquire_callback, data: *mut c_void) -> Result<OnDone> {
    let (callback, data) = (required("callback", callback)?, UserData(data));
    Ok(Box::new(move |outcome| {
        let lease = outcome.and_then(granted);
        let (status, message) = report(&lease);
        let lease = lease.map_or(null_mut(), dlock_lease::hand_out);
        // SAFETY: by the header's rules, the callback and its data last until this one call.
        unsafe { callback(data.get(), status, lease, message.as_ptr()) }
    }))
}

pub fn on_done(callback: dlock_done_callback, data: *mut c_void) -> Result<OnDone> {
    let (callback, data) = (required("callback", callback)?, UserData(data));
    Ok(Box::new(move |outcome| {
        let (status, message) = report(&outcome);
        // SAFETY: by the header's rules, the callback and its data last until this one call.
        unsafe { callback(data.get(), status, message.as_ptr()) }
    }))
}

pub fn on_lost(
    callback: dlock_lost_callback,
    data: *mut c_void,
) -> Option<impl Fn(String) + Send + Sync + 'static> {
    let (callback, data) = (callback?, UserData(data));
    // SAFETY: `Listeners` calls this only until it is replaced, which is as long as the data lasts.
    Some(move |reason: String| unsafe { callback(data.get(), c_text(&reason).as_ptr()) })
}

pub fn on_log(
    callback: dlock_log_callback,
    data: *mut c_void,
) -> Option<impl Fn((Level, String)) + Send + Sync + 'static> {
    let (callback, data) = (callback?, UserData(data));
    Some(move |(level, text): (Level, String)| {
        // SAFETY: as for `on_lost`.
        unsafe { callback(data.get(), level.into(), c_text(&text).as_ptr()) }
    })
}
