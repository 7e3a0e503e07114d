import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.processes import spawn, stop

PRELUDE = """
import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { Client, connect, DlockError, setLogger, stripe } from "libdlock";

const kind = (kind, message = /./) => (error) => {
  assert.ok(error instanceof DlockError, error);
  assert.equal(error.kind, kind, error);
  assert.match(error.message, message);
  return true;
};
const logs = [];
const keepLogs = () => {
  const keep = (message) => logs.push(message);
  setLogger({ debug() {}, info() {}, warn: keep, error: keep });
};
async function until(condition) {
  for (const start = Date.now(); !(await condition()); await sleep(10)) {
    assert.ok(Date.now() < start + 10_000, `${condition} did not come about`);
  }
}
"""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A project outside the checkout, in which npm has installed the tarball."""
    folder = tmp_path_factory.mktemp("consumer")
    install = Path(__file__).with_name("consumer") / "install.sh"
    subprocess.run([install, ROOT / "dist", folder], check=True)
    return folder


@pytest.fixture
def project(installed, tmp_path):
    (tmp_path / "node_modules").symlink_to(installed / "node_modules")
    return tmp_path


@pytest.fixture
def launch(server, project):
    """Starts `node` in the project, with pipes for its standard streams."""
    processes = []

    def launch(*arguments):
        environment = {"PATH": os.environ["PATH"], "DLOCK_URL": server.url}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        processes.append(spawn(["node", *arguments], cwd=project, env=environment, **pipes))
        return processes[-1]

    yield launch
    for process in processes:
        stop(process)


@pytest.fixture
def node(launch):
    """Runs `node`, which must exit cleanly and quietly. Returns stdout."""

    def node(*arguments, timeout=30):
        process = launch(*arguments)
        output, errors = process.communicate(timeout=timeout)
        assert (process.returncode, errors) == (0, ""), errors
        return output

    return node


@pytest.fixture
def build():
    """What programs import, unless the test is marked with `both_builds`."""
    return "libdlock"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_builds"):
        metafunc.parametrize("build", ["libdlock", "libdlock/wasm"], ids=["addon", "wasm"])


@pytest.fixture
def program(project, build):
    """Writes a module after the prelude, and returns the arguments that run it."""

    def program(source):
        (project / "main.mjs").write_text(PRELUDE.replace("libdlock", build) + source)
        return "--expose-gc", "main.mjs"

    return program


@pytest.fixture
def run(node, program):
    """Runs a module to its end: an await that nothing settles makes Node exit with an error."""
    return lambda source, timeout=30: node(*program(source), timeout=timeout)
