//! Python values in, and exceptions out.

use std::borrow::Cow;
use std::time::Duration;

use dlock_core::{Error, ErrorKind, Value, bridge};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDelta, PyMemoryView, PyString, PyTuple};

pub type Any<'py> = Bound<'py, PyAny>;

static ERRORS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();

/// Imports the exception classes now, because importing fails once the interpreter is exiting.
pub fn load_errors(py: Python<'_>) -> PyResult<&Py<PyModule>> {
    ERRORS.get_or_try_init(py, || Ok(py.import("dlock._errors")?.unbind()))
}

pub trait OrRaise<T> {
    /// Turns an error into the exception class that has its kind's name.
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for dlock_core::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.or_else(|error| {
            let class = load_errors(py)?.bind(py).getattr(format!("{:?}", error.kind()))?;
            Err(PyErr::from_value(class.call1((error.to_string(),))?))
        })
    }
}

pub fn wrong_type(what: &str, expected: &str, value: &Any<'_>) -> Error {
    let found = value.get_type().name().map_or_else(|_| "?".to_owned(), |name| name.to_string());
    Error::new(ErrorKind::InvalidArgument, format!("{what} must be {expected}, not {found}"))
}

pub fn text<'a>(what: &str, value: &'a Any<'_>) -> dlock_core::Result<&'a str> {
    let text = value.cast::<PyString>().map_err(|_| wrong_type(what, "a str", value))?;
    text.to_str().map_err(|_| {
        Error::new(
            ErrorKind::InvalidArgument,
            format!("{what} has a lone surrogate, so it is not UTF-8"),
        )
    })
}

/// Lock names, which `dlock._common.frozen` has put in a tuple if they were any collection.
pub fn names(value: &Any<'_>) -> dlock_core::Result<Vec<String>> {
    let wrong = |_| wrong_type("names", "a collection of str", value);
    let names = value.cast::<PyTuple>().map_err(wrong)?;
    names.iter().map(|name| text("a lock name", &name).map(str::to_owned)).collect()
}

pub fn bytes<'a>(what: &str, value: &'a Any<'_>) -> dlock_core::Result<Cow<'a, [u8]>> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    }
    if value.is_instance_of::<PyString>() {
        return Ok(text(what, value)?.as_bytes().into());
    }
    let is_buffer = value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>();
    let copy = is_buffer.then(|| PyByteArray::from(value).ok()).flatten();
    copy.map(|copy| copy.to_vec().into()).ok_or_else(|| wrong_type(what, "bytes or a str", value))
}

/// A stripe's key. An int of any size stands for its decimal digits.
pub fn key<'a>(value: &'a Any<'_>) -> dlock_core::Result<Cow<'a, [u8]>> {
    if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
        return bytes("the key", value);
    }
    // `__index__` gives a plain int, where a subclass might print its name.
    let digits = value.call_method0("__index__").and_then(|int| int.str()).ok();
    let digits = digits.filter(|_| !value.is_instance_of::<PyBool>());
    let digits = digits.ok_or_else(|| wrong_type("the key", "a str, bytes or an int", value))?;
    Ok(digits.to_string().into_bytes().into())
}

/// A number, or a `timedelta` in seconds. A `bool` is more likely a misplaced flag than either.
fn number(value: &Any<'_>) -> Option<f64> {
    if value.is_instance_of::<PyBool>() {
        return None;
    }
    let seconds = || {
        let delta = value.cast::<PyDelta>().ok()?;
        delta.call_method0("total_seconds").ok()?.extract().ok()
    };
    value.extract().ok().or_else(seconds)
}

pub fn duration(what: &str, value: &Any<'_>) -> dlock_core::Result<Duration> {
    let seconds = number(value).ok_or_else(|| wrong_type(what, "seconds or a timedelta", value))?;
    bridge::seconds(what, seconds)
}

pub fn timeout(value: Option<Any<'_>>) -> dlock_core::Result<Option<Duration>> {
    value.map(|value| duration("timeout", &value)).transpose()
}

pub fn integer(what: &str, value: &Any<'_>) -> dlock_core::Result<i64> {
    let integer = value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>());
    integer.ok_or_else(|| wrong_type(what, "an int that fits 64 bits", value))
}

/// A version or a token.
pub fn natural(what: &str, value: &Any<'_>) -> dlock_core::Result<u64> {
    let integer = integer(what, value)?;
    integer.try_into().map_err(|_| {
        Error::new(ErrorKind::InvalidArgument, format!("{what} must be 0 or more, not {integer}"))
    })
}

/// A client option. Whether its form suits its name is for the core to say.
pub fn option(name: &str, value: &Any<'_>) -> dlock_core::Result<Value> {
    if value.is_instance_of::<PyString>() {
        return Ok(Value::Text(text(name, value)?.to_owned()));
    }
    if value.is_instance_of::<PyBool>() {
        return Ok(Value::Flag(value.is_truthy().unwrap_or_default()));
    }
    number(value)
        .map(Value::Number)
        .ok_or_else(|| wrong_type(name, "a str, a number or a timedelta", value))
}
