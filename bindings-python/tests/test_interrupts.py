"""Signals and cancellation, at every step."""

import asyncio
import gc
import random

import pytest

import dlock
from harness.fixtures import every_store


@every_store
def test_ctrl_c_ends_a_wait_and_withdraws_the_claim(run, rival):
    program = """
        import os, signal, threading, time, dlock
        # A shell's background jobs start with it ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client, sent = dlock.connect(), []
        def interrupt():
            sent.append(time.monotonic())
            os.kill(os.getpid(), signal.SIGINT)
        held = client.acquire("job")
        threading.Timer(0.3, interrupt).start()
        try:
            client.acquire("job")
        except KeyboardInterrupt:
            print(time.monotonic() - sent[0])
        held.release()
        assert client.try_acquire("job")
    """
    assert float(run(program)) < 0.2


FORMS = [
    'with client.lock("job"): pass',
    'with client.try_lock("job"): pass',
    'lease = client.acquire("job")',
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("url", ["memory:", ""], ids=["memory", "redis"])
def test_a_signal_at_any_step_leaves_the_lease_with_the_caller_or_nobody(run, form, url):
    program = f"""
        import random, signal, time, timeit, dlock
        client, dice = dlock.connect({url!r} or None, ttl=60), random.Random(1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        cycle = min(timeit.repeat(lambda: client.acquire("job").release(), number=5, repeat=20)) / 4
        for _ in range(3000):
            lease = None
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-6 + dice.random() * cycle * 2)
                {form}
                # A signal that comes as CPython retakes the GIL can go unseen until it next does.
                while True:
                    time.sleep(0)
            except KeyboardInterrupt:
                pass
            if lease:
                lease.release()
            client.acquire("job", timeout=5).release()
    """
    run(program)


def test_a_signal_in_an_inner_scope_does_not_end_re_entry(run):
    program = """
        import random, signal, dlock
        client, dice = dlock.connect("memory:"), random.Random(1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with client.lock("job"):
            for _ in range(10000):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 1e-6 + dice.random() * 2e-5)
                    while True:
                        with client.lock("job", timeout=0):
                            pass
                except KeyboardInterrupt:
                    pass
        assert client.try_acquire("job")
    """
    run(program)


@every_store
def test_a_task_cancelled_at_any_step_leaves_nothing_held(server):
    async def main():
        client, dice = await dlock.aio.connect(server.url, ttl=60), random.Random(1)
        reached = set()

        async def work(steps):
            steps.append("asking")
            async with client.lock("job"):
                steps.append("inside")
                await asyncio.sleep(0)
                steps.append("leaving")
            steps.append("done")

        for _ in range(1000):
            steps = []
            task = asyncio.create_task(work(steps))
            goal = dice.randrange(5)
            while len(steps) < goal and not task.done():
                await asyncio.sleep(0)
            if dice.random() < 0.5:
                # The reply comes while the loop is away, so the cancel falls before its delivery.
                await asyncio.to_thread(int)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            reached.update(steps[-1:])
            await (await client.acquire("job", timeout=5)).release()
        assert reached == {"asking", "inside", "leaving", "done"}

    asyncio.run(main())


def test_a_cancel_between_grant_and_delivery_releases(server, rival):
    async def main():
        client = await dlock.aio.connect(server.url, ttl=60)
        held = rival.acquire("job")
        task = asyncio.create_task(client.acquire("job"))
        await asyncio.sleep(0.1)
        held.release()
        assert rival.try_acquire("job") is None
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        rival.acquire("job", timeout=5)

    asyncio.run(main())


@pytest.mark.parametrize("what", ["release", "close"])
def test_letting_go_starts_when_awaited_and_survives_an_early_cancel(server, rival, what):
    async def main():
        client = await dlock.aio.connect(server.url, ttl=60)
        lease = await client.acquire("job")
        letting_go = lease.release() if what == "release" else client.close()
        await asyncio.sleep(0.05)
        assert lease.valid
        task = asyncio.create_task(letting_go)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        assert rival.acquire("job", timeout=5)

    asyncio.run(main())


def test_a_wait_on_a_closed_loop_is_withdrawn_when_collected(server, rival):
    held, loop = rival.acquire("job"), asyncio.new_event_loop()
    client = dlock.aio.Client(server.url, ttl=60)
    loop.create_task(client.acquire("job"))
    loop.run_until_complete(asyncio.sleep(0.2))
    assert server.claims("job") == 2
    loop.close()
    del loop
    gc.collect()
    held.release()
    assert rival.acquire("job", timeout=5)
