"""Forks, exits, the collector, callbacks and panics."""

import asyncio
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import dlock
from harness.fixtures import every_store
from harness.processes import until


@every_store
@pytest.mark.parametrize("child", ["lease.release()", "pass", "sys.exit()", "client.close()"])
def test_a_forked_child_cannot_touch_its_parents_lease(run, child):
    program = f"""
        import os, sys, warnings, dlock
        warnings.simplefilter("ignore", DeprecationWarning)
        client, rival = dlock.connect(), dlock.connect()
        store = os.environ["DLOCK_URL"].split(":")[0]

        def sockets():
            inodes = {{line.split()[9] for line in open("/proc/net/tcp")}}
            links = [os.path.realpath(fd) for fd in os.scandir("/proc/self/fd")]
            return [link for link in links if link.rstrip("]").rpartition("[")[2] in inodes]

        try:
            with client.lock("job") as lease:
                assert len(sockets()) == (0 if store == "sqlite" else 2)
                if (pid := os.fork()) == 0:
                    # MySQL's driver does not show its sockets.
                    assert not lease.valid and (store == "mysql" or not sockets())
                    assert client.try_acquire("job", owner=lease.owner) is None
                    {child}
                else:
                    assert os.waitpid(pid, 0)[1] == 0
                    assert rival.try_acquire("job") is None
        except dlock.LockLost as error:
            assert pid == 0 and "parent process" in str(error)
    """
    run(program)


@every_store
def test_clients_old_and_new_work_in_children_forked_under_load(run):
    program = """
        import asyncio, os, threading, warnings, dlock
        warnings.simplefilter("ignore", DeprecationWarning)
        old, unused, old_aio = dlock.connect(), dlock.Client(), dlock.aio.Client()

        async def use_aio():
            async with old_aio.lock("job", timeout=10):
                pass

        def churn():
            while busy:
                old.acquire("parent").release()

        asyncio.run(use_aio())
        busy, thread = True, threading.Thread(target=churn)
        thread.start()
        for _ in range(50):
            if (pid := os.fork()) == 0:
                for client in (old, unused, dlock.connect()):
                    client.acquire("job", timeout=10).release()
                asyncio.run(use_aio())
                told = threading.Event()
                old.acquire(str(os.getpid()), max_hold=0.001).on_lost(told.set)
                os._exit(0 if told.wait(10) else 1)
            assert os.waitpid(pid, 0)[1] == 0
        busy = False
    """
    run(program)


EXITS = """
    import asyncio, sys, threading, time, dlock
    client, name, kind = dlock.Client(ttl=60), sys.argv[1], sys.argv[2]
    def daemon(work):
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.02)
    def churn():
        while True:
            with client.lock(name + ":churn"):
                pass
    def suspended():
        with client.lock(name):
            yield
    if kind == "generator":
        next(generator := suspended())
    elif kind == "asyncio":
        asyncio.run(dlock.aio.Client().acquire(name))
    else:
        lease = client.acquire(name)
    if kind == "waiting":
        daemon(lambda: client.acquire(name))
    elif kind == "churning":
        sys.setswitchinterval(1e-6)
        for _ in range(4):
            daemon(churn)
    elif kind == "callback":
        lease.on_lost(lambda: print("told"))
    elif kind == "stuck-callback":
        started = threading.Event()
        doomed = client.acquire(name + ":doomed", max_hold=0.001)
        doomed.on_lost(lambda: started.set() or time.sleep(60))
        started.wait()
"""


@every_store
@pytest.mark.hog
def test_five_hundred_processes_exit_cleanly(run, server, soak):
    kinds = ["held", "callback", "generator", "asyncio", "waiting", "churning", "stuck-callback"]

    def exit_once(number):
        kind = kinds[number % len(kinds)]
        assert run(EXITS, f"job:{number}", kind, timeout=10) == ""
        # A daemon thread may still be working under the lock, so that one is left to lapse.
        assert server.claims(f"job:{number}") == (kind in kinds[4:]), kind

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(exit_once, range(500 if soak else 35)))


@every_store
def test_locks_work_in_exit_handlers(run, server):
    program = """
        import atexit
        @atexit.register
        def last():
            with client.lock("other"):
                print(lease.valid)
        import dlock
        client = dlock.Client()
        lease = client.acquire("job")
    """
    assert run(program) == "True\n"
    assert server.claims("job") == server.claims("other") == 0


def test_a_collected_lease_stays_held_and_is_named_in_a_warning(server, rival, caplog):
    assert dlock.Client(server.url, ttl=1).try_acquire("forgotten", max_hold=2.5)
    gc.collect()
    until(lambda: '"forgotten" was garbage-collected' in caplog.text)
    time.sleep(1.5)
    assert rival.try_acquire("forgotten") is None
    assert rival.acquire("forgotten", timeout=3)


def test_callbacks_that_block_raise_or_call_the_client_harm_nothing(client, caplog):
    steady, doomed = client.acquire("steady"), client.acquire("doomed", max_hold=0.05)
    unblock, seen = threading.Event(), []
    doomed.on_lost(unblock.wait)
    doomed.on_lost(lambda: 1 / 0)
    doomed.on_lost(lambda lease: seen.append(client.acquire(lease.name).token))
    time.sleep(2)
    assert steady.valid
    assert seen[0] > doomed.token
    assert "ZeroDivisionError" in caplog.text
    doomed.on_lost(unblock.set)
    assert unblock.wait(5)
    with pytest.raises(dlock.InvalidArgument):
        steady.on_lost(lambda too, many: None)


def test_a_loss_while_its_callback_is_being_added_runs_that_once(run):
    program = """
        import queue, time, dlock
        from dlock import _events
        client, told = dlock.connect(), queue.SimpleQueue()
        lease = client.acquire("job", max_hold=0.5)

        class Late:
            # Its first look sets the watch, and then finds what dlock's thread has found too.
            def _poll_lost(self, *where):
                if lease._poll_lost(*where) is None:
                    time.sleep(1)
                return lease._poll_lost(*where)

        _events.watch(Late(), lambda: told.put("first"))
        client.acquire("other", max_hold=0.1).on_lost(lambda: told.put("second"))
        assert [told.get(timeout=10), told.get(timeout=10)] == ["first", "second"]
    """
    run(program)


def test_a_stuck_log_handler_or_a_lack_of_threads_delays_no_loss_callback(run):
    program = """
        import logging, threading, time, dlock
        client, told = dlock.connect(), threading.Event()
        logging.getLogger("dlock").addFilter(lambda _: time.sleep(3))
        client.acquire("first", max_hold=0.001)
        def refuse(_):
            raise RuntimeError("can't create new thread at interpreter shutdown")
        threading.Thread.start = refuse
        client.acquire("second", max_hold=0.2).on_lost(told.set)
        assert told.wait(2)
    """
    run(program)


def test_async_callbacks_run_on_their_loop(server):
    async def main():
        lease = await dlock.aio.Client(server.url).acquire("job", max_hold=0.05)
        told = asyncio.Queue()
        lease.on_lost(told.put)
        assert await asyncio.wait_for(told.get(), 5) is lease

    asyncio.run(main())


def test_a_panic_is_an_internal_error_that_loses_the_leases(run):
    program = """
        import threading, dlock
        client, told = dlock.connect(), threading.Event()
        lease = client.acquire("job")
        lease.on_lost(told.set)
        try:
            client._core.force_panic()
        except dlock.Internal:
            print(lease.valid, told.wait(5), client.acquire("other").valid)
    """
    assert run(program) == "False True True\n"


def test_clients_leave_no_threads_or_descriptors_and_idle_without_waking(run):
    program = """
        import os, resource, time, dlock
        def usage():
            time.sleep(0.3)
            return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
        def switches():
            return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        client = dlock.connect(ttl=1)
        client.acquire("job").release()
        before = usage()
        for _ in range(20):
            dlock.connect().close()
            dlock.Client().acquire("job").release()
        assert usage() == before
        time.sleep(1)
        start = switches()
        time.sleep(1)
        assert switches() - start <= 2
    """
    run(program)
