"""The servers that the benchmark runs against, each as it would be deployed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from harness import RELEASE
from harness.databases import database
from harness.processes import free_port, listens, spawn, stop, until
from harness.redis_groups import Redlock
from harness.redis_server import RedisServer
from harness.sql_servers import MySqlServer, PostgresServer, SqlServer
from harness.zookeeper_server import ZooKeeperServer, chroot

#: Held in each direction. With the relay's own wake-ups, a round trip takes about 1 ms.
DELAY_MICROS = 420


@dataclass(frozen=True)
class Store:
    url: str
    #: The same store, over a 1 ms link.
    slow_url: str
    #: Clears away the locks of a contender that was stopped.
    reset: Callable[[], object]
    #: Whether the server compiles itself as it runs, and so needs an untimed round for each row.
    warms_up: bool = False


@contextlib.contextmanager
def store(url: str, port: int, reset: Callable[[], object]) -> Iterator[Store]:
    slow = free_port()
    relay = spawn([RELEASE / "delay", str(slow), str(port), str(DELAY_MICROS)])
    try:
        until(lambda: listens(slow), what="the slow link")
        yield Store(url, url.replace(f":{port}", f":{slow}"), reset)
    finally:
        stop(relay)


def clear(*servers: RedisServer) -> None:
    # A server that is younger than the default ttl grants nothing.
    until(lambda: servers[-1].info("server")["uptime_in_seconds"] > 11, 15)
    for server in servers:
        server.admin.flushall()


@contextlib.contextmanager
def redis() -> Iterator[Store]:
    with RedisServer() as server:
        url = server.bare_address(server.port)
        with store(url, server.port, lambda: clear(server)) as ready:
            yield ready


@contextlib.contextmanager
def redlock() -> Iterator[Store]:
    with Redlock() as group:
        url = group.bare_address(*group.ports)
        yield Store(url, url, lambda: clear(*group.servers))


@contextlib.contextmanager
def zookeeper() -> Iterator[Store]:
    settings = {"forceSync": "yes", "preAllocSize": 65536, "tickTime": 2000}
    with ZooKeeperServer("3.8", (), **settings) as server:

        def reset() -> None:
            with chroot(server) as tree:
                for folder in ("/dlock", "/bench", "/kazoo"):
                    tree.admin.delete(folder, recursive=True)

        with store(server.url, server.port, reset) as ready:
            yield replace(ready, warms_up=True)


@contextlib.contextmanager
def sql(process: SqlServer, driver: str) -> Iterator[Store]:
    with process, database(process, "table") as server:

        def reset() -> None:
            with process.connect() as admin:
                for command in ("DROP", "CREATE"):
                    force = " WITH (FORCE)" * (command == "DROP" and driver == "postgresql")
                    admin.cursor().execute(f"{command} DATABASE {server.name}{force}")

        url = f"jdbc:{driver}://127.0.0.1:{server.port}/{server.name}?user={process.user}"
        with store(url, server.port, reset) as ready:
            yield ready


STORES: dict[str, Callable[[], contextlib.AbstractContextManager[Store]]] = {
    "redis": redis,
    "redlock": redlock,
    "zk": zookeeper,
    "postgres": lambda: sql(PostgresServer(fsync="on"), "postgresql"),
    "mysql": lambda: sql(MySqlServer(durable=True), "mariadb"),
}
