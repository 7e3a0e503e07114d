//! Opens a connection to tables that are there, in this format and in the client's mode.

use std::sync::Arc;
use std::time::Duration;

use super::dialect::{Connection, Database, Fault, Meta, Outcome, Survey};
use crate::backend::Member;
use crate::{Error, ErrorKind, Result};

const FORMAT: i64 = 1;
/// The pause before a request that met a deadlock or a busy file is made again.
const PAUSE: Duration = Duration::from_micros(500);

pub(super) async fn pause(member: &Member) {
    member.host.sleep_until(member.host.now() + PAUSE).await;
}

pub(super) async fn open<D: Database>(
    database: &Arc<D>,
    member: &Arc<Member>,
    mode: &str,
) -> Result<D::Connection> {
    let mut connection = Arc::clone(database).connect(Arc::clone(member)).await?;
    loop {
        match check(&**database, &mut connection, mode).await {
            Ok(()) => return Ok(connection),
            Err(Fault::Retry) => pause(member).await,
            Err(Fault::Broken(error) | Fault::Refused(error)) => return Err(error),
        }
    }
}

async fn check<D: Database>(
    database: &D,
    connection: &mut D::Connection,
    mode: &str,
) -> Outcome<()> {
    let prefix = &database.tables().prefix;
    let mut meta = connection.meta().await?;
    if meta.is_none() {
        let created = connection.create_tables().await;
        if let Err(Fault::Refused(error)) = &created {
            // Another client may have made them first.
            meta = connection.meta().await?;
            if meta.is_none() {
                let mut text = format!("{prefix}meta is missing, and {error}");
                if error.kind() == ErrorKind::Denied {
                    text +=
                        &format!("; have somebody who may create tables run dlock's {}", D::DDL);
                }
                return Err(Fault::Refused(Error::new(error.kind(), text)));
            }
        }
        if meta.is_none() {
            created?;
            meta = connection.meta().await?;
        }
    }
    if let Some(Meta { format: FORMAT, mode: None }) = meta {
        let sql = format!("UPDATE dlock_meta SET mode = '{mode}' WHERE mode IS NULL");
        connection.execute(&database.tables().rename(&sql)).await?;
        meta = connection.meta().await?;
    }
    Err(Fault::Refused(match meta {
        Some(Meta { format: FORMAT, mode: Some(theirs) }) if theirs == mode => {
            // A request that met the gap would only break its link, again and again.
            let Some(missing) = connection.missing_table().await? else { return Ok(()) };
            Error::invalid(format!(
                "{database} lacks a table: {missing}; stop every client, and make it as in \
                 dlock's schema"
            ))
        }
        Some(Meta { format: FORMAT, mode: Some(theirs) }) => Error::invalid(format!(
            "the {prefix} tables of {database} are for mode={}, whose locks would not exclude \
             those of mode={mode}; use that mode, or another table_prefix",
            theirs.escape_debug()
        )),
        Some(Meta { format: FORMAT, .. }) | None => {
            Error::invalid(format!("{prefix}meta in {database} is not as dlock makes it"))
        }
        Some(Meta { format, .. }) => Error::unsupported(format!(
            "the {prefix} tables of {database} have format {format}, \
             but this version reads format {FORMAT}"
        )),
    }))
}
