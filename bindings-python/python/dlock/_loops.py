"""Awaits native calls. Each event loop reads one descriptor, which rings once for a whole batch."""

from __future__ import annotations

from asyncio import AbstractEventLoop, Future, get_running_loop
from weakref import WeakKeyDictionary

from dlock._native import Bell, Call


class _Port:
    __slots__ = ("bell", "waiters")

    def __init__(self, loop: AbstractEventLoop) -> None:
        self.bell = Bell()
        self.waiters: dict[int, Future[None]] = {}
        loop.add_reader(self.bell.fileno(), self.dispatch)

    def dispatch(self) -> None:
        for tag in self.bell.drain():
            waiter = self.waiters.pop(tag, None)
            if waiter is not None and not waiter.done():
                waiter.set_result(None)


_ports: WeakKeyDictionary[AbstractEventLoop, _Port] = WeakKeyDictionary()


async def finish(call: Call) -> None:
    """The outcome stays in `call` until this task runs, so a cancel can never strand a grant."""
    loop = get_running_loop()
    port = _ports.get(loop)
    if port is None or port.bell.inherited:
        port = _ports[loop] = _Port(loop)
    tag = id(call)
    try:
        while not call.poll(port.bell, tag):
            waiter = port.waiters[tag] = loop.create_future()
            await waiter
    except BaseException:
        call.abandon()
        port.waiters.pop(tag, None)
        raise
