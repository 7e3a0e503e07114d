//! The methods that start a call, whose outcome comes through `drain`.

use dlock_core::Client;
use dlock_core::bridge::{self, Call};

use crate::addon::Addon;
use crate::build::*;
use crate::convert::{self, OrThrow};

#[cfg_attr(native, napi)]
#[cfg_attr(not(native), wasm_bindgen)]
impl Addon {
    #[cfg_attr(native, napi)]
    pub fn connect(&self, tag: f64, client: f64) -> Result<()> {
        self.start(tag, client, |client| Ok(client.ready().into()))
    }

    #[cfg_attr(native, napi)]
    pub fn close(&self, tag: f64, client: f64) -> Result<()> {
        self.start(tag, client, |client| Ok(client.close().into()))
    }

    #[cfg_attr(native, napi)]
    pub fn acquire(
        &self,
        tag: f64,
        client: f64,
        name: String,
        tries: bool,
        terms: Option<Terms>,
    ) -> Result<()> {
        let begin = if tries { Call::try_acquire } else { Call::acquire };
        self.start(tag, client, |client| Ok(begin(client, &name, convert::acquire_options(terms)?)))
    }

    #[cfg_attr(native, napi)]
    pub fn lock_all(
        &self,
        tag: f64,
        client: f64,
        names: Vec<String>,
        tries: bool,
        terms: Option<Terms>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            let options = convert::acquire_options(terms)?;
            Ok(match tries {
                true => client.try_lock_all(names).options(options).into(),
                false => client.lock_all(names).options(options).into(),
            })
        })
    }

    #[cfg_attr(native, napi)]
    pub fn once(
        &self,
        tag: f64,
        client: f64,
        name: String,
        cooldown_ms: f64,
        terms: Option<Terms>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            let once = client.once(name, bridge::millis("cooldownMs", cooldown_ms)?);
            Ok(once.options(convert::acquire_options(terms)?).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn campaign(
        &self,
        tag: f64,
        client: f64,
        name: String,
        value: String,
        terms: Option<Terms>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            let campaign = client.election(name).campaign(value);
            Ok(campaign.options(convert::acquire_options(terms)?).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn downgrade(&self, tag: f64, lease: f64) -> Result<()> {
        self.submit(tag, || Ok(self.lease(lease)?.downgrade().into()))
    }

    #[cfg_attr(native, napi)]
    pub fn release(&mut self, tag: f64, lease: f64) -> Result<()> {
        let lease = self.take_lease(lease).or_throw()?;
        self.submit(tag, || Ok(lease.release(false)))
    }

    #[cfg_attr(native, napi)]
    pub fn read(&self, tag: f64, client: f64, name: String, unless: Option<f64>) -> Result<()> {
        self.start(tag, client, |client| {
            let cell = client.cell(name);
            Ok(unless.map_or_else(|| cell.get(), |last| cell.changed(last as u64, None)).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn write(
        &self,
        tag: f64,
        client: f64,
        name: String,
        value: Option<Uint8ArraySlice>,
        if_version: Option<f64>,
        token: Option<f64>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            let cell = client.cell(name);
            let write = value.map_or_else(|| cell.delete(), |value| cell.set(&*value));
            let (if_version, token) = (if_version.map(|it| it as u64), token.map(|it| it as u64));
            Ok(write.if_version(if_version).token(token).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn offer(
        &self,
        tag: f64,
        client: f64,
        name: String,
        version: f64,
        value: Uint8ArraySlice,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            Ok(Call::offer(&client.cell(name), version as u64, &value))
        })
    }

    #[cfg_attr(native, napi)]
    pub fn leader(&self, tag: f64, client: f64, name: String, unless: Option<f64>) -> Result<()> {
        self.start(tag, client, |client| {
            let election = client.election(name);
            let changed = |last| election.changed(last as u64, None);
            Ok(unless.map_or_else(|| election.leader(), changed).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn count_down(
        &self,
        tag: f64,
        client: f64,
        name: String,
        count: f64,
        key: Option<String>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            Ok(client.latch(name, count as i64).count_down(key.as_deref()).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn latch_remaining(&self, tag: f64, client: f64, name: String, count: f64) -> Result<()> {
        self.start(tag, client, |client| Ok(client.latch(name, count as i64).remaining().into()))
    }

    #[cfg_attr(native, napi)]
    pub fn latch_wait(
        &self,
        tag: f64,
        client: f64,
        name: String,
        count: f64,
        timeout_ms: Option<f64>,
    ) -> Result<()> {
        self.start(tag, client, |client| {
            let timeout = timeout_ms.map(|ms| bridge::millis("timeoutMs", ms)).transpose()?;
            Ok(client.latch(name, count as i64).opened(timeout).into())
        })
    }

    #[cfg_attr(native, napi)]
    pub fn latch_delete(&self, tag: f64, client: f64, name: String, count: f64) -> Result<()> {
        self.start(tag, client, |client| Ok(client.latch(name, count as i64).delete().into()))
    }

    #[cfg_attr(native, napi)]
    pub fn inspect(&self, tag: f64, client: f64, name: String) -> Result<()> {
        self.start(tag, client, |client| Ok(client.inspect(name).into()))
    }

    #[cfg_attr(native, napi)]
    pub fn list(
        &self,
        tag: f64,
        client: f64,
        prefix: String,
        cursor: Option<String>,
    ) -> Result<()> {
        self.start(tag, client, |client| Ok(client.list(prefix, cursor.as_deref()).into()))
    }

    #[cfg_attr(native, napi)]
    pub fn revoke(&self, tag: f64, client: f64, name: String, token: f64, now: bool) -> Result<()> {
        self.start(tag, client, |client| Ok(client.revoke(name, token as u64, now).into()))
    }
}

impl Addon {
    fn start(
        &self,
        tag: f64,
        client: f64,
        call: impl FnOnce(&Client) -> dlock_core::Result<Call>,
    ) -> Result<()> {
        self.submit(tag, || call(self.client(client)?))
    }

    fn submit(&self, tag: f64, call: impl FnOnce() -> dlock_core::Result<Call>) -> Result<()> {
        bridge::guard(|| call().map(|call| self.inbox.submit(tag as u64, call)))
            .and_then(|done| done)
            .or_throw()
    }
}
