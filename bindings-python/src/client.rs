//! The client behind both `dlock.Client` and `dlock.aio.Client`.

use dlock_core::{AcquireOptions, Client, Options, bridge};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::Call;
use crate::convert::{self, OrRaise};
use crate::lease::Owner;

type Any<'py> = Bound<'py, PyAny>;

/// The arguments of an acquire, as `dlock._common.Terms` orders them.
type Terms<'py> =
    (bool, Option<Any<'py>>, Any<'py>, Option<Any<'py>>, Option<Any<'py>>, Option<Any<'py>>);

#[pyclass(frozen, module = "dlock._native")]
pub struct Core(Client);

#[pymethods]
impl Core {
    #[new]
    fn new(
        py: Python<'_>,
        address: Option<Any<'_>>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let make = || {
            let mut all = Options::new();
            for (name, value) in options.iter().filter(|(_, value)| !value.is_none()) {
                let name = convert::text("an option's name", &name)?;
                all = all.set(name, convert::option(name, &value)?);
            }
            let address = address.as_ref().map(|address| convert::text("the address", address));
            bridge::client(address.transpose()?, all, "python")
        };
        make().map(Self).or_raise(py)
    }

    fn ready(&self) -> Call {
        Call::new(self.0.ready().into())
    }

    fn close(&self) -> Call {
        Call::new(self.0.close().into())
    }

    fn acquire(
        &self,
        name: &Any<'_>,
        terms: Terms<'_>,
        owner: Option<Any<'_>>,
        caller: u64,
    ) -> PyResult<Call> {
        let (tries, timeout, shared, limit, label, max_hold) = terms;
        let shared = shared.is_truthy()?;
        let start = || {
            let mut options = AcquireOptions::default();
            options.timeout =
                timeout.map(|value| convert::duration("timeout", &value)).transpose()?;
            options.shared = shared;
            options.limit = limit.map(|value| convert::integer("limit", &value)).transpose()?;
            options.owner = owner.as_ref().map(Owner::from_any).transpose()?;
            options.label =
                label.map(|value| convert::text("label", &value).map(str::to_owned)).transpose()?;
            options.max_hold =
                max_hold.map(|value| convert::duration("max_hold", &value)).transpose()?;
            options.caller = Some(caller);
            let begin = if tries { bridge::Call::try_acquire } else { bridge::Call::acquire };
            Ok(begin(&self.0, convert::text("the lock name", name)?, options))
        };
        start().map(Call::new).or_raise(name.py())
    }

    fn force_panic(&self, py: Python<'_>) -> PyResult<()> {
        bridge::force_panic(&self.0).or_raise(py)
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}
