"""Real Curator and kazoo processes, on the same paths as dlock."""

import sys

import pytest

from harness import BUILD, ROOT
from harness.driver import SOON, times_out
from harness.peer import Peer, race
from harness.zookeeper_server import QUICK_START, class_path

pytestmark = [pytest.mark.needs("zookeeper", "rust"), pytest.mark.heavy]
PATH = "/locks/job"


def start(world, library, kind):
    command = [sys.executable, ROOT / "conformance/peers/zookeeper/kazoo_peer.py"]
    if library == "curator":
        classes = f"{class_path('3.10')}:{BUILD / 'zookeeper'}"
        command = ["java", *QUICK_START, "-cp", classes, "Curator"]
    return Peer(world, [*command, f"127.0.0.1:{world.server.port}", world.server.root + PATH, kind])


def options(library):
    return {"compat": "kazoo"} if library == "kazoo" else {}


@pytest.mark.parametrize("kind", ["mutex", "write", "read"])
@pytest.mark.parametrize("library", ["curator", "kazoo"])
def test_each_excludes_the_other(solo, library, kind):
    client, peer = solo.client(ttl=60, **options(library)), start(solo, library, kind)
    for mode in ({}, {"shared": True}, {"limit": 2}):
        shares = kind == "read" and "shared" in mode
        # kazoo's plain Lock overlooks readers, kazoo's own too.
        overlooks = (library, kind) == ("kazoo", "mutex") and "shared" in mode
        lease = client.acquire(PATH, **mode)
        assert peer.ask(200) == (shares or overlooks)
        lease.release()
        assert shares or overlooks or peer.ask(5000)
        if shares:
            client.acquire(PATH, timeout=0, **mode).release()
            peer.ask("release")
            continue
        times_out("held by the znode", client.acquire, PATH, timeout=0.05, **mode)
        wait = solo.queue(client, PATH, **mode)
        peer.ask("release")
        wait.lease(SOON).release()


@pytest.mark.parametrize("kind", ["mutex", "write", "read"])
@pytest.mark.parametrize("library", ["curator", "kazoo"])
def test_a_downgraded_lease_is_a_writer_to_them_until_it_goes(solo, library, kind):
    client, peer = solo.client(**options(library)), start(solo, library, kind)
    lease = client.acquire(PATH)
    lease.downgrade()
    assert not peer.ask(200)
    lease.release()
    assert peer.ask(5000)


@pytest.mark.parametrize(
    ("library", "kind"), [("curator", "mutex"), ("curator", "write"), ("kazoo", "mutex")]
)
def test_no_update_is_lost(solo, library, kind):
    clients, peers = solo.clients(2, **options(library)), [start(solo, library, kind) for _ in "ab"]
    order = race(PATH, clients, peers, 60)
    assert len(order) == 240
    assert set(order[100:140]) == {"peer", "dlock"}
