//! Claims and metrics, as tuples in the order of the fields in `dlock._operator`.

use dlock_core::{Claim, Histogram, Metrics};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

pub fn claim<'py>(py: Python<'py>, claim: &Claim) -> PyResult<Bound<'py, PyTuple>> {
    let Claim { granted, shared, limit, token, revoked, foreign, .. } = claim;
    let Claim { host, pid, language, label, age, remaining, .. } = claim;
    let [age, remaining] = [age, remaining].map(|it| it.map(|it| it.as_secs_f64()));
    (granted, shared, limit, token, revoked, foreign, host, pid, language, label, age, remaining)
        .into_pyobject(py)
}

pub fn metrics<'py>(py: Python<'py>, metrics: &Metrics) -> PyResult<Bound<'py, PyTuple>> {
    let Metrics { grants, waits, timeouts, losses, renewal_failures, wait, hold, .. } = metrics;
    let histogram = |it: &Histogram| {
        let buckets: Vec<_> = it.buckets().collect();
        PyTuple::new(py, buckets).map(|buckets| (buckets, it.count(), it.sum().as_secs_f64()))
    };
    ((grants, waits, timeouts, losses, renewal_failures), histogram(wait)?, histogram(hold)?)
        .into_pyobject(py)
}
