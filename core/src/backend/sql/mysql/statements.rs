//! MySQL's SQL.
//!
//! Only a script can carry a transaction and its commit in one message, and a script takes no
//! parameters. So names travel as hexadecimal literals, which no setting of the server can misread.

use std::fmt::{self, Display};
use std::time::Duration;

use super::MySql;
use super::session::{Session, WRITABLE, code, convert, lost};
use crate::backend::sql::dialect::{
    Connection, Database, Fault, Join, Key, Locking, Meta, Outcome, Probe, Round, Row, RowLocks,
    Seen, key,
};

pub(super) const NOW: &str = "UTC_TIMESTAMP(6)";
/// The rows of `dlock_counters`, each of which is the lock and the counter for some of the names.
const STRIPES: u32 = 256;
const RESTORE: &str = "SET wait_timeout = DEFAULT";

pub(super) struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x'{}'", hex::encode(self.0))
    }
}

pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The microseconds from 1970 to `time`.
pub(super) fn micros(time: &str) -> String {
    format!("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {time})")
}

fn after(ttl: Duration) -> String {
    format!("{NOW} + INTERVAL {} MICROSECOND", ttl.as_micros())
}

/// Selects claims, with `tag` in the first column unless the server has become read-only.
fn select(tag: u8) -> String {
    format!(
        "SELECT {tag} * ({WRITABLE}), name, client, claim, ticket, mode,
         TIMESTAMPDIFF(MICROSECOND, {NOW}, expires), holder,
         TIMESTAMPDIFF(MICROSECOND, joined, {NOW}), revoked FROM dlock_claims"
    )
}

const LEFT: u8 = 1;
const FRONT: u8 = 2;
const LOOKUP: u8 = 3;

impl Session {
    fn own(&self, claims: &[u64]) -> String {
        let client = self.member.id.to_be_bytes();
        format!("WHERE client = {} AND claim IN ({})", Hex(&client), list(claims, ","))
    }

    fn writes(&self, round: &Round) -> Vec<String> {
        let (mut script, expires) = (Vec::new(), after(self.member.ttl));
        let (stripes, count) = (round.locks(STRIPES - 1), round.joins.len());
        let micros = micros(NOW);
        // What the round's tickets count on from.
        let base = if stripes.len() == 1 { "LAST_INSERT_ID()" } else { "@dlock" };
        let counters = format!("WHERE stripe IN ({})", list(&stripes, ","));
        match stripes.len() {
            0 => {}
            1 => script.push(format!(
                "UPDATE dlock_counters
                 SET ticket = LAST_INSERT_ID(GREATEST(ticket, {micros})) + {count} {counters}"
            )),
            _ => script.push(format!(
                "SELECT GREATEST(MAX(ticket), {micros}) INTO @dlock
                 FROM dlock_counters FORCE INDEX (PRIMARY) {counters} FOR UPDATE;
                 UPDATE dlock_counters SET ticket = @dlock + {count} {counters}"
            )),
        }
        if !round.leaves.is_empty() {
            script.push(format!("DELETE FROM dlock_claims {}", self.own(&round.leaves)));
        }
        if !round.renewals.is_empty() {
            let own = self.own(&round.renewals);
            script.push(format!(
                "UPDATE dlock_claims SET expires = GREATEST(expires, {expires}) {own} AND NOT revoked"
            ));
        }
        if !round.downgrades.is_empty() {
            let own = self.own(&round.downgrades);
            script.push(format!("UPDATE dlock_claims SET mode = -1 {own} AND mode = 0"));
        }
        let one = |(client, claim): &Key| {
            format!("client = {} AND claim = {claim}", Hex(&client.to_be_bytes()))
        };
        for ((key, ticket), at_once) in &round.revocations {
            script.push(format!(
                "UPDATE dlock_claims SET revoked = TRUE{} WHERE {} AND ticket = {ticket}",
                if *at_once { ", expires = '1970-01-01'" } else { "" },
                one(key)
            ));
        }
        if !round.reaps.is_empty() {
            let keys = list(round.reaps.iter().map(one), " OR ");
            script.push(format!("DELETE FROM dlock_claims WHERE ({keys}) AND expires <= {NOW}"));
        }

        let client = Hex(&self.member.id.to_be_bytes()).to_string();
        let insert = |rows| {
            format!(
                "INSERT INTO dlock_claims (client, claim, name, ticket, mode, expires, holder, joined)
                 {rows} ON DUPLICATE KEY UPDATE expires = IF( dlock_claims.revoked,
                   dlock_claims.expires, GREATEST( dlock_claims.expires, {expires}))"
            )
        };
        let (tries, waits): (Vec<_>, Vec<_>) =
            (1..).zip(&round.joins).partition(|(_, join)| join.room.is_some());
        if !waits.is_empty() {
            let rows = waits.into_iter().map(|(at, join): (u32, &Join)| {
                let (claim, name, mode) =
                    (join.claim, Hex(join.name.as_bytes()), join.mode.number());
                let holder = Hex(join.holder.as_bytes());
                format!(
                    "({client}, {claim}, {name}, {base} + {at}, {mode}, {expires}, {holder}, {NOW})"
                )
            });
            script.push(insert(format!("VALUES {}", list(rows, ","))));
        }
        if !tries.is_empty() {
            let rows = tries.into_iter().map(|(at, join)| {
                let (name, holder) = (Hex(join.name.as_bytes()), Hex(join.holder.as_bytes()));
                let (claim, mode, room) = (join.claim, join.mode.number(), join.room.unwrap_or(1));
                format!("SELECT {claim} id, {name} wanted, {at} place, {mode} kind, {holder} who, {room} room")
            });
            script.push(insert(format!(
                "SELECT {client}, id, wanted, {base} + place, kind, {expires}, who, {NOW}
                 FROM ({}) tries
                 WHERE (SELECT COUNT(*) FROM dlock_claims other WHERE name = wanted) < room",
                list(rows, " UNION ALL ")
            )));
        }
        script
    }

    /// After an error a script leaves its transaction open, so the server must not wait long.
    pub(super) fn transaction(&mut self, statements: &[String]) -> String {
        let script = format!("START TRANSACTION; {}; COMMIT", statements.join(";"));
        if std::mem::replace(&mut self.is_timed, true) {
            return script;
        }
        format!("SET wait_timeout = {}; {script}", self.member.ttl.as_secs())
    }

    /// Ends the transaction that a failed script may have left open.
    pub(super) async fn or_roll_back<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        if matches!(outcome, Err(Fault::Retry | Fault::Refused(_))) {
            self.roll_back().await?;
        }
        outcome
    }

    /// Runs `script`, and sorts its rows by their tags.
    async fn collect(&mut self, script: &[String], seen: &mut Seen) -> Outcome<()> {
        for (tag, name, client, claim, ticket, mode, micros, holder, age, revoked) in
            self.query(&script.join(";")).await?
        {
            let row = Row::new((name, client, claim, ticket, mode, micros, holder, age, revoked))?;
            match tag {
                LEFT => seen.left.push(row.key.1),
                FRONT => seen.fronts.push(row),
                LOOKUP => seen.lookups.push(row),
                _ => return Err(lost(&self.database, "it has become read-only")),
            }
        }
        Ok(())
    }
}

impl Connection for Session {
    async fn meta(&mut self) -> Outcome<Option<Meta>> {
        let sql = "SELECT format, mode FROM dlock_meta ORDER BY format DESC LIMIT 1";
        let answer = self.script(&self.database.tables.rename(sql)).await;
        if code(&answer) == Some(1146) {
            return Ok(None);
        }
        let meta = self.check(answer)?.pop().map(convert).transpose()?;
        Ok(meta.map(|(format, mode)| Meta { format, mode }))
    }

    async fn create_tables(&mut self) -> Outcome<()> {
        self.query::<u8>(MySql::SCHEMA.trim_end()).await.map(drop)
    }

    async fn execute(&mut self, sql: &str) -> Outcome<()> {
        let answer = self.script(sql).await;
        self.check(answer).map(drop)
    }

    async fn start(&mut self) -> Outcome<bool> {
        if self.query::<u8>("SELECT @@innodb_flush_log_at_trx_commit").await? != [1] {
            tracing::warn!(
                "{} does not flush its log at each commit, so a crash can give a lock to two holders",
                self.database
            );
        }
        Ok(false)
    }

    async fn exchange(&mut self, round: &Round) -> Outcome<Seen> {
        let (mut script, writes) = (Vec::new(), self.writes(round));
        // A count of deleted rows says which they were only if there was one to delete.
        let lone_leave = round.leaves.len() == 1 && writes.len() == 1 && !round.reads();
        if !round.leaves.is_empty() && !lone_leave {
            script.push(format!("{} {}", select(LEFT), self.own(&round.leaves)));
        }
        if writes.len() > 1 {
            script.push(self.transaction(&writes));
        } else {
            script.extend(writes);
        }
        if !round.lookups.is_empty() {
            script.push(format!("{} {}", select(LOOKUP), self.own(&round.lookups)));
        }
        let fronts = |names: &str, limit: usize| {
            let select = select(FRONT);
            format!(
                "{select} FORCE INDEX (queues) WHERE name IN ({names}) ORDER BY name, ticket LIMIT {limit}"
            )
        };
        let names = round.fronts.iter().map(|name| Hex(name.as_bytes()).to_string());
        let limit = round.fronts.len() * round.depth;
        if limit > 0 {
            script.push(fronts(&list(names.clone(), ","), limit));
        }

        let mut seen = Seen::default();
        let outcome = self.collect(&script, &mut seen).await;
        self.or_roll_back(outcome).await?;
        seen.left.extend(round.leaves.iter().filter(|_| lone_leave && self.affected_rows() > 0));
        // One long queue can use up the limit, and hide the names after it.
        if round.fronts.len() > 1 && seen.fronts.len() == limit {
            seen.fronts.clear();
            let script: Vec<_> = names.map(|name| fronts(&name, round.depth)).collect();
            self.collect(&script, &mut seen).await?;
        }
        Ok(seen)
    }

    fn needs_rest(&self) -> bool {
        self.is_timed
    }

    async fn rest(&mut self) -> Outcome<()> {
        self.roll_back().await
    }

    async fn expired(&mut self, most: usize) -> Outcome<Vec<Key>> {
        let sql =
            format!("SELECT client, claim FROM dlock_claims WHERE expires <= {NOW} LIMIT {most}");
        let rows: Vec<(Vec<u8>, _)> = self.query(&sql).await?;
        rows.iter().map(|(client, claim)| key(client, *claim)).collect()
    }
}

impl RowLocks for Session {
    async fn lock(&mut self, name: &str, how: Locking, ttl: Duration) -> Outcome<Probe> {
        let name = Hex(name.as_bytes());
        // It waits for a rival that has just made and locked the row. MariaDB can be told not to.
        let insert = format!(
            "/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */
             INSERT IGNORE INTO dlock_names VALUES ({name}, {});",
            after(ttl)
        );
        let holder = format!(
            "SELECT 0, (SELECT holder FROM dlock_claims WHERE name = {name}
             ORDER BY ticket DESC LIMIT 1) FROM dlock_names WHERE name = {name}"
        );
        let script = format!(
            "SET wait_timeout = {}, innodb_lock_wait_timeout = 1; {} START TRANSACTION; {holder};
             SELECT 1, NULL FROM dlock_names WHERE name = {name} {}",
            ttl.as_secs(),
            if how.insert { &insert } else { "" },
            how.clause()
        );
        let answer = self.script(&self.database.tables.rename(&script)).await;
        let mut rows: Vec<(bool, _)> = match code(&answer) {
            // The row is locked, in MariaDB's words and in MySQL's.
            Some(1205 | 3572) => self.query(&holder).await?,
            _ => self.check(answer)?.into_iter().map(convert).collect::<Outcome<_>>()?,
        };
        Ok(match rows.pop() {
            Some((true, _)) => Probe::Locked,
            Some((false, holder)) => Probe::Busy(holder),
            None => Probe::Absent,
        })
    }

    async fn unlock(&mut self, name: &str) -> Outcome<()> {
        let name = Hex(name.as_bytes());
        let script = format!(
            "DELETE c FROM dlock_claims c FORCE INDEX (queues) WHERE name = {name};
             DELETE FROM dlock_names WHERE name = {name}; COMMIT; {RESTORE}"
        );
        self.query::<u8>(&script).await.map(drop)
    }

    async fn roll_back(&mut self) -> Outcome<()> {
        self.is_timed = false;
        self.execute(&format!("ROLLBACK; {RESTORE}")).await
    }

    async fn old_names(&mut self) -> Outcome<Vec<Vec<u8>>> {
        let old = |table| format!("SELECT name FROM {table} WHERE expires < {NOW}");
        let (names, claims) = (old("dlock_names"), old("dlock_claims"));
        self.query(&format!("{names} UNION {claims} ORDER BY RAND() LIMIT 64")).await
    }
}
