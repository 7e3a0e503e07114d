//! Sorts operations into rounds, and runs the link's tasks on whichever thread polls it.
//!
//! A name is in one round at a time. That keeps its operations in order through any retry.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::abortable;
use futures_util::stream::{FuturesUnordered, StreamExt};
use zookeeper_client as zk;

use super::asking::watched;
use super::book::{Chore, Shared, Standing};
use super::connection::Connection;
use super::errors::lost;
use super::heartbeat::Beat;
use crate::Result;
use crate::backend::{Event, Link, Mode, Op, Reply, Verb, with_progress};
use crate::host::BoxFuture;

/// With the longest names, a `multi` of this many stays under half the server's limit of 1 MiB.
const BATCH: usize = 64;
/// While this many rounds are in flight, operations gather for the next.
const WINDOW: usize = 3;
/// Claims and beats share the connection with at most this many questions: 2 MiB of full cells.
const QUESTIONS: usize = 32;

pub(super) struct ZooKeeperLink {
    connection: Connection,
    shared: Arc<Shared>,
    /// Each round yields its names when it ends. Other tasks yield none.
    tasks: FuturesUnordered<BoxFuture<Result<Vec<Arc<str>>>>>,
    rounds: usize,
    /// The operations that wait, for each name that is ready or in a round.
    backlog: HashMap<Arc<str>, VecDeque<Op>>,
    ready: VecDeque<Arc<str>>,
    questions: VecDeque<Op>,
}

impl ZooKeeperLink {
    pub fn new(connection: Connection, shared: Arc<Shared>, opening: Beat) -> Self {
        let heartbeat = Arc::clone(&shared).heartbeat(opening);
        let tasks = FuturesUnordered::<BoxFuture<_>>::new();
        tasks.push(Box::pin(async { heartbeat.await.map(|()| Vec::new()) }));
        Self {
            connection,
            shared,
            tasks,
            rounds: 0,
            backlog: HashMap::new(),
            ready: VecDeque::new(),
            questions: VecDeque::new(),
        }
    }

    fn spawn<F>(&mut self, names: Vec<Arc<str>>, task: impl FnOnce(Arc<Shared>) -> F)
    where
        F: Future<Output = std::result::Result<(), zk::Error>> + Send + 'static,
    {
        let (address, task) = (Arc::clone(&self.shared.address), task(Arc::clone(&self.shared)));
        self.tasks.push(Box::pin(async move {
            task.await.map(|()| names).map_err(|cause| lost(&address, cause))
        }));
    }

    /// Takes, of each ready name, the operations up to its first join, and any like joins of
    /// readers or permits that follow it.
    fn start_round(&mut self) {
        let (mut ops, mut crowds, mut names) = (Vec::new(), Vec::new(), Vec::new());
        while ops.len() < BATCH
            && let Some(name) = self.ready.pop_front()
        {
            let waiting = self.backlog.get_mut(&name).expect("a ready name has a backlog");
            let first = ops.len();
            while ops.len() < BATCH
                && let Some(next) = waiting.front()
                && !ops[first..]
                    .iter()
                    .any(|op: &Op| op.claim == next.claim || matches!(op.verb, Verb::Join { .. }))
            {
                ops.extend(waiting.pop_front());
            }
            let mode = |op: &Op| match op.verb {
                Verb::Join { mode, .. } if mode != Mode::Exclusive => Some(mode),
                _ => None,
            };
            if let Some(shared) = ops[first..].last().and_then(mode) {
                let mut claims: Vec<_> = ops[first..].iter().map(|op| op.claim).collect();
                let is_alike = |op: &&Op| {
                    let is_new = !claims.contains(&op.claim);
                    claims.push(op.claim);
                    is_new && mode(op) == Some(shared)
                };
                let alike = waiting
                    .iter()
                    .take(BATCH.saturating_sub(crowds.len()))
                    .take_while(is_alike)
                    .count();
                if alike > 0 {
                    crowds.extend(ops.pop().into_iter().chain(waiting.drain(..alike)));
                }
            }
            names.push(name);
        }
        self.rounds += 1;
        self.spawn(names, |shared| {
            with_progress(Arc::clone(&shared).round(ops, crowds), move || {
                shared.book().events.push(Event::Progress)
            })
        });
    }

    fn end_round(&mut self, names: Vec<Arc<str>>) {
        self.rounds -= usize::from(!names.is_empty());
        for name in names {
            if self.backlog[&name].is_empty() {
                self.backlog.remove(&name);
            } else {
                self.ready.push_back(name);
            }
        }
    }

    /// Starts the questions that there is room for. False if there are none.
    fn start_questions(&mut self) -> bool {
        if self.questions.is_empty() {
            return false;
        }
        let count = self.questions.len().min(QUESTIONS - self.shared.book().questions);
        if count == 0 {
            return false;
        }
        self.shared.book().questions += count;
        let ops: Vec<_> = self.questions.drain(..count).collect();
        // Tasks are first polled in the order of their spawning, so watches precede their reads.
        for op in &ops {
            if let Some(subject) = watched(op)
                && self.shared.book().watches.insert((Arc::clone(&op.name), subject))
            {
                self.spawn(Vec::new(), |shared| shared.report_change(op.clone(), subject));
            }
        }
        self.spawn(Vec::new(), |shared| {
            with_progress(Arc::clone(&shared).serve(ops), move || {
                shared.book().events.push(Event::Progress)
            })
        });
        true
    }

    fn start_chore(&mut self, chore: Chore) {
        match chore {
            Chore::Wait(claim, name, obstacle) => {
                let (wait, handle) =
                    abortable(Arc::clone(&self.shared).wait(Arc::clone(&claim), name, obstacle));
                let Some(earlier) =
                    self.shared.book().entry(&claim).map(|entry| entry.wait.replace(handle))
                else {
                    return;
                };
                earlier.inspect(|wait| wait.abort());
                self.spawn(Vec::new(), |_| async { wait.await.unwrap_or(Ok(())) });
            }
            Chore::Nudge(claim) => self.spawn(Vec::new(), |shared| shared.nudge(claim)),
            Chore::Watch(claims) => self.spawn(Vec::new(), |shared| shared.watch_leases(claims)),
            Chore::Heed(claim, watcher) => {
                self.spawn(Vec::new(), |shared| shared.heed(claim, watcher))
            }
            Chore::Discard(claim) => self.spawn(Vec::new(), |shared| async move {
                match shared.delete(&claim).await? {
                    Ok(_) => shared.tidy(Arc::clone(&claim.folder)).await,
                    Err(_) => Ok(()),
                }
            }),
            Chore::Tidy(folder) => self.spawn(Vec::new(), |shared| shared.tidy(folder)),
        }
    }

    /// Runs the tasks until none can go on.
    fn run(&mut self, cx: &mut Context<'_>) -> Result<()> {
        loop {
            while let Poll::Ready(Some(names)) = self.tasks.poll_next_unpin(cx) {
                self.end_round(names?);
            }
            let chores = std::mem::take(&mut self.shared.book().chores);
            let starts = self.rounds < WINDOW && !self.ready.is_empty();
            if starts {
                self.start_round();
            }
            if !self.start_questions() && !starts && chores.is_empty() {
                return Ok(());
            }
            chores.into_iter().for_each(|chore| self.start_chore(chore));
        }
    }
}

impl Link for ZooKeeperLink {
    /// Renewals need no round, and must not wait behind those that do.
    fn room(&self) -> usize {
        4 * BATCH
    }

    fn ttl(&self) -> Option<Duration> {
        Some(self.shared.client.session_timeout())
    }

    fn send(&mut self, batch: Vec<Op>) {
        let mut book = self.shared.book();
        for op in batch {
            if op.ask().is_some() {
                self.questions.push_back(op);
                continue;
            }
            let standing = book.claims.get_mut(&op.claim).map(|entry| {
                if entry.standing != Standing::Gone {
                    entry.heard = op.sent;
                }
                entry.standing
            });
            let known = standing.map_or(Some(Reply::Gone), |standing| standing.reply());
            if let (Verb::Renew, Some(reply)) = (&op.verb, known) {
                book.reply(op, reply);
                continue;
            }
            let waiting = self.backlog.entry(Arc::clone(&op.name)).or_insert_with_key(|name| {
                self.ready.push_back(Arc::clone(name));
                VecDeque::new()
            });
            // A departure passes other claims' joins, or a crowd of them would starve the holder.
            let earlier = || waiting.iter().position(|other| other.claim == op.claim);
            match matches!(op.verb, Verb::Leave).then(earlier) {
                None => waiting.push_back(op),
                Some(earlier) => {
                    let overtaken = earlier.and_then(|at| waiting.remove(at));
                    overtaken.into_iter().for_each(|op| book.reply(op, Reply::Gone));
                    waiting.push_front(op);
                }
            }
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        self.connection.poll(cx).map_err(|cause| lost(&self.shared.address, cause))?;
        self.run(cx)?;
        // Again, so that new requests go out before the caller returns to its work.
        self.connection.poll(cx).map_err(|cause| lost(&self.shared.address, cause))?;
        events.append(&mut self.shared.book().events);
        Ok(())
    }
}
