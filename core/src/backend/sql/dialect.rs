//! What a database must supply: connections, and the SQL for a handful of requests.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::address::Tables;
use crate::backend::{ClaimId, Member, Mode, Stamp};
use crate::operator::Finding;
use crate::{Error, Result};

/// `Display` names it in messages, without secrets.
pub(super) trait Database: fmt::Display + Send + Sync + 'static {
    type Connection: Connection;

    /// The file that creates the tables, for those who must run it themselves.
    const DDL: &str;
    /// What that file holds.
    const SCHEMA: &str;

    fn tables(&self) -> &Tables;

    fn schema(&self) -> String {
        self.tables().rename(Self::SCHEMA)
    }

    /// Connects to a server that takes writes.
    fn connect(
        self: Arc<Self>,
        member: Arc<Member>,
    ) -> impl Future<Output = Result<Self::Connection>> + Send;
}

pub(super) trait Connection: CellTables + Survey {
    /// The tables' format and mode, if they have been made.
    fn meta(&mut self) -> impl Work<Option<Meta>>;

    fn create_tables(&mut self) -> impl Work<()>;

    /// Runs statements that have no parameters.
    fn execute(&mut self, sql: &str) -> impl Work<()>;

    /// Gets ready for table mode. True if grants can be pushed to this connection.
    fn start(&mut self) -> impl Work<bool>;

    /// Commits the round's writes, and then makes its reads. All of it is sent at once, and no
    /// lock is held while the server waits for this client.
    fn exchange(&mut self, round: &Round) -> impl Work<Seen>;

    /// Up to `most` claims that are past their expiry.
    fn expired(&mut self, most: usize) -> impl Work<Vec<Key>>;

    /// Whether `rest` must be called before the connection has been idle for a `ttl`.
    fn needs_rest(&self) -> bool {
        false
    }

    fn rest(&mut self) -> impl Work<()> {
        std::future::ready(Ok(()))
    }

    /// Whether rounds can carry pushes.
    fn pushes(&self) -> bool {
        false
    }

    /// A push that came during an earlier request.
    fn has_heard(&mut self) -> Option<(ClaimId, u64)> {
        None
    }

    /// Waits for a pushed claim and its token, or for the connection to break. Cancel-safe.
    fn hear(&mut self) -> impl Work<(ClaimId, u64)> {
        std::future::pending()
    }
}

/// Cells, and their buckets' counters of deletions. Rows come in any order, each with the place of
/// its swap or name in the request.
pub(super) trait CellTables: Send + 'static {
    /// Whether swaps may have been committed although they end in `Retry` or `Refused`.
    const MAY_COMMIT_AND_FAIL: bool = true;

    /// Locks the buckets, and then durably makes those swaps whose stamps match. No two are of one
    /// cell. All is sent at once, and no lock is held while the server waits for this client.
    fn swap_cells(&mut self, swaps: &[Swap<'_>]) -> impl Work<Vec<Landed>>;

    /// Reads each cell in one snapshot with its counter. Data of over `most` bytes is left out.
    fn read_cells(&mut self, names: &[Arc<str>], most: usize) -> impl Work<Vec<Found>>;
}

/// Reads of the database as a whole. None takes a privilege beyond those on the tables.
pub(super) trait Survey: Send + 'static {
    /// Words that name a table that is not there, if there is one. The meta table is not looked for.
    fn missing_table(&mut self) -> impl Work<Option<String>>;

    /// The first `most` names from `from` and below `until`, in order and read by the index. Each
    /// comes with whether any of its claims has time left.
    fn names(&mut self, from: &[u8], until: &[u8], most: usize) -> impl Work<Vec<(Vec<u8>, bool)>>;

    fn settings(&mut self) -> impl Work<Vec<Finding>>;
}

pub(super) struct Swap<'a> {
    pub name: &'a str,
    pub stamp: Stamp,
    /// `None` deletes the cell, and matches only one that is there.
    pub data: Option<&'a [u8]>,
}

/// A swap that was made: place, version or 0, counter of deletions, milliseconds since 1970.
pub(super) type Landed = (i64, i64, i64, i64);

/// A cell, present or not: the columns of [`Landed`], then its age in microseconds, size and data.
pub(super) type Found = (i64, i64, i64, i64, i64, i64, Vec<u8>);

/// What row mode needs besides.
pub(super) trait RowLocks: Connection {
    /// Starts a transaction that the server ends after `ttl` of silence, and tries to lock the
    /// name's row without waiting. With `insert`, the row is first created and committed.
    fn lock(&mut self, name: &str, how: Locking, ttl: Duration) -> impl Work<Probe>;

    /// Deletes the locked name's rows, and commits.
    fn unlock(&mut self, name: &str) -> impl Work<()>;

    fn roll_back(&mut self) -> impl Work<()>;

    /// Some names whose rows are older than a `ttl`, and so may have been left behind.
    fn old_names(&mut self) -> impl Work<Vec<Vec<u8>>>;
}

pub(super) trait Work<T>: Future<Output = Outcome<T>> + Send {}

impl<T, F: Future<Output = Outcome<T>> + Send> Work<T> for F {}

pub(super) type Outcome<T> = std::result::Result<T, Fault>;

pub(super) enum Fault {
    /// A deadlock, a serialization failure or a busy file.
    Retry,
    /// The connection is of no more use, and the outcome is unknown.
    Broken(Error),
    /// The request failed, and the connection is still good.
    Refused(Error),
}

pub(super) struct Meta {
    pub format: i64,
    pub mode: Option<String>,
}

/// A claim among all clients: its member's id and its own.
pub(super) type Key = (u128, ClaimId);

#[derive(Default)]
pub(super) struct Round {
    pub leaves: Vec<ClaimId>,
    /// A claim that has been revoked keeps its expiry, here and in a join.
    pub renewals: Vec<ClaimId>,
    /// Leases to make shared, if they are exclusive. None is among the leaves or renewals.
    pub downgrades: Vec<ClaimId>,
    /// Each name is locked, and then its claims draw their tickets, in this order. A claim that
    /// already exists is renewed.
    pub joins: Vec<Join>,
    /// Leases to mark as revoked, by key and ticket, each with whether it is also to expire at once.
    /// The round writes their rows in no other way.
    pub revocations: BTreeMap<(Key, u64), bool>,
    /// Claims to delete, if they are still past their expiry.
    pub reaps: Vec<Key>,
    /// Nobody here is known to wait behind them, so one that is locked may be left.
    pub is_sweep: bool,
    /// Other clients' claims that are granted, with their tokens.
    pub pushes: Vec<(Key, u64)>,
    /// Names of which to read at least the first `depth` claims.
    pub fronts: Vec<Arc<str>>,
    pub depth: usize,
    /// Own claims to read, wherever they stand.
    pub lookups: Vec<ClaimId>,
}

impl Round {
    pub fn writes(&self) -> bool {
        self.promises() || !self.leaves.is_empty() || !self.reaps.is_empty()
    }

    /// Whether the writes must survive a crash. A deletion that is lost only delays others.
    pub fn promises(&self) -> bool {
        self.joins.len() + self.renewals.len() + self.downgrades.len() + self.revocations.len() > 0
    }

    pub fn reads(&self) -> bool {
        !self.fronts.is_empty() || !self.lookups.is_empty()
    }

    /// The numbers under which the joins' names are locked, in the order that avoids deadlock.
    pub fn locks(&self, mask: u32) -> Vec<u32> {
        let mut locks: Vec<_> = self.joins.iter().map(|join| join.hash() & mask).collect();
        locks.sort_unstable();
        locks.dedup();
        locks
    }
}

pub(super) struct Join {
    pub claim: ClaimId,
    /// With the client's prefix, as are all names here.
    pub name: Arc<str>,
    pub mode: Mode,
    pub holder: String,
    /// Leave the claim out if the name has this many. It spares a hopeless try its row.
    pub room: Option<u32>,
}

impl Join {
    fn hash(&self) -> u32 {
        crate::crc32(self.name.as_bytes())
    }
}

#[derive(Default)]
pub(super) struct Seen {
    /// The leaves that found their claim.
    pub left: Vec<ClaimId>,
    /// In any order.
    pub fronts: Vec<Row>,
    pub lookups: Vec<Row>,
}

pub(super) struct Row {
    pub name: Vec<u8>,
    pub key: Key,
    /// The claim's place in its queue, and its token.
    pub ticket: u64,
    pub mode: Mode,
    /// Until its expiry, on the database's clock; zero once that has passed.
    pub remaining: Duration,
    pub holder: Vec<u8>,
    pub age: Duration,
    pub revoked: bool,
}

/// A row as every dialect selects it: name, client, claim, ticket, mode, microseconds left, holder,
/// age in microseconds, revoked.
pub(super) type Columns = (Vec<u8>, Vec<u8>, i64, i64, i32, i64, Vec<u8>, i64, bool);

impl Row {
    pub fn new(columns: Columns) -> Outcome<Self> {
        let (name, client, claim, ticket, mode, left, holder, age, revoked) = columns;
        if !(1..1 << 53).contains(&ticket) {
            return Err(garbled(format!("the ticket {ticket} is not from 1 to 2^53")));
        }
        let (key, mode) = (key(&client, claim)?, Mode::from_number(mode));
        let [remaining, age] = [left, age].map(|it| Duration::from_micros(it.max(0) as u64));
        Ok(Self { name, key, ticket: ticket as u64, mode, remaining, holder, age, revoked })
    }
}

pub(super) fn key(client: &[u8], claim: i64) -> Outcome<Key> {
    let client = client.try_into().map_err(|_| garbled("a client's id is not 16 bytes"))?;
    Ok((u128::from_be_bytes(client), claim as ClaimId))
}

pub(super) fn garbled(cause: impl fmt::Display) -> Fault {
    Fault::Refused(Error::invalid(format!("the lock tables are not as dlock made them: {cause}")))
}

#[derive(Clone, Copy)]
pub(super) struct Locking {
    pub insert: bool,
    /// `SKIP LOCKED` in place of `NOWAIT`, whose errors would fill the server's log.
    pub quietly: bool,
}

impl Locking {
    pub fn clause(self) -> &'static str {
        if self.quietly { "FOR UPDATE SKIP LOCKED" } else { "FOR UPDATE NOWAIT" }
    }
}

pub(super) enum Probe {
    Locked,
    /// The name has no row.
    Absent,
    /// With the `holder` of the name's newest claim.
    Busy(Option<Vec<u8>>),
}
