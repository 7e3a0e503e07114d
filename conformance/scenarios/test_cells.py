"""Cells: versions, fences, watches, and writes whose replies are lost."""

import time

import pytest

from harness.driver import Failure
from harness.processes import until

pytestmark = pytest.mark.needs("cells")


def value(client, name="c"):
    return (client.call("get", name) or {}).get("value")


def test_a_write_needs_the_version_that_it_names(world):
    a, b = world.clients(2)
    assert a.call("get", "c") is None
    first = a.call("set", "c", value="one", if_version=0)
    entry = b.call("get", "c")
    assert (entry["value"], entry["version"]) == ("one", first)
    assert abs(entry["written"] - time.time()) < 30
    second = b.call("set", "c", value="", if_version=first)
    assert value(a) == ""
    for stale in (0, first):
        with pytest.raises(Failure, match=rf"^Conflict.*has version {second}"):
            a.call("set", "c", value="late", if_version=stale)
    with pytest.raises(Failure, match=r"^Conflict"):
        a.call("delete", "c", if_version=first)

    for client in (a, b):
        client.call("delete", "c", if_version=second)
    assert value(b) is None
    assert first < second < b.call("set", "c", value="again") < 2**53
    with pytest.raises(Failure, match=r"^Conflict"):
        a.call("set", "c", value="late", if_version=second)


def test_odd_names_and_large_values_are_kept_apart_and_leave_nothing(world):
    a, b = world.clients(2)
    names = ["c", "C", "c ", "/c", "/c/d", "..", "{}{c", "c'\n%", "🔒", "é" * 256]
    values = {name: f"{name}\\'" + "x" * (60_000 * (name == "c")) for name in names}
    values["full"] = "y" * 65_536
    lease = a.acquire("c")
    for call in [a.start(name, "set", value=text) for name, text in values.items()]:
        call.result()
    assert {name: value(b, name) for name in values} == values
    for name, text, cause in [("c", "y" * 65_537, "65536"), ("", "", "empty")]:
        with pytest.raises(Failure, match=rf"^InvalidArgument.*{cause}"):
            a.call("set", name, value=text)
    assert value(world.client(prefix="other:")) is None

    lease.release()
    for name in values:
        b.call("delete", name)
    assert value(a, "full") is None
    if world.backend.start:
        until(lambda: not world.server.leftovers(), what="an empty store")


def test_concurrent_updates_are_all_counted(world):
    clients = world.clients(2)
    calls = [client.start("c", "increment") for _ in range(20) for client in clients]
    assert len({call.result() for call in calls}) == 40
    assert value(clients[0]) == "40"


@pytest.mark.needs("processes")
def test_a_stopped_holder_has_its_late_write_refused(world):
    a, b = world.clients(2, ttl=1)
    stale = a.acquire("job").token
    a.call("set", "c", value="early", token=stale)
    world.pause(a)
    late = a.start("c", "set", value="late", token=stale)
    time.sleep(2)
    fresh = b.acquire("job").token
    for _ in range(2):
        b.call("set", "c", value="fresh", token=fresh)
    a.driver.resume()
    with pytest.raises(Failure, match=rf"^Conflict.*stale token {stale}"):
        late.result()
    assert value(a) == "fresh"

    b.call("set", "c", value="unfenced")
    b.call("delete", "c", token=fresh)
    b.call("delete", "c", if_version=1)
    with pytest.raises(Failure, match=r"^Conflict.*stale token"):
        a.call("set", "c", value="late", token=stale)
    assert value(a) is None


def test_a_watcher_ends_at_the_current_value(world):
    a, b = world.clients(2, ttl=30)
    watch = a.start("c", "watch")
    until(lambda: watch.seen == [None], what="the first item")
    for client in (b, a):
        version = [client.call("set", "c", value=str(number)) for number in range(5)][-1]
        # A watcher that waited for its next round would take a quarter of the ttl.
        until(lambda last=version: (watch.seen[-1] or {}).get("version") == last, 3)
    versions = [entry["version"] for entry in watch.seen[1:]]
    assert versions == sorted(set(versions))

    if "network" in world.backend.capabilities:
        a.link.cut()
    b.call("delete", "c")
    if "network" in world.backend.capabilities:
        a.link.heal()
    until(lambda: watch.seen[-1] is None, 5)
    a.close()
    with pytest.raises(Failure, match=r"^Closed"):
        watch.reply()


@pytest.mark.needs("network", "rust")
@pytest.mark.parametrize("lost", ["request", "reply"])
def test_a_write_that_is_sent_again_has_one_effect(solo, lost):
    a, b = solo.clients(2)
    a.call("count_down", "c", count=9)
    a.link.hold("requests" if lost == "request" else "replies")
    repeated = a.start("c", "count_down", count=9)
    if lost == "reply":
        until(lambda: b.call("latch_remaining", "c", count=9) == 7 or repeated.done, 1.5)
    b.call("count_down", "c", count=9)
    a.link.silence_connections()
    a.link.cut()
    a.link.heal()
    assert repeated.result() == (7 if lost == "reply" else 6)
    assert b.call("latch_remaining", "c", count=9) == 6


@pytest.mark.needs("network", "rust")
def test_a_write_that_is_sent_again_does_not_bring_back_a_deleted_cell(solo):
    a, b = solo.clients(2)
    b.call("set", "other", value="")
    assert value(a) is None
    a.link.hold("replies")
    repeated = a.start("c", "set", value="once")
    until(lambda: value(b) == "once", 1.5)
    b.call("delete", "c")
    a.link.cut()
    a.link.heal()
    with pytest.raises(Failure, match=r"^Unavailable.*whether it landed"):
        repeated.result()
    assert value(b) is None
