"""Exclusion, tokens, re-entry and letting go, on a healthy store."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.driver import SOON, Failure, times_out

ODD_NAMES = [
    *("Job", "job", "Jöb", "Job ", "Jo\u0308b"),
    *("it's", 'say "hi"', "a\nb", "a\r\nb", "a/b", "a\\b", "100%", "%s", "🔒", "\x1b[2J", "*"),
    *("{}", "{a}", "{{a}}", "{a", "a}", "}{", "{}{a}", "x" * 512, "é" * 256, "dlock:job"),
]


def test_a_held_lock_is_busy(world):
    a, b = world.clients(2)
    lease = a.acquire("job")
    assert b.try_acquire("job") is None
    assert a.try_acquire("job") is None
    assert b.try_acquire("other")
    lease.release()
    assert b.try_acquire("job")


def test_contenders_take_turns_with_rising_tokens(world):
    def work(client):
        turns = []
        for _ in range(25):
            lease = client.acquire("job")
            turns.append((lease.granted_at, lease.release()["started"], lease.token))
        return turns

    with ThreadPoolExecutor(6) as pool:
        turns = sorted(turn for turns in pool.map(work, world.clients(2) * 3) for turn in turns)
    for (_, released, earlier), (granted, _, later) in pairwise(turns):
        assert released <= granted
        assert 0 < earlier < later < 2**53


def test_a_timeout_names_the_holder_and_leaves_no_claim(world):
    a, b = world.clients(2)
    lease = a.acquire("job", label="nightly\x1b[2J")
    for timeout in (0, 0.0004, 0.3):
        holder = f"pid {a.driver.process.pid} .*nightly"
        failure = times_out(holder, b.acquire, "job", timeout=timeout)
        assert "\x1b" not in str(failure)
    lease.release()
    assert a.try_acquire("job")


def test_the_shortest_timeout_gets_a_free_lock(solo):
    client = solo.client()
    # Or all three tries could queue behind a new server's first, slow transaction.
    client.acquire("first").release()
    # It waits a quarter of a second for an answer, which a busy server may miss.
    for name in "abc":
        call = client.start(name, timeout=0.0004)
        if "error" not in (reply := call.future.result(30)):
            assert call.lease().valid
            return
        assert "did not answer in time" in reply["message"]
        assert reply["at"] - reply["started"] > 0.25
    pytest.fail("the store never answered in time")


def test_odd_names_are_distinct_locks(world):
    a, b = world.clients(2, ttl=60)
    leases = [a.try_acquire(name) for name in ODD_NAMES]
    assert all(leases)
    assert not any(b.try_acquire(name) for name in ODD_NAMES)
    waits = [b.start(name) for name in ODD_NAMES]
    for lease, wait in zip(leases, waits, strict=True):
        lease.release()
        assert wait.lease(SOON).token > lease.token


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("", {}, "empty"),
        ("é" * 257, {}, "514 bytes"),
        ("a\0b", {}, "NUL"),
        ("job", {"label": "x" * 257}, "label"),
        ("job", {"limit": 0}, "limit"),
        ("job", {"limit": 2, "shared": True}, "not both"),
        ("job", {"max_hold": 0}, "max_hold"),
        ("job", {"timeout": 100 * 365 * 86400}, "timeout"),
    ],
    ids=["empty", "long", "nul", "label", "limit", "two-modes", "max-hold", "century"],
)
def test_bad_arguments_are_refused(solo, name, options, cause):
    with pytest.raises(Failure, match=f"^InvalidArgument.*{cause}"):
        solo.client().acquire(name, **options)


def test_an_unknown_option_is_refused_with_the_nearest(solo):
    with pytest.raises(Failure, match=r'^InvalidArgument.*"prefx".*"prefix"'):
        solo.client(prefx="a")


def test_prefixes_keep_names_apart(world):
    a, b, c = (world.client(prefix=prefix, ttl=60) for prefix in ("one:", "two:", "one:"))
    lease = a.acquire("job")
    assert b.try_acquire("job")
    assert c.try_acquire("job") is None
    wait = c.start("job")
    time.sleep(0.1)
    lease.release()
    assert wait.lease(SOON)


def test_an_owner_re_enters_with_the_same_token(world):
    a, b = world.clients(2)
    outer = a.acquire("job")
    inner = a.acquire("job", owner=outer)
    reader = a.try_acquire("job", owner=outer, shared=True)
    assert outer.token == inner.token == reader.token
    for lease in (outer, outer, reader):
        lease.release()
        assert not lease.valid
        assert inner.valid
        assert b.try_acquire("job") is None
    inner.release()
    assert b.try_acquire("job")
    assert not outer.losses + inner.losses + reader.losses


@pytest.mark.needs("shared")
def test_readers_share_and_cannot_upgrade(world):
    a, b = world.clients(2)
    first, second = a.acquire("job", shared=True), b.acquire("job", shared=True)
    with pytest.raises(Failure, match=r"^InvalidArgument.*upgrade"):
        a.acquire("job", owner=first)
    first.release()
    assert a.try_acquire("job") is None
    second.release()
    assert a.try_acquire("job").token > max(first.token, second.token)
    assert b.try_acquire("job", shared=True) is None


@pytest.mark.needs("permits")
def test_permits_stop_at_the_limit_and_never_re_enter(world):
    a, b = world.clients(2, ttl=60)
    first = a.acquire("pool", limit=3)
    a.acquire("pool", limit=3, owner=first)
    b.acquire("pool", limit=3)
    assert a.try_acquire("pool", limit=3, owner=first) is None
    wait = world.queue(b, "pool", limit=3)
    with pytest.raises(Failure, match=r"^InvalidArgument.*limit 3"):
        b.acquire("pool", limit=4)
    first.release()
    assert wait.lease(SOON)
    assert a.try_acquire("pool", limit=3) is None


def test_a_release_that_does_not_wait_comes_before_the_next_try(solo):
    client = solo.client()
    for _ in range(50):
        client.try_acquire("job").release(wait=False)


def test_max_hold_loses_the_lease(world):
    a, b = world.clients(2)
    lease = a.acquire("job", max_hold=0.4)
    assert lease.state()["remaining"] <= 0.4
    rival = b.acquire("job")
    assert not lease.valid
    assert 0.3 < rival.granted_at - lease.granted_at < 1.4
    assert lease.lost_at() - lease.granted_at < 1.4
    with pytest.raises(Failure, match=r"^LockLost.*max_hold"):
        lease.release()
    lease.release()
    assert rival.valid
    assert len(lease.losses) == 1


def test_close_ends_leases_and_waits(world):
    a, b = world.clients(2)
    lease, theirs = a.acquire("ours"), b.acquire("theirs")
    wait = world.queue(a, "theirs")
    a.close()
    assert not lease.valid
    assert lease.lost_at()
    for call in (wait, a.start("later")):
        with pytest.raises(Failure, match=r"^Closed"):
            call.reply()
    theirs.release()
    assert b.try_acquire("ours")
    assert b.try_acquire("theirs")
    a.close()


def test_a_lease_lasts_through_five_ttls_of_work(world):
    a, b = world.clients(2, ttl=1)
    lease = a.acquire("job")
    while time.monotonic() < lease.granted_at + 5:
        assert b.try_acquire("job") is None
        assert 0 < lease.state()["remaining"] < 1
        time.sleep(0.2)
    lease.release()
    assert not lease.losses


@pytest.mark.needs("native-thread", "processes")
def test_a_blocked_host_keeps_its_lease_and_its_wait(solo):
    a, b = solo.clients(2, ttl=1)
    lease, theirs = a.acquire("job"), b.acquire("other")
    wait = solo.queue(a, "other")
    blocked = a.driver.send("block", seconds=5)
    time.sleep(1)
    theirs.release()
    # Where waiters poll, a try could come first.
    time.sleep(0.5)
    while not blocked.done:
        assert b.try_acquire("job") is None
        assert b.try_acquire("other") is None
        time.sleep(0.2)
    assert blocked.reply()["at"] - blocked.reply()["started"] > 4.9
    assert wait.lease().valid
    lease.release()
