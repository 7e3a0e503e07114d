//! `dlock._native`: value conversions over the core's bridge. The idiom is in `python/dlock`.

mod bell;
mod call;
mod client;
mod convert;
mod exit;
mod lease;
mod operator;
mod recipes;

use std::sync::atomic::{AtomicBool, Ordering};

use dlock_core::bridge;
use pyo3::prelude::*;

static THREADS_REMAIN: AtomicBool = AtomicBool::new(true);

/// Records, late in the interpreter's life, whether other threads are still running.
#[pyfunction]
fn note_exit(threads_remain: bool) {
    THREADS_REMAIN.store(threads_remain, Ordering::Relaxed);
}

/// Runs after finalization, so no `atexit` handler or destructor can still be using a lease.
extern "C" fn after_python() {
    let _ = bridge::guard(|| bridge::at_exit(THREADS_REMAIN.load(Ordering::Relaxed)));
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    bridge::capture_logs();
    convert::load_errors(module.py())?;
    // SAFETY: the interpreter is running, and `after_python` uses none of its API.
    unsafe { pyo3::ffi::Py_AtExit(Some(after_python)) };
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<bell::Bell>()?;
    module.add_class::<call::Call>()?;
    module.add_class::<client::Core>()?;
    module.add_class::<exit::Exit>()?;
    module.add_class::<lease::Lease>()?;
    module.add_class::<lease::Owner>()?;
    module.add_class::<recipes::Cell>()?;
    module.add_class::<recipes::Election>()?;
    module.add_class::<recipes::Latch>()?;
    module.add_function(wrap_pyfunction!(recipes::stripe, module)?)?;
    module.add_function(wrap_pyfunction!(note_exit, module)?)
}
