//! Runs users' callbacks on short-lived threads, so that one that blocks delays no other.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::lock;

#[derive(Default)]
pub(super) struct Callbacks(Mutex<State>);

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Threads that are not inside a callback, and so will look at the queue again.
    free: usize,
}

impl Callbacks {
    pub fn run(self: &Arc<Self>, callback: Box<dyn FnOnce() + Send>) {
        let mut state = lock(&self.0);
        state.queue.push_back(callback);
        self.staff(&mut state);
    }

    fn staff(self: &Arc<Self>, state: &mut State) {
        if state.free > 0 || state.queue.is_empty() {
            return;
        }
        let this = Arc::clone(self);
        match thread::Builder::new().name("dlock-callback".into()).spawn(move || this.work()) {
            Ok(_) => state.free += 1,
            Err(cause) => tracing::error!("cannot start a thread for a loss callback: {cause}"),
        }
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.0);
        loop {
            state.free -= 1;
            let Some(callback) = state.queue.pop_front() else { return };
            self.staff(&mut state);
            drop(state);
            if catch_unwind(AssertUnwindSafe(callback)).is_err() {
                tracing::error!("a loss callback panicked");
            }
            state = lock(&self.0);
            state.free += 1;
        }
    }
}
