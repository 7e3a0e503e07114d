//! Process groups, and our children.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::checked;

/// A process group, by the id of its leader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group(pub libc::pid_t);

impl Group {
    pub fn own() -> Self {
        // SAFETY: the call takes no arguments.
        Self(unsafe { libc::getpgrp() })
    }

    pub fn signal(self, signal: i32) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::killpg(self.0, signal) };
    }

    pub fn signal_leader(self, signal: i32) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::kill(self.0, signal) };
    }

    /// Members count until they are reaped, and so do those that we may not signal.
    pub fn exists(self) -> bool {
        // SAFETY: the call takes no pointers.
        let probe = checked(unsafe { libc::killpg(self.0, 0) });
        !probe.is_err_and(|cause| cause.raw_os_error() == Some(libc::ESRCH))
    }
}

/// Makes the command's orphans our children. A container's first process may never reap them, and
/// the group would then seem to live for ever.
pub fn adopt_orphans() {
    // SAFETY: this request takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
}

/// A child that has ended or stopped.
pub fn reap() -> Option<(libc::pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: the pointer is to a live integer.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED) };
    (pid > 0).then(|| (pid, ExitStatus::from_raw(status)))
}
