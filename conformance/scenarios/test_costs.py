"""What can be counted rather than timed."""

import math
import statistics
import time

import pytest

from harness.processes import until

#: Where a cycle takes more than two. Redlock joins, confirms its token and leaves, on five nodes.
TRIPS = {"scriptless": 3, "redlock": 15, "postgres_row": 6, "mysql_row": 7}


@pytest.mark.needs("network")
def test_the_round_trips_of_a_cycle(solo):
    client = solo.client(ttl=60)

    def cycle():
        before = client.link.round_trips
        client.acquire("job").release()
        return client.link.round_trips - before

    # The median leaves out sweeps, heartbeats and the first use of a name.
    trips = statistics.median(cycle() for _ in range(11))
    assert 2 <= trips <= TRIPS.get(solo.backend.name, 2)


@pytest.mark.needs("redis")
def test_several_free_names_are_had_in_one_script_call(solo):
    client = solo.client(ttl=300)

    def calls():
        before = solo.server.calls("evalsha")
        lease = client.acquire(["a", "b", "c"])
        count = solo.server.calls("evalsha") - before
        lease.release()
        return count

    # The client's thread may happen to look between two names.
    assert statistics.median(calls() for _ in range(11)) == 1


@pytest.mark.needs("postgres", "fair", "direct")
def test_postgres_reads_no_more_rows_for_a_client_that_has_many(solo):
    client, run = solo.client(ttl=8), solo.server.run
    # A lock table is often empty when it is analysed, and then no plan is made again.
    run("ALTER TABLE dlock_claims SET (autovacuum_enabled = off); ANALYZE dlock_claims")
    client.acquire([f"job:{number}" for number in range(1000)])
    began = time.monotonic()
    for _ in range(50):
        client.acquire("other").release()
    time.sleep(2.1)
    client.close()
    rounds = math.ceil((time.monotonic() - began) / 2) + 2

    def read():
        table = "pg_stat_user_tables WHERE relname = 'dlock_claims'"
        ((deleted, fetched),) = run(f"SELECT n_tup_del, idx_tup_fetch FROM {table}")
        return deleted == 1050 and fetched

    # A round writes each row and reads it back.
    assert until(read) < 2000 * (rounds + 1)


def cost_of_a_round(client, count):
    """With forty leases and a ttl of 4 s, so that there is a round each second."""
    leases = [client.acquire(f"job:{number}") for number in range(40)]
    began, before = time.monotonic(), count()
    time.sleep(2.5)
    cost = (count() - before) / math.ceil(time.monotonic() - began)
    assert all(lease.valid for lease in leases)
    return cost


@pytest.mark.needs("lasting", "network")
def test_leases_are_renewed_in_a_few_round_trips(solo):
    client = solo.client(ttl=4)
    trips = cost_of_a_round(client, lambda: client.link.round_trips)
    assert 0 < trips <= 5 * len(client.link.ports)


@pytest.mark.needs("redis")
def test_leases_are_renewed_in_one_script_call(solo):
    calls = cost_of_a_round(solo.client(ttl=4), lambda: solo.server.calls("evalsha"))
    assert 0 < calls <= 2
