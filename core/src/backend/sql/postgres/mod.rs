//! PostgreSQL, directly or through a pooler.

mod cells;
mod pooler;
mod session;
mod statements;
mod survey;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_postgres::config::ChannelBinding;
use url::Url;

use self::session::Session;
use super::address::{Address, Tables};
use super::dialect::Database;
use crate::backend::{Member, first_reachable};
use crate::config::{Settings, has_host, host_list};
use crate::host::Endpoint;
use crate::{Error, Result};

/// Where Debian's and Red Hat's libpq look when an address has no host.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub(super) struct Postgres {
    address: Address,
    tables: Tables,
    /// The server's command-line options, as libpq takes them.
    options: Option<String>,
    channel_binding: ChannelBinding,
    attempts: AtomicUsize,
}

impl Postgres {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        let port = settings.whole("port", 1..=65535)?.map(|port| port as u16);
        let (list, port) = (settings.text("host")?, port.or(url.port()).unwrap_or(5432));
        let hosts = match list {
            Some(list) => host_list(&list, port)?,
            None if has_host(url) || url.cannot_be_a_base() => crate::config::hosts(url, port)?,
            None => vec![Endpoint::Tcp(SOCKET_FOLDER.into(), port)],
        };
        let hosts = hosts.into_iter().map(|host| match host {
            Endpoint::Tcp(folder, port) if folder.starts_with('/') => {
                Endpoint::Unix(Path::new(&folder).join(format!(".s.PGSQL.{port}")))
            }
            other => other,
        });
        let channel_binding = match settings.word("channel_binding")?.as_deref() {
            None | Some("prefer") => ChannelBinding::Prefer,
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            Some(_) => {
                return Err(Error::invalid("channel_binding must be disable, prefer or require"));
            }
        };
        settings.alias("schema", &["currentSchema", "search_path"]);
        let schema = settings.text("schema")?;
        let schema = schema.as_deref().and_then(|path| path.split(',').next()).map(str::trim);
        Ok(Self {
            tables: Tables::new(settings, schema.filter(|name| !name.is_empty()))?,
            options: settings.text("options")?,
            address: Address::new("PostgreSQL", hosts.collect(), url, settings)?,
            channel_binding,
            attempts: AtomicUsize::new(0),
        })
    }
}

impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl Database for Postgres {
    type Connection = Session;

    const DDL: &str = "postgres.sql";
    const SCHEMA: &str = include_str!("postgres.sql");

    fn tables(&self) -> &Tables {
        &self.tables
    }

    async fn connect(self: Arc<Self>, member: Arc<Member>) -> Result<Session> {
        let turn = self.attempts.fetch_add(1, Ordering::Relaxed);
        let open = |host| Session::open(Arc::clone(&self), Arc::clone(&member), host);
        first_reachable(&self.to_string(), &self.address.hosts, turn, open).await
    }
}
