"""Arrival order, and waiters that give up or die."""

import random
import time

import pytest

from harness.driver import SOON, Failure


@pytest.mark.needs("fair")
def test_waiters_are_granted_in_arrival_order(world):
    a, b = world.clients(2, ttl=60)
    lease = a.acquire("job")
    waits = [world.queue(client, "job") for client in (b, a, a, b, b, a)]
    while waits:
        lease.release()
        assert a.try_acquire("job") is None
        lease = waits.pop(0).lease(SOON)
        assert not any(wait.done for wait in waits)


@pytest.mark.needs("fair", "shared")
def test_readers_and_writers_keep_their_order(world):
    a, b = world.clients(2, ttl=60)
    first_writer = a.acquire("job")
    readers = [world.queue(client, "job", shared=True) for client in (b, a)]
    second_writer = world.queue(b, "job")
    late_reader = world.queue(a, "job", shared=True)
    first_writer.release()
    for reader in [wait.lease(SOON) for wait in readers]:
        assert not second_writer.done
        reader.release()
    writer = second_writer.lease(SOON)
    assert not late_reader.done
    writer.release()
    assert late_reader.lease(SOON).token > writer.token


@pytest.mark.needs("fair", "shared")
def test_a_writer_that_gives_up_lets_readers_in(world):
    a, b = world.clients(2, ttl=60)
    a.acquire("job", shared=True)
    writer = world.queue(b, "job", timeout=1.5)
    reader = world.queue(a, "job", shared=True)
    with pytest.raises(Failure, match=r"^Timeout"):
        writer.reply()
    assert reader.lease(SOON)


@pytest.mark.needs("processes")
def test_a_killed_holder_is_replaced_within_its_ttl(world):
    a, b = world.client(ttl=1), world.client(ttl=60)
    lease = a.acquire("job")
    wait = world.queue(b, "job")
    a.driver.kill()
    killed = time.monotonic()
    rival = wait.lease()
    assert rival.granted_at - killed < 1.3
    assert rival.token > lease.token


@pytest.mark.needs("fair", "processes")
def test_fifty_dead_waiters_cost_one_ttl(world):
    holder, live = world.clients(2, ttl=60)
    doomed = world.client(ttl=1)
    lease = holder.acquire("job")
    for _ in range(50):
        world.queue(doomed, "job")
    wait = world.queue(live, "job")
    doomed.driver.kill()
    killed = time.monotonic()
    lease.release()
    assert wait.lease().granted_at - killed < 1.3


@pytest.mark.needs("fair")
def test_a_waiter_keeps_its_place_for_many_ttls(world):
    patient, other = world.client(ttl=1), world.client(ttl=60)
    lease = other.acquire("job")
    first, second = world.queue(patient, "job"), world.queue(other, "job")
    time.sleep(3.5)
    lease.release()
    assert first.lease(SOON).valid
    assert not second.done


@pytest.mark.needs("shared", "processes")
def test_a_dead_reader_with_a_short_ttl_leaves_a_long_lease_alone(world):
    long, short = world.client(ttl=60), world.client(ttl=1)
    lease = long.acquire("job", shared=True)
    short.acquire("job", shared=True)
    short.driver.kill()
    time.sleep(1.5)
    assert long.try_acquire("job") is None
    lease.release()
    assert long.try_acquire("job")


@pytest.mark.heavy
@pytest.mark.needs("cancel")
def test_a_cancel_at_any_step_leaves_the_lease_with_the_caller_or_nobody(solo, soak):
    a, b = solo.clients(2, ttl=60)
    dice, outcomes = random.Random(1), set()
    for turn in range(1000 if soak else 300):
        # A grant that is polled for, or made on a busy machine, takes far longer than most.
        scale = 0.0004 if turn % 10 else 0.02 if "granted" in outcomes else 0.02 + turn / 300
        held = b.acquire("job", timeout=5)
        wait = a.start("job")
        steps = [lambda held=held: held.start_release(), lambda: None, wait.cancel]
        for step in dice.sample(steps, 3):
            step()
            time.sleep(dice.random() * scale)
        try:
            wait.lease().release()
            outcomes.add("granted")
        except Failure as failure:
            outcomes.add(failure.kind)
    assert b.acquire("job", timeout=5)
    assert outcomes == {"granted", "Cancelled"}


@pytest.mark.needs("downgrade", "network", "rust")
def test_a_release_that_leaves_only_a_reader_waits_for_the_store(solo):
    a, b = solo.client(connect_timeout=2), solo.client()
    writers = [a.acquire(name) for name in ("slow", "cut")]
    for name, writer in zip(("slow", "cut"), writers, strict=True):
        a.acquire(name, shared=True, owner=writer)
    a.link.delay = 0.1
    writers[0].release()
    assert b.try_acquire("slow", shared=True)
    a.link.delay = 0
    a.link.cut()
    writers[1].release()
    a.link.heal()
    assert b.acquire("cut", shared=True, timeout=10)
