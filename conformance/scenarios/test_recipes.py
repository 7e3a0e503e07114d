"""Run-once, elections, latches and stripes."""

import time
import zlib

import pytest

from harness.clocks import skewed
from harness.driver import SOON, Failure, times_out
from harness.processes import until


def sleep_until(moment):
    time.sleep(max(0, moment - time.monotonic()))


@pytest.mark.needs("cells")
def test_a_job_is_skipped_while_it_runs_and_while_it_cools_down(world):
    a, b = world.clients(2)
    calls = [client.start("job", "once", cooldown=600) for client in (a, b, a, b)]
    [lease] = [lease for call in calls if (lease := call.lease()).token]
    assert b.once("job", 0.001) is None
    lease.release()
    assert a.once("job", 600) is None
    assert b.once("job", 600) is None
    b.call("delete", "job:dlock-once")
    assert b.once("job", 600).token > lease.token


@pytest.mark.needs("cells", "processes")
@pytest.mark.heavy
def test_hosts_with_wrong_clocks_run_a_job_once_in_each_period(world, soak):
    periods, spread, cooldown, period = (20, 2, 3, 6) if soak else (2, 0.2, 1.6, 2.6)
    hosts = [world.client(wrapper=skewed(offset)) for offset in ("-7s", "+0s", "+9s")]
    for number in range(periods):
        start, runs = time.monotonic(), 0
        for turn in range(3):
            sleep_until(start + turn * spread / 2)
            if lease := hosts[(number + turn) % 3].once("job", cooldown):
                runs += 1
                time.sleep(0.01)
                lease.release()
        assert runs == 1
        if number + 1 < periods:
            sleep_until(start + period)


@pytest.mark.needs("cells", "network")
def test_a_crashed_run_counts_and_a_cut_off_host_is_told(world):
    cut_off, killed, other = world.clients(3, ttl=1)
    cut_off.link.cut()
    unanswered = cut_off.start("job", "once", cooldown=600)
    assert killed.once("job", 600)
    killed.driver.kill()
    other.acquire("job").release()
    assert other.once("job", 600) is None
    with pytest.raises(Failure, match=r"^Unavailable"):
        unanswered.reply()
    assert other.once("job", 0.5)


def leads(observer, lease, value):
    leader = {"value": value, "token": lease.token}
    until(lambda: observer.seen[-1:] == [leader], 5, what=f"{leader} to be observed")


@pytest.mark.needs("queues")
def test_candidates_lead_in_turn_and_an_observer_follows(world):
    a, b = world.clients(2, ttl=30)
    observer = a.start("boss", "observe")
    until(lambda: observer.seen == [None], what="the first item")
    first = b.start("boss", "campaign", value="b\né").lease()
    leads(observer, first, "b\né")
    standby = world.queue(a, "boss", op="campaign", value="")
    assert a.call("leader", "boss") == {"value": "b\né", "token": first.token}
    first.release()
    second = standby.lease()
    leads(observer, second, "")
    second.release()
    until(lambda: observer.seen[-1] is None, 5)

    a.acquire("boss", shared=True)
    assert b.call("leader", "boss") is None


@pytest.mark.needs("queues", "network")
def test_an_observer_outlasts_a_killed_leader_and_a_cut_off_one(world):
    cut_off, killed, last = world.clients(3, ttl=2)
    observers = [client.start("boss", "observe") for client in (last, cut_off)]
    killed.start("boss", "campaign", value="killed").lease()
    standby = world.queue(cut_off, "boss", op="campaign", value="cut off")
    heir = world.queue(last, "boss", op="campaign", value="last")
    killed.driver.kill()
    lease = standby.lease()
    leads(observers[0], lease, "cut off")
    cut_off.link.drop()
    final = heir.lease()
    assert lease.lost_at() < final.granted_at
    cut_off.link.heal()
    for observer in observers:
        leads(observer, final, "last")


@pytest.mark.needs("cells")
def test_a_latch_opens_at_its_count_and_can_be_used_again(world):
    a, b = world.clients(2, ttl=60)
    wait = a.start("gate", "latch_wait", count=3)
    assert [client.call("count_down", "gate", count=3, key="k") for client in (a, b)] == [2, 2]
    assert b.call("count_down", "gate", count=3) == 1
    times_out("1 of 3", b.call, "latch_wait", "gate", count=3, timeout=0.1)
    with pytest.raises(Failure, match=r"^InvalidArgument.*counts 3, not 2"):
        b.call("count_down", "gate", count=2)
    assert not wait.done
    assert [b.call("count_down", "gate", count=3) for _ in range(2)] == [0, 0]
    wait.reply(SOON)
    b.call("latch_wait", "gate", count=3, timeout=0)

    a.call("latch_delete", "gate", count=3)
    assert b.call("latch_remaining", "gate", count=5) == 5
    if world.backend.start:
        until(lambda: not world.server.leftovers(), what="an empty store")


@pytest.mark.needs("cells", "network")
def test_a_latch_outlasts_a_killed_participant_and_a_cut_off_waiter(world):
    waiter, killed, other = world.clients(3)
    wait = waiter.start("gate", "latch_wait", count=2)
    killed.call("count_down", "gate", count=2)
    killed.driver.kill()
    waiter.link.cut()
    with pytest.raises(Failure, match=r"^Unavailable"):
        waiter.call("latch_wait", "gate", count=2, timeout=0.1)
    other.call("count_down", "gate", count=2)
    assert not wait.done
    waiter.link.heal()
    wait.reply(5)


@pytest.mark.needs("memory")
def test_a_stripe_is_the_crc_32_of_its_key(solo):
    client = solo.client()
    assert client.call("stripe", "user", key="123456789", stripes=1000) == "user:262"
    for key in ("", "42", "Jöb 🔒"):
        expected = f"user:{zlib.crc32(key.encode()) % 64}"
        assert client.call("stripe", "user", key=key, stripes=64) == expected
    with pytest.raises(Failure, match=r"^InvalidArgument.*stripes"):
        client.call("stripe", "user", key="42", stripes=0)


@pytest.mark.needs("rust")
def test_what_a_store_lacks_is_refused_with_the_reason(solo):
    client = solo.client()
    lease = client.acquire("job")
    for capability, action in {
        "cells": lambda: client.once("other", 1),
        "queues": lambda: client.call("leader", "job"),
        "downgrade": lease.downgrade,
    }.items():
        if capability in solo.backend.capabilities:
            action()
            continue
        with pytest.raises(Failure, match=r"^Unsupported.*(Redlock|scripts=off|row)"):
            action()
    lease.release()
