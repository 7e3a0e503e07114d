"""What a worker is asked to do, and what is compared."""

import itertools
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

MANY = 100_000
_jobs = itertools.count()


@dataclass(frozen=True)
class Job:
    feature: str = "wait"
    callers: int = 1
    names: Literal["own", "one", "skewed", "many", "long"] = "own"
    #: Milliseconds for which each lease is held, and for which a caller rests before each cycle.
    hold: int = 0
    pause: int = 0

    def fresh_names(self) -> list[str]:
        """Callers take these in turn. No other job has used them."""
        count = {"one": 1, "many": MANY}.get(self.names, self.callers)
        numbers = list(range(count))
        if self.names == "skewed":
            weights = [1 / rank for rank in range(1, 1001)]
            numbers = random.Random(1).choices(range(1000), weights, k=10_007)
        prefix = f"b{next(_jobs)}:".ljust(495 if self.names == "long" else 0, "x")
        return [f"{prefix}{number}" for number in numbers]


@dataclass(frozen=True)
class Contender:
    title: str
    #: The store's address is added to it.
    command: tuple[str, ...]
    #: The seconds that it works before anything is timed, so that its code is compiled.
    warm_up: float = 0
    #: Which of the store's addresses it uses, if not the row's.
    route: str = ""
    #: What it does in place of the job's feature.
    feature: str = ""


@dataclass(frozen=True)
class Row:
    title: str
    job: Job
    ours: Contender
    #: How many times better than each peer dlock aims to be, where there is a target.
    peers: Mapping[Contender, float | None]
    store: str = "redis"
    route: str = ""
    figure: Literal["rate", "mean", "median", "p99"] = "rate"
    #: Microseconds that the figure aims to stay below.
    budget: float | None = None
