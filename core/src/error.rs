//! The one error type, and its stable kinds.

use std::any::Any;
use std::fmt;

/// The result of a dlock call.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. The kinds are the same in every language, and their numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// A wait reached its timeout. For a lock, the message says who holds it.
    Timeout = 1,
    /// The lease ended before its holder released it.
    LockLost = 2,
    /// The store could not be reached, or cannot serve locks now.
    Unavailable = 3,
    /// The store refused the credentials or a permission.
    Denied = 4,
    /// The store or this build cannot do what was asked.
    Unsupported = 5,
    /// An address, name, option or duration is not acceptable.
    InvalidArgument = 6,
    /// A conditional write found another version, or a higher token.
    Conflict = 7,
    /// The caller cancelled the call.
    Cancelled = 8,
    /// The client is closed.
    Closed = 9,
    /// A bug in dlock. The leases that it may have touched are lost.
    Internal = 10,
}

/// A failed call. The message never holds a password.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Makes an error of `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The kind, for programs to act on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn timeout(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Timeout, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed")
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::new(ErrorKind::Internal, format!("a bug in dlock: {}", text.unwrap_or("a panic")))
    }

    /// Whether the same request could succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
