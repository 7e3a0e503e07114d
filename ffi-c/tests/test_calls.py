"""The cases in calls.c, callbacks.c, recipes.c, operator.c and fuzz.c, which check themselves."""

import os
import re
from pathlib import Path

import pytest

from harness import ROOT

VALGRIND = [
    *("valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full", "--fair-sched=try"),
    *("--num-callers=40", f"--suppressions={ROOT}/dist/c/share/dlock/dlock.supp"),
]
CASES = [
    case
    for file in ("calls.c", "callbacks.c", "recipes.c", "operator.c")
    for case in re.findall(
        r"CASE\((\w+)\)", (Path(__file__).parent / "programs" / file).read_text()
    )
]
assert CASES


@pytest.mark.parametrize("case", CASES)
def test_static(run, cases, case):
    assert run(cases["static"], case) == []


@pytest.mark.parametrize("case", CASES)
def test_under_valgrind(run, cases, case):
    assert run(*VALGRIND, cases["shared"], case) == []


@pytest.mark.parametrize("case", ["exit_with_callbacks_pending", "exit_handlers_use_the_lock"])
def test_exit_under_valgrind(run, cases, case):
    run(*VALGRIND, cases["shared"], case)


def test_the_suppression_hides_no_leaked_handle(start, cases):
    process = start(*VALGRIND, cases["shared"], "leak_leases")
    _, report = process.communicate(timeout=60)
    assert "definitely lost" in report
    assert "case_leak_leases" in report
    assert process.returncode == 9


@pytest.mark.parametrize("store", ["memory", "redis"])
@pytest.mark.parametrize("wrapper", [[], VALGRIND], ids=["plain", "valgrind"])
def test_random_calls(run, cases, monkeypatch, server, soak, store, wrapper):
    if wrapper and not soak:
        pytest.skip("needs --soak")
    seed = os.environ.get("DLOCK_SEED", "1")
    print(f"DLOCK_SEED={seed}")  # A program that crashes or hangs cannot say.
    monkeypatch.setenv("DLOCK_SEED", seed)
    monkeypatch.setenv("DLOCK_SECONDS", "15" if soak else "1")
    # With a short ttl, a release that a busy machine has delayed holds nobody up for long.
    url = "memory:" if store == "memory" else f"{server.url}&ttl=3s"
    assert run(*wrapper, cases["shared"], "fuzz", url=url) == []
