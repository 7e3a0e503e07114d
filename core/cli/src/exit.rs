//! How the program ends. The codes are those of `sysexits.h`, which commands seldom use themselves.

use std::io;

use dlock_core::{Error, ErrorKind};

use crate::output;
use crate::run::signals;

/// The answer is no: there is no such holder, or the store is not sound.
pub const NO: u8 = 1;
pub const USAGE: u8 = 64;
const UNAVAILABLE: u8 = 69;
const INTERNAL: u8 = 70;
const BUSY: u8 = 75;
const LOST: u8 = 76;
const DENIED: u8 = 77;
const UNSUPPORTED: u8 = 78;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy)]
pub enum Exit {
    Code(u8),
    Signal(i32),
    /// A key's signal, which went only to the command. The script that called us must get it too.
    Key(i32),
}

impl Exit {
    pub const OK: Self = Self::Code(0);

    pub fn leave(self) -> ! {
        match self {
            Self::Code(code) => std::process::exit(code.into()),
            Self::Signal(signal) => signals::die(signal, signals::Whom::Process),
            Self::Key(signal) => signals::die(signal, signals::Whom::Job),
        }
    }
}

pub struct Failure {
    exit: Exit,
    /// The kind and the message.
    text: Option<(String, String)>,
}

impl Failure {
    fn new(code: u8, kind: impl Into<String>, message: String) -> Self {
        Self { exit: Exit::Code(code), text: Some((kind.into(), message)) }
    }

    pub fn silent(code: u8) -> Self {
        Self { exit: Exit::Code(code), text: None }
    }

    pub fn signal(signal: i32) -> Self {
        Self { exit: Exit::Signal(signal), text: None }
    }

    pub fn lost(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::LockLost, message).into()
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::Internal, message).into()
    }

    pub fn cannot_run(program: &str, cause: &io::Error) -> Self {
        let code = if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
        Self::new(code, "CannotRun", format!("cannot run {program:?}: {cause}"))
    }

    pub fn report(self) -> Exit {
        if let Some((kind, message)) = &self.text {
            output::say(Some(kind), message);
        }
        self.exit
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Timeout => BUSY,
            ErrorKind::LockLost => LOST,
            ErrorKind::Unavailable => UNAVAILABLE,
            ErrorKind::Denied => DENIED,
            ErrorKind::Unsupported => UNSUPPORTED,
            ErrorKind::InvalidArgument => USAGE,
            ErrorKind::Conflict
            | ErrorKind::Cancelled
            | ErrorKind::Closed
            | ErrorKind::Internal => INTERNAL,
        };
        Self::new(code, format!("{:?}", error.kind()), error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::internal(cause.to_string())
    }
}
