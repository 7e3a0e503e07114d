"""One Redis server as people set it up, and its other users."""

import re
import threading
import time

import pytest
import redis

from harness import ROOT
from harness.driver import SOON, Client, Failure, times_out
from harness.processes import free_port, until
from harness.redis_server import RedisServer
from scenarios.test_leases import ODD_NAMES

pytestmark = pytest.mark.needs("redis")

#: The commands that the manual says are enough.
COMMANDS = re.findall(r" (\+[a-z]+)", (ROOT / "docs" / "redis.md").read_text())


def assert_hands_over(a, b, name="job"):
    lease = a.acquire(name)
    wait = b.start(name)
    time.sleep(0.3)
    assert not wait.done
    released = lease.release()["started"]
    granted = wait.lease()
    assert granted.granted_at - released < 0.5
    granted.release()


def add_user(server, *rules):
    server.admin.execute_command("ACL", "SETUSER", "app", "on", ">hunter2", *COMMANDS, *rules)
    return {"username": "app", "password": "hunter2"}


def fill(server, limit, **expiry):
    """Writes data until the server has been at its memory limit for a while."""
    server.admin.config_set("maxmemory", server.admin.info("memory")["used_memory"] + limit)
    with server.admin.pipeline(transaction=False) as pipeline:
        for number in range(limit // 200):
            pipeline.set(f"data:{number}", "x" * 1000, **expiry)
        pipeline.execute(raise_on_error=False)


@pytest.mark.parametrize("mode", [{}, {"shared": True}, {"limit": 2}], ids=str)
def test_dlock_and_redis_py_exclude_each_other(solo, mode):
    client = solo.client(prefix="app:", ttl=60)
    theirs = solo.server.admin.lock("app:job", timeout=60, sleep=0.001, thread_local=False)
    ours = client.acquire("job", **mode)
    assert client.try_acquire("job") is None
    assert not theirs.acquire(blocking=False)
    threading.Timer(0.2, ours.release).start()
    assert theirs.acquire(blocking_timeout=5)

    assert client.try_acquire("job", **mode) is None
    times_out("another library's lock", client.acquire, "job", timeout=0.1, **mode)
    wait = client.start("job", **mode)
    time.sleep(0.5)
    assert not wait.done
    theirs.release()
    lease = wait.lease(0.5)

    calls = solo.server.calls("evalsha")
    time.sleep(0.3)
    assert solo.server.calls("evalsha") == calls, "still polling"
    lease.release()
    assert solo.server.leftovers() == []


def test_an_applications_data_is_never_changed(solo):
    client, admin = solo.client(), solo.server.admin
    admin.set("string", "data")
    admin.hset("hash", "field", "data")
    for name in ("string", "hash"):
        times_out(f"holds a {name}", client.acquire, name, timeout=0.1)
    with pytest.raises(Failure, match=r"^InvalidArgument.*dlock:records"):
        client.acquire("dlock:records")
    overwritten = client.acquire("job")
    admin.set("job", "data")
    with pytest.raises(Failure, match=r"^LockLost"):
        overwritten.release()
    assert admin.get("string") == admin.hget("hash", "field") == admin.get("job") == b"data"
    assert {admin.ttl(name) for name in ("string", "hash", "job")} == {-1}


def test_an_evicted_lock_key_makes_no_second_holder(world):
    a, b = world.clients(2, ttl=4)
    lease = a.acquire("job")
    a.driver.pause()
    world.server.admin.config_set("maxmemory-policy", "volatile-lru")
    fill(world.server, 300_000)
    assert not world.server.admin.exists("job")
    world.server.admin.config_set("maxmemory", 0)
    assert b.try_acquire("job") is None
    wait = world.queue(b, "job")
    a.driver.resume()
    assert wait.lease().token > lease.token
    assert not lease.valid


def test_a_full_server_refuses_new_locks_and_serves_the_old(world):
    a, b = world.clients(2, ttl=1)
    alone, wanted = a.acquire("alone"), a.acquire("wanted")
    wait = world.queue(b, "wanted")
    world.server.admin.config_set("maxmemory", 1)
    with pytest.raises(Failure, match=r"^Unavailable.*out of memory"):
        world.client().acquire("new")
    a.link.cut()
    a.link.heal()
    time.sleep(1.5)
    alone.release()
    wanted.release()
    wait.lease(SOON).release()
    assert world.server.leftovers() == []


def test_a_demoted_primary_is_left_for_the_new_one(solo):
    client, old = solo.client(), solo.server
    first = client.acquire("first")
    client.link.retarget(old.port, solo.use(RedisServer()).port)
    old.admin.replicaof("127.0.0.1", solo.server.port)
    assert client.try_acquire("job").token > first.token
    assert solo.server.claims("job") == 1


def test_a_replica_is_unavailable(solo):
    primary = solo.server
    solo.use(RedisServer("--replicaof", "127.0.0.1", str(primary.port)))
    with pytest.raises(Failure, match=r"^Unavailable.*read-only replica"):
        solo.client(connect_timeout=0.5)


def test_tokens_rise_after_the_data_is_lost(solo):
    client = solo.client(ttl=1)
    lease = client.acquire("job")
    solo.server.admin.flushall()
    solo.server.admin.script_flush()
    assert lease.lost_at()
    assert client.acquire("job").token > lease.token


@pytest.mark.parametrize("channels", ["&app:*", "resetchannels"])
def test_a_user_limited_to_a_prefix(solo, channels):
    user = add_user(solo.server, "~app:*", channels)
    assert_hands_over(*solo.clients(2, prefix="app:", ttl=60, **user))
    assert sorted(solo.server.admin.keys()) == [b"app:dlock:records", b"app:dlock:records:marker"]
    with pytest.raises(Failure, match=r"^Denied"):
        solo.client(**user)


def test_a_denied_name_does_not_fail_its_neighbours(solo):
    client = solo.client(**add_user(solo.server, "~dlock:*", "~ok:*", "&*"))
    client.link.delay = 0.1
    calls = [(client.start(f"ok:{n}"), client.start(f"no:{n}")) for n in range(40)]
    for allowed, denied in calls:
        assert allowed.lease().token
        with pytest.raises(Failure, match=r"^Denied"):
            denied.reply()


@pytest.mark.parametrize("refusal", ["error", "hang-up"])
def test_a_proxy_without_hello_or_script_load(solo, refusal):
    solo.use(RedisServer("--rename-command", "HELLO", "", "--rename-command", "SCRIPT", ""))
    links = [solo.link(), solo.link()]
    for link in links:
        link.hang_up_on = b"HELLO" if refusal == "hang-up" else None
    assert_hands_over(*(solo.client(link=link, ttl=60) for link in links))


def test_passwords_databases_and_sockets(solo):
    server = solo.server
    with pytest.raises(Failure, match=r"^Denied.*has no password"):
        solo.client(password="hunter2")
    with pytest.raises(Failure, match=r"^InvalidArgument.*db 99"):
        solo.client(db=99)
    server.admin.config_set("requirepass", "p@ss#/")
    for options, cause in (({}, "needs a password"), ({"password": "hunter2"}, "refused")):
        with pytest.raises(Failure, match=f"^Denied.*{cause}") as failure:
            solo.client(**options)
        assert failure.value.took < 1
        assert "hunter2" not in str(failure.value)
    a = Client(solo.driver(), f"REDIS://:p@ss%23%2F@localhost:{server.port}/3?holdoff=0\n")
    b = Client(solo.driver(), f"redis+unix://{server.socket}?db=3&holdoff=0&password=p%40ss%23/")
    for client in (a, b):
        client.connecting.reply()
    assert_hands_over(a, b)
    assert redis.Redis(port=server.port, password="p@ss#/", db=3).exists("dlock:records")


@pytest.mark.parametrize("prefix", ["", "{app}:"])
def test_keys_share_a_cluster_slot(solo, prefix):
    admin = solo.use(
        RedisServer("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    ).admin
    admin.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    until(lambda: admin.cluster("INFO")["cluster_state"] == "ok")
    a, b = solo.clients(2, prefix=prefix, ttl=60)
    leases = [call.lease() for call in [a.start(name) for name in ODD_NAMES]]
    waits = [b.start(name) for name in ODD_NAMES]
    for lease, wait in zip(leases, waits, strict=True):
        lease.release()
        wait.lease(SOON).release()
    assert solo.server.leftovers() == []


def test_a_newer_format_is_refused_by_name(solo):
    client = solo.client()
    solo.server.admin.hset("dlock:records", "", b"\x02")
    for action in (solo.client, lambda: client.acquire("job")):
        with pytest.raises(Failure, match=r"^Unsupported.*format 2"):
            action()


def test_a_dead_clients_records_are_swept(solo):
    doomed, live = solo.clients(2, ttl=1)
    for number in range(200):
        doomed.acquire(f"job:{number}", shared=True)
        if number % 2:
            doomed.acquire(f"job:{number}", shared=True)
    doomed.driver.kill()
    until(lambda: live.acquire("other").release() and not solo.server.leftovers(), timeout=15)


def test_a_cycle_is_two_calls_and_a_hand_over_is_one(world):
    a, b = world.clients(2, ttl=300)
    calls = world.server.calls("evalsha")
    a.acquire("job").release()
    assert world.server.calls("evalsha") - calls == 2
    lease = a.acquire("job")
    wait = world.queue(b, "job")
    calls = world.server.calls("evalsha")
    time.sleep(0.3)
    lease.release()
    assert wait.lease(SOON)
    assert world.server.calls("evalsha") - calls == 1
