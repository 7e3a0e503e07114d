//! JavaScript values in, and exceptions out.

use dlock_core::{AcquireOptions, Options, Result, Value, bridge};

use crate::build;

pub trait OrThrow<T> {
    /// The exception's `code` is the name of the error's kind.
    fn or_throw(self) -> build::Result<T>;
}

impl<T> OrThrow<T> for Result<T> {
    fn or_throw(self) -> build::Result<T> {
        self.map_err(|error| build::exception(format!("{:?}", error.kind()), error.to_string()))
    }
}

#[cfg_attr(native, napi_derive::napi(object))]
pub struct Setting {
    pub name: String,
    pub text: Option<String>,
    pub ms: Option<f64>,
}

#[cfg_attr(native, napi_derive::napi(object))]
pub struct Terms {
    pub timeout_ms: Option<f64>,
    pub shared: Option<bool>,
    pub limit: Option<f64>,
    pub owner: Option<f64>,
    pub label: Option<String>,
    pub max_hold_ms: Option<f64>,
}

pub fn options(settings: Vec<impl Into<Setting>>) -> Result<Options> {
    settings.into_iter().try_fold(Options::new(), |options, setting| {
        let Setting { name, text, ms } = setting.into();
        let value = match ms {
            Some(ms) => Value::Duration(bridge::millis(&name, ms)?),
            None => Value::Text(text.unwrap_or_default()),
        };
        Ok(options.set(name, value))
    })
}

pub fn acquire_options(terms: Option<impl Into<Terms>>) -> Result<AcquireOptions> {
    let mut options = AcquireOptions::default();
    if let Some(terms) = terms {
        let Terms { timeout_ms, shared, limit, owner, label, max_hold_ms } = terms.into();
        options.timeout = timeout_ms.map(|ms| bridge::millis("timeoutMs", ms)).transpose()?;
        options.max_hold = max_hold_ms.map(|ms| bridge::millis("maxHoldMs", ms)).transpose()?;
        options.owner = owner.map(|number| bridge::numbered_owner(number as u64));
        options.limit = limit.map(|limit| limit as i64);
        (options.shared, options.label) = (shared == Some(true), label);
    }
    Ok(options)
}
