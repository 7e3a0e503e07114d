"""Database servers as they are set up: users, replicas, poolers, sockets and TLS."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness import ROOT
from harness.certificates import certificate
from harness.databases import database
from harness.driver import SOON, Client, Failure
from harness.sql_servers import NOT_ROOT, MySqlServer, PostgresServer, program

pytestmark = pytest.mark.needs("sql-server", "rust")
SQL = ROOT / "core/src/backend/sql"


@pytest.mark.needs("direct")
def test_a_user_who_may_not_create_tables_is_pointed_to_the_ddl_and_then_served(solo):
    server = solo.server
    product, user = server.process.scheme, f"{server.name}_user"
    ddl = (SQL / product / f"{product}.sql").read_text()
    if product == "postgres":
        server.run(f"CREATE USER {user}")
        later = [
            ddl,
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {user}",
        ]
    else:
        server.run(f"CREATE USER {user}@localhost IDENTIFIED BY 'hunter2'")
        server.run(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {server.name}.* TO {user}@localhost")
        later = ddl.split(";")[:-1]
    with pytest.raises(Failure, match=f"^Denied.*{product}.sql"):
        solo.client(user=user, password="hunter2")
    for statement in later:
        server.run(statement)
    a, b = solo.clients(2, user=user, password="hunter2", ttl=60)
    lease = a.acquire("job")
    wait = solo.queue(b, "job")
    lease.release()
    assert wait.lease(SOON).token > lease.token > 10**15
    assert 10**15 < a.call("set", "c", value="one") < b.call("set", "c", value="two")
    a.call("delete", "c")


@pytest.mark.needs("direct", "fair")
def test_a_missing_database_or_user_is_named_at_once(solo):
    for options, kind in [
        ({"dbname": "nowhere"}, "InvalidArgument"),
        ({"user": "nobody"}, "Denied"),
    ]:
        with pytest.raises(Failure, match=f"^{kind}.*no(where|body)") as failure:
            solo.client(password="hunter2" * ("user" in options), **options)
        assert failure.value.took < 2
        assert "hunter2" not in str(failure.value)


@pytest.mark.needs("postgres")
@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_the_servers_isolation_level_does_not_matter(solo, level):
    def work(client):
        turns = []
        for _ in range(40):
            lease = client.acquire("job")
            turns.append((lease.granted_at, lease.release()["started"], lease.token))
        return turns

    solo.server.run(
        f"ALTER DATABASE {solo.server.name} SET default_transaction_isolation = '{level}'"
    )
    with ThreadPoolExecutor(6) as pool:
        turns = sorted(turn for turns in pool.map(work, solo.clients(3) * 2) for turn in turns)
    for (_, released, earlier), (granted, _, later) in pairwise(turns):
        assert released <= granted
        assert earlier < later


@pytest.mark.needs("pooled")
def test_no_state_is_stranded_behind_a_pooler(solo):
    a, b = solo.clients(2, ttl=60)
    lease = a.acquire("job")
    wait = solo.queue(b, "job")
    lease.release()
    wait.lease(SOON).release()
    state = """SELECT pg_backend_pid(), current_setting('enable_seqscan') = 'on'
        AND current_setting('synchronous_commit') = 'on'
        AND NOT EXISTS (SELECT FROM pg_listening_channels())
        AND NOT EXISTS (SELECT FROM pg_prepared_statements)
        AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory')"""
    psql = [program("psql"), "-At", solo.server.url, *["-c", state] * 6]
    answers = subprocess.run(psql, check=True, capture_output=True, text=True).stdout.split()
    assert [answer[-1] for answer in answers] == ["t"] * 6


@pytest.mark.needs("postgres", "direct", "fair")
def test_a_standby_is_no_lock_and_is_passed_over_among_several_hosts(solo):
    primary, standby = solo.enter_context(PostgresServer()), solo.push(PostgresServer())
    name = solo.use(database(primary, "table")).name
    lease = solo.client().acquire("job")
    shutil.rmtree(standby.data)
    backup = ["-h", primary.folder, "-p", str(primary.port), "-U", "postgres", "-c", "fast", "-RN"]
    subprocess.run(
        [*NOT_ROOT, program("pg_basebackup"), *backup, "-D", standby.data], check=True, cwd="/"
    )
    standby.start()
    first, second = (f"127.0.0.1:{server.port}" for server in (standby, primary))
    with pytest.raises(Failure, match=r"^Unavailable.*standby"):
        solo.connect(f"postgres://postgres@{first}/{name}?connect_timeout=1")
    client = solo.connect(f"jdbc:postgresql://{first},{second}/{name}?user=postgres")
    assert client.try_acquire("job") is None

    primary.kill()
    with standby.connect() as admin:
        admin.execute("SELECT pg_promote()")
    assert client.acquire("other", timeout=10).token > lease.token
    assert client.try_acquire("job") is None


@pytest.mark.needs("mysql")
def test_a_server_that_is_made_read_only_grants_nothing_even_to_its_administrator(solo):
    server = solo.use(database(solo.enter_context(MySqlServer()), solo.server.mode))
    client = solo.client(ttl=2)
    client.acquire("job").release()
    writer = solo.client(ttl=2, connect_timeout=1)
    version = writer.call("set", "c", value="one")
    server.run("SET GLOBAL read_only = 1")
    with pytest.raises(Failure, match=r"^Unavailable.*read-only"):
        writer.call("set", "c", value="two")
    assert server.run("SELECT version FROM dlock_cells") == [(version,)]
    with pytest.raises(Failure, match=r"^Unavailable.*read-only"):
        client.try_acquire("job")
    server.run("SET GLOBAL read_only = 0")
    assert client.acquire("job", timeout=5)


@pytest.mark.needs("direct", "fair")
def test_addresses_as_other_tools_write_them_reach_one_store(solo):
    server = solo.server
    process, place = server.process, f"127.0.0.1:{server.port}/{server.name}"
    solo.client().acquire("job")
    if process.scheme == "postgres":
        folder = str(process.folder)
        urls = [
            f"postgresql+psycopg://postgres@{place}?sslmode=prefer&connect_timeout=10",
            f"jdbc:postgresql://{place}?user=postgres&currentSchema=public&ApplicationName=a",
            f"postgresql://postgres@/{server.name}?host={folder}&port={server.port}",
            f"postgres://postgres@{folder.replace('/', '%2F')}:{server.port}/{server.name}",
        ]
        server.run('CREATE SCHEMA "It\'s ""ours"""')
        assert solo.client(schema='It\'s "ours"').try_acquire("job")
    else:
        urls = [
            f"mysql+pymysql://root@{place}?charset=utf8mb4",
            f"jdbc:mariadb://{place}?user=root&useSSL=false",
            f"mysql://root@/{server.name}?unix_socket={process.socket}",
        ]
    for url in urls:
        assert solo.connect(url).try_acquire("job") is None


@pytest.mark.needs("direct", "fair")
def test_each_sslmode_checks_what_it_says(solo):
    plain = solo.server
    is_postgres = plain.process.scheme == "postgres"
    process = solo.push(type(plain.process)())
    folder = process.folder
    ca, other = certificate(folder, "ca"), certificate(folder, "other")
    cert, key = certificate(folder, "server", "ca"), folder / "server.key"
    certificate(folder, "client", "ca")
    if is_postgres:
        if NOT_ROOT:
            shutil.chown(key, "nobody")
        rules = "local all all trust\nhostssl all all 127.0.0.1/32 trust clientcert=verify-ca\n"
        (process.data / "pg_hba.conf").write_text(rules)
        process.command += ["--ssl=on", f"--ssl_cert_file={cert}", f"--ssl_key_file={key}"]
        process.command += [f"--ssl_ca_file={ca}"]
    else:
        process.command += [f"--ssl-cert={cert}", f"--ssl-key={key}", f"--ssl-ca={ca}"]
    process.start()
    server = solo.use(database(process, "table"))
    if not is_postgres:
        server.run("CREATE USER app@localhost REQUIRE X509")
        server.run(f"GRANT ALL ON {server.name}.* TO app@localhost")
    url = f"{server.url}?sslcert={folder}/client.crt&sslkey={folder}/client.key"
    url += "" if is_postgres else "&user=app"
    by_name = url.replace("127.0.0.1", "localhost")

    for good in [
        url,
        f"{by_name}&sslmode=require",
        f"{by_name if is_postgres else url}&sslmode=verify-ca&sslrootcert={ca}",
        f"{url}&sslmode=verify-full&sslrootcert={ca}",
    ]:
        solo.connect(good).acquire("job").release()
    bad = {
        "^Denied": f"{url}&sslmode=disable",
        "^Unavailable.*UnknownIssuer": f"{url}&sslmode=require&sslrootcert={other}",
        "^Unavailable.*not valid for name": f"{by_name}&sslmode=verify-full&sslrootcert={ca}",
        "^Unavailable.*(TLS|SSL|Issuer)": f"{plain.url}?sslrootcert={ca}",
    }
    clients = [Client(solo.driver(), f"{each}&connect_timeout=2s") for each in bad.values()]
    for cause, client in zip(bad, clients, strict=True):
        with pytest.raises(Failure, match=cause):
            client.connecting.reply()


@pytest.mark.needs("mysql", "fair")
def test_an_error_in_the_middle_of_a_transaction_is_retried_or_reported(solo):
    server = solo.use(
        database(solo.enter_context(MySqlServer(innodb_lock_wait_timeout=1)), "table")
    )
    client = solo.client(ttl=60, connect_timeout=20)
    server.run("BEGIN")
    server.run("SELECT * FROM dlock_counters FOR UPDATE")
    tried = client.start("job", "try")
    time.sleep(1.5)
    server.run("ROLLBACK")
    assert tried.lease().token

    refusal = "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not today'"
    server.run(f"CREATE TRIGGER refuse BEFORE INSERT ON dlock_claims FOR EACH ROW {refusal}")
    with pytest.raises(Failure, match=r"^Unavailable.*not today"):
        client.try_acquire("other")
    server.run("SELECT * FROM dlock_counters FOR UPDATE NOWAIT")
