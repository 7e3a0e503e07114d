"""Lost, late and cut traffic."""

import time

import pytest

from harness.driver import SOON, Failure
from harness.processes import until

pytestmark = pytest.mark.needs("network")
LASTING = pytest.mark.needs("lasting")


@pytest.mark.parametrize("fault", ["drop", pytest.param("cut", marks=LASTING)])
def test_a_cut_off_holder_is_told_before_a_rival_is_granted(world, fault):
    a, b = world.clients(2, ttl=2)
    lease = a.acquire("job")
    wait = world.queue(b, "job")
    getattr(a.link, fault)()
    rival = wait.lease()
    assert not lease.valid
    assert lease.lost_at() < rival.granted_at
    assert rival.token > lease.token

    a.link.heal()
    assert a.acquire("other").valid
    assert not lease.valid
    for action in (lease.check, lease.release):
        with pytest.raises(Failure, match=r"^LockLost"):
            action()
    rival.release()


def test_the_deadline_runs_from_the_sending_of_a_renewal(solo):
    client = solo.client(ttl=4)
    client.link.delay = 0.1
    lease = client.acquire("job")
    while time.monotonic() < lease.granted_at + 2:
        assert 0 < lease.state()["remaining"] < 4 * 0.9 - 0.2
        time.sleep(0.02)


@pytest.mark.parametrize("fault", ["drop", "cut"])
@LASTING
def test_a_short_outage_costs_nothing(solo, fault):
    a, b = solo.clients(2, ttl=5)
    lease = a.acquire("job")
    wait = solo.queue(b, "job")
    getattr(a.link, fault)()
    time.sleep(1.4)
    a.link.heal()
    time.sleep(3.8)
    assert not wait.done
    lease.release()


@pytest.mark.needs("redis")
def test_a_short_outage_costs_nothing_on_a_slow_link(solo):
    link = solo.link()
    link.delay = 0.1
    lease = solo.client(ttl=5, link=link).acquire("job")
    link.drop()
    time.sleep(2.4)
    link.heal()
    time.sleep(2.6)
    lease.release()


@pytest.mark.needs("rust")
@LASTING
def test_a_slow_link_is_opened_again(solo):
    link = solo.link()
    link.delay = 0.1
    client = solo.client(link=link)
    lease = client.acquire("job")
    link.cut()
    link.heal()
    assert client.acquire("other", timeout=8)
    lease.release()


@pytest.mark.needs("rust")
def test_connect_has_its_whole_timeout_on_a_link_that_seems_silent(solo):
    link = solo.link()
    # Logging in and asking take longer than the fifth of a ttl after which a link is given up.
    link.delay = 0.25
    client = solo.client(link=link, ttl=4, connect_timeout=30)
    # Row mode opens more connections for a lease, which would outlast this ttl.
    assert client.connecting.done if "_row" in solo.backend.name else client.try_acquire("job")


@pytest.mark.parametrize("how", ["closed", "silent"])
@LASTING
def test_a_failed_renewal_is_retried(solo, how):
    client = solo.client(ttl=2)
    lease = client.acquire("job")
    client.link.lose_next_reply(how)
    until(lambda: client.link.reply_lost)
    later = client.acquire("later")
    time.sleep(2.2)
    lease.release()
    later.release()


@LASTING
def test_a_renewal_that_arrives_late_creates_nothing(solo):
    a, b = solo.clients(2, ttl=1)
    lease = a.acquire("job")
    if solo.backend.name == "redlock":
        # Or what is held back could be the acquire itself, on its way to the slowest node.
        until(lambda: all(node.claims("job") for node in solo.server.servers))
    a.link.hold("requests")
    b.acquire("job").release()
    a.driver.pause()
    # A slow Redlock node may not have the release yet, or may keep a's lapsed claim until used.
    for _ in range(10):
        if not solo.server.leftovers():
            break
        b.acquire("job").release()
        time.sleep(0.3)
    a.link.heal()
    time.sleep(0.2)
    assert solo.server.leftovers() == []
    a.driver.resume()
    assert not lease.valid
    assert b.try_acquire("job")


@LASTING
def test_a_grant_that_arrives_after_its_deadline_is_not_a_lease(solo):
    a, b = solo.clients(2, ttl=1)
    a.acquire("first use").release()
    a.link.hold("replies")
    wait = solo.queue(a, "job")
    rival = b.acquire("job")
    a.link.heal()
    time.sleep(0.5)
    assert not wait.done
    rival.release()
    assert wait.lease().token > rival.token


@pytest.mark.parametrize("how", ["closed", "silent"])
@pytest.mark.parametrize("op", ["acquire", "try"])
@LASTING
def test_a_lost_reply_has_one_effect(solo, op, how):
    a, b = solo.clients(2, ttl=5)
    a.link.lose_next_reply(how)
    # Before the claim's deadline, after which a new one would take its place.
    lease = a.start("job", op).lease(4)
    assert a.link.reply_lost
    assert lease.valid
    assert solo.server.claims("job") == 1
    a.link.lose_next_reply(how)
    lease.release()
    assert a.link.reply_lost
    assert b.try_acquire("job")


@LASTING
@pytest.mark.needs("shared", "rust")
@pytest.mark.parametrize("passing", [0, 1, 2])
def test_no_late_request_of_a_try_undoes_its_lease(solo, passing):
    a, b = solo.client(ttl=4), solo.client()
    a.acquire("job").release()
    writer = b.acquire("job")
    assert a.try_acquire("job", shared=True) is None
    a.link.strand_requests(after=passing)
    tried = a.start("job", "try", shared=True)
    time.sleep(0.2)
    writer.release()
    lease = tried.lease()
    a.link.heal()
    time.sleep(0.2)
    assert lease.token is None or b.try_acquire("job") is None


@LASTING
def test_a_release_on_a_cut_link_returns_and_is_retried(world):
    # The first client may have tables to make.
    b, a = world.client(ttl=60), world.client(ttl=60, connect_timeout=1)
    for fault in (a.link.cut, a.link.drop):
        lease = a.acquire("job")
        wait = world.queue(b, "job")
        fault()
        reply = lease.release()
        assert reply["at"] - reply["started"] < 1.2
        assert not wait.done
        a.link.heal()
        wait.lease(SOON).release()


@LASTING
def test_a_release_that_never_arrives_lapses_within_a_ttl(solo):
    a, b = solo.clients(2, ttl=2)
    lease = a.acquire("job")
    a.link.cut()
    released = lease.release()["started"]
    assert b.acquire("job").granted_at - released < 2.9


@pytest.mark.needs("cancel")
def test_a_cancelled_acquire_that_lands_late_is_withdrawn(solo):
    a, b = solo.clients(2, ttl=60)
    a.link.hold("requests")
    wait = a.start("job")
    time.sleep(0.2)
    wait.cancel()
    with pytest.raises(Failure, match=r"^Cancelled"):
        wait.reply()
    a.link.heal()
    a.acquire("barrier").release()
    assert b.acquire("job", timeout=SOON)


def test_a_waiter_whose_connection_dies_silently_is_still_granted(world):
    a, b = world.clients(2, ttl=4)
    lease = b.acquire("job")
    wait = world.queue(a, "job")
    a.link.silence_connections()
    released = lease.release()["at"]
    granted = wait.lease()
    # The next renewal is due in a quarter of the ttl, and is given up after a fifth.
    assert granted.granted_at - released < 2.6
    assert granted.valid


@pytest.mark.parametrize("fault", ["drop", "cut"])
def test_a_wait_rides_out_an_outage_and_a_try_does_not(solo, fault):
    client = solo.client(ttl=1, connect_timeout=1.5)
    getattr(client.link, fault)()
    wait = client.start("job")
    with pytest.raises(Failure, match=r"^Unavailable") as tried:
        client.try_acquire("other")
    assert tried.value.took < 1.7
    with pytest.raises(Failure, match=r"^Unavailable") as waited:
        client.acquire("other", timeout=1.5)
    assert 1.5 <= waited.value.took < 2
    client.link.heal()
    assert wait.lease(2).valid


@pytest.mark.parametrize("fault", ["drop", "cut"])
def test_a_dead_server_is_unavailable_within_connect_timeout(solo, fault):
    link = solo.link()
    ports = "|".join(map(str, link.ports))
    getattr(link, fault)()
    with pytest.raises(Failure, match=f"^Unavailable.*127.0.0.1:({ports})") as failure:
        solo.client(link=link, connect_timeout=2, username="app", password="hunter2")
    assert 1.5 < failure.value.took < 2.2
    assert "hunter2" not in str(failure.value)


def test_connect_waits_for_a_server_that_is_starting(solo):
    link = solo.link()
    link.cut()
    client = solo.start_client(link=link)
    until(lambda: link.accepted > 2)
    link.heal()
    client.connecting.reply()
    assert client.try_acquire("job")


@pytest.mark.needs("network", "rust")
def test_a_first_connection_that_hangs_is_not_hurried(solo):
    link = solo.link()
    link.drop()
    with pytest.raises(Failure, match=r"^Unavailable"):
        solo.client(link=link, connect_timeout=6)
    # With a lease to save, there would have been 24.
    assert link.accepted / len(link.ports) <= 16


@pytest.mark.needs("network", "rust")
def test_attempts_that_hang_do_not_swamp_the_servers(solo):
    client = solo.client(ttl=1)
    client.link.drop()
    wait, counts = client.start("job"), []
    for _ in range(3):
        before = client.link.accepted
        time.sleep(2)
        counts.append((client.link.accepted - before) / len(client.link.ports))
    client.link.heal()
    # Ten attempts a second while a lease could be saved, and then fewer and fewer.
    assert counts[0] <= 25
    assert counts[2] <= 12
    assert wait.lease().valid
