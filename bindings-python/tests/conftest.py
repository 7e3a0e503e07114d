import subprocess
import sys
import textwrap

import pytest

import dlock


@pytest.fixture
def client(server):
    with dlock.connect(server.url, ttl=1) as client:
        yield client


@pytest.fixture
def rival(server):
    with dlock.connect(server.url) as client:
        yield client


@pytest.fixture
def run(server):
    """Runs a program in a new interpreter, which must exit cleanly and quietly. Returns stdout."""

    def run(source, *arguments, timeout=60):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(source), *arguments],
            env={"DLOCK_URL": server.url},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
