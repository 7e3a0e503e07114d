//! PostgreSQL, MySQL and SQLite. `docs/sql.md` describes the tables and the two modes.

mod address;
mod cells;
mod dialect;
mod link;
mod mysql;
mod postgres;
mod row;
mod schema;
mod sqlite;
mod survey;
mod table;

use std::sync::Arc;

use url::Url;

use self::address::Tables;
use self::dialect::{Database, RowLocks};
use self::row::RowMode;
use self::table::TableMode;
use super::Store;
use crate::config::Settings;
use crate::{Error, Result};

/// The store for `url`, unless its scheme is not a database's. A driver's name may follow a '+'.
pub(super) fn open(url: &Url, settings: &mut Settings) -> Result<Option<Arc<dyn Store>>> {
    Ok(Some(match url.scheme().split('+').next().unwrap_or_default() {
        "postgres" | "postgresql" => in_mode(postgres::Postgres::new(url, settings)?, settings)?,
        "mysql" | "mysql2" | "mariadb" => in_mode(mysql::MySql::new(url, settings)?, settings)?,
        "sqlite" | "sqlite3" => {
            let file = sqlite::Sqlite::new(url, Tables::new(settings, None)?)?;
            if is_row_mode(settings)? {
                return Err(Error::unsupported("SQLite has no row locks, and so no mode=row"));
            }
            Arc::new(TableMode(Arc::new(file)))
        }
        _ => return Ok(None),
    }))
}

fn in_mode<D>(database: D, settings: &mut Settings) -> Result<Arc<dyn Store>>
where
    D: Database<Connection: RowLocks>,
{
    let database = Arc::new(database);
    if !is_row_mode(settings)? {
        return Ok(Arc::new(TableMode(database)));
    }
    let size = settings.whole("pool_size", 1..=10_000)?.unwrap_or(16);
    Ok(Arc::new(RowMode::new(database, size as usize)))
}

fn is_row_mode(settings: &mut Settings) -> Result<bool> {
    match settings.word("mode")?.as_deref() {
        None | Some(table::MODE) => Ok(false),
        Some(row::MODE) => Ok(true),
        Some(_) => Err(Error::invalid("mode must be table or row")),
    }
}
