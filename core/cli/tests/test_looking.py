"""`list`, `inspect`, `watch` and `break`, and what no output may hold."""

import json
import re
import signal
import socket
from pathlib import Path

import pytest

from harness.driver import Client, Driver
from harness.fixtures import every_store
from harness.languages import LANGUAGES
from harness.processes import free_port

HOSTILE = "a\x1b]0;title\x07\x9b2J\x7f\u202e\r\nb"
SHOWN = r"a\u{1b}]0;title\u{7}\u{9b}2J\u{7f}\u{202e}\r\nb"


@every_store
def test_inspect_and_list_show_holders_and_then_waiters(dlock, server):
    assert dlock("inspect", "job").stdout == "The lock is free.\n"
    assert dlock("list").stdout == ""
    holder = dlock.hold("--label", "backup", "job")
    waiter = dlock.queue(server, "job", "--shared")
    dlock.hold("other")
    host = socket.gethostname()
    for command in (["inspect", "job"], ["list", "j"]):
        heading, *rows = (line.split() for line in dlock(*command).stdout.splitlines())
        assert heading[:6] == ["NAME", "STATE", "MODE", "TOKEN", "AGE", "LEFT"]
        assert [" ".join(row[:4] + row[6:]) for row in rows] == [
            f"job holds exclusive {holder.token} {host} {holder.pid} cli backup",
            f"job waits shared - {host} {waiter.pid} cli -",
        ]
        [lock] = dlock.json(*command)
        assert [(it["pid"], it["token"]) for it in lock["claims"]] == [
            (holder.pid, holder.token),
            (waiter.pid, None),
        ]
    assert sorted(lock["name"] for lock in dlock.json("list")) == ["job", "other"]


def test_a_foreign_holder_is_shown_as_such(dlock, server):
    server.admin.set("job", "theirs", px=100_000)
    assert re.search(r"job +holds .* 1m\d\ds .* foreign: ", dlock("inspect", "job").stdout)


def test_watch_prints_each_change(dlock):
    watch = dlock.start("watch", "job", "--json", "--interval", "20ms")

    def tokens():
        return [claim["token"] for claim in json.loads(watch.stdout.readline())["claims"]]

    assert tokens() == []
    holder = dlock.hold("job")
    assert tokens() == [holder.token]
    dlock.finish(holder)
    assert tokens() == []


def test_break_takes_only_the_holder_with_that_token(dlock, server):
    holder = dlock.hold("job", url=f"{server.url}&ttl=5min")
    waiter = dlock.queue(server, "job")
    wrong = dlock("break", "job", "--token", holder.token + 1)
    assert (wrong.returncode, wrong.stdout) == (1, "")
    assert [it["revoked"] for it in dlock.json("inspect", "job")[0]["claims"]] == [False, False]

    assert dlock.json("break", "job", "--token", holder.token)[0]["revoked"]
    assert "revoked" in dlock("inspect", "job").stdout
    assert waiter.poll() is None
    now = dlock("break", "job", "--token", holder.token, "--now")
    assert "may work on beside the next" in now.stderr
    assert waiter.wait(30) == 0
    assert dlock.finish(holder).returncode == 76


def test_list_streams_in_bounded_memory(dlock, server, soak):
    thousands = 100 if soak else 6
    driver = Driver(LANGUAGES[0])
    dlock.callback(driver.finish)
    client = Client(driver, f"{server.url}&ttl=5min")
    client.connecting.reply()
    for batch in range(thousands):
        client.acquire([f"lock:{batch}:{number}" for number in range(1000)])

    listing, names, peaks = dlock.start("list", "--json"), set(), []
    for count, line in enumerate(listing.stdout):
        names.add(json.loads(line)["name"])
        # The pipe holds less than 1,000 lines, so the process is still there.
        if count in (2000, thousands * 1000 - 1000):
            status = Path(f"/proc/{listing.pid}/status").read_text()
            peaks += map(int, re.findall(r"VmHWM:\s+(\d+) kB", status))
    assert (listing.wait(30), len(names)) == (0, thousands * 1000)
    assert peaks[1] - peaks[0] < 8000

    # A listing that had read everything before its first line would not see the locks go.
    stalled, closed = dlock.start("list"), dlock.start("list")
    for listing in (stalled, closed):
        listing.stdout.readline()
    closed.stdout.close()
    assert (closed.wait(30), closed.stderr.read()) == (-signal.SIGPIPE, "")
    client.close()
    assert len(stalled.stdout.readlines()) < 3000


def test_escape_sequences_print_as_text(dlock):
    dlock.hold("--label", HOSTILE, HOSTILE)
    watch = dlock.start("watch", HOSTILE)
    watched = "".join(watch.stdout.readline() for _ in range(3))
    for text in (dlock("list").stdout, dlock("inspect", HOSTILE).stdout, watched):
        assert text.count(SHOWN) == 2
    for arguments in (["list", "--json"], ["run", "--no-wait", HOSTILE, "--", "true"], [HOSTILE]):
        result = dlock(*arguments)
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    [lock] = dlock.json("list")
    assert lock["name"] == lock["claims"][0]["label"] == HOSTILE


@pytest.mark.parametrize(
    "shape",
    [
        "redis://app:hunter2@127.0.0.1:{open}?holdoff=0",
        "redis://stranger:hunter2@127.0.0.1:{open}",
        "redis://127.0.0.1:{closed}?password=hunter2&connect_timeout=50ms",
        "postgres://app:hunter2@127.0.0.1:{closed}/db?connect_timeout=50ms",
        "redis://app:hun/ter2@127.0.0.1:{closed}",
    ],
)
def test_no_output_shows_a_password(dlock, server, shape):
    server.run("ACL", "SETUSER", "app", "on", ">hunter2", "+@all", "~*", "&*")
    url = shape.format(open=server.port, closed=free_port())
    for arguments in [
        ["--help"],
        ["run", "--help"],
        ["doctor"],
        ["doctor", "--json"],
        ["list"],
        ["schema"],
        ["run", "job", "--", "true"],
        [url, "list"],
        ["doctor", url],
        ["schema", url],
        ["doctor", f"--ulr={url}"],
        ["doctor", f"--json={url}"],
        ["doctor", f"--{url}"],
        ["doctor", "--url", url, "--url", url],
        ["run", "--timeout", url, "job", "--", "true"],
        ["run", "job", url],
        ["break", "job", f"--token={url}"],
    ]:
        result = dlock(*arguments, url=url)
        assert "ter2" not in result.stdout + result.stderr, arguments


def test_completions(dlock):
    script = "source <(dlock completions bash); COMP_WORDS=(dlock run --c); COMP_CWORD=2"
    script += "; _dlock dlock --c run; echo $COMPREPLY"
    assert dlock.finish(dlock.spawn(["bash", "-c", script])).stdout == "--cooldown\n"
    for shell in ("zsh", "fish"):
        assert "cooldown" in dlock("completions", shell).stdout
