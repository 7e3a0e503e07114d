"""What is particular to Sentinel, Cluster, Redlock, TLS and `scripts=off`."""

import random
import signal
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.certificates import certificate
from harness.clocks import skewed
from harness.driver import SOON, Client, Failure
from harness.processes import free_port, until
from harness.redis_groups import Cluster, Redlock, Sentinels
from harness.redis_server import RedisServer

pytestmark = pytest.mark.needs("rust")


@pytest.mark.needs("sentinel")
def test_sentinels_are_discovered_and_only_a_majority_counts(solo):
    group = solo.use(Sentinels())
    first, second, _ = group.sentinels
    client = solo.connect(f"{group.address(first.port)}&ttl=2s&connect_timeout=1s")
    lease = client.acquire("job")
    first.kill()
    time.sleep(2.2)
    assert lease.valid
    second.kill()
    assert lease.lost_at()
    with pytest.raises(Failure, match=r"^Unavailable.*no majority of 3 Sentinels"):
        client.try_acquire("other")


@pytest.mark.needs("sentinel")
def test_connect_fails_if_the_sentinels_are_too_slow_for_any_lease(solo):
    link = solo.link()
    link.delay = 0.22
    with pytest.raises(Failure, match=r"^Unavailable.*no majority"):
        solo.client(link=link, ttl=1, connect_timeout=6)


@pytest.mark.needs("sentinel")
def test_sentinels_have_a_login_of_their_own_and_mistakes_are_named(solo):
    group = solo.use(Sentinels())
    with pytest.raises(Failure, match=r'^InvalidArgument.*no service "mian"'):
        solo.connect(group.url.replace("/main", "/mian"))
    with pytest.raises(Failure, match=r"^InvalidArgument.*not a Sentinel"):
        solo.connect(group.address(group.primary.port))
    group.primary.run("ACL", "SETUSER", "app", "on", ">one", "~*", "&*", "+@all")
    for sentinel in group.sentinels:
        sentinel.run("ACL", "SETUSER", "default", ">two")
    with pytest.raises(Failure, match=r"^Denied.*sentinel_password"):
        solo.connect(f"{group.url}&user=app&password=one")
    assert solo.connect(f"{group.url}&user=app&password=one&sentinel_password=two").try_acquire(
        "job"
    )


@pytest.mark.needs("cluster")
@pytest.mark.parametrize("prefix", ["", "{app}:"])
def test_a_plain_address_finds_the_cluster_and_grants_are_pushed_within_a_shard(solo, prefix):
    def broadcasts():
        return [
            b"messages_publish_sent" in node.run("CLUSTER", "INFO") for node in solo.server.nodes
        ]

    a, b = (solo.connect(f"{node.url}&ttl=60s&prefix={prefix}") for node in solo.server.nodes[:2])
    for name in "abcdef":
        lease = a.acquire(name)
        wait = b.start(name)
        time.sleep(0.2)
        calls = sum(node.calls("evalsha") for node in solo.server.nodes)
        time.sleep(0.1)
        lease.release()
        wait.lease(SOON)
        assert sum(node.calls("evalsha") for node in solo.server.nodes) == calls + 1
    assert not any(broadcasts())


@pytest.mark.needs("cluster")
def test_resharding_under_load_loses_no_lock_and_strands_no_waiter(solo):
    group, dice, done = solo.use(Cluster()), random.Random(1), threading.Event()
    names = [f"job:{number}" for number in range(4)]
    clients = solo.clients(3, ttl=60)
    steady = solo.client(ttl=2).acquire("steady")
    held = clients[0].acquire("awaited")
    waiter = solo.queue(clients[1], "awaited")

    def work(client, name):
        turns = []
        while not done.is_set():
            lease = client.start(name).lease(5)
            turns.append((lease.granted_at, lease.release()["started"], lease.token))
        return turns

    with ThreadPoolExecutor(12) as pool:
        workers = {name: [pool.submit(work, client, name) for client in clients] for name in names}
        try:
            slots = [group.slot(name) for name in [*names, "steady", "awaited"]]
            owners = {slot: group.servers[slot // 5462] for slot in slots}
            for slot in slots * 4:
                target = dice.choice([node for node in group.servers if node is not owners[slot]])
                for _ in group.move(slot, owners[slot], target):
                    time.sleep(0.05)
                owners[slot] = target
                time.sleep(0.1)
        finally:
            done.set()
        for name in names:
            turns = sorted(turn for worker in workers[name] for turn in worker.result())
            assert len(turns) > 20
            for (_, released, earlier), (granted, _, later) in pairwise(turns):
                assert released <= granted
                assert earlier < later
    steady.release()
    held.release()
    assert waiter.lease(SOON)


class Skewed(Cluster):
    """The second node's clock is 4 s ahead of the others'."""

    def server(self, *options):
        wrapper = skewed("+4s") if len(self.nodes) == 1 else ()
        return self.enter_context(RedisServer(*options, wrapper=wrapper))

    def address(self, *ports):
        return f"{self.bare_address(*ports)}?holdoff=5s"


@pytest.mark.needs("cluster")
def test_leases_outlast_moves_between_nodes_whose_clocks_differ_and_are_told_first(solo):
    group = solo.use(Skewed())
    holder, other = solo.client(ttl=3), solo.client(ttl=30)
    slot, (behind, ahead) = group.slot("b"), group.servers[:2]
    lone, awaited = holder.acquire("{b}:lone"), holder.acquire("{b}:awaited")
    waiter = solo.queue(other, "{b}:awaited")
    for source, target in (behind, ahead), (ahead, behind):
        list(group.move(slot, source, target))
        assert other.call("inspect", "{b}:lone")[0]["token"] == lone.token
        other.acquire("{b}:sweeps").release()
        time.sleep(3.2)
        assert lone.valid
        assert awaited.valid
    holder.link.drop()
    list(group.move(slot, behind, ahead))
    assert other.acquire("{b}:lone").granted_at > lone.lost_at()
    assert waiter.lease().granted_at > awaited.lost_at()


@pytest.mark.needs("cluster")
def test_a_newcomer_sweeps_away_no_claim_that_has_moved_to_a_clock_that_is_ahead(solo):
    group = solo.use(Skewed())
    holder = solo.client(ttl=3, prefix="{b}")
    holder.acquire("job")
    holder.link.cut()
    list(group.move(group.slot("b"), *group.servers[:2]))
    solo.client(prefix="{b}")
    assert group.servers[1].claims("job", prefix="{b}") == 1


@pytest.mark.needs("cluster")
def test_a_moved_claim_keeps_its_ttl_on_a_node_that_knows_only_a_short_hold_off(solo):
    group = solo.use(Skewed())
    holder = solo.client(ttl=6)
    rival = solo.connect(group.url.replace("holdoff=5s", "holdoff=1s&ttl=3s"))
    lease = holder.acquire("{b}:job")
    holder.link.drop()
    list(group.move(group.slot("b"), *group.servers[:2]))
    assert rival.acquire("{b}:job").granted_at > lease.lost_at()


@pytest.mark.needs("cluster")
def test_a_shard_that_hangs_costs_the_others_nothing(solo):
    group = solo.use(Cluster())
    client = solo.client(ttl=2, connect_timeout=2)
    by_shard = {group.slot(name) // 5462: name for name in "abcdefgh"}
    leases = {shard: client.acquire(name) for shard, name in by_shard.items()}
    group.servers[0].process.send_signal(signal.SIGSTOP)
    with pytest.raises(Failure, match=r"^Unavailable"):
        client.try_acquire(f"{{{by_shard[0]}}}:other")
    assert leases[0].lost_at()
    time.sleep(1)
    leases[1].release()
    leases[2].release()
    group.servers[0].process.send_signal(signal.SIGCONT)
    assert client.acquire(by_shard[0], timeout=5)


@pytest.mark.needs("cluster")
def test_a_node_that_hangs_does_not_keep_the_slots_from_being_read(solo):
    group = solo.use(Cluster())
    client = solo.client(ttl=2, connect_timeout=60)
    slot, (hung, heir, other) = group.slot("b"), group.servers
    assert slot < 5462
    hung.process.send_signal(signal.SIGSTOP)
    closed = {node: free_port() for node in (heir, other)}
    for node, port in closed.items():
        client.link.retarget(node.port, port)
    wait = client.start("b")

    def use_another_shard(seconds):
        """Or the client would give up its whole link."""
        end = time.monotonic() + seconds
        while time.monotonic() < end and not wait.done:
            client.acquire("a").release()
            time.sleep(0.02)

    use_another_shard(1.5)
    for node, port in closed.items():
        client.link.retarget(port, node.port)
        node.run("CLUSTER", "SETSLOT", slot, "NODE", heir.run("CLUSTER", "MYID"))
    use_another_shard(15)
    assert wait.lease(0)


@pytest.mark.needs("redlock")
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_redlock_spares_two_nodes_and_not_three(solo, fault):
    group = solo.use(Redlock())
    early = solo.client(ttl=2, connect_timeout=1)
    lease = early.acquire("job")
    for server in group.servers[:2]:
        server.process.send_signal(fault)
    late, times = solo.client(connect_timeout=1), []
    for client in (early, late) * 20:
        reply = client.start("other").reply()
        times.append(reply["at"] - reply["started"])
        client.driver.send("release", lease=reply["id"], wait=True).reply()
    assert statistics.median(times) < 0.05
    time.sleep(2)
    assert lease.valid
    assert late.try_acquire("job") is None

    group.servers[2].process.send_signal(fault)
    with pytest.raises(Failure, match=r"^Unavailable"):
        late.try_acquire("third")
    assert lease.lost_at()
    until(lambda: not any(server.admin.exists("third") for server in group.servers[3:]), 1)


@pytest.mark.needs("redlock")
def test_a_partial_grant_is_undone_however_long_the_other_nodes_are_waited_for(solo):
    group = solo.use(Redlock())
    # A node has a second to answer, which is longer than a lone server would have.
    client = solo.client(ttl=60, connect_timeout=1.5)
    for _ in range(10):
        client.acquire("job").release()
    for server in group.servers[:3]:
        server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Failure, match=r"^Unavailable"):
        client.try_acquire("job")
    until(lambda: not any(server.admin.exists("job") for server in group.servers[3:]))


@pytest.mark.needs("redlock")
def test_a_waiter_does_not_wait_for_grants_whose_replies_were_all_lost(solo):
    group = solo.use(Redlock())
    client = solo.client(ttl=120, connect_timeout=30)
    until(lambda: client.acquire("job").release() and all(map(client.link.carries, group.ports)))
    client.link.hold("replies")
    wait = client.start("job")
    until(lambda: sum(server.claims("job") for server in group.servers) >= 3)
    client.link.cut()
    # Longer than a node has to answer, which must not count from when the undo was first due.
    time.sleep(1.2)
    client.link.heal()
    assert wait.lease(20).valid


@pytest.mark.needs("redlock")
def test_a_lease_that_expires_early_on_a_node_is_outranked_and_then_lost(solo):
    group = solo.use(Redlock())
    a, b = solo.clients(2, ttl=4)
    # The first node's tokens are an hour ahead, and the last two are busy.
    ahead = "redis.call('HSET', KEYS[1], '', struct.pack('>Bddsdd', 1, ARGV[1], 0, 0, 0, 0))"
    group.servers[0].run("EVAL", ahead, 1, "dlock:records", int((time.time() + 3600) * 1e6))
    for server in group.servers[3:]:
        server.admin.set("job", "foreign")
    lease = a.acquire("job")
    a.driver.pause()
    for server in group.servers[2:]:
        server.admin.delete("job")
        server.admin.hdel("dlock:records", "job")
    assert b.try_acquire("job").token > lease.token > (time.time() + 3000) * 1e6
    a.driver.resume()
    assert lease.lost_at() - lease.granted_at < 2


@pytest.mark.needs("redlock")
def test_a_lease_spreads_to_nodes_that_lacked_it(solo):
    group = solo.use(Redlock())
    for server in group.servers[3:]:
        server.admin.set("job", "foreign", px=200)
    lease = solo.client(ttl=2).acquire("job")
    until(lambda: all(server.claims("job") for server in group.servers))
    for server in group.servers[:2]:
        server.kill()
    time.sleep(2.2)
    lease.release()


@pytest.mark.needs("redlock")
def test_nodes_that_restart_empty_do_not_vote(solo):
    group = solo.use(Redlock())
    url = f"{group.bare_address(*group.ports)}?ttl=3s"
    holder, rival = solo.connect(url), solo.connect(url)
    lease = holder.acquire("job")
    holder.driver.pause()
    for server in group.servers[:3]:
        server.kill()
        server.start()
    with pytest.raises(Failure, match=r"^Unavailable"):
        rival.try_acquire("job")
    later = rival.acquire("job")
    assert later.granted_at > lease.granted_at + 2.7
    assert later.token > lease.token


@pytest.mark.needs("redlock")
def test_two_addresses_of_one_server_and_shared_locks_are_refused(solo):
    first, second, *_ = solo.server.ports
    with pytest.raises(Failure, match=r"^InvalidArgument.*one server"):
        solo.connect(
            f"redlock://127.0.0.1:{first},localhost:{first},127.0.0.1:{second}?holdoff=0"
        ).acquire("job")
    with pytest.raises(Failure, match=r"^Unsupported.*read locks"):
        solo.client().acquire("job", shared=True)


@pytest.mark.needs("tls")
def test_tls_checks_the_server_and_shows_a_certificate(solo, tmp_path):
    server = solo.server
    bare = f"{server.bare_address(server.port)}?holdoff=0"
    url, other = f"{bare}&{server.identity}", certificate(tmp_path, "other")
    trusting = Client(solo.driver(["env", f"SSL_CERT_FILE={server.ca}"]), url)
    trusting.connecting.reply()
    assert solo.connect(f"{url}&ssl_cert_reqs=none").try_acquire("job")
    assert trusting.try_acquire("job") is None
    for cause, bad in {
        "UnknownIssuer": f"{url}&tls_ca={other}",
        "not valid for name": f"{url}&tls_ca={server.ca}".replace("127.0.0.1", "localhost"),
        "CertificateRequired|reset|closed": f"{bare}&tls_ca={server.ca}",
    }.items():
        with pytest.raises(Failure, match=f"^Unavailable.*({cause})"):
            solo.connect(f"{bad}&connect_timeout=2s")


@pytest.mark.needs("scriptless")
def test_scripts_are_never_turned_off_silently(solo):
    with pytest.raises(Failure, match=r"^Denied.*scripts=off"):
        solo.client(scripts="on")
    with pytest.raises(Failure, match=r"^Unsupported.*read locks"):
        solo.client().acquire("job", shared=True)


@pytest.mark.needs("scriptless")
def test_without_scripts_tokens_outlast_the_data_and_redis_py_is_excluded(solo):
    client, admin = solo.client(), solo.server.admin
    first = client.acquire("job")
    assert not admin.lock("job").acquire(blocking=False)
    admin.flushall()
    admin.set("job", "data")
    assert client.try_acquire("job") is None
    with pytest.raises(Failure, match=r"^LockLost"):
        first.release()
    assert admin.get("job") == b"data"
    assert client.acquire("other").token > first.token
