"""Callers on one asyncio loop."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import redis.asyncio

import dlock
from bench.python.lines import COOLDOWN, PERMITS, Order, add_one, serve, three

Scope = Callable[[str], AbstractAsyncContextManager[Any]]


@asynccontextmanager
async def entered(call: Awaitable[AbstractAsyncContextManager[Any]]) -> AsyncIterator[None]:
    async with await call:
        yield


@asynccontextmanager
async def after(*calls: Awaitable[object]) -> AsyncIterator[None]:
    for call in calls:
        await call
    yield


def ours(url: str) -> dict[str, Scope]:
    client = dlock.aio.Client(url)

    async def reenter(name: str) -> dlock.aio.Lease:
        outer = await client.acquire(name)
        await (await client.acquire(name, owner=outer.owner)).release()
        return outer

    def open_latch(name: str) -> AbstractAsyncContextManager[Any]:
        latch = client.latch(name, 1)
        return after(latch.count_down(), latch.wait(), latch.delete())

    return {
        "wait": client.lock,
        "try": client.try_lock,
        "shared": client.read_lock,
        "permits": lambda name: client.semaphore(name, limit=PERMITS),
        "re-entry": lambda name: entered(reenter(name)),
        "lock_all": lambda name: client.lock_all(three(name)),
        "cell": lambda name: after(client.cell(name).update(add_one)),
        "once": lambda name: client.once(name, cooldown=COOLDOWN),
        "election": lambda name: entered(client.election(name).campaign("me")),
        "latch": open_latch,
        "inspect": lambda name: after(client.inspect(name)),
        "connect": lambda _: entered(dlock.aio.connect(url)),
    }


def redis_py(url: str) -> dict[str, Scope]:
    connection = redis.asyncio.Redis.from_url(url, max_connections=1000)

    async def connect() -> redis.asyncio.Redis:
        other = redis.asyncio.Redis.from_url(url)
        await other.ping()
        return other

    return {
        "wait": lambda name: connection.lock(name, timeout=10, sleep=0.001),
        "try": lambda name: connection.lock(name, timeout=10, blocking=False),
        "connect": lambda _: entered(connect()),
    }


async def work(scope: Scope, order: Order, caller: int) -> list[int]:
    times = []
    for name in order.turns(caller):
        if order.pause:
            await asyncio.sleep(order.pause)
        began = time.monotonic_ns()
        async with scope(name):
            if order.hold:
                await asyncio.sleep(order.hold)
        times.append(time.monotonic_ns() - began)
    return times


async def obey(scope: Scope, order: Order) -> list[int]:
    callers = (work(scope, order, caller) for caller in range(order.callers))
    return [each for times in await asyncio.gather(*callers) for each in times]


if __name__ == "__main__":
    scopes = {"dlock": ours, "redis-py": redis_py}[sys.argv[1]](sys.argv[2])
    loop = asyncio.new_event_loop()
    serve(lambda order: loop.run_until_complete(obey(scopes[order.feature], order)))
