//! A Redis address and its options.

use std::fmt;

use url::Url;

use crate::config::{Settings, decode, hosts};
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
        if let Some(db) = db_in_path {
            settings.add_default("db", db);
        }
        let db = settings.whole("db", 0..=u32::MAX)?.unwrap_or(0);

        let (username, password) = settings.credentials(url)?;
        if settings.take("compat").is_some() {
            return Err(Error::unsupported("this version of dlock has no compat modes on Redis"));
        }
        for name in IGNORED {
            settings.take(name);
        }
        Ok(Self { endpoint, db, username, password })
    }
}

fn tcp_endpoint(url: &Url) -> Result<Endpoint> {
    match &hosts(url, 6379)?[..] {
        [endpoint] => Ok(endpoint.clone()),
        _ => Err(Error::invalid("the address has several hosts, but redis:// takes one")),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.endpoint)
    }
}
