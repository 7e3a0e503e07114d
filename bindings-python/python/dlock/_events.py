"""dlock's two Python threads. One passes on log messages, so that a slow handler cannot delay the
other, which starts loss callbacks.

Native threads never take the GIL, so that renewal goes on whatever Python is doing.
"""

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

#: Rings for log messages, and to stop a thread. Watches count on from it.
_WAKE = 0


class _Listener:
    """A thread that hands each tag of its bell to `handle`."""

    def __init__(self, name: str, handle: Callable[[int], None]) -> None:
        self.bell = _native.Bell()
        self.handle = handle
        self.stopping = False
        self.thread = threading.Thread(target=self.run, name=name, daemon=True)

    def start(self) -> bool:
        """Python refuses new threads while it exits, when locks must still work."""
        with contextlib.suppress(RuntimeError):
            if not self.thread.is_alive():
                self.thread.start()
        return self.thread.is_alive()

    def run(self) -> None:
        # Under gevent this is a greenlet, which outlives a fork.
        while not self.stopping and not self.bell.inherited:
            poller = select.poll()
            poller.register(self.bell, select.POLLIN)
            poller.poll()
            for tag in self.bell.drain():
                self.handle(tag)


class _Dispatcher:
    def __init__(self) -> None:
        self.watches: dict[int, tuple[_native.Lease, Callable[[], object]]] = {}
        self.tags = itertools.count(_WAKE + 1)
        self.logs = _Listener("dlock-logs", self.forward_logs)
        self.losses = _Listener("dlock-losses", self.look_at)
        self.logs.bell.ring(_WAKE)

    def forward_logs(self, tag: int) -> None:
        for level, message in self.logs.bell.take_logs(tag):
            with contextlib.suppress(Exception):
                logger.log(level, "%s", message)

    def look_at(self, tag: int) -> None:
        """The watcher's thread and dlock's may both find the lease over. One takes the watch."""
        if watch := self.watches.get(tag):
            lease, notify = watch
            lost = lease._poll_lost(self.losses.bell, tag)
            is_taken = lost is not None and self.watches.pop(tag, None) is not None
            if is_taken and lost:
                run_callback(notify)


_dispatcher: _Dispatcher | None = None
_starting = threading.RLock()


def start() -> _Dispatcher:
    """Starts the threads at a process's first use of a client."""
    global _dispatcher
    if _dispatcher is not None:
        return _dispatcher
    with _starting:
        if _dispatcher is None:
            dispatcher = _Dispatcher()
            dispatcher.logs.start()
            dispatcher.losses.start()
            _dispatcher = dispatcher
        return _dispatcher


def watch(lease: _native.Lease, notify: Callable[[], object]) -> None:
    """Calls `notify`, which must not block, if `lease` is lost."""
    dispatcher = start()
    if not dispatcher.losses.start():
        logger.warning("Python is exiting, so no loss callback will run for %r", lease.name)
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
    for listener in () if _dispatcher is None else (_dispatcher.losses, _dispatcher.logs):
        if listener.thread.is_alive():
            threads.discard(listener.thread.ident or 0)
            listener.stopping = True
            listener.bell.ring(_WAKE)
            listener.thread.join(0.5)
    _native.note_exit(len(threads) > 1)


os.register_at_fork(after_in_child=_forget_parent)
atexit.register(_stop)
