import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.processes import spawn, stop, until

PACKAGE = ROOT / "dist" / "c"
PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles against the package, with the flags that the manual gives. Returns the program."""

    def pkg_config(*arguments):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(PACKAGE / "lib" / "pkgconfig")}
        command = ["pkg-config", *arguments, "dlock"]
        return subprocess.check_output(command, env=environment, text=True).split()

    def build(*arguments, static=False, compiler="cc"):
        program = tmp_path_factory.mktemp("c") / "program"
        flags = [*pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{PACKAGE / 'lib'}"]
        if static:
            flags = pkg_config("--cflags", "--libs", "--static")
            flags[flags.index("-ldlock")] = "-l:libdlock.a"
        warnings = ["-Wall", "-Wextra", "-Werror"]
        command = [compiler, "-g", "-pthread", *warnings, "-o", program, *arguments, *flags]
        subprocess.run(command, check=True)
        return program

    return build


@pytest.fixture(scope="session")
def cases(build):
    """The program that holds every case in `programs`, linked each way."""
    arguments = ["-std=c23", "-D_GNU_SOURCE", "-rdynamic", *PROGRAMS.glob("*.c"), "-ldl"]
    return {"shared": build(*arguments), "static": build(*arguments, static=True)}


@pytest.fixture
def start(server):
    """Starts a program whose DLOCK_URL is the server's, with a ttl that outlasts the test."""
    processes = []

    def start(*command, url=None):
        environment = {**os.environ, "DLOCK_URL": url or f"{server.url}&ttl=5m"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(spawn(command, env=environment, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            stop(process)


@pytest.fixture
def run(start, server):
    """Runs a program, which must exit cleanly and quietly. Returns the lines that it printed.

    It can print "claims NAME COUNT" to wait until the store has that many, or "hang up".
    """

    def run(*command, url=None):
        printed = []
        process = start(*command, url=url)
        for line in process.stdout:
            match line.split():
                case ["claims", name, count]:
                    until(lambda name=name, n=int(count): server.claims(name) == n, 60)
                case ["hang", "up"]:
                    kill = server.admin.client_kill_filter
                    assert kill(_type="normal", skipme=True) + kill(_type="pubsub")
                case _:
                    printed.append(line.strip())
                    continue
            print(file=process.stdin, flush=True)
        complaints = process.stderr.read()
        assert not complaints, complaints
        assert process.wait() == 0
        return printed

    return run
