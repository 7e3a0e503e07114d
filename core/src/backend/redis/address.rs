//! A Redis address and its options.

use std::fmt;
use std::time::Duration;

use url::Url;

use crate::config::{Login, Settings, check_duration, decode, hosts};
use crate::host::{Endpoint, TlsCheck, TlsFiles};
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
    pub topology: Topology,
    pub hosts: Vec<Endpoint>,
    pub db: u32,
    pub login: Login,
    pub tls: Option<(TlsFiles, TlsCheck)>,
    pub holdoff: Option<Duration>,
    pub allow_eviction: bool,
    pub redisson: bool,
    pub scripts: bool,
}

pub(super) enum Topology {
    Single,
    Sentinel(Sentinels),
    Cluster,
    Redlock,
}

pub(super) struct Sentinels {
    pub service: String,
    pub login: Login,
}

impl Address {
    /// `None` if the scheme is not one of Redis's.
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Option<Self>> {
        let (product, kind) = url.scheme().split_once(['+', '-']).unwrap_or((url.scheme(), ""));
        let (kind, secure) = match (product, kind) {
            ("redis" | "valkey", "" | "unix" | "sentinel" | "cluster") => (kind, false),
            ("rediss" | "valkeys", "" | "sentinel" | "cluster") => (kind, true),
            ("unix" | "redlock", "") => (product, false),
            ("redlock", "tls") => (product, true),
            _ => return Ok(None),
        };
        let mut path = decode("path", url.path())?;
        let hosts = if kind == "unix" {
            socket(url, std::mem::take(&mut path))?
        } else {
            hosts(url, if kind == "sentinel" { 26379 } else { 6379 })?
        };
        let mut path = path.trim_matches('/');
        let topology = match kind {
            "sentinel" => {
                let service;
                (service, path) = path.split_once('/').unwrap_or((path, ""));
                Topology::Sentinel(Sentinels::new(service, settings)?)
            }
            "cluster" => Topology::Cluster,
            "redlock" => check_nodes(&hosts).map(|()| Topology::Redlock)?,
            _ if hosts.len() == 1 => Topology::Single,
            _ => {
                return Err(Error::invalid(
                    "the address has several hosts; for those, use redis+cluster://, \
                     redis+sentinel:// or redlock://",
                ));
            }
        };
        if !path.is_empty() {
            settings.add_default("db", Value::Text(path.to_owned()));
        }
        let holdoff = settings.duration("holdoff")?;
        check_duration(
            "holdoff",
            holdoff.unwrap_or_default(),
            Duration::ZERO..=Duration::from_secs(3600),
        )?;
        let redisson = match settings.word("compat")?.as_deref() {
            None => false,
            Some("redisson") => true,
            Some(_) => return Err(Error::invalid("on Redis, compat can only be redisson")),
        };
        let scripts = settings.flag("scripts")?.unwrap_or(true);
        if !scripts && (redisson || matches!(topology, Topology::Cluster | Topology::Redlock)) {
            return Err(Error::unsupported(
                "Cluster, Redlock and compat=redisson all need scripts",
            ));
        }
        IGNORED.into_iter().for_each(|name| drop(settings.take(name)));
        Ok(Some(Self {
            topology,
            hosts,
            db: settings.whole("db", 0..=u32::MAX)?.unwrap_or(0),
            login: settings.login(url)?,
            tls: tls(secure, settings)?,
            holdoff,
            allow_eviction: settings.flag("allow_eviction")?.unwrap_or(false),
            redisson,
            scripts,
        }))
    }
}

impl Sentinels {
    fn new(service: &str, settings: &mut Settings) -> Result<Self> {
        if service.is_empty() || service.contains('@') {
            return Err(Error::invalid(
                "the address must name its service, as in redis+sentinel://a,b,c/mymaster",
            ));
        }
        let login =
            Login::fixed(settings.text("sentinel_username")?, settings.text("sentinel_password")?);
        Ok(Self { service: service.to_owned(), login })
    }
}

fn socket(url: &Url, path: String) -> Result<Vec<Endpoint>> {
    let is_local =
        url.host_str().is_none_or(|host| host == "localhost" || !crate::config::has_host(url));
    if !path.starts_with('/') || path.len() == 1 || !is_local {
        return Err(Error::invalid(
            "the socket's path must be absolute, as in redis+unix:///run/redis.sock",
        ));
    }
    Ok(vec![Endpoint::Unix(path.into())])
}

fn check_nodes(hosts: &[Endpoint]) -> Result<()> {
    if let Some((_, twice)) =
        hosts.iter().enumerate().find(|(at, host)| hosts[..*at].contains(host))
    {
        return Err(Error::invalid(format!(
            "Redlock's nodes must differ, but {twice} is there twice"
        )));
    }
    if !(3..=15).contains(&hosts.len()) {
        return Err(Error::invalid("Redlock needs from 3 to 15 independent servers"));
    }
    Ok(())
}

fn tls(secure: bool, settings: &mut Settings) -> Result<Option<(TlsFiles, TlsCheck)>> {
    settings.alias("tls_ca", &["ssl_ca_certs"]);
    settings.alias("tls_cert", &["ssl_certfile"]);
    settings.alias("tls_key", &["ssl_keyfile"]);
    let (files, names) = (settings.tls_files()?, settings.flag("ssl_check_hostname")?);
    let check =
        match settings.word("ssl_cert_reqs")?.as_deref().map(|it| it.trim_start_matches("cert_")) {
            Some("none") => TlsCheck::Nothing,
            None | Some("required" | "optional") if names == Some(false) => TlsCheck::Issuer,
            None | Some("required" | "optional") => TlsCheck::Name,
            Some(_) => return Err(Error::invalid("ssl_cert_reqs must be required or none")),
        };
    match (secure, files.is_empty()) {
        (false, true) => Ok(None),
        (false, false) => {
            Err(Error::invalid("the TLS options need a rediss:// or redlock+tls:// address"))
        }
        #[cfg(not(target_family = "wasm"))]
        (true, false) => files.client_config(check).map(|_| Some((files, check))),
        (true, _) => Ok(Some((files, check))),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = self.hosts.iter().map(Endpoint::to_string).collect::<Vec<_>>().join(",");
        match &self.topology {
            Topology::Single => write!(f, "Redis at {hosts}"),
            Topology::Sentinel(it) => {
                write!(f, "Redis {:?} through Sentinel at {hosts}", it.service)
            }
            Topology::Cluster => write!(f, "Redis Cluster at {hosts}"),
            Topology::Redlock => write!(f, "Redlock at {hosts}"),
        }
    }
}
