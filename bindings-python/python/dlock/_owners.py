"""Who is entering a scope: the thread, task or greenlet, and its `contextvars` context."""

import sys
from _thread import get_ident
from asyncio import _get_running_loop, current_task
from contextvars import ContextVar, Token

from dlock._native import Owner

_current: ContextVar[Party] = ContextVar("dlock")


def caller() -> int:
    """A number for the running task, greenlet or thread."""
    loop = _get_running_loop()
    if loop is not None and (task := current_task(loop)) is not None:
        return id(task)
    if (getcurrent := getattr(sys.modules.get("greenlet"), "getcurrent", None)) is not None:
        greenlet = getcurrent()
        if greenlet.parent is not None:
            return id(greenlet)
    return get_ident()


class Party:
    """One caller in one context, for as long as it has a scope open."""

    __slots__ = ("_depth", "_token", "caller", "owner")

    def __init__(self, caller: int) -> None:
        self.caller = caller
        self.owner = Owner()
        self._depth = 0
        # Set first, because a signal handler may raise between any two calls.
        self._token: Token[Party] | None = None
        self._token = _current.set(self)

    def is_here(self, who: int) -> bool:
        """Only the context that made a token accepts it, which tells it from its copies."""
        if self.caller != who or self._token is None:
            return False
        try:
            _current.reset(self._token)
            self._token = _current.set(self)
        except ValueError, RuntimeError:
            return False
        except BaseException:
            self._token = _current.set(self)
            raise
        return True

    def leave(self) -> None:
        self._depth -= 1
        if self._depth == 0 and (token := self._token) is not None:
            self._token = None
            try:
                _current.reset(token)
            except ValueError, RuntimeError:
                return  # left in another context, where the party has no entry to remove


def current() -> Party | None:
    """The running code's party, if it has a scope open."""
    party = _current.get(None)
    return party if party is not None and party.is_here(caller()) else None


def enter() -> Party:
    """The running code's party, which must `leave` once for each call."""
    who = caller()
    party = _current.get(None)
    if party is None or not party.is_here(who):
        party = Party(who)
    party._depth += 1
    return party
