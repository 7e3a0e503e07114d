//! Answers questions, outside the rounds, and keeps the watches that they ask for.
//!
//! A follower answers reads from its own copy, which may be behind. So reads go out behind a
//! quorum write, which the server applies first. `sync` would not do: it asks only the leader,
//! which may have been deposed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all, select, try_join, try_join_all};
use zookeeper_client as zk;

use super::book::Shared;
use super::errors::{is_refusal, refusal_of, unless_refused};
use super::heartbeat::quorum_write;
use super::layout;
use super::writing::token;
use crate::Error;
use crate::backend::{Answer, Ask, Event, Op, Reply};
use crate::host::within;

type Result<T> = std::result::Result<T, zk::Error>;
pub(super) type Outcome<T> = std::result::Result<T, Failure>;

pub(super) enum Failure {
    /// Fails the question if it is a refusal, and otherwise the link.
    Server(zk::Error),
    Question(Error),
}

impl From<zk::Error> for Failure {
    fn from(error: zk::Error) -> Self {
        Self::Server(error)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Cell,
    Holder,
}

/// What the operation wants watched, if anything.
pub(super) fn watched(op: &Op) -> Option<Subject> {
    match op.ask()? {
        Ask::Read { watch: true, .. } => Some(Subject::Cell),
        Ask::Inspect { watch: true, .. } => Some(Subject::Holder),
        _ => None,
    }
}

impl Shared {
    /// Answers questions that were ready together.
    pub(super) async fn serve(self: Arc<Self>, ops: Vec<Op>) -> Result<()> {
        // A revocation starts with a read, which must not miss its lease.
        let (writes, reads): (Vec<_>, Vec<_>) = ops
            .into_iter()
            .partition(|op| matches!(op.ask(), Some(Ask::Swap { .. } | Ask::Downgrade(_))));
        let writes = writes.into_iter().map(|op| async {
            let outcome = self.carry_out(&op).await;
            self.conclude(op, outcome)
        });
        try_join(self.read(reads), try_join_all(writes)).await.map(drop)
    }

    async fn read(&self, ops: Vec<Op>) -> Result<()> {
        if ops.is_empty() {
            return Ok(());
        }
        let is_timed = |op: &Op| matches!(op.ask(), Some(Ask::Read { timed: true, .. }));
        let clock =
            async { if ops.iter().any(is_timed) { self.read_clock().await } else { Ok(0) } };
        // Each sends its request when first polled, which is in this order.
        let reads = join_all(ops.iter().map(|op| self.carry_out(op)));
        let ((barrier, clock), outcomes) =
            join(join(quorum_write(&self.client), clock), reads).await;
        barrier?;
        for (op, mut outcome) in ops.into_iter().zip(outcomes) {
            if let (true, Ok(Answer::Cell { cell, .. })) = (is_timed(&op), &mut outcome) {
                match &clock {
                    Ok(now) => cell.age = Duration::from_millis(now.saturating_sub(cell.written)),
                    Err(error) => outcome = Err(error.clone().into()),
                }
            }
            self.conclude(op, outcome)?;
        }
        Ok(())
    }

    async fn carry_out(&self, op: &Op) -> Outcome<Answer> {
        let path = self.path_of(op);
        match op.ask().expect("only questions are served here") {
            Ask::Read { watch, .. } => self.read_cell(&path, *watch).await,
            Ask::Swap { stamp, data } => self.swap(&path, *stamp, data.as_deref()).await,
            Ask::Inspect { most, watch } => {
                Ok(Answer::Claims { claims: self.inspect(&path, *most).await?, watched: *watch })
            }
            Ask::List { part, cursor } => {
                self.names(&self.member.stored_name(&op.name), *part, cursor.as_deref()).await
            }
            Ask::Revoke { token, now } => {
                self.revoke(&path, *token, *now).await.map(Answer::Revoked)
            }
            Ask::Settings => Ok(Answer::Findings(self.settings().await?)),
            Ask::Downgrade(claim) => self.downgrade(*claim).await.map(|()| Answer::Done),
        }
    }

    fn conclude(&self, op: Op, outcome: Outcome<Answer>) -> Result<()> {
        let reply = match outcome {
            Ok(answer) => Reply::Answer(answer),
            Err(Failure::Question(error)) => Reply::Failed(error),
            Err(Failure::Server(error)) if is_refusal(&error) => {
                let what = match op.ask() {
                    Some(Ask::Inspect { .. }) => "a read of the queue",
                    Some(Ask::List { .. }) => "a listing",
                    Some(Ask::Revoke { .. }) => "a revocation",
                    Some(Ask::Downgrade(_)) => "a downgrade",
                    _ => "a cell",
                };
                Reply::Failed(refusal_of(what, &self.address, &self.path_of(&op), &error))
            }
            Err(Failure::Server(error)) => return Err(error),
        };
        let mut book = self.book();
        book.questions -= 1;
        book.events.push(Event::Reply(op, reply));
        Ok(())
    }

    /// The cell or the folder that a question is about.
    fn path_of(&self, op: &Op) -> String {
        let (chroot, name) = (&self.address.chroot, self.member.stored_name(&op.name));
        match op.ask() {
            Some(Ask::Read { .. } | Ask::Swap { .. }) => layout::cell(chroot, &name),
            _ => layout::folder(chroot, &name).0,
        }
    }

    /// A transaction id as a token or a version.
    pub(super) fn number(&self, zxid: i64) -> Outcome<u64> {
        token(zxid).ok_or_else(|| Failure::Question(self.ids_too_large()))
    }

    /// Reports the next change to what `op` reads. It must be polled before the read is sent.
    ///
    /// Nothing says when a caller stops listening, so after a `ttl` the watch ends as if there had
    /// been a change. Whoever still listens asks again.
    pub(super) async fn report_change(self: Arc<Self>, op: Op, subject: Subject) -> Result<()> {
        let path = self.path_of(&op);
        let node = self.client.check_and_watch_stat(&path);
        let children =
            (subject == Subject::Holder).then(|| self.client.list_and_watch_children(&path));
        let node = unless_refused(node.await)?.map(|(_, watcher)| watcher);
        let children = match children {
            Some(listing) => unless_refused(listing.await)?.map(|(_, watcher)| watcher),
            None => None,
        };
        let fired = |watcher: Option<zk::OneshotWatcher>| {
            Box::pin(async {
                match watcher {
                    Some(watcher) => drop(watcher.changed().await),
                    None => std::future::pending().await,
                }
            })
        };
        // Only an ACL leaves no watch, and then the read is refused too.
        let is_watched = node.is_some() || children.is_some();
        if is_watched {
            let change = select(fired(node), fired(children));
            within(&*self.member.host, self.client.session_timeout(), change).await;
        }
        let mut book = self.book();
        book.watches.remove(&(Arc::clone(&op.name), subject));
        book.events.extend(is_watched.then_some(Event::Changed(op.name)));
        Ok(())
    }
}
