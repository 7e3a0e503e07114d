"""The runner's side of a worker: a process that stays connected, and does one job at a time.

A job is a line: `FEATURE CALLERS LENGTH HOLD PAUSE FILE`, with times in milliseconds. The callers
take the file's names in turn, and start no cycle after LENGTH. The worker prints `started`, then
`finished`, then a JSON list of the nanoseconds that each cycle took.
"""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.jobs import Job
from harness.processes import spawn, stop

#: Seconds that a job may overrun, before its worker is taken to hang.
PATIENCE = 60


@dataclass(frozen=True)
class Sample:
    nanos: list[float]
    seconds: float
    client_cpu: float
    server_cpu: float
    #: TCP segments with data, in both directions.
    segments: float
    resident_bytes: int


def cpu_seconds(pids: Iterable[int]) -> float:
    """With that of all their descendants, live or reaped."""
    total = 0.0
    for parent in map(psutil.Process, pids):
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def segments_sent() -> int:
    names, counts = map(str.split, Path("/proc/net/netstat").read_text().splitlines()[:2])
    return int(counts[names.index("TCPOrigDataSent")])


class Worker(contextlib.ExitStack):
    def __init__(self, command: list[str], env: dict[str, str], servers: list[int]) -> None:
        super().__init__()
        self.servers = servers
        self.names = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dlock-")), "names")
        pipe = subprocess.PIPE
        self.process = spawn(command, env=os.environ | env, stdin=pipe, stdout=pipe)
        self.callback(stop, self.process)

    def _line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        assert line, f"{self.process.args!r} failed or hung"
        return line

    def _counters(self) -> tuple[float, float, int]:
        return cpu_seconds([self.process.pid]), cpu_seconds(self.servers), segments_sent()

    def run(self, job: Job, seconds: float) -> Sample:
        self.names.write_text("\n".join([*job.fresh_names(), ""]))
        words = [job.feature, job.callers, round(seconds * 1000), job.hold, job.pause, self.names]
        watchdog = threading.Timer(seconds + PATIENCE, self.process.kill)
        watchdog.start()
        try:
            before = self._counters()
            print(*words, file=self.process.stdin, flush=True)
            self._line()
            started = time.monotonic()
            self._line()
            elapsed, after = time.monotonic() - started, self._counters()
            nanos = json.loads(self._line())
        finally:
            watchdog.cancel()
        client, server, segments = (now - then for then, now in zip(before, after, strict=True))
        resident = psutil.Process(self.process.pid).memory_info().rss
        return Sample(nanos, elapsed, client, server, segments, resident)

    def warm_up(self, job: Job, seconds: float) -> None:
        """Repeats `job` until a cycle stops getting cheaper, the work of a compiler included."""
        least = float("inf")
        for _ in range(8):
            sample = self.run(job, seconds)
            cost = sample.client_cpu / max(len(sample.nanos), 1)
            if cost >= least * 0.85:
                return
            least = cost
