//! The options of a client, an acquire and a write. The core checks their values when used.

use std::ffi::c_char;

use dlock_core::{AcquireOptions, Options, Result, Value};

use crate::boundary::{
    duration, enter, into_handle, optional_text, required, text, timeout, unsigned,
};
use crate::cancel::{Trigger, dlock_cancel};
use crate::lease::dlock_owner;
use crate::status::dlock_status;

/// A client's options. They take precedence over those in the address's query.
#[derive(Default)]
pub struct dlock_client_options {
    pub(crate) core: Options,
}

/// An acquire's options. One set may serve any number of calls.
#[derive(Clone, Default)]
pub struct dlock_acquire_options {
    pub(crate) core: AcquireOptions,
    pub(crate) trigger: Option<Trigger>,
}

/// The options of `dlock_cell_set` and `dlock_cell_delete`. One set may serve any number of calls.
#[derive(Clone, Default)]
pub struct dlock_write_options {
    pub(crate) if_version: Option<u64>,
    pub(crate) token: Option<u64>,
    pub(crate) trigger: Option<Trigger>,
}

fn set(options: Option<&mut dlock_client_options>, name: &str, value: Value) -> Result<()> {
    let options = &mut required("options", options)?.core;
    *options = std::mem::take(options).set(name, value);
    Ok(())
}

/// Makes client options that are all at their defaults. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_client_options_new() -> *mut dlock_client_options {
    into_handle(dlock_client_options::default())
}

/// Sets any option, written as in an address's query but with no escaping: "password" to "a#b",
/// or "ttl" to "30s". An unknown name or a bad value is refused when the client is made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_client_options_set(
    options: Option<&mut dlock_client_options>,
    name: *const c_char,
    value: *const c_char,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each is NULL or a C string.
        let (name, value) = unsafe { (text("name", name)?, text("value", value)?) };
        set(options, name, Value::Text(value.to_owned()))
    })
}

/// Sets an option that is a duration, such as "ttl" or "connect_timeout".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_client_options_set_ms(
    options: Option<&mut dlock_client_options>,
    name: *const c_char,
    ms: i64,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let name = unsafe { text("name", name) }?;
        set(options, name, Value::Duration(duration(name, ms)?))
    })
}

/// Frees the options. Clients made with them are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_client_options_free(options: Option<Box<dlock_client_options>>) {
    drop(options);
}

fn change<T>(options: Option<&mut T>, edit: impl FnOnce(&mut T) -> Result<()>) -> dlock_status {
    enter(|| edit(required("options", options)?))
}

/// Makes acquire options that are all at their defaults. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_new() -> *mut dlock_acquire_options {
    into_handle(dlock_acquire_options::default())
}

/// Gives up with `DLOCK_TIMEOUT` after this long; 0 tries once. The default is `DLOCK_FOREVER`.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_timeout_ms(
    options: Option<&mut dlock_acquire_options>,
    ms: i64,
) -> dlock_status {
    change(options, |options| {
        options.core.timeout = timeout(ms)?;
        Ok(())
    })
}

/// Shares the lock with other shared claims: a read lock.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_shared(
    options: Option<&mut dlock_acquire_options>,
    shared: bool,
) -> dlock_status {
    change(options, |options| {
        options.core.shared = shared;
        Ok(())
    })
}

/// Takes one of `limit` permits: a semaphore.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_limit(
    options: Option<&mut dlock_acquire_options>,
    limit: i64,
) -> dlock_status {
    change(options, |options| {
        options.core.limit = Some(limit);
        Ok(())
    })
}

/// Re-enters, with the same token, a lock that `owner` holds. NULL gives each call a new owner.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_owner(
    options: Option<&mut dlock_acquire_options>,
    owner: Option<&dlock_owner>,
) -> dlock_status {
    change(options, |options| {
        options.core.owner = owner.map(|owner| owner.core);
        Ok(())
    })
}

/// Sets text that a rival's timeout shows beside the holder. NULL for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_acquire_options_set_label(
    options: Option<&mut dlock_acquire_options>,
    label: *const c_char,
) -> dlock_status {
    change(options, |options| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        options.core.label = unsafe { optional_text("label", label) }?.map(str::to_owned);
        Ok(())
    })
}

/// Loses the lease this long after its grant, in case its holder hangs.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_max_hold_ms(
    options: Option<&mut dlock_acquire_options>,
    ms: i64,
) -> dlock_status {
    change(options, |options| {
        options.core.max_hold = Some(duration("max_hold", ms)?);
        Ok(())
    })
}

/// Lets `cancel` end the wait. NULL for none.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_set_cancel(
    options: Option<&mut dlock_acquire_options>,
    cancel: Option<&dlock_cancel>,
) -> dlock_status {
    change(options, |options| {
        options.trigger = cancel.map(Trigger::of);
        Ok(())
    })
}

/// Frees the options. Asynchronous calls that were started with them are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_acquire_options_free(options: Option<Box<dlock_acquire_options>>) {
    drop(options);
}

/// Makes write options with no conditions. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_write_options_new() -> *mut dlock_write_options {
    into_handle(dlock_write_options::default())
}

/// Writes only if the cell has this version, where 0 stands for no value: the optimistic lock.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_write_options_set_if_version(
    options: Option<&mut dlock_write_options>,
    version: u64,
) -> dlock_status {
    change(options, |options| {
        options.if_version = Some(unsigned("version", version)?);
        Ok(())
    })
}

/// Writes only if no higher token has: the fenced resource. Give the tokens of one lock's exclusive
/// leases.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_write_options_set_token(
    options: Option<&mut dlock_write_options>,
    token: u64,
) -> dlock_status {
    change(options, |options| {
        options.token = Some(token);
        Ok(())
    })
}

/// Lets `cancel` end the call. The write may land all the same. NULL for none.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_write_options_set_cancel(
    options: Option<&mut dlock_write_options>,
    cancel: Option<&dlock_cancel>,
) -> dlock_status {
    change(options, |options| {
        options.trigger = cancel.map(Trigger::of);
        Ok(())
    })
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_write_options_free(options: Option<Box<dlock_write_options>>) {
    drop(options);
}
