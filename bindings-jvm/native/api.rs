//! The functions that `dlock.udl` declares and documents.

use std::sync::{Arc, LazyLock};
use std::task::{Poll, Waker};
use std::time::Duration;

use dlock_core::bridge::{self, Call, Chime, Desk, HostLease, Inbox, Level, Notice};
use dlock_core::{AcquireOptions, Client, Credentials, Options, Owner, Result, Value};

pub use crate::exit::close_at_exit;
use crate::glue::{Failure, Grant, Message, News, Outcome, Part, Setting, Terms};
use crate::handles::Table;
pub use crate::operator::*;
pub use crate::recipes::*;

pub static CLIENTS: Table<Client> = Table::new();
static DESKS: Table<Desk> = Table::new();
static LEASES: Table<Arc<HostLease>> = Table::new();
/// Calls that have not been submitted, between their waits.
pub static CALLS: Table<Call> = Table::new();
/// Watches that have not been submitted.
static WATCHES: Table<Arc<HostLease>> = Table::new();

static CHIME: LazyLock<Chime> = LazyLock::new(Chime::default);
static INBOX: LazyLock<Inbox> = LazyLock::new(|| {
    let inbox = Inbox::new(|| CHIME.ring());
    inbox.receive_logs();
    inbox
});

pub fn client_new(
    address: Option<String>,
    settings: Vec<Setting>,
    desk: Option<i64>,
) -> Result<i64> {
    bridge::capture_logs();
    let mut options = Options::new();
    for Setting { option_name, option_value, seconds } in settings {
        if let Some(value) = option_value.map(Value::Text).or(seconds.map(Value::Number)) {
            options = options.set(option_name, value);
        }
    }
    if let Some(desk) = desk {
        options = DESKS.get(desk)?.serve(options);
    }
    Ok(CLIENTS.add(bridge::client(address.as_deref(), options, "java")?))
}

pub fn client_ready(client: i64) -> Result<i64> {
    Ok(CALLS.add(CLIENTS.get(client)?.ready().into()))
}

pub fn client_acquire(client: i64, once: bool, name: String, terms: Terms) -> Result<i64> {
    let start = if once { Call::try_acquire } else { Call::acquire };
    Ok(CALLS.add(start(&CLIENTS.get(client)?, &name, terms.options()?)))
}

impl Terms {
    pub fn options(self) -> Result<AcquireOptions> {
        let mut options = AcquireOptions::default();
        options.timeout = duration("timeout", self.timeout)?;
        options.shared = self.shared;
        options.limit = self.limit.map(i64::from);
        options.owner = self.owner.map(i64::cast_unsigned).map(bridge::numbered_owner);
        options.label = self.label;
        options.max_hold = duration("max_hold", self.max_hold)?;
        options.caller = self.caller.map(i64::cast_unsigned);
        Ok(options)
    }
}

pub fn duration(what: &str, seconds: Option<f64>) -> Result<Option<Duration>> {
    seconds.map(|it| bridge::seconds(what, it)).transpose()
}

pub fn client_close(client: i64) -> Result<i64> {
    Ok(CALLS.add(CLIENTS.get(client)?.close().into()))
}

pub fn client_describe(client: i64) -> Result<String> {
    Ok(format!("{:?}", CLIENTS.get(client)?))
}

pub fn client_force_panic(client: i64) -> Result<()> {
    bridge::force_panic(&CLIENTS.get(client)?)
}

pub fn client_free(client: i64) {
    drop(CLIENTS.take(client));
}

pub fn desk_new() -> i64 {
    DESKS.add(Desk::default())
}

pub fn desk_request(desk: i64) -> Result<i64> {
    Ok(CALLS.add(Call::request(&DESKS.get(desk)?)))
}

pub fn desk_answer(
    desk: i64,
    username: Option<String>,
    password: Option<String>,
    failure: Option<String>,
) -> Result<()> {
    DESKS.get(desk)?.answer(failure.map_or(Ok(Credentials { username, password }), Err));
    Ok(())
}

pub fn desk_free(desk: i64) {
    drop(DESKS.take(desk));
}

pub fn owner_new() -> i64 {
    owner_to_java(Owner::new())
}

/// Owners cross by value, so that they need no table and no freeing.
fn owner_to_java(owner: Owner) -> i64 {
    bridge::owner_number(owner).cast_signed()
}

pub fn lease_remaining(lease: i64) -> Result<i64> {
    Ok(LEASES.get(lease)?.remaining().as_nanos().try_into().unwrap_or(i64::MAX))
}

pub fn lease_loss(lease: i64) -> Result<Option<String>> {
    Ok(match LEASES.get(lease)?.poll_lost(Waker::noop()) {
        Poll::Ready(Some(loss)) => Some(loss.to_string()),
        Poll::Ready(None) | Poll::Pending => None,
    })
}

pub fn lease_downgrade(lease: i64) -> Result<i64> {
    Ok(CALLS.add(LEASES.get(lease)?.downgrade().into()))
}

pub fn lease_release(lease: i64, blocking: bool) -> Result<i64> {
    Ok(CALLS.add(LEASES.get(lease)?.release(blocking)))
}

pub fn lease_release_now(lease: i64) -> Result<()> {
    LEASES.get(lease)?.release_now()
}

pub fn lease_free(lease: i64) {
    drop(LEASES.take(lease));
}

pub fn lease_watch(lease: i64) -> Result<i64> {
    Ok(WATCHES.add(LEASES.get(lease)?))
}

pub fn call_wait(handle: i64) -> Result<Option<Outcome>> {
    let mut call = CALLS.take(handle)?;
    if let Poll::Ready(result) = call.wait() {
        return Ok(Some(outcome(handle, result)));
    }
    CALLS.put_back(handle, call);
    Ok(None)
}

pub fn call_submit(handle: i64) -> Result<()> {
    match CALLS.take(handle) {
        Ok(call) => INBOX.submit(handle.cast_unsigned(), call),
        Err(_) => INBOX.watch(handle.cast_unsigned(), WATCHES.take(handle)?),
    }
    Ok(())
}

pub fn call_cancel(handle: i64) -> bool {
    CALLS.take(handle).is_ok() || INBOX.cancel(handle.cast_unsigned())
}

pub fn next_news() -> News {
    // Making the inbox rings the chime, so it must come before the first wait.
    let inbox = &*INBOX;
    CHIME.wait();
    let (mut outcomes, mut messages) = (Vec::new(), Vec::new());
    for notice in inbox.drain() {
        match notice {
            Notice::Done(tag, result) => outcomes.push(outcome(tag.cast_signed(), result)),
            Notice::Ended(tag, loss) => {
                let result = loss.map_or(Ok(bridge::Outcome::Nothing), Err);
                outcomes.push(outcome(tag.cast_signed(), result));
            }
            Notice::Log(level, text) => {
                let level = if level == Level::WARN { "WARNING" } else { level.as_str() };
                messages.push(Message { level: level.to_owned(), text });
            }
        }
    }
    News { outcomes, messages }
}

fn outcome(call: i64, result: Result<bridge::Outcome>) -> Outcome {
    let mut outcome = Outcome {
        call,
        grant: None,
        number: None,
        entry: None,
        leader: None,
        claims: None,
        page: None,
        failure: None,
    };
    match result {
        Ok(bridge::Outcome::Nothing) => {}
        Ok(bridge::Outcome::Lease(lease)) => outcome.grant = Some(grant(lease)),
        Ok(bridge::Outcome::Number(number)) => outcome.number = Some(number.cast_signed()),
        Ok(bridge::Outcome::Entry(entry)) => outcome.entry = Some(entry.into()),
        Ok(bridge::Outcome::Leader(leader)) => outcome.leader = Some(leader.into()),
        Ok(bridge::Outcome::Claims(claims)) => {
            outcome.claims = Some(claims.into_iter().map(Into::into).collect());
        }
        Ok(bridge::Outcome::Page(page)) => outcome.page = Some(page.into()),
        Err(error) => {
            let (kind, message) = (error.kind() as i32, error.to_string());
            outcome.failure = Some(Failure { kind, message });
        }
    }
    outcome
}

fn grant(lease: HostLease) -> Grant {
    let part =
        |(name, token): (&str, u64)| Part { lock_name: name.into(), token: token.cast_signed() };
    let parts = (lease.tokens().len() > 1).then(|| lease.tokens().map(part).collect());
    Grant {
        token: lease.token().cast_signed(),
        owner: owner_to_java(lease.owner()),
        parts,
        lease: LEASES.add(Arc::new(lease)),
    }
}
