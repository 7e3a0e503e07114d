//! Asking for a lease: on one lock, on several, for a run of a job, or to lead.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use dlock_core::bridge::Call;
use dlock_core::{Acquire, Client, Lease, Result};

use crate::boundary::{Out, array, duration, enter, in_core, required, text, this_thread};
use crate::callbacks::{dlock_acquire_callback, on_acquired};
use crate::client::{dlock_client, share};
use crate::events::{Events, run};
use crate::lease::{dlock_lease, granted};
use crate::options::dlock_acquire_options;
use crate::status::dlock_status;

/// Blocks for the lease that `ask` describes.
fn acquire<T>(
    client: Option<&dlock_client>,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<Out<'_, dlock_lease>>,
    ask: impl FnOnce(&Client) -> Result<Acquire<T>>,
) -> dlock_status
where
    Call: From<Acquire<T>>,
{
    enter(|| {
        let acquire = ask(&required("client", client)?.core)?;
        let out = required("lease_out", lease_out)?;
        let dlock_acquire_options { mut core, trigger } = options.cloned().unwrap_or_default();
        core.caller = Some(this_thread());
        let lease = run(trigger, || acquire.options(core)).and_then(granted)?;
        out.write(dlock_lease::hand_out(lease));
        Ok(())
    })
}

/// Has `callback` given the lease that `ask` describes. Every argument is copied before the call
/// starts, so the callback may free them.
///
/// # Safety
/// `client` and `options` are NULL or live.
unsafe fn submit<T>(
    client: *const dlock_client,
    options: *const dlock_acquire_options,
    callback: dlock_acquire_callback,
    user_data: *mut c_void,
    ask: impl FnOnce(&Client) -> Result<Acquire<T>>,
) -> dlock_status
where
    Call: From<Acquire<T>>,
{
    enter(|| {
        // SAFETY: the caller's promise.
        let (acquire, options) = unsafe { (ask(&share(client)?)?, options.as_ref().cloned()) };
        let dlock_acquire_options { core, trigger } = options.unwrap_or_default();
        let done = on_acquired(callback, user_data)?;
        in_core(move || Events::get().submit(|| acquire.options(core).into(), trigger, done))
    })
}

/// # Safety
/// `name` is NULL or a C string.
unsafe fn one(client: &Client, name: *const c_char) -> Result<Acquire<Lease>> {
    // SAFETY: the caller's promise.
    Ok(client.acquire(unsafe { text("name", name) }?))
}

/// # Safety
/// `names` is NULL or has `count` items, each NULL or a C string.
unsafe fn all(
    client: &Client,
    names: *const *const c_char,
    count: usize,
) -> Result<Acquire<Lease>> {
    // SAFETY: the caller's promise.
    let names = unsafe { array("names", names, count)?.iter().map(|name| text("a name", *name)) };
    Ok(client.lock_all(names.collect::<Result<Vec<_>>>()?))
}

/// # Safety
/// `name` is NULL or a C string.
unsafe fn once(client: &Client, name: *const c_char, ms: i64) -> Result<Acquire<Option<Lease>>> {
    // SAFETY: the caller's promise.
    Ok(client.once(unsafe { text("name", name) }?, duration("cooldown", ms)?))
}

/// # Safety
/// `name` and `value` are NULL or C strings.
unsafe fn campaign(
    client: &Client,
    name: *const c_char,
    value: *const c_char,
) -> Result<Acquire<Lease>> {
    // SAFETY: the caller's promise.
    let (name, value) = unsafe { (text("name", name)?, text("value", value)?) };
    Ok(client.election(name).campaign(value))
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
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    acquire(client, options, lease_out, |client| unsafe { one(client, name) })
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
    acquire(client, options, lease_out, |client| {
        // SAFETY: by the header's rules, each pointer is NULL or valid.
        Ok(unsafe { one(client, name) }?.timeout(Duration::ZERO))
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
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    unsafe { submit(client, options, callback, user_data, |client| one(client, name)) }
}

/// Waits for all the `count` locks in `names` under one timeout, free of deadlock whatever their
/// order. Losing one loses the lease. `dlock_lease_token_of` has the token of each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lock_all(
    client: Option<&dlock_client>,
    names: *const *const c_char,
    count: usize,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    acquire(client, options, lease_out, |client| unsafe { all(client, names, count) })
}

/// `dlock_lock_all` with a timeout of 0, whatever the options say. Busy is `DLOCK_TIMEOUT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_try_lock_all(
    client: Option<&dlock_client>,
    names: *const *const c_char,
    count: usize,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    acquire(client, options, lease_out, |client| {
        // SAFETY: by the header's rules, each pointer is NULL or valid.
        Ok(unsafe { all(client, names, count) }?.timeout(Duration::ZERO))
    })
}

/// `dlock_lock_all` with a callback. For a try, set a timeout of 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_lock_all_async(
    client: *const dlock_client,
    names: *const *const c_char,
    count: usize,
    options: *const dlock_acquire_options,
    callback: dlock_acquire_callback,
    user_data: *mut c_void,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    unsafe { submit(client, options, callback, user_data, |client| all(client, names, count)) }
}

/// Lets one caller run the job `name`, and waits for no other. While the job runs, and for
/// `cooldown_ms` after it started, the rest get `DLOCK_TIMEOUT`, so `DLOCK_OK` always means that
/// the lease is held. The options' timeout and owner are not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_once(
    client: Option<&dlock_client>,
    name: *const c_char,
    cooldown_ms: i64,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    acquire(client, options, lease_out, |client| unsafe { once(client, name, cooldown_ms) })
}

/// `dlock_once` with a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_once_async(
    client: *const dlock_client,
    name: *const c_char,
    cooldown_ms: i64,
    options: *const dlock_acquire_options,
    callback: dlock_acquire_callback,
    user_data: *mut c_void,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    unsafe {
        submit(client, options, callback, user_data, |client| once(client, name, cooldown_ms))
    }
}

/// Waits to lead the election `name`. `value`, of up to 256 bytes, is what observers see, and takes
/// the place of the options' label. Release the lease to resign.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_election_campaign(
    client: Option<&dlock_client>,
    name: *const c_char,
    value: *const c_char,
    options: Option<&dlock_acquire_options>,
    lease_out: Option<&mut MaybeUninit<*mut dlock_lease>>,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    acquire(client, options, lease_out, |client| unsafe { campaign(client, name, value) })
}

/// `dlock_election_campaign` with a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_election_campaign_async(
    client: *const dlock_client,
    name: *const c_char,
    value: *const c_char,
    options: *const dlock_acquire_options,
    callback: dlock_acquire_callback,
    user_data: *mut c_void,
) -> dlock_status {
    // SAFETY: by the header's rules, each pointer is NULL or valid.
    unsafe {
        let options = options.as_ref().cloned().unwrap_or_default();
        submit(client, &options, callback, user_data, |client| campaign(client, name, value))
    }
}
