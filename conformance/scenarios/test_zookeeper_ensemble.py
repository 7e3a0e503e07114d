"""Three ZooKeeper servers, and what fails among them."""

import contextlib
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.driver import Client, Failure
from harness.processes import until
from harness.proxy import Proxy
from harness.zookeeper_server import Ensemble

pytestmark = [pytest.mark.needs("zookeeper", "rust"), pytest.mark.heavy]


def ensemble(world, **settings):
    return world.enter_context(Ensemble("3.10" if world.backend.is_variant else "3.8", **settings))


def connect(world, driver, servers, ttl):
    """A client with a proxy of its own before each server."""
    links = [world.enter_context(contextlib.closing(Proxy(server.port))) for server in servers]
    hosts = ",".join(f"127.0.0.1:{link.port}" for link in links)
    client = Client(driver, f"zk://{hosts}?ttl={ttl}s&connect_timeout=20s")
    client.connecting.reply()
    client.links = links
    return client


def test_failures_under_load_never_yield_two_leases_or_a_falling_token(solo):
    servers = ensemble(solo)
    clients = [connect(solo, solo.driver(), servers.servers, ttl=3) for _ in range(8)]
    # These have 24 s in hand. With a quarter of a core, an election takes up to 8 s.
    steady = [connect(solo, solo.driver(), servers.servers, 60).acquire(name) for name in "abc"]
    turns, done, cut_off = [], threading.Event(), threading.Semaphore(0)

    def work(client):
        while not done.is_set():
            lease = client.start("job").lease(90)
            last_valid, cut = lease.granted_at, cut_off.acquire(blocking=False)
            for link in client.links if cut else ():
                link.drop()
            while (state := lease.state())["valid"]:
                last_valid = state["started"] + (state["remaining"] if cut else 0)
                if not cut and state["at"] > lease.granted_at + 0.01:
                    break
                time.sleep(0.005)
            turns.append((lease.granted_at, last_valid, lease.token, cut))
            for link in client.links:
                link.heal()
            with contextlib.suppress(Failure):
                lease.release()

    def progress():
        before = len(turns)
        until(lambda: len(turns) > before + 16, 60, "progress")

    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work, client) for client in clients]
        try:
            for server in [servers.having("leader"), *servers.servers]:
                progress()
                server.kill()
                progress()
                server.start()
                server.wait()
            for _ in range(2):
                cut_off.release()
                progress()
        finally:
            done.set()
        for worker in workers:
            worker.result()

    for (_, valid_until, earlier, _), (granted, _, later, _) in pairwise(sorted(turns)):
        assert valid_until < granted
        assert earlier < later
    assert sum(cut for *_, cut in turns) == 2
    assert len({token >> 32 for _, _, token, _ in turns}) > 1, "no leader was elected"
    assert all(lease.valid for lease in steady)


def test_a_holder_whose_follower_freezes_is_told_first_at_every_phase(solo):
    # The shortest session that a server allows, two ticks, has the fewest pings to spare.
    servers = ensemble(solo, tickTime=1000, syncLimit=10)
    follower, holders = servers.having("follower"), solo.driver()
    rival = connect(solo, solo.driver(), [servers.having("leader")], ttl=10)
    for trial in range(4):
        clients = []
        for _ in range(8):
            clients.append(connect(solo, holders, [follower], ttl=2))
            time.sleep(0.5 / 8)
        names = [f"job:{trial}:{number}" for number in range(8)]
        leases = [client.acquire(name) for client, name in zip(clients, names, strict=True)]
        waits = [rival.start(name) for name in names]
        time.sleep(1 + trial * 0.5 / 4)
        for write in [c.start(f"{name}:write") for c, name in zip(clients, names, strict=True)]:
            write.reply()
        follower.process.send_signal(signal.SIGSTOP)
        for lease, wait in zip(leases, waits, strict=True):
            assert lease.lost_at() < wait.lease().granted_at
        follower.process.send_signal(signal.SIGCONT)
        for client in clients:
            client.close()


def test_a_read_through_a_lagging_follower_sees_an_acknowledged_write(solo):
    servers = Ensemble("3.10" if solo.backend.is_variant else "3.8", syncLimit=100)
    # The lowest number loses the first election. It reaches the winner through a proxy.
    follower, feeds = servers.servers[0], []
    for peer in ("server.2", "server.3"):
        host, quorum, election = follower.settings[peer].split(":")
        feeds.append(solo.enter_context(contextlib.closing(Proxy(int(quorum)))))
        follower.settings[peer] = f"{host}:{feeds[-1].port}:{election}"
    solo.enter_context(servers)
    writer = connect(solo, solo.driver(), [servers.having("leader")], ttl=120)
    # A reader each, or one's barrier would hold back the other's read.
    readers = [connect(solo, solo.driver(), [follower], ttl=120) for _ in range(2)]
    writer.call("set", "c", value="old")

    for feed in feeds:
        feed.hold("replies")
    version = writer.call("set", "c", value="new")
    lease = writer.start("boss", "campaign", value="new").lease()
    cell, leader = readers[0].start("c", "get"), readers[1].start("boss", "leader")
    time.sleep(0.5)
    [applied] = re.findall(r"Zxid: (\w+)", follower.ask("srvr"))
    assert int(applied, 16) < version, "the follower kept up"
    for feed in feeds:
        feed.heal()
    assert cell.result()["version"] == version
    assert leader.result() == {"value": "new", "token": lease.token}


def test_a_client_refuses_more_than_a_session_can_carry_and_its_death_harms_nothing(solo):
    servers = ensemble(solo)
    client, other = (connect(solo, solo.driver(), servers.servers, ttl) for ttl in (12, 30))
    bystander, leader = other.acquire("bystander"), servers.having("leader")
    names = [f"{number:03}{'é' * 250}" for number in range(1000)]
    held = []
    for name, call in [(name, client.start(name)) for name in names]:
        try:
            held.append((name, call.lease()))
        except Failure as failure:
            assert failure.kind == "Unavailable"  # noqa: PT017
            assert "one session" in str(failure)  # noqa: PT017
    assert 500 * 1024 < len(held) * 1575 < 512 * 1024
    held.pop()[1].release()
    assert client.acquire(names[-1]).valid

    client.driver.kill()
    assert other.acquire(held[0][0]).token >> 32 == bystander.token >> 32
    assert bystander.valid
    assert leader.metric("synced_followers") == 2
    assert leader.metric("ephemerals_count") == 2
