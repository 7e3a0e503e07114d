//! Letting go at process exit.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::blocking::block_on;
use crate::host::native::fork::PerProcess;
use crate::session::{Sender, Session};
use crate::{Completion, lock};

/// How long exit waits for all stores together. What is not released by then lapses.
const PATIENCE: Duration = Duration::from_millis(500);

static SESSIONS: PerProcess<Mutex<Vec<Weak<Session>>>> = PerProcess::new();

pub(crate) fn register(session: &Arc<Session>) {
    let sessions = SESSIONS.get();
    let mut sessions = lock(&sessions);
    sessions.retain(|session| session.strong_count() > 0);
    sessions.push(Arc::downgrade(session));
}

/// Closes every client of this process and withdraws their waits. If `threads_remain`, user code
/// may still be working under a lease, so leases are left to lapse instead of being released.
pub fn at_exit(threads_remain: bool) {
    let sessions = std::mem::take(&mut *lock(&SESSIONS.get()));
    let close = |session| {
        Completion::start(&session, Sender::Either, |engine, now| {
            Ok(engine.close(threads_remain, now))
        })
    };
    let closing: Vec<_> = sessions.iter().filter_map(Weak::upgrade).map(close).collect();
    let start = Instant::now();
    for mut completion in closing {
        block_on(
            completion.session(),
            &mut completion,
            Some(PATIENCE.saturating_sub(start.elapsed())),
        );
    }
}
