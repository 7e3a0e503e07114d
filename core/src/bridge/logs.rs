//! Queues `tracing` events for a host's logger, which fetches them on a thread of its own.

use std::fmt::{self, Write};
use std::sync::{Mutex, Once};
use std::task::Waker;

pub use tracing::Level;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::host::fork::PerProcess;
use crate::lock;

/// Records beyond this many are counted, not kept.
const BACKLOG: usize = 1000;

static QUEUE: PerProcess<Mutex<Queue>> = PerProcess::new();

#[derive(Default)]
struct Queue {
    records: Vec<(Level, String)>,
    dropped: usize,
    waker: Option<Waker>,
}

/// Sends this library's diagnostics and panic messages to the queue, and none to stderr. Only for
/// a binding, whose copy of `tracing` and of the panic hook is its own.
pub fn capture_logs() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let _ = tracing::subscriber::set_global_default(Capture);
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    });
}

/// Takes the queued records, and has `waker` woken by the next.
pub fn take_logs(waker: &Waker) -> Vec<(Level, String)> {
    let Queue { mut records, dropped, .. } = std::mem::replace(
        &mut *lock(&QUEUE.get()),
        Queue { waker: Some(waker.clone()), ..Queue::default() },
    );
    if dropped > 0 {
        records.push((Level::WARN, format!("{dropped} more messages were dropped")));
    }
    records
}

struct Message(String);

impl Visit for Message {
    fn record_debug(&mut self, _: &Field, value: &dyn fmt::Debug) {
        let _ = write!(self.0, "{value:?}");
    }

    /// No event has one, and the default would add the printing of floats to WebAssembly.
    fn record_f64(&mut self, _: &Field, _: f64) {}
}

struct Capture;

impl Subscriber for Capture {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("dlock")
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = Message(String::new());
        event.record(&mut message);
        let queue = QUEUE.get();
        let mut queue = lock(&queue);
        if queue.records.len() < BACKLOG {
            queue.records.push((*event.metadata().level(), message.0));
        } else {
            queue.dropped += 1;
        }
        let waker = queue.waker.take();
        drop(queue);
        waker.into_iter().for_each(Waker::wake);
    }

    // There are no spans.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
