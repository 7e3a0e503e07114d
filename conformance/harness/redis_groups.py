"""Several Redis servers as one store: Sentinel, Cluster and Redlock."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from harness.processes import for_the_run, free_port, until
from harness.proxy import Proxy
from harness.redis_server import RedisServer


class Group(contextlib.ExitStack):
    """Entering it starts it. Clients reach `ports`, and the locks are on `servers`."""

    scheme: str
    path = ""
    servers: list[RedisServer]
    ports: Sequence[int]

    def start(self) -> None:
        raise NotImplementedError

    def server(self, *options: str) -> RedisServer:
        return self.enter_context(RedisServer(*options))

    def bare_address(self, *ports: int) -> str:
        return f"{self.scheme}://{','.join(f'127.0.0.1:{port}' for port in ports)}{self.path}"

    def address(self, *ports: int) -> str:
        return f"{self.bare_address(*ports)}?holdoff=0"

    @property
    def url(self) -> str:
        return self.address(*self.ports)

    def claims(self, name: str) -> int:
        return max(server.claims(name) for server in self.servers)

    def leftovers(self) -> list[bytes]:
        return [each for server in self.servers for each in server.leftovers()]

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self


def await_replication(replica: RedisServer) -> None:
    until(lambda: replica.info("replication").get("master_link_status") == "up", 30, "replication")


def start_sentinels(
    owner: contextlib.ExitStack,
    primary: int,
    replica: int,
    down_after: int = 2000,
    front: Callable[[int], tuple[int, str]] = lambda port: (port, "127.0.0.1"),
) -> list[RedisServer]:
    """They know each other from the start, which saves seconds of gossip.

    `front` gives the port at which the others reach one, and the address that it connects from.
    """
    fronts = {port: front(port) for port in [free_port() for _ in range(3)]}
    ports = [announced for announced, _ in fronts.values()]

    def start(port: int, own: int, source: str) -> RedisServer:
        lines = [f"monitor main 127.0.0.1 {primary} 2", f"myid {own:040}"]
        lines += ["announce-ip 127.0.0.1", f"announce-port {own}"]
        lines += [f"down-after-milliseconds main {down_after}", "failover-timeout main 3000"]
        lines += [f"known-replica main 127.0.0.1 {replica}"]
        lines += [f"known-sentinel main 127.0.0.1 {it} {it:040}" for it in ports if it != own]
        file = "".join(f"sentinel {line}\n" for line in lines) + f"bind-source-addr {source}\n"
        return owner.enter_context(RedisServer("--sentinel", port=port, file=file))

    return [start(port, *its) for port, its in fronts.items()]


class Sentinels(Group):
    """A primary and its replica. The replica and the Sentinels reach the primary by `inner`."""

    scheme, path = "redis+sentinel", "/main"

    def __init__(self, fails_over: bool = False) -> None:
        super().__init__()
        self.down_after = 2000 if fails_over else 60_000

    def start(self) -> None:
        self.primary = self.server()
        self.inner = self.enter_context(contextlib.closing(Proxy(self.primary.port)))
        self.replica = self.server("--replicaof", "127.0.0.1", str(self.inner.port))
        await_replication(self.replica)
        self.sentinels = start_sentinels(self, self.inner.port, self.replica.port, self.down_after)
        ports = [sentinel.port for sentinel in self.sentinels]
        self.servers, self.ports = [self.primary], [*ports, self.inner.port, self.replica.port]

    def bare_address(self, *ports: int) -> str:
        return super().bare_address(*ports[:3])


class Cluster(Group):
    scheme = "redis+cluster"

    def __init__(self, replicas: bool = False) -> None:
        super().__init__()
        self.has_replicas = replicas

    def node(self) -> RedisServer:
        timeout = "2000" if self.has_replicas else "60000"
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", timeout]
        options += [
            "--cluster-replica-validity-factor",
            "0",
            "--cluster-require-full-coverage",
            "no",
        ]
        bus = free_port()
        node = self.server(*options, "--cluster-port", str(bus))
        for other in self.nodes:
            other.run("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        self.nodes.append(node)
        return node

    def start(self) -> None:
        self.nodes: list[RedisServer] = []
        self.servers = [self.node() for _ in range(3)]
        for server, first in zip(self.servers, (0, 5462, 10924), strict=True):
            server.run("CLUSTER", "ADDSLOTSRANGE", first, min(first + 5461, 16383))
        self.replicas = [self.node() for _ in range(3 * self.has_replicas)]
        self.settle()
        for replica, primary in zip(self.replicas, self.servers, strict=False):
            replica.run("CLUSTER", "REPLICATE", primary.run("CLUSTER", "MYID"))
        for replica in self.replicas:
            await_replication(replica)
        self.settle(replicas=len(self.replicas))
        self.ports = [node.port for node in self.nodes]

    def settle(self, replicas: int = 0) -> None:
        def agrees(node: RedisServer) -> bool:
            state, nodes = (node.run("CLUSTER", word) for word in ("INFO", "NODES"))
            served = b"cluster_state:ok" in state and b"cluster_slots_ok:16384" in state
            met = nodes.count(b"\n") == len(self.nodes) and b"handshake" not in nodes
            return bool(served and met and nodes.count(b"slave") >= replicas)

        until(lambda: all(map(agrees, self.nodes)), 60, "the cluster")

    def slot(self, name: str) -> int:
        return int(self.servers[0].run("CLUSTER", "KEYSLOT", name))

    def move(self, slot: int, source: RedisServer, target: RedisServer) -> Iterator[None]:
        """Moves a slot as redis-cli does, and yields after each key."""
        ids: list[Any] = [node.run("CLUSTER", "MYID") for node in (source, target)]
        target.run("CLUSTER", "SETSLOT", slot, "IMPORTING", ids[0])
        source.run("CLUSTER", "SETSLOT", slot, "MIGRATING", ids[1])
        while keys := source.run("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.run("MIGRATE", "127.0.0.1", target.port, keys[0], 0, 5000)
            yield
        for node in dict.fromkeys([target, source, *self.servers]):
            node.run("CLUSTER", "SETSLOT", slot, "NODE", ids[1])


class Redlock(Group):
    scheme = "redlock"

    def start(self) -> None:
        self.servers = [self.server() for _ in range(5)]
        self.ports = [server.port for server in self.servers]


@functools.cache
def _running(kind: type[Group]) -> Group:
    return for_the_run(kind())


@contextlib.contextmanager
def shared(kind: type[Group]) -> Iterator[Group]:
    group = _running(kind)
    for server in group.servers:
        server.admin.flushall()
    yield group
