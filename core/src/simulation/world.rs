//! Simulated time, and processes that run in it.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use crate::host::{BoxFuture, Endpoint, Host, Instant, Stream};
use crate::lock;

type Action = Box<dyn FnOnce() + Send>;

pub struct World {
    now: AtomicU64,
    random: Mutex<fastrand::Rng>,
    /// Ordered by time, then by when they were scheduled.
    agenda: Mutex<BTreeMap<(Instant, u64), Action>>,
    scheduled: AtomicU64,
    tasks: Mutex<Vec<Arc<Task>>>,
}

struct Task {
    future: Mutex<BoxFuture<()>>,
    woken: AtomicBool,
    paused_until: Arc<AtomicU64>,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Relaxed);
    }
}

impl World {
    pub fn new(seed: u64) -> Arc<Self> {
        let (now, agenda, scheduled, tasks) = Default::default();
        Arc::new(Self {
            now,
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
            agenda,
            scheduled,
            tasks,
        })
    }

    pub fn now(&self) -> Instant {
        Instant(self.now.load(Relaxed))
    }

    pub fn below(&self, bound: u64) -> u64 {
        lock(&self.random).u64(..bound)
    }

    pub fn chance(&self, probability: f64) -> bool {
        lock(&self.random).f64() < probability
    }

    /// A duration of up to `millis`.
    pub fn span(&self, millis: u64) -> Duration {
        Duration::from_micros(self.below(millis * 1000))
    }

    pub fn at(&self, time: Instant, action: impl FnOnce() + Send + 'static) {
        lock(&self.agenda).insert((time, self.scheduled.fetch_add(1, Relaxed)), Box::new(action));
    }

    pub fn after(&self, delay: Duration, action: impl FnOnce() + Send + 'static) {
        self.at(self.now() + delay, action);
    }

    /// A process whose clock runs up to 3% fast or slow.
    pub fn process(self: &Arc<Self>) -> Arc<Process> {
        Arc::new(Process {
            world: Arc::clone(self),
            per_mille: 970 + self.below(61),
            paused_until: Arc::default(),
        })
    }

    /// Polls one task, or else jumps to the next action. False when nothing is left to happen.
    pub fn step(&self) -> bool {
        let runnable = |task: &&Arc<Task>| {
            task.woken.load(Relaxed) && task.paused_until.load(Relaxed) <= self.now().0
        };
        let ready: Vec<_> = lock(&self.tasks).iter().filter(runnable).cloned().collect();
        if !ready.is_empty() {
            let task = &ready[self.below(ready.len() as u64) as usize];
            task.woken.store(false, Relaxed);
            let waker = Waker::from(Arc::clone(task));
            if lock(&task.future).as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
                *lock(&task.future) = Box::pin(async {});
                lock(&self.tasks).retain(|other| !Arc::ptr_eq(other, task));
            }
            return true;
        }
        let Some(((time, _), action)) = lock(&self.agenda).pop_first() else { return false };
        self.now.fetch_max(time.0, Relaxed);
        action();
        true
    }

    pub fn tasks_left(&self) -> usize {
        lock(&self.tasks).len()
    }
}

pub struct Process {
    pub world: Arc<World>,
    per_mille: u64,
    paused_until: Arc<AtomicU64>,
}

impl Process {
    pub fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        self.sleep_until(self.now() + duration)
    }

    /// Freezes every task of the process, as SIGSTOP does.
    pub fn pause_at(&self, start: Instant, duration: Duration) {
        let paused_until = Arc::clone(&self.paused_until);
        self.world.at(start, move || {
            paused_until.fetch_max((start + duration).0, Relaxed);
        });
        self.world.at(start + duration, || {});
    }
}

impl Host for Process {
    fn now(&self) -> Instant {
        Instant(self.world.now().0 * self.per_mille / 1000)
    }

    fn date(&self) -> u64 {
        self.now().0 / 1_000_000
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<()> {
        if deadline == Instant::NEVER {
            return Box::pin(std::future::pending());
        }
        let (world, due) =
            (Arc::clone(&self.world), Instant((deadline.0 * 1000).div_ceil(self.per_mille)));
        let mut scheduled = false;
        Box::pin(poll_fn(move |cx| {
            if world.now() >= due {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut scheduled, true) {
                let waker = cx.waker().clone();
                world.at(due, || waker.wake());
            }
            Poll::Pending
        }))
    }

    fn spawn(&self, future: BoxFuture<()>) -> io::Result<()> {
        let paused_until = Arc::clone(&self.paused_until);
        lock(&self.world.tasks).push(Arc::new(Task {
            future: Mutex::new(future),
            woken: true.into(),
            paused_until,
        }));
        Ok(())
    }

    fn defer(&self, callback: Action) {
        self.world.after(Duration::ZERO, callback);
    }

    fn connect(&self, _: &Endpoint) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        unreachable!("the simulated store has no streams")
    }

    fn random(&self) -> u128 {
        lock(&self.world.random).u128(..)
    }

    fn identity(&self) -> (String, u32) {
        ("simulation".into(), 1)
    }
}
