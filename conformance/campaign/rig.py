"""A deployment with its clients, and the threads that give them work."""

import contextlib
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from campaign.clients import Seat
from campaign.deployments import DEPLOYMENTS
from campaign.faults import Dice
from campaign.history import History
from campaign.workload import Worker
from harness.backends import BACKENDS
from harness.languages import Language
from harness.processes import until
from harness.world import with_options

MOST_THREADS = 200


class Rig(contextlib.ExitStack):
    def __init__(self, deployment: str, seed: int, dice: Dice) -> None:
        super().__init__()
        # The proxies are threads too, and should not wait long for a worker to yield.
        sys.setswitchinterval(0.0005)
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dlock-")))
        self._folder.chmod(0o755)
        kind, self._offers = DEPLOYMENTS[deployment], BACKENDS[deployment].capabilities
        settling = dice.ttl + kind.recovery
        self.history = History(deployment, seed, dice.ttl, settling, "fair" in self._offers)
        self.store = self.enter_context(kind(self._folder, dice, self.history))
        self.seats: list[Seat] = []
        self._workers: list[Future[None]] = []
        self._over = threading.Event()

    def start(self, languages: Sequence[Language], **options: str) -> None:
        self.store.start()
        for language in languages:
            url, link = self.store.route()
            url = with_options(url, **options) if options else url
            self.seats.append(Seat(self.history, language, url, link, self._folder))
            self.callback(self.seats[-1].end)
        self._pool = self.enter_context(ThreadPoolExecutor(MOST_THREADS))
        self.callback(self._end_work)
        self.each(lambda seat: until(seat.can_connect, 60, f"a connection from {seat}"))

    def each(self, action: Callable[[Seat], object]) -> None:
        list(self._pool.map(action, self.seats))

    def work(self, roles: Sequence[Callable[[Worker], None]]) -> None:
        """Has every client repeat each role, until `rest`."""
        for seat in self.seats:
            for at, role in enumerate(roles):
                seed = f"{self.history.seed} {seat} {at}"
                worker = Worker(seat, seed, self._offers, self.history.ttl, self._over)
                self._workers.append(self._pool.submit(worker.repeat, role))

    def rest(self) -> None:
        self._end_work()
        for worker in self._workers:
            worker.result()

    def _end_work(self) -> None:
        self.history.healed = min(self.history.healed, time.monotonic())
        self._over.set()
