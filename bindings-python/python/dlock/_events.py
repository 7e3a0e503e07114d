"""The one Python thread of dlock's own. It passes on log messages and starts loss callbacks.

Native threads never take the GIL, so that renewal goes on whatever Python is doing.
"""

from __future__ import annotations

import atexit
import contextlib
import inspect
import itertools
import logging
import os
import select
import sys
import threading
from collections.abc import Callable
from functools import partial

from dlock import _native
from dlock._errors import InvalidArgument

logger = logging.getLogger("dlock")
logger.addHandler(logging.NullHandler())

_LOGS = 0


class _Dispatcher:
    def __init__(self) -> None:
        self.bell = _native.Bell()
        self.watches: dict[int, tuple[_native.Lease, Callable[[], object]]] = {}
        self.tags = itertools.count(_LOGS + 1)
        self.stopping = False
        self.thread = threading.Thread(target=self.run, name="dlock-events", daemon=True)

    def run(self) -> None:
        self.forward_logs()
        # Under gevent this is a greenlet, which outlives a fork.
        while not self.stopping and not self.bell.inherited:
            poller = select.poll()
            poller.register(self.bell, select.POLLIN)
            poller.poll()
            for tag in self.bell.drain():
                if tag == _LOGS:
                    self.forward_logs()
                else:
                    self.look_at(tag)

    def forward_logs(self) -> None:
        for level, message in self.bell.take_logs(_LOGS):
            # A failing filter or handler must not cost a holder its loss callback.
            with contextlib.suppress(Exception):
                logger.log(level, "%s", message)

    def look_at(self, tag: int) -> None:
        lease, notify = self.watches[tag]
        lost = lease._poll_lost(self.bell, tag)
        if lost is not None:
            del self.watches[tag]
        if lost:
            run_callback(notify)


_dispatcher: _Dispatcher | None = None
_starting = threading.RLock()


def start() -> _Dispatcher:
    """Starts the thread at a process's first use of a client."""
    global _dispatcher
    if _dispatcher is not None:
        return _dispatcher
    with _starting:
        if _dispatcher is None:
            dispatcher = _Dispatcher()
            # Python refuses new threads while it exits, when locks must still work.
            with contextlib.suppress(RuntimeError):
                dispatcher.thread.start()
            _dispatcher = dispatcher
        return _dispatcher


def watch(lease: _native.Lease, notify: Callable[[], object]) -> None:
    """Calls `notify`, which must not block, if `lease` is lost."""
    dispatcher = start()
    tag = next(dispatcher.tags)
    dispatcher.watches[tag] = (lease, notify)
    dispatcher.look_at(tag)


def bind(callback: Callable[..., object], lease: _native.Lease) -> Callable[[], object]:
    """Fits a callback of no or one argument now, since a mismatch at the loss would go unseen."""
    if callable(callback):
        try:
            signature = inspect.signature(callback)
        except ValueError:
            return callback
        for arguments in ((), (lease,)):
            with contextlib.suppress(TypeError):
                signature.bind(*arguments)
                return partial(callback, *arguments)
    raise InvalidArgument("a loss callback must be a callable that takes the lease, or nothing")


def run_callback(callback: Callable[[], object]) -> object:
    try:
        return callback()
    except Exception:
        logger.exception("a loss callback raised")
        return None


def _forget_parent() -> None:
    global _dispatcher, _starting
    _dispatcher, _starting = None, threading.RLock()


def _stop() -> None:
    """A daemon thread that is logging while Python exits can abort the process."""
    threads = set(sys._current_frames())
    if _dispatcher is not None and _dispatcher.thread.is_alive():
        threads.discard(_dispatcher.thread.ident or 0)
        _dispatcher.stopping = True
        _dispatcher.bell.ring(_LOGS)
        _dispatcher.thread.join(0.5)
    _native.note_exit(len(threads) > 1)


os.register_at_fork(after_in_child=_forget_parent)
atexit.register(_stop)
