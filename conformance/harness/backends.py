"""The stores, and what each can do."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from harness import databases, redis_groups, zookeeper_server
from harness.redis_server import RedisServer, ScriptlessServer, TlsServer


class Server(Protocol):
    @property
    def ports(self) -> Sequence[int]: ...

    @property
    def url(self) -> str: ...

    def address(self, *ports: int) -> str:
        """The address of the store, through a proxy on `ports`."""

    def claims(self, name: str) -> int:
        """How many claims, granted or waiting, the store has for `name`."""

    def leftovers(self) -> Sequence[object]:
        """Everything stored, but for dlock's fixed counters and markers."""


@dataclass(frozen=True)
class Backend:
    name: str
    #: "processes": clients may be in several. "network": they reach the store over one.
    #: "lasting": a claim outlasts the connection that made it.
    capabilities: frozenset[str]
    start: Callable[[], AbstractContextManager[Server]] | None = None
    #: Another version or set-up of a store.
    is_variant: bool = False
    #: Every scenario runs here in every language. On other stores they take turns by default.
    is_reference: bool = False


FULL = frozenset({"fair", "shared", "permits", "downgrade", "queues", "cells"})
REMOTE = FULL | {"processes", "network", "lasting"}
ZOOKEEPER = REMOTE | {"zookeeper"}


def sql(name: str, product: str, mode: str, *more: str, is_variant: bool = False) -> Backend:
    kind = REMOTE if mode == "table" else frozenset({"processes", "network", "row", "cells"})
    start = partial(databases.shared, product, mode)
    return Backend(name, kind | {"sql", "sql-server", *more}, start, is_variant)


BACKENDS = {
    backend.name: backend
    for backend in [
        Backend("memory", FULL),
        Backend("redis", REMOTE, RedisServer, is_reference=True),
        Backend("tls", REMOTE, TlsServer, is_variant=True),
        Backend("scriptless", REMOTE - FULL, ScriptlessServer, is_variant=True),
        Backend(
            "sentinel",
            REMOTE,
            partial(redis_groups.shared, redis_groups.Sentinels),
            is_variant=True,
        ),
        Backend(
            "cluster", REMOTE, partial(redis_groups.shared, redis_groups.Cluster), is_variant=True
        ),
        Backend(
            "redlock",
            REMOTE - FULL,
            partial(redis_groups.shared, redis_groups.Redlock),
            is_variant=True,
        ),
        Backend("zk", ZOOKEEPER, partial(zookeeper_server.shared, "3.8")),
        Backend("zk310", ZOOKEEPER, partial(zookeeper_server.shared, "3.10"), is_variant=True),
        sql("postgres", "postgres", "table", "postgres", "direct"),
        sql("pgbouncer", "pgbouncer", "table", "postgres", "pooled", is_variant=True),
        sql("postgres_row", "postgres", "row", "postgres", "direct", is_variant=True),
        sql("mysql", "mysql", "table", "mysql", "direct"),
        sql("mysql_row", "mysql", "row", "mysql", "direct", is_variant=True),
        Backend("sqlite", FULL | {"processes", "lasting", "sql", "sqlite"}, databases.sqlite_file),
    ]
}

#: These run another backend's code, so without `--soak` a common scenario has just one of them.
TWINS = [BACKENDS[name] for name in ("tls", "sentinel", "zk310", "pgbouncer")]
