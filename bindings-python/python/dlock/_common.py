"""What the blocking and the asyncio API share."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from dlock import _events, _native, _owners
from dlock._errors import Error, InvalidArgument

type Duration = float | timedelta
type Credentials = Callable[[], str | tuple[str | None, str]]
type Name = str | Callable[..., str]
type Names = Iterable[str] | Callable[..., Iterable[str]]
type Terms = tuple[
    bool,  # whether this is a try
    Duration | None,  # timeout
    bool,  # shared
    int | None,  # limit
    str | None,  # label
    Duration | None,  # max_hold
]
#: A native acquire, which takes a name or names, the terms, an owner and the caller.
type Begin = Callable[[Any, Terms, _native.Owner | None, int], _native.Call]


_settling = threading.RLock()


def _forget_parent() -> None:
    global _settling
    _settling = threading.RLock()


os.register_at_fork(after_in_child=_forget_parent)


def release_quietly(lease: _native.Lease | None) -> None:
    if lease is not None:
        with contextlib.suppress(Error):
            lease._release_now()


def frozen(names: object) -> object:
    """`names` as a tuple, which a scope can use again. The native side refuses anything else."""
    if isinstance(names, Iterable) and not isinstance(names, str | bytes):
        return tuple(names)
    return names


class Passage[LeaseT: _native.Lease]:
    """One passage through a scope."""

    __slots__ = ("lease", "party")

    def __init__(self) -> None:
        self.party = _owners.enter()
        self.lease: LeaseT | None = None


class ScopeBase[LeaseT: _native.Lease](_native.Exit):
    """A scope may be entered many times at once, so that it can be kept like a `threading.Lock`."""

    __slots__ = ("_begin", "_name", "_owner", "_passages", "_strays", "_terms")

    def __init__(
        self, begin: Begin, name: object, terms: Terms, owner: _native.Owner | None
    ) -> None:
        self._begin = begin
        self._name = name
        self._terms = terms
        self._owner = owner
        self._passages: list[Passage[LeaseT]] = []
        #: How many of the passages have been left, without it being known which.
        self._strays = 0

    def _start(self, party: _owners.Party) -> _native.Call:
        _events.start()
        owner = party.owner if self._owner is None else self._owner
        return self._begin(self._name, self._terms, owner, party.caller)

    def _undo(self, passage: Passage[LeaseT], call: _native.Call | None) -> None:
        if call is not None:
            call.abandon()
        if passage in self._passages:
            self._passages.remove(passage)
        passage.party.leave()

    def _take(self, taken: list[Passage[LeaseT] | None]) -> LeaseT | None:
        """Removes the passage that is being left, which need not be on the thread that entered.

        If that cannot be told from the others, it stays until they have all been left too.
        """
        passages = self._passages[::-1]
        if not passages:
            raise RuntimeError("the scope has not been entered")
        passage: Passage[LeaseT] | None = passages[0]
        if len(passages) > 1:
            party = _owners.current()
            passage = next((each for each in passages if each.party is party), None)
        taken.append(passage)
        if passage is None:
            self._settle(1)
            return None
        self._passages.remove(passage)
        passage.party.leave()
        if self._strays:
            self._settle(0)
        return passage.lease

    def _settle(self, strays: int) -> None:
        with _settling:
            self._strays += strays
            passages = self._passages[:]
            if len(passages) > self._strays:
                return
            self._strays = 0
            del self._passages[: len(passages)]
        for passage in passages:
            passage.party.leave()
            release_quietly(passage.lease)

    def _abort(self, taken: list[Passage[LeaseT] | None]) -> None:
        if not taken:
            self._take(taken)
        if (passage := taken[0]) is not None:
            if passage in self._passages:
                self._passages.remove(passage)
            release_quietly(passage.lease)

    def _for_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A scope like this one, for one call of a decorated function."""
        name = self._name(*args, **kwargs) if callable(self._name) else self._name
        return type(self)(self._begin, name, self._terms, self._owner)


class ClientBase[ScopeT, TryScopeT]:
    _scope: Callable[[Begin, object, Terms, _native.Owner | None], Any]

    def __init__(
        self,
        url: str | None = None,
        *,
        credentials: Credentials | None = None,
        **options: Duration | str | None,
    ) -> None:
        """Checks the address and options, and connects at first use.

        With no `url`, reads `DLOCK_URL`. Options, such as `ttl`, `connect_timeout` and `prefix`,
        may also be in the address's query. `credentials` is called, on a thread of dlock's, for
        each new connection. It returns a password, or a user name and a password.
        """
        self._core = _native.Core(url, dict(options), credentials)

    def __repr__(self) -> str:
        return f"<dlock.{self._core!r}>"

    def _scope_all(self, names: Names, terms: Terms, owner: _native.Owner | None) -> Any:
        name = (lambda *a, **k: frozen(names(*a, **k))) if callable(names) else frozen(names)
        return self._scope(self._core.acquire_all, name, terms, owner)

    def lock(
        self,
        name: Name,
        timeout: Duration | None = None,
        *,
        shared: bool = False,
        limit: int | None = None,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> ScopeT:
        """A scope or decorator that holds `name`, waiting for it in arrival order.

        Raises `Timeout` if it is still busy after `timeout`, and `LockLost` at the end if the
        lease lapsed. For a decorator, `name` may be a function of the call's arguments.
        """
        terms = (False, timeout, shared, limit, label, max_hold)
        scope: ScopeT = self._scope(self._core.acquire, name, terms, owner)
        return scope

    def try_lock(
        self,
        name: Name,
        *,
        shared: bool = False,
        limit: int | None = None,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> TryScopeT:
        """Like `lock`, without waiting. When busy, the scope's lease is `None`, and a decorated
        function is skipped and returns `None`."""
        terms = (True, None, shared, limit, label, max_hold)
        scope: TryScopeT = self._scope(self._core.acquire, name, terms, owner)
        return scope

    def read_lock(
        self,
        name: Name,
        timeout: Duration | None = None,
        *,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> ScopeT:
        """Like `lock`, but shared with other readers."""
        return self.lock(name, timeout, shared=True, owner=owner, label=label, max_hold=max_hold)

    def semaphore(
        self,
        name: Name,
        limit: int,
        timeout: Duration | None = None,
        *,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> ScopeT:
        """Like `lock`, but takes one of `limit` permits. Permits never re-enter."""
        if limit is None:
            raise InvalidArgument("a semaphore needs a limit")
        return self.lock(name, timeout, limit=limit, label=label, max_hold=max_hold)

    def lock_all(
        self,
        names: Names,
        timeout: Duration | None = None,
        *,
        shared: bool = False,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> ScopeT:
        """Like `lock`, for all of `names` or none, free of deadlock whatever their order."""
        terms = (False, timeout, shared, None, label, max_hold)
        scope: ScopeT = self._scope_all(names, terms, owner)
        return scope

    def try_lock_all(
        self,
        names: Names,
        *,
        shared: bool = False,
        owner: _native.Owner | None = None,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> TryScopeT:
        """Like `try_lock`, for all of `names` or none."""
        terms = (True, None, shared, None, label, max_hold)
        scope: TryScopeT = self._scope_all(names, terms, owner)
        return scope

    def once(
        self,
        name: Name,
        cooldown: Duration,
        *,
        label: str | None = None,
        max_hold: Duration | None = None,
    ) -> TryScopeT:
        """Like `try_lock`, but also skips for `cooldown` after a run started, on the store's
        clock. It never re-enters."""
        begin = functools.partial(self._core.once, cooldown)
        terms = (True, None, False, None, label, max_hold)
        scope: TryScopeT = self._scope(begin, name, terms, None)
        return scope
