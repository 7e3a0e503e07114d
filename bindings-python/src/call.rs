//! A call in progress, and then its outcome.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::SystemTime;

use dlock_core::bridge::{self, HostLease, Outcome};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::bell::Bell;
use crate::convert::OrRaise;
use crate::operator;

#[pyclass(module = "dlock._native")]
pub struct Call {
    /// Never locked: the mutex only makes the class `Sync`.
    pending: Mutex<Option<bridge::Call>>,
    /// Kept after it is handed over, so that an exception on the way to the caller can undo it.
    pub lease: Option<Arc<HostLease>>,
    /// Any outcome but a lease.
    outcome: Outcome,
}

impl Call {
    pub fn new(call: impl Into<bridge::Call>) -> Self {
        Self { pending: Mutex::new(Some(call.into())), lease: None, outcome: Outcome::Nothing }
    }

    /// For a call whose arguments may be refused.
    pub fn start<T: Into<bridge::Call>>(
        py: Python<'_>,
        make: impl FnOnce() -> dlock_core::Result<T>,
    ) -> PyResult<Self> {
        make().map(Self::new).or_raise(py)
    }

    fn pending(&mut self) -> &mut Option<bridge::Call> {
        self.pending.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn settle(
        &mut self,
        py: Python<'_>,
        poll: Poll<dlock_core::Result<Outcome>>,
    ) -> PyResult<bool> {
        let Poll::Ready(outcome) = poll else { return Ok(false) };
        *self.pending() = None;
        match outcome.or_raise(py)? {
            Outcome::Lease(lease) => self.lease = Some(Arc::new(lease)),
            other => self.outcome = other,
        }
        Ok(true)
    }
}

#[pymethods]
impl Call {
    /// Blocks, without the GIL, until the call ends or a signal handler raises.
    fn wait(&mut self, py: Python<'_>) -> PyResult<()> {
        while let Some(call) = self.pending() {
            let poll = py.detach(|| call.wait());
            if !self.settle(py, poll)? {
                py.check_signals()?;
            }
        }
        Ok(())
    }

    /// True if the call has ended. Otherwise `bell` gets `tag` when it is worth asking again.
    fn poll(&mut self, py: Python<'_>, bell: &Bell, tag: u64) -> PyResult<bool> {
        let Some(call) = self.pending() else { return Ok(true) };
        let poll = call.poll(&bell.waker(tag));
        self.settle(py, poll)
    }

    #[getter]
    fn granted(&self) -> bool {
        self.lease.is_some()
    }

    /// A new version, a count, or 1 for a revocation that found its holder; otherwise zero.
    #[getter]
    fn number(&self) -> u64 {
        if let Outcome::Number(number) = self.outcome { number } else { 0 }
    }

    #[getter]
    fn entry(&self) -> Option<(&[u8], u64, SystemTime)> {
        let Outcome::Entry(entry) = &self.outcome else { return None };
        Some((&entry.value, entry.version, entry.written))
    }

    #[getter]
    fn leader(&self) -> Option<(&str, u64)> {
        let Outcome::Leader(leader) = &self.outcome else { return None };
        Some((&leader.value, leader.token))
    }

    #[getter]
    fn claims<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let Outcome::Claims(claims) = &self.outcome else { return Ok(Vec::new()) };
        claims.iter().map(|claim| operator::claim(py, claim)).collect()
    }

    /// Some locks' names, and the cursor for more.
    #[getter]
    fn page(&self) -> (&[String], Option<&str>) {
        let Outcome::Page(page) = &self.outcome else { return (&[], None) };
        (&page.names, page.next.as_deref())
    }

    /// Cancels the call, and releases its lease if it got one.
    fn abandon(&mut self) {
        *self.pending() = None;
        if let Some(lease) = self.lease.take() {
            let _ = lease.release_now();
        }
    }
}
