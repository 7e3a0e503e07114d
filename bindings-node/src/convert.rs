//! JavaScript values in, and exceptions out.

use dlock_core::{AcquireOptions, Options, Result, Value, bridge};
use napi::Either;
use napi_derive::napi;

/// The `code` of a thrown error: its kind's name.
pub type Thrown = String;

pub trait OrThrow<T> {
    fn or_throw(self) -> napi::Result<T, Thrown>;
}

impl<T> OrThrow<T> for Result<T> {
    fn or_throw(self) -> napi::Result<T, Thrown> {
        self.map_err(|error| napi::Error::new(format!("{:?}", error.kind()), error.to_string()))
    }
}

#[napi(object)]
pub struct Setting {
    pub name: String,
    pub value: Either<String, f64>,
}

#[napi(object)]
pub struct Terms {
    pub timeout_ms: Option<f64>,
    pub shared: Option<bool>,
    pub limit: Option<i64>,
    pub owner: Option<i64>,
    pub label: Option<String>,
    pub max_hold_ms: Option<f64>,
}

pub fn options(settings: Vec<Setting>) -> Result<Options> {
    settings.into_iter().try_fold(Options::new(), |options, Setting { name, value }| {
        let value = match value {
            Either::A(text) => Value::Text(text),
            Either::B(number) => Value::Duration(bridge::millis(&name, number)?),
        };
        Ok(options.set(name, value))
    })
}

pub fn acquire_options(terms: Option<Terms>) -> Result<AcquireOptions> {
    let mut options = AcquireOptions::default();
    if let Some(Terms { timeout_ms, shared, limit, owner, label, max_hold_ms }) = terms {
        options.timeout = timeout_ms.map(|ms| bridge::millis("timeoutMs", ms)).transpose()?;
        options.max_hold = max_hold_ms.map(|ms| bridge::millis("maxHoldMs", ms)).transpose()?;
        options.owner = owner.map(|number| bridge::numbered_owner(number as u64));
        (options.shared, options.limit, options.label) = (shared == Some(true), limit, label);
    }
    Ok(options)
}
