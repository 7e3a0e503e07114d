"""Frozen processes and wrong clocks."""

import time

import pytest

from harness.clocks import skewed
from harness.driver import Failure

pytestmark = pytest.mark.needs("processes")


def test_a_frozen_holder_wakes_to_a_lost_lease(world):
    a, b = world.clients(2, ttl=1)
    lease = a.acquire("job")
    world.pause(a)
    first_check = a.driver.send("state", lease=lease.id)
    time.sleep(2)
    rival = b.try_acquire("job")
    a.driver.resume()
    assert not first_check.reply()["valid"]
    assert rival.token > lease.token
    assert lease.lost_at()
    with pytest.raises(Failure, match=r"^LockLost"):
        lease.release()
    assert a.try_acquire("job") is None
    rival.release()


def test_a_waiter_whose_claim_expired_queues_again(world):
    a, b = world.clients(2, ttl=1)
    lease = b.acquire("job")
    wait = world.queue(a, "job")
    world.pause(a)
    lease.release()
    again = b.acquire("job")
    a.driver.resume()
    time.sleep(0.5)
    assert not wait.done
    again.release()
    granted = wait.lease()
    assert granted.valid
    assert granted.token > again.token


@pytest.mark.parametrize("offset", ["+10m", "-10m"])
def test_a_wrong_wall_clock_changes_nothing(solo, offset):
    a = solo.client(ttl=1)
    b = solo.client(ttl=1, wrapper=skewed(offset))
    first = a.acquire("job")
    wait = solo.queue(b, "job")
    first.release()
    second = wait.lease()
    time.sleep(1.5)
    assert a.try_acquire("job") is None
    second.release()
    assert first.token < second.token < a.try_acquire("job").token


@pytest.mark.needs("wasm")
def test_a_holder_whose_event_loop_was_blocked_is_told_at_once_and_fenced(world):
    a, b = world.clients(2, ttl=1)
    lease = a.acquire("job")
    blocked = a.driver.send("block", seconds=2, lease=lease.id)
    rival = b.acquire("job")
    assert not blocked.reply()["valid"]
    assert rival.token > lease.token
    if "cells" in world.backend.capabilities:
        b.call("set", "stock", value="rival's", token=rival.token)
        with pytest.raises(Failure, match=r"^Conflict"):
            a.call("set", "stock", value="stale", token=lease.token)
    assert lease.lost_at()
    with pytest.raises(Failure, match=r"^LockLost"):
        lease.release()
