"""Restarts, promotions and eviction, at default options. `--soak` makes 20 trials of each."""

import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import dlock
from harness.driver import Client, Failure
from harness.processes import until
from harness.proxy import Proxy
from harness.redis_groups import Cluster, Redlock, Sentinels, await_replication
from harness.redis_server import RedisServer, ScriptlessServer
from scenarios.test_redis import fill

pytestmark = pytest.mark.needs("redis", "rust")


class Trial(contextlib.ExitStack):
    """A store that `fail` makes lose the lock that is taken after `prepare`."""

    query = ""
    #: Whether a holder that can reach the store keeps its lease.
    reclaims = True

    def __init__(self, driver):
        super().__init__()
        self.driver, self.links = driver, []

    def start(self):
        self.store = self.enter_context(RedisServer())

    def prepare(self, client):
        pass

    def connect(self):
        link = self.enter_context(contextlib.closing(Proxy(*self.store.ports)))
        self.links.append(link)
        client = Client(self.driver, self.store.bare_address(*link.ports) + self.query)
        client.link = link
        return client

    def cut_off(self, holder):
        holder.link.drop()


class EmptyRestart(Trial):
    def fail(self):
        self.store.kill()
        assert self.store.start()


class ScriptlessRestart(EmptyRestart):
    query = "?scripts=off"

    def start(self):
        self.store = self.enter_context(ScriptlessServer())


class OldSnapshot(EmptyRestart):
    def prepare(self, client):
        stale = client.acquire("job")
        self.store.admin.save()
        stale.release()


class Promotion(Trial):
    def prepare(self, client):
        self.replica = self.enter_context(
            RedisServer("--replicaof", "127.0.0.1", str(self.store.port))
        )
        await_replication(self.replica)
        stop_replication(self.replica)

    def fail(self):
        self.store.kill()
        self.replica.admin.replicaof("NO", "ONE")
        for link in self.links:
            link.retarget(self.store.port, self.replica.port)
        self.store = self.replica


class SentinelFailover(Trial):
    def start(self):
        self.store = self.enter_context(Sentinels(fails_over=True))

    def prepare(self, client):
        stop_replication(self.store.replica)

    def cut_off(self, holder):
        """It still reaches the old primary, which goes on taking its renewals."""
        holder.link.retarget(self.store.inner.port, self.store.primary.port)
        holder.link.cut()
        holder.link.heal()
        until(lambda: holder.link.carries(self.store.primary.port))
        holder.link.drop(sparing=self.store.primary.port)

    def fail(self):
        self.store.inner.drop()

        def names_the_replica(sentinel):
            _, port = sentinel.run("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
            return int(port) == self.store.replica.port

        until(lambda: sum(map(names_the_replica, self.store.sentinels)) >= 2, 60, "failover")


class ShardFailover(Trial):
    def start(self):
        self.store = self.enter_context(Cluster(replicas=True))
        self.shard = self.store.slot("job") // 5462

    def prepare(self, client):
        stop_replication(self.store.replicas[self.shard])

    def fail(self):
        self.store.servers[self.shard].kill()
        replica = self.store.replicas[self.shard]
        until(lambda: replica.info("replication")["role"] == "master", 30, "failover")


class Eviction(Trial):
    reclaims = False

    def fail(self):
        holder = self.store.admin.get("job").rstrip(b"+")
        self.store.admin.config_set("maxmemory-policy", "volatile-lru")
        fill(self.store, 300_000)
        self.store.admin.config_set("maxmemory", 0)
        # The waiter may have the key by now.
        assert not (self.store.admin.get("job") or b"").startswith(holder)


def stop_replication(replica):
    replica.admin.config_set("masterauth", "wrong")
    replica.admin.config_set("masteruser", "nobody")
    replica.run("CLIENT", "KILL", "TYPE", "master")


def run_trial(trial, is_cut_off):
    with trial:
        trial.start()
        holder, old = trial.connect(), trial.connect()
        for client in (holder, old):
            client.connecting.reply()
        trial.prepare(old)
        lease = holder.acquire("job")
        waits = [old.start("job")]
        if is_cut_off:
            trial.cut_off(holder)
        trial.fail()
        # An election that needs several rounds can use up a lease.
        keeps = trial.reclaims and not is_cut_off and lease.state()["remaining"] > 3
        failed, new = time.monotonic(), trial.connect()
        # A newcomer's own connect would wait out a young server's hold-off.
        while not new.connecting.done or lease.valid:
            if not is_cut_off and time.monotonic() > failed + 12:
                break
            with contextlib.suppress(Failure):
                rival = old.try_acquire("job")
                assert rival is None or not lease.valid
                if rival:
                    rival.release()
            assert not (waits[0].done and lease.valid)
            time.sleep(0.1)
        new.connecting.reply()
        waits.append(new.start("job"))

        if keeps or lease.valid:
            time.sleep(0.2)
            assert not any(wait.done for wait in waits)
            ended = lease.release()["started"]
        else:
            lost = lease.lost_at()
            # An evicted holder in reach lets go once `valid` is false, perhaps before its callback.
            ended = lost if is_cut_off or trial.reclaims else lease.granted_at
        token = lease.token
        while waits:
            wait = until(lambda: next((each for each in waits if each.done), None), 30, "a grant")
            waits.remove(wait)
            assert ended < wait.lease().granted_at
            assert token < wait.lease().token
            token, ended = wait.lease().token, time.monotonic()
            # It may have been granted while the server was still evicting.
            with contextlib.nullcontext() if trial.reclaims else contextlib.suppress(Failure):
                wait.lease().release()
        return keeps


KINDS = [
    EmptyRestart,
    ScriptlessRestart,
    OldSnapshot,
    Promotion,
    SentinelFailover,
    ShardFailover,
    Eviction,
]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("kind", KINDS)
def test_no_second_holder_and_a_holder_in_reach_keeps_its_lease(solo, soak, kind):
    driver = solo.driver()
    with ThreadPoolExecutor(2) as pool:
        trials = range(20 if soak else 2)
        trials = [pool.submit(run_trial, kind(driver), number % 2 == 1) for number in trials]
        kept = sum(trial.result() for trial in trials)
    assert kept > 0 or not (soak and kind.reclaims), (
        "no failover was quick enough to show a reclaim"
    )


def connect(world, query):
    return world.connect(f"{world.server.bare_address(world.server.port)}?{query}")


def test_connect_waits_out_a_young_server_and_then_a_restart_is_unavailable_not_busy(solo):
    client = connect(solo, "ttl=3s&connect_timeout=1s")
    assert solo.server.info("server")["uptime_in_seconds"] >= 2
    readers = [client.acquire("book", shared=True, label="kept") for _ in range(2)]
    solo.server.kill()
    solo.server.start()
    for name, options in [
        ("free", {"timeout": 0}),
        ("book", {"timeout": 0}),
        ("free", {"timeout": 0.3}),
    ]:
        with pytest.raises(Failure, match=r"^Unavailable.*restart or failover.*holdoff=0"):
            client.acquire(name, **options)
    readers[0].release()
    client.acquire("free", timeout=5)
    with pytest.raises(Failure, match=r"^Timeout.*kept"):
        client.acquire("book", timeout=0)
    readers[1].release()


@pytest.mark.parametrize("store", ["scriptless", "redlock"])
def test_a_wait_that_times_out_in_a_hold_off_is_unavailable_without_queues_too(solo, store):
    server = solo.use(Redlock() if store == "redlock" else ScriptlessServer())
    url = server.bare_address(*server.ports) + "?scripts=off" * (store == "scriptless")
    # Its connect lasts as long as the hold-off, so this is a client that connects at first use.
    with pytest.raises(dlock.Unavailable, match="restart or failover"):
        dlock.Client(url).acquire("job", timeout=1)


def test_a_first_replica_starts_no_hold_off(solo):
    client = connect(solo, "ttl=1s")
    before = solo.server.info("replication")["master_replid"]
    await_replication(
        solo.enter_context(RedisServer("--replicaof", "127.0.0.1", str(solo.server.port)))
    )
    assert solo.server.info("replication")["master_replid"] != before
    assert client.try_acquire("a")
    assert connect(solo, "ttl=1s").try_acquire("b")


def test_a_connection_that_outlives_a_demotion_and_a_promotion_is_held_off(solo):
    client, other = connect(solo, "ttl=2s"), solo.enter_context(RedisServer())
    solo.server.admin.replicaof("127.0.0.1", other.port)
    await_replication(solo.server)
    time.sleep(2)
    solo.server.admin.replicaof("NO", "ONE")
    with pytest.raises(Failure, match=r"^Unavailable.*restart or failover"):
        client.try_acquire("job")


def test_a_client_that_has_not_noticed_a_hold_off_grants_no_waiter(solo):
    unaware, other = connect(solo, "ttl=4s"), solo.enter_context(RedisServer())
    solo.server.admin.replicaof("127.0.0.1", other.port)
    await_replication(solo.server)
    time.sleep(2)
    promoted = time.monotonic()
    solo.server.admin.replicaof("NO", "ONE")
    waiting = solo.queue(connect(solo, "ttl=4s"), "job")
    with contextlib.suppress(Failure):
        unaware.try_acquire("job")
    assert waiting.lease().granted_at > promoted + 4


def test_sentinels_that_name_a_primary_that_was_never_demoted_start_a_hold_off(solo):
    group = solo.use(Sentinels())
    url, spare = group.bare_address(*group.ports) + "?ttl=3s", group.replica
    spare.admin.replicaof("NO", "ONE")
    spare.run("ACL", "SETUSER", "default", "-slaveof", "-replicaof")
    solo.connect(f"{spare.bare_address(spare.port)}?ttl=3s").acquire("other").release()
    holder = solo.client(ttl=3)
    lease = holder.acquire("job")
    holder.link.drop()
    # What a Sentinel that has led a failover tells the others.
    for at, sentinel in enumerate(group.sentinels):
        leader = group.sentinels[at - 1].port
        hello = f"127.0.0.1,{leader},{leader:040},1,main,127.0.0.1,{spare.port},1"
        sentinel.run("PUBLISH", "__sentinel__:hello", hello)
    assert solo.connect(url).acquire("job").granted_at > lease.lost_at()


def test_a_primary_that_was_replaced_while_frozen_grants_nothing_on_waking(solo):
    cluster = solo.use(Cluster(replicas=True))
    idle, shard = solo.connect(cluster.url), cluster.slot("job") // 5462
    idle.acquire("job").release()
    cluster.servers[shard].process.send_signal(signal.SIGSTOP)
    until(lambda: cluster.replicas[shard].info("replication")["role"] == "master", 30, "failover")
    others = [node.port for node in cluster.nodes if node is not cluster.servers[shard]]
    lease = solo.connect(cluster.bare_address(*others) + "?ttl=3s").acquire("job")
    attempt = idle.start("job", "try")
    time.sleep(0.2)
    cluster.servers[shard].process.send_signal(signal.SIGCONT)
    with contextlib.suppress(Failure):
        assert attempt.reply()["token"] is None
    lease.release()


@pytest.mark.parametrize("snapshot", [False, True])
def test_where_info_is_denied_an_earlier_client_still_holds_off(solo, snapshot):
    server = solo.use(RedisServer(file="user app on nopass ~* &* +@all -info\n"))
    holder, rival = (connect(solo, "ttl=3s&user=app") for _ in range(2))
    if snapshot:
        server.admin.save()
    lease = holder.acquire("job")
    rival.acquire("other").release()
    server.kill()
    server.start()
    with pytest.raises(Failure, match=r"^Unavailable.*restart or failover"):
        rival.try_acquire("job")
    time.sleep(3.5)
    assert rival.try_acquire("job") is None
    lease.release()


def test_a_server_that_evicts_any_key_is_refused(solo):
    solo.server.admin.config_set("maxmemory-policy", "allkeys-lru")
    assert solo.client().try_acquire("no limit")
    solo.server.admin.config_set("maxmemory", "1gb")
    with pytest.raises(Failure, match=r"^Unsupported.*allkeys-lru.*allow_eviction"):
        solo.client()
    assert solo.client(allow_eviction="true").try_acquire("job")
    solo.server.admin.config_set("maxmemory-policy", "volatile-lru")
    with pytest.raises(Failure, match=r"^Unsupported.*volatile-lru"):
        solo.client(scripts="off")


def test_a_downgrade_that_the_server_has_lost_is_reclaimed(solo):
    server = solo.server
    server.query = ""
    writer, reader = solo.clients(2, ttl=6)
    lease = writer.acquire("job")
    server.admin.save()
    lease.downgrade()
    reading = reader.acquire("job", shared=True)
    reader.link.cut()
    server.kill()
    server.start()
    # The reader comes back only after the writer has reclaimed its lease.
    until(lambda: server.calls("pexpire"))
    writer.driver.pause()
    reader.link.heal()
    until(lambda: server.claims("job") == 2, 3, "both leases")
    reading.release()
    assert server.claims("job") == 1

    # Its next reclaim must not undo a revocation.
    assert reader.call("revoke", "job", token=lease.token, now=True)
    writer.driver.resume()
    assert lease.lost_at()
