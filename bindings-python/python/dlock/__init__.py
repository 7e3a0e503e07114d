"""Distributed locks that are fenced, fair and self-renewing.

    client = dlock.connect("redis://localhost")
    with client.lock("order:42", timeout=5) as lease:
        save(order, fence=lease.token)

`dlock.aio` has the same API for asyncio.
"""

from dlock import aio
from dlock._blocking import Client, Lease, Scope, connect
from dlock._errors import (
    Cancelled,
    Closed,
    Conflict,
    Denied,
    Error,
    Internal,
    InvalidArgument,
    LockLost,
    Timeout,
    Unavailable,
    Unsupported,
)
from dlock._native import VERSION, Owner

__version__ = VERSION
__all__ = [
    "Cancelled",
    "Client",
    "Closed",
    "Conflict",
    "Denied",
    "Error",
    "Internal",
    "InvalidArgument",
    "Lease",
    "LockLost",
    "Owner",
    "Scope",
    "Timeout",
    "Unavailable",
    "Unsupported",
    "aio",
    "connect",
]
