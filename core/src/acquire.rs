//! An acquire as Rust callers see it: a builder, and the future that it becomes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::engine::Outcome;
use crate::recipes::{election, multi, once};
use crate::request::Request;
use crate::session::{Sender, Session, Ticket};
use crate::{AcquireOptions, Client, Error, ErrorKind, Lease, Owner, Result, Task};

/// An acquire that has not started. Set its options, then `.await` it or call `wait`.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Acquire<T> {
    client: Client,
    target: Target,
    pub(crate) options: AcquireOptions,
    finish: fn(Result<Lease>) -> Result<T>,
}

pub(crate) enum Target {
    One(Arc<str>),
    All(Vec<Arc<str>>),
    /// With its cooldown.
    Once(Arc<str>, Duration),
    /// With its value.
    Campaign(Arc<str>, String),
}

impl Target {
    pub fn one(name: impl AsRef<str>) -> Self {
        Self::One(name.as_ref().into())
    }

    pub fn all(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::All(names.into_iter().map(|name| name.as_ref().into()).collect())
    }
}

impl<L: From<Lease>> Acquire<L> {
    pub(crate) fn waiting(client: &Client, target: Target) -> Self {
        let (client, options) = (client.clone(), AcquireOptions::default());
        Self { client, target, options, finish: |lease| lease.map(L::from) }
    }

    /// Fails with `Timeout` if the lock is still busy after `timeout`. Zero tries once.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }
}

impl<L: From<Lease>> Acquire<Option<L>> {
    pub(crate) fn trying(client: &Client, target: Target) -> Self {
        let options = AcquireOptions { timeout: Some(Duration::ZERO), ..AcquireOptions::default() };
        let finish = |lease: Result<Lease>| match lease {
            Err(error) if error.kind() == ErrorKind::Timeout => Ok(None),
            lease => lease.map(|lease| Some(lease.into())),
        };
        Self { client: client.clone(), target, options, finish }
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
        let Self { client, target, options, finish } = self;
        let claim = |request: Result<Request>| {
            let claiming = request.and_then(|request| Ok(client.session()?.acquire(request)));
            Work::Claim(claiming, client.clone())
        };
        let work = match target {
            Target::One(name) => claim(Request::new(name, options)),
            Target::Campaign(name, value) => claim(election::request(name, value, options)),
            Target::All(names) => Work::Recipe(Task::new(&client, |session| {
                let first =
                    names.first().ok_or_else(|| Error::invalid("there are no lock names"))?;
                Ok(multi::run(session, Request::new(Arc::clone(first), options)?, names))
            })),
            Target::Once(name, cooldown) => Work::Recipe(Task::new(&client, |session| {
                Ok(once::run(session, Request::new(name, options)?, cooldown))
            })),
        };
        Acquiring { work, finish }
    }
}

/// An acquire in progress. Dropping it withdraws its claims, or releases those that were granted.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Acquiring<T> {
    work: Work,
    finish: fn(Result<Lease>) -> Result<T>,
}

enum Work {
    /// The client keeps the session from retiring before the first poll.
    Claim(Result<Claiming>, #[expect(dead_code)] Client),
    Recipe(Task<Lease>),
}

impl<T> Acquiring<T> {
    /// Has the calling thread send the request. Returns the session for it to drive.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn start_blocking(&mut self) -> Option<Arc<Session>> {
        match &mut self.work {
            Work::Claim(claiming, _) => claiming.as_mut().ok().map(|claiming| {
                claiming.sender = Sender::Caller;
                Arc::clone(&claiming.session)
            }),
            Work::Recipe(task) => task.session.clone(),
        }
    }
}

impl<T> Future for Acquiring<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let lease = ready!(match &mut self.work {
            Work::Claim(Ok(claiming), _) => Pin::new(claiming).poll(cx),
            Work::Claim(Err(error), _) => Poll::Ready(Err(error.clone())),
            Work::Recipe(task) => Pin::new(task).poll(cx),
        });
        Poll::Ready((self.finish)(lease))
    }
}

/// The acquire of one name, which starts at its first poll.
pub(crate) struct Claiming {
    session: Arc<Session>,
    request: Option<Request>,
    ticket: Option<Ticket>,
    pub sender: Sender,
}

impl Session {
    pub(crate) fn acquire(self: &Arc<Self>, request: Request) -> Claiming {
        let (session, request) = (Arc::clone(self), Some(request));
        Claiming { session, request, ticket: None, sender: Sender::Either }
    }
}

impl Future for Claiming {
    type Output = Result<Lease>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Lease>> {
        let mut first = None;
        if let Some(request) = self.request.take() {
            let session = Arc::clone(&self.session);
            let (ticket, poll) = Ticket::start(session, self.sender, cx.waker(), |engine, now| {
                engine.acquire(request, now)
            });
            (self.ticket, first) = (Some(ticket), Some(poll));
        }
        let ticket = self.ticket.as_mut().expect("a finished future is not polled again");
        first.unwrap_or_else(|| ticket.poll(cx.waker())).map_ok(|outcome| match outcome {
            Outcome::Held(hold) => Lease::new(Arc::clone(&ticket.session), [hold].into()),
            _ => unreachable!("an acquire ends in a hold or an error"),
        })
    }
}
