//! What a caller asks for, and the limits that it is checked against.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::backend::Mode;
use crate::config::{LONGEST, check_duration};
use crate::engine::Group;
use crate::{Error, Result};

pub(crate) const MAX_NAME: usize = 512;
pub(crate) const MAX_LABEL: usize = 256;
const MAX_LIMIT: i64 = 1_000_000;

/// Who holds a lease, for re-entry. An owner that asks again for a name it holds gets the same token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Owner(pub(crate) u64);

pub(crate) static NEXT_OWNER: AtomicU64 = AtomicU64::new(1);

impl Owner {
    /// An owner that holds nothing yet.
    #[expect(clippy::new_without_default, reason = "no two owners are equal, so none is a default")]
    pub fn new() -> Self {
        Self(NEXT_OWNER.fetch_add(1, Ordering::Relaxed))
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Owner")
    }
}

/// The options of one acquire. [`Acquire`](crate::Acquire) has a method for each.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AcquireOptions {
    /// How long to wait. `None` waits for ever, and zero tries once.
    pub timeout: Option<Duration>,
    /// Share the lock with other shared claims.
    pub shared: bool,
    /// Take one of this many permits.
    pub limit: Option<i64>,
    /// Re-enter as this owner.
    pub owner: Option<Owner>,
    /// Text that a rival's timeout shows beside the holder.
    pub label: Option<String>,
    /// Lose the lease after this long.
    pub max_hold: Option<Duration>,
    /// Identifies the calling thread or task, to warn when it waits behind its own lease.
    pub caller: Option<u64>,
    /// A lease that the store refuses to renew is left to lapse there, and is not released. It is
    /// for a holder that needs the time until its last deadline to stop its work.
    pub lapses_when_lost: bool,
}

/// An acquire that has passed its checks.
#[derive(Clone)]
pub(crate) struct Request {
    pub name: Arc<str>,
    pub mode: Mode,
    pub owner: Owner,
    pub timeout: Option<Duration>,
    pub label: Option<Arc<str>>,
    pub max_hold: Option<Duration>,
    pub caller: Option<u64>,
    pub lapses_when_lost: bool,
    /// The request is for one of several names, whose holds are all given up if it stalls or is
    /// lost. Their `max_hold` starts only when they are bound.
    pub part_of: Option<Group>,
}

impl Request {
    pub fn new(name: Arc<str>, options: AcquireOptions) -> Result<Self> {
        let AcquireOptions {
            timeout,
            shared,
            limit,
            owner,
            label,
            max_hold,
            caller,
            lapses_when_lost,
        } = options;
        check_name("the lock name", &name)?;
        if let Some(label) = &label {
            check_text("label", label, MAX_LABEL)?;
        }
        if let Some(timeout) = timeout {
            check_duration("timeout", timeout, Duration::ZERO..=LONGEST)?;
        }
        if let Some(max_hold) = max_hold {
            check_duration("max_hold", max_hold, Duration::from_millis(1)..=LONGEST)?;
        }
        let mode = match (shared, limit) {
            (false, None) => Mode::Exclusive,
            (true, None) => Mode::Shared,
            (false, Some(limit @ 1..=MAX_LIMIT)) => Mode::Permit(limit as u32),
            (false, Some(limit)) => {
                return Err(Error::invalid(format!("limit must be 1 to {MAX_LIMIT}, not {limit}")));
            }
            (true, Some(_)) => return Err(Error::invalid("give shared or limit, not both")),
        };
        let owner = owner.unwrap_or_else(Owner::new);
        let label = label.map(Arc::from);
        Ok(Self {
            name,
            mode,
            owner,
            timeout,
            label,
            max_hold,
            caller,
            lapses_when_lost,
            part_of: None,
        })
    }

    pub fn is_try(&self) -> bool {
        self.timeout == Some(Duration::ZERO)
    }
}

pub(crate) fn check_token(token: u64) -> Result<()> {
    let error = || Error::invalid(format!("a token is from 1 to 2^53, not {token}"));
    as_token(token).map(drop).ok_or_else(error)
}

/// `None` unless `number` can be a token, or a cell's version.
pub(crate) fn as_token(number: u64) -> Option<u64> {
    (1..1 << 53).contains(&number).then_some(number)
}

pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty() {
        return Err(Error::invalid(format!("{what} is empty")));
    }
    check_text(what, name, MAX_NAME)
}

pub(crate) fn check_text(what: &str, text: &str, most: usize) -> Result<()> {
    if text.len() > most {
        return Err(Error::invalid(format!(
            "{what} has {} bytes; the limit is {most}",
            text.len()
        )));
    }
    if text.contains('\0') {
        return Err(Error::invalid(format!("{what} contains a NUL character")));
    }
    Ok(())
}
