//! Run-once: a try for the lock, and a cell whose write time starts the cooldown.

use std::sync::Arc;
use std::time::Duration;

use super::record::Record;
use super::writing::Change;
use crate::backend::Mode;
use crate::config::{LONGEST, check_duration};
use crate::request::Request;
use crate::session::Session;
use crate::{Error, Lease, Owner, Result};

pub(super) const SUFFIX: &str = ":dlock-once";

/// Fails with `Timeout` if the job is running, or started less than `cooldown` ago.
pub(crate) async fn run(
    session: Arc<Session>,
    request: Request,
    cooldown: Duration,
) -> Result<Lease> {
    check_duration("cooldown", cooldown, Duration::ZERO..=LONGEST)?;
    if request.mode != Mode::Exclusive {
        return Err(Error::invalid("once takes neither shared nor limit"));
    }
    // A re-entry would run the job inside itself.
    let request = Request { owner: Owner::new(), ..request };
    if cooldown.is_zero() {
        return session.acquire(request).await;
    }
    let (name, asked) = (Arc::clone(&request.name), session.host.now());
    let cell = Arc::from([&name, SUFFIX].concat());
    let has_run = || Error::timeout(format!("{name:?} has run within its cooldown"));

    // Those who skip take no lock, so none of them can stand in the way of the next run.
    let last = Arc::new(session.read(&cell, true).await?);
    if last.version() != 0 && last.stored.age < cooldown {
        return Err(has_run());
    }
    let lease = session.acquire(request).await?;
    session.remember(&cell, asked, &last);
    let start = |record: &Record| match record.version() {
        version if version == last.version() || version == 0 => {
            Ok(Change::Put(Some(Arc::default()), 0))
        }
        _ => Err(has_run()),
    };
    session.change(&cell, &start).await?;
    lease.check().map(|()| lease)
}
