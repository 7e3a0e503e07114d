"""dlock for asyncio. Renewal runs on a native thread, so a blocked loop does not cost the lock.

client = await dlock.aio.connect("redis://localhost")
async with client.lock("order:42", timeout=5) as lease:
    await save(order, fence=lease.token)
"""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast, overload

from dlock import _events, _native
from dlock._common import (
    ClientBase,
    Credentials,
    Duration,
    Entry,
    ScopeBase,
    Terms,
    release_quietly,
)
from dlock._errors import Error, InvalidArgument
from dlock._loops import Insistent, finish

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Client", "Lease", "Scope", "connect"]

P = ParamSpec("P")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)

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


class Scope(ScopeBase[Lease], Generic[T_co]):
    """Holds a lock for an `async with` block, or for each call of a decorated async function."""

    __slots__ = ()

    async def __aenter__(self) -> T_co:
        entry: Entry[Lease] = Entry()
        call = None
        try:
            call = self._start(entry.party)
            await finish(call)
            if call.granted:
                entry.lease = Lease(call)
            self._entries.append(entry)
            return cast("T_co", entry.lease)
        except BaseException:
            self._undo(entry, call)
            raise

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if (lease := self._take([])) is not None:
            await lease.__aexit__(kind, error, trace)

    @overload
    def __call__(
        self: Scope[Lease], function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __call__(
        self, function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R | None]]: ...
    def __call__(
        self, function: Callable[P, Awaitable[R]]
    ) -> Callable[P, Coroutine[Any, Any, R | None]]:
        if not inspect.iscoroutinefunction(function):
            raise InvalidArgument("a dlock.aio client decorates async functions only")

        @functools.wraps(function)
        async def locked(*args: P.args, **kwargs: P.kwargs) -> R | None:
            async with self._for_call(args, kwargs) as lease:
                return None if lease is None else await function(*args, **kwargs)

        return locked


class Client(ClientBase[Scope[Lease], Scope[Lease | None]]):
    """A handle to a lock store. It belongs to no event loop, and may be used from several."""

    _scope = Scope

    async def _acquire(self, name: str, terms: Terms, owner: _native.Owner | None) -> Any:
        call = self._start(name, terms, owner)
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
        lease: Lease = await self._acquire(name, terms, owner)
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
        lease: Lease | None = await self._acquire(name, terms, owner)
        return lease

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
