//! Row mode: a lease is an open transaction that has locked its name's row.
//!
//! Each claim has a task. A lease's task and connection outlive any link, so that a short silence
//! does not cost the lock. A waiter's task ends with its link, and the engine queues it again.

mod cells;
mod claim;
mod pool;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, watch};

use self::pool::Pool;
use super::cells::is_for_cell;
use super::dialect::{Database, Fault, RowLocks};
use super::link::{self, Reporter, SqlLink};
use super::schema;
use super::survey::{self, is_survey};
use crate::backend::{Blocker, ClaimId, Lacks, Link, Member, Mode, Op, Reply, Store, Verb};
use crate::host::BoxFuture;
use crate::{Error, Result, lock};

pub(super) const MODE: &str = "row";

pub(super) struct RowMode<D: Database> {
    database: Arc<D>,
    size: usize,
    claims: OnceLock<Arc<Claims<D>>>,
}

impl<D: Database> RowMode<D> {
    pub fn new(database: Arc<D>, size: usize) -> Self {
        Self { database, size, claims: OnceLock::new() }
    }
}

impl<D: Database> fmt::Display for RowMode<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.fmt(f)
    }
}

impl<D: Database<Connection: RowLocks>> Store for RowMode<D> {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let claims = Arc::clone(self.claims.get_or_init(|| {
            let pool = Pool::new(Arc::clone(&self.database), Arc::clone(&member), self.size);
            Arc::new(Claims { pool, tasks: Mutex::default(), names: Mutex::default() })
        }));
        link::open(&member, async move {
            let pool = &claims.pool;
            pool.restock(schema::open(&pool.database, &pool.member, MODE).await?);
            let mut cells = None;
            Ok(SqlLink::new(pool.ttl, move |op, link| {
                if is_for_cell(&op) {
                    drop(cells.get_or_insert_with(|| claims.serve_cells(link)).send(op));
                } else if is_survey(&op) {
                    claims.survey(op, link);
                } else {
                    claims.dispatch(op, link);
                }
            }))
        })
    }

    fn most_leases(&self) -> Option<usize> {
        Some(self.size)
    }

    fn schema(&self) -> Option<String> {
        Some(self.database.schema())
    }

    fn lacks(&self) -> Lacks {
        Lacks {
            cells: None,
            queues: Some("mode=row has no queue to read, and a holder's row outlives its lock"),
            order: Some("mode=row has no queue"),
            warning: Some(
                "mode=row frees a lock when its connection breaks, perhaps before its holder is told",
            ),
            downgrade: Some("mode=row has no read locks, and so no downgrade"),
        }
    }

    fn fresh(&self) -> Option<Arc<dyn Store>> {
        Some(Arc::new(Self::new(Arc::clone(&self.database), self.size)))
    }
}

struct Claims<D: Database> {
    pool: Pool<D>,
    tasks: Mutex<FxHashMap<ClaimId, Task>>,
    names: Mutex<HashMap<Arc<str>, Weak<Name>>>,
}

type Task = (mpsc::UnboundedSender<Asked>, Arc<Name>);

/// What this client's claims on one name share.
struct Name {
    stored: Arc<str>,
    /// Only one waiter asks the database, and the next starts when that one has let go.
    turn: tokio::sync::Mutex<()>,
    holder: Mutex<Option<Blocker>>,
    /// How many leaves are under way. A try that was made after them must not see their locks.
    leaving: watch::Sender<usize>,
}

/// An operation, and the link that awaits its reply.
struct Asked {
    op: Op,
    link: Reporter,
    _leaving: Option<Leaving>,
}

impl Asked {
    fn reply(self, reply: Reply) {
        self.link.reply(self.op, reply);
    }
}

struct Leaving(watch::Sender<usize>);

impl Drop for Leaving {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl<D: Database<Connection: RowLocks>> Claims<D> {
    fn serve_cells(self: &Arc<Self>, link: &Reporter) -> mpsc::UnboundedSender<Op> {
        let (claims, reporter) = (Arc::clone(self), link.clone());
        let (sender, inbox) = mpsc::unbounded_channel();
        link.spawn(&self.pool.member, async move {
            reporter.while_open(cells::run(&claims.pool, &reporter, inbox)).await;
        });
        sender
    }

    fn survey(self: &Arc<Self>, op: Op, link: &Reporter) {
        let (claims, reporter) = (Arc::clone(self), link.clone());
        link.spawn(&self.pool.member, async move {
            let pool = &claims.pool;
            let answering = async {
                let mut connection = pool.take().await?;
                loop {
                    match survey::answer(&mut connection, &pool.member, &op).await {
                        Err(Fault::Retry) => schema::pause(&pool.member).await,
                        outcome => return outcome.inspect(|_| pool.put_back(connection)),
                    }
                }
            };
            match reporter.while_open(pool.in_time(reporter.watching(answering))).await {
                Some(Ok(answer)) => reporter.reply(op, Reply::Answer(answer)),
                Some(Err(Fault::Refused(error))) => reporter.reply(op, Reply::Failed(error)),
                Some(Err(Fault::Broken(cause))) => reporter.broken(cause),
                Some(Err(Fault::Retry)) => unreachable!("it has been retried"),
                None => {}
            }
        });
    }

    fn dispatch(self: &Arc<Self>, op: Op, link: &Reporter) {
        let mut tasks = lock(&self.tasks);
        if let Some((task, name)) = tasks.get(&op.claim) {
            let _leaving = matches!(op.verb, Verb::Leave).then(|| {
                name.leaving.send_modify(|count| *count += 1);
                Leaving(name.leaving.clone())
            });
            return drop(task.send(Asked { op, link: link.clone(), _leaving }));
        }
        match op.verb {
            Verb::Join { mode: Mode::Exclusive, .. } => {}
            Verb::Join { .. } => {
                let error = Error::unsupported("mode=row has no read locks or semaphores");
                return link.reply(op, Reply::Failed(error));
            }
            Verb::Ask(_) => unreachable!("cells and surveys have tasks, and the rest is lacking"),
            Verb::Renew | Verb::Leave => return link.reply(op, Reply::Gone),
        }
        let (id, name, (task, mut inbox)) =
            (op.claim, self.name(&op.name), mpsc::unbounded_channel());
        tasks.insert(id, (task, Arc::clone(&name)));
        let (claims, join) = (Arc::clone(self), Asked { op, link: link.clone(), _leaving: None });
        link.spawn(&self.pool.member, async move {
            claim::run(&claims.pool, &name, join, &mut inbox).await;
            claims.forget(id, name);
            while let Ok(asked) = inbox.try_recv() {
                claims.dispatch(asked.op, &asked.link);
            }
        });
    }

    fn name(&self, name: &Arc<str>) -> Arc<Name> {
        let (stored, mut names) = (self.pool.member.stored_name(name), lock(&self.names));
        names.get(&stored).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (turn, holder, leaving) = Default::default();
            let name = Arc::new(Name { stored: Arc::clone(&stored), turn, holder, leaving });
            names.insert(stored, Arc::downgrade(&name));
            name
        })
    }

    fn forget(&self, claim: ClaimId, name: Arc<Name>) {
        lock(&self.tasks).remove(&claim);
        let mut names = lock(&self.names);
        if let Some(name) = Arc::into_inner(name) {
            names.remove(&name.stored);
        }
    }
}

/// MySQL's idle timeout is in whole seconds.
fn whole_seconds(ttl: Duration) -> Duration {
    Duration::from_secs(ttl.as_secs())
}
