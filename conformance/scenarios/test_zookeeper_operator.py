"""How ZooKeeper's claims are inspected, listed and revoked."""

import time

import pytest
from kazoo.security import make_acl

from harness.driver import Failure, times_out
from harness.processes import until

pytestmark = pytest.mark.needs("zookeeper", "rust")


def test_another_librarys_claim_is_shown_and_listed_but_not_revoked(solo):
    client, server = solo.client(), solo.server
    theirs = server.admin.ReadLock(f"{server.root}/locks/job")
    theirs.acquire()
    assert client.call("list", "/lo") == ["/locks/job"]
    lease = client.acquire("/locks/job", shared=True)
    solo.queue(client, "/locks/job")
    claims = client.call("inspect", "/locks/job")
    assert [(it["granted"], it["shared"], it["token"]) for it in claims] == [
        (True, True, None),
        (True, True, lease.token),
        (False, False, None),
    ]
    assert theirs.node in claims[0]["foreign"]
    czxid = server.admin.exists(f"{theirs.path}/{theirs.node}").czxid
    assert client.call("revoke", "/locks/job", token=czxid, now=True) is False


def test_pages_give_each_name_once_and_pass_over_what_is_hidden(solo):
    client, server = solo.client(ttl=30), solo.server
    names = [f"job:{n}" for n in range(2200)] + [f"/t/{n % 150}/{n}" for n in range(2100)]
    names += ["/t", "/t/1", "/t/1-", "/t/1/1/x", "/t/", "/dlock/x", "lock-0000000001", "/shut/job"]
    for at in range(0, len(names), 1000):
        solo.client(ttl=30).acquire(names[at : at + 1000])
    client.call("set", "cell", value="")
    server.admin.set_acls(f"{server.root}/shut", [make_acl("world", "anyone", admin=True)])
    names.remove("/shut/job")
    for prefix in ("", "/", "/t/1", "/t/1/", "/dlock/", "job:21", "/shut/"):
        expected = [name for name in names if name.startswith(prefix)]
        assert sorted(client.call("list", prefix)) == sorted(expected)


def test_a_watched_lease_learns_of_its_revocation_at_once_even_after_a_downgrade(solo):
    (holder, operator), server = solo.clients(2, ttl=6), solo.server
    lease = holder.acquire("/locks/job")
    until(lambda: f"{server.root}/" in server.process.ask("wchp"), what="the watch")
    lease.downgrade()
    assert operator.call("revoke", "/locks/job", token=lease.token)
    revoked = time.monotonic()
    assert lease.lost_at() - revoked < 0.5
    until(lambda: not server.leftovers(), what="an empty store")


def test_a_revocation_outlasts_a_downgrade_and_is_found_on_a_new_connection(solo):
    holder, operator = solo.clients(2, ttl=120)
    lease = holder.acquire("job", label="mine")
    assert operator.call("revoke", "job", token=lease.token)
    lease.downgrade()
    [claim] = operator.call("inspect", "job")
    assert (claim["revoked"], claim["shared"], claim["label"]) == (True, True, "mine")
    times_out('label "mine"', operator.acquire, "job", timeout=0.05)
    holder.link.cut()
    holder.link.heal()
    until(lambda: not lease.valid, 5)


def test_revoking_now_takes_every_node_of_a_lease_and_none_of_a_waiter(solo):
    (holder, operator), server = solo.clients(2, ttl=120, compat="kazoo"), solo.server
    lease, folder = holder.acquire("/job"), server.folder("/job")
    lease.downgrade()
    wait = solo.queue(holder, "/job")
    waiter = max(server.admin.exists(f"{folder}/{it}").czxid for it in server.children(folder))
    assert operator.call("revoke", "/job", token=waiter, now=True) is False
    assert operator.call("revoke", "/job", token=lease.token, now=True)
    assert wait.lease().token == waiter
    assert len(server.children(folder)) == 3


def test_only_the_safe_revocation_needs_permission_to_write(solo):
    client = solo.client(acl="world:anyone:cdr")
    lease = client.acquire("job")
    with pytest.raises(Failure, match=r"^Denied.*a revocation"):
        client.call("revoke", "job", token=lease.token)
    assert client.call("revoke", "job", token=lease.token, now=True)
