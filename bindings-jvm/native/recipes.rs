//! The functions of `dlock.udl` that serve the recipes. A cell, an election or a latch has no state,
//! so it crosses as its client and its name.

use std::time::UNIX_EPOCH;

use dlock_core::bridge::{self, Call};
use dlock_core::{Client, Error, ErrorKind, Result};

use crate::api::{CALLS, CLIENTS, duration};
use crate::glue::{Entry, Leader, Terms};

pub(crate) fn call<C: Into<Call>>(client: i64, make: impl FnOnce(Client) -> C) -> Result<i64> {
    Ok(CALLS.add(make(CLIENTS.get(client)?).into()))
}

pub(crate) fn unsigned(what: &str, number: i64) -> Result<u64> {
    number.try_into().map_err(|_| {
        Error::new(
            ErrorKind::InvalidArgument,
            format!("{what} cannot be negative, but is {number}"),
        )
    })
}

pub fn client_lock_all(client: i64, once: bool, names: Vec<String>, terms: Terms) -> Result<i64> {
    let options = terms.options()?;
    match once {
        true => call(client, |it| it.try_lock_all(names).options(options)),
        false => call(client, |it| it.lock_all(names).options(options)),
    }
}

pub fn client_once(client: i64, name: String, cooldown: f64, terms: Terms) -> Result<i64> {
    let (cooldown, options) = (bridge::seconds("cooldown", cooldown)?, terms.options()?);
    call(client, |it| it.once(name, cooldown).options(options))
}

pub fn cell_get(client: i64, name: String) -> Result<i64> {
    call(client, |it| it.cell(name).get())
}

pub fn cell_write(
    client: i64,
    name: String,
    value: Option<Vec<u8>>,
    if_version: Option<i64>,
    token: Option<i64>,
) -> Result<i64> {
    let if_version = if_version.map(|it| unsigned("a version", it)).transpose()?;
    let token = token.map(|it| unsigned("a token", it)).transpose()?;
    call(client, |it| {
        let cell = it.cell(name);
        let write = value.map_or_else(|| cell.delete(), |value| cell.set(value));
        write.if_version(if_version).token(token)
    })
}

pub fn cell_offer(client: i64, name: String, version: i64, value: Vec<u8>) -> Result<i64> {
    call(client, |it| Call::offer(&it.cell(name), version.cast_unsigned(), &value))
}

pub fn cell_changed(client: i64, name: String, version: i64) -> Result<i64> {
    call(client, |it| it.cell(name).changed(version.cast_unsigned(), None))
}

pub fn election_campaign(client: i64, name: String, value: String, terms: Terms) -> Result<i64> {
    let options = terms.options()?;
    call(client, |it| it.election(name).campaign(value).options(options))
}

pub fn election_leader(client: i64, name: String) -> Result<i64> {
    call(client, |it| it.election(name).leader())
}

pub fn election_changed(client: i64, name: String, token: i64) -> Result<i64> {
    call(client, |it| it.election(name).changed(token.cast_unsigned(), None))
}

pub fn latch_count_down(client: i64, name: String, count: i32, key: Option<String>) -> Result<i64> {
    call(client, |it| it.latch(name, count.into()).count_down(key.as_deref()))
}

pub fn latch_remaining(client: i64, name: String, count: i32) -> Result<i64> {
    call(client, |it| it.latch(name, count.into()).remaining())
}

pub fn latch_opened(client: i64, name: String, count: i32, timeout: Option<f64>) -> Result<i64> {
    let timeout = duration("timeout", timeout)?;
    call(client, |it| it.latch(name, count.into()).opened(timeout))
}

pub fn latch_delete(client: i64, name: String, count: i32) -> Result<i64> {
    call(client, |it| it.latch(name, count.into()).delete())
}

pub fn stripe(name: String, key: String, stripes: i32) -> Result<String> {
    dlock_core::stripe(&name, key, stripes.into())
}

impl From<dlock_core::Entry> for Entry {
    fn from(entry: dlock_core::Entry) -> Self {
        let written = entry.written.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let written = written.try_into().unwrap_or(i64::MAX);
        Self { value: entry.value, version: entry.version.cast_signed(), written }
    }
}

impl From<dlock_core::Leader> for Leader {
    fn from(leader: dlock_core::Leader) -> Self {
        Self { value: leader.value, token: leader.token.cast_signed() }
    }
}
