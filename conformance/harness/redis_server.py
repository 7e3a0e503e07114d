"""A throwaway Redis on a free loopback port."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import cast

import redis

from harness.processes import free_port, spawn, stop, until


class RedisServer:
    """Runs `redis-server`, or the program that `REDIS_SERVER` names, such as `valkey-server`."""

    def __init__(self, *options: str, port: int | None = None) -> None:
        program = os.environ.get("REDIS_SERVER", "redis-server")
        if shutil.which(program) is None:
            raise RuntimeError(f"{program} is not installed")
        self._folder = tempfile.TemporaryDirectory(prefix="dlock-")
        self.socket = Path(self._folder.name) / "redis.sock"
        # Another process may take a free port before the server does.
        for _ in range(5):
            self.port = port or free_port()
            command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
            command += ["--dir", self._folder.name, "--unixsocket", str(self.socket), *options]
            self.process = spawn(command, stdout=subprocess.DEVNULL)
            until(lambda: self._answers() or self.process.poll() is not None, what="Redis")
            if self.process.poll() is None:
                break
        else:
            raise RuntimeError(f"{program} did not start")
        self.url = f"redis://127.0.0.1:{self.port}"
        self.admin = redis.Redis(unix_socket_path=str(self.socket))

    def _answers(self) -> bool:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self.socket))
            probe.sendall(b"PING\r\n")
            return bool(probe.recv(1))
        return False

    def address(self, port: int) -> str:
        return f"redis://127.0.0.1:{port}"

    def claims(self, name: str, prefix: str = "") -> int:
        """How many claims, granted or waiting, the records hold for `name`."""
        key, records = (prefix + name).encode(), prefix + "dlock:records"
        fields = cast("dict[bytes, bytes]", self.admin.hgetall(records))
        solo = fields.get(key, b"")[:1] == b"\1"
        return solo + sum(field.startswith(key + b"\0") for field in fields)

    def leftovers(self) -> list[bytes]:
        """Everything stored, but for the one counter in each records hash."""
        found = []
        for key in self.admin.scan_iter(count=1000):
            if b"dlock:records" in key:
                found += [field for field, _ in self.admin.hscan_iter(key, count=1000) if field]
            else:
                found.append(key)
        return found

    def calls(self, command: str) -> int:
        stats = self.admin.info("commandstats")
        assert isinstance(stats, dict)
        return int(stats.get(f"cmdstat_{command}", {}).get("calls", 0))

    def __enter__(self) -> RedisServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.admin.close()
        stop(self.process)
        self._folder.cleanup()
