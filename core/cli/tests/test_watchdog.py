"""The command never outlives the lock."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from harness.processes import until
from harness.proxy import Proxy
from harness.world import with_options

# A shell and its child, who both survive SIGTERM. The file is locked for as long as either lives.
HELPER = "exec 9>alive; flock 9; trap '' TERM; sleep 50 >/dev/null 2>&1 &"
STUBBORN = f"{HELPER} trap 'echo TERM' TERM; ready; wait; wait; wait"
# It fails if one of them is alive at its start.
RIVAL = ("flock", "--nonblock", "alive", "true")


def contest(dlock, server, *options, url=None, ttl="4s", script=STUBBORN):
    url = with_options(url or server.url, ttl=ttl)
    holder = dlock.hold(*options, "job", script=script, url=url)
    return holder, dlock.queue(server, "job", command=RIVAL)


def watchdog_of(holder):
    children = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().split()
    [watchdog] = {*map(int, children)} - {holder.child}
    return watchdog


def assert_stopped(dlock, holder, code, reason):
    result = dlock.finish(holder)
    assert (result.returncode, result.stdout) == (code, "TERM\n"), result
    assert reason in result.stderr


@pytest.mark.parametrize("server", ["redis", "zk", "postgres"], indirect=True)
def test_with_the_link_cut_the_group_is_dead_before_a_rival_is_granted(dlock, server):
    with contextlib.closing(Proxy(*server.ports)) as link:
        holder, rival = contest(dlock, server, url=server.address(*link.ports))
        time.sleep(2.2)
        link.drop()
        assert rival.wait(30) == 0
        assert_stopped(dlock, holder, 76, "not renewed in time")


def test_a_short_outage_costs_nothing(dlock, server):
    with contextlib.closing(Proxy(*server.ports)) as link:
        holder = dlock.hold("job", url=with_options(server.address(*link.ports), ttl="8s"))
        link.cut()
        time.sleep(3)
        link.heal()
        time.sleep(4)
        assert dlock.finish(holder).returncode == 0


def test_when_dlock_is_killed_the_stop_starts_at_once(dlock, server):
    holder = dlock.hold("other", url=with_options(server.url, ttl="5min"), script="sleep 50")
    os.killpg(holder.pid, signal.SIGKILL)
    holder.communicate(timeout=20)


def test_when_dlock_is_killed_the_group_is_dead_before_a_rival_is_granted(dlock, server):
    holder, rival = contest(dlock, server)
    os.killpg(holder.pid, signal.SIGKILL)
    assert rival.wait(30) == 0
    assert_stopped(dlock, holder, -signal.SIGKILL, "")


def test_when_dlock_is_stopped_the_group_is_dead_before_a_rival_is_granted(dlock, server):
    holder, rival = contest(dlock, server)
    os.killpg(holder.pid, signal.SIGSTOP)
    assert rival.wait(30) == 0
    holder.send_signal(signal.SIGCONT)
    assert_stopped(dlock, holder, 76, "not renewed in time")


def test_when_the_watchdog_is_killed_so_is_the_command(dlock, server):
    holder, rival = contest(dlock, server)
    os.kill(watchdog_of(holder), signal.SIGKILL)
    assert rival.wait(30) == 0
    result = dlock.finish(holder)
    assert result.returncode == 70
    assert "watchdog" in result.stderr


def test_the_command_does_not_start_without_a_watchdog(dlock, server):
    holder = dlock.hold("job")
    waiter = dlock.queue(server, "job", command=["echo", "ran"])
    waiter.child = None
    os.kill(watchdog_of(waiter), signal.SIGSTOP)
    dlock.finish(holder)
    result = dlock.finish(waiter)
    assert (result.returncode, result.stdout) == (70, "")


def test_a_broken_lock_passes_on_only_when_the_group_is_dead(dlock, server):
    holder, rival = contest(dlock, server)
    assert dlock("break", "job", "--token", holder.token).returncode == 0
    assert rival.wait(30) == 0
    assert_stopped(dlock, holder, 76, "no longer has it")


def test_max_hold_stops_the_group_before_the_release(dlock, server):
    holder, rival = contest(dlock, server, "--max-hold", "4s", ttl="5min")
    assert rival.wait(30) == 0
    assert_stopped(dlock, holder, 76, "--max-hold")


def test_what_the_command_leaves_behind_is_stopped_before_the_release(dlock, server):
    script = f"{HELPER} ready; read _; (sleep 0.1; echo late) & exit 4"
    holder, rival = contest(dlock, server, script=script)
    result = dlock.finish(holder)
    assert (result.returncode, result.stdout) == (4, "late\n")
    assert "left processes behind" in result.stderr
    assert rival.wait(30) == 0
    until(lambda: server.claims("job") == 0)
