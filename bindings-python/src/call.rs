//! A call in progress.

use std::sync::Arc;
use std::task::Poll;

use dlock_core::bridge::{self, HostLease};
use pyo3::prelude::*;

use crate::bell::Bell;
use crate::convert::OrRaise;

#[pyclass(module = "dlock._native")]
pub struct Call {
    pending: Option<bridge::Call>,
    /// Kept after it is handed over, so that an exception on the way to the caller can undo it.
    pub lease: Option<Arc<HostLease>>,
}

impl Call {
    pub fn new(call: bridge::Call) -> Self {
        Self { pending: Some(call), lease: None }
    }

    fn settle(
        &mut self,
        py: Python<'_>,
        poll: Poll<dlock_core::Result<Option<HostLease>>>,
    ) -> PyResult<bool> {
        let Poll::Ready(outcome) = poll else { return Ok(false) };
        self.pending = None;
        self.lease = outcome.or_raise(py)?.map(Arc::new);
        Ok(true)
    }
}

#[pymethods]
impl Call {
    /// Blocks, without the GIL, until the call ends or a signal handler raises.
    fn wait(&mut self, py: Python<'_>) -> PyResult<()> {
        while let Some(call) = &mut self.pending {
            let poll = py.detach(|| call.wait());
            if !self.settle(py, poll)? {
                py.check_signals()?;
            }
        }
        Ok(())
    }

    /// True if the call has ended. Otherwise `bell` gets `tag` when it is worth asking again.
    fn poll(&mut self, py: Python<'_>, bell: &Bell, tag: u64) -> PyResult<bool> {
        let Some(call) = &mut self.pending else { return Ok(true) };
        let poll = call.poll(&bell.waker(tag));
        self.settle(py, poll)
    }

    #[getter]
    fn granted(&self) -> bool {
        self.lease.is_some()
    }

    /// Cancels the call, and releases its lease if it got one.
    fn abandon(&mut self) {
        self.pending = None;
        if let Some(lease) = self.lease.take() {
            let _ = lease.release_now();
        }
    }
}
