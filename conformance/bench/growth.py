"""How costs grow with locks and with waiters, and what a crowd or a flood does to the rest.

Each trial has a new process, which uses asyncio with default options.
"""

import asyncio
import multiprocessing
import os
import statistics
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import batched
from typing import Any

import psutil
import redis

import dlock
from bench.stores import Store
from bench.worker import cpu_seconds

Figures = dict[str, float]
#: The default, in which each claim is renewed four times.
TTL = 10


@dataclass(frozen=True)
class Trial:
    title: str
    store: str
    measure: Callable[[Store, int], Coroutine[Any, Any, Figures]]
    sizes: tuple[int, ...]

    def run(self, store: Store) -> Iterator[tuple[int, Figures]]:
        for size in self.sizes:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                yield size, fresh.submit(self._run_here, store, size).result()

    def _run_here(self, store: Store, size: int) -> Figures:
        return asyncio.run(self.measure(store, size))


def resident() -> int:
    return int(psutil.Process().memory_info().rss)


async def for_each[T, R](work: Callable[[T], Awaitable[R]], items: list[T]) -> list[R]:
    return [
        result
        for batch in batched(items, 256, strict=False)
        for result in await asyncio.gather(*map(work, batch))
    ]


async def upkeep(store: Store, claims: int) -> Figures:
    """What it costs to keep the claims, while nothing else happens."""
    before = time.process_time(), cpu_seconds(store.pids)
    await asyncio.sleep(TTL)
    after = time.process_time(), cpu_seconds(store.pids)
    return {
        f"{side} CPU for a renewal, µs": (now - then) * 1e6 / claims / 4
        for side, then, now in zip(("Client", "Server"), before, after, strict=True)
    }


async def queue_up(client: dlock.aio.Client, count: int, shared: bool = False) -> list[Any]:
    waits = [asyncio.create_task(client.acquire("job", shared=shared)) for _ in range(count)]
    while (metrics := client.metrics()).waits + metrics.grants < count:
        await asyncio.sleep(0.01)
    return waits


async def locks(store: Store, count: int) -> Figures:
    async with await dlock.aio.connect(store.urls[""]) as client:
        names, before = [f"job:{number}" for number in range(count)], resident()
        started = time.monotonic()
        leases = await for_each(client.acquire, names)
        figures = {"An acquire, µs": (time.monotonic() - started) * 1e6 / count}
        figures |= await upkeep(store, count)
        return figures | {
            "Bytes for a lock": (resident() - before) / count,
            "Threads": psutil.Process().num_threads(),
            "Connections": len(psutil.Process().net_connections()),
            "Lost": sum(not lease.valid for lease in leases),
        }


async def waiters(store: Store, count: int) -> Figures:
    """Each holder queues again, so that the crowd stays the same."""
    url = store.urls[""]
    async with await dlock.aio.connect(url) as first, await dlock.aio.connect(url) as client:
        lease, times = await first.acquire("job"), []
        waits = await queue_up(client, count)
        figures = await upkeep(store, count)
        for turn in range(200):
            started = time.monotonic()
            await lease.release(wait=False)
            lease = await waits[turn]
            times.append(time.monotonic() - started)
            waits.append(asyncio.create_task(client.acquire("job")))
            await asyncio.sleep(0.01)
    await asyncio.gather(*waits, return_exceptions=True)
    return {"A hand-over, µs": statistics.median(times) * 1e6} | figures


def die_in_a_crowd(url: str, kind: str, count: int) -> None:
    async def gather() -> None:
        client = await dlock.aio.connect(url, ttl=TTL / 2)
        if kind == "locks":
            _kept = await for_each(
                client.acquire, [f"job{number or ''}" for number in range(count)]
            )
        else:
            _kept = await queue_up(client, count, shared=kind == "readers")
        # So that they have been renewed together, and lapse together.
        await asyncio.sleep(TTL / 2)
        os._exit(0)

    asyncio.run(gather())


async def longest_script(store: Store, count: int) -> Figures:
    """In milliseconds, by Redis's slow log, from the crowd's coming until it has gone."""
    url, figures = store.urls[""], {}
    admin = redis.Redis.from_url(url)
    admin.config_set("slowlog-log-slower-than", 300, "slowlog-max-len", 100_000)

    def note(title: str) -> None:
        log: Any = admin.slowlog_get(-1)
        figures[f"{title}, ms"] = max((entry["duration"] for entry in log), default=0) / 1000
        admin.slowlog_reset()

    async with await dlock.aio.connect(url) as client, await dlock.aio.connect(url) as readers:
        for kind in ("locks", "readers", "waiters"):
            lease = await client.acquire("job") if kind == "waiters" else None
            crowd = multiprocessing.get_context("spawn").Process(
                target=die_in_a_crowd, args=(url, kind, count)
            )
            crowd.start()
            await asyncio.to_thread(crowd.join)
            assert crowd.exitcode == 0
            await asyncio.sleep(TTL / 2)
            if lease:
                await lease.release()
            await (await client.acquire("job", timeout=0)).release()
            note(f"Dead {kind}")
        lease = await client.acquire("job")
        waits = await queue_up(readers, count, shared=True)
        await lease.release()
        await for_each(dlock.aio.Lease.release, await asyncio.gather(*waits))
        note("Readers let in together")
    return figures


async def churn(client: dlock.aio.Client, callers: int, seconds: float) -> int:
    async def work(name: str) -> int:
        cycles = 0
        while time.monotonic() < end:
            await (await client.acquire(name)).release()
            cycles += 1
        return cycles

    end = time.monotonic() + seconds
    return sum(await asyncio.gather(*(work(f"flood:{number}") for number in range(callers))))


async def flood(store: Store, callers: int) -> Figures:
    """A minute of acquires, in a client that holds 1,000 other locks."""
    async with await dlock.aio.connect(store.urls[""]) as client:
        await for_each(client.acquire, [f"job:{number}" for number in range(1000)])
        cycles = asyncio.create_task(churn(client, callers, 60))
        await asyncio.sleep(10)
        early = resident()
        await asyncio.sleep(49)
        return {
            "Resident after 10 s, MB": early / 1e6,
            "After 59 s": resident() / 1e6,
            "Cycles a second": await cycles / 60,
            "Lost": client.metrics().losses,
        }


async def shards(store: Store, callers: int) -> Figures:
    async with await dlock.aio.connect(store.urls[""]) as client:
        before = [cpu_seconds([pid]) for pid in store.pids]
        cycles = await churn(client, callers, 5)
        return {"Cycles a second": cycles / 5} | {
            f"Shard {number}, % of a core": (cpu_seconds([pid]) - then) * 100 / 5
            for number, (pid, then) in enumerate(zip(store.pids, before, strict=True), 1)
        }


SCALING = ("redis", "cluster", "postgres", "mysql", "sqlite")
TRIALS = [
    *(Trial("locks", it, locks, (1000, 10_000, 100_000)) for it in (*SCALING, "redlock")),
    Trial("locks", "zk", locks, (1000,)),
    *(Trial("waiters", it, waiters, (10, 1000, 10_000)) for it in SCALING),
    Trial("waiters", "zk", waiters, (10, 1000)),
    Trial("longest script", "redis", longest_script, (10_000,)),
    *(Trial("flood", it, flood, (10_000,)) for it in ("redis", "postgres")),
    Trial("shards", "cluster", shards, (256,)),
]
