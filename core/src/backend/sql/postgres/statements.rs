//! PostgreSQL's SQL.
//!
//! A round is one statement that writes and one that reads, each committed on its own. The read
//! has a later snapshot than any lock that the write waited for, at every isolation level.

use std::time::Duration;

use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::session::{Answer, Parameter, Session};
use crate::backend::ClaimId;
use crate::backend::sql::dialect::{
    Columns, Connection, Database, Key, Locking, Meta, Outcome, Probe, Round, Row, RowLocks, Seen,
    key,
};
use crate::request::as_token;

// The parts of a write. $1 is the client, $2 the ttl in ms, and $3 whether to wait for the disk.
// A plan made for a small table ignores `= ANY`, and would read all of the client's rows. It cannot
// ignore a range.
const LEAVE: &str = "gone AS (
  DELETE FROM dlock_claims WHERE client = $1 AND claim = ANY ($4)
    AND claim BETWEEN $4[1] AND $4[cardinality($4)] RETURNING claim)";
const RENEW: &str = "renewed AS (
  UPDATE dlock_claims SET expires = greatest(expires, clock_timestamp() + $2 * interval '1 ms')
  WHERE client = $1 AND claim = ANY ($5)
    AND claim BETWEEN $5[1] AND $5[cardinality($5)] AND NOT revoked)";
const DOWNGRADE: &str = "shared AS (
  UPDATE dlock_claims SET mode = -1 WHERE client = $1 AND claim = ANY ($12)
    AND claim BETWEEN $12[1] AND $12[cardinality($12)] AND mode = 0)";
const REVOKE: &str = "marked AS (
  UPDATE dlock_claims c SET revoked = true, expires = CASE WHEN at_once THEN 'epoch' ELSE expires END
  FROM unnest($13, $14, $15, $16) AS lease (client, claim, ticket, at_once)
  WHERE c.client = lease.client AND c.claim = lease.claim AND c.ticket = lease.ticket)";
/// The subquery that takes the locks runs once, before any row draws a ticket or reads the clock.
const JOIN: &str = "joined AS (
  INSERT INTO dlock_claims AS c (client, claim, name, mode, expires, holder)
  SELECT $1, j.claim, j.name, j.mode, clock_timestamp() + $2 * interval '1 ms', j.holder
  FROM unnest($7, $8, $9, $10, $11) AS j (claim, name, mode, holder, room)
  WHERE (SELECT count(pg_advisory_xact_lock(1684828003, number)) FROM unnest($6) AS number) > 0
    AND (j.room IS NULL OR (SELECT ticket FROM dlock_claims WHERE name = j.name
      ORDER BY ticket OFFSET j.room - 1 LIMIT 1) IS NULL)
  ON CONFLICT (client, claim) DO UPDATE SET expires = greatest(c.expires, excluded.expires)
    WHERE NOT c.revoked)";
const DURABILITY: &str = "set_config('synchronous_commit', CASE WHEN NOT $3 THEN 'off'
  ELSE replace(current_setting('synchronous_commit'), 'off', 'on') END, true)";

// Clients that held their own rows while they waited for each other's would deadlock. So one
// transaction takes the expired rows that are free, and another waits for just one of the rest.
const REAP: &str = "WITH dead AS MATERIALIZED (
  SELECT client, claim FROM unnest($1, $2) AS d (client, claim) NATURAL JOIN dlock_claims c
  WHERE expires <= clock_timestamp() FOR UPDATE OF c SKIP LOCKED
), reaped AS (
  DELETE FROM dlock_claims c USING dead WHERE c.client = dead.client AND c.claim = dead.claim
) SELECT set_config('synchronous_commit', 'off', true)";
const REAP_ONE: &str = "DELETE FROM dlock_claims WHERE (client, claim) = (
  SELECT client, claim FROM unnest($1, $2) AS d (client, claim) NATURAL JOIN dlock_claims
  WHERE expires <= clock_timestamp() LIMIT 1) AND expires <= clock_timestamp()";

const COLUMNS: &str = "c.name, c.client, c.claim, c.ticket, c.mode,
  (date_part('epoch', c.expires - clock_timestamp()) * 1000000)::bigint, c.holder,
  (date_part('epoch', clock_timestamp() - c.joined) * 1000000)::bigint, c.revoked";
const FRONTS: &str = "true FROM unnest($1) AS wanted,
  LATERAL (SELECT * FROM dlock_claims WHERE name = wanted ORDER BY ticket LIMIT $2) AS c";
const LOOKUPS: &str = "false FROM unnest($4) AS own,
  LATERAL (SELECT * FROM dlock_claims WHERE client = $3 AND claim = own OFFSET 0) AS c";
const PUSH: &str = "SELECT count(pg_notify(channel, payload))
  FROM unnest($1, $2) AS push (channel, payload)";

const QUICK_COMMIT: &str = "set_config('synchronous_commit', 'off', true)";

fn channel(client: u128) -> String {
    format!("dlock:{client:032x}")
}

fn numbers(claims: impl IntoIterator<Item = ClaimId>) -> Vec<i64> {
    claims.into_iter().map(|claim| claim as i64).collect()
}

fn sorted(claims: &[ClaimId]) -> Vec<i64> {
    let mut numbers = numbers(claims.iter().copied());
    numbers.sort_unstable();
    numbers
}

fn columns(row: &tokio_postgres::Row) -> Answer<(Columns, bool)> {
    let (name, client, claim) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    let (ticket, mode, micros) = (row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
    let (holder, age, revoked) = (row.try_get(6)?, row.try_get(7)?, row.try_get(8)?);
    Ok(((name, client, claim, ticket, mode, micros, holder, age, revoked), row.try_get(9)?))
}

fn write_sql(round: &Round) -> String {
    let parts = [
        (LEAVE, round.leaves.len()),
        (RENEW, round.renewals.len()),
        (DOWNGRADE, round.downgrades.len()),
        (REVOKE, round.revocations.len()),
        (JOIN, round.joins.len()),
    ];
    let parts: Vec<_> = parts.iter().filter(|(_, rows)| *rows > 0).map(|(sql, _)| *sql).collect();
    let left = if round.leaves.is_empty() { "'{}'::bigint[]" } else { "array(TABLE gone)" };
    format!("WITH {} SELECT {left}, {DURABILITY}", parts.join(", "))
}

fn read_sql(round: &Round) -> String {
    let parts = [(FRONTS, round.fronts.len()), (LOOKUPS, round.lookups.len())];
    let parts = parts.iter().filter(|(_, rows)| *rows > 0);
    parts.map(|(sql, _)| format!("SELECT {COLUMNS}, {sql}")).collect::<Vec<_>>().join(" UNION ALL ")
}

impl Connection for Session {
    async fn meta(&mut self) -> Outcome<Option<Meta>> {
        let sql = "SELECT format, mode FROM dlock_meta ORDER BY format DESC LIMIT 1";
        let rows = match self.pipeline(&[(sql, &[])]).await?.remove(0) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => return Ok(None),
            answer => self.check(answer)?,
        };
        let meta = |row: &tokio_postgres::Row| {
            Ok(Meta { format: row.try_get::<_, i32>(0)?.into(), mode: row.try_get(1)? })
        };
        self.check(rows.first().map(meta).transpose())
    }

    async fn create_tables(&mut self) -> Outcome<()> {
        let sql = self.database.schema();
        self.execute(&sql).await
    }

    async fn execute(&mut self, sql: &str) -> Outcome<()> {
        let answer = self.script(sql).await?;
        self.check(answer)
    }

    async fn start(&mut self) -> Outcome<bool> {
        let listen = format!("LISTEN \"{}\"", channel(self.member.id));
        Ok(self.is_direct && self.script(&listen).await?.is_ok())
    }

    async fn exchange(&mut self, round: &Round) -> Outcome<Seen> {
        let (client, ttl) = (self.member.id.to_be_bytes(), self.member.ttl.as_millis() as f64);
        let (client, durable, joins) = (&client[..], round.promises(), &round.joins);
        let [leaves, renewals, downgrades] =
            [&round.leaves, &round.renewals, &round.downgrades].map(|claims| sorted(claims));
        let dead: Vec<_> = round.reaps.iter().map(|key| key.0.to_be_bytes().to_vec()).collect();
        let dead_claims = numbers(round.reaps.iter().map(|key| key.1));
        let locks: Vec<_> = round.locks(u32::MAX).into_iter().map(u32::cast_signed).collect();
        let claims = numbers(joins.iter().map(|join| join.claim));
        let names: Vec<_> = joins.iter().map(|join| join.name.as_bytes()).collect();
        let modes: Vec<_> = joins.iter().map(|join| join.mode.number()).collect();
        let holders: Vec<_> = joins.iter().map(|join| join.holder.as_bytes()).collect();
        let rooms: Vec<_> = joins.iter().map(|join| join.room.map(i64::from)).collect();
        let leases = round.revocations.keys();
        let holding: Vec<_> = leases.clone().map(|(key, _)| key.0.to_be_bytes().to_vec()).collect();
        let held = numbers(leases.clone().map(|(key, _)| key.1));
        let tickets = numbers(leases.map(|(_, ticket)| *ticket));
        let at_once: Vec<_> = round.revocations.values().copied().collect();
        let write: [Parameter; _] = [
            (&client, Type::BYTEA),
            (&ttl, Type::FLOAT8),
            (&durable, Type::BOOL),
            (&leaves, Type::INT8_ARRAY),
            (&renewals, Type::INT8_ARRAY),
            (&locks, Type::INT4_ARRAY),
            (&claims, Type::INT8_ARRAY),
            (&names, Type::BYTEA_ARRAY),
            (&modes, Type::INT4_ARRAY),
            (&holders, Type::BYTEA_ARRAY),
            (&rooms, Type::INT8_ARRAY),
            (&downgrades, Type::INT8_ARRAY),
            (&holding, Type::BYTEA_ARRAY),
            (&held, Type::INT8_ARRAY),
            (&tickets, Type::INT8_ARRAY),
            (&at_once, Type::BOOL_ARRAY),
        ];
        let reap: [Parameter; _] = [(&dead, Type::BYTEA_ARRAY), (&dead_claims, Type::INT8_ARRAY)];
        let fronts: Vec<_> = round.fronts.iter().map(|name| name.as_bytes()).collect();
        let (depth, lookups) = (round.depth as i64, numbers(round.lookups.iter().copied()));
        let read: [Parameter; _] = [
            (&fronts, Type::BYTEA_ARRAY),
            (&depth, Type::INT8),
            (&client, Type::BYTEA),
            (&lookups, Type::INT8_ARRAY),
        ];
        let push =
            |((client, claim), token): &(Key, u64)| (channel(*client), format!("{claim} {token}"));
        let (channels, payloads): (Vec<_>, Vec<_>) = round.pushes.iter().map(push).unzip();
        let push: [Parameter; _] = [(&channels, Type::TEXT_ARRAY), (&payloads, Type::TEXT_ARRAY)];

        let (write_sql, read_sql) = (write_sql(round), read_sql(round));
        let (writes, reaps) = (durable || !leaves.is_empty(), !dead.is_empty());
        let insists = reaps && !round.is_sweep;
        let statements = [
            (!round.pushes.is_empty()).then_some((PUSH, &push[..])),
            writes.then_some((&*write_sql, &write[..])),
            reaps.then_some((REAP, &reap[..])),
            insists.then_some((REAP_ONE, &reap[..])),
            round.reads().then_some((&*read_sql, &read[..])),
        ];
        let statements: Vec<_> = statements.into_iter().flatten().collect();
        // A push that fails is made up for by its waiter's next look.
        let pushed = usize::from(!round.pushes.is_empty());
        let mut answers = self.pipeline(&statements).await?.into_iter().skip(pushed);
        let mut next =
            |sent: bool| if sent { answers.next() } else { None }.unwrap_or(Ok(Vec::new()));

        let mut seen = Seen::default();
        for row in self.check(next(writes))? {
            let left: Vec<i64> = self.check(row.try_get(0))?;
            seen.left.extend(left.into_iter().map(i64::cast_unsigned));
        }
        self.check(next(reaps).and(next(insists)))?;
        for row in self.check(next(round.reads()))? {
            let (columns, is_front) = self.check(columns(&row))?;
            if is_front { &mut seen.fronts } else { &mut seen.lookups }.push(Row::new(columns)?);
        }
        Ok(seen)
    }

    async fn expired(&mut self, most: usize) -> Outcome<Vec<Key>> {
        let sql =
            format!("SELECT client, claim FROM dlock_claims WHERE expires <= now() LIMIT {most}");
        let rows = self.query(&sql, &[]).await?;
        rows.iter()
            .map(|row| key(self.check(row.try_get(0))?, self.check(row.try_get(1))?))
            .collect()
    }

    fn pushes(&self) -> bool {
        true
    }

    fn has_heard(&mut self) -> Option<(ClaimId, u64)> {
        std::iter::from_fn(|| self.take_payload()).find_map(|payload| {
            let (claim, token) = payload.split_once(' ')?;
            claim.parse().ok().zip(as_token(token.parse().ok()?))
        })
    }

    async fn hear(&mut self) -> Outcome<(ClaimId, u64)> {
        loop {
            if let Some(push) = self.has_heard() {
                return Ok(push);
            }
            self.await_payload().await?;
        }
    }
}

impl RowLocks for Session {
    async fn lock(&mut self, name: &str, how: Locking, ttl: Duration) -> Outcome<Probe> {
        let (name, millis) = (name.as_bytes(), ttl.as_millis());
        let name: &[Parameter] = &[(&name, Type::BYTEA)];
        let insert = format!(
            "INSERT INTO dlock_names SELECT $1, now() + interval '{millis} ms' FROM {QUICK_COMMIT}
             ON CONFLICT DO NOTHING"
        );
        let holder = "SELECT (SELECT holder FROM dlock_claims WHERE name = $1
            ORDER BY ticket DESC LIMIT 1) FROM dlock_names WHERE name = $1";
        let limit = format!("SET LOCAL idle_in_transaction_session_timeout = {millis}");
        let lock = format!("SELECT FROM dlock_names WHERE name = $1 {}", how.clause());
        let statements: [(&str, &[Parameter]); _] = [
            (&insert, name),
            ("BEGIN ISOLATION LEVEL READ COMMITTED", &[]),
            (&limit, &[]),
            (holder, name),
            (&lock, name),
        ];
        let mut answers = self.pipeline(&statements[usize::from(!how.insert)..]).await?;
        let locked = match answers.pop().expect("each statement has an answer") {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => Ok(false),
            answer => answer.map(|rows| !rows.is_empty()),
        };
        let rows = self.check(answers.into_iter().try_fold(Vec::new(), |_, answer| answer))?;
        Ok(match (self.check(locked)?, rows.first()) {
            (true, _) => Probe::Locked,
            (false, None) => Probe::Absent,
            (false, Some(row)) => Probe::Busy(self.check(row.try_get(0))?),
        })
    }

    async fn unlock(&mut self, name: &str) -> Outcome<()> {
        let (name, delete) = (
            name.as_bytes(),
            format!(
                "WITH claims AS (DELETE FROM dlock_claims WHERE name = $1),
             names AS (DELETE FROM dlock_names WHERE name = $1) SELECT {QUICK_COMMIT}"
            ),
        );
        let answers = self.pipeline(&[(&delete, &[(&name, Type::BYTEA)]), ("COMMIT", &[])]).await?;
        answers.into_iter().try_for_each(|answer| self.check(answer).map(drop))
    }

    async fn roll_back(&mut self) -> Outcome<()> {
        self.execute("ROLLBACK").await
    }

    async fn old_names(&mut self) -> Outcome<Vec<Vec<u8>>> {
        let sql = "SELECT name FROM (SELECT name, expires FROM dlock_names
            UNION ALL SELECT name, expires FROM dlock_claims) AS both_tables
            WHERE expires < now() GROUP BY name ORDER BY random() LIMIT 64";
        let rows = self.query(sql, &[]).await?;
        self.check(rows.iter().map(|row| row.try_get(0)).collect())
    }
}
