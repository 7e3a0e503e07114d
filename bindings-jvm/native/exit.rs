//! Letting go when the process exits.
//!
//! Shutdown hooks run in no order, and the application's own may need their locks. So ours only
//! asks for a C exit handler, which runs once they have all ended and the JVM has stopped.

use std::ffi::c_int;
use std::thread;

use dlock_core::bridge;

// SAFETY: this is the C library's signature, and any handler may be registered.
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

pub fn close_at_exit(threads_remain: bool) {
    // If there is no room for a handler, the leases lapse.
    atexit(if threads_remain { close::<true> } else { close::<false> });
}

extern "C" fn close<const THREADS_REMAIN: bool>() {
    // On a new thread, because the exiting one has already lost its thread-locals.
    if let Ok(closer) = thread::Builder::new().spawn(|| bridge::at_exit(THREADS_REMAIN)) {
        let _ = closer.join();
    }
}
