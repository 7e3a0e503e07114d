//! Table mode: a claim is a row with a ticket and an expiry.
//!
//! A name's tickets are drawn and committed one after another, and a claim counts until its row is
//! deleted. So the claims ahead of one can only become fewer, and any read that shows it admitted
//! is final: a grant needs no write, and the ticket is the token.
//!
//! A promise rests on an expiry that was read after its commit, and a revocation only stops that
//! expiry from rising. So whichever of a renewal and a revocation writes first, the row outlasts
//! every promise. Only `now` lowers an expiry.

mod batch;
mod book;
mod front;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use self::batch::Batch;
use self::book::Book;
use super::cells::{Cells, is_for_cell};
use super::dialect::{Connection, Database, Fault, Key, Outcome};
use super::link::{self, Reporter, SqlLink};
use super::schema;
use super::survey::{self, is_survey};
use crate::Result;
use crate::backend::{Link, Member, Op, Reply, Store};
use crate::host::{BoxFuture, Instant};

pub(super) const MODE: &str = "table";
/// How often a busy client looks for the rows of dead ones, and how many it takes at once.
const SWEEP_EVERY: Duration = Duration::from_secs(30);
const SWEEP_PAGE: usize = 256;

pub(super) struct TableMode<D>(pub Arc<D>);

impl<D: Database> fmt::Display for TableMode<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<D: Database> Store for TableMode<D> {
    fn connect(&self, member: Arc<Member>) -> BoxFuture<Result<Box<dyn Link>>> {
        let (database, owner) = (Arc::clone(&self.0), Arc::clone(&member));
        link::open(&owner, async move {
            let mut connection = schema::open(&database, &member, MODE).await?;
            let hears = loop {
                match connection.start().await {
                    Ok(hears) => break hears,
                    Err(Fault::Retry) => schema::pause(&member).await,
                    Err(Fault::Broken(error) | Fault::Refused(error)) => return Err(error),
                }
            };
            let (sender, ops) = mpsc::unbounded_channel();
            let link = SqlLink::new(member.ttl, move |op, _| drop(sender.send(op)));
            let (reporter, book) = (link.reporter.clone(), Book::new(Arc::clone(&member), hears));
            let cells = Cells::new(Arc::clone(&member), reporter.clone());
            let surveys = VecDeque::new();
            let mut worker =
                Worker { connection, book, cells, surveys, reporter: reporter.clone(), ops };
            link.reporter.spawn(&member, async move {
                if let Some(Err(cause)) = reporter.while_open(worker.run()).await {
                    reporter.broken(cause);
                }
            });
            Ok(link)
        })
    }

    fn schema(&self) -> Option<String> {
        Some(self.0.schema())
    }
}

/// Serves one batch at a time, so whatever arrives meanwhile shares the next transaction.
/// Claims, cells and surveys take turns, claims first.
struct Worker<C> {
    connection: C,
    book: Book,
    cells: Cells,
    surveys: VecDeque<Op>,
    reporter: Reporter,
    ops: mpsc::UnboundedReceiver<Op>,
}

impl<C: Connection> Worker<C> {
    async fn run(&mut self) -> Result<()> {
        let host = Arc::clone(&self.book.member.host);
        let (mut backlog, mut sweep_at) = (VecDeque::new(), Instant(0));
        loop {
            let idle = backlog.is_empty() && self.cells.is_idle() && self.surveys.is_empty();
            let busy = !idle || sweep_at == Instant::NEVER;
            let due = if busy { Instant(0) } else { self.book.next_poll() };
            if due > host.now() {
                let (needs_rest, ttl) = (self.connection.needs_rest(), self.book.member.ttl);
                tokio::select! {
                    biased;
                    op = self.ops.recv() => match op {
                        Some(op) => self.accept(op, &mut backlog),
                        None => return Ok(()),
                    },
                    push = self.connection.hear() => {
                        if let Some((claim, token)) = unless_broken(push)? {
                            self.book.grant(claim, token, &self.reporter);
                        }
                        continue;
                    }
                    () = async { tokio::time::sleep(ttl / 3).await }, if needs_rest => {
                        unless_broken(self.connection.rest().await)?;
                        continue;
                    }
                    () = async { host.sleep_until(due).await }, if due != Instant::NEVER => {}
                }
            } else {
                // SQLite never has to wait, and the engine needs its turn.
                tokio::task::yield_now().await;
            }
            while let Some(push) = self.connection.has_heard() {
                self.book.grant(push.0, push.1, &self.reporter);
            }
            while let Ok(op) = self.ops.try_recv() {
                self.accept(op, &mut backlog);
            }

            let mut reaps = Vec::new();
            if sweep_at == Instant::NEVER || sweep_at <= host.now() {
                reaps = self.expired().await?;
                let more = reaps.len() == SWEEP_PAGE;
                sweep_at = if more { Instant::NEVER } else { host.now() + SWEEP_EVERY };
            }
            if !backlog.is_empty() || !reaps.is_empty() || self.book.next_poll() <= host.now() {
                let pushes = self.connection.pushes();
                let batch = Batch::new(&mut self.book, &self.reporter, &mut backlog, reaps, pushes);
                if !batch.run(&mut self.connection).await? {
                    sweep_at = host.now() + SWEEP_EVERY;
                }
            }
            self.cells.step(&mut self.connection).await?;
            self.survey().await?;
        }
    }

    fn accept(&mut self, op: Op, backlog: &mut VecDeque<Op>) {
        if is_for_cell(&op) {
            self.cells.add(op)
        } else if is_survey(&op) {
            self.surveys.push_back(op)
        } else {
            backlog.push_back(op)
        }
    }

    async fn survey(&mut self) -> Result<()> {
        let Some(op) = self.surveys.pop_front() else { return Ok(()) };
        let answering = survey::answer(&mut self.connection, &self.book.member, &op);
        match answering.await {
            Ok(answer) => self.reporter.reply(op, Reply::Answer(answer)),
            Err(Fault::Retry) => {
                self.surveys.push_back(op);
                schema::pause(&self.book.member).await;
            }
            Err(Fault::Refused(error)) => self.reporter.reply(op, Reply::Failed(error)),
            Err(Fault::Broken(cause)) => return Err(cause),
        }
        Ok(())
    }

    async fn expired(&mut self) -> Result<Vec<Key>> {
        Ok(unless_broken(self.connection.expired(SWEEP_PAGE).await)?.unwrap_or_default())
    }
}

fn unless_broken<T>(outcome: Outcome<T>) -> Result<Option<T>> {
    match outcome {
        Err(Fault::Broken(cause)) => Err(cause),
        other => Ok(other.ok()),
    }
}
