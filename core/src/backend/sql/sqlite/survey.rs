//! SQLite's SQL for an operator's questions.

use super::file::File;
use crate::backend::sql::dialect::{Outcome, Survey};
use crate::operator::Finding;

const NAMES: &str = "SELECT name, max(expires) > ?3 FROM dlock_claims
    WHERE name >= ?1 AND name < ?2 GROUP BY name ORDER BY name LIMIT ?4";

impl Survey for File {
    async fn missing_table(&mut self) -> Outcome<Option<String>> {
        self.with(|file| {
            for table in ["claims", "cells", "buckets"] {
                let table = format!("{}{table}", self.database.tables.prefix);
                if !file.table_exists(None, &*table)? {
                    return Ok(Some(format!("there is no {table}")));
                }
            }
            Ok(None)
        })
    }

    async fn names(
        &mut self,
        from: &[u8],
        until: &[u8],
        most: usize,
    ) -> Outcome<Vec<(Vec<u8>, bool)>> {
        self.with(|file| {
            file.prepare_cached(&self.sql(NAMES))?
                .query_map((from, until, self.now(), most as i64), |row| row.try_into())?
                .collect()
        })
    }

    async fn settings(&mut self) -> Outcome<Vec<Finding>> {
        let journal: String =
            self.with(|file| file.pragma_query_value(None, "journal_mode", |row| row.get(0)))?;
        let file = format!("{:?} has journal_mode {journal}", self.database.path);
        let file = Finding::sound("persistence", file);
        Ok(vec![
            Finding::sound("version", format!("dlock runs SQLite {}", rusqlite::version())),
            match &*journal {
                "wal" => file,
                _ => file.warning("move the file to a local disk that supports WAL"),
            },
            Finding::sound("replication", "none: only this machine's processes share the locks"),
        ])
    }
}
