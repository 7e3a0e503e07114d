"""Puts dlock and other Redis locks, at their defaults, through the same faults. Prints a table."""

import argparse
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from campaign import faults
from campaign.checker.grants import Grant, grouped, read_grants
from campaign.clients import Seat
from campaign.deployments.redis import Single
from campaign.history import History
from campaign.rig import Rig
from campaign.workload import Worker
from harness import BUILD, ROOT
from harness.languages import LANGUAGES, Language

JARS = f"{BUILD / 'redisson'}:{(BUILD / 'jvm' / 'peers.path').read_text()}"
LIBRARIES = [
    next(replace(it, name="dlock") for it in LANGUAGES if it.name == "python"),
    Language("redis-py", (sys.executable, str(ROOT / "conformance/peers/drivers/redis_py.py"))),
    Language("node-redlock", ("node", str(BUILD / "peers" / "node-redlock.mjs"))),
    Language("Redisson", ("java", "-cp", JARS, "RedissonDriver")),
]
CLIENTS, NAMES, AT_ONCE = 3, 3, 8
#: Seconds. A cut-off outlasts the longest default lease, Redisson's 30 s.
CUT_OFF, CALM, LOOK_EVERY = 40, 15, 0.1
#: Too many JVMs that start together miss their libraries' timeouts.
_starting = threading.Semaphore(2)


def hold(name: str, longest: float, worker: Worker) -> None:
    claim = worker.call("acquire", name=name, timeout=5)
    worker.hold(claim, worker.dice.uniform(longest / 2, longest), pause=LOOK_EVERY)
    time.sleep(0.2)


ROLES = [
    partial(hold, f"{kind}{number}", longest)
    for kind, longest in (("brief", 1), ("long", 120))
    for number in range(NAMES)
]


def kinds(rig: Rig) -> dict[str, faults.Kind]:
    store = rig.store
    assert isinstance(store, Single)

    def restart(_: object) -> faults.Steps:
        store.nodes[0].server.kill()
        yield 1
        assert store.nodes[0].server.start()

    def cut_off(seat: Seat) -> faults.Steps:
        """Nothing is lost, as with TCP across a partition that heals."""
        assert seat.link
        for direction in ("requests", "replies"):
            seat.link.hold(direction)
        yield CUT_OFF
        seat.link.heal()

    return {
        "Restart": faults.Kind("restart", store.nodes, restart),
        "Failover": faults.Kind("fail over", store.nodes, store.fail_over),
        "Cut-off": faults.Kind("cut off", rig.seats, cut_off),
        "Crash": faults.of_clients(rig.seats, store.dice, store.pause)[0],
    }


def trial(fault: str, library: Language, seed: int, count: int) -> History:
    dice = faults.Dice(f"{fault} {seed}", ttl=10)
    with Rig("redis", seed, dice) as rig:
        with _starting:
            rig.start([replace(library, name=f"{library.name} {it}") for it in range(CLIENTS)])
        rig.work(ROLES)
        for _ in range(count):
            time.sleep(CALM)
            faults.inflict(rig.history, [kinds(rig)[fault]], dice, seconds=0.001)
        time.sleep(CUT_OFF)
        rig.rest()
    return rig.history


def told(grant: Grant) -> float:
    """When its holder heard of trouble or let go, or was last seen before it was killed."""
    return grant.release.started if grant.release else max(grant.granted, grant.seen_valid)


def gaps(history: History, granted: list[Grant]) -> Iterator[float]:
    """From each lock's last holder to its next. One that is negative is an overlap."""
    for grants in grouped(granted, lambda grant: grant.name).values():
        busy = grants[0].granted
        for grant in grants:
            yield grant.granted - busy
            busy = max(busy, told(grant))
        yield max(0, history.healed - busy)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=5, help="of each kind")
    options, overlaps = parser.parse_args(), Counter[str]()
    cases = [
        (it, library) for it in ("Cut-off", "Restart", "Failover", "Crash") for library in LIBRARIES
    ]
    print("| Fault | Library | Grants | Second holders | Longest overlap | Longest stall |")
    print("|---" * 6 + "|")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        histories = pool.map(
            lambda case: trial(case[0], case[1], options.seed, options.faults), cases
        )
        for (fault, library), history in zip(cases, histories, strict=True):
            grants = read_grants(history)
            spans = list(gaps(history, grants))
            count = sum(span < 0 for span in spans)
            overlaps[library.name] += count
            times = f"{abs(min(spans)):.2f} s | {max(spans):.1f} s"
            print(f"| {fault} | {library.name} | {len(grants):,} | {count} | {times} |", flush=True)
    return int(overlaps["dlock"] > 0)


if __name__ == "__main__":
    sys.exit(main())
