//! One of the claims that an inspection gives.

use std::ffi::{CString, c_char};
use std::ptr::null;
use std::time::Duration;

use dlock_core::Claim;

use crate::callbacks::c_text;

/// One holder or waiter. It and its text last as long as the `dlock_claims` that it is part of.
pub struct dlock_claim {
    core: Claim,
    foreign: Option<CString>,
    host: Option<CString>,
    language: Option<CString>,
    label: Option<CString>,
}

impl dlock_claim {
    pub fn of(mut core: Claim) -> Self {
        let [foreign, host, language, label] =
            [&mut core.foreign, &mut core.host, &mut core.language, &mut core.label]
                .map(|text| text.take().as_deref().map(c_text));
        Self { core, foreign, host, language, label }
    }
}

fn text_or_null(text: Option<&CString>) -> *const c_char {
    text.map_or(null(), |text| text.as_ptr())
}

fn millis(duration: Option<Duration>) -> i64 {
    duration.map_or(-1, |duration| duration.as_millis().try_into().unwrap_or(i64::MAX))
}

/// Whether it holds the lock. Otherwise it waits. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_granted(claim: Option<&dlock_claim>) -> bool {
    claim.is_some_and(|claim| claim.core.granted)
}

/// Whether it is a reader's. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_shared(claim: Option<&dlock_claim>) -> bool {
    claim.is_some_and(|claim| claim.core.shared)
}

/// The semaphore's limit. 0 if the claim is not for a permit, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_limit(claim: Option<&dlock_claim>) -> i64 {
    claim.and_then(|claim| claim.core.limit).map_or(0, i64::from)
}

/// A dlock holder's token, for `dlock_revoke`. 0 for any other claim, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_token(claim: Option<&dlock_claim>) -> u64 {
    claim.and_then(|claim| claim.core.token).unwrap_or(0)
}

/// Whether it has been revoked, and is only waiting for its holder to be told. False for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_revoked(claim: Option<&dlock_claim>) -> bool {
    claim.is_some_and(|claim| claim.core.revoked)
}

/// What it is, if it is not dlock's. Otherwise NULL, as for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_foreign(claim: Option<&dlock_claim>) -> *const c_char {
    text_or_null(claim.and_then(|claim| claim.foreign.as_ref()))
}

/// Its machine's name. NULL if that is unknown, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_host(claim: Option<&dlock_claim>) -> *const c_char {
    text_or_null(claim.and_then(|claim| claim.host.as_ref()))
}

/// Its process. 0 if that is unknown, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_pid(claim: Option<&dlock_claim>) -> i64 {
    claim.and_then(|claim| claim.core.pid).map_or(0, i64::from)
}

/// Its binding's language. NULL if that is unknown, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_language(claim: Option<&dlock_claim>) -> *const c_char {
    text_or_null(claim.and_then(|claim| claim.language.as_ref()))
}

/// The label that it was given. NULL if it has none, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_label(claim: Option<&dlock_claim>) -> *const c_char {
    text_or_null(claim.and_then(|claim| claim.label.as_ref()))
}

/// The time since it joined the queue. -1 if that is unknown, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_age_ms(claim: Option<&dlock_claim>) -> i64 {
    millis(claim.and_then(|claim| claim.core.age))
}

/// How long the store keeps it if it is not renewed. -1 if that is unknown, and for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_claim_remaining_ms(claim: Option<&dlock_claim>) -> i64 {
    millis(claim.and_then(|claim| claim.core.remaining))
}
