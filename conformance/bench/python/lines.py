"""A worker's side of the lines that bench/worker.py describes."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

PERMITS, COOLDOWN = 64, 60


@dataclass(frozen=True)
class Order:
    """Its times are in seconds."""

    feature: str
    callers: int
    length: float
    hold: float
    pause: float
    names: list[str]
    start: float = field(default_factory=time.monotonic)

    def turns(self, caller: int) -> Iterator[str]:
        for at in itertools.count(caller, self.callers):
            if time.monotonic() >= self.start + self.length:
                return
            yield self.names[at % len(self.names)]


def three(name: str) -> list[str]:
    return [name + letter for letter in "abc"]


def add_one(old: bytes | None) -> str:
    return str(int(old or 0) + 1)


def serve(obey: Callable[[Order], list[int]]) -> None:
    for line in sys.stdin:
        feature, callers, *times, file = line.rstrip("\n").split(" ", 5)
        length, hold, pause = (int(millis) / 1000 for millis in times)
        names = Path(file).read_text().splitlines()
        print("started", flush=True)
        nanos = obey(Order(feature, int(callers), length, hold, pause, names))
        print("finished", flush=True)
        print(nanos, flush=True)
