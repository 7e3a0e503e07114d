//! The clients and leases that JavaScript knows by number.

use std::sync::Arc;

use dlock_core::bridge::{self, Call, Desk, HostLease, Inbox};
use dlock_core::{Client, Credentials, Error, ErrorKind};
use rustc_hash::FxHashMap;

use crate::build::*;
use crate::convert::{self, OrThrow};
use crate::json;
use crate::news::News;

pub type Leases = FxHashMap<u64, Arc<HostLease>>;

/// One for each JavaScript thread that loads the add-on, and for each client in WebAssembly.
#[cfg_attr(native, napi)]
#[cfg_attr(not(native), wasm_bindgen)]
pub struct Addon {
    pub(crate) inbox: Inbox,
    pub(crate) news: News,
    clients: FxHashMap<u64, Client>,
    desks: FxHashMap<u64, Desk>,
    leases: Leases,
    pub(crate) build: Build,
}

#[cfg_attr(native, napi)]
#[cfg_attr(not(native), wasm_bindgen)]
impl Addon {
    #[cfg_attr(native, napi)]
    pub fn open(
        &mut self,
        client: f64,
        address: Option<String>,
        settings: Vec<Setting>,
        asks: bool,
    ) -> Result<()> {
        let (mut options, desk) =
            (convert::options(settings).or_throw()?, asks.then(Desk::default));
        if let Some(desk) = &desk {
            options = desk.serve(options);
        }
        let made = self.build.client(address.as_deref(), options).or_throw()?;
        self.clients.insert(client as u64, made);
        self.desks.extend(desk.map(|desk| (client as u64, desk)));
        Ok(())
    }

    #[cfg_attr(native, napi)]
    pub fn await_request(&self, tag: f64, client: f64) {
        if let Some(desk) = self.desks.get(&(client as u64)) {
            self.inbox.submit(tag as u64, Call::request(desk));
        }
    }

    #[cfg_attr(native, napi)]
    pub fn answer(
        &self,
        client: f64,
        username: Option<String>,
        password: Option<String>,
        failure: Option<String>,
    ) {
        let answer = failure.map_or(Ok(Credentials { username, password }), Err);
        self.desks.get(&(client as u64)).inspect(|desk| desk.answer(answer));
    }

    #[cfg_attr(native, napi)]
    pub fn metrics(&self, client: f64) -> Result<String> {
        let show = |client: &Client| bridge::guard(|| json::metrics(&client.metrics()));
        self.client(client).and_then(show).or_throw()
    }

    #[cfg_attr(native, napi)]
    pub fn stripe(&self, name: String, key: Uint8ArraySlice, stripes: f64) -> Result<String> {
        dlock_core::stripe(&name, &*key, stripes as i64).or_throw()
    }

    #[cfg_attr(native, napi)]
    pub fn tokens(&self, lease: f64) -> Result<String> {
        self.lease(lease).map(|lease| json::tokens(lease)).or_throw()
    }

    #[cfg_attr(native, napi)]
    pub fn release_now(&mut self, lease: f64) -> Result<()> {
        self.take_lease(lease).and_then(|lease| lease.release_now()).or_throw()
    }

    #[cfg_attr(native, napi)]
    pub fn remaining(&self, lease: f64) -> f64 {
        let lease = self.leases.get(&(lease as u64));
        lease.map_or(0.0, |lease| lease.remaining().as_secs_f64() * 1000.0)
    }

    #[cfg_attr(native, napi)]
    pub fn check(&self, lease: f64) -> Result<()> {
        self.lease(lease).and_then(|lease| lease.check()).or_throw()
    }

    #[cfg_attr(native, napi)]
    pub fn watch(&self, tag: f64, lease: f64) -> Result<()> {
        self.inbox.watch(tag as u64, Arc::clone(self.lease(lease).or_throw()?));
        Ok(())
    }

    #[cfg_attr(native, napi)]
    pub fn cancel(&self, tag: f64) -> bool {
        self.inbox.cancel(tag as u64)
    }

    #[cfg_attr(native, napi)]
    pub fn forget(&mut self, handle: f64) {
        self.clients.remove(&(handle as u64));
        self.desks.remove(&(handle as u64));
        self.leases.remove(&(handle as u64));
    }

    #[cfg_attr(native, napi)]
    pub fn receive_logs(&self) {
        self.inbox.receive_logs();
    }

    #[cfg_attr(native, napi)]
    pub fn take_text(&mut self) -> String {
        self.news.take_text()
    }

    #[cfg_attr(native, napi)]
    pub fn force_panic(&self, client: f64) -> Result<()> {
        self.client(client).and_then(bridge::force_panic).or_throw()
    }
}

impl Addon {
    pub(crate) fn assemble(inbox: Inbox, build: Build) -> Self {
        let (news, clients, desks, leases) = Default::default();
        Self { inbox, news, clients, desks, leases, build }
    }

    pub(crate) fn write_news(&mut self, records: &mut [f64]) -> u32 {
        self.news.write(&self.inbox, &mut self.leases, records)
    }

    pub(crate) fn client(&self, client: f64) -> dlock_core::Result<&Client> {
        self.clients.get(&(client as u64)).ok_or_else(unknown)
    }

    pub(crate) fn lease(&self, lease: f64) -> dlock_core::Result<&Arc<HostLease>> {
        self.leases.get(&(lease as u64)).ok_or_else(unknown)
    }

    pub(crate) fn take_lease(&mut self, lease: f64) -> dlock_core::Result<Arc<HostLease>> {
        self.leases.remove(&(lease as u64)).ok_or_else(unknown)
    }
}

/// Its JavaScript has ended, so nothing works under its leases any more.
impl Drop for Addon {
    fn drop(&mut self) {
        self.clients.values().for_each(|client| drop(client.close()));
    }
}

fn unknown() -> Error {
    Error::new(ErrorKind::Internal, "a bug in dlock: an unknown handle")
}
