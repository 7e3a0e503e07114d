//! `run`: a command that never outlives its lock.
//!
//! Three process groups take part: ours, the command's, and the watchdog's. We renew the lease and
//! keep moving the watchdog's deadline. It stops the command if we fail to, for whatever reason.

mod clock;
mod group;
mod schedule;
pub mod signals;
mod supervisor;
mod terminal;
mod waiting;
mod watchdog;

use std::io;
use std::mem::ManuallyDrop;

use dlock_core::Client;

use self::signals::Signals;
use self::supervisor::{End, Supervisor};
use self::watchdog::Watchdog;
use crate::args::Job;
use crate::exit::{Exit, Result};
use crate::{block_on, logs};

pub fn run(client: &Client, job: &Job) -> Result<Exit> {
    client.check_told_first()?;
    // Both come before the first thread: threads inherit the mask, and a fork would copy their locks.
    let signals = Signals::block()?;
    let mut watchdog = Watchdog::start()?;
    // cron mails whatever is printed, so a run that is skipped must not even warn.
    let may_skip = job.cooldown.is_some();
    if may_skip {
        logs::hold()
    } else {
        logs::start()
    }

    let lease = match block_on(waiting::acquire(client, job, &signals)) {
        // A panic must not release the lock under a running command.
        Ok(Some(lease)) => ManuallyDrop::new(lease),
        other => {
            watchdog.dismiss();
            return other.map(|_| logs::discard()).map(|()| Exit::OK);
        }
    };
    if may_skip {
        logs::start();
    }
    let End { outcome, is_gone } = match Supervisor::start(job, &lease, &signals, &mut watchdog) {
        Ok(supervisor) => supervisor.finish(),
        Err(failure) => End { outcome: Err(failure), is_gone: true },
    };
    if !is_gone {
        return outcome;
    }
    let release = ManuallyDrop::into_inner(lease).release();
    watchdog.dismiss();
    // After a failure the store may be out of reach, so its answer is not awaited.
    let exit = outcome?;
    release.wait()?;
    Ok(exit)
}

/// The result of a system call that gives -1 for a failure.
fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
