//! Signals as a stream to read, and their default actions on request.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::ptr::{null, null_mut};

use libc::{
    SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU,
    SIGUSR1, SIGUSR2, SIGWINCH,
};

use super::checked;

/// Those that the caller may have had us ignore, as `nohup` does. The command then ignores them too.
const PASSED: [i32; 11] = [
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN,
    SIGTTOU,
];

#[derive(Clone, Copy)]
pub struct Mask(libc::sigset_t);

impl Mask {
    fn of(signals: impl IntoIterator<Item = i32>) -> Self {
        // SAFETY: a set is plain data, and all zeros is the empty one.
        let mut set = unsafe { std::mem::zeroed() };
        for signal in signals {
            // SAFETY: the pointer is to a live set.
            unsafe { libc::sigaddset(&mut set, signal) };
        }
        Self(set)
    }

    pub fn all() -> Self {
        Self::of(1..=libc::SIGRTMAX())
    }

    /// Makes this the calling thread's mask.
    pub fn install(&self) {
        self.apply(libc::SIG_SETMASK);
    }

    /// Returns the mask as it was.
    fn apply(&self, how: i32) -> Self {
        let mut before = Self::of([]);
        // SAFETY: the pointers are to live sets.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }
}

pub struct Signals {
    file: File,
    /// The mask that we were started with.
    pub inherited: Mask,
}

impl Signals {
    pub fn block() -> io::Result<Self> {
        // If this one is ignored, the kernel throws the command's status away.
        restore_default(SIGCHLD);
        let passed = PASSED.into_iter().filter(|signal| !is_ignored(*signal));
        let mask = Mask::of(passed.chain([SIGCHLD, SIGCONT]));
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        // SAFETY: the pointer is to a live set, and nothing else owns the new descriptor.
        let file = unsafe { File::from_raw_fd(checked(libc::signalfd(-1, &mask.0, flags))?) };
        Ok(Self { file, inherited: mask.apply(libc::SIG_BLOCK) })
    }

    /// A signal that has come, without waiting for one.
    pub fn take(&self) -> Option<i32> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.file).read_exact(&mut record).ok()?;
        record.first_chunk().copied().map(i32::from_ne_bytes)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: a `sigaction` is plain data, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn restore_default(signal: i32) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

#[derive(Clone, Copy)]
pub enum Whom {
    Process,
    /// Our whole group: the rest of a pipeline, or the script that called us.
    Job,
}

/// Sends `signal`, and lets it act on this process before returning.
fn suffer(signal: i32, whom: Whom) {
    let pid = match whom {
        Whom::Process => std::process::id() as libc::pid_t,
        Whom::Job => 0,
    };
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(pid, signal) };
    Mask::of([signal]).apply(libc::SIG_UNBLOCK).install();
}

/// Stops until continued. False if the kernel refused, as it does where no shell could continue us.
pub fn suspend(signal: i32, whom: Whom) -> bool {
    suffer(signal, whom);
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointers are to live values, or null where that is allowed.
    unsafe { libc::sigtimedwait(&Mask::of([SIGCONT]).0, null_mut(), &at_once) == SIGCONT }
}

/// Ends by `signal`, so that the caller sees what it would have seen without us.
pub fn die(signal: i32, whom: Whom) -> ! {
    // Our core dump would replace the command's, and would hold the password.
    // SAFETY: this request takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong) };
    restore_default(signal);
    suffer(signal, whom);
    // A container's first process survives its own signals.
    std::process::exit(128 + signal)
}
