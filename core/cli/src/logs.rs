//! Shows the core's warnings, from a thread of their own: a full stderr must hold up nothing else.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};

use dlock_core::bridge::{self, Level};

use crate::output;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

static PRINTER: OnceLock<Waker> = OnceLock::new();
static DISCARDED: AtomicBool = AtomicBool::new(false);

/// Keeps the warnings until `start`, `discard` or the exit.
pub fn hold() {
    bridge::capture_logs();
}

pub fn discard() {
    DISCARDED.store(true, Relaxed);
}

pub fn start() {
    hold();
    // Without the thread, the warnings wait for the exit.
    let _ = thread::Builder::new().name("dlock-logs".into()).spawn(|| {
        PRINTER.get_or_init(|| Arc::new(Unpark(thread::current())).into());
        loop {
            flush();
            thread::park();
        }
    });
}

pub fn flush() {
    // The exit must not overtake records that the thread has taken.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    for (level, message) in bridge::take_logs(PRINTER.get().unwrap_or(Waker::noop())) {
        if level <= Level::WARN && !DISCARDED.load(Relaxed) {
            output::note(&message);
        }
    }
}
