"""What every deployment has."""

import contextlib
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaign.clients import Seat
from campaign.faults import Dice, Kind, Steps
from campaign.history import OUTSIDE, History
from harness.clocks import Clock
from harness.proxy import Proxy


@dataclass(eq=False)
class Node:
    name: str
    server: Any
    clock: Clock

    def signal(self, number: signal.Signals) -> None:
        self.server.process.send_signal(number)

    def __str__(self) -> str:
        return self.name


class Deployment(contextlib.ExitStack):
    #: The backend whose capabilities and languages it has.
    name: str
    #: Seconds, beyond a `ttl`, in which the store gets over a fault.
    recovery = 1.0
    #: What a server's stop may do.
    traits: tuple[str, ...] = ()

    def __init__(self, folder: Path, dice: Dice, history: History) -> None:
        super().__init__()
        self.folder, self.dice, self.history = folder, dice, history
        self.nodes: list[Node] = []
        self.links: list[Proxy] = []

    def start(self) -> None:
        raise NotImplementedError

    def route(self) -> tuple[str, Proxy | None]:
        """An address for one more client, and the proxy that it leads through."""
        raise NotImplementedError

    def faults(self) -> list[Kind]:
        raise NotImplementedError

    def leftovers(self) -> Sequence[object]:
        raise NotImplementedError

    def pause(self, seat: Seat) -> None:
        seat.process.driver.pause()

    def clock(self) -> Clock:
        """For the next node."""
        return Clock(self.folder / f"server {len(self.nodes)}.clock")

    def add(self, server: Any, clock: Clock) -> Node:
        self.nodes.append(Node(f"server {len(self.nodes)}", server, clock))
        return self.nodes[-1]

    def proxy(self, *ports: int) -> Proxy:
        return self.enter_context(contextlib.closing(Proxy(*ports)))

    def link(self, *ports: int) -> Proxy:
        self.links.append(self.proxy(*ports))
        return self.links[-1]

    def stop(self, node: Node) -> Steps:
        node.signal(signal.SIGSTOP)
        yield self.dice.span()
        node.signal(signal.SIGCONT)

    def common_faults(self) -> list[Kind]:
        def wobble(clock: Clock) -> Steps:
            """Within the margin, which is a tenth of `ttl`."""
            clock.set(clock.offset + self.dice.ttl * 0.06)
            yield Clock.LAG + self.dice.ttl
            clock.set(clock.offset - self.dice.ttl * 0.06)
            yield Clock.LAG

        clocks = [node.clock for node in self.nodes]
        return [
            Kind("stop a server", self.nodes, self.stop, self.traits),
            Kind("step a server's clock", clocks, wobble),
        ]

    def clock_jump(self) -> Kind:
        def jump(first: Clock) -> Steps:
            """The others follow, so that the servers' clocks differ by less than a hold-off."""
            for clocks in ([first], [it.clock for it in self.nodes if it.clock is not first]):
                for clock in clocks:
                    clock.set(clock.offset + self.dice.ttl * 0.8)
                yield Clock.LAG

        clocks = [node.clock for node in self.nodes]
        return Kind("jump a server's clock", clocks, jump, (OUTSIDE,), needs_all=True)
