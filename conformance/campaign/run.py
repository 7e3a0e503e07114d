"""One run: a deployment, a client in each language, faults, recovery and a look for leftovers."""

from __future__ import annotations

import contextlib
import re
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from campaign import faults, workload
from campaign.checker.progress import RECOVERY
from campaign.clients import Gone, Seat
from campaign.deployments import DEPLOYMENTS
from campaign.deployments.base import Deployment
from campaign.history import History
from harness.backends import BACKENDS
from harness.languages import Language
from harness.processes import until
from harness.world import with_options

#: The calls that are made before the first fault, by when a JVM has compiled its busiest code.
WARM_UP = 4000
#: Seconds in which the store must be rid of dead clients' claims.
SWEEPING = 40


def run(
    name: str, seed: int, seconds: float, languages: Sequence[Language], only: Sequence[str] = ()
) -> History:
    """`only` names the kinds of fault. By default the seed picks some."""
    # The proxies are threads too, and should not wait long for a worker to yield.
    sys.setswitchinterval(0.0005)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    ttl, backend = 2 + seed % 2, BACKENDS[name]
    dice = faults.Dice(f"{name} {seed}", ttl)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dlock-")))
        folder.chmod(0o755)
        store = stack.enter_context(DEPLOYMENTS[name](folder, dice))
        store.start()
        history = History(name, seed, ttl, ttl + store.recovery, "fair" in backend.capabilities)
        seats = []
        for language in languages:
            url, link = store.route()
            url = with_options(url, ttl=f"{ttl}s", connect_timeout="3s")
            seats.append(seat := Seat(history, language, url, link, folder))
            stack.callback(lambda seat=seat: seat.process.end())  # type: ignore[misc]
        pool = stack.enter_context(ThreadPoolExecutor(len(seats) * len(workload.ROLES)))
        stack.callback((over := threading.Event()).set)
        stack.callback(lambda: setattr(history, "healed", min(history.healed, time.monotonic())))
        list(pool.map(lambda seat: until(lambda: _tries(seat.connected), 60), seats))

        workers = [
            pool.submit(
                workload.Worker(
                    seat, f"{seed} {seat} {at}", backend.capabilities, ttl, over
                ).repeat,
                role,
            )
            for seat in seats
            for at, role in enumerate(workload.ROLES)
        ]
        until(lambda: len(history.calls) > WARM_UP, 120, "the warm-up")
        faults.inflict(history, _kinds(store, seats, only), dice, seconds)
        history.healed = time.monotonic()
        over.set()
        for worker in workers:
            worker.result()

        history.survivors = [seat.process.number for seat in seats]
        history.contended = workload.CONTENDED
        limit = history.healed + history.settling + RECOVERY
        list(pool.map(lambda seat: _take_each(seat, history.contended, limit), seats))
        _sweep(history, store, seats)
    return history


def _kinds(store: Deployment, seats: list[Seat], only: Sequence[str]) -> list[faults.Kind]:
    dice = store.dice
    near = faults.of_clients(seats, dice, store.pause)
    near += faults.of_links(seats, dice) if store.links else []
    far = store.faults()
    if only:
        return [kind for kind in near + far if kind.name in only]
    # A server's fault stops every client for seconds, so there are fewer of those.
    return dice.sample(near, min(5, len(near))) * 3 + dice.sample(far, min(3, len(far)))


def _tries(action: Callable[[], object]) -> bool:
    try:
        return bool(action())
    except Gone:
        return False


def _take_each(seat: Seat, names: Sequence[str], limit: float) -> None:
    def take(name: str) -> bool:
        process = seat.connected()
        claim = process.call("acquire", name=name, timeout=max(0.1, limit - time.monotonic()))
        return claim.succeeded and bool(process.call("release", lease=claim.id, wait=True))

    for name in names:
        while time.monotonic() < limit and not _tries(lambda name=name: take(name)):  # type: ignore[misc]
            time.sleep(0.1)


def _sweep(history: History, store: Deployment, seats: list[Seat]) -> None:
    """Stores clear up after dead clients in the course of other work, so one client does some."""
    limit, janitor = time.monotonic() + SWEEPING, seats[0]
    for seat in seats[1:]:
        _tries(lambda seat=seat: seat.process.call("close", client=seat.connected().client))  # type: ignore[misc]
    while True:
        found = map(repr, store.leftovers())
        history.leftovers = [each for each in found if workload.DATA not in each]
        if not history.leftovers or time.monotonic() > limit:
            return
        # On a cluster, only work in a name's own slot will do.
        shown = " ".join(history.leftovers)
        _take_each(janitor, [it for it in workload.NAMES if re.search(rf"{it}\b", shown)], limit)
        time.sleep(0.5)
