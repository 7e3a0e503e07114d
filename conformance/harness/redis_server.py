"""A throwaway Redis on a free loopback port."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import redis

from harness.certificates import certificate
from harness.processes import free_port, spawn, stop, until


class RedisServer:
    """Runs `redis-server`, or the program that `REDIS_SERVER` names, such as `valkey-server`."""

    scheme = "redis"
    #: A scenario that restarts or promotes a server must use `bare_address`.
    query = "holdoff=0"

    def __init__(
        self, *options: str, port: int | None = None, file: str = "", wrapper: Sequence[str] = ()
    ) -> None:
        self.wrapper = wrapper
        self.program = os.environ.get("REDIS_SERVER", "redis-server")
        if shutil.which(self.program) is None:
            raise RuntimeError(f"{self.program} is not installed")
        self._folder = tempfile.TemporaryDirectory(prefix="dlock-")
        self.folder, self.options = Path(self._folder.name), options
        self.socket = self.folder / "redis.sock"
        (self.folder / "redis.conf").write_text(file)
        # Another process may take a free port before the server does.
        for _ in range(5):
            self.port = port or free_port()
            if self.start():
                break
        else:
            raise RuntimeError(f"{self.program} did not start")
        self.ports: Sequence[int] = [self.port]
        self.url = self.address(self.port)
        self.admin = redis.Redis(unix_socket_path=str(self.socket))

    def listening(self) -> list[str]:
        return ["--port", str(self.port)]

    def start(self) -> bool:
        command = [self.program, str(self.folder / "redis.conf"), "--bind", "127.0.0.1"]
        command += [*self.listening(), "--dir", str(self.folder), "--unixsocket", str(self.socket)]
        if "--sentinel" not in self.options:
            command += ["--save", "", "--repl-diskless-sync-delay", "0"]
        self.process = spawn([*self.wrapper, *command, *self.options], stdout=subprocess.DEVNULL)
        until(lambda: self._answers() or self.process.poll() is not None, what="Redis")
        return self.process.poll() is None

    def kill(self) -> None:
        stop(self.process)

    def _answers(self) -> bool:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self.socket))
            probe.sendall(b"PING\r\n")
            return bool(probe.recv(1))
        return False

    def bare_address(self, *ports: int) -> str:
        return f"{self.scheme}://127.0.0.1:{ports[0]}"

    def address(self, *ports: int) -> str:
        return f"{self.bare_address(*ports)}?{self.query}"

    def run(self, *command: object) -> Any:
        """The server's own reply, which redis-py has not reshaped."""
        return self.admin.execute_command(*command)  # type: ignore[no-untyped-call]

    def info(self, section: str) -> dict[str, Any]:
        return self.admin.info(section)

    def claims(self, name: str, prefix: str = "") -> int:
        """How many claims, granted or waiting, the records hold for `name`."""
        key, count = (prefix + name).encode(), 0
        for records in self.run("KEYS", f"{prefix}dlock:records*"):
            if not records.endswith((b":marker", b":counter", b":cells")):
                fields = cast("dict[bytes, bytes]", self.admin.hgetall(records))
                count += fields.get(key, b"")[:1] == b"\1"
                count += sum(field.startswith(key + b"\0") for field in fields)
        return count

    def leftovers(self) -> list[bytes]:
        """Everything stored, but for the counters and markers."""
        found = []
        for key in self.admin.scan_iter(count=1000):
            if b"dlock:records" not in key:
                found.append(key)
            elif not key.endswith((b":marker", b":counter")):
                fields = (field for field, _ in self.admin.hscan_iter(key, count=1000))
                found += [field for field in fields if field[:1] not in (b"", b"\0")]
        return found

    def calls(self, command: str) -> int:
        return int(self.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0))

    def __enter__(self) -> RedisServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.admin.close()
        self.kill()
        self._folder.cleanup()


class TlsServer(RedisServer):
    """It demands a client certificate."""

    scheme = "rediss"

    def listening(self) -> list[str]:
        self.ca = certificate(self.folder, "ca")
        own, client = (certificate(self.folder, it, "ca").with_suffix(".pem") for it in "ab")
        self.identity = f"tls_cert={client}&tls_key={client}"
        self.query = f"holdoff=0&tls_ca={self.ca}&{self.identity}"
        files = [f"--tls-cert-file {own}", f"--tls-key-file {own}", f"--tls-ca-cert-file {self.ca}"]
        return " ".join([f"--port 0 --tls-port {self.port}", *files]).split()


class ScriptlessServer(RedisServer):
    query = "holdoff=0&scripts=off"

    def __init__(self, *options: str) -> None:
        super().__init__(*options, file="user default on nopass ~* &* +@all -@scripting\n")

    def claims(self, name: str, prefix: str = "") -> int:
        return int(self.run("EXISTS", prefix + name))
