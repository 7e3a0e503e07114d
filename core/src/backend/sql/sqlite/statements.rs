//! SQLite's SQL. The file has one writer at a time, so a write transaction locks every name.

use rusqlite::{OptionalExtension, TransactionBehavior, params};

use super::file::File;
use crate::Error;
use crate::backend::sql::dialect::{
    Columns, Connection, Database, Fault, Key, Meta, Outcome, Round, Row, Seen, key,
};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// More tickets than a power cut can have lost.
const LEAP: i64 = 1 << 26;

const LEAVE: &str = "DELETE FROM dlock_claims WHERE client = ?1 AND claim = ?2";
const RENEW: &str =
    "UPDATE dlock_claims SET expires = ?3 WHERE client = ?1 AND claim = ?2 AND NOT revoked";
const DOWNGRADE: &str =
    "UPDATE dlock_claims SET mode = -1 WHERE client = ?1 AND claim = ?2 AND mode = 0";
const REVOKE: &str = "UPDATE dlock_claims SET revoked = 1, expires = iif(?4, 0, expires)
    WHERE client = ?1 AND claim = ?2 AND ticket = ?3";
const REAP: &str = "DELETE FROM dlock_claims WHERE client = ?1 AND claim = ?2 AND expires <= ?3";
pub(super) const DRAW: &str = "UPDATE dlock_meta SET ticket = ticket + ?1 RETURNING ticket - ?1";
const JOIN: &str = "INSERT INTO dlock_claims SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9, 0
    WHERE ?8 ISNULL OR (SELECT count(*) FROM dlock_claims WHERE name = ?3) < ?8
    ON CONFLICT DO UPDATE SET expires = ?6 WHERE NOT revoked";
const FRONT: &str = "SELECT name, client, claim, ticket, mode, expires - ?3, holder,
    ?3 - joined, revoked FROM dlock_claims WHERE name = ?1 ORDER BY ticket LIMIT ?2";
const LOOKUP: &str = "SELECT name, client, claim, ticket, mode, expires - ?3, holder,
    ?3 - joined, revoked FROM dlock_claims WHERE client = ?1 AND claim = ?2";

/// A container with an id of its own would take its neighbours' leases for an earlier boot's.
fn boot_id() -> std::io::Result<String> {
    if rustix::fs::statfs(BOOT_ID)?.f_type != rustix::fs::PROC_SUPER_MAGIC {
        return Err(std::io::Error::other("this container has replaced the kernel's"));
    }
    std::fs::read_to_string(BOOT_ID)
}

impl File {
    /// The machine's boot time, which all its processes share and nobody can set.
    pub(super) fn now(&self) -> i64 {
        (self.member.host.now().0 / 1000) as i64
    }

    pub(super) fn sql(&self, sql: &str) -> String {
        self.database.tables.rename(sql)
    }

    fn write(&self, file: &mut rusqlite::Connection, round: &Round) -> rusqlite::Result<Vec<u64>> {
        let file = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let statement = |sql| file.prepare_cached(&self.sql(sql));
        let (client, now, mut left) = (self.member.id.to_be_bytes(), self.now(), Vec::new());
        let expires = now + self.member.ttl.as_micros() as i64;
        for claim in &round.leaves {
            let found = statement(LEAVE)?.execute((client, *claim as i64))? > 0;
            left.extend(found.then_some(*claim));
        }
        for claim in &round.renewals {
            statement(RENEW)?.execute((client, *claim as i64, expires))?;
        }
        for claim in &round.downgrades {
            statement(DOWNGRADE)?.execute((client, *claim as i64))?;
        }
        for (((client, claim), ticket), at_once) in &round.revocations {
            let with = (client.to_be_bytes(), *claim as i64, *ticket as i64, at_once);
            statement(REVOKE)?.execute(with)?;
        }
        for (client, claim) in &round.reaps {
            statement(REAP)?.execute((client.to_be_bytes(), *claim as i64, now))?;
        }
        if !round.joins.is_empty() {
            let last: i64 =
                statement(DRAW)?.query_one([round.joins.len() as i64], |row| row.get(0))?;
            for (ticket, join) in (last + 1..).zip(&round.joins) {
                let (claim, name, mode) =
                    (join.claim as i64, join.name.as_bytes(), join.mode.number());
                let holder = join.holder.as_bytes();
                statement(JOIN)?.execute(params![
                    client, claim, name, ticket, mode, expires, holder, join.room, now
                ])?;
            }
        }
        file.commit().map(|()| left)
    }

    fn read(
        &self,
        file: &rusqlite::Connection,
        sql: &str,
        keys: impl Iterator<Item = (impl rusqlite::ToSql, i64)>,
    ) -> rusqlite::Result<Vec<Columns>> {
        let (mut statement, now, mut rows) =
            (file.prepare_cached(&self.sql(sql))?, self.now(), Vec::new());
        for (first, second) in keys {
            for row in statement.query_map((first, second, now), |row| row.try_into())? {
                rows.push(row?);
            }
        }
        Ok(rows)
    }
}

impl Connection for File {
    async fn meta(&mut self) -> Outcome<Option<Meta>> {
        let table = format!("{}meta", self.database.tables.prefix);
        let sql = self.sql("SELECT format, mode FROM dlock_meta ORDER BY format DESC");
        self.with(|file| {
            if !file.table_exists(None, &*table)? {
                return Ok(None);
            }
            file.query_row(&sql, [], |row| Ok(Meta { format: row.get(0)?, mode: row.get(1)? }))
                .optional()
        })
    }

    async fn create_tables(&mut self) -> Outcome<()> {
        self.execute(&self.database.schema()).await
    }

    async fn execute(&mut self, sql: &str) -> Outcome<()> {
        self.with(|file| {
            let file = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
            file.execute_batch(sql)?;
            file.commit()
        })
    }

    /// Clears away the claims of an earlier boot, whose times mean nothing now.
    async fn start(&mut self) -> Outcome<bool> {
        let boot = boot_id().map_err(|cause| {
            Fault::Refused(Error::unsupported(format!("SQLite locks need {BOOT_ID}: {cause}")))
        })?;
        let (boot, is_known) = (boot.trim(), self.sql("SELECT boot IS ?1 FROM dlock_meta"));
        let update =
            self.sql("UPDATE dlock_meta SET boot = ?1, ticket = ticket + ?2 * (boot NOTNULL)");
        self.with(|file| {
            let is_known =
                |file: &rusqlite::Connection| file.query_row(&is_known, [boot], |row| row.get(0));
            if is_known(file)? {
                return Ok(());
            }
            file.pragma_update(None, "synchronous", "FULL")?;
            let transaction = file.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if !is_known(&transaction)? {
                transaction.execute(&self.sql("DELETE FROM dlock_claims"), [])?;
                transaction.execute(&update, (boot, LEAP))?;
            }
            transaction.commit()
        })?;
        self.with(|file| file.pragma_update(None, "synchronous", "NORMAL")).map(|()| false)
    }

    async fn exchange(&mut self, round: &Round) -> Outcome<Seen> {
        let (client, depth) = (self.member.id.to_be_bytes(), round.depth as i64);
        let (left, fronts, lookups) = self.with(|file| {
            let left = if round.writes() { self.write(file, round)? } else { Vec::new() };
            let file = file.transaction()?;
            let fronts =
                self.read(&file, FRONT, round.fronts.iter().map(|name| (name.as_bytes(), depth)))?;
            let lookups = round.lookups.iter().map(|claim| (client, *claim as i64));
            Ok((left, fronts, self.read(&file, LOOKUP, lookups)?))
        })?;
        let rows = |rows: Vec<Columns>| rows.into_iter().map(Row::new).collect::<Outcome<_>>();
        Ok(Seen { left, fronts: rows(fronts)?, lookups: rows(lookups)? })
    }

    async fn expired(&mut self, most: usize) -> Outcome<Vec<Key>> {
        let sql = self.sql("SELECT client, claim FROM dlock_claims WHERE expires <= ?1 LIMIT ?2");
        let rows: Vec<(Vec<u8>, i64)> = self.with(|file| {
            file.prepare(&sql)?
                .query_map((self.now(), most as i64), |row| row.try_into())?
                .collect()
        })?;
        rows.iter().map(|(client, claim)| key(client, *claim)).collect()
    }
}
