//! What the addresses of database servers have in common.

use std::fmt;

use url::Url;

use crate::config::{Login, Settings, decode};
use crate::host::{Endpoint, TlsCheck, TlsFiles};
use crate::{Error, Result};

/// Other clients' tuning, which shared URLs carry and which has no bearing on a lock.
const IGNORED: &str = "allowPublicKeyRetrieval application_name ApplicationName autoReconnect \
    binary_parameters characterEncoding charset client_encoding collation connection_limit \
    connectTimeout encoding gssencmode keepalives keepalives_count keepalives_idle \
    keepalives_interval loc parseTime pgbouncer pool pool_timeout prepareThreshold reconnect \
    reWriteBatchedInserts rewriteBatchedStatements serverTimezone socket_timeout socketTimeout \
    target_session_attrs targetServerType tcpKeepAlive timezone useUnicode";

pub(super) struct Address {
    product: &'static str,
    pub hosts: Vec<Endpoint>,
    pub database: Option<String>,
    pub login: Login,
    pub tls: Option<Tls>,
}

pub(super) struct Tls {
    /// Otherwise a server that offers no TLS is used without.
    pub required: bool,
    pub check: TlsCheck,
    pub files: TlsFiles,
}

impl Address {
    pub fn new(
        product: &'static str,
        hosts: Vec<Endpoint>,
        url: &Url,
        settings: &mut Settings,
    ) -> Result<Self> {
        if url.path().contains('@') {
            return Err(Error::invalid("the database's name has an '@'; write it as %40"));
        }
        settings.alias("dbname", &["database"]);
        let in_path = decode("path", url.path().trim_matches('/'))?;
        let database = settings.text("dbname")?.or(Some(in_path)).filter(|name| !name.is_empty());
        let login = settings.login(url)?;
        // libpq's option of this name is in seconds.
        settings.assume_seconds("connect_timeout");
        IGNORED.split_whitespace().for_each(|name| drop(settings.take(name)));
        Ok(Self { product, hosts, database, login, tls: Tls::new(settings)? })
    }
}

impl Tls {
    fn new(settings: &mut Settings) -> Result<Option<Self>> {
        settings.alias("sslmode", &["ssl-mode", "ssl_mode"]);
        settings.alias("ssl", &["useSSL"]);
        settings.alias("tls_ca", &["sslrootcert", "ssl-ca", "ssl_ca"]);
        settings.alias("tls_cert", &["sslcert", "ssl-cert", "ssl_cert"]);
        settings.alias("tls_key", &["sslkey", "ssl-key", "ssl_key"]);
        let (files, ssl) = (settings.tls_files()?, settings.word("ssl")?);
        let mode = settings.word("sslmode")?.or(ssl).map(|mode| mode.replace('_', "-"));
        let (required, check) = match mode.as_deref() {
            Some("disable" | "disabled" | "false" | "0") => return Ok(None),
            None if files.ca.is_some() => (true, TlsCheck::Name),
            None | Some("allow" | "prefer" | "preferred") => (false, TlsCheck::Nothing),
            Some("require" | "required") if files.ca.is_some() => (true, TlsCheck::Issuer),
            Some("require" | "required") => (true, TlsCheck::Nothing),
            Some("verify-ca") => (true, TlsCheck::Issuer),
            Some("verify-full" | "verify-identity" | "true" | "1") => (true, TlsCheck::Name),
            Some(_) => {
                return Err(Error::invalid(
                    "sslmode must be disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        // Anybody can get a certificate from one of the system's issuers.
        let check = if check == TlsCheck::Issuer && files.own_ca().is_none() {
            TlsCheck::Name
        } else {
            check
        };
        if !files.is_empty() {
            files.client_config(check)?;
        }
        Ok(Some(Self { required, check, files }))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.hosts.iter().map(Endpoint::to_string).collect();
        write!(f, "{} at {}", self.product, hosts.join(","))?;
        self.database.iter().try_for_each(|name| write!(f, "/{}", name.escape_debug()))
    }
}

/// What the tables are called. Only characters that need no quoting get this far.
#[derive(Clone)]
pub(super) struct Tables {
    /// Empty, or a quoted schema and a dot.
    schema: String,
    pub prefix: String,
}

impl Tables {
    pub fn new(settings: &mut Settings, schema: Option<&str>) -> Result<Self> {
        let prefix = settings.word("table_prefix")?.unwrap_or_else(|| "dlock_".into());
        let plain = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !plain || prefix.len() > 40 || !prefix.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(Error::invalid(
                "table_prefix must be 1 to 40 letters, digits and underscores, with no digit first",
            ));
        }
        let quoted = |name: &str| format!("\"{}\".", name.replace('"', "\"\""));
        Ok(Self { schema: schema.map(quoted).unwrap_or_default(), prefix })
    }

    /// Renames the tables in `sql`, which is written for the default prefix.
    pub fn rename(&self, sql: &str) -> String {
        // An index takes its table's schema, and may not name one.
        let parts = sql.split("INDEX dlock_");
        let table = format!(" {}{}", self.schema, self.prefix);
        let parts: Vec<_> = parts.map(|part| part.replace(" dlock_", &table)).collect();
        parts.join(&format!("INDEX {}", self.prefix))
    }
}
