"""Inspecting, listing and revoking, and a client's figures, in both APIs."""

import builtins
from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass

from dlock import _loops, _native, _waits


@dataclass(frozen=True, slots=True)
class Claim:
    """One holder or waiter, as the store has it. What a store does not know is `None`."""

    granted: bool
    """Whether it holds the lock. Otherwise it waits."""
    shared: bool
    """Whether it is a reader's."""
    limit: int | None
    """The semaphore's limit, if it is for a permit."""
    token: int | None
    """A dlock holder's token."""
    revoked: bool
    """Whether it has been revoked, and is only waiting for its holder to be told."""
    foreign: str | None
    """What it is, if it is not dlock's."""
    host: str | None
    pid: int | None
    language: str | None
    label: str | None
    age: float | None
    """The seconds since it joined the queue."""
    remaining: float | None
    """The seconds for which the store keeps it if it is not renewed."""


@dataclass(frozen=True, slots=True)
class Histogram:
    """Durations in seconds, counted as Prometheus counts them."""

    buckets: tuple[tuple[float, int], ...]
    """Each bound, up to infinity, with how many durations were no longer than it."""
    count: int
    sum: float


@dataclass(frozen=True, slots=True)
class Metrics:
    """What one client has done in this process.

    A name in `lock_all` counts as a lock, and a re-entry does not.
    """

    grants: int
    """Leases that were handed to callers."""
    waits: int
    """Claims that had to queue."""
    timeouts: int
    """Waits that reached their timeout. A try that finds the lock busy is not one."""
    losses: int
    """Leases that ended without a release or a close."""
    renewal_failures: int
    """Renewals that the store failed, or that were under way when a connection broke."""
    wait: Histogram
    """The time from each call to its grant."""
    hold: Histogram
    """The time from each grant to its release or loss."""


class Metered:
    _core: _native.Core

    def metrics(self) -> Metrics:
        """A snapshot, which asks nothing of the store.

        It starts from zero after a fork, and is zero once the client is closed.
        """
        counters, wait, hold = self._core.metrics()
        return Metrics(*counters, Histogram(*wait), Histogram(*hold))


class Operator(Metered):
    def inspect(self, name: str) -> builtins.list[Claim]:
        """The first 1,000 claims on the lock `name`: holders, and then waiters in their order."""
        return [Claim(*fields) for fields in _waits.run(self._core.inspect(name)).claims]

    def list(self, prefix: str = "") -> Generator[str]:
        """Yields the names of the locks in use that start with `prefix`, reading a page at a time.

        They are in no order. One that comes or goes meanwhile may be missed, or be given twice.
        """
        cursor = None
        while True:
            names, cursor = _waits.run(self._core.list(prefix, cursor)).page
            yield from names
            if cursor is None:
                return

    def revoke(self, name: str, token: int, *, now: bool = False) -> bool:
        """Takes the lock `name` from the holder with `token`. False means that there is none.

        The next in line is granted once the holder has been told, or its lease has run out. With
        `now` that happens at once, while the old holder may still believe that it holds.
        """
        return bool(_waits.run(self._core.revoke(name, token, now)).number)


class AioOperator(Metered):
    async def inspect(self, name: str) -> builtins.list[Claim]:
        """The first 1,000 claims on the lock `name`: holders, and then waiters in their order."""
        return [Claim(*fields) for fields in (await _loops.run(self._core.inspect(name))).claims]

    async def list(self, prefix: str = "") -> AsyncGenerator[str]:
        """Yields the names of the locks in use that start with `prefix`, reading a page at a time.

        They are in no order. One that comes or goes meanwhile may be missed, or be given twice.
        """
        cursor = None
        while True:
            names, cursor = (await _loops.run(self._core.list(prefix, cursor))).page
            for name in names:
                yield name
            if cursor is None:
                return

    async def revoke(self, name: str, token: int, *, now: bool = False) -> bool:
        """Takes the lock `name` from the holder with `token`. False means that there is none.

        The next in line is granted once the holder has been told, or its lease has run out. With
        `now` that happens at once, while the old holder may still believe that it holds.
        """
        return bool((await _loops.run(self._core.revoke(name, token, now))).number)
