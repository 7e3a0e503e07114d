"""`command_worker.py dlock|flock|budget URL SECONDS CALLERS` prints the time added to `true`."""

import json
import os
import statistics
import sys
import tempfile
import time

from harness import RELEASE

BUDGET_MICROS = 10_000


def elapsed(command: list[str]) -> float:
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)
    assert status == 0, f"{command[0]} failed"
    return time.perf_counter() - started


def added_micros(wrapper: list[str], seconds: float) -> float:
    differences, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        differences.append(elapsed([*wrapper, "true"]) - elapsed(["true"]))
    return statistics.median(differences) * 1e6


contender, url, seconds, _ = sys.argv[1:]
with tempfile.NamedTemporaryFile() as file:
    wrapper = {
        "dlock": [str(RELEASE / "dlock"), "run", "--url", url, "bench", "--"],
        "flock": ["flock", file.name],
        "budget": None,
    }[contender]
    micros = added_micros(wrapper, float(seconds)) if wrapper else BUDGET_MICROS
print(json.dumps({"micros": micros}))
