//! Stripes.

use std::ffi::c_char;
use std::ptr::NonNull;

use crate::boundary::{enter, invalid, required, text};
use crate::status::dlock_status;

/// Writes the name of the lock, one of `stripes`, that guards `key`. It is the same in every
/// language and release. `name_out` has room for `size` bytes; strlen(name) + 12 is always enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_stripe(
    name: *const c_char,
    key: *const c_char,
    stripes: i64,
    size: usize,
    name_out: *mut c_char,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each is NULL or a C string.
        let (name, key) = unsafe { (text("name", name)?, text("key", key)?) };
        let out = required("name_out", NonNull::new(name_out))?;
        let stripe = dlock_core::stripe(name, key, stripes)? + "\0";
        let needed = stripe.len();
        if needed > size {
            return Err(invalid(format!("name_out has {size} bytes, but needs {needed}")));
        }
        // SAFETY: it has `size` bytes, and is not part of the new string.
        unsafe { out.as_ptr().copy_from_nonoverlapping(stripe.as_ptr().cast(), needed) };
        Ok(())
    })
}
