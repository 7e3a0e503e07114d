"""Real Redisson processes, on the same names as dlock with `compat=redisson`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BUILD
from harness.driver import SOON
from harness.peer import Peer, race
from harness.zookeeper_server import QUICK_START

pytestmark = pytest.mark.needs("redis", "rust")


def redisson(world, name, kind="mutex"):
    classes = f"{(BUILD / 'jvm' / 'peers.path').read_text()}:{BUILD / 'redisson'}"
    url = world.server.bare_address(world.server.port)
    return Peer(world, ["java", *QUICK_START, "-cp", classes, "RedissonPeer", url, name, kind])


@pytest.mark.parametrize(
    ("name", "kind"), [("job", "mutex"), ("{a}:job", "mutex"), ("job", "write")]
)
def test_each_excludes_the_other_and_neither_sleeps_out_a_ttl(solo, name, kind):
    client, peer = solo.client(compat="redisson", ttl=60), redisson(solo, name, kind)
    for mode in ({}, {"shared": True}):
        lease = client.acquire(name, **mode)
        assert not peer.ask(100)
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(peer.ask, 20_000)
            time.sleep(0.5)
            lease.release()
            assert waiting.result(SOON)
        assert client.try_acquire(name, **mode) is None
        wait = solo.queue(client, name, **mode)
        peer.ask("release")
        wait.lease(SOON).release()
    assert solo.server.leftovers() == []


def test_a_release_reaches_a_waiter_that_has_yet_to_sleep(solo):
    # Redisson's 1 wakes the threads that are asleep at that moment. Only its 0 is remembered.
    lease = solo.client(compat="redisson").acquire("job")
    with solo.server.admin.pubsub() as channel:
        channel.subscribe("redisson_rwlock:{job}")
        assert channel.get_message(timeout=10)["type"] == "subscribe"
        lease.release()
        heard = [channel.get_message(timeout=10) for _ in range(2)]
    assert [message and message["data"] for message in heard] == [b"1", b"0"]


def test_no_update_is_lost(solo):
    clients = solo.clients(2, compat="redisson", ttl=60)
    assert len(race("job", clients, [redisson(solo, "job") for _ in range(2)], 100)) == 400


def test_clients_with_and_without_compat_share_one_queue(solo):
    a, b = solo.client(compat="redisson", ttl=1), solo.client(ttl=1)
    lease = b.acquire("job")
    for client, kind in [(a, b"hash"), (a, b"hash"), (b, b"string")]:
        wait = solo.queue(client, "job")
        lease.release()
        lease = wait.lease(SOON)
        time.sleep(1.1)
        assert solo.server.admin.type("job") == kind
    lease.release()
    assert solo.server.leftovers() == []
