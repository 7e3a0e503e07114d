//! One claim's task: it waits for the lock, and then keeps it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::{SemaphorePermit, mpsc};
use tokio::time::{sleep, timeout};

use super::pool::{Attempt, Pool};
use super::{Asked, Name};
use crate::backend::sql::dialect::{Connection, Database, Fault, Join, Outcome, RowLocks};
use crate::backend::sql::link::Reporter;
use crate::backend::{Blocker, Event, Mode, Op, Reply, Verb, holder};
use crate::engine::Timing;
use crate::{Error, lock};

type Inbox = mpsc::UnboundedReceiver<Asked>;

pub(super) async fn run<D>(pool: &Pool<D>, name: &Name, join: Asked, inbox: &mut Inbox)
where
    D: Database<Connection: RowLocks>,
{
    let (op, link) = (join.op.clone(), join.link.clone());
    let waits = matches!(op.verb, Verb::Join { wait: true, .. });
    let mut claim = Claim { pool, name, inbox, op, link: link.clone(), unanswered: Some(join) };
    let obtaining = async {
        if !waits {
            return Some((None, claim.ask_once().await?));
        }
        let turn = claim.queued(name.turn.lock()).await?;
        Some((Some(turn), claim.wait().await?))
    };
    let Some((turn, (permit, connection, token))) = link.while_open(obtaining).await.flatten()
    else {
        return;
    };
    let Some(mut connection) = claim.keep(connection, token).await else { return };
    drop(turn);
    if pool.tidy(&mut connection).await {
        pool.put_back(connection);
    }
    drop(permit);
}

struct Claim<'a, D: Database> {
    pool: &'a Pool<D>,
    name: &'a Name,
    inbox: &'a mut Inbox,
    /// The join.
    op: Op,
    link: Reporter,
    /// The join again, until it has had its reply.
    unanswered: Option<Asked>,
}

type Held<'a, C> = (SemaphorePermit<'a>, C, u64);

impl<'a, D: Database<Connection: RowLocks>> Claim<'a, D> {
    async fn ask_once(&mut self) -> Option<Held<'a, D::Connection>> {
        let pool = self.pool;
        let mut leaving = self.name.leaving.subscribe();
        tokio::select! {
            biased;
            // Only its own leave can follow a try, and that would be waited for too.
            Some(leave) = self.inbox.recv() => {
                self.unanswered.take()?.reply(Reply::Gone);
                leave.reply(Reply::Left);
                return None;
            }
            _ = leaving.wait_for(|count| *count == 0) => {}
        }
        let reply = match timeout(pool.ttl / 10, pool.permits.acquire()).await {
            Ok(permit) => match self.attempt(false).await? {
                Attempt::Held(connection, token) => return Some((permit.ok()?, connection, token)),
                Attempt::Busy(_) => Reply::Busy(self.blocker()),
            },
            Err(_) => Reply::Failed(Error::unavailable(pool.exhausted())),
        };
        self.unanswered.take()?.reply(reply);
        None
    }

    /// Asks again and again, and holds no connection in between.
    async fn wait(&mut self) -> Option<Held<'a, D::Connection>> {
        let (pool, host) = (self.pool, &self.pool.member.host);
        loop {
            if pool.permits.available_permits() == 0 {
                *lock(&self.name.holder) = Some(Blocker::Foreign(pool.exhausted()));
            }
            let permit = self.queued(pool.permits.acquire()).await?.ok()?;
            if let Attempt::Held(connection, token) = self.attempt(true).await? {
                return Some((permit, connection, token));
            }
            drop(permit);
            self.queued(sleep(Timing::poll(host.now().since(self.op.sent)))).await?;
        }
    }

    /// Answers as a waiter until `event` comes. `None` if the claim leaves first.
    ///
    /// Nothing is answered during an attempt, so no promise is later than the lock's last use.
    async fn queued<T>(&mut self, event: impl Future<Output = T>) -> Option<T> {
        let mut event = pin!(tokio::task::unconstrained(event));
        loop {
            let asked = tokio::select! {
                biased;
                asked = self.inbox.recv() => asked?,
                output = &mut event => return Some(output),
                () = std::future::ready(()), if self.unanswered.is_some() => self.unanswered.take()?,
            };
            if let Verb::Leave = asked.op.verb {
                self.unanswered.take().into_iter().for_each(|join| join.reply(Reply::Gone));
                asked.reply(Reply::Busy(self.blocker()));
                return None;
            }
            asked.reply(Reply::Queued { recheck: Duration::MAX, poll: false });
        }
    }

    /// `None` after a fault, which has been reported.
    async fn attempt(&mut self, waits: bool) -> Option<Attempt<D::Connection>> {
        let Verb::Join { label, .. } = &self.op.verb else { return None };
        let (pool, holder) =
            (self.pool, holder::encode(&self.pool.member.identity, label.as_deref()));
        let attempts = async {
            loop {
                let (name, holder) = (Arc::clone(&self.name.stored), holder.clone());
                let join = Join { claim: 0, name, mode: Mode::Exclusive, holder, room: None };
                match pool.attempt(join, waits).await {
                    Err(Fault::Retry) => sleep(Duration::from_millis(1)).await,
                    outcome => return outcome,
                }
            }
        };
        match (pool.in_time(self.link.watching(attempts)).await, self.unanswered.take()) {
            (Ok(attempt), join) => {
                self.unanswered = join;
                *lock(&self.name.holder) = match &attempt {
                    Attempt::Held(..) => holder::decode(holder.as_bytes()),
                    Attempt::Busy(blocker) => blocker.clone(),
                };
                return Some(attempt);
            }
            (Err(Fault::Refused(error)), Some(join)) if !(waits && error.is_transient()) => {
                join.reply(Reply::Failed(error));
            }
            (Err(Fault::Refused(cause) | Fault::Broken(cause)), _) => self.link.broken(cause),
            (Err(Fault::Retry), _) => unreachable!("it has been retried"),
        }
        None
    }

    fn blocker(&self) -> Blocker {
        let unknown = || Blocker::Foreign("held by another transaction".into());
        lock(&self.name.holder).clone().unwrap_or_else(unknown)
    }

    /// Serves the lease. Returns its connection if that ends outside a transaction.
    async fn keep(mut self, mut connection: D::Connection, token: u64) -> Option<D::Connection> {
        let (pool, claim, name) = (self.pool, self.op.claim, self.op.name);
        match self.unanswered {
            Some(join) => join.reply(Reply::Granted(token)),
            None => self.link.event(Event::Granted { claim, name, token }),
        }
        loop {
            let asked = tokio::select! {
                biased;
                asked = timeout(pool.ttl, self.inbox.recv()) => asked.ok()??,
                Err(_) = connection.hear() => {
                    self.link.event(Event::Renewable);
                    return None;
                }
            };
            self.link = asked.link.clone();
            if let Verb::Leave = asked.op.verb {
                let unlocking = pool.in_time(connection.unlock(&self.name.stored));
                let outcome = self.link.while_open(unlocking).await?;
                // Only a broken connection can have lost the lock before this.
                let broken = matches!(outcome, Err(Fault::Broken(_)));
                let clean = outcome.is_ok()
                    || (!broken && pool.in_time(connection.roll_back()).await.is_ok());
                asked.reply(if broken { Reply::Gone } else { Reply::Left });
                return clean.then_some(connection);
            }
            let alive =
                matches!(timeout(pool.ttl, connection.execute("SELECT 1")).await, Ok(Ok(())));
            asked.reply(if alive { Reply::Granted(token) } else { Reply::Gone });
            if !alive {
                return None;
            }
        }
    }
}

impl<D: Database<Connection: RowLocks>> Pool<D> {
    /// The engine notices a silent link, but not one silent connection among several.
    pub async fn in_time<T>(&self, work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
        let (mut work, mut silence) = (pin!(work), pin!(sleep(self.ttl / 2)));
        poll_fn(|cx| match work.as_mut().poll(cx) {
            Poll::Pending if silence.is_elapsed() => Poll::Ready(Err(self.silent())),
            Poll::Pending => {
                silence.set(sleep(self.ttl / 2));
                silence.as_mut().poll(cx).map(|()| Err(self.silent()))
            }
            ready => ready,
        })
        .await
    }

    async fn tidy(&self, connection: &mut D::Connection) -> bool {
        self.in_time(self.sweep(connection)).await.is_ok()
    }
}
