//! One client's engine and driver in one process, shared by the threads that call it.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker, ready};

use smallvec::SmallVec;

use crate::backend::{Identity, Member};
use crate::config::Config;
use crate::engine::driver::{Driver, Need, Shared};
use crate::engine::{CallId, Engine, Outcome, Timing};
use crate::host::{Host, Instant};
use crate::recipes::Turns;
use crate::recipes::multi::Seats;
use crate::{Error, ErrorKind, Result, lock};

pub(crate) struct Session {
    pub host: Arc<dyn Host>,
    shared: Mutex<Shared>,
    driver: Mutex<Driver>,
    /// Wakes the host's task, which polls the driver whenever a caller does not.
    task: OnceLock<Waker>,
    wrecked: AtomicBool,
    pub turns: Turns,
    pub seats: Option<Seats>,
}

/// Who sends the requests that an action leaves in the outbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sender {
    /// The calling thread, which will then block and read the reply too.
    Blocking,
    /// The calling thread, which will not wait for the reply.
    Caller,
    /// The calling thread if the link is idle. Otherwise more are probably coming from the same
    /// event loop, and the task gathers them into a batch.
    Either,
    /// The caller's next action, which follows at once, so that they share a batch.
    Next,
}

impl Session {
    pub fn start(config: &Config, host: Arc<dyn Host>) -> Result<Arc<Self>> {
        let (machine, pid) = host.identity();
        let member = Arc::new(Member {
            host: Arc::clone(&host),
            id: host.random(),
            ttl: config.ttl,
            connect_timeout: config.connect_timeout,
            prefix: config.prefix.clone(),
            identity: Identity { host: machine, pid, language: config.language.to_owned() },
        });
        let timing = Timing::of(&member);
        let store = config.store.fresh().unwrap_or_else(|| Arc::clone(&config.store));
        let seats = store.most_leases().map(Seats::new);
        let mut engine = Engine::new(timing, store.to_string(), store.lacks());
        engine.clock_lags = host.clock_lags();
        let session = Arc::new(Self {
            host,
            shared: Mutex::new(Shared::new(engine)),
            driver: Mutex::new(Driver::new(store, member, timing)),
            task: OnceLock::new(),
            wrecked: AtomicBool::new(false),
            turns: Turns::default(),
            seats,
        });
        // The task owns the session, so leases keep renewing when every handle has been dropped.
        let this = Arc::clone(&session);
        let task = poll_fn(move |cx| {
            this.task.get_or_init(|| cx.waker().clone());
            this.drive(&mut lock(&this.driver), cx)
        });
        session.host.spawn(Box::pin(task)).map_err(cannot_start)?;
        Ok(session)
    }

    /// Whether the client needs a new session in place of this one.
    pub fn is_defunct(&self) -> bool {
        self.host.is_inherited() || self.wrecked.load(Ordering::Relaxed)
    }

    /// Runs `action` on the engine, and then whatever it has made necessary.
    pub fn act<T>(
        &self,
        sender: Sender,
        action: impl FnOnce(&mut Engine, Instant) -> T,
    ) -> Result<T> {
        if self.host.is_inherited() {
            return Err(inherited());
        }
        let mut shared = lock(&self.shared);
        let result = catch_unwind(AssertUnwindSafe(|| action(&mut shared.engine, self.host.now())));
        let result = result.map_err(|panic| self.wreck(&mut shared.engine, &*panic));
        let need = if sender == Sender::Next { None } else { shared.take_need() };
        let mut awaited = shared.is_awaited();
        let wakers = std::mem::take(&mut shared.engine.wakers);
        drop(shared);

        wakers.into_iter().for_each(Waker::wake);
        if let (Some(need), Some(task)) = (need, self.task.get()) {
            let send_here = sender != Sender::Either || matches!(need, Need::IdleLink);
            let sent = send_here
                && self.driver.try_lock().is_ok_and(|mut driver| {
                    self.drive(&mut driver, &mut Context::from_waker(task)).is_pending()
                });
            if !sent {
                task.wake_by_ref();
            } else if sender != Sender::Blocking {
                awaited = self.is_awaited();
            }
        }
        if awaited && sender != Sender::Blocking {
            self.host.summon();
        }
        result
    }

    /// Lets the session end once its last claim has gone.
    pub fn retire(&self) {
        let _ = self.act(Sender::Either, |engine, _| engine.retire());
    }

    pub fn is_awaited(&self) -> bool {
        lock(&self.shared).is_awaited()
    }

    fn drive(&self, driver: &mut Driver, cx: &mut Context<'_>) -> Poll<()> {
        catch_unwind(AssertUnwindSafe(|| driver.poll(&self.shared, cx))).unwrap_or_else(|panic| {
            let mut shared = lock(&self.shared);
            self.wreck(&mut shared.engine, &*panic);
            let wakers = std::mem::take(&mut shared.engine.wakers);
            drop(shared);
            driver.shut_down();
            wakers.into_iter().for_each(Waker::wake);
            Poll::Ready(())
        })
    }

    fn wreck(&self, engine: &mut Engine, panic: &(dyn std::any::Any + Send)) -> Error {
        let error = Error::from_panic(panic);
        tracing::error!("every lease of this client is lost: {error}");
        self.wrecked.store(true, Ordering::Relaxed);
        engine.wreck(&error);
        error
    }
}

pub(crate) fn inherited() -> Error {
    Error::new(ErrorKind::Closed, "the call was started by the parent process")
}

pub(crate) fn cannot_start(cause: std::io::Error) -> Error {
    Error::unavailable(format!("cannot start the client's thread: {cause}"))
}

/// A call in the engine. Dropping it before its outcome is collected cancels it.
pub(crate) struct Ticket {
    pub session: Arc<Session>,
    call: Option<CallId>,
}

impl Ticket {
    pub fn new(session: Arc<Session>, call: CallId) -> Self {
        Self { session, call: Some(call) }
    }

    /// Starts a call and makes its first poll, under one lock.
    pub fn start(
        session: Arc<Session>,
        sender: Sender,
        waker: &Waker,
        start: impl FnOnce(&mut Engine, Instant) -> Result<CallId>,
    ) -> (Self, Poll<Result<Outcome>>) {
        let mut call = None;
        let poll = session.act(sender, |engine, now| {
            let id = start(engine, now)?;
            let poll = engine.poll_call(id, waker, now);
            call = poll.is_pending().then_some(id);
            poll
        });
        (Self { session, call }, poll.unwrap_or_else(|error| Poll::Ready(Err(error))))
    }

    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<Outcome>> {
        let call = self.call.take().expect("a finished future is not polled again");
        let poll =
            self.session.act(Sender::Either, |engine, now| engine.poll_call(call, waker, now))?;
        self.call = poll.is_pending().then_some(call);
        poll
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(call) = self.call {
            let _ = self.session.act(Sender::Either, |engine, now| engine.cancel(call, now));
        }
    }
}

/// The store's answer to a connect, a downgrade, a release or a close. The request has already
/// been made, and all but a connect go on even if this is dropped.
#[must_use = "await this to learn the outcome"]
#[derive(Default)]
pub struct Completion {
    pub(crate) tickets: SmallVec<Ticket, 1>,
    /// The first failure, which is reported once every call has ended.
    pub(crate) error: Option<Error>,
}

impl Completion {
    pub(crate) fn failed(error: Error) -> Self {
        Self { tickets: SmallVec::new(), error: Some(error) }
    }

    pub(crate) fn start(
        session: &Arc<Session>,
        sender: Sender,
        mut start: impl FnMut(&mut Engine, Instant) -> Result<Option<CallId>>,
    ) -> Self {
        Self::start_each(session, sender, &[()], |engine, (), now| start(engine, now))
    }

    pub(crate) fn start_each<T>(
        session: &Arc<Session>,
        sender: Sender,
        items: &[T],
        mut start: impl FnMut(&mut Engine, &T, Instant) -> Result<Option<CallId>>,
    ) -> Self {
        let calls = session.act(sender, |engine, now| {
            items.iter().map(|item| start(engine, item, now)).collect::<SmallVec<_, 1>>()
        });
        let mut all = Self { tickets: SmallVec::new(), error: calls.as_ref().err().cloned() };
        for call in calls.into_iter().flatten() {
            match call {
                Ok(call) => all.tickets.extend(call.map(|it| Ticket::new(Arc::clone(session), it))),
                Err(error) => drop(all.error.get_or_insert(error)),
            }
        }
        all
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        while let Some(ticket) = self.tickets.last_mut() {
            let outcome = ready!(ticket.poll(cx.waker()));
            self.tickets.pop();
            self.error = self.error.take().or(outcome.err());
        }
        Poll::Ready(self.error.clone().map_or(Ok(()), Err))
    }
}
