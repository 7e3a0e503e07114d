//! Several locks as one lease.
//!
//! A caller waits for a name only while all that it holds sort before it, so no cycle can form.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::backend::Mode;
use crate::config::LONGEST;
use crate::engine::{Group, Timing};
use crate::host::{Host, within};
use crate::request::{Request, check_name};
use crate::session::{Sender, Session};
use crate::{Error, ErrorKind, Lease, Result};

const MOST_NAMES: usize = 1000;
/// How many names are tried at once. Those behind a busy one have to be given back.
const BATCH: usize = 64;

/// Where a client can have only so many leases, callers take room for all their names first. Or
/// several could fill it between them, and each wait for more.
pub(crate) struct Seats {
    most: usize,
    free: Semaphore,
}

impl Seats {
    pub fn new(most: usize) -> Self {
        Self { most, free: Semaphore::new(most) }
    }

    async fn take(
        &self,
        count: usize,
        host: &dyn Host,
        limit: Duration,
    ) -> Result<SemaphorePermit<'_>> {
        let most = self.most;
        if count > most {
            return Err(Error::invalid(format!(
                "there are {count} names, but pool_size lets this client hold only {most} locks"
            )));
        }
        let seats = within(host, limit, self.free.acquire_many(count as u32)).await;
        seats.and_then(|seats| seats.ok()).ok_or_else(|| {
            Error::unavailable(format!(
                "other calls are taking the {most} locks that pool_size allows"
            ))
        })
    }
}

/// `terms` apply to every name.
pub(crate) async fn run(
    session: Arc<Session>,
    terms: Request,
    names: Vec<Arc<str>>,
) -> Result<Lease> {
    // Each name, with the place at which the caller first gave it.
    let (given, mut places) = (names.len(), BTreeMap::new());
    for (at, name) in names.into_iter().enumerate() {
        places.entry(name).or_insert(at);
    }
    places.keys().try_for_each(|name| check_name("a lock name", name))?;
    if places.len() > MOST_NAMES {
        let count = places.len();
        return Err(Error::invalid(format!("there are {count} names; the limit is {MOST_NAMES}")));
    }
    if matches!(terms.mode, Mode::Permit(_)) {
        return Err(Error::invalid("a lease on several names takes no limit"));
    }
    let (host, started, sorted) =
        (&*session.host, session.host.now(), Vec::from_iter(places.keys()));
    // The least wait is still a wait: it gets a free lock, and rides out no more than that takes.
    let left = || {
        let left = |timeout: Duration| timeout.saturating_sub(host.now().since(started));
        terms.timeout.map(|timeout| left(timeout).max(timeout.min(Duration::from_millis(1))))
    };
    let _seats = match &session.seats {
        Some(seats) => {
            Some(seats.take(sorted.len(), host, terms.timeout.unwrap_or(LONGEST)).await?)
        }
        None => None,
    };
    loop {
        let (group, mut leases) = (Group::default(), Vec::new());
        let take = |name: &&Arc<str>, timeout| {
            let (name, part_of) = (Arc::clone(name), Some(group.clone()));
            session.acquire(Request { name, timeout, part_of, ..terms.clone() })
        };
        while let rest @ [_, ..] = &sorted[leases.len()..] {
            // Free names are had together. A try keeps to the order, or two callers could each
            // take a part and both hear "busy".
            if !terms.is_try() {
                let batch = &rest[..rest.len().min(BATCH)];
                let tries = join_all(batch.iter().enumerate().map(|(at, name)| {
                    let mut trying = take(name, Some(Duration::ZERO));
                    if at + 1 < batch.len() {
                        trying.sender = Sender::Next;
                    }
                    trying
                }));
                let tried = match left() {
                    Some(left) => {
                        within(host, left + Timing::GRACE, tries).await.unwrap_or_default()
                    }
                    None => tries.await,
                };
                let before = leases.len();
                leases.extend(tried.into_iter().map_while(Result::ok));
                if leases.len() == before + batch.len() {
                    continue;
                }
            }
            let lease = take(&sorted[leases.len()], left()).await;
            leases.push(lease.map_err(|error| match terms.timeout {
                Some(timeout) if error.kind() == ErrorKind::Timeout && !timeout.is_zero() => {
                    let timeout = humantime::format_duration(timeout);
                    Error::timeout(format!("not every lock was free within {timeout}: {error}"))
                }
                _ => error,
            })?);
        }
        let mut parts = vec![&[][..]; given];
        places.values().zip(&leases).for_each(|(place, lease)| parts[*place] = &lease.holds);
        let holds = parts.iter().copied().flatten();
        // A name that was lost during the wait for a later one has the caller start again.
        match session.act(Sender::Either, |engine, now| engine.bind(holds, terms.max_hold, now))? {
            Some(holds) => return Ok(Lease::new(Arc::clone(&session), holds.into())),
            None if terms.timeout.is_some_and(|timeout| host.now() >= started + timeout) => {
                return Err(Error::unavailable("a lock was lost while the others were awaited"));
            }
            None => {}
        }
    }
}
