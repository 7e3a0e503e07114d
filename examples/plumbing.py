"""What the examples share: a store, a scratch folder, and processes that each have a client.

The store is a SQLite file, unless DLOCK_URL names another.
"""

import multiprocessing
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dlock

processes = multiprocessing.get_context("fork")
# The prefix keeps a run's names apart from everything else in the store.
_options: dict[str, Any] = {"prefix": f"example:{uuid.uuid4().hex[:8]}:"}


def run(main: Callable[[dlock.Client], None], **options: float) -> None:
    """Calls `main` in an empty folder. Every client gets `options`."""
    _options.update(options)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        _options["url"] = os.environ.get("DLOCK_URL") or f"sqlite:{folder}/locks.db"
        with dlock.connect(**_options) as client:
            main(client)


class Process[R]:
    """Calls `function(client, argument)` in a new process."""

    def __init__[A](self, function: Callable[[dlock.Client, A], R], argument: A) -> None:
        def main() -> None:
            with dlock.connect(**_options) as client:
                sender.send(function(client, argument))

        self._results, sender = processes.Pipe(duplex=False)
        self._process = processes.Process(target=main, daemon=True)
        with sender:
            self._process.start()
        assert self._process.pid
        self.pid = self._process.pid

    def result(self) -> R:
        """Raises `EOFError` if the process failed."""
        result: R = self._results.recv()
        self._process.join()
        return result


def race[A, R](function: Callable[[dlock.Client, A], R], arguments: Sequence[A]) -> list[R]:
    """Gives each argument a process, starts them together, and returns their results."""
    start = processes.Barrier(len(arguments), timeout=30)

    def compete(client: dlock.Client, argument: A) -> R:
        start.wait()
        return function(client, argument)

    return [process.result() for process in [Process(compete, each) for each in arguments]]


def expect(holds: bool, claim: str) -> None:
    """Prints `claim`, or ends the program with a failure."""
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"OK: {claim}")
