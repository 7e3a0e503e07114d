//! Reads cells and holders, once or until they are as the caller wants them.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use super::record::Record;
use crate::Result;
use crate::backend::{Answer, Ask, Question};
use crate::config::{LONGEST, check_duration};
use crate::engine::{Outcome, Timing};
use crate::host::{Instant, within};
use crate::session::{Sender, Session, Ticket};

impl Session {
    pub(crate) async fn ask(
        self: &Arc<Self>,
        name: &Arc<str>,
        question: Arc<Question>,
    ) -> Result<Answer> {
        let name = Arc::clone(name);
        let call = self.act(Sender::Either, |engine, now| engine.ask(name, question, now))??;
        let mut ticket = Ticket::new(Arc::clone(self), call);
        match poll_fn(|cx| ticket.poll(cx.waker())).await? {
            Outcome::Answer(answer) => Ok(answer),
            _ => unreachable!("a question ends in an answer or an error"),
        }
    }

    pub(super) async fn read(self: &Arc<Self>, name: &Arc<str>, timed: bool) -> Result<Record> {
        record(name, self.ask(name, Question::new(Ask::Read { timed, watch: false })).await?)
    }

    /// Asks until `judge` returns `Ok`, riding out outages. At `timeout`, fails with the error that
    /// it last gave, or with the store's if that is newer.
    pub(super) async fn watch<T: Send>(
        self: &Arc<Self>,
        name: &Arc<str>,
        ask: fn() -> Ask,
        timeout: Option<Duration>,
        judge: impl Fn(Answer) -> Result<Result<T>> + Sync,
    ) -> Result<T> {
        let mut wanted = None;
        let mut keep = |answer| Ok(judge(answer)?.map(|it| wanted = Some(it)));
        self.ask_until(name, ask, timeout, &mut keep).await?;
        Ok(wanted.expect("it has been kept"))
    }

    /// Not generic, so that it is compiled once.
    async fn ask_until(
        self: &Arc<Self>,
        name: &Arc<str>,
        ask: fn() -> Ask,
        timeout: Option<Duration>,
        judge: &mut (dyn FnMut(Answer) -> Result<Result<()>> + Send),
    ) -> Result<()> {
        timeout.map(|it| check_duration("timeout", it, Duration::ZERO..=LONGEST)).transpose()?;
        let (host, started) = (&*self.host, self.host.now());
        let end = timeout.map_or(Instant::NEVER, |timeout| started + timeout);
        loop {
            // Listening starts first, so that no change falls between the answer and the wait.
            let listen = self.act(Sender::Either, |it, now| it.listen(Arc::clone(name), now))??;
            let mut change = Ticket::new(Arc::clone(self), listen);
            let asking = self.ask(name, Question::new(ask()));
            let answer = match timeout.filter(|timeout| !timeout.is_zero()) {
                Some(_) => within(host, end.since(host.now()) + Timing::GRACE, asking).await,
                None => Some(asking.await),
            };
            let (timing, has_connected, silent) = self.act(Sender::Either, |engine, _| {
                (engine.timing(), engine.has_connected(), engine.unreachable())
            })?;
            let (pause, failure) = match answer.unwrap_or(Err(silent)) {
                Ok(answer) => {
                    let pause = match answer {
                        Answer::Cell { watched: true, .. }
                        | Answer::Claims { watched: true, .. } => Duration::MAX,
                        _ => Timing::poll(host.now().since(started)),
                    };
                    match judge(answer)? {
                        Ok(()) => return Ok(()),
                        Err(failure) => (pause, failure),
                    }
                }
                Err(error) if error.is_transient() && has_connected => (timing.retry, error),
                Err(error) => return Err(error),
            };
            let left = end.since(host.now());
            if left.is_zero() {
                return Err(failure);
            }
            within(host, pause.min(left), poll_fn(|cx| change.poll(cx.waker())))
                .await
                .transpose()?;
        }
    }
}

pub(super) fn record(name: &str, answer: Answer) -> Result<Record> {
    match answer {
        Answer::Cell { cell, .. } => Record::new(name, cell),
        _ => unreachable!("a cell was asked for"),
    }
}

pub(super) fn watch_cell() -> Ask {
    Ask::Read { timed: false, watch: true }
}
