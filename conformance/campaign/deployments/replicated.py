"""Redis that fails over by itself: behind Sentinel, and as a cluster."""

import contextlib
import threading
import time
from collections.abc import Callable

from redis.exceptions import ClusterDownError, RedisError, ResponseError

from campaign.deployments.base import Node
from campaign.deployments.redis import Redis
from campaign.faults import Kind, Steps
from campaign.history import LOSES, SEEN, TELLS, Fault
from campaign.workload import CONTENDED
from harness import redis_groups
from harness.processes import free_port
from harness.proxy import Proxy
from harness.redis_server import RedisServer

#: Seconds after a node's trouble in which a cluster may still replace it.
ELECTION = 6


def _lineage(node: Node) -> str | None:
    """Changes at each promotion, and is `None` on a replica."""
    info = node.server.info("replication")
    return str(info["master_replid2"]) if info["role"] == "master" else None


def _epoch(sentinel: Node) -> str:
    """Changes at each failover, even to a server that had stayed a primary."""
    return str(sentinel.server.run("SENTINEL", "MASTER", "main")[b"config-epoch"])


class Replicated(Redis):
    """Servers reach each other through gates, which clients go around."""

    gates: dict[Node, list[Proxy]]

    def watch(self, nodes: list[Node], lineage: Callable[[Node], str | None]) -> None:
        """Any trouble may end in a failover, even an overload. Only those seen excuse a loss."""
        over = threading.Event()
        self.callback(over.set)

        def follow(node: Node, last: str | None) -> None:
            known = time.monotonic()
            while not over.wait(0.2):
                with contextlib.suppress(RedisError):
                    asked, line = time.monotonic(), lineage(node)
                    if line not in (None, last):
                        seen = (known, time.monotonic(), [LOSES, TELLS, SEEN])
                        self.history.faults.append(Fault("promotion", str(node), *seen))
                    known, last = asked, line

        for node in nodes:
            threading.Thread(target=follow, args=(node, lineage(node)), daemon=True).start()

    def route_past_gates(self, nodes: list[Node]) -> Proxy:
        link = self.link(*(self.gates[node][0].port for node in nodes))
        for node in nodes:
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
            gate.readmit(self.source(node))
        for gate in self.gates[node]:
            gate.cut()
            gate.heal()

    def source(self, node: Node | None = None) -> str:
        """The address that a node's connections come from; by default, the next node's."""
        return f"127.0.0.{10 + (list(self.gates).index(node) if node else len(self.gates))}"

    def faults(self) -> list[Kind]:
        isolation = Kind("partition a server", self.nodes, self.isolate)
        return [*super().faults(), isolation]


class Sentinel(Replicated):
    name, scheme, path = "sentinel", "redis+sentinel", "/main"
    recovery = 12

    def start(self) -> None:
        self.gates, first = {}, 0
        for _ in range(2):
            gate = self.proxy(port := free_port())
            file = f"replica-announce-port {gate.port}\nbind-source-addr {self.source()}\n"
            self.server(port=port, file=file + f"replicaof 127.0.0.1 {first}\n" * bool(first))
            self.gates[self.nodes[-1]], first = [gate], first or gate.port
        redis_groups.await_replication(self.nodes[1].server)
        self.sentinels: list[Node] = []

        def front(port: int) -> tuple[int, str]:
            self.sentinels.append(
                node := Node(f"sentinel {len(self.sentinels)}", None, self.clock())
            )
            self.gates[node] = [self.proxy(port)]
            return self.gates[node][0].port, self.source(node)

        servers = redis_groups.start_sentinels(self, first, gate.port, front=front)
        for node, server in zip(self.sentinels, servers, strict=True):
            node.server = server
        self.watch(self.sentinels, _epoch)

    def route(self) -> tuple[str, Proxy | None]:
        link = self.route_past_gates(self.sentinels + self.nodes)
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
            Kind("partition a Sentinel", self.sentinels, self.isolate),
            Kind("restart a Sentinel", self.sentinels, self.restart),
            Kind("fail over", self.sentinels, self.fail_over),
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
        self.watch(self.nodes, _lineage)

    def route(self) -> tuple[str, Proxy | None]:
        link = self.route_past_gates(self.nodes)
        return self.url(link.ports), link

    def fail_over(self, node: Node) -> Steps:
        # It may have lost its primary.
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
        for _attempt in range(60):
            # An overloaded node may think for a moment that it has lost the others.
            with contextlib.suppress(ClusterDownError):
                yield from (self.dice.choice([0, 0.05]) for _ in group.move(slot, source, target))
                return
            yield 0.5
        raise AssertionError("the cluster stays down")

    def is_settled(self, _: Node) -> bool:
        """A slot that is moved during a hold-off leaves it behind, so no operator should."""
        now, troubles = time.monotonic(), ("stop a server", "partition a server", "fail over")
        is_calm = all(it.end + ELECTION < now for it in self.history.faults if it.kind in troubles)
        return is_calm and not self.history.disturbances(now, now, LOSES)

    def faults(self) -> list[Kind]:
        return [
            Kind("reshard", self.nodes, self.reshard, (), True, self.is_settled),
            Kind("fail over", self.nodes, self.fail_over, is_possible=lambda it: not _lineage(it)),
            *super().faults(),
        ]
