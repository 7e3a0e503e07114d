//! The controlling terminal, which only one process group at a time may read.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

use super::group::Group;

pub struct Terminal {
    file: File,
    /// Its settings before the command ran, if they were ours then.
    settings: Option<libc::termios>,
}

impl Terminal {
    pub fn open() -> Option<Self> {
        let file =
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty").ok()?;
        let mut terminal = Self { file, settings: None };
        // SAFETY: a `termios` is plain data, and the call only fills it in.
        let settings = unsafe {
            let mut settings = std::mem::zeroed();
            (libc::tcgetattr(terminal.file.as_raw_fd(), &mut settings) == 0).then_some(settings)
        };
        terminal.settings = settings.filter(|_| terminal.is_ours());
        Some(terminal)
    }

    /// Whether the command should have the terminal from its start. In a pipeline, or in a script's
    /// background, others share it, so the command gets it only once it tries to use it.
    pub fn is_wanted() -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    fn foreground(&self) -> Option<Group> {
        // SAFETY: the call takes no pointers.
        let id = unsafe { libc::tcgetpgrp(self.file.as_raw_fd()) };
        (id > 0).then_some(Group(id))
    }

    pub fn is_ours(&self) -> bool {
        self.foreground() == Some(Group::own())
    }

    /// This works from the background too, since SIGTTOU is blocked or ignored.
    pub fn give(&self, group: Group) {
        // SAFETY: the call takes no pointers.
        unsafe { libc::tcsetpgrp(self.file.as_raw_fd(), group.0) };
    }

    /// Takes the terminal if `command` has it, or if its owner has gone. True if it did.
    pub fn take_back(&self, command: Option<Group>) -> bool {
        let is_lent = self.foreground().is_some_and(|it| Some(it) == command || !it.exists());
        if is_lent {
            self.give(Group::own());
        }
        is_lent
    }

    /// Undoes what a command that we killed has left, such as an editor's raw mode.
    pub fn reset(&self) {
        if let Some(settings) = &self.settings {
            // SAFETY: the pointer is to a live `termios`.
            unsafe { libc::tcsetattr(self.file.as_raw_fd(), libc::TCSANOW, settings) };
        }
    }
}
