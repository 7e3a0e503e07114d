"""Many names, many leases and many waiters."""

import asyncio
import contextlib
import math
import time
from itertools import pairwise

import pytest

import dlock
from harness.proxy import Proxy


@pytest.mark.hog
def test_a_hundred_thousand_leases_are_small_renew_and_leave_nothing(run, server):
    program = """
        import asyncio, time, dlock

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        async def each(work, items):
            async def worker(share):
                return [await work(item) for item in share]
            shares = await asyncio.gather(*(worker(items[n::200]) for n in range(200)))
            return [result for share in shares for result in share]

        async def main():
            client, names = await dlock.aio.connect(), [f"job:{n}" for n in range(100_000)]
            before = resident()
            leases = await each(client.acquire, names)
            await asyncio.sleep(11)
            print((resident() - before) // len(leases))
            await each(dlock.aio.Lease.release, leases)
            async with client.lock("job:0") as lease:
                assert lease.token > max(old.token for old in leases)

        asyncio.run(main())
    """
    assert int(run(program)) <= 1024
    assert server.leftovers() == []


def test_a_hand_over_takes_the_same_commands_with_ten_thousand_waiters_as_with_ten(server):
    def commands():
        return server.admin.info("stats")["total_commands_processed"]

    async def cost(waiters):
        async with dlock.aio.Client(server.url, ttl=300) as client:
            lease = await client.acquire("job")
            waits = [asyncio.create_task(client.acquire("job")) for _ in range(waiters)]
            while server.claims("job") <= waiters:
                await asyncio.sleep(0.05)
            costs = []
            for wait in waits[:5]:
                before = commands()
                await lease.release()
                lease = await wait
                costs.append(commands() - before)
        await asyncio.gather(*waits, return_exceptions=True)
        # The least leaves out the sweep, which runs once a second.
        return min(costs)

    assert asyncio.run(cost(10)) == asyncio.run(cost(10_000))
    assert server.leftovers() == []


@pytest.mark.parametrize("closes", [False, True])
def test_a_crowd_of_readers_is_let_in_over_several_calls(server, closes):
    async def main():
        async with dlock.aio.Client(server.url, ttl=300) as client:
            with dlock.connect(server.url, ttl=300) as writer:
                lease = writer.acquire("job")
                waits = [
                    asyncio.create_task(client.acquire("job", shared=True)) for _ in range(1000)
                ]
                while client.metrics().waits < 1000:
                    await asyncio.sleep(0.05)
                before = server.calls("evalsha")
                (writer.close if closes else lease.release)()
                leases = await asyncio.wait_for(asyncio.gather(*waits), 30)
            assert server.calls("evalsha") - before == math.ceil(1000 / 64)
            assert all(a.token < b.token for a, b in pairwise(leases))

    asyncio.run(main())


@pytest.mark.parametrize("options", [{"shared": True}, {}, {"limit": 500}], ids=str)
def test_a_try_gets_past_a_dead_crowd(run, server, options):
    program = f"""
        import asyncio, os, dlock

        async def main():
            client = await dlock.aio.connect(ttl=2)
            calls = [asyncio.create_task(client.acquire("job", **{options})) for _ in range(1000)]
            while client.metrics().waits + client.metrics().grants < 1000:
                await asyncio.sleep(0.01)
            os._exit(0)

        asyncio.run(main())
    """
    with dlock.connect(server.url) as client:
        run(program)
        time.sleep(2.1)
        before = server.calls("evalsha")
        client.try_acquire("job", limit=7).release()
        assert server.calls("evalsha") - before > 4
    assert server.leftovers() == []


def test_a_writer_waits_for_the_live_readers_among_the_dead(server):
    async def main(link):
        async with (
            dlock.aio.Client(server.url, ttl=3) as live,
            dlock.aio.Client(server.address(link.port), ttl=1, connect_timeout=1) as dead,
            dlock.aio.Client(server.url, ttl=300) as writer,
        ):
            leases = [await it.acquire("job", shared=True) for it in (live, dead) * 400]
            link.cut()
            wait = asyncio.create_task(writer.acquire("job"))
            await asyncio.sleep(4)
            assert server.claims("job") == 401
            for lease in leases[::2]:
                assert not wait.done()
                await lease.release()
            assert await asyncio.wait_for(wait, 5)

    with contextlib.closing(Proxy(server.port)) as link:
        asyncio.run(main(link))
