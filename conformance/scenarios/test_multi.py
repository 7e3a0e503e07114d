"""Leases on several names, and the shared modes."""

import collections
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.driver import SOON, Failure, times_out
from harness.processes import until


def in_parallel(work, *arguments):
    with ThreadPoolExecutor(len(arguments[0])) as pool:
        return list(pool.map(work, *arguments))


def test_a_caller_gets_all_names_or_none(world):
    a, b = world.clients(2)
    blocker = b.acquire("b", label="the blocker")
    assert a.try_acquire(["c", "b", "a"]) is None
    times_out('within 200ms.*"b".*the blocker', a.acquire, ["c", "b", "a"], timeout=0.2)
    b.acquire(["a", "c"], timeout=2).release()

    wait = a.start(["c", "b", "a", "c"])
    blocker.release()
    lease = wait.lease()
    assert sorted(lease.tokens) == ["a", "b", "c"]
    assert lease.token == lease.tokens["c"]
    assert lease.tokens["b"] > blocker.token
    assert not any(b.try_acquire(name) for name in "abc")
    lease.release()
    assert b.try_acquire(["a", "b", "c"])
    for names, cause in [([], "no lock names"), (list(map(str, range(1001))), "limit is 1000")]:
        with pytest.raises(Failure, match=rf"^InvalidArgument.*{cause}"):
            a.acquire(names)


@pytest.mark.heavy
@pytest.mark.timeout(600)
def test_callers_in_a_ring_neither_deadlock_nor_lose_an_update(world, soak):
    rounds, counts, highest = 1000 if soak else 40, collections.Counter(), collections.Counter()

    def transfer(client, names):
        for _ in range(rounds):
            lease = client.acquire(names)
            before = {name: counts[name] for name in names}
            assert lease.valid
            for name in names:
                assert lease.tokens[name] > highest[name]
                counts[name], highest[name] = before[name] + 1, lease.tokens[name]
            lease.release()

    in_parallel(transfer, world.clients(3), [["a", "b"], ["b", "c"], ["c", "a"]])
    assert counts == dict.fromkeys("abc", 2 * rounds)


def test_losing_one_name_loses_the_lease_and_frees_the_others(world):
    a, b = world.clients(2, ttl=60)
    lease = a.acquire(["a", "b"])
    a.acquire("b", owner=lease, max_hold=0.05)
    assert b.acquire(["a", "b"], timeout=5)
    assert not lease.valid
    assert lease.lost_at()
    with pytest.raises(Failure, match=r'^LockLost.*"b".*max_hold'):
        lease.check()


@pytest.mark.needs("network")
def test_the_names_of_killed_and_cut_off_holders_are_freed(world):
    rival, cut_off, killed = world.clients(3, ttl=2)
    lease = cut_off.acquire(["a", "b"])
    killed.acquire(["c", "d"])
    killed.driver.kill()
    cut_off.link.drop()
    taken = rival.acquire(["d", "c", "b", "a"])
    assert lease.lost_at() < taken.granted_at
    assert taken.tokens["b"] > lease.tokens["b"]


@pytest.mark.needs("downgrade")
@pytest.mark.parametrize("how", ["asked", "implied"])
def test_a_downgrade_lets_readers_in_and_no_writer(world, how):
    a, b = world.clients(2, ttl=60)
    lease = first = a.acquire("job")
    readers = [world.queue(client, "job", shared=True) for client in (b, a)]
    writer, late_reader = world.queue(b, "job"), world.queue(b, "job", shared=True)
    if how == "asked":
        lease.downgrade()
    else:
        lease = a.acquire("job", shared=True, owner=first)
        first.release()
    for reader in [wait.lease(SOON) for wait in readers]:
        reader.release()
    with pytest.raises(Failure, match=r"^InvalidArgument.*cannot upgrade"):
        a.acquire("job", owner=lease)
    time.sleep(0.1)
    assert (lease.valid, lease.token) == (True, first.token)
    assert not writer.done
    lease.release()
    assert writer.lease(SOON).token > lease.token
    assert not late_reader.done


@pytest.mark.needs("permits")
@pytest.mark.heavy
def test_eight_clients_reach_a_limit_of_three_and_never_pass_it(world):
    inside, counts = set(), []

    def work(client):
        for _ in range(10):
            lease = client.acquire("pool", limit=3)
            inside.add(client)
            counts.append(len(inside))
            until(lambda: max(counts) >= 3, what="three holders")
            assert lease.valid
            inside.remove(client)
            lease.release()

    # Eight runtimes that start together can take a small machine's cores for seconds.
    in_parallel(work, world.clients(8, connect_timeout=25))
    assert max(counts) == 3


@pytest.mark.needs("fair", "shared")
@pytest.mark.heavy
def test_a_writer_among_constant_readers_is_served_in_its_turn(world):
    a, b = world.clients(2, ttl=60)
    reading = [a.acquire("job", shared=True) for _ in range(3)]
    writer, later = world.queue(b, "job"), []
    while reading:
        later.append(world.queue(a, "job", shared=True))
        assert not writer.done
        reading.pop().release()
    lease = writer.lease(SOON)
    assert not any(reader.done for reader in later)
    lease.release()
    assert all(reader.lease(SOON).token > lease.token for reader in later)


@pytest.mark.needs("row", "rust")
def test_callers_do_not_fill_a_pool_between_them_and_wait_for_more(solo):
    client, rival = solo.client(pool_size=4), solo.client()
    with pytest.raises(Failure, match=r"^InvalidArgument.*pool_size"):
        client.acquire(list("abcde"))
    blocker = rival.acquire(["c", "z"])
    waits = [solo.queue(client, list(names)) for names in ("abc", "xyz")]
    blocker.release()
    for wait in waits:
        wait.lease(5).release()
