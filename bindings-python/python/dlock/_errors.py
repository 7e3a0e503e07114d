"""One exception class for each of the core's error kinds, under the same name."""


class Error(Exception):
    """The base of every dlock error."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "dlock"


class Timeout(Error, TimeoutError):
    """A wait reached its timeout. For a lock, the message says who holds it."""


class LockLost(Error):
    """The lease ended before its holder released it."""


class Unavailable(Error):
    """The store could not be reached, or cannot serve locks now."""


class Denied(Error):
    """The store refused the credentials or a permission."""


class Unsupported(Error):
    """The store or this build cannot do what was asked."""


class InvalidArgument(Error, ValueError):
    """An address, name, option or duration is not acceptable."""


class Conflict(Error):
    """A conditional write found another version, or a higher token."""


class Cancelled(Error):
    """The caller cancelled the call."""


class Closed(Error):
    """The client is closed."""


class Internal(Error):
    """A bug in dlock. The leases that it may have touched are lost."""
