//! The event thread, which collects outcomes, losses, logs and cancels. It runs no callback itself,
//! so none can hold it up. It starts when something is awaited, and ends when nothing is.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;

use dlock_core::bridge::{self, Call, HostLease, Inbox, Notice, Outcome, PerProcess};
use dlock_core::{Error, ErrorKind, Result};

use crate::boundary::{in_core, no_thread};
use crate::callbacks::OnDone;
use crate::cancel::{self, Trigger};
use crate::listeners::Listeners;
use crate::logs::Logs;
use crate::pool::{IDLE, Job, Pool};
use crate::{bell, lock};

static EVENTS: PerProcess<Events> = PerProcess::new();

pub struct Events {
    state: Mutex<State>,
    inbox: Inbox,
    pool: Arc<Pool>,
    /// Loss callbacks, under their leases' tags.
    losses: Listeners<String>,
    pub logs: Logs,
}

#[derive(Default)]
struct State {
    /// Asynchronous calls.
    calls: HashMap<u64, (OnDone, Option<Trigger>)>,
    /// Blocked threads that have a cancel handle.
    blocked: HashMap<u64, (Waker, Trigger)>,
    running: bool,
    stopped: bool,
}

impl Default for Events {
    fn default() -> Self {
        bell::hang();
        Self {
            state: Mutex::default(),
            inbox: Inbox::new(bell::ring),
            pool: Arc::default(),
            losses: Listeners::default(),
            logs: Logs::default(),
        }
    }
}

/// A number for a call or a lease, which no other has in this process or its parent.
pub fn new_tag() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Makes a call with `start`, on a thread that can, and waits for it.
pub fn run<C: Into<Call>>(
    trigger: Option<Trigger>,
    start: impl FnOnce() -> C + Send,
) -> Result<Outcome> {
    in_core(|| wait(start().into(), trigger.as_ref()))
}

/// Blocks until `call` ends or is cancelled, doing its I/O meanwhile.
pub fn wait(mut call: Call, trigger: Option<&Trigger>) -> Result<Outcome> {
    let outcome = match trigger {
        None => call.wait_unless(|_| false),
        Some(trigger) => Events::get().wait_unless(&mut call, trigger),
    };
    match outcome {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => Err(cancel::error()),
    }
}

impl Events {
    pub fn get() -> Arc<Self> {
        EVENTS.get()
    }

    /// Runs `add`, which gives the thread something to await, so that it cannot end in between.
    fn with_thread<T>(self: &Arc<Self>, add: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut state = lock(&self.state);
        if state.stopped {
            return Err(Error::new(ErrorKind::Closed, "the process is exiting"));
        }
        if !state.running {
            let events = Arc::clone(self);
            let thread = thread::Builder::new().name("dlock-events".into());
            thread.spawn(move || events.run()).map_err(no_thread)?;
            state.running = true;
        }
        Ok(add(&mut state))
    }

    fn wait_unless(self: &Arc<Self>, call: &mut Call, trigger: &Trigger) -> Poll<Result<Outcome>> {
        let tag = new_tag();
        let entry = |waker: &Waker| (waker.clone(), trigger.clone());
        self.with_thread(|state| state.blocked.insert(tag, entry(Waker::noop())))?;
        let outcome = call.wait_unless(|waker| {
            lock(&self.state).blocked.insert(tag, entry(waker));
            trigger.is_pulled()
        });
        lock(&self.state).blocked.remove(&tag);
        outcome
    }

    /// Makes a call with `start`, and has `done` told its outcome. On failure it does neither.
    pub fn submit(
        self: &Arc<Self>,
        start: impl FnOnce() -> Call,
        trigger: Option<Trigger>,
        done: OnDone,
    ) -> Result<()> {
        let pulled = || trigger.as_ref().is_some_and(Trigger::is_pulled);
        if pulled() {
            return Err(cancel::error());
        }
        let tag = new_tag();
        self.with_thread(|state| state.calls.insert(tag, (done, trigger.clone())))?;
        bridge::guard(|| self.inbox.submit(tag, start()))
            .inspect_err(|_| drop(lock(&self.state).calls.remove(&tag)))?;
        if pulled() {
            // The thread may have looked before the inbox had the call.
            cancel::announce();
        }
        Ok(())
    }

    pub fn watch(
        self: &Arc<Self>,
        tag: u64,
        lease: Arc<HostLease>,
        listener: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<()> {
        self.with_thread(|_| self.losses.insert(tag, listener))?;
        self.inbox.watch(tag, lease);
        Ok(())
    }

    /// On return, the lease's loss callback will not start, and is not running on another thread.
    pub fn unwatch(&self, tag: u64) {
        self.losses.remove(tag);
        self.inbox.cancel(tag);
    }

    /// Runs `listen`, which sets the log callback, and sees that there is a thread to serve it.
    pub fn serve_logs(self: &Arc<Self>, listen: impl FnOnce(&Logs)) -> Result<()> {
        self.with_thread(|_| listen(&self.logs))
    }

    /// Starts no more callbacks, and lets the threads end.
    pub fn stop(&self) {
        self.pool.stop();
        lock(&self.state).stopped = true;
        bell::ring();
    }

    fn run(self: Arc<Self>) {
        loop {
            let rung = bell::wait(IDLE);
            // After a panic, which the hook has logged, other calls still need this thread.
            let all_started = self.pool.run(bridge::guard(|| self.collect()).unwrap_or_default());
            let mut state = lock(&self.state);
            let needless = state.calls.is_empty()
                && state.blocked.is_empty()
                && self.losses.is_empty()
                && !self.logs.has_listener();
            if state.stopped || (!rung && all_started && needless) {
                state.running = false;
                return;
            }
        }
    }

    fn collect(self: &Arc<Self>) -> Vec<Job> {
        let cancelled = if cancel::take_announcement() { self.cancel() } else { Vec::new() };
        let notices = cancelled.into_iter().chain(self.inbox.drain());
        let mut jobs: Vec<_> = notices.filter_map(|notice| self.job_for(notice)).collect();
        if self.logs.take_news() {
            let events = Arc::clone(self);
            jobs.push(Box::new(move || events.logs.deliver()));
        }
        jobs
    }

    /// Wakes the blocked threads, and withdraws the calls, whose handles have been triggered.
    fn cancel(&self) -> Vec<Notice> {
        let state = lock(&self.state);
        for (waker, _) in state.blocked.values().filter(|(_, trigger)| trigger.is_pulled()) {
            waker.wake_by_ref();
        }
        let tags: Vec<_> = (state.calls.iter())
            .filter(|(_, (_, trigger))| trigger.as_ref().is_some_and(Trigger::is_pulled))
            .map(|(tag, _)| *tag)
            .collect();
        drop(state);
        let withdrawn = tags.into_iter().filter(|tag| self.inbox.cancel(*tag));
        withdrawn.map(|tag| Notice::Done(tag, Err(cancel::error()))).collect()
    }

    fn job_for(self: &Arc<Self>, notice: Notice) -> Option<Job> {
        match notice {
            Notice::Done(tag, outcome) => {
                let (done, _) = lock(&self.state).calls.remove(&tag)?;
                Some(Box::new(move || done(outcome)))
            }
            Notice::Ended(tag, Some(reason)) => {
                let events = Arc::clone(self);
                Some(Box::new(move || events.losses.tell_once(tag, reason.to_string())))
            }
            Notice::Ended(tag, None) => {
                self.losses.forget(tag);
                None
            }
            // `Logs` fetches its own, at its callback's pace, so that the backlog stays bounded.
            Notice::Log(..) => None,
        }
    }
}
