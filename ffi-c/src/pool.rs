//! The threads that run callbacks. A job never waits for a thread that is inside another.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use dlock_core::bridge;

use crate::lock;

/// How long a thread with nothing to do waits before it ends.
pub const IDLE: Duration = Duration::from_secs(1);

pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    /// Threads that are not inside a job, and so will look at the queue again.
    free: usize,
    stopped: bool,
}

impl Pool {
    /// Queues `jobs`. True if none is left waiting. Each call tries again to start a missing thread.
    pub fn run(self: &Arc<Self>, jobs: Vec<Job>) -> bool {
        let mut state = lock(&self.state);
        state.queue.extend(jobs);
        self.staff(&mut state);
        state.queue.is_empty()
    }

    /// Starts no more jobs, and lets each thread end.
    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }

    fn staff(self: &Arc<Self>, state: &mut State) {
        if state.queue.is_empty() || state.stopped {
            return;
        }
        if state.free > 0 {
            return self.changed.notify_one();
        }
        let pool = Arc::clone(self);
        // Callbacks are C, and expect the stack that its threads usually get.
        let thread = thread::Builder::new().name("dlock-callback".into()).stack_size(8 << 20);
        state.free += usize::from(thread.spawn(move || pool.work()).is_ok());
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.state);
        loop {
            let idle = |state: &mut State| state.queue.is_empty() && !state.stopped;
            let waited = self.changed.wait_timeout_while(state, IDLE, idle);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.free -= 1;
            if state.stopped {
                return;
            }
            let Some(job) = state.queue.pop_front() else { return };
            self.staff(&mut state);
            drop(state);
            // The panic hook has logged any failure, and there is no caller to tell.
            let _ = bridge::guard(job);
            state = lock(&self.state);
            state.free += 1;
        }
    }
}
