"""dlock for asyncio. Renewal runs on a native thread, so a blocked loop does not cost the lock.

client = await dlock.aio.connect("redis://localhost")
async with client.lock("order:42", timeout=5) as lease:
    await save(order, fence=lease.token)
"""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, Self, cast, overload

from dlock import _events, _native, _owners
from dlock._aio_recipes import Cell, Election, Latch
from dlock._common import (
    ClientBase,
    Credentials,
    Duration,
    Passage,
    ScopeBase,
    frozen,
    release_quietly,
)
from dlock._errors import Error, InvalidArgument
from dlock._loops import Insistent, finish
from dlock._operator import AioOperator

__all__ = ["Cell", "Client", "Election", "Latch", "Lease", "Scope", "connect"]


_callbacks: set[asyncio.Task[None]] = set()


async def _call_back(callback: Callable[[], object]) -> None:
    try:
        if inspect.isawaitable(result := callback()):
            await result
    except Exception:
        _events.logger.exception("a loss callback raised")


class Lease(_native.Lease):
    """A held lock. It renews itself until it is released or lost, even if it is collected."""

    __slots__ = ("__weakref__",)

    def release(self, *, wait: bool = True) -> Coroutine[Any, Any, None]:
        """Releases the lock; a second call does nothing. Raises `LockLost` if it had lapsed.

        With `wait=False`, returns without the store's answer. A cancelled release goes on.
        """
        return Insistent(self._let_go(wait), lambda: release_quietly(self))

    async def _let_go(self, wait: bool) -> None:
        if wait:
            await finish(self._release(False))
        else:
            self._release_now()

    async def downgrade(self) -> None:
        """Turns an exclusive lease into a shared one, with the same token and nobody in between.

        Count it as shared even if this raises `Unavailable`.
        """
        await finish(self._downgrade())

    def on_lost(self, callback: Callable[[], object] | Callable[[Lease], object]) -> None:
        """Calls `callback`, which may be async, on the running loop if the lease is lost."""
        loop, bound = asyncio.get_running_loop(), _events.bind(callback, self)

        def start() -> None:
            task = loop.create_task(_call_back(bound))
            _callbacks.add(task)
            task.add_done_callback(_callbacks.discard)

        _events.watch(self, lambda: loop.is_closed() or loop.call_soon_threadsafe(start))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, GeneratorExit):
            # A coroutine that is being closed may not suspend.
            release_quietly(self)
            return
        try:
            await finish(self._release(False))
        except Error:
            if error is None:
                raise


class Scope[T](ScopeBase[Lease]):
    """Holds a lock for an `async with` block, or for each call of a decorated async function."""

    __slots__ = ()

    async def __aenter__(self) -> T:
        passage: Passage[Lease] = Passage()
        call = None
        try:
            call = self._start(passage.party)
            await finish(call)
            if call.granted:
                passage.lease = Lease(call)
            self._passages.append(passage)
            return cast("T", passage.lease)
        except BaseException:
            self._undo(passage, call)
            raise

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if (lease := self._take([])) is not None:
            await lease.__aexit__(kind, error, trace)

    @overload
    def __call__[**P, R](
        self: Scope[Lease], function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __call__[**P, R](
        self, function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R | None]]: ...
    def __call__[**P, R](
        self, function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R | None]]:
        if not inspect.iscoroutinefunction(function):
            raise InvalidArgument("a dlock.aio client decorates async functions only")

        @functools.wraps(function)
        async def locked(*args: P.args, **kwargs: P.kwargs) -> R | None:
            async with self._for_call(args, kwargs) as lease:
                return None if lease is None else await function(*args, **kwargs)

        return locked


class Client(ClientBase[Scope[Lease], Scope[Lease | None]], AioOperator):
    """A handle to a lock store. It belongs to no event loop, and may be used from several."""

    _scope = Scope

    async def _acquire(self, call: _native.Call) -> Any:
        _events.start()
        await finish(call)
        return Lease(call) if call.granted else None

    async def acquire(
        self,
        name: str,
        timeout: Duration | None = None,
        *,
        shared: bool = False,
        limit: int | None = None,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> Lease:
        """Waits for `name`, and returns a lease that any task may release."""
        terms = (False, timeout, shared, limit, label, max_hold)
        call = self._core.acquire(name, terms, owner, _owners.caller())
        lease: Lease = await self._acquire(call)
        return lease

    async def try_acquire(
        self,
        name: str,
        *,
        shared: bool = False,
        limit: int | None = None,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | None:
        """Like `acquire`, without waiting. `None` means busy, and never unreachable."""
        terms = (True, None, shared, limit, label, max_hold)
        call = self._core.acquire(name, terms, owner, _owners.caller())
        lease: Lease | None = await self._acquire(call)
        return lease

    async def acquire_all(
        self,
        names: Iterable[str],
        timeout: Duration | None = None,
        *,
        shared: bool = False,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> Lease:
        """Like `acquire`, for all of `names` or none, free of deadlock whatever their order."""
        terms = (False, timeout, shared, None, label, max_hold)
        call = self._core.acquire_all(frozen(names), terms, owner, _owners.caller())
        lease: Lease = await self._acquire(call)
        return lease

    async def try_acquire_all(
        self,
        names: Iterable[str],
        *,
        shared: bool = False,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | None:
        """Like `acquire_all`, without waiting. `None` means that one of them is busy."""
        terms = (True, None, shared, None, label, max_hold)
        call = self._core.acquire_all(frozen(names), terms, owner, _owners.caller())
        lease: Lease | None = await self._acquire(call)
        return lease

    async def acquire_once(
        self,
        name: str,
        cooldown: Duration,
        *,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | None:
        """The detached form of `once`. `None` means that the job is running, or has just run."""
        terms = (True, None, False, None, label, max_hold)
        call = self._core.once(cooldown, name, terms, None, _owners.caller())
        lease: Lease | None = await self._acquire(call)
        return lease

    def cell(self, name: str) -> Cell:
        """The cell `name`. Cells and locks have separate names."""
        return Cell(self, name)

    def election(self, name: str) -> Election:
        """The election on the lock `name`."""
        return Election(self, name)

    def latch(self, name: str, count: int) -> Latch:
        """The latch `name`. All who use it must give the same `count`."""
        return Latch(self, name, count)

    def close(self) -> Coroutine[Any, Any, None]:
        """Invalidates every lease, then releases them. Waiting and later calls raise `Closed`."""
        return Insistent(self._close(), self._core.close)

    async def _close(self) -> None:
        await finish(self._core.close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def connect(
    url: str | None = None,
    *,
    credentials: Credentials | None = None,
    **options: Duration | str | None,
) -> Client:
    """Makes a `Client` and connects it, retrying transient failures until `connect_timeout`."""
    client = Client(url, credentials=credentials, **options)
    _events.start()
    await finish(client._core.ready())
    return client
