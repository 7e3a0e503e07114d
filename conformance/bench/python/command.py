"""The `dlock` command, or `flock`. A time is what it adds to running `true`."""

import os
import sys
import tempfile
import time

from bench.python.lines import COOLDOWN, PERMITS, Order, serve
from harness import RELEASE

OPTIONS = {
    "wait": [],
    "try": ["--no-wait"],
    "shared": ["--shared"],
    "permits": [f"--limit={PERMITS}"],
    "once": [f"--cooldown={COOLDOWN}s"],
}


def elapsed(*command: str) -> int:
    began, silence = time.monotonic_ns(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=silence)
    assert os.waitpid(child, 0)[1] == 0, f"{command} failed"
    return time.monotonic_ns() - began


def added(feature: str, name: str) -> int:
    dlock = [str(RELEASE / "dlock"), "--url", url]
    if feature == "inspect":
        return elapsed(*dlock, "inspect", name)
    ours = [*dlock, "run", *OPTIONS[feature], name, "--"]
    return elapsed(*(ours if contender == "dlock" else ["flock", file.name]), "true") - elapsed(
        "true"
    )


def obey(order: Order) -> list[int]:
    return [added(order.feature, name) for name in order.turns(0)]


if __name__ == "__main__":
    contender, url = sys.argv[1:]
    with tempfile.NamedTemporaryFile() as file:
        serve(obey)
