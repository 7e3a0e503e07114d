"""What is particular to cells on Redis."""

import time

import pytest

from harness.driver import Failure
from harness.processes import until
from harness.redis_groups import Cluster
from harness.redis_server import RedisServer

pytestmark = pytest.mark.needs("rust")


@pytest.mark.parametrize(
    "_", [pytest.param(store, marks=pytest.mark.needs(store)) for store in ("redis", "cluster")]
)
def test_a_change_is_pushed_and_a_steady_writer_takes_one_call(solo, _):
    def calls():
        nodes = getattr(solo.server, "nodes", [solo.server])
        return sum(node.calls("evalsha") for node in nodes)

    a, b = solo.clients(2, ttl=120)
    watch = a.start("c", "watch")
    b.call("set", "c", value="first")
    until(lambda: watch.seen and watch.seen[-1])
    time.sleep(0.3)
    before = calls()
    time.sleep(0.3)
    version = b.call("set", "c", value="second")
    until(lambda: watch.seen[-1]["version"] == version, 2)
    # The writer's read, if it was slow to write again; its write; and the watcher's two reads.
    assert calls() - before <= 4

    a.close()
    before = calls()
    for _number in range(50):
        b.call("set", "c", value="again")
    assert calls() - before < 55


@pytest.mark.needs("redis")
def test_versions_keep_rising_after_the_data_is_lost(solo):
    client = solo.client()
    version = client.call("set", "c", value="before")
    solo.server.kill()
    solo.server.start()
    with pytest.raises(Failure, match=r"^Conflict.*no value"):
        solo.client().call("set", "c", value="after", if_version=version)
    assert client.call("get", "c") is None
    assert client.call("set", "c", value="after") > version


@pytest.mark.needs("redis")
@pytest.mark.parametrize("op", ["get", "leader"])
def test_a_demoted_primary_gives_no_stale_answer(solo, op):
    client, old = solo.client(), solo.server
    client.call("set", "c", value="old")
    client.start("c", "campaign", value="old").lease()
    client.link.retarget(old.port, solo.use(RedisServer()).port)
    # It keeps its data, since its new primary never answers.
    old.admin.replicaof("127.0.0.1", old.port)
    assert client.call(op, "c") is None


@pytest.mark.needs("redis")
def test_a_full_server_refuses_writes_but_serves_reads_and_deletes(solo):
    client = solo.client()
    client.call("set", "c", value="kept")
    solo.server.admin.config_set("maxmemory", 1)
    with pytest.raises(Failure, match=r"^Unavailable.*out of memory"):
        client.call("set", "c", value="more")
    assert client.call("get", "c")["value"] == "kept"
    client.call("delete", "c")
    assert client.call("get", "c") is None


@pytest.mark.needs("cluster")
def test_a_cell_and_its_watcher_follow_their_slot(solo):
    group = solo.use(Cluster())
    a, b = solo.clients(2, ttl=4)
    watch, slot, count = a.start("c", "watch"), group.slot("c"), 1
    b.call("increment", "c")
    source, target = group.servers[slot // 5462], group.servers[slot // 5462 - 1]
    for _ in group.move(slot, source, target):
        for client in (a, b):
            client.call("increment", "c")
            count += 1
    b.call("increment", "c")
    until(lambda: (watch.seen[-1] or {}).get("value") == str(count + 1), 3)
