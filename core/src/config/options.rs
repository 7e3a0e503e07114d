//! Client options, from arguments and from the address's query.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use url::Url;

use super::{Answer, Credentials, Source, decode, seconds};
use crate::{Error, Result};

/// An option's value, in the form that the caller had it.
#[derive(Clone)]
pub enum Value {
    /// Text, as in a URL. A duration needs a unit: `10s`, `500ms`.
    Text(String),
    /// A duration.
    Duration(Duration),
    /// A number; of seconds, for a duration.
    Number(f64),
    /// True or false.
    Flag(bool),
}

/// Client options. Each can also be given in the address's query; these take precedence.
#[derive(Clone)]
pub struct Options {
    values: Vec<(String, Value)>,
    pub(crate) source: Option<Source>,
    pub(crate) language: &'static str,
}

impl Default for Options {
    fn default() -> Self {
        Self { values: Vec::new(), source: None, language: "rust" }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a claim outlives its last renewal: 1 s to 5 min, 10 s by default.
    pub fn ttl(self, ttl: Duration) -> Self {
        self.set("ttl", Value::Duration(ttl))
    }

    /// How long connecting, a try or a release waits for the store: 5 s by default.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        self.set("connect_timeout", Value::Duration(timeout))
    }

    /// Text put before every name.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        self.set("prefix", Value::Text(prefix.into()))
    }

    /// The user to log in as.
    pub fn username(self, username: impl Into<String>) -> Self {
        self.set("username", Value::Text(username.into()))
    }

    /// The password, which needs no escaping here.
    pub fn password(self, password: impl Into<String>) -> Self {
        self.set("password", Value::Text(password.into()))
    }

    /// Asks `callback` for the login of each new connection, as cloud IAM tokens need. It runs on
    /// a thread of its own and may block. If it fails, the attempt to connect does.
    pub fn credentials<E: fmt::Display>(
        mut self,
        callback: impl Fn() -> std::result::Result<Credentials, E> + Send + Sync + 'static,
    ) -> Self {
        let callback = Arc::new(callback);
        self.source = Some(Arc::new(move |host| {
            let (callback, (sender, answer)) =
                (Arc::clone(&callback), oneshot::channel::<Answer>());
            host.defer(Box::new(move || {
                drop(sender.send(callback().map_err(|it| it.to_string())))
            }));
            Box::pin(async { answer.await.unwrap_or_else(|_| Err("it panicked".into())) })
        }));
        self
    }

    /// Sets any option by name. It is checked when the client is made.
    pub fn set(mut self, name: impl Into<String>, value: Value) -> Self {
        self.values.push((name.into(), value));
        self
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.iter().map(|(name, _)| name)).finish()
    }
}

/// The options not yet read. Whatever nobody asks for is unknown.
pub(crate) struct Settings {
    given: Vec<(String, Value)>,
    known: Vec<&'static str>,
    /// Names that follow a password in the query, and so may be the rest of it.
    suspect: Vec<String>,
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    source: Option<Source>,
}

impl Settings {
    pub(super) fn new(url: &Url, options: Options) -> Result<Self> {
        let (mut given, mut suspect) = (Vec::<(String, Value)>::new(), Vec::new());
        // Not `query_pairs`, which reads '+' as a space and would change passwords and prefixes.
        for pair in url.query().unwrap_or("").split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let name = decode("query", name)?;
            if given.iter().any(|(earlier, _)| earlier.to_ascii_lowercase().contains("pass")) {
                suspect.push(name.clone());
            }
            given.push((name, Value::Text(decode("query", value)?)));
        }
        given.extend(options.values);
        Ok(Self { given, known: Vec::new(), suspect, source: options.source })
    }

    /// Removes `name`, and returns the last value given for it.
    pub fn take(&mut self, name: &'static str) -> Option<Value> {
        self.known.push(name);
        let matches =
            self.given.extract_if(.., |(given, _)| given.trim().eq_ignore_ascii_case(name));
        matches.last().map(|(_, value)| value)
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::Text(text)) => Ok(Some(text)),
            Some(_) => Err(Error::invalid(format!("{name} must be text"))),
        }
    }

    pub fn duration(&mut self, name: &'static str) -> Result<Option<Duration>> {
        let read = |value| match value {
            Value::Duration(duration) => Ok(duration),
            Value::Number(number) => seconds(name, number),
            Value::Flag(_) => Err(Error::invalid(format!("{name} must be a duration"))),
            Value::Text(text) => humantime::parse_duration(text.trim()).map_err(|_| {
                Error::invalid(format!(
                    "{name} must be a duration with a unit, such as 10s or 1500ms"
                ))
            }),
        };
        self.take(name).map(read).transpose()
    }

    pub(super) fn finish(self) -> Result<()> {
        let Some((name, _)) = self.given.first() else { return Ok(()) };
        let lower = name.to_ascii_lowercase();
        let likeness = |known: &&&str| (strsim::jaro_winkler(&lower, known) * 1e6) as u32;
        let nearest = self.known.iter().max_by_key(likeness).unwrap_or(&"ttl");
        Err(Error::invalid(if self.suspect.contains(name) {
            format!(
                "an unknown option follows the password; the nearest known one is {nearest:?}, \
                 and a '&' in a password is written %26"
            )
        } else {
            format!("unknown option {name:?}; the nearest known one is {nearest:?}")
        }))
    }
}

/// What the stores' own options need.
#[cfg(feature = "remote")]
#[allow(dead_code, reason = "each store uses some")]
impl Settings {
    /// Has `others` read as `name`.
    pub fn alias(&mut self, name: &'static str, others: &[&str]) {
        for (given, _) in &mut self.given {
            if others.iter().any(|other| given.trim().eq_ignore_ascii_case(other)) {
                name.clone_into(given);
            }
        }
    }

    pub fn add_default(&mut self, name: &'static str, value: Value) {
        self.given.insert(0, (name.to_owned(), value));
    }

    /// Lets the duration `name` go without a unit.
    pub fn assume_seconds(&mut self, name: &'static str) {
        match self.take(name) {
            // To libpq, zero means no limit.
            Some(Value::Text(text)) if text.trim() == "0" => {}
            Some(Value::Text(text)) => {
                self.add_default(
                    name,
                    text.trim().parse().map_or(Value::Text(text), Value::Number),
                );
            }
            other => other.into_iter().for_each(|value| self.add_default(name, value)),
        }
    }

    /// One of a few words, in lower case.
    pub fn word(&mut self, name: &'static str) -> Result<Option<String>> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::Text(text)) => Ok(Some(text.trim().to_ascii_lowercase())),
            Some(Value::Flag(flag)) => Ok(Some(flag.to_string())),
            Some(_) => Err(Error::invalid(format!("{name} must be text"))),
        }
    }

    pub fn whole(
        &mut self,
        name: &'static str,
        range: std::ops::RangeInclusive<u32>,
    ) -> Result<Option<u32>> {
        let number = match self.take(name) {
            None => return Ok(None),
            Some(Value::Text(text)) => text.trim().parse().ok(),
            Some(Value::Number(number)) => {
                Some(number as u32).filter(|it| f64::from(*it) == number)
            }
            Some(_) => None,
        };
        let (least, most) = (range.start(), range.end());
        let error =
            || Error::invalid(format!("{name} must be a whole number from {least} to {most}"));
        number.filter(|number| range.contains(number)).map(Some).ok_or_else(error)
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        match self.word(name)?.as_deref() {
            None => Ok(None),
            Some("true" | "on" | "yes" | "1") => Ok(Some(true)),
            Some("false" | "off" | "no" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::invalid(format!("{name} must be true or false, or on or off"))),
        }
    }

    pub fn tls_files(&mut self) -> Result<crate::host::TlsFiles> {
        let mut file = |name| match self.text(name)? {
            // A key given in place of its file's name must not be repeated.
            Some(text) if text.contains("-----") => {
                Err(Error::invalid(format!("{name} must be a file's name, not its contents")))
            }
            path => Ok(path.map(Into::into)),
        };
        let ca = file("tls_ca")?;
        let identity = match (file("tls_cert")?, file("tls_key")?) {
            (Some(cert), Some(key)) => Some((cert, key)),
            (None, None) => None,
            _ => return Err(Error::invalid("give tls_cert and tls_key together")),
        };
        Ok(crate::host::TlsFiles { ca, identity })
    }

    /// The callback, and the user name and the password from the options or else from the address.
    pub fn login(&mut self, url: &Url) -> Result<super::Login> {
        let mut credential = |name, alias, in_url: &str| -> Result<Option<String>> {
            self.alias(name, &[alias]);
            let value = self.text(name)?.map_or_else(|| decode(name, in_url), Ok)?;
            Ok(Some(value).filter(|value| !value.is_empty()))
        };
        let username = credential("username", "user", url.username())?;
        let password = credential("password", "pass", url.password().unwrap_or(""))?;
        Ok(super::Login { given: Credentials { username, password }, source: self.source.clone() })
    }
}
