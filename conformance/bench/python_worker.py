"""`python_worker.py WORKLOAD CONTENDER URL SECONDS CALLERS` prints its figures as JSON."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import kazoo.client
import redis
import redis.asyncio
import redis_lock

import dlock

Locker = Callable[[str], contextlib.AbstractContextManager[Any]]
Figures = dict[str, float]
clock = time.monotonic


def locker(contender: str, url: str) -> Locker:
    if contender == "dlock":
        return dlock.connect(url).lock
    if contender == "dlock-nowait":
        return functools.partial(NoWait, dlock.connect(url))
    if contender == "kazoo":
        zookeeper = kazoo.client.KazooClient(url.removeprefix("zk://"))
        zookeeper.start()
        # A new Lock makes sure of its parent first, so each is kept.
        return functools.cache(lambda name: zookeeper.Lock(f"/kazoo/{name}"))
    connection = redis.Redis.from_url(url)
    if contender == "redis-py":
        return lambda name: connection.lock(name, timeout=10, sleep=0.001)
    assert contender == "python-redis-lock"
    return lambda name: redis_lock.Lock(connection, name, expire=10, auto_renewal=True)


class NoWait:
    def __init__(self, client: dlock.Client, name: str) -> None:
        self.client, self.name = client, name

    def __enter__(self) -> None:
        self.lease = self.client.acquire(self.name)

    def __exit__(self, *_: object) -> None:
        self.lease.release(wait=False)


def threads(contender: str, url: str, seconds: float, callers: int) -> Figures:
    lock = locker(contender, url)

    def work(caller: int, end: float) -> int:
        name, cycles = f"bench:{caller}", 0
        while clock() < end:
            with lock(name):
                cycles += 1
        return cycles

    with ThreadPoolExecutor(callers) as pool:
        for duration in (seconds / 10, seconds):
            start = clock()
            cycles = sum(pool.map(work, range(callers), [start + duration] * callers))
    return {"rate": cycles / (clock() - start)}


def tasks(contender: str, url: str, seconds: float, callers: int) -> Figures:
    async def run() -> Figures:
        lock: Callable[[str], Any]
        if contender == "dlock":
            lock = (await dlock.aio.connect(url)).lock
        else:
            connection = redis.asyncio.Redis.from_url(url, max_connections=callers)
            lock = lambda name: connection.lock(name, timeout=10, sleep=0.001)  # noqa: E731

        async def work(name: str, end: float) -> int:
            cycles = 0
            while clock() < end:
                async with lock(name):
                    cycles += 1
            return cycles

        for duration in (seconds / 5, seconds):
            start = clock()
            workers = (work(f"bench:{caller}", start + duration) for caller in range(callers))
            cycles = sum(await asyncio.gather(*workers))
        return {"rate": cycles / (clock() - start)}

    return asyncio.run(run())


def after_idling(contender: str, url: str, seconds: float, _callers: int) -> Figures:
    lock, times = locker(contender, url), []
    for _ in range(int(seconds * 20)):
        time.sleep(0.1)
        start = clock()
        with lock("bench:idle"):
            pass
        times.append(clock() - start)
    return {"micros": statistics.median(times) * 1e6}


@contextlib.contextmanager
def child(work: Callable[[Any], None]) -> Iterator[Any]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=work, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def hand_over(contender: str, url: str, seconds: float, _callers: int) -> Figures:
    """From just before one process releases until another, already waiting, has the lock."""

    def waiter(pipe: Any) -> None:
        lock = locker(contender, url)
        while pipe.recv():
            with lock("bench:turn"):
                granted = clock()
            pipe.send(granted)

    with child(waiter) as pipe:
        lock, times, end = locker(contender, url), [], clock() + seconds
        while clock() < end:
            with lock("bench:turn"):
                pipe.send(True)
                time.sleep(0.005)
                released = clock()
            times.append(pipe.recv() - released)
    return {"micros": statistics.median(times) * 1e6}


def contended(contender: str, url: str, seconds: float, callers: int) -> Figures:
    """Processes take turns holding one lock for 1 ms. Idle time is when nobody holds it."""
    start = clock() + 0.3

    def work(pipe: Any) -> None:
        lock, holds = locker(contender, url), []
        time.sleep(max(0, start - clock()))
        while (asked := clock()) < start + seconds:
            with lock("bench:hot"):
                granted = clock()
                time.sleep(0.001)
                holds.append((granted, clock(), granted - asked))
        pipe.send(holds)

    with contextlib.ExitStack() as stack:
        pipes = [stack.enter_context(child(work)) for _ in range(callers)]
        holds = sorted(hold for pipe in pipes for hold in pipe.recv())
    gaps = [after[0] - before[1] for before, after in pairwise(holds)]
    assert min(gaps) > 0, "two holders"
    p99 = statistics.quantiles([wait for *_, wait in holds], n=100)[98]
    return {"micros": statistics.mean(gaps) * 1e6, "p99_micros": p99 * 1e6}


if __name__ == "__main__":
    workloads = {f.__name__: f for f in (threads, tasks, after_idling, hand_over, contended)}
    workload, contender, url, seconds, callers = sys.argv[1:]
    print(json.dumps(workloads[workload](contender, url, float(seconds), int(callers))))
