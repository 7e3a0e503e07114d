//! A client's settings: its address and options, checked once.

mod address;
#[cfg(feature = "remote")]
mod hosts;
mod login;
mod options;
#[cfg(all(test, feature = "memory", feature = "redis", feature = "sql", feature = "zookeeper"))]
mod properties;
#[cfg(all(test, feature = "memory", feature = "redis", feature = "sql", feature = "zookeeper"))]
mod tests;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use url::Url;

pub(crate) use address::decode;
#[cfg(any(feature = "redis", feature = "sql"))]
pub(crate) use address::has_host;
#[cfg(any(feature = "memory", feature = "sql"))]
pub(crate) use address::has_login;
#[cfg(feature = "remote")]
pub(crate) use hosts::*;
pub use login::Credentials;
#[cfg(feature = "remote")]
pub(crate) use login::Login;
pub(crate) use login::{Answer, Source};
pub(crate) use options::Settings;
pub use options::{Options, Value};

use crate::backend::{self, Store};
use crate::request::{MAX_NAME, check_text};
use crate::{Error, Result};

/// The longest timeout or hold. Anything longer is a mistake of units.
pub(crate) const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Config {
    pub store: Arc<dyn Store>,
    pub ttl: Duration,
    pub connect_timeout: Duration,
    pub prefix: String,
    /// The binding's language, shown to rivals.
    pub language: &'static str,
}

impl Config {
    pub fn new(address: Option<&str>, options: Options) -> Result<Self> {
        match address {
            Some(address) => address::parse(address, |url| Self::from_url(url, options)),
            None => match std::env::var("DLOCK_URL") {
                Ok(address) if !address.trim().is_empty() => Self::new(Some(&address), options),
                _ => Err(Error::invalid(
                    "no address: pass one, such as redis://localhost, or set DLOCK_URL",
                )),
            },
        }
    }

    fn from_url(url: &Url, options: Options) -> Result<Self> {
        let language = options.language;
        let mut settings = Settings::new(url, options)?;
        let store = backend::open(url, &mut settings)?;

        let ttl = settings.duration("ttl")?.unwrap_or(Duration::from_secs(10));
        check_duration("ttl", ttl, Duration::from_secs(1)..=Duration::from_secs(300))?;
        // Stores count in milliseconds, and the client must not count on more than they keep.
        let ttl = Duration::from_millis(ttl.as_millis() as u64);
        let connect_timeout =
            settings.duration("connect_timeout")?.unwrap_or(Duration::from_secs(5));
        check_duration("connect_timeout", connect_timeout, Duration::from_millis(1)..=LONGEST)?;
        let prefix = settings.text("prefix")?.unwrap_or_default();
        check_text("prefix", &prefix, MAX_NAME)?;

        settings.finish()?;
        Ok(Self { store, ttl, connect_timeout, prefix, language })
    }
}

pub(crate) fn check_duration(
    what: &str,
    value: Duration,
    range: RangeInclusive<Duration>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    let show = |duration: &Duration| match *duration {
        LONGEST => "365 days".to_owned(),
        other => format_duration(other).to_string(),
    };
    let (least, most, value) = (show(range.start()), show(range.end()), show(&value));
    Err(Error::invalid(format!("{what} must be from {least} to {most}, not {value}")))
}

/// Reads a host language's number of seconds.
pub fn seconds(what: &str, value: f64) -> Result<Duration> {
    in_units(what, value, 1.0)
}

/// Reads a host language's number of milliseconds.
pub fn millis(what: &str, value: f64) -> Result<Duration> {
    in_units(what, value, 1000.0)
}

fn in_units(what: &str, value: f64, per_second: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(value / per_second).map_err(|_| {
        let fault = match value {
            ..0.0 => "negative",
            _ if value.is_nan() => "NaN",
            _ => "too large",
        };
        Error::invalid(format!("{what} must be finite and not negative, but is {fault}"))
    })
}
