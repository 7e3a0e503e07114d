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
from dlock._native import VERSION, Owner, stripe
from dlock._operator import Claim, Histogram, Metrics
from dlock._recipes import Cell, Election, Latch
from dlock._values import Entry, Leader

__version__ = VERSION
__all__ = [
    "Cancelled",
    "Cell",
    "Claim",
    "Client",
    "Closed",
    "Conflict",
    "Denied",
    "Election",
    "Entry",
    "Error",
    "Histogram",
    "Internal",
    "InvalidArgument",
    "Latch",
    "Leader",
    "Lease",
    "LockLost",
    "Metrics",
    "Owner",
    "Scope",
    "Timeout",
    "Unavailable",
    "Unsupported",
    "aio",
    "connect",
    "stripe",
]
