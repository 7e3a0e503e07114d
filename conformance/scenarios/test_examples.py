"""The programs in examples/, each of which checks its own result."""

import sys
from subprocess import PIPE

import pytest

from harness import ROOT
from harness.processes import spawn, stop

EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.py") if path.stem != "plumbing")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_passes_its_own_check(server, example):
    command = ["env", f"DLOCK_URL={server.url}", sys.executable, example]
    program = spawn(command, stdout=PIPE, stderr=PIPE)
    try:
        output, errors = program.communicate(timeout=60)
    finally:
        stop(program)
    assert (program.returncode, errors) == (0, ""), output
    assert "OK: " in output
