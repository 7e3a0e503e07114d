//! Any number of sleeps on one JavaScript timer.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use dlock_core::host::{BoxFuture, Instant};

use super::host::lock;
use super::imports;

pub fn now() -> Instant {
    Instant((imports::now() * 1e6) as u64)
}

#[derive(Clone)]
pub struct Timers(Arc<Mutex<State>>);

struct State {
    id: f64,
    /// A client has a few, one for each connection or so.
    sleeps: slab::Slab<(Instant, Option<Waker>)>,
    armed: Instant,
}

impl State {
    fn arm(&mut self, at: Instant) {
        self.armed = at;
        imports::alarm(self.id, (at != Instant::NEVER).then(|| at.0 as f64 / 1e6));
    }
}

impl Timers {
    pub fn new(id: f64) -> Self {
        Self(Arc::new(Mutex::new(State { id, sleeps: slab::Slab::new(), armed: Instant::NEVER })))
    }

    pub fn sleep_until(&self, deadline: Instant) -> BoxFuture<()> {
        let mut state = lock(&self.0);
        if deadline < state.armed {
            state.arm(deadline);
        }
        Box::pin(Sleep(self.clone(), state.sleeps.insert((deadline, None))))
    }

    /// Ends the sleeps that are due, by setting their time to zero.
    pub fn elapsed(&self) {
        let (mut state, now, mut next) = (lock(&self.0), now(), Instant::NEVER);
        for (_, (deadline, waker)) in &mut state.sleeps {
            if *deadline <= now {
                *deadline = Instant(0);
                waker.take().into_iter().for_each(Waker::wake);
            } else {
                next = next.min(*deadline);
            }
        }
        state.arm(next);
    }

    /// A closed client leaves no timer behind.
    pub fn rest(&self) {
        let mut state = lock(&self.0);
        if state.sleeps.is_empty() && state.armed != Instant::NEVER {
            state.arm(Instant::NEVER);
        }
    }
}

struct Sleep(Timers, usize);

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (deadline, waker) = &mut lock(&self.0.0).sleeps[self.1];
        if *deadline == Instant(0) {
            return Poll::Ready(());
        }
        *waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        lock(&self.0.0).sleeps.remove(self.1);
    }
}
