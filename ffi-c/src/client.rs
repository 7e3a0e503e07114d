//! Clients.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use dlock_core::{Client, Result, bridge};

use crate::boundary::{enter, in_core, into_handle, optional_text, required, text};
use crate::callbacks::{dlock_done_callback, on_done};
use crate::cancel::{Trigger, dlock_cancel};
use crate::events::{Events, run, wait};
use crate::exit;
use crate::options::dlock_client_options;
use crate::status::dlock_status;

/// A connection to a lock store. One is enough for a process.
pub struct dlock_client {
    pub(crate) core: Client,
}

/// Takes a share of the client, which stays usable if a callback frees the handle.
///
/// # Safety
/// `client` is NULL or live.
pub unsafe fn share(client: *const dlock_client) -> Result<Client> {
    // SAFETY: the caller's promise.
    required("client", unsafe { client.as_ref() }).map(|client| client.core.clone())
}

/// The client and the name with which a recipe's arguments start.
///
/// # Safety
/// `name` is NULL, or a C string that lasts as long as `client` is borrowed.
pub unsafe fn named(client: Option<&dlock_client>, name: *const c_char) -> Result<(&Client, &str)> {
    // SAFETY: the caller's promise.
    Ok((&required("client", client)?.core, unsafe { text("name", name) }?))
}

/// # Safety
/// `url` is NULL or a C string.
unsafe fn make(url: *const c_char, options: Option<&dlock_client_options>) -> Result<Client> {
    exit::arm();
    // SAFETY: the caller's promise.
    let url = unsafe { optional_text("url", url) }?;
    bridge::client(url, options.map(|options| options.core.clone()).unwrap_or_default(), "c")
}

/// Makes a client and connects it, retrying until `connect_timeout`. A NULL `url` means the
/// variable DLOCK_URL, and NULL `options` the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_connect(
    url: *const c_char,
    options: Option<&dlock_client_options>,
    client_out: Option<&mut MaybeUninit<*mut dlock_client>>,
) -> dlock_status {
    enter(|| {
        let out = required("client_out", client_out)?;
        // SAFETY: by the header's rules, it is NULL or a C string.
        let client = unsafe { make(url, options) }?;
        let core = in_core(|| wait(client.ready().into(), None).map(move |_| client))?;
        out.write(into_handle(dlock_client { core }));
        Ok(())
    })
}

/// Like `dlock_connect`, but never blocks: the client connects at its first use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_client_new(
    url: *const c_char,
    options: Option<&dlock_client_options>,
    client_out: Option<&mut MaybeUninit<*mut dlock_client>>,
) -> dlock_status {
    enter(|| {
        let out = required("client_out", client_out)?;
        // SAFETY: by the header's rules, it is NULL or a C string.
        out.write(into_handle(dlock_client { core: unsafe { make(url, options) }? }));
        Ok(())
    })
}

/// Connects now, unless the client is connected. `cancel` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_ready(
    client: Option<&dlock_client>,
    cancel: Option<&dlock_cancel>,
) -> dlock_status {
    enter(|| {
        let client = &required("client", client)?.core;
        run(cancel.map(Trigger::of), || client.ready()).map(drop)
    })
}

/// `dlock_ready` with a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_ready_async(
    client: *const dlock_client,
    cancel: *const dlock_cancel,
    callback: dlock_done_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each is NULL or live.
        let (client, trigger) = unsafe { (share(client)?, cancel.as_ref().map(Trigger::of)) };
        let done = on_done(callback, user_data)?;
        in_core(move || Events::get().submit(|| client.ready().into(), trigger, done))
    })
}

/// Makes every lease of the client lost, then releases them, and waits for the store up to
/// `connect_timeout`. Waiting and later calls fail with `DLOCK_CLOSED`. It frees no handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_close(client: *const dlock_client) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let client = unsafe { share(client) }?;
        in_core(move || wait(client.close().into(), None)).map(drop)
    })
}

/// `dlock_close` with a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_close_async(
    client: *const dlock_client,
    callback: dlock_done_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or live.
        let (client, done) = (unsafe { share(client) }?, on_done(callback, user_data)?);
        in_core(move || Events::get().submit(|| client.close().into(), None, done))
    })
}

/// Frees the handle, without blocking. It does not close the client: leases stay held and
/// asynchronous calls go on, and the connection ends after the last of them.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_client_free(client: Option<Box<dlock_client>>) {
    enter(|| {
        in_core(|| {
            drop(client);
            Ok(())
        })
    });
}

/// Panics inside the client's engine. For dlock's own tests, so not in the header.
///
/// cbindgen:ignore
#[unsafe(no_mangle)]
pub extern "C" fn dlock_test_panic(client: Option<&dlock_client>) -> dlock_status {
    enter(|| bridge::force_panic(&required("client", client)?.core))
}
