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
        let exit = this.call_method1(intern!(py, "_exit"), (error, &progress));
        if exit.is_err() {
            let _ = this.call_method1(intern!(py, "_abort"), (progress,));
        }
        exit.map(drop)
    }
}
