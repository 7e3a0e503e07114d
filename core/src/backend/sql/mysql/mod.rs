//! MySQL and MariaDB.

mod cells;
mod session;
mod statements;
mod survey;

use std::fmt;
use std::sync::Arc;

use url::Url;

use self::session::Session;
use super::address::{Address, Tables};
use super::dialect::Database;
use crate::backend::{Member, first_reachable};
use crate::config::{Settings, hosts};
use crate::host::Endpoint;
use crate::{Error, Result};

pub(super) struct MySql {
    address: Address,
    tables: Tables,
}

impl MySql {
    pub fn new(url: &Url, settings: &mut Settings) -> Result<Self> {
        settings.alias("socket", &["unix_socket", "socketPath", "localSocket"]);
        let hosts = match settings.text("socket")? {
            Some(path) => vec![Endpoint::Unix(path.into())],
            None => hosts(url, 3306)?,
        };
        if hosts.len() > 1 {
            // Unlike PostgreSQL's standbys, replicas are often left writable.
            return Err(Error::unsupported(
                "a MySQL address takes one host: two that both take writes would be two locks",
            ));
        }
        let address = Address::new("MySQL", hosts, url, settings)?;
        if address.database.is_none() {
            return Err(Error::invalid(
                "the address names no database, as in mysql://localhost/app",
            ));
        }
        Ok(Self { address, tables: Tables::new(settings, None)? })
    }
}

impl fmt::Display for MySql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl Database for MySql {
    type Connection = Session;

    const DDL: &str = "mysql.sql";
    const SCHEMA: &str = include_str!("mysql.sql");

    fn tables(&self) -> &Tables {
        &self.tables
    }

    async fn connect(self: Arc<Self>, member: Arc<Member>) -> Result<Session> {
        let open = |host| Session::open(Arc::clone(&self), Arc::clone(&member), host);
        first_reachable(&self.to_string(), &self.address.hosts, 0, open).await
    }
}
