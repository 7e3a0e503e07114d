//! Inspecting, listing and revoking.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::null;

use dlock_core::bridge::Outcome;

use crate::boundary::{enter, into_handle, optional_text, required, text, unsigned};
use crate::callbacks::c_text;
use crate::cancel::{Trigger, dlock_cancel};
use crate::claim::dlock_claim;
use crate::client::{dlock_client, named};
use crate::events::run;
use crate::status::dlock_status;

/// A lock's holders, and then its waiters in their order, when the store was asked.
pub struct dlock_claims(Vec<dlock_claim>);

/// Some of the names of locks in use, in no order.
pub struct dlock_page {
    names: Vec<CString>,
    next: Option<CString>,
}

/// Reads the first 1,000 claims on the lock `name`. They are yours to free, even if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_inspect(
    client: Option<&dlock_client>,
    name: *const c_char,
    cancel: Option<&dlock_cancel>,
    claims_out: Option<&mut MaybeUninit<*mut dlock_claims>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let out = required("claims_out", claims_out)?;
        let outcome = run(cancel.map(Trigger::of), || client.inspect(name))?;
        let Outcome::Claims(claims) = outcome else { unreachable!("this call yields claims") };
        out.write(into_handle(dlock_claims(claims.into_iter().map(dlock_claim::of).collect())));
        Ok(())
    })
}

/// How many claims there are. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claims_size(claims: Option<&dlock_claims>) -> usize {
    claims.map_or(0, |claims| claims.0.len())
}

/// The claim at `index`, from 0. It lasts as long as `claims`. NULL past the end, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claims_at(
    claims: Option<&dlock_claims>,
    index: usize,
) -> Option<&dlock_claim> {
    claims?.0.get(index)
}

/// Frees the handle, with each claim and its text. The lock is not affected.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claims_free(claims: Option<Box<dlock_claims>>) {
    drop(claims);
}

/// Reads a page of the locks in use whose names start with `prefix`, which may be "". `cursor` is
/// NULL for the first page, and then `dlock_page_next` of the one before. The page is yours to
/// free. A name that comes or goes during the listing may be missed, or be given twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_list(
    client: Option<&dlock_client>,
    prefix: *const c_char,
    cursor: *const c_char,
    cancel: Option<&dlock_cancel>,
    page_out: Option<&mut MaybeUninit<*mut dlock_page>>,
) -> dlock_status {
    enter(|| {
        let client = &required("client", client)?.core;
        // SAFETY: by the header's rules, each is NULL or a C string.
        let (prefix, cursor) =
            unsafe { (text("prefix", prefix)?, optional_text("cursor", cursor)?) };
        let out = required("page_out", page_out)?;
        let outcome = run(cancel.map(Trigger::of), || client.list(prefix, cursor))?;
        let Outcome::Page(page) = outcome else { unreachable!("this call yields a page") };
        let names = page.names.iter().map(|name| c_text(name)).collect();
        out.write(into_handle(dlock_page { names, next: page.next.as_deref().map(c_text) }));
        Ok(())
    })
}

/// How many names the page has. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_page_size(page: Option<&dlock_page>) -> usize {
    page.map_or(0, |page| page.names.len())
}

/// The name at `index`, from 0. It lasts as long as `page`. NULL past the end, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_page_at(page: Option<&dlock_page>, index: usize) -> *const c_char {
    page.and_then(|page| page.names.get(index)).map_or(null(), |name| name.as_ptr())
}

/// The cursor for the next page. It lasts as long as `page`. NULL for the last page, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_page_next(page: Option<&dlock_page>) -> *const c_char {
    page.and_then(|page| page.next.as_ref()).map_or(null(), |next| next.as_ptr())
}

/// Frees the page, with its names and its cursor.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_page_free(page: Option<Box<dlock_page>>) {
    drop(page);
}

/// Takes the lock `name` from the holder with `token`. Its renewals are refused, and the next in
/// line is granted once it has been told or its lease has run out. With `now` the next is granted
/// at once, while the old holder may still believe that it holds.
///
/// `found_out` says whether there was such a holder, and may be NULL. After `DLOCK_UNAVAILABLE` or
/// `DLOCK_CANCELLED` the holder may have been revoked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_revoke(
    client: Option<&dlock_client>,
    name: *const c_char,
    token: u64,
    now: bool,
    cancel: Option<&dlock_cancel>,
    found_out: Option<&mut MaybeUninit<bool>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let token = unsigned("token", token)?;
        let outcome = run(cancel.map(Trigger::of), || client.revoke(name, token, now))?;
        if let Some(out) = found_out {
            out.write(matches!(outcome, Outcome::Number(1)));
        }
        Ok(())
    })
}
