"""The blocking API."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
from collections.abc import Callable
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

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)


def _wait(call: _native.Call) -> None:
    if "gevent" in sys.modules:
        _wait_under_gevent()(call)
    else:
        call.wait()


@functools.cache
def _wait_under_gevent() -> Callable[[_native.Call], None]:
    from dlock._gevent import wait

    return wait


class Lease(_native.Lease):
    """A held lock. It renews itself until it is released or lost, even if it is collected."""

    __slots__ = ("__weakref__",)

    def release(self, *, wait: bool = True) -> None:
        """Releases the lock; a second call does nothing. Raises `LockLost` if it had lapsed.

        With `wait=False`, returns without the store's answer.
        """
        if wait:
            _wait(self._release(True))
        else:
            self._release_now()

    def on_lost(self, callback: Callable[[], object] | Callable[[Lease], object]) -> None:
        """Calls `callback` on a new thread if the lease is, or has been, lost."""
        if inspect.iscoroutinefunction(callback):
            raise InvalidArgument("an async loss callback needs a lease from dlock.aio")
        run = functools.partial(_events.run_callback, _events.bind(callback, self))

        def start() -> None:
            try:
                threading.Thread(target=run, name="dlock-lost", daemon=True).start()
            except RuntimeError:
                # Python 3.12 refuses new threads once the main one has returned.
                run()

        _events.watch(self, start)

    def __enter__(self) -> Self:
        return self

    def _exit(self, error: BaseException | None, _progress: object) -> None:
        try:
            _wait(self._release(True))
        except Error:
            if error is None:
                raise

    def _abort(self, _progress: object) -> None:
        release_quietly(self)


class Scope(ScopeBase[Lease], Generic[T_co]):
    """Holds a lock for a `with` block, or for each call of a decorated function."""

    __slots__ = ()

    def __enter__(self) -> T_co:
        entry: Entry[Lease] = Entry()
        call = None
        try:
            call = self._start(entry.party)
            _wait(call)
            if call.granted:
                entry.lease = Lease(call)
            self._entries.append(entry)
            return cast("T_co", entry.lease)
        except BaseException:
            self._undo(entry, call)
            raise

    def _exit(self, error: BaseException | None, taken: list[Entry[Lease] | None]) -> None:
        if (lease := self._take(taken)) is not None:
            lease._exit(error, None)

    @overload
    def __call__(self: Scope[Lease], function: Callable[P, R]) -> Callable[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R]) -> Callable[P, R | None]: ...
    def __call__(self, function: Callable[P, R]) -> Callable[P, R | None]:
        if inspect.iscoroutinefunction(function):
            raise InvalidArgument("to decorate an async function, use a dlock.aio client")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidArgument("a generator would run after the release; lock inside it")

        @functools.wraps(function)
        def locked(*args: P.args, **kwargs: P.kwargs) -> R | None:
            with self._for_call(args, kwargs) as lease:
                return None if lease is None else function(*args, **kwargs)

        return locked


class Client(ClientBase[Scope[Lease], Scope[Lease | None]]):
    """A handle to a lock store, safe to share between threads and to keep across a fork."""

    _scope = Scope

    def _acquire(self, name: str, terms: Terms, owner: _native.Owner | None) -> Any:
        call = self._start(name, terms, owner)
        try:
            _wait(call)
            return Lease(call) if call.granted else None
        except BaseException:
            call.abandon()
            raise

    def acquire(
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
        """Waits for `name`, and returns a lease that any thread may release."""
        lease: Lease = self._acquire(name, (False, timeout, shared, limit, label, max_hold), owner)
        return lease

    def try_acquire(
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
        lease: Lease | None = self._acquire(name, terms, owner)
        return lease

    def close(self) -> None:
        """Invalidates every lease, then releases them. Waiting and later calls raise `Closed`."""
        _wait(self._core.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    url: str | None = None,
    *,
    credentials: Credentials | None = None,
    **options: Duration | str | None,
) -> Client:
    """Makes a `Client` and connects it, retrying transient failures until `connect_timeout`."""
    client = Client(url, credentials=credentials, **options)
    _events.start()
    _wait(client._core.ready())
    return client
