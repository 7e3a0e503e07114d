//! One connection: its set-up, scripts of several statements, and errors.

use std::sync::Arc;

use dlock_os::net::without_sigpipe;
use futures_util::FutureExt;
use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{ClientIdentity, Conn, DriverError, OptsBuilder, Row, SslOpts};

use super::MySql;
use crate::backend::Member;
use crate::backend::sql::address::Tls;
use crate::backend::sql::dialect::{Fault, Outcome, garbled};
use crate::host::Endpoint;
use crate::host::TlsCheck;
use crate::{Error, ErrorKind, Result};

pub(super) type Answer<T> = std::result::Result<T, mysql_async::Error>;

/// An administrator's writes succeed on a read-only replica, so the setting itself is asked for.
pub(super) const WRITABLE: &str = "CAST(@@read_only AS BINARY) IN ('0', 'OFF')";

pub(in crate::backend::sql) struct Session {
    pub(super) database: Arc<MySql>,
    pub(super) member: Arc<Member>,
    connection: Option<Conn>,
    is_secure: bool,
    /// Whether the server will close the connection after a `ttl` of silence.
    pub(super) is_timed: bool,
}

impl Session {
    /// A transient error says only what went wrong, and not where.
    pub(super) async fn open(
        database: Arc<MySql>,
        member: Arc<Member>,
        host: Endpoint,
    ) -> Result<Self> {
        let address = &database.address;
        let credentials = address.login.credentials(&member.host).await?;
        let options = OptsBuilder::default()
            .user(credentials.username.as_ref())
            .pass(credentials.password)
            // Cloud IAM tokens are sent as they are, so only to a server that has proved its name.
            .enable_cleartext_plugin(
                address.tls.as_ref().is_some_and(|it| it.check == TlsCheck::Name),
            )
            .db_name(address.database.as_ref())
            .prefer_socket(false)
            // Given, so that they are not asked for.
            .max_allowed_packet(Some(64 << 20))
            .wait_timeout(Some(0));
        let (options, tls) = match host {
            Endpoint::Unix(path) => (options.socket(Some(path.to_string_lossy())), None),
            Endpoint::Tcp(name, port) => {
                let ips = dlock_os::net::resolve(name.clone(), port).await;
                let ips = ips.map_err(|cause| Error::unavailable(cause.to_string()))?;
                let ips: Vec<_> = ips.iter().map(|address| address.ip()).collect();
                (
                    options.ip_or_hostname(name).tcp_port(port).resolved_ips(Some(ips)),
                    address.tls.as_ref(),
                )
            }
        };
        let answer =
            match connect(options.clone().ssl_opts(tls.map(ssl_options).transpose()?)).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
                    if tls.is_some_and(|tls| !tls.required) =>
                {
                    connect(options).await
                }
                answer => answer,
            };
        // MySQL hides that a user is unknown behind a plugin of its own choosing.
        if let Err(mysql_async::Error::Driver(DriverError::UnknownAuthPlugin { name })) = &answer {
            let user = credentials.username.unwrap_or_default();
            let cause = format!("it is unknown, or has the unsupported plugin {name:?}");
            let message = format!("{database} refused the user {user:?}: {cause}");
            return Err(Error::new(ErrorKind::Denied, message));
        }
        let failed = |error| match fault(&database, &error) {
            Fault::Refused(error) if !error.is_transient() => error,
            _ => Error::unavailable(describe(&error)),
        };
        let connection = answer.map_err(failed)?;
        let (is_secure, connection) = (connection.opts().ssl_opts().is_some(), Some(connection));
        let mut session = Self {
            database: Arc::clone(&database),
            member,
            connection,
            is_secure,
            is_timed: false,
        };
        // Any level is safe, but this one takes no gap locks. MySQL keeps a connection that its
        // client has given up for as long as it waits for a lock.
        let set_up = format!(
            "SET autocommit = 1, innodb_lock_wait_timeout = {};
             SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SELECT 1 FROM DUAL WHERE {WRITABLE} AND @@innodb_read_only = 0",
            session.member.ttl.as_secs()
        );
        if session.script(&set_up).await.map_err(failed)?.is_empty() {
            return Err(Error::unavailable("it is a replica, or is read-only"));
        }
        Ok(session)
    }

    /// The rows of all the statements. An error stops those after it.
    pub(super) async fn script(&mut self, sql: &str) -> Answer<Vec<Row>> {
        let connection = self.connection.as_mut().expect("the connection lives until drop");
        let mut sending = connection.query_iter(sql);
        let sent = if self.is_secure { shielded(&mut sending).await } else { sending.await };
        let (mut results, mut rows) = (sent?, Vec::new());
        loop {
            rows.append(&mut results.collect().await?);
            if results.is_empty() {
                // The crate keeps a later statement's error until it is asked for another row.
                return results.next().await.map(|_| rows);
            }
        }
    }

    pub(super) fn affected_rows(&self) -> u64 {
        self.connection.as_ref().map_or(0, Conn::affected_rows)
    }

    /// Runs `sql` on this client's tables.
    pub(super) async fn query<T: FromRow>(&mut self, sql: &str) -> Outcome<Vec<T>> {
        let answer = self.script(&self.database.tables.rename(sql)).await;
        self.check(answer)?.into_iter().map(convert).collect()
    }

    pub(super) fn check<T>(&self, answer: Answer<T>) -> Outcome<T> {
        answer.map_err(|error| fault(&self.database, &error))
    }
}

/// The crate's own drop would wait for any answer that is owed, which may never come.
impl Drop for Session {
    fn drop(&mut self) {
        let goodbye = self.connection.take().map(Conn::disconnect);
        without_sigpipe(|| goodbye.and_then(FutureExt::now_or_never));
    }
}

/// The crate's TLS writes with `writev`.
async fn shielded<T>(mut work: impl Future<Output = T> + Unpin) -> T {
    std::future::poll_fn(|cx| without_sigpipe(|| work.poll_unpin(cx))).await
}

async fn connect(options: OptsBuilder) -> Answer<Conn> {
    /// Dropped within a runtime, a connection says goodbye, and panics if it was starting TLS.
    struct Attempt(Option<crate::host::BoxFuture<Answer<Conn>>>);
    impl Drop for Attempt {
        fn drop(&mut self) {
            if let Some(unfinished) = self.0.take() {
                let _ = std::thread::Builder::new().spawn(|| drop(unfinished));
            }
        }
    }
    let mut attempt = Attempt(Some(Conn::new(options)));
    let answer = shielded(attempt.0.as_mut().expect("it was just made")).await;
    attempt.0 = None;
    answer
}

fn ssl_options(tls: &Tls) -> Result<SslOpts> {
    crate::host::native::tls::choose_tls_provider();
    let identity = tls.files.identity()?;
    let identity = identity
        .map(|(cert, key)| ClientIdentity::new(cert.into_bytes().into(), key.into_bytes().into()));
    let options = SslOpts::default().with_client_identity(identity);
    if tls.check == TlsCheck::Nothing {
        return Ok(options.with_danger_accept_invalid_certs(true));
    }
    Ok(options
        .with_disable_built_in_roots(true)
        .with_root_certs(vec![tls.files.roots()?.into_bytes().into()])
        .with_danger_skip_domain_validation(tls.check == TlsCheck::Issuer))
}

pub(super) fn convert<T: FromRow>(row: Row) -> Outcome<T> {
    T::from_row_opt(row).map_err(|_| garbled("a column has another type"))
}

pub(super) fn code<T>(answer: &Answer<T>) -> Option<u16> {
    if let Err(mysql_async::Error::Server(said)) = answer { Some(said.code) } else { None }
}

pub(super) fn describe(error: &mysql_async::Error) -> String {
    let text = match error {
        mysql_async::Error::Server(said) => said.message.clone(),
        mysql_async::Error::Io(mysql_async::IoError::Io(cause)) => cause.to_string(),
        mysql_async::Error::Driver(cause) => cause.to_string(),
        other => other.to_string(),
    };
    text.replace(char::is_control, " ")
}

pub(super) fn lost(database: &MySql, cause: &str) -> Fault {
    Fault::Broken(Error::unavailable(format!("lost {database}: {cause}")))
}

fn fault(database: &MySql, error: &mysql_async::Error) -> Fault {
    let text = describe(error);
    let refused = |kind| Fault::Refused(Error::new(kind, format!("{database} refused: {text}")));
    let mysql_async::Error::Server(said) = error else { return lost(database, &text) };
    match said.code {
        // A changed snapshot, a lock wait timeout, a deadlock, an interrupted or timed-out statement.
        1020 | 1205 | 1213 | 1317 | 1969 | 3024 => Fault::Retry,
        1044 | 1045 | 1130 | 1142 | 1143 | 1227 | 1698 | 3159 => refused(ErrorKind::Denied),
        // No such database, or column.
        1049 | 1054 => refused(ErrorKind::InvalidArgument),
        // Shutting down, the tables have gone, read-only, or the connection was killed.
        1053 | 1146 | 1290 | 1792 | 1836 | 1927 | 4031 => lost(database, &text),
        _ => refused(ErrorKind::Unavailable),
    }
}
