//! Latches.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::boundary::{enter, optional_text, put_number, required, timeout};
use crate::cancel::{Trigger, dlock_cancel};
use crate::client::{dlock_client, named};
use crate::events::run;
use crate::status::dlock_status;

/// Counts one arrival at the latch `name`, which opens after `count`; all its users must give the
/// same. However many calls give one `key`, they count once. `key` and `remaining_out` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_latch_count_down(
    client: Option<&dlock_client>,
    name: *const c_char,
    count: i64,
    key: *const c_char,
    cancel: Option<&dlock_cancel>,
    remaining_out: Option<&mut MaybeUninit<u64>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each pointer is NULL or valid.
        let ((client, name), key) = unsafe { (named(client, name)?, optional_text("key", key)?) };
        let count_down = || client.latch(name, count).count_down(key);
        put_number(remaining_out, run(cancel.map(Trigger::of), count_down)?);
        Ok(())
    })
}

/// Reads how many have yet to arrive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_latch_remaining(
    client: Option<&dlock_client>,
    name: *const c_char,
    count: i64,
    cancel: Option<&dlock_cancel>,
    remaining_out: Option<&mut MaybeUninit<u64>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let out = required("remaining_out", remaining_out)?;
        let remaining = || client.latch(name, count).remaining();
        put_number(Some(out), run(cancel.map(Trigger::of), remaining)?);
        Ok(())
    })
}

/// Waits until all have arrived. The latch stays open until it is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_latch_wait(
    client: Option<&dlock_client>,
    name: *const c_char,
    count: i64,
    timeout_ms: i64,
    cancel: Option<&dlock_cancel>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let timeout = timeout(timeout_ms)?;
        run(cancel.map(Trigger::of), || client.latch(name, count).opened(timeout)).map(drop)
    })
}

/// Removes the latch, so that its name starts again from `count`. A waiter that has not yet seen it
/// open goes on waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_latch_delete(
    client: Option<&dlock_client>,
    name: *const c_char,
    count: i64,
    cancel: Option<&dlock_cancel>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        run(cancel.map(Trigger::of), || client.latch(name, count).delete()).map(drop)
    })
}
