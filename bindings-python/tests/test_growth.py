"""Many names, many leases and many waiters."""

import asyncio

import pytest

import dlock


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
