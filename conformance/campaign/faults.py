"""Schedules faults, several at a time, and has those that strike clients and their links."""

import heapq
import itertools
import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from campaign.clients import Seat
from campaign.history import HASTENS, Fault, History
from harness.proxy import Proxy

#: A fault yields the seconds until its next step, and has undone itself when it ends.
Steps = Iterator[float]
MOST_AT_ONCE = 3


@dataclass(frozen=True)
class Kind:
    name: str
    #: No target has two faults at a time.
    targets: Sequence[Any]
    steps: Callable[[Any], Steps]
    traits: tuple[str, ...] = ()
    #: It needs all its targets free of other faults, whichever it strikes.
    needs_all: bool = False
    is_possible: Callable[[Any], bool] = lambda _: True


class Dice(random.Random):
    def __init__(self, seed: str, ttl: float) -> None:
        super().__init__(seed)
        self.ttl = ttl

    def span(self) -> float:
        """A blip that must cost nothing, a length near a lease's, or one that outlasts it."""
        least, most = self.choice([(0.02, 0.4), (0.6, 1.1), (1.1, 1.8)])
        return self.uniform(least, most) * self.ttl


def inflict(history: History, kinds: list[Kind], dice: Dice, seconds: float) -> None:
    """Returns once the last fault has ended. Processes that it starts die with its thread.

    Each kind comes once, in the order given, and then the dice choose.
    """
    next_start, order, untried = time.monotonic(), itertools.count(), deque(kinds)
    end = next_start + seconds
    agenda: list[tuple[float, int, Fault, Steps, list[Any]]] = []
    while agenda or next_start < end:
        is_step = bool(agenda) and (agenda[0][0] <= next_start or next_start >= end)
        time.sleep(max(0, (agenda[0][0] if is_step else next_start) - time.monotonic()))
        if is_step:
            _, _, fault, steps, taken = heapq.heappop(agenda)
            if (pause := next(steps, None)) is None:
                fault.end = time.monotonic()
            else:
                heapq.heappush(agenda, (time.monotonic() + pause, next(order), fault, steps, taken))
            continue
        kind = untried[0] if untried else dice.choice(kinds)
        target = dice.choice(kind.targets)
        taken = list(kind.targets) if kind.needs_all else [target]
        busy = [it for *_, theirs in agenda for it in theirs]
        is_free = len(agenda) < MOST_AT_ONCE and not any(it in busy for it in taken)
        if is_free and untried:
            untried.popleft()
        if not (is_free and kind.is_possible(target)):
            next_start = time.monotonic() + 0.05
            continue
        fault = Fault(kind.name, str(target), time.monotonic(), traits=[*kind.traits])
        fault.process = target.process.number if isinstance(target, Seat) else None
        history.faults.append(fault)
        heapq.heappush(agenda, (0, next(order), fault, kind.steps(target), taken))
        next_start = time.monotonic() + dice.expovariate(1 / 0.8)


def of_clients(seats: list[Seat], dice: Dice, pause: Callable[[Seat], None]) -> list[Kind]:
    def kill(seat: Seat) -> Steps:
        seat.replace()
        yield 1

    def stop(seat: Seat) -> Steps:
        pause(seat)
        yield dice.span()
        seat.process.driver.resume()

    def skew(seat: Seat) -> Steps:
        seat.clock.set(dice.choice([-600, -1, 0, 1, 600]))
        yield seat.clock.LAG

    # WebAssembly cannot tell a step forward from a sleep.
    hasty = [seat for seat in seats if seat.language.name == "wasm"]
    return [
        Kind("kill a client", seats, kill),
        Kind("stop a client", seats, stop),
        Kind("step a client's clock", [seat for seat in seats if seat not in hasty], skew),
        *[Kind("step WebAssembly's clock", hasty, skew, (HASTENS,))] * bool(hasty),
    ]


def of_links(seats: list[Seat], dice: Dice) -> list[Kind]:
    def kind(name: str, begin: Callable[[Proxy], object]) -> Kind:
        def steps(seat: Seat) -> Steps:
            assert seat.link
            begin(seat.link)
            yield dice.span()
            seat.link.delay = 0
            seat.link.heal()

        return Kind(name, seats, steps)

    def fade(seat: Seat) -> Steps:
        """The last replies come late, so a deadline that ran from them would be too long."""
        assert seat.link
        seat.link.hold("replies")
        yield dice.ttl * 0.18
        seat.link.drop()
        seat.link.let_flow("replies")
        yield dice.ttl * 1.3
        seat.link.heal()

    narrow = kind("leave a client one server", lambda link: link.drop(dice.choice(link.targets)))
    return [
        *[narrow] * any(seat.link and len(seat.link.targets) > 1 for seat in seats),
        kind("partition a client", Proxy.drop),
        kind("refuse a client", Proxy.cut),
        kind("hold back requests", lambda link: link.hold("requests")),
        kind("hold back replies", lambda link: link.hold("replies")),
        kind("strand requests", lambda link: link.strand_requests(dice.randrange(3))),
        kind("silence connections", Proxy.silence_connections),
        kind("drop a reply", lambda link: link.lose_next_reply(dice.choice(["closed", "silent"]))),
        kind("delay", lambda link: setattr(link, "delay", dice.uniform(0.005, dice.ttl / 8))),
        Kind("fade a link", seats, fade),
    ]
