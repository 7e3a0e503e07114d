"""What the clients do. Each worker is a thread that repeats turns of one role."""

import itertools
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from campaign.clients import Gone, Process, Seat
from campaign.history import Call

#: Held for longer than a `ttl`, with others waiting, so that most faults find a holder.
LONG = [f"long{number}" for number in range(3)]
#: Taken briefly, in every mode.
HOT = [f"hot{number}" for number in range(4)]
#: Enough of them that work goes on while some are stuck behind a fault.
COOL = [f"cool{number}" for number in range(4096)]
#: Names of the user's data start with this, and are no leftovers.
DATA = "data-"
ELECTION, JOB = "election", f"{DATA}job"
CONTENDED = [*LONG, *HOT, ELECTION, JOB]
NAMES = [*CONTENDED, *COOL]

_numbers = itertools.count()


def unique() -> str:
    return f"v{next(_numbers)}"


class Worker:
    process: Process
    back_off = 0.1

    def __init__(
        self, seat: Seat, seed: str, offers: frozenset[str], ttl: float, over: threading.Event
    ) -> None:
        self.seat, self.dice = seat, random.Random(seed)
        self.offers, self.ttl, self.over = offers, ttl, over

    def repeat(self, turn: Callable[[Worker], None]) -> None:
        while not self.over.is_set():
            try:
                self.process = self.seat.connected()
                turn(self)
            except Gone:
                time.sleep(0.05)

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def call(self, op: str, **given: Any) -> Call:
        call = self.process.call(op, **given)
        # Callers that came straight back would keep an overloaded store overloaded.
        if call.error == "Unavailable":
            self.over.wait(self.dice.uniform(0, self.back_off))
            self.back_off = min(self.back_off * 2, self.ttl / 2)
        elif op != "state":
            self.back_off = max(self.back_off / 2, Worker.back_off)
        return call

    def is_valid(self, claim: Call) -> bool:
        return bool(self.call("state", lease=claim.id).reply.get("valid"))

    def hold(
        self,
        claim: Call,
        seconds: float,
        during: Callable[[], object] | None = None,
        pause: float = 0.04,
    ) -> None:
        """Keeps the lease, if there is one, checking it often. `during` does not heed a loss."""
        if claim.reply.get("token") is None:
            return
        end, is_valid = time.monotonic() + seconds, self.is_valid(claim)
        if during:
            during()
            is_valid = self.is_valid(claim)
        while is_valid and time.monotonic() < end and not self.over.is_set():
            time.sleep(min(seconds, pause))
            is_valid = self.is_valid(claim)
        self.call("release", lease=claim.id, wait=self.chance(0.9))

    def fenced_write(self, claim: Call) -> None:
        if "cells" in self.offers:
            name, token = f"{DATA}{claim.given['name']}", claim.reply["token"]
            self.call("set", name=name, value=unique(), token=token)
            self.call("get", name=name)

    def steady(self) -> None:
        claim = self.call("acquire", name=self.dice.choice(LONG), label=unique())

        def work() -> None:
            while self.chance(0.97) and self.is_valid(claim) and not self.over.is_set():
                time.sleep(self.ttl / 40)
            # A holder that has lost its lease may go on for a while, and look again.
            if not self.is_valid(claim):
                self.over.wait(self.dice.choice([0, self.ttl]))
            self.fenced_write(claim)

        self.hold(claim, 0, work)

    def sprint(self) -> None:
        names = self.dice.sample(COOL, self.dice.choice([1, 8, 32, 64]))
        target = {"names": names} if len(names) > 1 else {"name": names[0]}
        self.hold(self.call("acquire", timeout=0.5, **target), 0)

    def mix(self) -> None:
        dice, given = self.dice, dict[str, Any](label=unique())
        if self.chance(0.15):
            given["names"] = dice.sample(HOT, 2)
        else:
            given["name"] = dice.choice(HOT)
        if "shared" in self.offers and self.chance(0.5):
            given |= {"limit": 2} if "name" in given and self.chance(0.5) else {"shared": True}
        if self.chance(0.05):
            given["max_hold"] = dice.uniform(0.005, 0.05)
        op = "try" if self.chance(0.15) else "acquire"
        if op == "acquire":
            given["timeout"] = dice.choice([0.01, 0.2, 1, 5])
        with self.process.calling(op, **given) as (claim, line):
            can_cancel = op == "acquire" and "cancel" in self.process.language.capabilities
            if can_cancel and self.chance(0.15) and wait([line.future], dice.uniform(0, 0.02))[1]:
                self.call("cancel", call=claim.id)

        def inside() -> None:
            if self.chance(0.3):
                self.hold(self.call("acquire", name=given["name"], owner=claim.id, timeout=1), 0)
            elif "downgrade" in self.offers and self.chance(0.4):
                self.call("downgrade", lease=claim.id)
            else:
                self.fenced_write(claim)

        is_plain = given.keys().isdisjoint({"names", "shared", "limit", "max_hold"})
        seconds = dice.choice([0, 0, 0.005, 0.02])
        self.hold(claim, seconds, inside if is_plain and self.chance(0.4) else None)
        time.sleep(dice.uniform(0, 0.06))

    def recipes(self) -> None:
        turns = [self._campaign]
        turns += [self._operate] * 4 * ("queues" in self.offers)
        turns += [self._cell, self._cell, self._count, self._once, self._latch] * (
            "cells" in self.offers
        )
        self.dice.choice(turns)()
        time.sleep(0.05)

    def _campaign(self) -> None:
        self.hold(self.call("campaign", name=ELECTION, value=unique(), timeout=0.1), 0.01)

    def _operate(self) -> None:
        if self.chance(0.2):
            self.call("leader", name=ELECTION)
        name = self.dice.choice(HOT * 4 + LONG)
        claims = self.call("inspect", name=name).result
        if claims and claims[0]["token"] and self.chance(0.05):
            self.call("revoke", name=name, token=claims[0]["token"])

    def _cell(self) -> None:
        name = f"{DATA}{self.dice.choice(['plain', 'deleted'])}"
        entry = self.call("get", name=name).result
        if name.endswith("deleted") and self.chance(0.3):
            self.call("delete", name=name)
        elif entry and self.chance(0.6):
            self.call("set", name=name, value=unique(), if_version=entry["version"])
        else:
            self.call("set", name=name, value=unique())

    def _count(self) -> None:
        self.call(self.dice.choice(["increment", "get"]), name=f"{DATA}counter")

    def _once(self) -> None:
        self.hold(self.call("once", name=JOB, cooldown=self.ttl / 2), 0.01)

    def _latch(self) -> None:
        latch = {"name": f"{DATA}latch{int(time.monotonic())}", "count": 5}
        if self.chance(0.3):
            self.call("latch_wait", timeout=0.1, **latch)
        else:
            self.call("count_down", key=f"k{self.dice.randrange(8)}", **latch)


ROLES = [Worker.steady, Worker.mix, Worker.mix, Worker.sprint, Worker.sprint, Worker.recipes]
