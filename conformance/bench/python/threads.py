"""Blocking callers, a thread each."""

import contextlib
import functools
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import kazoo.client
import redis
import redis_lock

import dlock
from bench.python.lines import COOLDOWN, PERMITS, Order, add_one, serve, three

Scope = Callable[[str], AbstractContextManager[Any]]


def ours(url: str) -> dict[str, Scope]:
    client = dlock.connect(url)

    def reenter(name: str) -> AbstractContextManager[Any]:
        outer = client.acquire(name)
        client.acquire(name, owner=outer.owner).release()
        return outer

    def open_latch(name: str) -> AbstractContextManager[Any]:
        latch = client.latch(name, 1)
        latch.count_down()
        latch.wait()
        latch.delete()
        return nullcontext()

    return {
        "wait": client.lock,
        "try": client.try_lock,
        "shared": client.read_lock,
        "permits": lambda name: client.semaphore(name, limit=PERMITS),
        "re-entry": reenter,
        "lock_all": lambda name: client.lock_all(three(name)),
        "cell": lambda name: nullcontext(client.cell(name).update(add_one)),
        "once": lambda name: client.once(name, cooldown=COOLDOWN),
        "election": lambda name: client.election(name).campaign("me"),
        "latch": open_latch,
        "inspect": lambda name: nullcontext(client.inspect(name)),
        "connect": lambda _: dlock.connect(url),
    }


def ours_without_waiting(url: str) -> dict[str, Scope]:
    client = dlock.connect(url)

    class NoWait:
        def __init__(self, name: str) -> None:
            self.lease = client.acquire(name)

        def __enter__(self) -> None:
            pass

        def __exit__(self, *_: object) -> None:
            self.lease.release(wait=False)

    return {"wait": NoWait}


def redis_py(url: str) -> dict[str, Scope]:
    connection = redis.Redis.from_url(url, max_connections=1000)

    def connect(_: str) -> redis.Redis:
        other = redis.Redis.from_url(url)
        other.ping()
        return other

    return {
        "wait": lambda name: connection.lock(name, timeout=10, sleep=0.001),
        "try": lambda name: connection.lock(name, timeout=10, blocking=False),
        "connect": connect,
    }


def python_redis_lock(url: str) -> dict[str, Scope]:
    connection = redis.Redis.from_url(url)
    return {"wait": lambda name: redis_lock.Lock(connection, name, expire=10, auto_renewal=True)}


def kazoo_recipes(url: str) -> dict[str, Scope]:
    client = kazoo.client.KazooClient(url.removeprefix("zk://"))
    client.start()

    def kept(recipe: Any, **options: Any) -> Callable[[str], Any]:
        """A new one makes sure of its parent first, so each thread keeps its own."""
        made = functools.cache(lambda name, _: recipe(f"/kazoo/{name}", **options))
        return lambda name: made(name, threading.get_ident())

    counter = kept(client.Counter)
    return {
        "wait": kept(client.Lock),
        "shared": kept(client.ReadLock),
        "permits": kept(client.Semaphore, max_leases=PERMITS),
        "cell": lambda name: nullcontext(counter(name) + 1),
    }


def bare_sqlite(url: str) -> dict[str, Scope]:
    """The least that any lock table does."""
    path = f"{url.removeprefix('sqlite:')}.bare"
    file = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    file.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    file.execute("CREATE TABLE bare (name PRIMARY KEY)")

    @contextlib.contextmanager
    def row(name: str) -> Iterator[None]:
        file.execute("INSERT INTO bare VALUES (?)", [name])
        yield
        file.execute("DELETE FROM bare WHERE name = ?", [name])

    return {"wait": row}


CONTENDERS: dict[str, Callable[[str], dict[str, Scope]]] = {
    "dlock": ours,
    "dlock-nowait": ours_without_waiting,
    "redis-py": redis_py,
    "python-redis-lock": python_redis_lock,
    "kazoo": kazoo_recipes,
    "bare": bare_sqlite,
}


def work(scope: Scope, order: Order, caller: int) -> list[int]:
    times = []
    for name in order.turns(caller):
        if order.pause:
            time.sleep(order.pause)
        began = time.monotonic_ns()
        with scope(name):
            if order.hold:
                time.sleep(order.hold)
        times.append(time.monotonic_ns() - began)
    return times


def obey(scopes: dict[str, Scope], order: Order) -> list[int]:
    caller = functools.partial(work, scopes[order.feature], order)
    with ThreadPoolExecutor(order.callers) as pool:
        return [each for times in pool.map(caller, range(order.callers)) for each in times]


if __name__ == "__main__":
    serve(functools.partial(obey, CONTENDERS[sys.argv[1]](sys.argv[2])))
