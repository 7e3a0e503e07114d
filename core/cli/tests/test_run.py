"""`dlock run` when nothing fails."""

import json
import signal
import sys
import time

import pytest

from harness import ROOT
from harness.fixtures import every_store
from harness.processes import free_port, until
from harness.world import with_options


def test_arguments_streams_and_the_exit_code_pass_through(dlock, server):
    script = 'cat; echo "$DLOCK_NAME" "$1" "$DLOCK_TOKEN" >&2; exit 3'
    result = dlock("run", "job", "--", "sh", "-c", script, "sh", "$HOME;*", input="in")
    name, argument, token = result.stderr.split()
    assert (result.returncode, result.stdout, name, argument) == (3, "in", "job", "$HOME;*")
    assert int(token) > 0
    assert server.leftovers() == []


def test_the_command_inherits_nothing_of_ours(dlock):
    for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        wrapper = ["env", "--ignore-signal=HUP"]
        direct = dlock.finish(dlock.spawn([*wrapper, *probe]))
        under = dlock.finish(dlock.spawn([*wrapper, "dlock", "run", "job", "--", *probe]))
        assert under.stdout == direct.stdout != ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_pass_through(dlock, server, number):
    caught = dlock.hold("a", script=f"trap 'exit 9' {number}; ready; read _")
    fatal = dlock.hold("b")
    for process, code in ((caught, 9), (fatal, -number)):
        process.send_signal(number)
        assert process.wait(30) == code
    assert server.leftovers() == []


def test_a_signal_withdraws_a_wait(dlock, server):
    dlock.hold("job")
    waiter = dlock.queue(server, "job", command=["echo", "ran"])
    waiter.terminate()
    result = dlock.finish(waiter)
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGTERM, "", "")
    until(lambda: server.claims("job") == 1, 3)


def test_each_failure_has_its_exit_code(dlock, server):
    dlock.hold("--label", "backup", "job")
    server.run("ACL", "SETUSER", "app", "on", ">right", "+@all", "~*")
    closed = f"redis://127.0.0.1:{free_port()}"
    for code, words, arguments in [
        (75, "backup", ["--no-wait", "job", "--", "echo"]),
        (75, "backup", ["--timeout", "1s", "job", "--", "echo"]),
        (69, "refused", ["--url", closed, "--no-wait", "job", "--", "echo"]),
        (69, "", [f"--url={closed}?connect_timeout=200ms", "--cooldown=1s", "job", "--", "echo"]),
        (77, "", ["--url", f"{server.url}&user=app&password=wrong", "job", "--", "echo"]),
        (78, "mode=row", [f"--url=postgres://app@{closed[8:]}/db?mode=row", "job", "--", "echo"]),
        (64, "a unit", ["--timeout", "5", "job", "--", "echo"]),
        (64, "limit", ["--limit", "0", "job", "--", "echo"]),
        (64, "--shared", ["--cooldown", "1s", "--shared", "job", "--", "echo"]),
        (64, "COMMAND", ["job"]),
        (126, "cannot run", ["free", "--", "/"]),
        (127, "cannot run", ["free", "--", "./missing"]),
    ]:
        result = dlock("run", *arguments)
        assert (result.returncode, result.stdout) == (code, ""), result
        assert words in result.stderr
    until(lambda: server.claims("free") == 0, 3)
    busy = dlock("run", "--json", "--no-wait", "job", "--", "echo")
    assert json.loads(busy.stderr)["error"] == "Timeout"


@pytest.mark.parametrize(("mode", "third"), [("--shared", 0), ("--limit=2", 75)])
def test_readers_and_permits(dlock, mode, third):
    for _ in range(2):
        dlock.hold(mode, "job")
    assert dlock("run", "--no-wait", mode, "job", "--", "true").returncode == third
    assert dlock("run", "--no-wait", "job", "--", "true").returncode == 75


@every_store
def test_three_runs_within_a_cooldown_run_the_job_once(dlock):
    runs = []
    for _ in range(3):
        runs.append(dlock.start("run", "--cooldown", "30s", "job", "--", "echo", "ran"))
        time.sleep(0.3)
    results = sorted((it.returncode, it.stdout, it.stderr) for it in map(dlock.finish, runs))
    assert results[:2] == [(0, "", "")] * 2
    assert results[2][:2] == (0, "ran\n")


@every_store
def test_a_healthy_command_outlasts_its_ttl(dlock, server):
    result = dlock("run", "job", "--", "sleep", "7", url=with_options(server.url, ttl="6s"))
    assert result.returncode == 0, result
    assert server.claims("job") == 0


def test_the_wheel_installs_the_command(dlock, tmp_path):
    [wheel] = (ROOT / "dist").glob("libdlock-*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-compile", "--target", "to"]
    assert dlock.finish(dlock.spawn([*pip, wheel])).returncode == 0
    for program in (tmp_path / "to" / "bin" / "dlock", ROOT / "dist" / "dlock"):
        result = dlock.finish(dlock.spawn([program, "run", "job", "--", "echo", "ran"]))
        assert result.stdout == "ran\n"
