//! Decides which thread drives the runtime.
//!
//! A blocking caller drives it, so that its reply needs no hop between threads. The background
//! thread takes over when somebody awaits a reply and no caller is driving, or when calls stop.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;

use super::fork::Origin;
use crate::host::BoxFuture;

/// How long the runtime stays free for the next caller. Renewals are late by at most twice this.
const LINGER: Duration = Duration::from_millis(20);

pub(crate) struct Runner {
    runtime: Option<Runtime>,
    origin: Origin,
    background: OnceLock<Thread>,
    /// Blocking callers that drive the runtime, or stand ready to.
    callers: AtomicUsize,
    /// A caller has driven since the background thread last looked.
    visited: AtomicBool,
    summoned: AtomicBool,
    background_drives: AtomicBool,
    step_aside: Notify,
}

impl Runner {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(4)
            .thread_name("dlock-resolver")
            .build()?;
        Ok(Self {
            runtime: Some(runtime),
            origin: Origin::here(),
            background: OnceLock::new(),
            callers: AtomicUsize::new(0),
            visited: AtomicBool::new(true),
            summoned: AtomicBool::new(false),
            background_drives: AtomicBool::new(false),
            step_aside: Notify::new(),
        })
    }

    pub fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the runtime lives until drop")
    }

    /// Starts the background thread, which lives as long as `task`.
    pub fn start(self: &Arc<Self>, task: BoxFuture<()>) -> io::Result<()> {
        let runner = Arc::clone(self);
        let mut task = self.runtime().spawn(task);
        let abort = task.abort_handle();
        let thread = thread::Builder::new().name("dlock".into()).spawn(move || {
            while !task.is_finished() {
                runner.rest();
                runner.drive(Pin::new(&mut task));
            }
        });
        let thread = thread.inspect_err(|_| abort.abort())?;
        self.background.get_or_init(|| thread.thread().clone());
        Ok(())
    }

    fn rest(&self) {
        loop {
            let quiet = !self.visited.swap(false, SeqCst);
            if self.callers.load(SeqCst) == 0 && (self.summoned.swap(false, SeqCst) || quiet) {
                return;
            }
            thread::park_timeout(LINGER);
        }
    }

    fn drive(&self, mut task: Pin<&mut impl Future>) {
        let mut asked = pin!(self.step_aside.notified());
        self.background_drives.store(true, SeqCst);
        self.runtime().block_on(poll_fn(|cx| {
            let done = self.callers.load(SeqCst) > 0
                || asked.as_mut().poll(cx).is_ready()
                || task.as_mut().poll(cx).is_ready();
            if done { Poll::Ready(()) } else { Poll::Pending }
        }));
        self.background_drives.store(false, SeqCst);
    }

    /// Makes sure that some thread drives. A caller that does so checks again when it leaves.
    pub fn summon(&self) {
        if self.callers.load(SeqCst) == 0
            && !self.summoned.swap(true, SeqCst)
            && !self.background_drives.load(SeqCst)
            && let Some(thread) = self.background.get()
        {
            thread.unpark();
        }
    }

    /// Drives the runtime until `future` completes or `limit` passes. On leaving, the background
    /// thread is summoned if `more_to_do`.
    pub fn block_on<F: Future + Unpin>(
        &self,
        future: &mut F,
        limit: Option<Duration>,
        more_to_do: impl FnOnce() -> bool,
    ) -> Option<F::Output> {
        if Handle::try_current().is_ok() {
            // tokio refuses to nest runtimes, so the background thread does the I/O.
            return park_on(future, limit);
        }
        self.callers.fetch_add(1, SeqCst);
        self.summoned.store(false, SeqCst);
        let waited = Cell::new(false);
        let future = poll_fn(|cx| {
            let poll = Pin::new(&mut *future).poll(cx);
            // After the first poll, so that the request is on its way while the threads swap.
            if poll.is_pending() && !waited.replace(true) && self.background_drives.load(SeqCst) {
                self.step_aside.notify_waiters();
            }
            poll
        });
        let output = self.runtime().block_on(async {
            let output = match limit {
                Some(limit) => tokio::time::timeout(limit, future).await.ok(),
                None => Some(future.await),
            };
            // A stream of calls that need no wait, such as re-entries, can keep the background
            // thread out. Renewal then depends on the turns that they give.
            if !waited.get() && !self.background_drives.load(SeqCst) {
                tokio::task::yield_now().await;
            }
            output
        });
        if waited.get() {
            self.visited.store(true, SeqCst);
        }
        if self.callers.fetch_sub(1, SeqCst) == 1 && more_to_do() {
            self.summon();
        }
        output
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        match self.runtime.take() {
            // A forked child shares the runtime's descriptors with its parent.
            Some(runtime) if self.origin.is_inherited() => std::mem::forget(runtime),
            Some(runtime) => runtime.shutdown_background(),
            None => {}
        }
    }
}

/// Waits for `future` while some other thread drives.
pub(crate) fn park_on<F: Future + Unpin>(
    future: &mut F,
    limit: Option<Duration>,
) -> Option<F::Output> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let start = Instant::now();
    loop {
        if let Poll::Ready(output) = Pin::new(&mut *future).poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match limit {
            Some(limit) => thread::park_timeout(limit.checked_sub(start.elapsed())?),
            None => thread::park(),
        }
    }
}
