//! Calls and watched leases, kept under the host's tags until there is news of them.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use rustc_hash::FxHashMap;

use super::{Call, HostLease, Level, Outcome, Port, take_logs};
use crate::{Error, Result, lock};

/// The tag under which log messages ring.
const LOGS: u64 = u64::MAX;

/// One piece of news. A tag gets one notice at most.
pub enum Notice {
    /// The call has ended.
    Done(u64, Result<Outcome>),
    /// The watched lease has ended: lost for this reason, or else released.
    Ended(u64, Option<Error>),
    /// A message for the host's logger.
    Log(Level, String),
}

enum Entry {
    Call(Call),
    Done(Result<Outcome>),
    Watch(Arc<HostLease>),
}

/// Where a host without futures of ours submits work, and collects the outcomes in batches.
///
/// A grant becomes a lease only in [`drain`](Self::drain), so until then a cancel undoes it.
pub struct Inbox {
    port: Arc<Port>,
    /// Each keeps its waker, which is then made once, and freed by the host's thread.
    entries: Mutex<FxHashMap<u64, (Entry, Waker)>>,
}

impl Inbox {
    /// `ring` runs, on any thread, when there may be news. It must not enter the host.
    pub fn new(ring: impl Fn() + Send + Sync + 'static) -> Self {
        Self { port: Port::new(ring), entries: Mutex::default() }
    }

    /// Starts `call`. Its outcome always comes through `drain`, even if it is known at once.
    pub fn submit(&self, tag: u64, mut call: Call) {
        let (waker, mut entries) = (self.port.waker(tag), lock(&self.entries));
        match call.poll(&waker) {
            Poll::Pending => drop(entries.insert(tag, (Entry::Call(call), waker))),
            Poll::Ready(outcome) => {
                entries.insert(tag, (Entry::Done(outcome), waker.clone()));
                waker.wake();
            }
        }
    }

    /// Asks for a notice when `lease` ends, or has ended.
    pub fn watch(&self, tag: u64, lease: Arc<HostLease>) {
        let waker = self.port.waker(tag);
        lock(&self.entries).insert(tag, (Entry::Watch(lease), waker.clone()));
        waker.wake();
    }

    /// Has this inbox, in place of any other, receive the messages from [`super::capture_logs`].
    pub fn receive_logs(&self) {
        self.port.waker(LOGS).wake();
    }

    /// Withdraws a call or a watch. False if its notice has already been drained.
    pub fn cancel(&self, tag: u64) -> bool {
        let entry = lock(&self.entries).remove(&tag);
        if let Some((Entry::Done(Ok(Outcome::Lease(lease))), _)) = &entry {
            let _ = lease.release_now();
        }
        entry.is_some()
    }

    /// Collects the news, without blocking.
    pub fn drain(&self) -> Vec<Notice> {
        let tags = self.port.drain();
        let mut notices = Vec::with_capacity(tags.len());
        for tag in tags {
            if tag == LOGS {
                let logs = take_logs(&self.port.waker(LOGS));
                notices.extend(logs.into_iter().map(|(level, text)| Notice::Log(level, text)));
                continue;
            }
            let mut entries = lock(&self.entries);
            let Some((entry, waker)) = entries.get_mut(&tag) else { continue };
            let news = match entry {
                Entry::Call(call) => call.poll(waker).map(|outcome| Notice::Done(tag, outcome)),
                Entry::Done(outcome) => {
                    Poll::Ready(Notice::Done(tag, std::mem::replace(outcome, Ok(Outcome::Nothing))))
                }
                Entry::Watch(lease) => lease.poll_lost(waker).map(|loss| Notice::Ended(tag, loss)),
            };
            if let Poll::Ready(notice) = news {
                entries.remove(&tag);
                notices.push(notice);
            }
        }
        notices
    }

    /// Whether the inbox belongs to the parent of this forked process, and so must not be used.
    pub fn is_inherited(&self) -> bool {
        self.port.is_inherited()
    }
}
