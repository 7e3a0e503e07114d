"""The blocking API."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterable
from typing import Any, Self, cast, overload

from dlock import _events, _native, _owners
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
from dlock._operator import Operator
from dlock._recipes import Cell, Election, Latch
from dlock._waits import finish


class Lease(_native.Lease):
    """A held lock. It renews itself until it is released or lost, even if it is collected."""

    __slots__ = ("__weakref__",)

    def release(self, *, wait: bool = True) -> None:
        """Releases the lock; a second call does nothing. Raises `LockLost` if it had lapsed.

        With `wait=False`, returns without the store's answer.
        """
        if wait:
            finish(self._release(True))
        else:
            self._release_now()

    def downgrade(self) -> None:
        """Turns an exclusive lease into a shared one, with the same token and nobody in between.

        Count it as shared even if this raises `Unavailable`.
        """
        finish(self._downgrade())

    def on_lost(self, callback: Callable[[], object] | Callable[[Lease], object]) -> None:
        """Calls `callback` on a new thread if the lease is, or has been, lost."""
        if inspect.iscoroutinefunction(callback):
            raise InvalidArgument("an async loss callback needs a lease from dlock.aio")
        run = functools.partial(_events.run_callback, _events.bind(callback, self))

        def start() -> None:
            try:
                threading.Thread(target=run, name="dlock-lost", daemon=True).start()
            except RuntimeError:
                # Python refuses new threads once the main one has returned.
                run()

        _events.watch(self, start)

    def __enter__(self) -> Self:
        return self

    def _exit(self, error: BaseException | None, _progress: object) -> None:
        try:
            finish(self._release(True))
        except Error:
            if error is None:
                raise

    def _abort(self, _progress: object) -> None:
        release_quietly(self)


class Scope[T](ScopeBase[Lease]):
    """Holds a lock for a `with` block, or for each call of a decorated function."""

    __slots__ = ()

    def __enter__(self) -> T:
        passage: Passage[Lease] = Passage()
        call = None
        try:
            call = self._start(passage.party)
            finish(call)
            if call.granted:
                passage.lease = Lease(call)
            self._passages.append(passage)
            return cast("T", passage.lease)
        except BaseException:
            self._undo(passage, call)
            raise

    def _exit(self, error: BaseException | None, taken: list[Passage[Lease] | None]) -> None:
        if (lease := self._take(taken)) is not None:
            lease._exit(error, None)

    @overload
    def __call__[**P, R](self: Scope[Lease], function: Callable[P, R]) -> Callable[P, R]: ...
    @overload
    def __call__[**P, R](self, function: Callable[P, R]) -> Callable[P, R | None]: ...
    def __call__[**P, R](self, function: Callable[P, R]) -> Callable[P, R | None]:
        if inspect.iscoroutinefunction(function):
            raise InvalidArgument("to decorate an async function, use a dlock.aio client")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidArgument("a generator would run after the release; lock inside it")

        @functools.wraps(function)
        def locked(*args: P.args, **kwargs: P.kwargs) -> R | None:
            with self._for_call(args, kwargs) as lease:
                return None if lease is None else function(*args, **kwargs)

        return locked


class Client(ClientBase[Scope[Lease], Scope[Lease | None]], Operator):
    """A handle to a lock store, safe to share between threads and to keep across a fork."""

    _scope = Scope

    def _acquire(self, call: _native.Call) -> Any:
        _events.start()
        try:
            finish(call)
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
        terms = (False, timeout, shared, limit, label, max_hold)
        call = self._core.acquire(name, terms, owner, _owners.caller())
        lease: Lease = self._acquire(call)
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
        call = self._core.acquire(name, terms, owner, _owners.caller())
        lease: Lease | None = self._acquire(call)
        return lease

    def acquire_all(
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
        lease: Lease = self._acquire(call)
        return lease

    def try_acquire_all(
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
        lease: Lease | None = self._acquire(call)
        return lease

    def acquire_once(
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
        lease: Lease | None = self._acquire(call)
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

    def close(self) -> None:
        """Invalidates every lease, then releases them. Waiting and later calls raise `Closed`."""
        finish(self._core.close())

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
    finish(client._core.ready())
    return client
