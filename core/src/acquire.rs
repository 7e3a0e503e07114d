//! An acquire as Rust callers see it: a builder, and the future that it becomes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::engine::Outcome;
use crate::request::Request;
use crate::session::{Sender, Session, Ticket};
use crate::{AcquireOptions, Client, ErrorKind, Lease, Owner, Result};

/// An acquire that has not started. Set its options, then `.await` it or call `wait`.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Acquire<T> {
    client: Client,
    name: Arc<str>,
    pub(crate) options: AcquireOptions,
    finish: fn(Result<Lease>) -> Result<T>,
}

impl<L: From<Lease>> Acquire<L> {
    pub(crate) fn waiting(client: &Client, name: &str) -> Self {
        let (client, options) = (client.clone(), AcquireOptions::default());
        Self { client, name: name.into(), options, finish: |lease| lease.map(L::from) }
    }

    /// Fails with `Timeout` if the lock is still busy after `timeout`. Zero tries once.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }
}

impl<L: From<Lease>> Acquire<Option<L>> {
    pub(crate) fn trying(client: &Client, name: &str) -> Self {
        let options = AcquireOptions { timeout: Some(Duration::ZERO), ..AcquireOptions::default() };
        let finish = |lease: Result<Lease>| match lease {
            Err(error) if error.kind() == ErrorKind::Timeout => Ok(None),
            lease => lease.map(|lease| Some(lease.into())),
        };
        Self { client: client.clone(), name: name.into(), options, finish }
    }
}

impl<T> Acquire<T> {
    /// Shares the lock with other shared claims: a read lock.
    pub fn shared(mut self) -> Self {
        self.options.shared = true;
        self
    }

    /// Takes one of `limit` permits: a semaphore.
    pub fn limit(mut self, limit: u32) -> Self {
        self.options.limit = Some(limit.into());
        self
    }

    /// Re-enters if `owner` holds the name.
    pub fn owner(mut self, owner: Owner) -> Self {
        self.options.owner = Some(owner);
        self
    }

    /// Sets text that a rival's timeout shows beside the holder.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.options.label = Some(label.into());
        self
    }

    /// Loses the lease after `max_hold`, in case its holder hangs.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        self.options.max_hold = Some(max_hold);
        self
    }

    /// Sets every option at once. A try stays a try.
    pub fn options(mut self, options: AcquireOptions) -> Self {
        let tries = self.options.timeout.filter(Duration::is_zero);
        self.options = AcquireOptions { timeout: tries.or(options.timeout), ..options };
        self
    }
}

impl<T> IntoFuture for Acquire<T> {
    type Output = Result<T>;
    type IntoFuture = Acquiring<T>;

    fn into_future(self) -> Acquiring<T> {
        let Self { client, name, options, finish } = self;
        let request =
            Request::new(name, options).and_then(|request| Ok((client.session()?, request)));
        Acquiring {
            _client: client,
            request: Some(request),
            ticket: None,
            sender: Sender::Either,
            finish,
        }
    }
}

/// An acquire in progress. Dropping it withdraws the claim, or releases it if it was granted.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Acquiring<T> {
    /// Keeps the session from retiring before the first poll.
    _client: Client,
    request: Option<Result<(Arc<Session>, Request)>>,
    ticket: Option<Ticket>,
    sender: Sender,
    finish: fn(Result<Lease>) -> Result<T>,
}

impl<T> Acquiring<T> {
    /// Has the calling thread send the request. Returns the session for it to drive.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn start_blocking(&mut self) -> Option<Arc<Session>> {
        self.sender = Sender::Caller;
        match &self.request {
            Some(request) => request.as_ref().ok().map(|(session, _)| Arc::clone(session)),
            None => self.ticket.as_ref().map(|ticket| Arc::clone(&ticket.session)),
        }
    }
}

impl<T> Future for Acquiring<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let mut first = None;
        if let Some(request) = self.request.take() {
            let (session, request) = request?;
            let (ticket, poll) = Ticket::start(session, self.sender, cx.waker(), |engine, now| {
                engine.acquire(request, now)
            });
            (self.ticket, first) = (Some(ticket), Some(poll));
        }
        let ticket = self.ticket.as_mut().expect("a finished future is not polled again");
        let lease =
            ready!(first.unwrap_or_else(|| ticket.poll(cx.waker()))).map(|outcome| match outcome {
                Outcome::Held(hold) => Lease::new(Arc::clone(&ticket.session), hold),
                Outcome::Done => unreachable!("an acquire ends in a hold or an error"),
            });
        Poll::Ready((self.finish)(lease))
    }
}
