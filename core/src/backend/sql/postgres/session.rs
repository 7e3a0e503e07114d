//! One connection: its set-up, pipelines of statements, notifications, and errors.

use std::collections::{HashMap, VecDeque};
use std::error::Error as _;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::join_all;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::Severity;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Config, NoTls, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Postgres, pooler};
use crate::backend::Member;
use crate::backend::sql::dialect::{Fault, Outcome, garbled};
use crate::engine::Timing;
use crate::host::{BoxFuture, Endpoint, Stream};
use crate::{Credentials, Error, ErrorKind, Result};

pub(super) type Answer<T> = std::result::Result<T, tokio_postgres::Error>;
pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);
type Messages = Box<dyn FnMut(&mut Context<'_>) -> Poll<Option<Answer<AsyncMessage>>> + Send>;

/// The tables are often empty when they are analysed, and a plan made then must stay good.
const DIRECT_SET_UP: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; \
    SET plan_cache_mode = force_generic_plan; SET default_transaction_isolation = 'read committed'";

pub(in crate::backend::sql) struct Session {
    pub(super) database: Arc<Postgres>,
    pub(super) member: Arc<Member>,
    client: Client,
    wire: Wire,
    /// Whether the connection is this client's alone, and so may prepare statements and listen.
    pub(super) is_direct: bool,
    prepared: HashMap<String, tokio_postgres::Statement>,
}

/// The connection's I/O, which goes on only while one of its requests is awaited.
struct Wire {
    messages: Messages,
    payloads: VecDeque<String>,
}

impl Wire {
    /// Ready when the connection has ended.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<String> {
        loop {
            match std::task::ready!((self.messages)(cx)) {
                Some(Ok(AsyncMessage::Notification(note))) => {
                    self.payloads.push_back(note.payload().to_owned());
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Poll::Ready(describe(&error)),
                None => return Poll::Ready("the connection was closed".into()),
            }
        }
    }

    async fn serve<T>(&mut self, database: &Postgres, work: impl Future<Output = T>) -> Outcome<T> {
        let mut work = pin!(work);
        poll_fn(|cx| {
            let first = work.as_mut().poll(cx);
            let ended = self.poll(cx);
            match (if first.is_ready() { first } else { work.as_mut().poll(cx) }, ended) {
                (Poll::Ready(output), _) => Poll::Ready(Ok(output)),
                (_, ended) => ended.map(|cause| Err(lost(database, &cause))),
            }
        })
        .await
    }
}

impl Session {
    /// A transient error says only what went wrong, and not where.
    pub(super) async fn open(
        database: Arc<Postgres>,
        member: Arc<Member>,
        host: Endpoint,
    ) -> Result<Self> {
        let failed = |fault| match fault {
            Fault::Broken(error) | Fault::Refused(error) => error,
            Fault::Retry => Error::unavailable("it is too busy"),
        };
        let credentials = database.address.login.credentials(&member.host).await?;
        let stream = member.host.connect(&host).await;
        let stream = stream.map_err(|cause| Error::unavailable(cause.to_string()))?;
        let (client, messages) =
            log_in(&database, &credentials, &host, stream)?.await.map_err(|error| {
                Some(failed(fault(&database, &error)))
                    .filter(|error| !error.is_transient())
                    .unwrap_or_else(|| Error::unavailable(describe(&error)))
            })?;
        let (wire, prepared) = (Wire { messages, payloads: VecDeque::new() }, HashMap::new());
        let mut session = Self { database, member, client, wire, is_direct: false, prepared };

        let sql = "SELECT pg_backend_pid(), current_setting('transaction_read_only') = 'on'";
        let rows = session.query(sql, &[]).await.map_err(failed)?;
        if rows.iter().any(|row| row.try_get(1).unwrap_or(true)) {
            return Err(Error::unavailable("it is a standby, or is read-only"));
        }
        let pid = pooler::announced_pid(&session.client).await;
        if rows.iter().any(|row| pid.is_some() && row.try_get(0).ok() == pid) {
            // The engine has replaced a silent link by then, and the server would not notice.
            let millis = Timing::of(&session.member).silence.as_millis() * 2;
            let set_up = format!("{DIRECT_SET_UP}; SET lock_timeout = {millis}");
            session.script(&set_up).await.map_err(failed)?.ok();
            session.is_direct = true;
        }
        Ok(session)
    }

    pub(super) async fn script(&mut self, sql: &str) -> Outcome<Answer<()>> {
        self.wire.serve(&self.database, self.client.batch_execute(sql)).await
    }

    pub(super) async fn query(&mut self, sql: &str, with: &[Parameter<'_>]) -> Outcome<Vec<Row>> {
        let answer = self.pipeline(&[(sql, with)]).await?.remove(0);
        self.check(answer)
    }

    /// Prepares, in one round trip, those of the statements that can be and are not yet.
    pub(super) async fn prepare(&mut self, statements: &[(&str, &[Parameter<'_>])]) -> Outcome<()> {
        let Self { database, client, wire, prepared, .. } = self;
        let (mut texts, mut preparing) = (Vec::new(), Vec::new());
        for (sql, with) in statements {
            if self.is_direct && !with.is_empty() && !prepared.contains_key(*sql) {
                let types: Vec<_> = with.iter().map(|(_, kind)| kind.clone()).collect();
                let (client, renamed) = (&*client, database.tables.rename(sql));
                preparing.push(async move { client.prepare_typed(&renamed, &types).await });
                texts.push((*sql).to_owned());
            }
        }
        if !texts.is_empty() {
            let answers = wire.serve(database, join_all(preparing)).await?;
            for (sql, answer) in texts.into_iter().zip(answers) {
                prepared.insert(sql, answer.map_err(|error| fault(database, &error))?);
            }
        }
        Ok(())
    }

    /// Sends the statements together. Outside a transaction, each is committed on its own.
    pub(super) async fn pipeline(
        &mut self,
        statements: &[(&str, &[Parameter<'_>])],
    ) -> Outcome<Vec<Answer<Vec<Row>>>> {
        self.prepare(statements).await?;
        let Self { database, client, wire, prepared, .. } = self;
        let (client, prepared, tables) = (&*client, &*prepared, &database.tables);
        let mut queries = Vec::new();
        for (sql, with) in statements {
            let values: Vec<_> = with.iter().map(|(value, _)| *value).collect();
            queries.push(async move {
                match prepared.get(*sql) {
                    Some(statement) => client.query(statement, &values).await,
                    None => client.query_typed(&tables.rename(sql), with).await,
                }
            });
        }
        wire.serve(database, join_all(queries)).await
    }

    pub(super) fn check<T>(&self, answer: Answer<T>) -> Outcome<T> {
        answer.map_err(|error| fault(&self.database, &error))
    }

    pub(super) fn take_payload(&mut self) -> Option<String> {
        self.wire.payloads.pop_front()
    }

    pub(super) async fn await_payload(&mut self) -> Outcome<()> {
        poll_fn(|cx| match self.wire.poll(cx) {
            Poll::Ready(cause) => Poll::Ready(Err(lost(&self.database, &cause))),
            Poll::Pending if self.wire.payloads.is_empty() => Poll::Pending,
            Poll::Pending => Poll::Ready(Ok(())),
        })
        .await
    }
}

fn log_in<S: Stream + 'static>(
    database: &Postgres,
    credentials: &Credentials,
    host: &Endpoint,
    stream: S,
) -> Result<BoxFuture<Answer<(Client, Messages)>>> {
    let (address, mut config) = (&database.address, Config::new());
    config.application_name("dlock").channel_binding(database.channel_binding);
    credentials.username.iter().for_each(|user| _ = config.user(user));
    credentials.password.iter().for_each(|password| _ = config.password(password));
    address.database.iter().for_each(|name| _ = config.dbname(name));
    database.options.iter().for_each(|options| _ = config.options(options));
    let (Some(tls), Endpoint::Tcp(name, _)) = (&address.tls, host) else {
        config.ssl_mode(SslMode::Disable);
        return Ok(handshake(config, stream, NoTls));
    };
    config.ssl_mode(if tls.required { SslMode::Require } else { SslMode::Prefer });
    let mut maker = MakeRustlsConnect::new(tls.files.client_config(tls.check)?);
    let Ok(connector) = MakeTlsConnect::<S>::make_tls_connect(&mut maker, name);
    Ok(handshake(config, stream, connector))
}

fn handshake<S: Stream + 'static>(
    config: Config,
    stream: S,
    tls: impl TlsConnect<S, Stream: Send + 'static, Future: Send> + Send + 'static,
) -> BoxFuture<Answer<(Client, Messages)>> {
    Box::pin(async move {
        let (client, mut io) = config.connect_raw(stream, tls).await?;
        Ok((client, Box::new(move |cx: &mut Context<'_>| io.poll_message(cx)) as _))
    })
}

pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    let text = match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    text.replace(char::is_control, " ")
}

fn lost(database: &Postgres, cause: &str) -> Fault {
    Fault::Broken(Error::unavailable(format!("lost {database}: {cause}")))
}

fn fault(database: &Postgres, error: &tokio_postgres::Error) -> Fault {
    let text = describe(error);
    let refused = |kind| Fault::Refused(Error::new(kind, format!("{database} refused: {text}")));
    let Some(said) = error.as_db_error() else {
        return match &text {
            text if text.contains("password missing") => refused(ErrorKind::Denied),
            text if text.starts_with("error deserializing") => garbled(text),
            _ => lost(database, &text),
        };
    };
    match said.code().code() {
        // A serialization failure, a deadlock, and the server's lock and statement timeouts.
        "40001" | "40P01" | "55P03" | "57014" => Fault::Retry,
        "28000" | "28P01" | "42501" => refused(ErrorKind::Denied),
        // PgBouncer has one code for everything.
        "08P01" if text.contains("authentication failed") => refused(ErrorKind::Denied),
        "08P01" if text.contains("no such database") => refused(ErrorKind::InvalidArgument),
        "3D000" | "3F000" | "42P07" | "42703" => refused(ErrorKind::InvalidArgument),
        // Read-only, or the tables or a prepared statement have gone.
        "25006" | "42P01" | "26000" => lost(database, &text),
        _ if said.parsed_severity() != Some(Severity::Error) => lost(database, &text),
        _ => refused(ErrorKind::Unavailable),
    }
}
