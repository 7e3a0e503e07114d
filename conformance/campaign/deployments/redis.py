"""Redis alone, and as Redlock's five nodes."""

import contextlib
from collections.abc import Sequence

from redis import ResponseError

from campaign.deployments.base import Deployment, Node
from campaign.faults import Kind, Steps
from campaign.history import LOSES, OUTSIDE, TELLS
from harness import redis_groups
from harness.proxy import Proxy
from harness.redis_server import RedisServer


class Redis(Deployment):
    scheme, path = "redis", ""

    def skew(self) -> float:
        """How far apart the servers' clocks may be: well within a hold-off, in every other run."""
        return self.history.seed % 2 * self.dice.ttl / 2

    def server(self, *options: str, port: int | None = None, file: str = "") -> RedisServer:
        clock = self.clock()
        clock.set(self.dice.uniform(0, self.skew()))
        server = RedisServer(*options, port=port, file=file, wrapper=clock.wrapper)
        self.add(self.enter_context(server), clock)
        return server

    def url(self, ports: Sequence[int]) -> str:
        return f"{self.scheme}://{','.join(f'127.0.0.1:{port}' for port in ports)}{self.path}"

    def route(self) -> tuple[str, Proxy | None]:
        link = self.link(*(node.server.port for node in self.nodes))
        return self.url(link.ports), link

    def leftovers(self) -> list[bytes]:
        primaries = [it.server for it in self.nodes if it.server.run("ROLE")[0] == b"master"]
        return [each for server in primaries for each in server.leftovers()]

    def restart(self, node: Node, has_snapshot: bool = False) -> Steps:
        if has_snapshot:
            with contextlib.suppress(ResponseError):
                node.server.admin.save()
            yield self.dice.choice([0, 0.5])
        node.server.kill()
        if not has_snapshot:
            (node.server.folder / "dump.rdb").unlink(missing_ok=True)
        yield self.dice.choice([0, self.dice.span()])
        assert node.server.start()

    def evict(self, node: Node) -> Steps:
        """Nothing fits, so every key with a TTL goes, and most writes are refused."""
        node.server.run("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", 1)
        yield self.dice.choice([0, 0.3])
        node.server.run("CONFIG", "SET", "maxmemory", 0)

    def faults(self) -> list[Kind]:
        lossy = (LOSES, TELLS)
        return [
            *self.common_faults(),
            Kind("restart a server empty", self.nodes, self.restart, lossy),
            Kind("restart from a snapshot", self.nodes, lambda it: self.restart(it, True), lossy),
            Kind("evict", self.nodes, self.evict, (TELLS,)),
        ]


class Single(Redis):
    name = "redis"

    def start(self) -> None:
        self.server()

    def fail_over(self, node: Node) -> Steps:
        """As a managed service does: the address moves to a replica that is behind."""
        old, feed = node.server, self.proxy(node.server.port)
        options = ("--repl-diskless-load", "swapdb")
        new = self.enter_context(RedisServer(*options, wrapper=node.clock.wrapper))
        new.run("REPLICAOF", "127.0.0.1", feed.port)
        redis_groups.await_replication(new)
        feed.drop()
        yield 0.3
        old.kill()
        new.run("REPLICAOF", "NO", "ONE")
        node.server = new
        for link in self.links:
            link.retarget(old.port, new.port)

    def flush(self, _: object) -> Steps:
        self.nodes[0].server.admin.flushall()
        yield 0

    def faults(self) -> list[Kind]:
        # Only the clock keeps tokens rising after a flush, so it must not be set back just then.
        whole = [*self.nodes, self.nodes[0].clock]
        return [
            *super().faults(),
            Kind("fail over", self.nodes, self.fail_over, (LOSES, TELLS)),
            Kind("flush", whole, self.flush, (LOSES, TELLS, OUTSIDE), needs_all=True),
            self.clock_jump(),
        ]


class Redlock(Redis):
    name = scheme = "redlock"
    # A lease on a bare majority is lost with one of those nodes.
    traits = (TELLS,)

    def start(self) -> None:
        for _ in range(5):
            self.server()

    def restart_majority(self, _: Node) -> Steps:
        for steps in [self.restart(node) for node in self.dice.sample(self.nodes, 3)]:
            list(steps)
        yield 0

    def faults(self) -> list[Kind]:
        majority = Kind("restart a majority", self.nodes, self.restart_majority, (TELLS,), True)
        return [*super().faults(), majority, self.clock_jump()]
