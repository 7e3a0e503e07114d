//! SQLite's SQL for cells.

use std::sync::Arc;

use rusqlite::{OptionalExtension, TransactionBehavior};

use super::file::File;
use super::statements::DRAW;
use crate::backend::ask::bucket;
use crate::backend::sql::dialect::{CellTables, Found, Landed, Outcome, Swap};

const DATE: &str = "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)";
const CREATE: &str = "INSERT INTO dlock_cells SELECT ?1, ?2, ?3, boot, ?4, ?5
    FROM dlock_meta, dlock_buckets WHERE bucket = ?6 AND deletions = ?7 ON CONFLICT DO NOTHING";
const UPDATE: &str = "UPDATE dlock_cells
    SET version = ?2, written = ?3, boot = (SELECT boot FROM dlock_meta), uptime = ?4, data = ?5
    WHERE name = ?1 AND version = ?6";
const DELETE: &str = "DELETE FROM dlock_cells WHERE name = ?1 AND version = ?2";
const COUNT: &str =
    "UPDATE dlock_buckets SET deletions = deletions + 1 WHERE bucket = ?1 RETURNING deletions";
/// Processes may disagree on the wall clock, so it gives an age only across a reboot.
const READ: &str = "SELECT ?1, ifnull(version, 0), deletions, ifnull(written, 0),
      ifnull(iif(c.boot = m.boot, ?4 - uptime,
        CAST(unixepoch('subsec') * 1000000 AS INTEGER) - written * 1000), 0),
      ifnull(length(data), 0), iif(length(data) <= ?5, data, x'')
    FROM dlock_meta m, dlock_buckets LEFT JOIN dlock_cells c ON name = ?2 WHERE bucket = ?3";

impl File {
    fn swap(
        &self,
        file: &mut rusqlite::Connection,
        swaps: &[Swap],
    ) -> rusqlite::Result<Vec<Landed>> {
        let file = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let statement = |sql| file.prepare_cached(&self.sql(sql));
        let (now, date) = (self.now(), statement(DATE)?.query_one([], |row| row.get(0))?);
        let last: i64 = statement(DRAW)?.query_one([swaps.len() as i64], |row| row.get(0))?;
        let mut landed = Vec::new();
        // Creations are judged before any deletion moves a counter.
        let (puts, deletions): (Vec<_>, Vec<_>) =
            (0..).zip(swaps).partition(|(_, swap)| swap.data.is_some());
        for (place, Swap { name, stamp, data }) in puts {
            let (bucket, name, drawn) = (bucket(name), name.as_bytes(), last + 1 + place);
            let changed = match (stamp.version as i64, stamp.guard as i64) {
                (0, guard) => {
                    statement(CREATE)?.execute((name, drawn, date, now, data, bucket, guard))?
                }
                (old, _) => statement(UPDATE)?.execute((name, drawn, date, now, data, old))?,
            };
            landed.extend((changed > 0).then_some((place, drawn, 0, date)));
        }
        for (place, Swap { name, stamp, .. }) in deletions {
            if statement(DELETE)?.execute((name.as_bytes(), stamp.version as i64))? > 0 {
                let count = statement(COUNT)?.query_one([bucket(name)], |row| row.get(0))?;
                landed.push((place, 0, count, date));
            }
        }
        // A round that has changed nothing is rolled back, and so does not wait for the disk.
        if !landed.is_empty() {
            file.commit()?;
        }
        Ok(landed)
    }
}

impl CellTables for File {
    const MAY_COMMIT_AND_FAIL: bool = false;

    async fn swap_cells(&mut self, swaps: &[Swap<'_>]) -> Outcome<Vec<Landed>> {
        self.with(|file| {
            // Unlike a claim, a cell must outlast a power cut.
            file.pragma_update(None, "synchronous", "FULL")?;
            let landed = self.swap(file, swaps);
            // If this fails, later commits are only slower.
            let _ = file.pragma_update(None, "synchronous", "NORMAL");
            landed
        })
    }

    async fn read_cells(&mut self, names: &[Arc<str>], most: usize) -> Outcome<Vec<Found>> {
        self.with(|file| {
            let file = file.transaction()?;
            let (mut statement, mut found) = (file.prepare_cached(&self.sql(READ))?, Vec::new());
            for (place, name) in (0_i64..).zip(names) {
                let with = (place, name.as_bytes(), bucket(name), self.now(), most as i64);
                found.extend(statement.query_row(with, |row| Found::try_from(row)).optional()?);
            }
            Ok(found)
        })
    }
}
