//! Cells, elections, latches and stripes. Each method only starts a call.

use dlock_core::{Write, bridge};
use pyo3::prelude::*;

use crate::call::Call;
use crate::client::Core;
use crate::convert::{self, Any, OrRaise};

#[pyclass(frozen, module = "dlock._native")]
pub struct Cell(dlock_core::Cell);

fn conditional(
    write: Write,
    if_version: Option<Any<'_>>,
    token: Option<Any<'_>>,
) -> dlock_core::Result<Write> {
    let if_version = if_version.map(|value| convert::natural("if_version", &value)).transpose()?;
    let token = token.map(|value| convert::natural("token", &value)).transpose()?;
    Ok(write.if_version(if_version).token(token))
}

#[pymethods]
impl Cell {
    #[new]
    fn new(core: &Core, name: &Any<'_>) -> PyResult<Self> {
        Ok(Self(core.0.cell(convert::text("the cell name", name).or_raise(name.py())?)))
    }

    fn get(&self) -> Call {
        Call::new(self.0.get())
    }

    fn set(
        &self,
        value: &Any<'_>,
        if_version: Option<Any<'_>>,
        token: Option<Any<'_>>,
    ) -> PyResult<Call> {
        Call::start(value.py(), || {
            conditional(self.0.set(convert::bytes("the value", value)?), if_version, token)
        })
    }

    fn delete(
        &self,
        py: Python<'_>,
        if_version: Option<Any<'_>>,
        token: Option<Any<'_>>,
    ) -> PyResult<Call> {
        Call::start(py, || conditional(self.0.delete(), if_version, token))
    }

    fn offer(&self, version: u64, value: &Any<'_>) -> PyResult<Call> {
        Call::start(value.py(), || {
            let value = convert::bytes("the update function's result", value)?;
            Ok(bridge::Call::offer(&self.0, version, &value))
        })
    }

    fn changed(&self, version: &Any<'_>, timeout: Option<Any<'_>>) -> PyResult<Call> {
        Call::start(version.py(), || {
            Ok(self.0.changed(convert::natural("version", version)?, convert::timeout(timeout)?))
        })
    }
}

#[pyclass(frozen, module = "dlock._native")]
pub struct Election(dlock_core::Election);

#[pymethods]
impl Election {
    #[new]
    fn new(core: &Core, name: &Any<'_>) -> PyResult<Self> {
        Ok(Self(core.0.election(convert::text("the election name", name).or_raise(name.py())?)))
    }

    fn campaign(&self, value: &Any<'_>, timeout: Option<Any<'_>>, caller: u64) -> PyResult<Call> {
        Call::start(value.py(), || {
            let mut options = dlock_core::AcquireOptions::default();
            (options.timeout, options.caller) = (convert::timeout(timeout)?, Some(caller));
            Ok(self.0.campaign(convert::text("the value", value)?).options(options))
        })
    }

    fn leader(&self) -> Call {
        Call::new(self.0.leader())
    }

    fn changed(&self, token: &Any<'_>, timeout: Option<Any<'_>>) -> PyResult<Call> {
        Call::start(token.py(), || {
            Ok(self.0.changed(convert::natural("token", token)?, convert::timeout(timeout)?))
        })
    }
}

#[pyclass(frozen, module = "dlock._native")]
pub struct Latch(dlock_core::Latch);

#[pymethods]
impl Latch {
    #[new]
    fn new(core: &Core, name: &Any<'_>, count: &Any<'_>) -> PyResult<Self> {
        let make = || {
            let name = convert::text("the latch name", name)?;
            Ok(Self(core.0.latch(name, convert::integer("count", count)?)))
        };
        make().or_raise(name.py())
    }

    fn count_down(&self, py: Python<'_>, key: Option<Any<'_>>) -> PyResult<Call> {
        Call::start(py, || {
            Ok(self.0.count_down(key.as_ref().map(|key| convert::text("key", key)).transpose()?))
        })
    }

    fn remaining(&self) -> Call {
        Call::new(self.0.remaining())
    }

    fn opened(&self, py: Python<'_>, timeout: Option<Any<'_>>) -> PyResult<Call> {
        Call::start(py, || Ok(self.0.opened(convert::timeout(timeout)?)))
    }

    fn delete(&self) -> Call {
        Call::new(self.0.delete())
    }
}

/// The name of the lock, one of `stripes`, that guards `key`. It is the same in every language
/// and release. An int key stands for its decimal digits.
#[pyfunction]
pub fn stripe(name: &Any<'_>, key: &Any<'_>, stripes: &Any<'_>) -> PyResult<String> {
    let find = || {
        let name = convert::text("the lock name", name)?;
        dlock_core::stripe(name, convert::key(key)?, convert::integer("stripes", stripes)?)
    };
    find().or_raise(name.py())
}
