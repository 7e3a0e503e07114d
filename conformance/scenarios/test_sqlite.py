"""What is particular to SQLite's file."""

import os
import sqlite3
import subprocess
import sys
import textwrap
import time

import pytest

import dlock
from harness.driver import SOON, Failure
from harness.processes import churn, spawn, until

pytestmark = pytest.mark.needs("sqlite", "rust")


def test_sixteen_processes_share_one_file(solo):
    # Each takes four names as fast as it can, and fails at the first error.
    command = churn(solo.server.url, 4, seconds=3)
    workers = [spawn(command, stdout=subprocess.PIPE) for _ in range(16)]
    cycles = [int(worker.communicate(timeout=60)[0]) for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * 16
    assert min(cycles) > 0
    assert solo.server.run("PRAGMA integrity_check") == [("ok",)]
    assert solo.server.leftovers() == []


@pytest.mark.parametrize("kind", ["text", "byte", "database", "logged-database"])
def test_a_file_that_is_not_ours_is_refused_and_unchanged(solo, kind):
    server = solo.server
    if kind.endswith("database"):
        server.run(f"PRAGMA journal_mode = {'WAL' if kind.startswith('logged') else 'DELETE'}")
        server.run("CREATE TABLE orders (id)")
    else:
        server.path.write_text("precious\n" if kind == "text" else "7")
    before = server.path.read_bytes()
    with pytest.raises(Failure, match=f"^InvalidArgument.*{server.path}.*not one of dlock's"):
        solo.client()
    assert server.path.read_bytes() == before
    # The error may come before the connection has closed.
    until(lambda: os.listdir(server.path.parent) == [server.path.name])


def test_a_relative_path_is_resolved_once_and_shown_whole(solo, monkeypatch):
    monkeypatch.chdir(solo.server.path.parent)
    with pytest.raises(dlock.InvalidArgument, match=f"{os.getcwd()}/missing/locks.db"):
        dlock.connect("sqlite:missing/locks.db")
    spellings = ["sqlite:locks.db", "sqlite://./locks.db", f"sqlite://{solo.server.path}"]
    clients = [dlock.Client(url) for url in [*spellings, f"sqlite:///{solo.server.path}"]]
    monkeypatch.chdir("/")
    solo.client().acquire("job")
    assert not any(client.try_acquire("job") for client in clients)


def test_a_read_only_folder_and_a_full_disk_are_named_and_damage_nothing(solo):
    program = """
        import os, subprocess, sys, dlock, pytest
        def mount(options):
            subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", sys.argv[1]], check=True)
        url, filler = f"sqlite:{sys.argv[1]}/locks.db", f"{sys.argv[1]}/filler"
        mount("ro")
        with pytest.raises(dlock.Denied, match="write access"):
            dlock.connect(url)

        mount("size=1m")
        client = dlock.connect(url)
        held = client.acquire("held")
        with pytest.raises(OSError), open(filler, "wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        with pytest.raises(dlock.Unavailable, match="full"):
            for number in range(100):
                client.acquire(f"job:{number}").release()
        os.remove(filler)
        assert dlock.connect(url).try_acquire("held") is None
        assert client.acquire("later").token > held.token
        held.release()
    """
    namespace = ["unshare", "--map-root-user", "--mount", sys.executable]
    subprocess.run(
        [*namespace, "-c", textwrap.dedent(program), solo.server.path.parent], check=True
    )


def test_a_process_frozen_inside_a_write_makes_the_file_unavailable(solo):
    client = solo.client(ttl=1, connect_timeout=0.5)
    lease = client.acquire("held")
    with solo.server.open() as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        wait = client.start("job")
        with pytest.raises(Failure, match=r"^Unavailable") as failure:
            client.try_acquire("other")
        assert "is locked" not in str(failure.value)
        assert lease.lost_at()
    assert wait.lease(SOON).valid


def test_a_reboot_ends_every_claim_and_tokens_rise_past_any_that_were_lost(solo):
    before = solo.client(ttl=300)
    lease = before.acquire("job")
    before.driver.kill()
    solo.server.run("UPDATE dlock_meta SET boot = 'earlier', ticket = ticket - 1000000")
    assert solo.client().try_acquire("job").token > lease.token


def test_another_copy_of_sqlite_in_the_process_does_not_split_the_store(solo):
    with dlock.connect(solo.server.url) as client, client.lock("first"):
        other = sqlite3.connect(solo.server.path)
        assert other.execute("SELECT count(*) FROM dlock_claims").fetchall() == [(1,)]
        other.close()
        with client.lock("second"):
            rival = solo.client()
            assert [rival.try_acquire(name) for name in ("first", "second")] == [None, None]


def test_a_deleted_file_is_a_lost_lease(solo):
    client = solo.client(ttl=2)
    lease = client.acquire("job")
    for file in solo.server.path.parent.iterdir():
        file.unlink()
    deleted = time.monotonic()
    assert lease.lost_at() - deleted < 1.5
    assert client.acquire("job").token > lease.token
    assert solo.client().try_acquire("job") is None
