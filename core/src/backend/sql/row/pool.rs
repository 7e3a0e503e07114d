//! Row mode's connections, and one attempt at a lock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;

use super::whole_seconds;
use crate::backend::sql::dialect::{
    Connection, Database, Fault, Join, Locking, Outcome, Probe, Round, RowLocks,
};
use crate::backend::{Blocker, Member, holder};
use crate::host::Instant;
use crate::{Error, lock};

/// How often a busy client looks for the rows of dead holders.
const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Pool<D: Database> {
    pub database: Arc<D>,
    pub member: Arc<Member>,
    pub ttl: Duration,
    pub size: usize,
    /// One for each connection that may hold a lock, or be trying to.
    pub permits: Semaphore,
    idle: Mutex<Vec<D::Connection>>,
    /// A lease's own transaction stays open, so its token is committed on this connection.
    clerk: tokio::sync::Mutex<Option<D::Connection>>,
    draws: AtomicU64,
    sweep_at: Mutex<Instant>,
}

pub(super) enum Attempt<C> {
    Held(C, u64),
    Busy(Option<Blocker>),
}

impl<D: Database> Pool<D> {
    pub fn new(database: Arc<D>, member: Arc<Member>, size: usize) -> Self {
        let (ttl, permits) = (whole_seconds(member.ttl), Semaphore::new(size));
        let ((idle, clerk, draws), sweep_at) = (Default::default(), Mutex::new(Instant(0)));
        Self { database, member, ttl, size, permits, idle, clerk, draws, sweep_at }
    }
}

impl<D: Database<Connection: RowLocks>> Pool<D> {
    /// A new link has been needed, so the connections that lie idle are suspect.
    pub fn restock(&self, connection: D::Connection) {
        *lock(&self.idle) = vec![connection];
        if let Ok(mut clerk) = self.clerk.try_lock() {
            *clerk = None;
        }
    }

    pub fn put_back(&self, connection: D::Connection) {
        let mut idle = lock(&self.idle);
        if idle.len() < self.size {
            idle.push(connection);
        }
    }

    pub async fn take(&self) -> Outcome<D::Connection> {
        let idle = lock(&self.idle).pop();
        match idle {
            Some(connection) => Ok(connection),
            None => self.connect().await,
        }
    }

    async fn connect(&self) -> Outcome<D::Connection> {
        let connecting = Arc::clone(&self.database).connect(Arc::clone(&self.member));
        connecting.await.map_err(Fault::Refused)
    }

    /// The caller has a permit. A connection that meets a fault is closed, which frees its lock.
    pub async fn attempt(&self, join: Join, quietly: bool) -> Outcome<Attempt<D::Connection>> {
        let mut connection = self.take().await?;
        if let Probe::Busy(holder) = self.lock(&mut connection, &join.name, quietly).await? {
            self.put_back(connection);
            return Ok(Attempt::Busy(holder.and_then(|holder| holder::decode(&holder))));
        }
        let token = self.draw(join).await?;
        // Had the lock been lost meanwhile, a rival could hold it with a lower token.
        connection.execute("SELECT 1").await?;
        Ok(Attempt::Held(connection, token))
    }

    async fn lock(
        &self,
        connection: &mut D::Connection,
        name: &str,
        quietly: bool,
    ) -> Outcome<Probe> {
        let mut how = Locking { insert: false, quietly };
        loop {
            let probe = match connection.lock(name, how, self.ttl).await? {
                Probe::Locked => return Ok(Probe::Locked),
                other => connection.roll_back().await.map(|()| other)?,
            };
            match probe {
                Probe::Absent => how.insert = true,
                busy => return Ok(busy),
            }
        }
    }

    /// Records the holder as a claim, whose ticket is the token.
    async fn draw(&self, mut join: Join) -> Outcome<u64> {
        let mut clerk = self.clerk.lock().await;
        let mut connection = match clerk.take() {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        // A number of its own, since an earlier attempt at the claim may have left a lower ticket.
        join.claim = self.draws.fetch_add(1, Ordering::Relaxed);
        let round = Round { lookups: vec![join.claim], joins: vec![join], ..Round::default() };
        let seen = connection.exchange(&round).await?;
        if connection.needs_rest() {
            connection.rest().await?;
        }
        *clerk = Some(connection);
        seen.lookups.first().map(|row| row.ticket).ok_or(Fault::Retry)
    }

    /// Deletes the rows of holders that died, if that is due. The caller has a permit.
    pub async fn sweep(&self, connection: &mut D::Connection) -> Outcome<()> {
        let now = self.member.host.now();
        {
            let mut due = lock(&self.sweep_at);
            if now < *due {
                return Ok(());
            }
            *due = now + SWEEP_EVERY;
        }
        for name in connection.old_names().await? {
            let name = String::from_utf8_lossy(&name);
            if let Probe::Locked = self.lock(connection, &name, true).await? {
                connection.unlock(&name).await?;
            }
        }
        Ok(())
    }

    pub fn exhausted(&self) -> String {
        format!("all {} of this client's connections hold other locks; raise pool_size", self.size)
    }

    pub fn silent(&self) -> Fault {
        Fault::Broken(Error::unavailable(format!("{} did not answer in time", self.database)))
    }
}
