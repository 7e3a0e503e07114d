"""Child processes that never outlive the run, and waiting for things to happen."""

import atexit
import contextlib
import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any

from harness import RELEASE

# Each runner process has ports of its own, below those that outgoing connections are given.
_first = 10_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 14 * 1500
_ports = itertools.cycle(range(_first, _first + 1500))


def spawn(command: Sequence[str | PathLike[str]], **options: Any) -> subprocess.Popen[str]:
    """Starts a process that the kernel kills when the calling thread ends, however that happens."""
    return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], text=True, **options)


def stop(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.wait()
    # libfaketime leaves these if it is killed.
    for name in ("faketime_shm_", "sem.faketime_sem_"):
        Path(f"/dev/shm/{name}{process.pid}").unlink(missing_ok=True)


def churn(url: str, callers: int, **limit: int) -> list[str]:
    """A command that takes and releases locks, for some `seconds` or on a number of `names`."""
    [(unit, amount)] = limit.items()
    return [str(RELEASE / "churn"), url, str(callers), unit, str(amount)]


def for_the_run[T](server: AbstractContextManager[T]) -> T:
    """Starts a server that is too slow to start for each test, and stops it at exit."""
    atexit.register(server.__exit__, None, None, None)
    return server.__enter__()


def free_port() -> int:
    while True:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until[T](condition: Callable[[], T], timeout: float = 10, what: str = "the condition") -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"{what} did not come about in {timeout} s")
        time.sleep(0.005)
    return result
