//! Leases and their owners.

use std::sync::Arc;
use std::task::Poll;

use dlock_core::bridge::HostLease;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::bell::Bell;
use crate::call::Call;
use crate::convert::{OrRaise, wrong_type};
use crate::exit::Exit;

/// Who holds a lease. Pass it as `owner=` to re-enter.
#[pyclass(frozen, eq, hash, module = "dlock")]
#[derive(PartialEq, Hash)]
pub struct Owner(dlock_core::Owner);

impl Owner {
    pub fn from_any(value: &Bound<'_, PyAny>) -> dlock_core::Result<dlock_core::Owner> {
        let owner =
            value.cast::<Self>().map_err(|_| wrong_type("owner", "a lease's owner", value))?;
        Ok(owner.get().0)
    }
}

#[pymethods]
impl Owner {
    #[new]
    fn new() -> Self {
        Self(dlock_core::Owner::new())
    }
}

#[pyclass(frozen, subclass, extends = Exit, module = "dlock._native")]
pub struct Lease(Arc<HostLease>);

#[pymethods]
impl Lease {
    #[new]
    fn new(call: &Call) -> PyResult<PyClassInitializer<Self>> {
        let lease =
            call.lease.clone().ok_or_else(|| PyTypeError::new_err("the call has no lease"))?;
        Ok(PyClassInitializer::from(Exit).add_subclass(Self(lease)))
    }

    /// The lock's name, without the client's prefix. Of several, the first that was given.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The fencing token: above that of every earlier conflicting grant.
    #[getter]
    fn token(&self) -> u64 {
        self.0.token()
    }

    /// Each name with its token, in the order in which they were given.
    #[getter]
    fn tokens<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.tokens().into_py_dict(py)
    }

    /// The handle with which to re-enter this lock.
    #[getter]
    fn owner(&self) -> Owner {
        Owner(self.0.owner())
    }

    /// Whether the lock is still held. Once false, it stays so.
    #[getter]
    fn valid(&self) -> bool {
        self.0.valid()
    }

    /// The seconds for which the lease stays valid if no further renewal succeeds.
    #[getter]
    fn remaining(&self) -> f64 {
        self.0.remaining().as_secs_f64()
    }

    /// Raises `LockLost` unless the lease is valid.
    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.0.check().or_raise(py)
    }

    #[pyo3(name = "_downgrade")]
    fn downgrade(&self) -> Call {
        Call::new(self.0.downgrade())
    }

    #[pyo3(name = "_release")]
    fn release(&self, blocking: bool) -> Call {
        Call::new(self.0.release(blocking))
    }

    #[pyo3(name = "_release_now")]
    fn release_now(&self, py: Python<'_>) -> PyResult<()> {
        self.0.release_now().or_raise(py)
    }

    /// Whether the lease ended in loss, or `None` while it lasts; `bell` then gets `tag` at its end.
    #[pyo3(name = "_poll_lost")]
    fn poll_lost(&self, bell: &Bell, tag: u64) -> Option<bool> {
        match self.0.poll_lost(&bell.waker(tag)) {
            Poll::Ready(loss) => Some(loss.is_some()),
            Poll::Pending => None,
        }
    }

    fn __repr__(&self) -> String {
        format!(
            "<Lease {:?} token={} {}>",
            self.name(),
            self.token(),
            if self.valid() { "valid" } else { "ended" }
        )
    }
}
