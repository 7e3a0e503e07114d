"""What is particular to SQL. It is all in the core, so one language will do."""

import contextlib
import random
import signal
import statistics
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.databases import database
from harness.driver import SOON, Failure, times_out
from harness.processes import churn, spawn, stop, until
from harness.world import with_options

pytestmark = pytest.mark.needs("sql", "rust")


def test_clients_that_start_together_make_the_tables_once(solo):
    clients = solo.clients(8)
    assert sum(client.try_acquire("job") is not None for client in clients) == 1
    assert len(solo.server.run("SELECT * FROM dlock_meta")) == 1


def test_of_tries_made_together_exactly_one_wins(solo):
    clients = solo.clients(4)
    for _ in range(40):
        leases = [call.lease() for call in [client.start("job", "try") for client in clients]]
        [winner] = [lease for lease in leases if lease.token]
        winner.release()


def test_a_table_prefix_makes_a_store_of_its_own(solo):
    a, b = solo.client(), solo.client(table_prefix="App_")
    assert a.try_acquire("job")
    assert b.try_acquire("job")
    assert len(solo.server.run("SELECT * FROM app_claims")) == 1


def test_a_newer_format_is_refused_by_name(solo):
    solo.client()
    solo.server.run("UPDATE dlock_meta SET format = 2")
    with pytest.raises(Failure, match=r"^Unsupported.*format 2"):
        solo.client()


@pytest.mark.timeout(1800)
def test_names_leave_no_rows_behind(solo, soak):
    count = 100_000 if soak else 2000
    client = solo.client()
    first = client.acquire("job:0")
    first.release()
    sweep = churn(solo.server.url, 200, names=count)
    subprocess.run(sweep, check=True, stdout=subprocess.DEVNULL)
    assert solo.server.leftovers() == []
    assert client.acquire("job:0").token > first.token + count


def test_the_rows_of_a_dead_client_are_swept_and_those_of_a_live_one_are_not(solo):
    dead, live = solo.clients(2, ttl=1)
    lease = live.acquire("live")
    for number in range(20):
        dead.acquire(f"job:{number}")
    dead.driver.kill()
    time.sleep(1.2)
    solo.client().acquire("other").release()
    until(lambda: {bytes(name) for (name,) in solo.server.leftovers()} == {b"live"})
    lease.release()


@pytest.mark.needs("fair")
def test_a_deleted_row_is_a_lost_lease(solo):
    client = solo.client(ttl=2)
    lease = client.acquire("job")
    solo.server.run("DELETE FROM dlock_claims")
    deleted = time.monotonic()
    assert lease.lost_at() - deleted < 1
    lease = solo.client(ttl=60).acquire("job")
    solo.server.run("DELETE FROM dlock_claims")
    with pytest.raises(Failure, match=r"^LockLost"):
        lease.release()


@pytest.mark.needs("fair")
def test_a_crowd_of_readers_behind_a_writer_is_let_in_at_once(solo):
    a, b = solo.clients(2, ttl=60)
    writer = a.acquire("job")
    readers = [b.start("job", shared=True) for _ in range(300)]
    others = [b.start(name) for name in ("zebra", "aardvark")]
    until(lambda: solo.server.claims("job") == 301)
    last = solo.queue(a, "job")
    writer.release()
    leases = [call.lease(SOON) for call in readers + others]
    assert not last.done
    for call in [lease.start_release() for lease in leases]:
        call.reply()
    assert last.lease(SOON)


@pytest.mark.needs("fair")
def test_a_hand_over_does_not_wait_for_the_slow_poll(solo):
    (a, b), delays = solo.clients(2, ttl=60), []
    for _ in range(5):
        lease = a.acquire("job")
        wait = solo.queue(b, "job")
        released = lease.release()["started"]
        delays.append(wait.lease().granted_at - released)
        wait.lease().release()
    assert statistics.median(delays) < 0.2


@pytest.mark.needs("postgres", "fair", "direct")
def test_a_client_that_waits_for_an_expired_row_holds_no_other(solo):
    dead, live = solo.client(ttl=1), solo.client(ttl=60, connect_timeout=60)
    for _ in range(3):
        dead.acquire("job", shared=True)
    dead.driver.kill()
    time.sleep(1.1)
    with solo.server.process.connect(solo.server.name) as renewal, renewal.transaction():
        middle = "SELECT claim FROM dlock_claims ORDER BY claim LIMIT 1 OFFSET 1"
        renewal.execute(f"SELECT FROM dlock_claims WHERE claim = ({middle}) FOR UPDATE")
        wait = live.start("job")
        until(lambda: solo.server.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
        # Had the client taken its neighbours and kept them, this would be a deadlock.
        renewal.execute("SELECT FROM dlock_claims FOR UPDATE NOWAIT")
        # A new client sweeps, and passes that row by.
        assert solo.client().try_acquire("other")
    assert wait.lease().valid


@pytest.mark.needs("fair", "direct")
def test_requests_that_were_given_up_do_not_use_up_the_servers_connections(solo):
    client, server = solo.client(ttl=1), solo.server
    block, sessions = {
        "postgres": (
            f"SELECT pg_advisory_xact_lock(1684828003, {zlib.crc32(b'cron')})",
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()",
        ),
        "mysql": (
            "SELECT 1 FROM dlock_counters FOR UPDATE",
            "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE()",
        ),
    }[server.process.scheme]
    with server.process.connect(server.name) as rival, rival.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute(block)
        wait = client.start("cron")
        # It gives up five times a second.
        time.sleep(4)
        assert len(server.run(sessions)) < 12
    assert wait.lease().valid


@pytest.mark.needs("sql-server")
def test_a_client_stopped_at_any_moment_delays_others_by_a_ttl_or_two(solo, soak):
    rival, dice = solo.client(), random.Random(1)
    url = with_options(solo.server.url, ttl="1s")

    def is_busy(name):
        lease = rival.try_acquire(name)
        return lease is None or not lease.release()

    def trial(number):
        victim = spawn(churn(f"{url}&prefix={number}:", 2, seconds=60))
        try:
            # The others may still be connecting.
            if number % 2:
                until(lambda: is_busy(f"{number}:job:0"))
            time.sleep(dice.uniform(0, 0.01 if number % 2 else 0.15))
            victim.send_signal(signal.SIGSTOP)
            stopped = time.monotonic()
            starts.release()
            lease = rival.acquire(f"{number}:job:0")
            lease.release()
            return lease.granted_at - stopped
        finally:
            stop(victim)

    starts, trials, wave = threading.Semaphore(1), [], time.monotonic()
    with ThreadPoolExecutor(30) as pool:
        for number in range(200 if soak else 100):
            assert starts.acquire(timeout=30)
            # A victim can be stopped as it sweeps the row of one from a ttl before, and the two
            # delays would then count as one.
            if "row" in solo.backend.capabilities and time.monotonic() > wave + 0.6:
                for each in trials:
                    each.result()
                wave = time.monotonic()
            trials.append(pool.submit(trial, number))
    delays = [each.result() for each in trials]
    assert max(delays) < 2
    assert sum(delay > 0.8 for delay in delays) > len(delays) / 20, (
        "it was seldom stopped with the lock"
    )


@pytest.mark.needs("sql-server", "direct")
def test_crashes_under_load_never_yield_two_leases_or_a_falling_token(solo):
    product, mode = type(solo.server.process), solo.server.mode
    process = solo.enter_context(product())
    solo.use(database(process, mode))
    clients, turns, done = solo.clients(4, ttl=3), [], threading.Event()
    steady = solo.client(ttl=60).acquire("steady")

    def work(client):
        while not done.is_set():
            with contextlib.suppress(Failure):
                lease = client.start("job").lease(90)
                state = lease.state()
                turns.append((lease.granted_at, state["started"] * state["valid"], lease.token))
                lease.release()

    def progress():
        before = len(turns)
        until(lambda: len(turns) > before + 50, 60, "progress")

    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work, client) for client in clients * 2]
        try:
            for _ in range(3):
                progress()
                process.kill()
                process.start()
            progress()
        finally:
            done.set()
        for worker in workers:
            worker.result()

    assert len({token for *_, token in turns}) == len(turns)
    for (_, valid_until, earlier), (granted, _, later) in pairwise(sorted(turns)):
        assert earlier < later
        assert valid_until < granted or mode == "row"
    assert (solo.client().try_acquire("steady") is None) == (mode == "table")
    assert mode == "row" or steady.valid


@pytest.mark.needs("sql-server", "fair")
def test_the_two_modes_refuse_to_share_tables(solo):
    solo.client()
    with pytest.raises(Failure, match=r"^InvalidArgument.*mode=table.*mode=row"):
        solo.client(mode="row")
    client = solo.client(mode="row", table_prefix="rows_")
    lease = client.acquire("job")
    with pytest.raises(Failure, match=r"^InvalidArgument.*mode=row.*mode=table"):
        solo.client(table_prefix="rows_")
    with pytest.raises(Failure, match=r"^Unsupported.*read locks"):
        client.acquire("book", shared=True)
    lease.release()


@pytest.mark.needs("row")
@pytest.mark.hog
def test_a_killed_holders_row_passes_on_within_100_ms(solo):
    rival, delays = solo.client(), []
    for _ in range(5):
        holder = solo.client(ttl=60)
        holder.acquire("job")
        wait = solo.queue(rival, "job")
        time.sleep(0.3)
        killed = time.monotonic()
        holder.driver.kill()
        delays.append(wait.lease().granted_at - killed)
        wait.lease().release()
    assert statistics.median(delays) < 0.1


@pytest.mark.needs("row")
def test_a_connection_that_the_server_kills_is_a_lost_lease(solo):
    client, server = solo.client(ttl=2), solo.server
    lease = client.acquire("job")
    if server.process.scheme == "postgres":
        server.run(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    else:
        others = "db = DATABASE() AND id <> CONNECTION_ID()"
        for (id,) in server.run(f"SELECT id FROM information_schema.processlist WHERE {others}"):
            server.run(f"KILL {id}")
    killed = time.monotonic()
    assert lease.lost_at() - killed < 1
    assert client.acquire("job").token > lease.token


@pytest.mark.needs("row")
def test_the_pool_is_bounded_and_says_so(solo):
    client = solo.client(ttl=2, pool_size=2)
    first, _ = client.acquire("a"), client.acquire("b")
    with pytest.raises(Failure, match=r"^Unavailable.*pool_size"):
        client.try_acquire("c")
    times_out("pool_size", client.acquire, "c", timeout=0.1)
    wait = solo.queue(client, "c")
    first.release()
    assert wait.lease(SOON)


@pytest.mark.needs("row")
@pytest.mark.parametrize("how", ["closed", "silent"])
def test_a_lost_reply_strands_a_row_for_no_more_than_a_ttl(solo, how):
    client = solo.client(ttl=1)
    solo.server.run("INSERT INTO dlock_names VALUES ('job', '2100-01-01')")
    client.link.lose_next_reply(how)
    assert client.acquire("job", timeout=2).valid
    assert client.link.reply_lost
