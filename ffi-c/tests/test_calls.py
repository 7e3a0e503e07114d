"""The cases in calls.c and callbacks.c, which make their own assertions."""

import re
from pathlib import Path

import pytest

VALGRIND = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full", "--fair-sched=try"]
CASES = [
    case
    for file in ("calls.c", "callbacks.c")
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
