"""`doctor` and `schema`."""

import pytest

from harness.fixtures import every_store
from harness.processes import free_port
from harness.redis_server import RedisServer
from harness.zookeeper_server import ZooKeeperServer


def faults(dlock, url=None):
    result = dlock("doctor", url=url)
    assert result.returncode == 1, result
    assert "What to change" in result.stdout
    return "\n".join(line for line in result.stdout.splitlines() if line.startswith("fault"))


@every_store
def test_a_sound_server_passes(dlock, server):
    result = dlock("doctor")
    assert result.returncode == 0, result
    assert "does not hold" not in result.stdout
    [report] = dlock.json("doctor")
    assert report["sound"]
    topics = {it["topic"] for it in report["findings"]}
    assert {"connection", "locks", "round trip"} <= topics
    # ZooKeeper tells a client nothing of its version.
    assert ("version" in topics) != server.url.startswith("zk")
    # The harness's database servers do not flush their commits.
    is_risky = server.url.startswith(("postgres", "mysql"))
    assert ("holds unless" in result.stdout, bool(report["unless"])) == (is_risky, is_risky)
    assert [it["holds"] for it in report["guarantees"]] == [True] * 4
    assert server.leftovers() == []


@pytest.mark.parametrize("maxmemory", ["0", "100mb"])
def test_it_names_eviction(dlock, server, maxmemory):
    server.run("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", maxmemory)
    assert "allkeys-lru" in faults(dlock)


def test_it_names_a_denied_eval(dlock, server):
    server.run("ACL", "SETUSER", "default", "-@scripting")
    assert "eval" in faults(dlock).lower()


def test_it_names_a_replica(dlock, server):
    with RedisServer("--replicaof", "127.0.0.1", str(server.port)) as replica:
        assert "replica" in faults(dlock, f"{replica.url}&connect_timeout=2s")


def test_it_names_a_session_limit_below_ttl(dlock):
    with ZooKeeperServer(maxSessionTimeout=6000) as zookeeper:
        assert "session to 6s, below the ttl of 10s" in faults(dlock, zookeeper.url)


@pytest.mark.parametrize("server", ["postgres", "mysql", "sqlite"], indirect=True)
def test_it_names_a_missing_table(dlock, server):
    assert dlock("run", "job", "--", "true").returncode == 0
    server.run("DROP TABLE dlock_claims")
    assert "dlock_claims" in faults(dlock)


def test_it_names_a_server_that_is_down(dlock):
    assert "refused" in faults(dlock, f"redis://127.0.0.1:{free_port()}?connect_timeout=1s")


@pytest.mark.parametrize("server", ["postgres"], indirect=True)
def test_the_schema_makes_tables_that_work(dlock, server):
    schema = dlock("schema").stdout
    assert schema == dlock("schema", "postgres").stdout
    server.run(schema)
    assert server.leftovers() == []
    assert dlock("doctor").returncode == 0


def test_a_schema_needs_no_server(dlock, tmp_path):
    for database in ("mysql", "sqlite"):
        assert "dlock_claims" in dlock.json("schema", database)[0]["schema"]
    assert list(tmp_path.iterdir()) == []
    assert dlock("schema").returncode == 78
