"""What is particular to cells in SQL: shared rounds, row locks and clocks."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.driver import Failure
from harness.processes import until

pytestmark = pytest.mark.needs("sql", "rust")
LARGE = "x" * 65_536


def created(call):
    try:
        return call.result()
    except Failure as failure:
        if str(failure).startswith("Conflict"):
            return None
        raise


def race_to_create_and_delete(clients):
    """Whoever creates a cell owns it until it deletes it. 80 names must share buckets."""

    def work(client):
        terms = []
        for _ in range(8):
            calls = [client.start(name, "set", value="", if_version=0) for name in names]
            won = {name: v for name, call in zip(names, calls, strict=True) if (v := created(call))}
            terms += [(name, time.monotonic(), version) for name, version in won.items()]
            reads = {name: client.start(name, "get") for name in won}
            assert {name: call.result()["version"] for name, call in reads.items()} == won
            for call in [client.start(name, "delete", if_version=won[name]) for name in won]:
                call.result()
        return terms

    names = [f"c{number}" for number in range(80)]
    with ThreadPoolExecutor(len(clients)) as pool:
        terms = sorted(term for terms in pool.map(work, clients) for term in terms)
    for (name, _, earlier), (next_name, _, later) in pairwise(terms):
        assert name != next_name or earlier < later
    assert len(terms) >= 8 * len(names) / 2


def test_of_racing_creations_one_lands_and_versions_rise(solo):
    race_to_create_and_delete(solo.clients(3))
    assert solo.server.leftovers() == []


@pytest.mark.needs("pooled")
@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_updates_are_counted_once_at_any_isolation_level(solo, level):
    server = solo.server
    server.run(f"ALTER DATABASE {server.name} SET default_transaction_isolation = '{level}'")
    clients = solo.clients(3)
    calls = [client.start(f"c{n % 4}", "increment") for n in range(40) for client in clients]
    for call in calls:
        call.result()
    assert [clients[0].call("get", f"c{n}")["value"] for n in range(4)] == ["30"] * 4


def test_the_longest_name_is_kept_whole(solo):
    client = solo.client(prefix="p" * 512)
    for end in "ab":
        assert client.call("count_down", "n" * 511 + end, count=3) == 2


def test_claims_go_ahead_of_a_flood_of_large_values(solo):
    client = solo.client(ttl=60, connect_timeout=120)
    names = [f"c{number}" for number in range(600)]
    flood = [client.start(name, "set", value=LARGE) for name in names]
    claim = client.start("job").reply(120)
    assert sum(claim["started"] < call.reply(120)["at"] < claim["at"] for call in flood) < 150
    # Reads cannot be counted so: a driver prints large replies more slowly than they come.
    for call in [client.start(name, "get") for name in names[:100]]:
        assert call.result(120)["value"] == LARGE


def test_a_write_that_the_database_refuses_fails_alone(solo):
    client, server = solo.client(), solo.server
    if solo.backend.name == "sqlite":
        server.run(
            "CREATE TRIGGER small BEFORE INSERT ON dlock_cells WHEN length(new.data) > 999"
            " BEGIN SELECT raise(ABORT, 'small'); END"
        )
    else:
        server.run("ALTER TABLE dlock_cells ADD CONSTRAINT small CHECK (length(data) < 999)")
    calls = [client.start(f"c{n}", "set", value="x" * 999 * (n == 20)) for n in range(40)]
    wait = client.start("job")
    with pytest.raises(Failure, match=r"^Unavailable.*small"):
        calls.pop(20).result()
    assert all(call.result() for call in calls)
    assert wait.lease().valid


@pytest.mark.needs("sql-server")
def test_a_writer_stopped_at_any_moment_holds_up_nobody(solo):
    (victim, rival), dice = solo.clients(2, ttl=60, connect_timeout=30), random.Random(1)
    for _ in range(15):
        calls = [victim.start(f"c{number}", "set", value=LARGE) for number in range(8)]
        time.sleep(dice.uniform(0, 0.02))
        victim.driver.pause()
        solo.server.run("BEGIN")
        solo.server.run("SELECT * FROM dlock_buckets ORDER BY bucket FOR UPDATE")
        solo.server.run("ROLLBACK")
        rival.start("c0", "set", value="").result(5)
        victim.driver.resume()
        for call in calls:
            call.result()


@pytest.mark.needs("sql-server")
def test_a_write_that_waits_for_a_row_costs_no_lease(solo):
    client = solo.client(ttl=2, connect_timeout=10)
    lease = client.acquire("job")
    solo.server.run("BEGIN")
    solo.server.run("SELECT * FROM dlock_buckets FOR UPDATE")
    write = client.start("c", "increment")
    time.sleep(2.5)
    solo.server.run("ROLLBACK")
    write.result()
    assert client.call("get", "c")["value"] == "1"
    lease.release()


@pytest.mark.needs("queues")
def test_a_leader_whose_row_has_expired_is_none(solo):
    dead, observer = solo.clients(2, ttl=1)
    assert observer.call("leader", "boss") is None
    dead.start("boss", "campaign", value="dead").lease()
    dead.driver.kill()
    until(lambda: observer.call("leader", "boss") is None, 3)


@pytest.mark.needs("sqlite")
def test_a_cooldown_runs_on_the_wall_clock_only_across_a_reboot(solo):
    client = solo.client()
    client.once("job", 600).release()
    solo.server.run("UPDATE dlock_cells SET written = written - 700000")
    assert client.once("job", 600) is None
    solo.server.run("UPDATE dlock_cells SET boot = 'earlier'")
    assert client.once("job", 800) is None
    assert client.once("job", 600)
