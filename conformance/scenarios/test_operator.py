"""Inspecting, listing and revoking, and a client's figures."""

import socket
import time

import pytest

from harness.driver import Failure
from harness.processes import until


@pytest.mark.needs("queues")
def test_inspect_shows_holders_and_then_waiters(world):
    a, b = world.clients(2, ttl=20)
    assert a.call("inspect", "job") == []
    leases = [b.acquire("job", shared=True, label=label) for label in ("one", "t\x1bwo\n")]
    world.queue(b, "job", label="writer")
    world.queue(b, "job", limit=3)
    claims = a.call("inspect", "job")
    assert [
        (it["granted"], it["shared"], it["limit"], it["token"], it["label"]) for it in claims
    ] == [
        (True, True, None, leases[0].token, "one"),
        (True, True, None, leases[1].token, "t\x1bwo\n"),
        (False, False, None, None, "writer"),
        (False, False, 3, None, None),
    ]
    for claim in claims:
        assert (claim["host"], claim["pid"]) == (socket.gethostname(), b.driver.process.pid)
        assert claim["language"] in world.languages[1].name.replace("asyncio", "python")
        assert (claim["revoked"], claim["foreign"]) == (False, None)
        assert 0 <= claim["age"] < 10
        assert "zookeeper" in world.backend.capabilities or 10 < claim["remaining"] <= 20


@pytest.mark.needs("queues")
def test_list_gives_the_names_in_use_that_start_with_a_prefix(solo):
    client, other = solo.client(), solo.client(prefix="other:")
    names = ["a*[b]\\?%_", "ab", "/a/b", "/a/b/c", "é🔒", *(f"many:{n}" for n in range(700))]
    other.acquire("ab:theirs")
    client.acquire("released").release()
    client.acquire(names)
    assert set(names) <= set(client.call("list", "")) <= {*names, "other:ab:theirs"}
    assert other.call("list", "") == ["ab:theirs"]
    for prefix in ("a*", "a*[b]\\?%_", "a_", "/a/", "é", "none"):
        expected = sorted(name for name in names if name.startswith(prefix))
        assert sorted(set(client.call("list", prefix))) == expected


@pytest.mark.needs("queues")
def test_a_revoked_holder_is_told_before_the_next_is_granted(world):
    holder, operator = world.clients(2, ttl=3)
    lease = holder.acquire("job")
    wait = world.queue(operator, "job")
    assert operator.call("revoke", "job", token=lease.token + 10**6) is False
    assert operator.call("revoke", "other", token=lease.token) is False
    time.sleep(1)
    assert lease.valid

    assert operator.call("revoke", "job", token=lease.token) is True
    rival = wait.lease()
    assert not lease.valid
    assert lease.lost_at()
    assert rival.token > lease.token
    with pytest.raises(Failure, match=r"^LockLost"):
        lease.release()


@pytest.mark.needs("queues", "processes")
@pytest.mark.parametrize("now", [False, True])
def test_a_revoked_holder_that_cannot_be_told_is_waited_out_unless_now(world, now):
    holder, operator = world.client(ttl=4), world.client()
    lease = holder.acquire("job")
    wait = world.queue(operator, "job")
    state = lease.state()
    world.pause(holder)
    assert operator.call("revoke", "job", token=lease.token, now=now)
    assert now or operator.call("inspect", "job")[0]["revoked"]
    assert (wait.lease().granted_at < state["started"] + state["remaining"]) == now
    holder.driver.resume()
    assert lease.lost_at()


@pytest.mark.needs("redis")
def test_a_foreign_holder_is_shown_as_such(solo):
    client = solo.client()
    solo.server.admin.set("job", "theirs", px=30_000)
    solo.queue(client, "job")
    foreign, waiter = client.call("inspect", "job")
    assert "string that dlock did not set" in foreign["foreign"]
    assert (foreign["granted"], foreign["token"], foreign["pid"]) == (True, None, None)
    assert 20 < foreign["remaining"] <= 30
    assert not waiter["granted"]


@pytest.mark.needs("redis")
def test_metrics_count_what_a_client_has_done(solo):
    client = solo.client(ttl=2)
    lease = client.acquire("job")
    assert client.try_acquire("job") is None
    with pytest.raises(Failure, match=r"^Timeout"):
        client.acquire("job", timeout=0.2)
    lease.release()
    lease = client.acquire("job")
    client.link.drop()
    lease.lost_at()
    metrics = until(lambda: (it := client.call("metrics", ""))["losses"] and it)
    wait, hold = metrics.pop("wait"), metrics.pop("hold")
    assert metrics == {"grants": 2, "waits": 1, "timeouts": 1, "losses": 1, "renewal_failures": 1}
    assert (wait["counts"][-1], hold["counts"][-1], hold["counts"][5]) == (2, 2, 0)
    assert wait["sum"] < 1 < hold["sum"]
