"""Waits that yield to gevent's hub. Imported only once the program has imported gevent."""

from typing import Any
from weakref import WeakKeyDictionary

from gevent import get_hub, monkey
from gevent._hub_local import get_hub_if_exists
from gevent.event import Event

from dlock._native import Bell, Call

_READ = 1


class _Port:
    def __init__(self, hub: Any) -> None:
        self.bell = Bell()
        self.waiters: dict[int, Event] = {}
        self.watcher = hub.loop.io(self.bell.fileno(), _READ)

    def dispatch(self) -> None:
        if self.bell.inherited:
            self.watcher.stop()
        for tag in list(self.waiters) if self.bell.inherited else self.bell.drain():
            if (waiter := self.waiters.get(tag)) is not None:
                waiter.set()


_ports: WeakKeyDictionary[Any, _Port] = WeakKeyDictionary()


def wait(call: Call) -> None:
    if get_hub_if_exists() is None and not monkey.is_module_patched("socket"):
        call.wait()
        return
    hub = get_hub()
    port = _ports.get(hub)
    if port is None or port.bell.inherited:
        port = _ports[hub] = _Port(hub)
    tag = id(call)
    try:
        while not call.poll(port.bell, tag):
            waiter = port.waiters[tag] = Event()
            if not port.watcher.active:
                port.watcher.start(port.dispatch)
            waiter.wait()
    finally:
        port.waiters.pop(tag, None)
        if not port.waiters:
            port.watcher.stop()
