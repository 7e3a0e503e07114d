"""What is particular to one ZooKeeper server. It is all in the core, so one language will do."""

import subprocess
import time

import pytest
from kazoo.security import make_acl, make_digest_acl_credential

from harness import BUILD, ROOT
from harness.certificates import certificate
from harness.driver import SOON, Client, Failure
from harness.processes import churn, free_port, until
from harness.zookeeper_server import QUICK_START, ZooKeeperServer, chroot, class_path

pytestmark = pytest.mark.needs("zookeeper", "rust")


@pytest.mark.parametrize("name", ["job", "/locks/job"])
def test_a_token_is_the_czxid_in_a_batch_or_alone(solo, name):
    client, server = solo.client(), solo.server
    names = [f"{name}{number % 20}" for number in range(60)]
    calls = [client.start(each, shared=True) for each in names]
    tokens = {(each, call.lease().token) for each, call in zip(names, calls, strict=True)}
    assert len(tokens) == 60
    assert tokens == {
        (each, server.admin.exists(f"{server.folder(each)}/{node}").czxid)
        for each in names
        for node in server.children(server.folder(each))
    }


def test_an_uncontended_cycle_is_two_requests(solo):
    client, process = solo.client(ttl=60), solo.server.process
    client.acquire("first").release()
    before = process.metric("packets_received")
    for _ in range(50):
        client.acquire("job").release()
    assert process.metric("packets_received") - before < 2 * 50 + 20
    assert solo.server.leftovers() == []


def test_a_mutex_needs_no_permission_to_write(solo):
    client, server = solo.client(acl="world:anyone:cdr"), solo.server
    for _ in range(3):
        lease = client.acquire("job")
        [node] = server.children(server.folder("job"))
        assert lease.token == server.admin.exists(f"{server.folder('job')}/{node}").czxid
        lease.release()
    assert server.leftovers() == []


def test_operations_share_transactions_and_a_refusal_spares_its_neighbours(solo):
    client, server = solo.client(), solo.server
    first = client.acquire("first")
    server.admin.create(f"{server.root}/private", acl=[make_acl("world", "anyone", read=True)])
    server.admin.create(f"{server.root}/fleeting", ephemeral=True)
    client.link.delay = 0.05
    tokens = {call.lease().token for call in [client.start(f"a{n}") for n in range(200)]}
    assert len(tokens) < 20
    assert min(tokens) > first.token

    names = [*"abcdef", "/private/job", "/fleeting", *"ghijkl"]
    calls = {name: client.start(name) for name in names}
    with pytest.raises(Failure, match=r"^Denied.*/private/job"):
        calls.pop("/private/job").reply()
    with pytest.raises(Failure, match=r"^InvalidArgument.*ephemeral"):
        calls.pop("/fleeting").reply()
    assert all(call.lease().valid for call in calls.values())


def test_idle_folders_go_unless_they_are_the_applications(solo):
    (a, b), server = solo.clients(2), solo.server
    server.admin.create(f"{server.root}/settings", b"precious", makepath=True)
    server.admin.create(f"{server.root}/empty", None)
    for name in ("job", "/job", "/settings", "/empty"):
        a.acquire(name).release()
        lease = a.acquire(name)
        assert b.try_acquire(name) is None
        wait = solo.queue(b, name)
        lease.release()
        wait.lease().release()
    until(lambda: server.leftovers() == ["empty", "settings"])
    data, stat = server.admin.get(f"{server.root}/settings")
    assert (data, stat.version, stat.numChildren) == (b"precious", 0, 0)


def test_the_parents_of_an_idle_folder_go_too(solo):
    client = solo.client()
    for number in range(20):
        client.acquire(f"/orders/{number}/lock").release()
    until(lambda: not solo.server.leftovers(), 2)


def test_a_release_passes_a_crowd_that_is_still_joining(solo):
    client = solo.client(ttl=60)
    lease = client.acquire("job")
    client.link.delay = 0.02
    waits = [client.start("job") for _ in range(300)]
    lease.release()
    assert waits[0].lease(SOON)


def test_paths_that_nest_or_look_like_dlocks_own_are_distinct_locks(solo):
    client = solo.client()
    names = ["/a/b", "/a", "/a/lock-0000000000", "/a/", "/", ".", "job", "/dlock/job", "/dlock"]
    for order in (names, names[::-1]):
        for lease in [client.acquire(name, timeout=0) for name in order]:
            lease.release()


def test_a_deleted_node_is_a_lost_lease_or_a_new_place_in_the_queue(solo):
    (a, b), server = solo.clients(2, ttl=2), solo.server
    lease = a.acquire("job")
    wait = solo.queue(b, "job")
    folder = server.folder("job")
    holder, waiter = sorted(server.children(folder), key=lambda node: node[-10:])
    server.admin.delete(f"{folder}/{waiter}")
    until(lambda: server.claims("job") == 2)
    server.admin.delete(f"{folder}/{holder}")
    deleted = time.monotonic()
    assert wait.lease().token > lease.token
    assert lease.lost_at() - deleted < 1


def test_a_newer_format_is_refused_by_name(solo):
    node = f"{solo.server.folder('job')}/_c_{'0' * 32}-dlock2.1.x-lock-"
    solo.server.admin.create(node, sequence=True, makepath=True)
    with pytest.raises(Failure, match=r'^Unsupported.*format "2"'):
        solo.client().acquire("job")
    until(lambda: solo.server.claims("job") == 1)


def test_one_release_among_a_thousand_waiters_fires_one_watch(solo):
    # At its first beat the holder would set a watch of its own.
    clients, server = solo.clients(2, ttl=300) * 500, solo.server
    kinds = ["created", "deleted", "changed", "children"]

    def fired():
        return sum(server.process.metric(f"sum_node_{kind}_watch_count") for kind in kinds)

    lease = clients[0].acquire("job")
    waits = [client.start("job") for client in clients]
    until(lambda: server.process.ask("wchp").count(f"{server.root}/") == 1000, 120)
    before = fired()
    lease.release()
    until(lambda: any(wait.done for wait in waits))
    time.sleep(0.3)
    assert (fired() - before, sum(wait.done for wait in waits)) == (1, 1)


def test_permits_pass_on_whichever_holder_leaves(solo):
    a, b = solo.clients(2, ttl=60)
    held = [a.acquire("pool", limit=3) for _ in range(3)]
    waits = [solo.queue(client, "pool", limit=3) for client in (b, a) * 4]
    while waits:
        for release in [held.pop().start_release(), held.pop().start_release()]:
            release.reply()
        held += [waits.pop(0).lease(SOON), waits.pop(0).lease(SOON)]
        assert not any(wait.done for wait in waits)


def test_an_idle_client_promises_no_more_than_a_follower_could_have_passed_on(solo):
    client = solo.client(ttl=2)
    time.sleep(1.2)
    lease = client.acquire("job")
    while time.monotonic() < lease.granted_at + 1.5:
        assert 0 < lease.state()["remaining"] <= 2 * (0.9 - 0.25)
        time.sleep(0.01)


@pytest.mark.needs("zk310")
def test_the_servers_limits_decide_the_ttl_and_a_restart_keeps_or_clears_claims(solo):
    limits = {"minSessionTimeout": 4000, "maxSessionTimeout": 6000}
    process = solo.enter_context(ZooKeeperServer("3.10", **limits))
    solo.use(chroot(process))
    short, long = solo.client(ttl=1), solo.client(ttl=60)
    # What is left swings between 0.9 of the ttl and under 0.4, just before a heartbeat.
    assert 1 < short.acquire("short").state()["remaining"] < 3.6
    lease = long.acquire("job")
    assert 1 < lease.state()["remaining"] < 5.4

    # A restart gives each session a new timeout, so it outlives the leases that it carried.
    process.kill()
    lease.lost_at()
    time.sleep(6.5)
    process.start()
    process.wait()
    assert long.acquire("job", timeout=3).token > lease.token


@pytest.mark.needs("zk")
def test_arrival_order_outlasts_the_sequence_number(solo):
    process = ZooKeeperServer("3.8")
    classes = f"{class_path('3.10')}:{BUILD / 'zookeeper'}"
    subprocess.run(["java", "-cp", classes, "WornFolder", process.data, "/worn"], check=True)
    server = solo.use(chroot(solo.enter_context(process)))
    server.root = ""
    a, b = solo.clients(2, ttl=60)
    lease = a.acquire("/worn")
    waits = [solo.queue(client, "/worn") for client in (b, a, a, b, b, a, b, a)]
    assert sum(node.endswith("2147483647") for node in server.children("/worn")) > 4
    while waits:
        lease.release()
        earlier, lease = lease, waits.pop(0).lease(SOON)
        assert lease.token > earlier.token
        time.sleep(0.05)
        assert not any(wait.done for wait in waits)


@pytest.mark.heavy
def test_a_hundred_thousand_names_leave_nothing(solo, soak):
    client = solo.client()
    first = client.acquire("job:0")
    first.release()
    names = churn(solo.server.url, 200, names=100_000 if soak else 10_000)
    subprocess.run(names, check=True, stdout=subprocess.DEVNULL)
    assert solo.server.leftovers() == []
    assert client.acquire("job:0").token > first.token


@pytest.mark.parametrize("auth", ["digest", "sasl"])
def test_a_login_is_repeated_on_each_connection_and_guards_every_node(solo, tmp_path, auth):
    jaas = tmp_path / "jaas.conf"
    module = "org.apache.zookeeper.server.auth.DigestLoginModule"
    jaas.write_text(f'Server {{ {module} required user_app="hunter2"; }};')
    settings = {"authProvider.1": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"}
    java = (
        *QUICK_START,
        f"-Djava.security.auth.login.config={jaas}",
        "-Dzookeeper.fips-mode=false",
    )
    version = "3.10" if solo.backend.is_variant else "3.8"
    server = solo.use(chroot(solo.enter_context(ZooKeeperServer(version, java, **settings))))
    login = {"auth": auth, "username": "app", "password": "hunter2"}
    identity = "app" if auth == "sasl" else make_digest_acl_credential("app", "hunter2")
    client = solo.client(acl=f"{auth}:{identity}:cdrwa,world:anyone:r", **login)
    lease = client.acquire("/locks/job")
    client.link.cut()
    client.link.heal()
    client.acquire("job")

    def walk(path):
        yield path
        for child in server.children(path):
            yield from walk(f"{path}/{child}")

    acls = [server.admin.get_acls(path)[0] for path in walk(server.root)]
    assert len(acls) == 8
    for acl in acls:
        assert [(each.id.scheme, each.perms) for each in acl] == [(auth, 31), ("world", 1)]
    lease.release()

    solo.client(**login).acquire("private")
    for options in ({}, {**login, "password": "hunter3"}):
        with pytest.raises(Failure, match=r"^Denied") as failure:
            solo.client(**options).acquire("private")
        assert "hunter" not in str(failure.value)


@pytest.mark.needs("zk310")
def test_tls_checks_the_server_and_shows_a_certificate(solo, tmp_path):
    ca, other = certificate(tmp_path, "ca"), certificate(tmp_path, "other")
    for name in ("server", "client"):
        certificate(tmp_path, name, "ca")
    port = free_port()
    settings = {
        "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
        "secureClientPort": port,
        "secureClientPortAddress": "127.0.0.1",
        "ssl.keyStore.location": tmp_path / "server.pem",
        "ssl.trustStore.location": ca,
        "ssl.trustStore.type": "PEM",
    }
    solo.enter_context(ZooKeeperServer("3.10", **settings))
    url = f"zk+tls://127.0.0.1:{port}?connect_timeout=20s"
    identity = f"tls_cert={tmp_path}/client.crt&tls_key={tmp_path}/client.key"

    for driver, options in [
        (solo.driver(), f"tls_ca={ca}&{identity}"),
        (solo.driver(["env", f"SSL_CERT_FILE={ca}"]), identity),
    ]:
        client = Client(driver, f"{url}&{options}")
        client.connecting.reply()
        client.acquire("job").release()
    refused = {
        "UnknownIssuer": Client(
            solo.driver(), f"{url}&tls_ca={other}&{identity}&connect_timeout=3s"
        ),
        "cannot connect": Client(solo.driver(), f"{url}&tls_ca={ca}&connect_timeout=3s"),
    }
    for cause, client in refused.items():
        with pytest.raises(Failure, match=f"^Unavailable.*{cause}"):
            client.connecting.reply()


@pytest.mark.soak
@pytest.mark.needs("zk")
@pytest.mark.timeout(900)
def test_a_build_without_the_stand_ins_tells_a_forked_child_at_once(solo, tmp_path):
    (tmp_path / "Cargo.toml").write_text(f"""
        package = {{ name = "plain", edition = "2024" }}
        bin = [{{ name = "plain", path = "main.rs" }}]
        profile.dev.debug = false
        [dependencies]
        dlock-core = {{ path = "{ROOT}/core", default-features = false, features = ["zookeeper"] }}
        libc = "0.2"
    """)
    (tmp_path / "main.rs").write_text(f"""fn main() {{
        let client = dlock_core::blocking::Client::connect("{solo.server.url}").unwrap();
        let lease = client.acquire("job").wait().unwrap();
        if unsafe {{ libc::fork() }} == 0 {{
            println!("{{:?}}", client.acquire("other").wait().unwrap_err().kind());
            unsafe {{ libc::_exit(0) }};
        }}
        unsafe {{ libc::wait(&mut 0) }};
        lease.release().unwrap();
    }}""")
    cargo = ["cargo", "run", "--quiet", f"--target-dir={BUILD / 'plain'}"]
    output = subprocess.check_output(cargo, cwd=tmp_path, text=True)
    assert output == "Unsupported\n"


def test_steady_callers_share_transactions_even_after_a_refusal(solo):
    # The first multi is refused, since the chroot is missing.
    cycles = int(subprocess.check_output(churn(solo.server.url, 64, seconds=2)))
    root = solo.server.admin.exists(solo.server.root)
    assert solo.client().acquire("job").token - root.czxid < cycles / 2 + 1000


def test_a_folder_whose_maker_was_cut_off_can_be_reaped(solo):
    store, first, empty = solo.server, solo.client(), []
    first.acquire("/first").release()
    for requests in range(2, 9):
        link = solo.link()
        client = Client(first.driver, store.address(link.port))
        client.connecting.reply()
        link.strand_requests(requests)
        call = client.start(f"/orders{requests}/job")
        until(lambda call=call, link=link: call.done or link.has_stranded)
        link.cut()
        # At once, because the server does reap them, every minute.
        paths = [f"{store.root}/orders{requests}{below}" for below in ("", "/job")]
        empty += [stat for stat in map(store.admin.exists, paths) if stat and not stat.numChildren]
    assert empty
    assert all(stat.cversion > 0 for stat in empty)
