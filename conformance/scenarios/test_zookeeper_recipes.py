"""How ZooKeeper keeps cells, watches and downgrades."""

import time
import zlib

import pytest

from harness.driver import Failure, times_out
from harness.processes import until

pytestmark = pytest.mark.needs("zookeeper", "rust")


def test_a_cell_that_was_made_again_is_not_taken_for_the_old_one(solo):
    (a, b), server = solo.clients(2), solo.server
    old = a.call("set", "a/b", value="old")
    b.call("delete", "a/b")
    new = b.call("set", "a/b", value="new")
    with pytest.raises(Failure, match=rf"^Conflict.*has version {new}"):
        a.call("set", "a/b", value="late", if_version=old)
    bucket = f"{server.root}/dlock/.cells/{zlib.crc32(b'a/b') % 64}"
    assert server.leftovers() == [f"{bucket}/a%2Fb"]
    assert server.admin.exists(f"{bucket}/a%2Fb").mzxid == new
    assert server.admin.exists(bucket).version == 1


def test_cells_and_downgrades_need_permission_to_write(solo):
    client = solo.client(acl="world:anyone:cdr")
    lease = client.acquire("job")
    with pytest.raises(Failure, match=r"^Denied.*a downgrade"):
        lease.downgrade()
    with pytest.raises(Failure, match=r"^Denied.*a cell"):
        client.call("set", "c", value="")
    lease.release()
    until(lambda: not solo.server.leftovers(), what="an empty store")


def test_a_watch_that_nobody_needs_is_removed(solo):
    client, server = solo.client(ttl=2), solo.server
    times_out("", client.call, "latch_wait", "gate", count=1, timeout=0.1)
    assert f"{server.root}/" in server.process.ask("wchp")
    until(lambda: f"{server.root}/" not in server.process.ask("wchp"), 5, "the watch to go")


@pytest.mark.parametrize("name", ["job", "/locks/job"])
def test_a_downgrade_is_found_again_on_a_new_connection_and_leaves_nothing(solo, name):
    (a, b), server = solo.clients(2, ttl=30), solo.server
    lease = a.acquire(name)
    lease.downgrade()
    a.link.cut()
    a.link.heal()
    lease.downgrade()
    b.acquire(name, shared=True, timeout=0).release()
    assert server.claims(name) == 1
    lease.release()
    until(lambda: not server.leftovers(), what="an empty store")


def test_a_reader_notices_a_downgrade_between_its_listing_and_its_watch(solo):
    a, b = solo.clients(2, ttl=60)
    lease = a.acquire("job")
    # Each request reaches the server this long after the reply that prompted it.
    b.link.delay = 0.4
    reader = b.start("job", shared=True)
    until(lambda: solo.server.claims("job") == 2, what="the reader's claim")
    # Its listing comes one round trip after its claim, and its watch two.
    time.sleep(1.2)
    lease.downgrade()
    assert reader.lease(6).valid
