"""What happened in one run. Times are seconds on the machine's monotonic clock."""

import gzip
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NEVER = math.inf

#: The store may lose what it has acknowledged, such as cells and places in queues.
LOSES = "loses"
#: The store may end a lease early, and let a rival in once the holder has heard of it.
TELLS = "tells"
#: The documentation puts it outside the guarantees, so only the tokens' order is promised.
OUTSIDE = "outside"
#: The process that it strikes may give up its leases early.
HASTENS = "hastens"
#: It was not injected, but seen to happen.
SEEN = "seen"


@dataclass
class Call:
    """One line of the driver protocol, and its reply."""

    process: int
    id: int
    op: str
    given: dict[str, Any]
    started: float
    at: float = NEVER
    reply: dict[str, Any] = field(default_factory=dict)

    @property
    def error(self) -> str | None:
        return self.reply.get("error")

    @property
    def succeeded(self) -> bool:
        return self.at != NEVER and self.error is None

    @property
    def result(self) -> Any:
        return self.reply.get("result")

    def __str__(self) -> str:
        return f"{self.op} {self.given} by process {self.process}, giving {self.reply}"


@dataclass
class Fault:
    kind: str
    target: str
    start: float
    end: float = NEVER
    traits: list[str] = field(default_factory=list)
    #: The process that it strikes, or whose link, unless it is a server's.
    process: int | None = None


@dataclass
class Violation:
    rule: str
    at: float
    text: str
    name: str | None = None


@dataclass
class History:
    deployment: str
    seed: int
    ttl: float
    #: How long after a fault's end the store may still be dealing with it.
    settling: float
    #: Whether waiters are granted in arrival order.
    is_fair: bool
    #: By process.
    languages: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    #: The kinds of fault that the deployment can have.
    kinds: list[str] = field(default_factory=list)
    #: The process and the lease of each loss callback.
    losses: list[list[int]] = field(default_factory=list)
    #: When the last fault ended, and the names that each living process then had to lock.
    healed: float = NEVER
    survivors: list[int] = field(default_factory=list)
    contended: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    #: Crashes, and whatever a driver wrote to stderr.
    mishaps: list[str] = field(default_factory=list)

    def having(self, *ops: str) -> Iterator[Call]:
        return (call for call in self.calls if call.op in ops)

    def disturbances(self, start: float, end: float, trait: str) -> list[Fault]:
        """The faults with the trait that may have had an effect in that time."""
        return [
            fault
            for fault in self.faults
            if trait in fault.traits and fault.start <= end and start <= fault.end + self.settling
        ]

    def save(self, path: Path) -> None:
        path.write_bytes(gzip.compress(json.dumps(self, default=vars).encode(), 1))

    @staticmethod
    def load(path: Path) -> History:
        fields = json.loads(gzip.decompress(path.read_bytes()))
        fields["calls"] = [Call(**call) for call in fields["calls"]]
        fields["faults"] = [Fault(**fault) for fault in fields["faults"]]
        return History(**fields)
