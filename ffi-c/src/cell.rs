//! Reading, writing and watching cells.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use dlock_core::bridge::Outcome;
use dlock_core::{Result, Write};

use crate::boundary::{array, enter, put_number, required, timeout, unsigned};
use crate::cancel::{Trigger, dlock_cancel};
use crate::client::{dlock_client, named};
use crate::entry::dlock_entry;
use crate::events::run;
use crate::options::dlock_write_options;
use crate::status::dlock_status;

fn apply(write: Write, options: Option<&dlock_write_options>) -> Result<Outcome> {
    let dlock_write_options { if_version, token, trigger } = options.cloned().unwrap_or_default();
    run(trigger, || write.if_version(if_version).token(token))
}

/// Reads the cell `name`. The entry is yours to free, and is NULL if the cell has no value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cell_get(
    client: Option<&dlock_client>,
    name: *const c_char,
    cancel: Option<&dlock_cancel>,
    entry_out: Option<&mut MaybeUninit<*mut dlock_entry>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let out = required("entry_out", entry_out)?;
        out.write(dlock_entry::hand_out(run(cancel.map(Trigger::of), || client.cell(name).get())?));
        Ok(())
    })
}

/// Writes the `size` bytes at `value`, up to 64 KiB. `DLOCK_CONFLICT` if a condition in `options`
/// does not hold; NULL sets none. `version_out` may be NULL. After `DLOCK_UNAVAILABLE` or
/// `DLOCK_CANCELLED` the write may have landed, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cell_set(
    client: Option<&dlock_client>,
    name: *const c_char,
    value: *const c_void,
    size: usize,
    options: Option<&dlock_write_options>,
    version_out: Option<&mut MaybeUninit<u64>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each pointer is NULL or valid.
        let ((client, name), value) =
            unsafe { (named(client, name)?, array("value", value.cast::<u8>(), size)?) };
        put_number(version_out, apply(client.cell(name).set(value), options)?);
        Ok(())
    })
}

/// Removes the value, with options as for `dlock_cell_set`. A cell without a value is no conflict.
/// With a token the cell keeps its fence; without one, nothing is left of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cell_delete(
    client: Option<&dlock_client>,
    name: *const c_char,
    options: Option<&dlock_write_options>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        apply(client.cell(name).delete(), options).map(drop)
    })
}

/// Waits until the cell's version is not `version`, where 0 stands for no value, and gives what
/// `dlock_cell_get` would. Versions that come and go quickly may be missed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_cell_changed(
    client: Option<&dlock_client>,
    name: *const c_char,
    version: u64,
    timeout_ms: i64,
    cancel: Option<&dlock_cancel>,
    entry_out: Option<&mut MaybeUninit<*mut dlock_entry>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let (version, timeout) = (unsigned("version", version)?, timeout(timeout_ms)?);
        let out = required("entry_out", entry_out)?;
        let changed = || client.cell(name).changed(version, timeout);
        out.write(dlock_entry::hand_out(run(cancel.map(Trigger::of), changed)?));
        Ok(())
    })
}
