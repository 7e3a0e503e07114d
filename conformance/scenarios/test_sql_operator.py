"""What is particular to SQL in inspecting, listing and revoking."""

import time

import pytest

from harness.driver import SOON, Failure
from harness.processes import until

pytestmark = pytest.mark.needs("sql", "rust")


@pytest.mark.needs("queues")
def test_a_holder_is_told_first_wherever_a_revocation_falls_between_renewals(solo):
    holder, operator = solo.client(ttl=1), solo.client()
    for number in range(8):
        lease = holder.acquire("job")
        wait = solo.queue(operator, "job")
        time.sleep(number * 0.04)
        assert operator.call("revoke", "job", token=lease.token)
        rival = wait.lease(SOON)
        assert not lease.valid
        rival.release()


@pytest.mark.needs("queues")
def test_a_renewal_leaves_a_revoked_rows_expiry_alone(solo):
    lease = solo.client(ttl=3).acquire("job")
    # The row must outlast its holder's leave, to be looked at.
    if "sqlite" in solo.backend.capabilities:
        keep = "BEGIN SELECT RAISE(IGNORE); END"
    elif "mysql" in solo.backend.capabilities:
        keep = "SIGNAL SQLSTATE '45000'"
    else:
        body = "'BEGIN RETURN NULL; END'"
        solo.server.run(f"CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS {body}")
        keep = "EXECUTE FUNCTION keep()"
    solo.server.run(f"CREATE TRIGGER keep BEFORE DELETE ON dlock_claims FOR EACH ROW {keep}")
    assert solo.client().call("revoke", "job", token=lease.token)
    [expiry] = solo.server.run("SELECT expires FROM dlock_claims")
    assert lease.lost_at()
    assert solo.server.run("SELECT expires FROM dlock_claims") == [expiry]


@pytest.mark.needs("queues")
def test_a_waiters_ticket_revokes_nothing_and_one_permit_goes_alone(solo):
    client, operator = solo.clients(2, ttl=60)
    first, second = (client.acquire("job", limit=2) for _ in range(2))
    wait = solo.queue(client, "job", limit=2)
    [(ticket,)] = solo.server.run("SELECT max(ticket) FROM dlock_claims")
    assert not operator.call("revoke", "job", token=ticket, now=True)
    assert operator.call("revoke", "job", token=second.token, now=True)
    assert solo.server.claims("job") == 2
    assert wait.lease(SOON).token == ticket
    assert [claim["token"] for claim in operator.call("inspect", "job")] == [first.token, ticket]


@pytest.mark.needs("queues")
def test_inspect_reads_a_long_queue_to_its_end(solo):
    client = solo.client(ttl=60)
    client.acquire("job")
    for _ in range(100):
        client.start("job", shared=True)
    until(lambda: solo.server.claims("job") == 101)
    claims = solo.client().call("inspect", "job")
    assert [claim["granted"] for claim in claims] == [True] + [False] * 100


@pytest.mark.needs("queues")
def test_list_and_inspect_pass_over_whole_pages_of_dead_claims(solo):
    dead, client = solo.client(ttl=2), solo.client()
    client.acquire("job:live")
    dead.acquire([f"job:{number}" for number in range(600)])
    dead.driver.kill()
    time.sleep(2.2)
    assert client.call("list", "job:") == ["job:live"]
    assert client.call("inspect", "job:0") == []


@pytest.mark.parametrize("table", ["claims", "cells", "buckets"])
def test_a_dropped_table_is_named(solo, table):
    client = solo.client(table_prefix="app_")
    if "mysql" in solo.backend.capabilities:
        # A second attempt to connect may still be making the tables.
        running = "information_schema.processlist WHERE db = DATABASE() AND command = 'Query'"
        until(lambda: len(solo.server.run(f"SELECT 1 FROM {running}")) == 1)
    solo.server.run(f"DROP TABLE app_{table}")
    with pytest.raises(Failure, match=f"^InvalidArgument.*app_{table}"):
        solo.client(table_prefix="app_")
    use = {"claims": lambda: client.try_acquire("job")}.get(table, lambda: client.call("get", "c"))
    with pytest.raises(Failure, match=f"app_{table}"):
        use()


@pytest.mark.needs("postgres")
def test_a_dropped_meta_table_is_named(solo):
    solo.client()
    solo.server.run("DROP TABLE dlock_meta")
    with pytest.raises(Failure, match=r"^InvalidArgument.*dlock_meta is missing"):
        solo.client()
