"""Awaits native calls. Each event loop reads one descriptor, which rings once for a whole batch."""

from asyncio import AbstractEventLoop, Future, get_running_loop
from collections.abc import Callable, Coroutine, Generator
from typing import Any
from weakref import WeakKeyDictionary, ref

from dlock import _events
from dlock._native import Bell, Call


class _Port:
    __slots__ = ("__weakref__", "bell", "waiters")

    def __init__(self, loop: AbstractEventLoop) -> None:
        self.bell = Bell()
        self.waiters: dict[int, Future[None]] = {}
        loop.add_reader(self.bell.fileno(), self.dispatch)

    def dispatch(self) -> None:
        for tag in self.bell.drain():
            waiter = self.waiters.pop(tag, None)
            if waiter is not None and not waiter.done():
                waiter.set_result(None)


#: Weak both ways, so that a loop closed with a task still waiting is collected, claim and all.
_ports: WeakKeyDictionary[AbstractEventLoop, ref[_Port]] = WeakKeyDictionary()


async def finish(call: Call) -> None:
    """The outcome stays in `call` until this task runs, so a cancel can never strand a grant."""
    loop = get_running_loop()
    known = _ports.get(loop)
    port = None if known is None else known()
    if port is None or port.bell.inherited:
        port = _Port(loop)
        _ports[loop] = ref(port)
    tag = id(call)
    try:
        while not call.poll(port.bell, tag):
            waiter = port.waiters[tag] = loop.create_future()
            await waiter
    except BaseException:
        call.abandon()
        port.waiters.pop(tag, None)
        raise


async def run(call: Call) -> Call:
    """Finishes a call that yields anything but a lease."""
    _events.start()
    await finish(call)
    return call


class Insistent(Coroutine[Any, Any, None]):
    """Calls `anyway` if `body` is cancelled, even before its first line, which it cannot catch."""

    __slots__ = ("_anyway", "_body")

    def __init__(self, body: Coroutine[Any, Any, None], anyway: Callable[[], object]) -> None:
        self._body = body
        self._anyway = anyway

    def __await__(self) -> Generator[Any]:
        return self._body.__await__()

    def send(self, value: Any) -> Any:
        return self._body.send(value)

    def throw(self, *error: Any) -> Any:
        self._anyway()
        return self._body.throw(*error)

    def close(self) -> None:
        self._body.close()
