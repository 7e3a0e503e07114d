//! The client behind both `dlock.Client` and `dlock.aio.Client`.

use dlock_core::{AcquireOptions, Client, Credentials, Options, bridge};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::call::Call;
use crate::convert::{self, Any, OrRaise};
use crate::lease::Owner;
use crate::operator;

/// The arguments of an acquire, as `dlock._common.Terms` orders them.
type Terms<'py> =
    (bool, Option<Any<'py>>, Any<'py>, Option<Any<'py>>, Option<Any<'py>>, Option<Any<'py>>);

#[pyclass(frozen, module = "dlock._native")]
pub struct Core(pub Client);

fn ask(callback: &Any<'_>) -> Result<Credentials, String> {
    let answer = callback.call0().map_err(|error| error.to_string())?;
    let password = answer.extract().map(|password| (None, Some(password)));
    let (username, password) = password
        .or_else(|_| answer.extract())
        .map_err(|_| "it must return a password, or a tuple of a user name and a password")?;
    Ok(Credentials { username, password })
}

/// Whether the acquire is a try, and its options.
fn options(
    terms: Terms<'_>,
    owner: Option<Any<'_>>,
    caller: u64,
) -> PyResult<(bool, AcquireOptions)> {
    let (tries, timeout, shared, limit, label, max_hold) = terms;
    let (py, shared) = (shared.py(), shared.is_truthy()?);
    let make = || {
        let mut options = AcquireOptions::default();
        options.timeout = convert::timeout(timeout)?;
        options.shared = shared;
        options.limit = limit.map(|value| convert::integer("limit", &value)).transpose()?;
        options.owner = owner.as_ref().map(Owner::from_any).transpose()?;
        options.label =
            label.map(|value| convert::text("label", &value).map(str::to_owned)).transpose()?;
        options.max_hold =
            max_hold.map(|value| convert::duration("max_hold", &value)).transpose()?;
        options.caller = Some(caller);
        Ok((tries, options))
    };
    make().or_raise(py)
}

#[pymethods]
impl Core {
    #[new]
    fn new(
        py: Python<'_>,
        address: Option<Any<'_>>,
        options: &Bound<'_, PyDict>,
        credentials: Option<Any<'_>>,
    ) -> PyResult<Self> {
        let make = || {
            let mut all = Options::new();
            if let Some(callback) = credentials {
                if !callback.is_callable() {
                    return Err(convert::wrong_type("credentials", "a function", &callback));
                }
                let callback = callback.unbind();
                all = all.credentials(move || {
                    Python::try_attach(|py| ask(callback.bind(py)))
                        .unwrap_or(Err("Python is exiting".into()))
                });
            }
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
        Call::new(self.0.ready())
    }

    fn close(&self) -> Call {
        Call::new(self.0.close())
    }

    fn acquire(
        &self,
        name: &Any<'_>,
        terms: Terms<'_>,
        owner: Option<Any<'_>>,
        caller: u64,
    ) -> PyResult<Call> {
        let (tries, options) = options(terms, owner, caller)?;
        let begin = if tries { bridge::Call::try_acquire } else { bridge::Call::acquire };
        Call::start(name.py(), || {
            Ok(begin(&self.0, convert::text("the lock name", name)?, options))
        })
    }

    fn acquire_all(
        &self,
        names: &Any<'_>,
        terms: Terms<'_>,
        owner: Option<Any<'_>>,
        caller: u64,
    ) -> PyResult<Call> {
        let (tries, options) = options(terms, owner, caller)?;
        let names = convert::names(names).or_raise(names.py())?;
        Ok(match tries {
            true => Call::new(self.0.try_lock_all(names).options(options)),
            false => Call::new(self.0.lock_all(names).options(options)),
        })
    }

    fn once(
        &self,
        cooldown: &Any<'_>,
        name: &Any<'_>,
        terms: Terms<'_>,
        owner: Option<Any<'_>>,
        caller: u64,
    ) -> PyResult<Call> {
        let (_, options) = options(terms, owner, caller)?;
        Call::start(name.py(), || {
            let name = convert::text("the lock name", name)?;
            Ok(self.0.once(name, convert::duration("cooldown", cooldown)?).options(options))
        })
    }

    fn inspect(&self, name: &Any<'_>) -> PyResult<Call> {
        Call::start(name.py(), || Ok(self.0.inspect(convert::text("the lock name", name)?)))
    }

    fn list(&self, prefix: &Any<'_>, cursor: Option<&str>) -> PyResult<Call> {
        Call::start(prefix.py(), || Ok(self.0.list(convert::text("the prefix", prefix)?, cursor)))
    }

    fn revoke(&self, name: &Any<'_>, token: &Any<'_>, now: &Any<'_>) -> PyResult<Call> {
        Call::start(name.py(), || {
            let name = convert::text("the lock name", name)?;
            // Not by truth: the string "false" must not choose the unsafe form.
            let now = now.extract().map_err(|_| convert::wrong_type("now", "a bool", now))?;
            Ok(self.0.revoke(name, convert::natural("token", token)?, now))
        })
    }

    fn metrics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        operator::metrics(py, &self.0.metrics())
    }

    fn force_panic(&self, py: Python<'_>) -> PyResult<()> {
        bridge::force_panic(&self.0).or_raise(py)
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}
