//! Asking for a lock.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use dlock_core::Result;
use dlock_core::bridge::Call;

use crate::boundary::{Out, enter, in_core, required, text, this_thread};
use crate::callbacks::{dlock_acquire_callback, on_acquired};
use crate::client::{dlock_client, share};
use crate::events::{Events, wait};
use crate::lease::dlock_lease;
use crate::options::dlock_acquire_options;
use crate::status::dlock_status;

/// # Safety
/// `name` is NULL or a C string.
unsafe fn acquire(
    client: Option<&dlock_client>,
    name: *const c_char,
    mut options: dlock_acquire_options,
    lease_out: Option<Out<'_, dlock_lease>>,
) -> Result<()> {
    let client = &required("client", client)?.core;
    // SAFETY: the caller's promise.
    let name = unsafe { text("name", name) }?;
    let out = required("lease_out", lease_out)?;
    options.core.caller = Some(this_thread());
    let dlock_acquire_options { core, trigger } = options;
    let lease = in_core(|| wait(Call::acquire(client, name, core), trigger.as_ref()))?;
    out.write(dlock_lease::hand_out(lease.expect("an acquire ends in a lease or an error")));
    Ok(())
}

/// Waits for the lock `name`, in arrival order. NULL `options` mean an exclusive lock and a wait
/// without end. A signal does not end the wait, but its handler can: see `dlock_cancel_trigger`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_acquire(
    client: Option<&dlock_client>,
    name: *const c_char,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    // SAFETY: by the header's rules, `name` is NULL or a C string.
    enter(|| unsafe { acquire(client, name, options.cloned().unwrap_or_default(), lease_out) })
}

/// `dlock_acquire` with a timeout of 0, whatever the options say. Busy is `DLOCK_TIMEOUT`, so
/// `DLOCK_OK` always means that the lock is held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_try_acquire(
    client: Option<&dlock_client>,
    name: *const c_char,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    enter(|| {
        let mut options = options.cloned().unwrap_or_default();
        options.core.timeout = Some(Duration::ZERO);
        // SAFETY: by the header's rules, `name` is NULL or a C string.
        unsafe { acquire(client, name, options, lease_out) }
    })
}

/// `dlock_acquire` with a callback. For a try, set a timeout of 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_acquire_async(
    client: *const dlock_client,
    name: *const c_char,
    options: *const dlock_acquire_options,
    callback: dlock_acquire_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each is NULL or valid. All are copied before the call
        // starts, so its callback may free them.
        let (client, name, options) =
            unsafe { (share(client)?, text("name", name)?.to_owned(), options.as_ref().cloned()) };
        let dlock_acquire_options { core, trigger } = options.unwrap_or_default();
        let done = on_acquired(callback, user_data)?;
        in_core(move || Events::get().submit(|| Call::acquire(&client, &name, core), trigger, done))
    })
}
