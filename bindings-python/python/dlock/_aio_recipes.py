"""Cells, elections and latches for asyncio."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable

from dlock import _native, _owners
from dlock._common import Duration
from dlock._errors import InvalidArgument
from dlock._loops import run
from dlock._values import Entry, Leader, Value, entry_of, leader_of
lazy from dlock.aio import Client, Lease


class Cell:
    """A value of up to 64 KiB in the store, which is only as durable as the store is."""

    __slots__ = ("_cell",)

    def __init__(self, client: Client, name: str) -> None:
        self._cell = _native.Cell(client._core, name)

    async def get(self) -> Entry | None:
        """Reads the cell. `None` means that it has no value."""
        return entry_of(await run(self._cell.get()))

    async def set(
        self, value: Value, *, if_version: int | None = None, token: int | None = None
    ) -> int:
        """Writes `value`, a str as UTF-8, and returns the new version.

        Raises `Conflict` if the cell's version is not `if_version`, where 0 stands for no value,
        or if a higher token than `token` has written.
        """
        return (await run(self._cell.set(value, if_version, token))).number

    async def delete(self, *, if_version: int | None = None, token: int | None = None) -> None:
        """Removes the value, if any, on the conditions of `set`. With a token the fence stays."""
        await run(self._cell.delete(if_version, token))

    async def update(self, function: Callable[[bytes | None], Value | Awaitable[Value]]) -> int:
        """Replaces the value with what `function` makes of it, and returns the new version.

        `function` may be async, and is called again whenever another writer came first.
        """
        if not callable(function):
            raise InvalidArgument("update takes a function")
        seen = await self.get()
        while True:
            old, version = (seen.value, seen.version) if seen else (None, 0)
            new = function(old)
            if inspect.isawaitable(new):
                new = await new
            call = await run(self._cell.offer(version, new))
            if call.number:
                return call.number
            seen = entry_of(call)

    async def changed(self, version: int, timeout: Duration | None = None) -> Entry | None:
        """Waits until the version is not `version`, where 0 stands for no value."""
        return entry_of(await run(self._cell.changed(version, timeout)))

    async def watch(self) -> AsyncGenerator[Entry | None]:
        """Yields the entry now, and then after each change. It may skip some, never the last."""
        seen = await self.get()
        while True:
            yield seen
            seen = await self.changed(seen.version if seen else 0)


class Election:
    """Chooses one leader at a time, in the order in which they campaigned."""

    __slots__ = ("_client", "_election")

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._election = _native.Election(client._core, name)

    async def campaign(self, value: str, timeout: Duration | None = None) -> Lease:
        """Waits to lead. Observers see `value`, of up to 256 bytes. Release the lease to resign."""
        call = self._election.campaign(value, timeout, _owners.caller())
        lease: Lease = await self._client._acquire(call)
        return lease

    async def leader(self) -> Leader | None:
        """Reads who leads. One that has died is reported until its lease lapses."""
        return leader_of(await run(self._election.leader()))

    async def changed(self, token: int, timeout: Duration | None = None) -> Leader | None:
        """Waits until the leader's token is not `token`, where 0 stands for no leader."""
        return leader_of(await run(self._election.changed(token, timeout)))

    async def observe(self) -> AsyncGenerator[Leader | None]:
        """Yields the leader now, and then after each change. It may skip short terms."""
        seen = await self.leader()
        while True:
            yield seen
            seen = await self.changed(seen.token if seen else 0)


class Latch:
    """Lets callers wait until `count` others have arrived. It stays open until it is deleted."""

    __slots__ = ("_latch",)

    def __init__(self, client: Client, name: str, count: int) -> None:
        self._latch = _native.Latch(client._core, name, count)

    async def count_down(self, key: str | None = None) -> int:
        """Counts one arrival, and returns how many are left. Calls with one `key` count once."""
        return (await run(self._latch.count_down(key))).number

    async def remaining(self) -> int:
        """How many have yet to arrive."""
        return (await run(self._latch.remaining())).number

    async def wait(self, timeout: Duration | None = None) -> None:
        """Returns once all have arrived, or raises `Timeout`."""
        await run(self._latch.opened(timeout))

    async def delete(self) -> None:
        """Removes the latch, so that its name starts again from `count`."""
        await run(self._latch.delete())
