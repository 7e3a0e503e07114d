//! Carries completions into a host in batches: one ring for however many are ready.

use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use crate::host::fork::Origin;
use crate::lock;

/// Collects the tags of woken wakers until the host drains them.
pub struct Port {
    ready: Mutex<Vec<u64>>,
    ring: Box<dyn Fn() + Send + Sync>,
    origin: Origin,
}

impl Port {
    /// `ring` runs, on any thread, when the port stops being empty. It must not enter the host.
    pub fn new(ring: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { ready: Mutex::default(), ring: Box::new(ring), origin: Origin::here() })
    }

    /// A waker that puts `tag` in the port.
    pub fn waker(self: &Arc<Self>, tag: u64) -> Waker {
        Arc::new(Tagged { port: Arc::clone(self), tag }).into()
    }

    /// The tags woken since the last drain, in order.
    pub fn drain(&self) -> Vec<u64> {
        if self.is_inherited() { Vec::new() } else { std::mem::take(&mut lock(&self.ready)) }
    }

    /// Whether the port belongs to the parent of this forked process, and so is of no use.
    pub fn is_inherited(&self) -> bool {
        self.origin.is_inherited()
    }
}

struct Tagged {
    port: Arc<Port>,
    tag: u64,
}

impl Wake for Tagged {
    fn wake(self: Arc<Self>) {
        let mut ready = lock(&self.port.ready);
        ready.push(self.tag);
        let first = ready.len() == 1;
        drop(ready);
        if first {
            (self.port.ring)();
        }
    }
}
