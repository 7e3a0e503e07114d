//! A descriptor that becomes readable when calls complete, leases end or messages are logged.

use std::task::Waker;

use dlock_core::bridge::{self, Level};
use pyo3::prelude::*;

#[pyclass(frozen, module = "dlock._native")]
pub struct Bell(bridge::Bell);

impl Bell {
    pub fn waker(&self, tag: u64) -> Waker {
        self.0.port().waker(tag)
    }
}

#[pymethods]
impl Bell {
    #[new]
    fn new() -> PyResult<Self> {
        Ok(Self(bridge::Bell::new()?))
    }

    fn fileno(&self) -> i32 {
        self.0.fd()
    }

    /// Whether the bell belongs to the parent of this forked process.
    #[getter]
    fn inherited(&self) -> bool {
        self.0.port().is_inherited()
    }

    fn ring(&self, tag: u64) {
        self.waker(tag).wake();
    }

    fn drain(&self) -> Vec<u64> {
        self.0.drain()
    }

    /// The messages so far, with their `logging` levels. The next one rings with `tag`.
    fn take_logs(&self, tag: u64) -> Vec<(u8, String)> {
        let number = |level| match level {
            Level::ERROR => 40,
            Level::WARN => 30,
            Level::INFO => 20,
            _ => 10,
        };
        bridge::take_logs(&self.waker(tag))
            .into_iter()
            .map(|(level, text)| (number(level), text))
            .collect()
    }
}
