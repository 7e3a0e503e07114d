"""Real Curator and kazoo processes, on the same paths as dlock."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BUILD, ROOT
from harness.driver import Failure
from harness.processes import spawn, stop
from harness.zookeeper_server import QUICK_START, class_path

pytestmark = pytest.mark.needs("zookeeper", "rust")
PATH = "/locks/job"


class Peer:
    def __init__(self, world, library, kind):
        command = [sys.executable, ROOT / "conformance/peers/zookeeper/kazoo_peer.py"]
        if library == "curator":
            classes = f"{class_path('3.9')}:{BUILD / 'zookeeper'}"
            command = ["java", *QUICK_START, "-cp", classes, "Curator"]
        command += [f"127.0.0.1:{world.server.port}", world.server.root + PATH, kind]
        self.process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        world.callback(stop, self.process)

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return {"true\n": True, "false\n": False}[self.process.stdout.readline()]


def options(library):
    return {"compat": "kazoo"} if library == "kazoo" else {}


@pytest.mark.parametrize("kind", ["mutex", "write", "read"])
@pytest.mark.parametrize("library", ["curator", "kazoo"])
def test_each_excludes_the_other(solo, library, kind):
    client, peer = solo.client(**options(library)), Peer(solo, library, kind)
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
        with pytest.raises(Failure, match=r"^Timeout.*held by the znode"):
            client.acquire(PATH, timeout=0.05, **mode)
        wait = solo.queue(client, PATH, **mode)
        peer.ask("release")
        wait.lease(2).release()


@pytest.mark.parametrize(
    ("library", "kind"), [("curator", "mutex"), ("curator", "write"), ("kazoo", "mutex")]
)
def test_no_update_is_lost(solo, library, kind):
    turns = []

    def update(who):
        before = turns[:]
        time.sleep(0.002)
        turns[:] = [*before, who]

    def theirs(peer):
        for _ in range(60):
            assert peer.ask(30_000)
            update(library)
            peer.ask("release")

    def ours(client):
        for _ in range(60):
            lease = client.acquire(PATH)
            update("dlock")
            lease.release()

    clients = solo.clients(2, **options(library))
    gate = clients[0].acquire(PATH)
    peers = [Peer(solo, library, kind) for _ in range(2)]
    assert not any(peer.ask(1) for peer in peers)
    gate.release()
    with ThreadPoolExecutor(4) as pool:
        for work in [
            *(pool.submit(theirs, p) for p in peers),
            *(pool.submit(ours, c) for c in clients),
        ]:
            work.result()
    assert len(turns) == 240
    assert set(turns[100:140]) == {library, "dlock"}
