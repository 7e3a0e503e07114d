"""Throwaway ZooKeeper servers on free loopback ports: Debian's 3.8.0, or Maven Central's 3.10."""

import contextlib
import functools
import itertools
import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError

from harness import BUILD
from harness.processes import for_the_run, free_port, spawn, stop, until

QUICK_START = (
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx512m"),
    # A follower gives a new leader five tries to start listening. If a busy machine takes longer,
    # there is no quorum until `initLimit` has passed.
    "-Dzookeeper.leaderConnectDelayDuringRetryMs=500",
)
SETTINGS = {
    "clientPortAddress": "127.0.0.1",
    "admin.enableServer": "false",
    "4lw.commands.whitelist": "*",
    "maxClientCnxns": 0,
    # Short ticks allow short sessions, and end them on time.
    "tickTime": 100,
    "maxSessionTimeout": 300_000,
    "initLimit": 100,
    "syncLimit": 30,
    "forceSync": "no",
    "preAllocSize": 1024,
}


def class_path(version: str) -> str:
    if version == "3.8":
        return "/usr/share/java/zookeeper.jar"
    return (BUILD / "zookeeper" / "class.path").read_text()


class ZooKeeperServer(contextlib.ExitStack):
    """Entering it starts it. `data` may be filled before that."""

    def __init__(
        self, version: str = "3.8", java: Sequence[str] = QUICK_START, **settings: object
    ) -> None:
        super().__init__()
        self.data = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dlock-")))
        self.port = free_port()
        self.url = f"zk://127.0.0.1:{self.port}"
        self.settings = {**SETTINGS, "dataDir": self.data, "clientPort": self.port, **settings}
        main = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
        self.command = ["java", *java, "-cp", class_path(version), main, f"{self.data}/zoo.cfg"]

    def start(self) -> None:
        lines = [f"{name}={value}\n" for name, value in self.settings.items()]
        (self.data / "zoo.cfg").write_text("".join(lines))
        self.process = spawn(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.callback(stop, self.process)

    def kill(self) -> None:
        stop(self.process)

    def ask(self, word: str) -> str:
        """The answer to a four-letter word, or nothing."""
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port), 1) as probe,
        ):
            probe.sendall(word.encode())
            return probe.makefile().read()
        return ""

    def metric(self, name: str) -> int:
        [value] = re.findall(rf"^zk_{name}\t(\d+)", self.ask("mntr"), re.MULTILINE)
        return int(value)

    def mode(self) -> str:
        """Empty, unless it serves as "standalone", "leader" or "follower"."""
        return "".join(re.findall(r"^Mode: (\w+)", self.ask("srvr"), re.MULTILINE))

    def wait(self) -> None:
        until(lambda: self.mode() or self.process.poll() is not None, 90, "ZooKeeper")
        assert self.process.poll() is None, "ZooKeeper did not start"

    def __enter__(self) -> ZooKeeperServer:
        self.start()
        self.wait()
        return self


class Ensemble(contextlib.ExitStack):
    def __init__(self, version: str = "3.8", **settings: object) -> None:
        super().__init__()
        for number in "123":
            settings[f"server.{number}"] = f"127.0.0.1:{free_port()}:{free_port()}"
        self.servers = [self.push(ZooKeeperServer(version, QUICK_START, **settings)) for _ in "123"]

    def having(self, mode: str) -> ZooKeeperServer:
        return until(lambda: [each for each in self.servers if each.mode() == mode], 60, mode)[0]

    def __enter__(self) -> Ensemble:
        for number, server in zip("123", self.servers, strict=True):
            (server.data / "myid").write_text(number)
            server.start()
        for server in self.servers:
            server.wait()
        return self


class Chroot:
    """One test's part of a server."""

    def __init__(self, process: ZooKeeperServer, admin: KazooClient, root: str) -> None:
        self.process, self.admin, self.root, self.port = process, admin, root, process.port
        self.ports, self.url = [self.port], self.address(self.port)

    def address(self, *ports: int) -> str:
        return f"zk://127.0.0.1:{ports[0]}{self.root}"

    def folder(self, name: str) -> str:
        return self.root + (name if name.startswith("/") else f"/dlock/{quote(name, safe=':')}")

    def children(self, path: str) -> list[str]:
        try:
            return sorted(self.admin.get_children(path))
        except NoNodeError:
            return []

    def claims(self, name: str) -> int:
        nodes = self.children(self.folder(name))
        return len({re.sub(r"((lock-|__\w+?__)-?\d+|shared)$", "", node) for node in nodes})

    def leftovers(self) -> list[str]:
        others = [node for node in self.children(self.root) if node != "dlock"]
        folders = [node for node in self.children(f"{self.root}/dlock") if node != ".cells"]
        return others + folders + self.cells()

    def cells(self) -> list[str]:
        home = f"{self.root}/dlock/.cells"
        buckets = [f"{home}/{bucket}" for bucket in self.children(home)]
        return [f"{bucket}/{cell}" for bucket in buckets for cell in self.children(bucket)]


_roots = (f"/test{number}" for number in itertools.count())


@contextlib.contextmanager
def chroot(process: ZooKeeperServer) -> Iterator[Chroot]:
    admin = KazooClient(f"127.0.0.1:{process.port}", timeout=30)
    admin.start(30)
    try:
        yield Chroot(process, admin, next(_roots))
    finally:
        admin.stop()
        admin.close()


@functools.cache
def _running(version: str) -> ZooKeeperServer:
    return for_the_run(ZooKeeperServer(version))


def shared(version: str) -> contextlib.AbstractContextManager[Chroot]:
    return chroot(_running(version))
