//! SQLite: one file, shared by the processes of one machine.

mod cells;
mod file;
mod statements;
mod survey;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use url::Url;

use self::file::File;
use super::address::Tables;
use super::dialect::Database;
use crate::backend::Member;
use crate::config::{decode, has_login};
use crate::{Error, Result};

pub(super) struct Sqlite {
    /// Absolute, so that a change of directory does not change the store.
    path: PathBuf,
    tables: Tables,
}

impl Sqlite {
    pub fn new(url: &Url, tables: Tables) -> Result<Self> {
        if has_login(url) || url.authority().contains(':') {
            return Err(Error::invalid("a sqlite: address has a path, and no user or port"));
        }
        let path = decode("path", &format!("{}{}", url.authority(), url.path()))?;
        if matches!(path.trim_start_matches('/'), "" | ":memory:") {
            return Err(Error::invalid(
                "the address needs a file, as in sqlite:locks.db; for one process, use memory:",
            ));
        }
        if path.starts_with("~/") {
            return Err(Error::invalid("dlock does not expand '~'; write the file's full path"));
        }
        let absolute = std::path::absolute(&path)
            .map_err(|cause| Error::invalid(format!("cannot resolve {path:?}: {cause}")))?;
        Ok(Self { path: absolute.components().collect(), tables })
    }
}

impl fmt::Display for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SQLite at {:?}", self.path)
    }
}

impl Database for Sqlite {
    type Connection = File;

    const DDL: &str = "sqlite.sql";
    const SCHEMA: &str = include_str!("sqlite.sql");

    fn tables(&self) -> &Tables {
        &self.tables
    }

    async fn connect(self: Arc<Self>, member: Arc<Member>) -> Result<File> {
        Ok(File::new(self, member))
    }
}
