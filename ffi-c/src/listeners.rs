//! Callbacks that can be taken back, after which their data is safe to free.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::boundary::this_thread;
use crate::lock;

type Listener<T> = Arc<dyn Fn(T) + Send + Sync>;

pub struct Listeners<T> {
    state: Mutex<State<T>>,
    returned: Condvar,
}

struct State<T> {
    listeners: HashMap<u64, Listener<T>>,
    /// The key and the thread of each call in progress.
    running: Vec<(u64, u64)>,
}

impl<T> Default for Listeners<T> {
    fn default() -> Self {
        let state = State { listeners: HashMap::new(), running: Vec::new() };
        Self { state: Mutex::new(state), returned: Condvar::new() }
    }
}

impl<T> Listeners<T> {
    /// Removes the listener at `key`, and waits until no other thread is inside it.
    pub fn remove(&self, key: u64) {
        let me = this_thread();
        let busy = |state: &mut State<T>| {
            // Each time, because the running listener may have put another in its place.
            state.listeners.remove(&key);
            state.running.iter().any(|&(running, thread)| running == key && thread != me)
        };
        drop(self.returned.wait_while(lock(&self.state), busy).map_err(PoisonError::into_inner));
    }

    pub fn insert(&self, key: u64, listener: impl Fn(T) + Send + Sync + 'static) {
        lock(&self.state).listeners.insert(key, Arc::new(listener));
    }

    /// Removes a listener that is known not to be running.
    pub fn forget(&self, key: u64) {
        lock(&self.state).listeners.remove(&key);
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.state).listeners.is_empty()
    }

    /// Calls the listener at `key`, if there is one.
    pub fn tell(&self, key: u64, news: T) {
        let state = lock(&self.state);
        if let Some(listener) = state.listeners.get(&key).cloned() {
            self.call(state, key, &listener, news);
        }
    }

    /// Like `tell`, but the listener hears nothing after this. It starts only when the one before
    /// it has returned, or each could wait in `remove` for the other.
    pub fn tell_once(&self, key: u64, news: T) {
        let busy = |state: &mut State<T>| state.running.iter().any(|(running, _)| *running == key);
        let waited = self.returned.wait_while(lock(&self.state), busy);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(listener) = state.listeners.remove(&key) {
            self.call(state, key, &listener, news);
        }
    }

    fn call(&self, mut state: MutexGuard<'_, State<T>>, key: u64, listener: &Listener<T>, news: T) {
        let call = (key, this_thread());
        state.running.push(call);
        drop(state);
        listener(news);
        lock(&self.state).running.retain(|other| *other != call);
        self.returned.notify_all();
    }
}
