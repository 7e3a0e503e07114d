"""One run: a deployment, a client in each language, faults, recovery and a look for leftovers."""

import contextlib
import re
import time
from collections.abc import Sequence

from campaign import faults, workload
from campaign.checker.grants import read_grants
from campaign.checker.progress import RECOVERY, enough
from campaign.clients import Gone, Seat
from campaign.deployments.base import Deployment
from campaign.history import History
from campaign.rig import Rig
from harness.languages import Language
from harness.processes import until

#: The calls that each client makes before the first fault, by when a JVM has loaded its classes.
WARM_UP = 300
#: Seconds for which a run goes on, with fewer faults, while it has too little to prove anything.
OVERTIME = 60
#: Seconds in which the store must be rid of dead clients' claims.
SWEEPING = 40


def run(
    name: str, seed: int, seconds: float, languages: Sequence[Language], only: Sequence[str] = ()
) -> History:
    """`only` names the kinds of fault. By default the seed picks some."""
    dice = faults.Dice(f"{name} {seed}", ttl=2 + seed % 2)
    with Rig(name, seed, dice) as rig:
        history = rig.history
        rig.start(languages, ttl=f"{dice.ttl}s", connect_timeout="3s")
        rig.work(workload.ROLES)
        rig.each(lambda seat: until(lambda: seat.process.calls > WARM_UP, 120, f"{seat}'s warm-up"))
        kinds = _kinds(rig.store, rig.seats, only)
        faults.inflict(history, kinds, dice, seconds)
        limit = time.monotonic() + OVERTIME
        while any(enough(history, read_grants(history))) and time.monotonic() < limit:
            time.sleep(dice.ttl)
            faults.inflict(history, dice.sample(kinds, 1), dice, dice.ttl)
        rig.rest()

        history.survivors = [seat.process.number for seat in rig.seats]
        history.contended = workload.CONTENDED
        limit = history.healed + history.settling + RECOVERY
        rig.each(lambda seat: _take_each(seat, history.contended, limit))
        _sweep(history, rig.store, rig.seats)
    return history


def _kinds(store: Deployment, seats: list[Seat], only: Sequence[str]) -> list[faults.Kind]:
    dice = store.dice
    near = faults.of_clients(seats, dice, store.pause)
    near += faults.of_links(seats, dice) if store.links else []
    far = store.faults()
    if only:
        return [kind for kind in near + far if kind.name in only]
    store.history.kinds = [kind.name for kind in near + far]

    def turn(kinds: list[faults.Kind], count: int) -> list[faults.Kind]:
        """Those of the next seed come next, so that a few seeds have them all."""
        first = store.history.seed * count
        return [kinds[at % len(kinds)] for at in range(first, first + count)]

    # A server's fault stops every client for seconds, so there are fewer of those.
    near = turn(near, 5) * 3
    dice.shuffle(near)
    return [kind for at, one in enumerate(turn(far, 3)) for kind in (one, *near[at::3])]


def _take_each(seat: Seat, names: Sequence[str], limit: float) -> None:
    for name in names:
        while (left := limit - time.monotonic()) > 0:
            with contextlib.suppress(Gone):
                process = seat.connected()
                if (claim := process.call("acquire", name=name, timeout=max(0.1, left))).succeeded:
                    process.call("release", lease=claim.id, wait=True)
                    break
            time.sleep(0.1)


def _sweep(history: History, store: Deployment, seats: list[Seat]) -> None:
    """Stores clear up after dead clients in the course of other work, so one client does some."""
    limit, janitor = time.monotonic() + SWEEPING, seats[0]
    while True:
        found = map(repr, store.leftovers())
        history.leftovers = [each for each in found if workload.DATA not in each]
        if not history.leftovers or time.monotonic() > limit:
            return
        # On a cluster, only work in a name's own slot will do.
        shown = set(re.findall(r"[a-z]+\d*", " ".join(history.leftovers)))
        _take_each(janitor, [f"{{{it}}}chore" for it in workload.NAMES if it in shown], limit)
        time.sleep(0.5)
