//! The add-on under the TypeScript layer. `lib/core.ts` describes each method.
//!
//! An outcome crosses as numbers, strings and bytes: building an object here would cost more than
//! the call. Only those in `operator`, which are rare, cross as objects.

mod convert;
mod news;
mod operator;

use std::sync::{Arc, Once};

use dlock_core::bridge::{self, Call, Desk, HostLease, Inbox};
use dlock_core::{Client, Credentials, Error, ErrorKind};
use napi::Env;
use napi::bindgen_prelude::{Float64ArraySlice, Function, Uint8ArraySlice};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;
use rustc_hash::FxHashMap;

use self::convert::{OrThrow, Setting, Terms, Thrown};
use self::news::News;
use self::operator::{Claim, Metrics, Page};

type Leases = FxHashMap<i64, Arc<HostLease>>;

/// One for each JavaScript thread that loads the package.
#[napi]
pub struct Addon {
    inbox: Inbox,
    news: News,
    clients: FxHashMap<i64, Client>,
    desks: FxHashMap<i64, Desk>,
    leases: Leases,
}

/// By now Node has stopped its workers, and no JavaScript can run.
extern "C" fn after_node() {
    let _ = bridge::guard(|| bridge::at_exit(false));
}

#[napi]
#[allow(missing_docs, reason = "lib/core.ts documents the methods")]
impl Addon {
    #[napi(constructor)]
    pub fn new(ring: Function<(), ()>) -> napi::Result<Self> {
        static PROCESS: Once = Once::new();
        PROCESS.call_once(|| {
            bridge::capture_logs();
            // SAFETY: the add-on is linked so that it is never unloaded.
            unsafe { libc::atexit(after_node) };
        });
        let ring = ring.build_threadsafe_function::<()>().weak::<true>().build()?;
        let inbox = Inbox::new(move || {
            ring.call((), ThreadsafeFunctionCallMode::NonBlocking);
        });
        Ok(Self {
            inbox,
            news: News::default(),
            clients: FxHashMap::default(),
            desks: FxHashMap::default(),
            leases: Leases::default(),
        })
    }

    #[napi]
    pub fn open(
        &mut self,
        client: i64,
        address: Option<String>,
        settings: Vec<Setting>,
        asks: bool,
    ) -> napi::Result<(), Thrown> {
        let (mut options, desk) =
            (convert::options(settings).or_throw()?, asks.then(Desk::default));
        if let Some(desk) = &desk {
            options = desk.serve(options);
        }
        self.clients
            .insert(client, bridge::client(address.as_deref(), options, "node").or_throw()?);
        self.desks.extend(desk.map(|desk| (client, desk)));
        Ok(())
    }

    #[napi]
    pub fn await_request(&self, tag: i64, client: i64) {
        self.desks.get(&client).inspect(|desk| self.inbox.submit(tag as u64, Call::request(desk)));
    }

    #[napi]
    pub fn answer(
        &self,
        client: i64,
        username: Option<String>,
        password: Option<String>,
        failure: Option<String>,
    ) {
        let answer = failure.map_or(Ok(Credentials { username, password }), Err);
        self.desks.get(&client).inspect(|desk| desk.answer(answer));
    }

    #[napi]
    pub fn connect(&self, tag: i64, client: i64) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.ready().into()))
    }

    #[napi]
    pub fn close(&self, tag: i64, client: i64) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.close().into()))
    }

    #[napi]
    pub fn acquire(
        &self,
        tag: i64,
        client: i64,
        name: String,
        tries: bool,
        terms: Option<Terms>,
    ) -> napi::Result<(), Thrown> {
        let begin = if tries { Call::try_acquire } else { Call::acquire };
        self.start(tag, client, |client| Ok(begin(client, &name, convert::acquire_options(terms)?)))
    }

    #[napi]
    pub fn lock_all(
        &self,
        tag: i64,
        client: i64,
        names: Vec<String>,
        tries: bool,
        terms: Option<Terms>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let options = convert::acquire_options(terms)?;
            Ok(match tries {
                true => client.try_lock_all(names).options(options).into(),
                false => client.lock_all(names).options(options).into(),
            })
        })
    }

    #[napi]
    pub fn once(
        &self,
        tag: i64,
        client: i64,
        name: String,
        cooldown_ms: f64,
        terms: Option<Terms>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let once = client.once(name, bridge::millis("cooldownMs", cooldown_ms)?);
            Ok(once.options(convert::acquire_options(terms)?).into())
        })
    }

    #[napi]
    pub fn campaign(
        &self,
        tag: i64,
        client: i64,
        name: String,
        value: String,
        terms: Option<Terms>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let campaign = client.election(name).campaign(value);
            Ok(campaign.options(convert::acquire_options(terms)?).into())
        })
    }

    #[napi]
    pub fn downgrade(&self, tag: i64, lease: i64) -> napi::Result<(), Thrown> {
        self.submit(tag, || Ok(self.lease(lease)?.downgrade().into()))
    }

    #[napi]
    pub fn release(&mut self, tag: i64, lease: i64) -> napi::Result<(), Thrown> {
        let lease = self.leases.remove(&lease).ok_or_else(unknown).or_throw()?;
        self.submit(tag, || Ok(lease.release(false)))
    }

    #[napi]
    pub fn read(
        &self,
        tag: i64,
        client: i64,
        name: String,
        unless: Option<i64>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let cell = client.cell(name);
            Ok(unless.map_or_else(|| cell.get(), |last| cell.changed(last as u64, None)).into())
        })
    }

    #[napi]
    pub fn write(
        &self,
        tag: i64,
        client: i64,
        name: String,
        value: Option<Uint8ArraySlice>,
        if_version: Option<i64>,
        token: Option<i64>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let cell = client.cell(name);
            let write = value.map_or_else(|| cell.delete(), |value| cell.set(&*value));
            let (if_version, token) = (if_version.map(|it| it as u64), token.map(|it| it as u64));
            Ok(write.if_version(if_version).token(token).into())
        })
    }

    #[napi]
    pub fn offer(
        &self,
        tag: i64,
        client: i64,
        name: String,
        version: i64,
        value: Uint8ArraySlice,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            Ok(Call::offer(&client.cell(name), version as u64, &value))
        })
    }

    #[napi]
    pub fn leader(
        &self,
        tag: i64,
        client: i64,
        name: String,
        unless: Option<i64>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let election = client.election(name);
            let changed = |last| election.changed(last as u64, None);
            Ok(unless.map_or_else(|| election.leader(), changed).into())
        })
    }

    #[napi]
    pub fn count_down(
        &self,
        tag: i64,
        client: i64,
        name: String,
        count: i64,
        key: Option<String>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            Ok(client.latch(name, count).count_down(key.as_deref()).into())
        })
    }

    #[napi]
    pub fn latch_remaining(
        &self,
        tag: i64,
        client: i64,
        name: String,
        count: i64,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.latch(name, count).remaining().into()))
    }

    #[napi]
    pub fn latch_wait(
        &self,
        tag: i64,
        client: i64,
        name: String,
        count: i64,
        timeout_ms: Option<f64>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| {
            let timeout = timeout_ms.map(|ms| bridge::millis("timeoutMs", ms)).transpose()?;
            Ok(client.latch(name, count).opened(timeout).into())
        })
    }

    #[napi]
    pub fn latch_delete(
        &self,
        tag: i64,
        client: i64,
        name: String,
        count: i64,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.latch(name, count).delete().into()))
    }

    #[napi]
    pub fn inspect(&self, tag: i64, client: i64, name: String) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.inspect(name).into()))
    }

    #[napi]
    pub fn list(
        &self,
        tag: i64,
        client: i64,
        prefix: String,
        cursor: Option<String>,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.list(prefix, cursor.as_deref()).into()))
    }

    #[napi]
    pub fn revoke(
        &self,
        tag: i64,
        client: i64,
        name: String,
        token: i64,
        now: bool,
    ) -> napi::Result<(), Thrown> {
        self.start(tag, client, |client| Ok(client.revoke(name, token as u64, now).into()))
    }

    #[napi]
    pub fn metrics(&self, client: i64) -> napi::Result<Metrics, Thrown> {
        self.client(client).and_then(|client| bridge::guard(|| client.metrics().into())).or_throw()
    }

    #[napi]
    pub fn stripe(
        &self,
        name: String,
        key: Uint8ArraySlice,
        stripes: i64,
    ) -> napi::Result<String, Thrown> {
        dlock_core::stripe(&name, &*key, stripes).or_throw()
    }

    #[napi]
    pub fn tokens(&self, lease: i64) -> napi::Result<Vec<(String, f64)>, Thrown> {
        let tokens = self.lease(lease).or_throw()?.tokens();
        Ok(tokens.map(|(name, token)| (name.into(), token as f64)).collect())
    }

    #[napi]
    pub fn release_now(&mut self, lease: i64) -> napi::Result<(), Thrown> {
        self.leases
            .remove(&lease)
            .ok_or_else(unknown)
            .and_then(|lease| lease.release_now())
            .or_throw()
    }

    #[napi]
    pub fn remaining(&self, lease: i64) -> f64 {
        self.leases.get(&lease).map_or(0.0, |lease| lease.remaining().as_secs_f64() * 1000.0)
    }

    #[napi]
    pub fn check(&self, lease: i64) -> napi::Result<(), Thrown> {
        self.lease(lease).and_then(|lease| lease.check()).or_throw()
    }

    #[napi]
    pub fn watch(&self, tag: i64, lease: i64) -> napi::Result<(), Thrown> {
        self.inbox.watch(tag as u64, Arc::clone(self.lease(lease).or_throw()?));
        Ok(())
    }

    #[napi]
    pub fn cancel(&self, tag: i64) -> bool {
        self.inbox.cancel(tag as u64)
    }

    #[napi]
    pub fn forget(&mut self, handle: i64) {
        self.clients.remove(&handle);
        self.desks.remove(&handle);
        self.leases.remove(&handle);
    }

    #[napi]
    pub fn receive_logs(&self) {
        self.inbox.receive_logs();
    }

    #[napi]
    pub fn drain(&mut self, mut records: Float64ArraySlice) -> u32 {
        // SAFETY: JavaScript is not running, and the array is not shared with another thread.
        self.news.write(&self.inbox, &mut self.leases, unsafe { records.as_mut() })
    }

    #[napi]
    pub fn take_text(&mut self) -> String {
        self.news.take_text()
    }

    #[napi]
    pub fn take_bytes<'env>(&mut self, env: &'env Env) -> napi::Result<Uint8ArraySlice<'env>> {
        Uint8ArraySlice::copy_from(env, self.news.take_bytes())
    }

    #[napi]
    pub fn take_claims(&mut self) -> Vec<Claim> {
        self.news.take_claims().into_iter().map(Claim::from).collect()
    }

    #[napi]
    pub fn take_page(&mut self) -> Page {
        self.news.take_page().into()
    }

    #[napi]
    pub fn force_panic(&self, client: i64) -> napi::Result<(), Thrown> {
        self.client(client).and_then(bridge::force_panic).or_throw()
    }
}

impl Addon {
    fn client(&self, client: i64) -> dlock_core::Result<&Client> {
        self.clients.get(&client).ok_or_else(unknown)
    }

    fn lease(&self, lease: i64) -> dlock_core::Result<&Arc<HostLease>> {
        self.leases.get(&lease).ok_or_else(unknown)
    }

    fn start(
        &self,
        tag: i64,
        client: i64,
        call: impl FnOnce(&Client) -> dlock_core::Result<Call>,
    ) -> napi::Result<(), Thrown> {
        self.submit(tag, || call(self.client(client)?))
    }

    fn submit(
        &self,
        tag: i64,
        call: impl FnOnce() -> dlock_core::Result<Call>,
    ) -> napi::Result<(), Thrown> {
        bridge::guard(|| call().map(|call| self.inbox.submit(tag as u64, call)))
            .and_then(|done| done)
            .or_throw()
    }
}

/// The thread's JavaScript has ended, so nothing works under its leases any more.
impl Drop for Addon {
    fn drop(&mut self) {
        self.clients.values().for_each(|client| drop(client.close()));
    }
}

fn unknown() -> Error {
    Error::new(ErrorKind::Internal, "a bug in dlock: an unknown handle")
}
