"""Redis alone, behind Sentinel, as a cluster, and as Redlock's five nodes."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from redis import ResponseError

from campaign.deployments.base import Deployment, Node
from campaign.faults import Kind, Steps
from campaign.history import LOSES, OUTSIDE, TELLS
from campaign.workload import CONTENDED
from harness import redis_groups
from harness.processes import free_port
from harness.proxy import Proxy
from harness.redis_server import RedisServer


class Redis(Deployment):
    scheme, path = "redis", ""

    def server(self, *options: str, port: int | None = None, file: str = "") -> RedisServer:
        clock = self.clock()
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
            Kind("evict", self.nodes, self.evict, (TELLS, *self.traits)),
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

    def flush(self, node: Node) -> Steps:
        node.server.admin.flushall()
        yield 0

    def faults(self) -> list[Kind]:
        return [
            *super().faults(),
            Kind("fail over", self.nodes, self.fail_over, (LOSES, TELLS)),
            Kind("flush", self.nodes, self.flush, (LOSES, TELLS, OUTSIDE)),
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


class Replicated(Redis):
    """Servers reach each other through gates, which clients go around."""

    # Any server's trouble may end in a failover.
    traits = (LOSES, TELLS)
    gates: dict[Node, list[Proxy]]

    def route_past_gates(self, *first: int) -> Proxy:
        link = self.link(*first, *(self.gates[node][0].port for node in self.nodes))
        for node in self.nodes:
            link.retarget(self.gates[node][0].port, node.server.port)
        return link

    def isolate(self, node: Node) -> Steps:
        """Its clients still reach it."""
        is_one_way = self.dice.random() < 0.3
        for gate in self.gates[node]:
            gate.hold("replies") if is_one_way else gate.drop()
        for gate in (gate for gates in self.gates.values() for gate in gates):
            gate.shunned.update([] if is_one_way else [self.source(node)])
        yield self.dice.span() + self.dice.choice([0, 5])
        for gate in (gate for gates in self.gates.values() for gate in gates):
            gate.shunned.discard(self.source(node))
        for gate in self.gates[node]:
            gate.cut()
            gate.heal()

    def source(self, node: Node | None = None) -> str:
        """The address that a node's connections come from; by default, the next node's."""
        return f"127.0.0.{10 + (self.nodes.index(node) if node else len(self.nodes))}"

    def faults(self) -> list[Kind]:
        isolation = Kind("partition a server", self.nodes, self.isolate, self.traits)
        return [*super().faults(), isolation]


class Sentinel(Replicated):
    name, scheme, path = "sentinel", "redis+sentinel", "/main"
    recovery = 12

    def start(self) -> None:
        self.gates, first = {}, 0
        for _ in range(2):
            gate = self.proxy(port := free_port())
            file = f"replica-announce-port {gate.port}\n"
            self.server(port=port, file=file + f"replicaof 127.0.0.1 {first}\n" * bool(first))
            self.gates[self.nodes[-1]], first = [gate], first or gate.port
        redis_groups.await_replication(self.nodes[1].server)
        servers = redis_groups.start_sentinels(self, first, gate.port)
        self.sentinels = [
            Node(f"sentinel {number}", server, self.clock())
            for number, server in enumerate(servers)
        ]

    def route(self) -> tuple[str, Proxy | None]:
        link = self.route_past_gates(*(node.server.port for node in self.sentinels))
        return self.url(link.ports[:3]), link

    def fail_over(self, sentinel: Node) -> Steps:
        # It may have no fit replica, or be at it already.
        with contextlib.suppress(ResponseError):
            sentinel.server.run("SENTINEL", "FAILOVER", "main")
        yield 2

    def faults(self) -> list[Kind]:
        return [
            *super().faults(),
            Kind("stop a Sentinel", self.sentinels, self.stop),
            Kind("restart a Sentinel", self.sentinels, self.restart),
            Kind("fail over", self.sentinels, self.fail_over, self.traits),
        ]


class Cluster(Replicated):
    name, scheme = "cluster", "redis+cluster"
    # A failover, and the 7.5 s that a hold-off adds on a cluster.
    recovery = 16

    def start(self) -> None:
        deployment, self.gates = self, {}

        class Gated(redis_groups.Cluster):
            def server(self, *options: str) -> RedisServer:
                port = free_port()
                data, bus = deployment.proxy(port), deployment.proxy(int(options[-1]))
                lines = [f"bind-source-addr {deployment.source()}", "cluster-announce-ip 127.0.0.1"]
                lines += [f"cluster-announce-port {data.port}"]
                lines += [f"cluster-announce-bus-port {bus.port}"]
                server = deployment.server(*options, port=port, file="\n".join([*lines, ""]))
                deployment.gates[deployment.nodes[-1]] = [data, bus]
                return server

        self.group = self.enter_context(Gated(replicas=True))

    def route(self) -> tuple[str, Proxy | None]:
        link = self.route_past_gates()
        return self.url(link.ports), link

    def fail_over(self, node: Node) -> Steps:
        # It may be a primary, or have lost its own.
        with contextlib.suppress(ResponseError):
            node.server.run("CLUSTER", "FAILOVER")
        yield 1

    def reshard(self, _: Node) -> Steps:
        group, slot = self.group, self.group.slot(self.dice.choice(CONTENDED))
        ranges = group.nodes[0].run("CLUSTER", "SLOTS")
        by_port = {gates[0].port: node.server for node, gates in self.gates.items()}
        group.servers = list(dict.fromkeys(by_port[each[2][1]] for each in ranges))
        [source] = [by_port[each[2][1]] for each in ranges if each[0] <= slot <= each[1]]
        target = self.dice.choice([server for server in group.servers if server is not source])
        yield from (self.dice.choice([0, 0.05]) for _ in group.move(slot, source, target))

    def is_settled(self) -> bool:
        """A slot that is moved during a hold-off leaves it behind, so no operator should."""
        return time.monotonic() > self.troubled + self.recovery + self.dice.ttl

    troubled = 0.0

    def faults(self) -> list[Kind]:
        def noting(kind: Kind) -> Kind:
            def steps(target: Node) -> Steps:
                yield from kind.steps(target)
                self.troubled = time.monotonic()

            return Kind(kind.name, kind.targets, steps, kind.traits)

        kinds = [*super().faults(), Kind("fail over", self.nodes, self.fail_over, self.traits)]
        reshard = Kind("reshard", self.nodes, self.reshard, (), True, self.is_settled)
        return [*(noting(it) if it.traits else it for it in kinds), reshard]
