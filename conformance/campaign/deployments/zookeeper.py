"""Three ZooKeeper servers."""

import shutil

from campaign.deployments.base import Deployment, Node
from campaign.faults import Kind, Steps
from harness.processes import free_port, until
from harness.proxy import Proxy
from harness.zookeeper_server import QUICK_START, ZooKeeperServer, chroot


class Ensemble(Deployment):
    name = "zk"
    recovery = 6

    def start(self) -> None:
        version = self.dice.choice(["3.8", "3.10"])
        java = (*QUICK_START, "-Dznode.container.checkIntervalMs=1000")
        ports = [(free_port(), free_port()) for _ in range(3)]
        #: By which one server follows another.
        self.gates = {(a, b): self.proxy(ports[b][0]) for a in range(3) for b in range(3) if a != b}
        for own in range(3):
            peers = {}
            for other, (quorum, election) in enumerate(ports):
                way = quorum if other == own else self.gates[own, other].port
                peers[f"server.{other + 1}"] = f"127.0.0.1:{way}:{election}"
            server, clock = ZooKeeperServer(version, java, **peers), self.clock()
            server.command[:0] = clock.wrapper
            (server.data / "myid").write_text(str(own + 1))
            self.add(self.push(server), clock).server.start()
        for node in self.nodes:
            node.server.wait()

    def route(self) -> tuple[str, Proxy | None]:
        link = self.link(*(node.server.port for node in self.nodes))
        return f"zk://{','.join(f'127.0.0.1:{port}' for port in link.ports)}", link

    def leftovers(self) -> list[str]:
        with chroot(self.nodes[0].server) as view:
            view.root = ""
            return [name for name in view.children("/dlock") if name != ".cells"]

    def restart(self, node: Node) -> Steps:
        node.server.kill()
        yield self.dice.choice([0, self.dice.span()])
        node.server.start()
        yield 2

    def replace(self, node: Node) -> Steps:
        """The other two have every commit before it votes again, or ZooKeeper itself is unsafe."""
        others = [it.server for it in self.nodes if it is not node]
        until(lambda: all(it.server.mode() for it in self.nodes), 60, "a whole ensemble")
        node.server.kill()
        shutil.rmtree(node.server.data / "version-2")
        yield 1
        until(lambda: all(server.mode() for server in others), 60, "a quorum")
        node.server.start()
        while not node.server.mode():
            yield 0.2

    def isolate(self, node: Node) -> Steps:
        """Its clients still reach it, and so do votes, which can elect a leader that none reach."""
        gates = [gate for pair, gate in self.gates.items() if self.nodes.index(node) in pair]
        direction = self.dice.choice([None, "requests", "replies"])
        for gate in gates:
            gate.hold(direction) if direction else gate.drop()
        yield self.dice.span() + self.dice.choice([0, 3])
        for gate in gates:
            if not direction:
                gate.cut()
            gate.heal()

    def faults(self) -> list[Kind]:
        return [
            *self.common_faults(),
            Kind("restart a server", self.nodes, self.restart),
            Kind("restart a server empty", self.nodes, self.replace, needs_all=True),
            Kind("partition a server", self.nodes, self.isolate),
        ]
