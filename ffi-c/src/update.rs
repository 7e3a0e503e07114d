//! Updating a cell through a callback, which runs between calls, on the caller's thread.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use dlock_core::bridge::{Call, Outcome};
use dlock_core::{Error, ErrorKind};

use crate::boundary::{array, enter, invalid, put_number, required};
use crate::cancel::{Trigger, dlock_cancel};
use crate::client::{dlock_client, named};
use crate::entry::{dlock_entry, dlock_entry_version};
use crate::events::run;
use crate::status::dlock_status;

/// What an update callback fills in. It lasts only until the callback returns.
pub struct dlock_update {
    value: Option<Vec<u8>>,
}

/// Gives `dlock_update_set` the value that follows `seen`, and returns true; or returns false to
/// write nothing. `seen` is NULL if the cell has no value, and is not yours to free or keep.
pub type dlock_update_callback = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        seen: Option<&dlock_entry>,
        update: &mut dlock_update,
    ) -> bool,
>;

/// Makes a copy of the `size` bytes at `value` the cell's next value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_update_set(
    update: Option<&mut dlock_update>,
    value: *const c_void,
    size: usize,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or has `size` bytes.
        let value = unsafe { array("value", value.cast::<u8>(), size) }?;
        required("update", update)?.value = Some(value.to_vec());
        Ok(())
    })
}

/// Replaces the cell's value with what `callback` makes of it. The callback runs on this thread,
/// and again whenever another writer came first. If it returns false, this returns
/// `DLOCK_CANCELLED`. `version_out` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cell_update(
    client: Option<&dlock_client>,
    name: *const c_char,
    callback: dlock_update_callback,
    user_data: *mut c_void,
    cancel: Option<&dlock_cancel>,
    version_out: Option<&mut MaybeUninit<u64>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let (callback, trigger) = (required("callback", callback)?, cancel.map(Trigger::of));
        let cell = client.cell(name);
        let mut outcome = run(trigger.clone(), || cell.get())?;
        while !matches!(outcome, Outcome::Number(_)) {
            let (seen, mut update) = (dlock_entry::of(outcome), dlock_update { value: None });
            // SAFETY: the caller gave the callback and its data for the length of this call.
            if !unsafe { callback(user_data, seen.as_ref(), &mut update) } {
                return Err(Error::new(ErrorKind::Cancelled, "the update's callback gave up"));
            }
            let unset = || invalid("the update's callback returned true, but set no value".into());
            let (version, value) =
                (dlock_entry_version(seen.as_ref()), update.value.ok_or_else(unset)?);
            outcome = run(trigger.clone(), || Call::offer(&cell, version, &value))?;
        }
        put_number(version_out, outcome);
        Ok(())
    })
}
