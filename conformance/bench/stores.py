"""The servers that the benchmark runs against, each as it would be deployed."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from harness import RELEASE
from harness.databases import database, sqlite_file
from harness.processes import free_port, listens, spawn, stop, until
from harness.redis_groups import Cluster, Redlock
from harness.redis_server import RedisServer, TlsServer
from harness.sql_servers import MySqlServer, PostgresServer, SqlServer
from harness.zookeeper_server import ZooKeeperServer

SLOW = "1 ms link"
#: Held in each direction. With the relay's own wake-ups, a round trip takes about 1 ms.
DELAY_MICROS = 420


@dataclass(frozen=True)
class Store:
    #: By route. The plain one is "".
    urls: dict[str, str]
    pids: list[int]
    env: dict[str, str] = field(default_factory=dict)


@contextlib.contextmanager
def with_slow_link(url: str, port: int, pids: list[int]) -> Iterator[Store]:
    slow = free_port()
    relay = spawn([RELEASE / "delay", str(slow), str(port), str(DELAY_MICROS)])
    try:
        until(lambda: listens(slow), what="the slow link")
        yield Store({"": url, SLOW: url.replace(f":{port}", f":{slow}")}, pids)
    finally:
        stop(relay)


def aged(*servers: RedisServer) -> list[int]:
    """Their process ids, once they have outlived a new server's hold-off."""
    until(lambda: servers[-1].info("server")["uptime_in_seconds"] > 11, 15)
    return [server.process.pid for server in servers]


@contextlib.contextmanager
def redis() -> Iterator[Store]:
    with RedisServer() as server:
        url = server.bare_address(server.port)
        with with_slow_link(url, server.port, aged(server)) as store:
            yield store


@contextlib.contextmanager
def tls() -> Iterator[Store]:
    server = TlsServer("--tls-auth-clients", "no")
    with server:
        trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(server.ca))
        yield Store({"": server.bare_address(server.port)}, aged(server), trust)


@contextlib.contextmanager
def cluster() -> Iterator[Store]:
    with Cluster() as group:
        yield Store({"": group.bare_address(*group.ports)}, aged(*group.servers))


@contextlib.contextmanager
def redlock() -> Iterator[Store]:
    with Redlock() as group:

        def stand_in(accepts: bool) -> int:
            node = group.enter_context(socket.socket())
            node.bind(("127.0.0.1", 0))
            if accepts:
                node.listen()
            return int(node.getsockname()[1])

        urls = {"": group.bare_address(*group.ports)}
        for state, accepts in {"down": False, "hang": True}.items():
            ports = [*group.ports[:3], stand_in(accepts), stand_in(accepts)]
            urls[f"two of five nodes {state}"] = group.bare_address(*ports)
        yield Store(urls, aged(*group.servers))


@contextlib.contextmanager
def zookeeper() -> Iterator[Store]:
    settings = {"forceSync": "yes", "preAllocSize": 65536, "tickTime": 2000}
    with (
        ZooKeeperServer("3.8", (), **settings) as server,
        with_slow_link(server.url, server.port, [server.process.pid]) as store,
    ):
        yield store


@contextlib.contextmanager
def sql(process: SqlServer, driver: str, options: str = "") -> Iterator[Store]:
    with process, database(process, "table") as server:
        url = f"jdbc:{driver}://127.0.0.1:{server.port}/{server.name}?user={process.user}{options}"
        with with_slow_link(url, server.port, [process.process.pid]) as store:
            yield store


@contextlib.contextmanager
def sqlite() -> Iterator[Store]:
    with sqlite_file() as file:
        yield Store({"": file.url}, [])


STORES: dict[str, Callable[[], contextlib.AbstractContextManager[Store]]] = {
    "redis": redis,
    "tls": tls,
    "cluster": cluster,
    "redlock": redlock,
    "zk": zookeeper,
    "postgres": lambda: sql(PostgresServer(fsync="on", max_connections=600), "postgresql"),
    "mysql": lambda: sql(
        MySqlServer(durable=True, max_connections=600), "mariadb", "&sslMode=disable"
    ),
    "sqlite": sqlite,
}
