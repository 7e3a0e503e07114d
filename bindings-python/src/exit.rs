//! An `__exit__` that no signal can skip.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

/// A signal handler can raise before the first line of an `__exit__` written in Python, which
/// would leave the lock held for good. This one calls `_exit`, and `_abort` if that raises. The
/// two share a list, in which `_exit` can note how far it got.
#[pyclass(frozen, subclass, module = "dlock._native")]
pub struct Exit;

#[pymethods]
impl Exit {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(_args: &Bound<'_, PyTuple>) -> Self {
        Self
    }

    #[pyo3(signature = (_kind, error, _traceback, /))]
    fn __exit__(
        this: &Bound<'_, Self>,
        _kind: &Bound<'_, PyAny>,
        error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (py, progress) = (this.py(), PyList::empty(this.py()));
        let call = |name, arguments| call_python(&this.getattr(name)?, &arguments);
        let exit = call(intern!(py, "_exit"), (error, &progress).into_pyobject(py)?);
        if exit.is_err() {
            let _ = call(intern!(py, "_abort"), (progress,).into_pyobject(py)?);
        }
        exit
    }
}

/// Before 3.14, an exiting Python ends a daemon thread by unwinding it from within any Python code,
/// which aborts the process at a Rust frame. Such a thread stops here instead, as it does in 3.14.
fn call_python(function: &Bound<'_, PyAny>, arguments: &Bound<'_, PyTuple>) -> PyResult<()> {
    struct Hang;
    impl Drop for Hang {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    type Object = *mut pyo3::ffi::PyObject;
    let call: unsafe extern "C" fn(Object, Object) -> Object = pyo3::ffi::PyObject_CallObject;
    // SAFETY: the two ABIs differ only in whether the callee may unwind.
    let call: unsafe extern "C-unwind" fn(Object, Object) -> Object =
        unsafe { std::mem::transmute(call) };
    let hang = Hang;
    // SAFETY: the thread is attached, and both objects are alive. `black_box` keeps the optimizer
    // from seeing pyo3's declaration, which promises no unwinding.
    let result = unsafe { std::hint::black_box(call)(function.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(hang);
    // SAFETY: the result is a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), result) }.map(drop)
}
