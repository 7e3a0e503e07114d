"""`with` blocks and decorators, and who counts as their owner."""

import asyncio
import contextlib
import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import dlock
from harness.fixtures import every_store
from harness.processes import until


def is_busy(client, name="job"):
    with client.try_lock(name) as lease:
        return lease is None


def test_scopes_re_enter_and_detached_leases_do_not(client, rival):
    with client.lock("job") as outer:
        with client.lock("job") as inner, client.read_lock("job") as reader:
            assert outer.token == inner.token == reader.token
            assert outer.owner == inner.owner
        assert client.try_acquire("job") is None
        with client.acquire("job", owner=outer.owner) as detached:
            assert detached.token == outer.token
        assert is_busy(rival)
    assert not is_busy(rival)


def test_another_thread_does_not_re_enter_even_with_a_copied_context(client):
    with client.lock("job"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(is_busy, client).result()
        assert pool.submit(contextvars.copy_context().run, is_busy, client).result()


def test_a_scope_may_be_left_on_another_thread_while_the_first_serves_others(client):
    @contextlib.contextmanager
    def dependency():
        with client.lock("job") as lease:
            yield lease

    def on(pool, function, *arguments):
        return pool.submit(contextvars.copy_context().run, function, *arguments).result()

    # The outer scope is in every copy of the context, as a middleware's would be.
    with client.lock("outer"), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        scope = dependency()
        on(first, scope.__enter__)
        assert on(first, is_busy, client)
        on(second, scope.__exit__, None, None, None)
        assert not on(first, is_busy, client)


def test_a_copied_context_on_the_same_thread_is_another_owner(client):
    with client.lock("job"):
        assert contextvars.copy_context().run(is_busy, client)
        assert not is_busy(client)


def test_tasks_on_one_thread_do_not_re_enter(server):
    async def main():
        client = await dlock.aio.connect(server.url)

        async def token():
            async with client.try_lock("job") as lease:
                return lease and lease.token

        async with client.lock("job") as lease:
            assert await token() == lease.token
            assert await asyncio.create_task(token()) is None
            waiter = asyncio.create_task(client.acquire("job"))
            await asyncio.sleep(0.1)
            assert not waiter.done()
        await (await waiter).release()

    asyncio.run(main())


@pytest.mark.parametrize("patch", ["monkey.patch_all()", ""], ids=["patched", "unpatched"])
def test_greenlets_wait_for_each_other_and_yield(run, patch):
    program = f"""
        from gevent import monkey
        {patch}
        import gevent, dlock
        client, steps = dlock.Client(ttl=1), []

        def work(name):
            with client.lock("job", timeout=10):
                steps.append(name)
                gevent.sleep(0.3)
                steps.append(name)

        workers = [gevent.spawn(work, name) for name in "abc"]
        gevent.sleep(0.1)
        workers[2].kill()
        work("d")
        lease = client.acquire("other", max_hold=0.05)
        lease.on_lost(lambda: steps.append("!"))
        with gevent.Timeout(5):
            while "!" not in steps:
                gevent.sleep(0.01)
        print(*steps)
    """
    assert run(program) == "a a b b d d !\n"


def test_a_scope_that_times_out_never_runs(client, rival):
    with rival.lock("job"), pytest.raises(dlock.Timeout), client.lock("job", timeout=0.05):
        pytest.fail("the block ran")
    assert not is_busy(client)


def test_a_loss_is_raised_but_never_masks_the_blocks_own_error(client):
    with pytest.raises(dlock.LockLost), client.lock("job", max_hold=0.01):
        time.sleep(0.05)
    with pytest.raises(ZeroDivisionError), client.lock("job", max_hold=0.01):
        _ = time.sleep(0.05) or 1 / 0


def test_async_scopes_raise_a_loss_the_same_way(server):
    async def hold(divisor):
        async with dlock.aio.Client(server.url) as client, client.lock("job", max_hold=0.01):
            await asyncio.sleep(0.05)
            return 1 / divisor

    with pytest.raises(dlock.LockLost):
        asyncio.run(hold(1))
    with pytest.raises(ZeroDivisionError):
        asyncio.run(hold(0))


def test_one_scope_object_serves_many_threads(client):
    scope, inside, counts = client.semaphore("pool", limit=3), [], []

    def work(_):
        with scope as lease:
            inside.append(lease)
            counts.append(len(inside))
            time.sleep(0.005)
            assert lease.valid
            inside.remove(lease)
        assert not lease.valid

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    assert max(counts) == 3


def test_a_shared_scope_left_from_elsewhere_never_releases_another_callers_lease(client, rival):
    scope = client.semaphore("pool", limit=2)
    leases = [contextvars.copy_context().run(scope.__enter__) for _ in range(2)]
    scope.__exit__(None, None, None)
    assert all(lease.valid for lease in leases)
    scope.__exit__(None, None, None)
    assert not any(lease.valid for lease in leases)
    assert rival.acquire("pool", timeout=1)


@every_store
@pytest.mark.parametrize("threads", [1, 4])
def test_a_loop_of_re_entries_keeps_renewing(client, threads):
    def work(name):
        with client.lock(name) as lease:
            end = time.monotonic() + 2
            while time.monotonic() < end:
                with client.lock(name) as inner:
                    assert inner.token == lease.token

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, "abcd"[:threads]))


def test_decorators(client, rival):
    @client.lock(lambda order, **_: f"order:{order}")
    def pay(order, note=""):
        """Pays."""
        return is_busy(rival, f"order:{order}"), is_busy(rival, "order:0"), note

    @client.try_lock("job")
    def job():
        return "ran"

    assert pay(42, note="x") == (True, False, "x")
    assert pay.__doc__ == "Pays."
    assert job() == "ran"
    with rival.lock("job"):
        assert job() is None


def test_async_decorators(server, rival):
    client = dlock.aio.Client(server.url)

    @client.lock(lambda order: f"order:{order}")
    async def pay(order):
        return is_busy(rival, "order:42")

    assert [asyncio.run(pay(order)) for order in (42, 43)] == [True, False]


def test_a_decorator_refuses_functions_that_would_run_unlocked(client):
    async def coroutine():
        pass

    def generator():
        yield

    aio_scope = dlock.aio.Client("memory:").lock("job")
    for scope, function in [
        (client.lock("job"), coroutine),
        (client.lock("job"), generator),
        (aio_scope, generator),
    ]:
        with pytest.raises(dlock.InvalidArgument):
            scope(function)


def test_any_thread_may_release_a_detached_lease(client):
    thread = threading.Thread(target=client.acquire("job").release)
    thread.start()
    thread.join()
    assert not is_busy(client)


def test_waiting_behind_ones_own_lease_logs_a_warning(client, caplog):
    with client.lock("job"), pytest.raises(dlock.Timeout):
        client.acquire("job", timeout=0.8)
    until(lambda: "same thread or task" in caplog.text)
