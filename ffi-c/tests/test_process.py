"""dlock as a guest in a C process: the cases in process.c."""

import shutil
import signal
import time

import pytest

from harness.processes import until


@pytest.fixture(params=["shared", "static"])
def program(request, cases):
    return cases[request.param]


def test_a_sigint_handler_cancels_a_wait(start, program, server):
    process = start(program, "sigint_cancels")
    until(lambda: server.claims("job") == 2)
    sent = time.monotonic()
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "cancelled\n"
    assert time.monotonic() - sent < 0.2
    until(lambda: server.claims("job") == 1)
    assert process.communicate("\n", 10) == ("", "")
    assert process.returncode == 0


def test_exit_from_a_signal_handler_during_a_wait_does_not_hang(start, program, server):
    process = start(program, "sigint_exits")
    until(lambda: server.claims("job") == 2)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=5) == ("", "")
    assert process.returncode == 0


def test_pthread_cancel_does_not_abort(run, program):
    run(program, "pthread_cancel_waits_for_the_call")


@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_a_broken_connection_raises_no_sigpipe(run, cases, server, transport):
    url = server.url if transport == "tcp" else f"redis+unix://{server.socket}?holdoff=0"
    run(cases["shared"], "cycle_while_connections_break", url=url)


def test_fork(run, program, server):
    run(program, "a_child_connects_afresh_and_the_parent_still_holds")
    assert server.leftovers() == []


@pytest.mark.parametrize(
    ("case", "claims_left"),
    [
        ("exit_holding", 0),
        ("exit_with_callbacks_pending", 0),
        ("exit_by_pthread_exit", 0),
        ("exit_inside_stdio", 0),
        ("exit_with_a_thread", 1),
        ("exit_with_a_thread_inside_stdio", 1),
        ("exit_with_a_running_callback", 1),
    ],
)
def test_exit_releases_unless_a_thread_may_be_working(run, program, server, case, claims_left):
    assert run(program, case) == []
    assert server.claims("job") == claims_left


def test_exit_flushes_what_was_written_under_the_lock_before_releasing(run, program, server):
    assert run(program, "exit_with_buffered_output") == ["flushed"]
    assert server.leftovers() == []


def test_a_program_named_like_our_threads_keeps_its_lock(run, cases, server, tmp_path):
    run(shutil.copy(cases["shared"], tmp_path / "dlock"), "exit_with_a_thread")
    assert server.claims("job") == 1


def test_exit_handlers_and_destructors_still_hold_and_can_call(run, program, server):
    assert run(program, "exit_handlers_use_the_lock") == ["worked", "worked"]
    assert server.leftovers() == []


def test_exit_does_not_wait_for_a_frozen_store(start, program, server):
    process = start(program, "exit_when_told")
    assert process.stdout.readline() == "holding\n"
    server.process.send_signal(signal.SIGSTOP)
    assert process.communicate("\n", 3) == ("", "")
    assert process.returncode == 0


@pytest.mark.hog
def test_five_hundred_processes_exit_cleanly(run, cases, server, soak):
    for case in ["exit_holding", "exit_with_callbacks_pending"] * (250 if soak else 50):
        assert run(cases["shared"], case) == []
        assert server.claims("job") == 0


@pytest.mark.hog
@pytest.mark.soak
def test_a_million_cycles_leave_memory_flat(run, cases, server):
    resident_kib = [int(line) for line in run(cases["shared"], "a_million_cycles")]
    assert len(resident_kib) == 10
    # The smallest allocation, leaked in each cycle of either kind, would add 12 MiB.
    assert resident_kib[-1] - resident_kib[1] < 2048
    assert server.leftovers() == []
