//! The core's host on a JavaScript event loop.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Waker};

use dlock_core::bridge::Port;
use dlock_core::host::{BoxFuture, Endpoint, Host, Instant, Stream, Tls};

use super::imports;
use super::streams::Streams;
use super::timers::{self, Timers};

/// There is one thread, and a panic ends the module.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing unwinds")
}

pub struct EventLoop {
    id: f64,
    identity: (String, u32),
    clock_lags: bool,
    /// A client has one task, so they are all polled when any is woken.
    tasks: Mutex<Vec<BoxFuture<()>>>,
    woken: Arc<Port>,
    waker: Waker,
    pub timers: Timers,
    pub streams: Streams,
}

impl EventLoop {
    pub fn new(id: f64, identity: (String, u32), clock_lags: bool) -> Self {
        let woken = Port::new(move || imports::wake(id));
        let (waker, timers, streams) = (woken.waker(0), Timers::new(id), Streams::new(id));
        Self { id, identity, clock_lags, tasks: Mutex::default(), woken, waker, timers, streams }
    }

    pub fn run(&self) {
        while !self.woken.drain().is_empty() {
            let mut tasks = std::mem::take(&mut *lock(&self.tasks));
            let cx = &mut Context::from_waker(&self.waker);
            tasks.retain_mut(|task| task.as_mut().poll(cx).is_pending());
            let mut all = lock(&self.tasks);
            tasks.append(&mut all);
            *all = tasks;
        }
        self.timers.rest();
    }

    /// A task keeps its host, so the tasks must be dropped first.
    pub fn stop(&self) {
        let tasks = std::mem::take(&mut *lock(&self.tasks));
        drop(tasks);
        imports::gone(self.id);
    }
}

impl Host for EventLoop {
    fn now(&self) -> Instant {
        timers::now()
    }

    fn clock_lags(&self) -> bool {
        self.clock_lags
    }

    fn date(&self) -> u64 {
        imports::date() as u64
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<()> {
        self.timers.sleep_until(deadline)
    }

    fn spawn(&self, task: BoxFuture<()>) -> io::Result<()> {
        lock(&self.tasks).push(task);
        self.waker.wake_by_ref();
        Ok(())
    }

    fn defer(&self, callback: Box<dyn FnOnce() + Send>) {
        let _ = self.spawn(Box::pin(async { callback() }));
    }

    fn connect(&self, endpoint: &Endpoint) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        self.streams.open(endpoint, None)
    }

    fn connect_tls(&self, endpoint: &Endpoint, tls: Tls) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        self.streams.open(endpoint, Some(tls))
    }

    fn random(&self) -> u128 {
        let mut bytes = [0; 16];
        imports::random(&mut bytes);
        u128::from_ne_bytes(bytes)
    }

    fn identity(&self) -> (String, u32) {
        self.identity.clone()
    }
}
