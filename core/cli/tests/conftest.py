import contextlib
import json
import os
import subprocess

import pytest

from harness import RELEASE
from harness.processes import spawn, stop, until


class Cli(contextlib.ExitStack):
    """Runs `dlock` in a folder of its own, with no terminal, on the test's server."""

    program = RELEASE / "dlock"

    def __init__(self, folder, url):
        super().__init__()
        self.folder, self.url = folder, url

    def spawn(self, command, url=None, **options):
        environment = {"PATH": f"{RELEASE}:{os.environ['PATH']}", "DLOCK_URL": url or self.url}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {**pipes, "start_new_session": True, **options}
        command = ["env", "--default-signal", *map(str, command)]
        process = spawn(command, cwd=self.folder, env=environment, encoding="utf-8", **options)
        self.callback(stop, process)
        return process

    def start(self, *arguments, **options):
        return self.spawn([self.program, *arguments], **options)

    def __call__(self, *arguments, input="", **options):
        return self.finish(self.start(*arguments, **options), input)

    @staticmethod
    def finish(process, input=""):
        streams = process.communicate(input, timeout=60)
        return subprocess.CompletedProcess(process.args, process.returncode, *streams)

    def json(self, *arguments, **options):
        result = self(*arguments, "--json", **options)
        assert not any(json.loads(line)["error"] for line in result.stderr.splitlines())
        return [json.loads(line) for line in result.stdout.splitlines()]

    def hold(self, *arguments, script="read _; true", **options):
        """Returns once `script` runs under the lock. The process gains `child` and `token`."""
        # A script says itself when it is ready if it has something to set up first.
        script = script if "ready;" in script else f"ready; {script}"
        script = f"ready() {{ echo $$ $DLOCK_TOKEN; }}; {script}"
        process = self.start("run", *arguments, "--", "sh", "-c", script, **options)
        line = process.stdout.readline()
        assert line, process.stderr.read()
        process.child, process.token = map(int, line.split())
        return process

    def queue(self, server, name, *options, command=("true",), **more):
        before = server.claims(name)
        process = self.start("run", *options, name, "--", *command, **more)
        until(lambda: server.claims(name) > before, 30, "the claim")
        return process


@pytest.fixture
def dlock(server, tmp_path):
    with Cli(tmp_path, server.url) as cli:
        yield cli
