//! The log callback.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use dlock_core::bridge::{Level, Port, take_logs};

use crate::boundary::enter;
use crate::callbacks::{dlock_log_callback, on_log};
use crate::events::Events;
use crate::listeners::Listeners;
use crate::status::dlock_status;
use crate::{bell, exit, lock};

/// How much a diagnostic matters.
#[repr(C)]
pub enum dlock_log_level {
    /// A bug in dlock, or a lack of resources.
    DLOCK_LOG_ERROR = 1,
    /// A lost lease, a broken connection, or a likely mistake.
    DLOCK_LOG_WARNING = 2,
    /// A change of state, such as a reconnection.
    DLOCK_LOG_INFO = 3,
    /// Detail.
    DLOCK_LOG_DEBUG = 4,
}

impl From<Level> for dlock_log_level {
    fn from(level: Level) -> Self {
        match level {
            Level::ERROR => Self::DLOCK_LOG_ERROR,
            Level::WARN => Self::DLOCK_LOG_WARNING,
            Level::INFO => Self::DLOCK_LOG_INFO,
            _ => Self::DLOCK_LOG_DEBUG,
        }
    }
}

/// The key of the one listener, and the tag of the one waker.
const ONLY: u64 = 0;

pub struct Logs {
    listener: Listeners<(Level, String)>,
    news: Arc<Port>,
    /// Keeps messages in order, and the callback on one thread at a time.
    delivering: Mutex<()>,
}

impl Default for Logs {
    fn default() -> Self {
        let (listener, delivering) = Default::default();
        Self { listener, news: Port::new(bell::ring), delivering }
    }
}

impl Logs {
    pub fn has_listener(&self) -> bool {
        !self.listener.is_empty()
    }

    /// Whether a `deliver` is due. It is due again only once that one has fetched its messages.
    pub fn take_news(&self) -> bool {
        !self.news.drain().is_empty()
    }

    pub fn deliver(&self) {
        let _turn = lock(&self.delivering);
        for record in take_logs(&self.news.waker(ONLY)) {
            self.listener.tell(ONLY, record);
        }
    }
}

/// Sends the diagnostics of every client to `callback`, in order and one at a time, starting with
/// any that were waiting for one. NULL turns them off. dlock prints nothing itself.
///
/// When this returns, the previous callback will not start again and is not running, unless it
/// is the caller. So do not hold a mutex here that it takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_set_log_callback(
    callback: dlock_log_callback,
    user_data: *mut c_void,
) -> dlock_status {
    enter(|| {
        exit::arm();
        let events = Events::get();
        events.logs.listener.remove(ONLY);
        let Some(listener) = on_log(callback, user_data) else { return Ok(()) };
        events.serve_logs(|logs| {
            logs.listener.insert(ONLY, listener);
            logs.news.waker(ONLY).wake();
        })
    })
}
