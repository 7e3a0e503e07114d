//! The engine's end of a link whose work is done by tasks on the client's runtime.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use dlock_os::fork;
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::cells::is_for_cell;
use crate::backend::{Event, Link, Member, Op, Reply, with_progress};
use crate::host::{BoxFuture, native};
use crate::{Error, Result};

/// Past this many unanswered operations, the engine keeps the rest, and puts urgent ones first.
/// Those for cells do not count, or a backlog of large values would keep renewals out.
const WINDOW: usize = 256;

enum News {
    Event(Event),
    Broken(Error),
    Panic(Box<dyn Any + Send>),
}

/// The tasks' end. What they report to a link that has been dropped goes nowhere.
#[derive(Clone)]
pub(super) struct Reporter(mpsc::UnboundedSender<News>);

impl Reporter {
    pub fn event(&self, event: Event) {
        let _ = self.0.send(News::Event(event));
    }

    pub fn reply(&self, op: Op, reply: Reply) {
        self.event(Event::Reply(op, reply));
    }

    pub fn broken(&self, cause: Error) {
        let _ = self.0.send(News::Broken(cause));
    }

    /// Runs requests that may take several round trips, and shows the engine each.
    pub async fn watching<T>(&self, requests: impl Future<Output = T>) -> T {
        with_progress(requests, || self.event(Event::Progress)).await
    }

    /// Runs `work`, unless the link is dropped first.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.0.closed() => None,
            output = work => Some(output),
        }
    }

    /// Starts a task whose panic the link passes on to the engine.
    pub fn spawn(&self, member: &Member, work: impl Future<Output = ()> + Send + 'static) {
        let (news, work) = (self.0.clone(), AssertUnwindSafe(between_forks(work)).catch_unwind());
        let runtime = native::runtime_of(&*member.host).expect("a link was opened on this runtime");
        runtime.spawn(async move {
            if let Err(panic) = work.await {
                let _ = news.send(News::Panic(panic));
            }
        });
    }
}

/// The drivers have global pools and locks, which a fork must not copy while they are in use.
async fn between_forks<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|cx| fork::postponed(|| work.as_mut().poll(cx))).await
}

/// Opens a link on the runtime, which the drivers need. Dropping the future abandons the attempt.
pub(super) fn open(
    member: &Member,
    opening: impl Future<Output = Result<SqlLink>> + Send + 'static,
) -> BoxFuture<Result<Box<dyn Link>>> {
    let task = native::runtime_of(&*member.host)
        .map(|runtime| AbortOnDropHandle::new(runtime.spawn(between_forks(opening))));
    Box::pin(async {
        let link = task?.await.unwrap_or_else(|error| resume_unwind(error.into_panic()))?;
        Ok(Box::new(link) as _)
    })
}

type Submit = Box<dyn FnMut(Op, &Reporter) + Send>;

pub(super) struct SqlLink {
    submit: Submit,
    pub reporter: Reporter,
    news: mpsc::UnboundedReceiver<News>,
    owed: usize,
    ttl: Duration,
}

impl SqlLink {
    pub fn new(ttl: Duration, submit: impl FnMut(Op, &Reporter) + Send + 'static) -> Self {
        let (sender, news) = mpsc::unbounded_channel();
        Self { submit: Box::new(submit), reporter: Reporter(sender), news, owed: 0, ttl }
    }
}

impl Link for SqlLink {
    fn room(&self) -> usize {
        if self.owed <= WINDOW { WINDOW } else { 0 }
    }

    fn ttl(&self) -> Option<Duration> {
        Some(self.ttl)
    }

    fn send(&mut self, batch: Vec<Op>) {
        self.owed += batch.iter().filter(|op| !is_for_cell(op)).count();
        batch.into_iter().for_each(|op| (self.submit)(op, &self.reporter));
    }

    fn poll(&mut self, cx: &mut Context<'_>, events: &mut Vec<Event>) -> Result<()> {
        while let Poll::Ready(Some(news)) = self.news.poll_recv(cx) {
            match news {
                News::Event(event) => {
                    self.owed -=
                        usize::from(matches!(&event, Event::Reply(op, _) if !is_for_cell(op)));
                    events.push(event);
                }
                News::Broken(cause) => return Err(cause),
                News::Panic(panic) => resume_unwind(panic),
            }
        }
        Ok(())
    }
}
