//! A Redis address and its options.

use std::fmt;

use url::{Host, Url};

use crate::config::{Settings, decode};
use crate::host::Endpoint;
use crate::{Error, Result, Value};

/// Other clients' tuning, which shared URLs carry and which has no bearing on a lock.
const IGNORED: [&str; 9] = [
    "client_name",
    "decode_responses",
    "health_check_interval",
    "max_connections",
    "protocol",
    "retry_on_timeout",
    "socket_connect_timeout",
    "socket_keepalive",
    "socket_timeout",
];

pub(super) struct Address {
    pub endpoint: Endpoint,
    pub db: u32,
    pub username: Option<String>,
    pub password: Option<String>,
}

impl Address {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        if url.cannot_be_a_base() {
            return Err(Error::invalid(
                "the address needs '//' after its scheme, as in redis://localhost",
            ));
        }
        let path = decode("path", url.path())?;
        let (endpoint, db_in_path) = if url.scheme().ends_with("unix") {
            if !path.starts_with('/')
                || path.len() == 1
                || url.host_str().is_some_and(|host| host != "localhost")
            {
                return Err(Error::invalid(
                    "the socket's path must be absolute, as in redis+unix:///run/redis.sock",
                ));
            }
            (Endpoint::Unix(path.into()), None)
        } else {
            let db = path.trim_matches('/');
            (tcp_endpoint(url)?, (!db.is_empty()).then(|| Value::Text(db.to_owned())))
        };
        let db = match settings.take("db").or(db_in_path) {
            None => Some(0),
            Some(Value::Text(text)) => text.trim().parse().ok(),
            Some(Value::Number(number)) => {
                Some(number as u32).filter(|db| f64::from(*db) == number)
            }
            Some(_) => None,
        };
        let db = db.ok_or_else(|| {
            Error::invalid("db, the address's path, must be a whole number, such as 0")
        })?;

        let mut credential = |name, alias, in_url: &str| -> Result<Option<String>> {
            let (value, alias) = (settings.text(name)?, settings.text(alias)?);
            let value = value.or(alias).map_or_else(|| decode(name, in_url), Ok)?;
            Ok(Some(value).filter(|value| !value.is_empty()))
        };
        let username = credential("username", "user", url.username())?;
        let password = credential("password", "pass", url.password().unwrap_or(""))?;

        if settings.take("compat").is_some() {
            return Err(Error::unsupported("this version of dlock has no compat modes"));
        }
        for name in IGNORED {
            settings.take(name);
        }
        Ok(Self { endpoint, db, username, password })
    }
}

fn tcp_endpoint(url: &Url) -> Result<Endpoint> {
    let host = match url.host() {
        None => {
            return Err(Error::invalid(
                "the address has no host; it should look like redis://localhost",
            ));
        }
        Some(Host::Domain(hosts)) if hosts.contains(',') => {
            return Err(Error::invalid("the address has several hosts, but redis:// takes one"));
        }
        Some(Host::Domain(host)) => decode("host", host)?,
        Some(Host::Ipv4(ip)) => ip.to_string(),
        Some(Host::Ipv6(ip)) => ip.to_string(),
    };
    match url.port().unwrap_or(6379) {
        0 => Err(Error::invalid("the address's port is 0")),
        _ if host.contains(char::is_control) => {
            Err(Error::invalid("the address's host has a control character"))
        }
        port => Ok(Endpoint::Tcp(host, port)),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.endpoint)
    }
}
