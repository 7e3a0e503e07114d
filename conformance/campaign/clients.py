"""The processes that do the work, and the record of their calls."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import TimeoutError as NoAnswer
from pathlib import Path
from typing import Any

from campaign.history import Call, History
from harness import driver
from harness.clocks import Clock
from harness.languages import Language
from harness.proxy import Proxy

#: Seconds after the last fault at which a call counts as hung.
PATIENCE = 45


class Gone(Exception):
    """The process was killed, has crashed, or hangs."""


class Process:
    """One driver with one client."""

    def __init__(self, history: History, language: Language, clock: Clock) -> None:
        self.number, self._history = len(history.languages), history
        history.languages.append(language.name)
        self.language, self.driver = language, driver.Driver(language, clock.wrapper)
        self.client = self.calls = 0

    @contextlib.contextmanager
    def calling(self, op: str, **given: Any) -> Iterator[tuple[Call, driver.Call]]:
        """Makes a call, whose reply is awaited at the end of the block."""
        if "name" in given or "names" in given:
            given["client"] = self.client
        started = time.monotonic()
        try:
            line = self.driver.send(op, **given)
        except OSError as cause:
            raise Gone from cause
        call = Call(self.number, line.id, op, given, started)
        self._history.calls.append(call)
        self.calls += 1
        yield call, line
        while not call.reply:
            try:
                call.reply = line.future.result(5)
            except RuntimeError as cause:
                raise Gone from cause
            except NoAnswer as cause:
                if time.monotonic() > max(started, self._history.healed) + PATIENCE:
                    raise Gone from cause
        _, call.started, call.at = (call.reply.pop(key) for key in ("id", "started", "at"))

    def call(self, op: str, **given: Any) -> Call:
        with self.calling(op, **given) as (call, _):
            return call

    def end(self) -> None:
        status = self.driver.process.poll()
        output = self.driver.finish()
        self._history.losses += (
            [self.number, lease] for lease, times in list(self.driver.losses.items()) for _ in times
        )
        if status is not None or output:
            who = f"process {self.number} ({self.language.name})"
            self._history.mishaps.append(f"{who} had the status {status}, and wrote {output!r}")


class Seat:
    """A language's place in the run. A process that is killed has a successor here."""

    def __init__(
        self, history: History, language: Language, url: str, link: Proxy | None, folder: Path
    ) -> None:
        self.language, self.url, self.link = language, url, link
        self.clock, self._history = Clock(folder / f"{language.name}.clock"), history
        self._connecting = threading.Lock()
        self.process = Process(history, language, self.clock)

    def end(self) -> None:
        self.process.end()

    def replace(self) -> None:
        self.end()
        self.process = Process(self._history, self.language, self.clock)

    def connected(self) -> Process:
        """Makes one attempt, unless the process is connected."""
        with self._connecting:
            process = self.process
            if not process.client:
                call = process.call("connect", url=self.url)
                if not call.succeeded:
                    raise Gone
                process.client = call.id
            return process

    def can_connect(self) -> bool:
        with contextlib.suppress(Gone):
            return bool(self.connected())
        return False

    def __str__(self) -> str:
        return self.language.name
