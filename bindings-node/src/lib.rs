//! The add-on under the TypeScript layer. `lib/core.ts` describes each method.
//!
//! Only numbers and strings cross: a JavaScript object for each call would cost more than the call.

mod convert;
mod news;

use std::sync::{Arc, Once};

use dlock_core::bridge::{self, Call, Desk, HostLease, Inbox};
use dlock_core::{Client, Credentials, Error, ErrorKind};
use napi::bindgen_prelude::{Float64ArraySlice, Function};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;
use rustc_hash::FxHashMap;

use self::convert::{OrThrow, Setting, Terms, Thrown};
use self::news::News;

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
        self.submit(tag, || Ok(self.client(client)?.ready().into()))
    }

    #[napi]
    pub fn close(&self, tag: i64, client: i64) -> napi::Result<(), Thrown> {
        self.submit(tag, || Ok(self.client(client)?.close().into()))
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
        self.submit(tag, || {
            Ok(begin(self.client(client)?, &name, convert::acquire_options(terms)?))
        })
    }

    #[napi]
    pub fn release(&mut self, tag: i64, lease: i64) -> napi::Result<(), Thrown> {
        let lease = self.leases.remove(&lease).ok_or_else(unknown).or_throw()?;
        self.submit(tag, || Ok(lease.release(false)))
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
        self.leases.get(&lease).ok_or_else(unknown).and_then(|lease| lease.check()).or_throw()
    }

    #[napi]
    pub fn watch(&self, tag: i64, lease: i64) -> napi::Result<(), Thrown> {
        let lease = self.leases.get(&lease).ok_or_else(unknown).or_throw()?;
        self.inbox.watch(tag as u64, Arc::clone(lease));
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
    pub fn force_panic(&self, client: i64) -> napi::Result<(), Thrown> {
        self.client(client).and_then(bridge::force_panic).or_throw()
    }
}

impl Addon {
    fn client(&self, client: i64) -> dlock_core::Result<&Client> {
        self.clients.get(&client).ok_or_else(unknown)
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
