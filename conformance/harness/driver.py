"""The runner's side of a driver process. Times are on the machine's one monotonic clock."""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from concurrent.futures import wait as wait_for
from typing import Any

import pytest

from harness.languages import Language
from harness.processes import spawn, stop, until
from harness.proxy import Proxy

PATIENCE = 30
#: Room for a busy machine. At a ttl of 60 s, a grant that waited for a renewal would take 15 s.
SOON = 5


class Failure(Exception):
    """An error that the library under test reported. It prints as "Kind: message"."""

    def __init__(self, reply: dict[str, Any]) -> None:
        super().__init__(f"{reply['error']}: {reply['message']}")
        self.kind: str = reply["error"]
        self.took: float = reply["at"] - reply["started"]


def times_out(about: str, call: Callable[..., Any], *words: Any, **options: Any) -> Failure:
    """Requires a `Timeout` that matches `about`, soon after the `timeout` among the options.

    A wait gives the store a quarter of a second for its last word. A busy one gets three chances.
    """
    timeout, failures = options["timeout"], []
    for _ in range(3):
        with pytest.raises(Failure) as raised:
            call(*words, **options)
        failure = raised.value
        assert failure.took >= timeout
        if re.match(f"Timeout.*{about}", str(failure)) and failure.took < timeout + 0.5:
            return failure
        assert failure.took > 0.25, failure
        failures.append((failure, failure.took))
    raise AssertionError(failures)


class Driver:
    def __init__(self, language: Language, wrapper: Sequence[str] = ()) -> None:
        self.language = language
        #: Whether it may serve another scenario, once its clients are closed.
        self._is_plain = not wrapper
        self._connects: list[Call] = []
        self._stderr = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
        self.process = spawn([*wrapper, *language.command], encoding="utf-8", **pipes)
        self.losses: dict[int, list[float]] = {}
        self.seen: dict[int, list[Any]] = {}
        self._replies: dict[int, Future[dict[str, Any]]] = {}
        self._ids = itertools.count(1)
        self._writing, self._has_exited = threading.Lock(), False
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            # The process was killed while it wrote.
            if not line.endswith("\n"):
                break
            message = json.loads(line)
            if "lost" in message:
                self.losses.setdefault(message["lost"], []).append(message["at"])
            elif "seen" in message:
                self.seen.setdefault(message["seen"], []).append(message["item"])
            else:
                self._replies.pop(message["id"]).set_result(message)
        self._has_exited = True
        for reply in list(self._replies.values()):
            reply.set_exception(RuntimeError("the driver has exited"))

    def send(self, op: str, **fields: Any) -> Call:
        assert self.process.stdin
        call = Call(self, next(self._ids))
        self._replies[call.id] = call.future
        self._connects += [call] * (op == "connect")
        with self._writing:
            if self._has_exited or self.process.stdin.closed:
                raise BrokenPipeError("the driver has exited")
            print(json.dumps({"id": call.id, "op": op, **fields}), file=self.process.stdin)
            self.process.stdin.flush()
        return call

    def close_clients(self) -> None:
        connects, self._connects = self._connects, []
        self._is_plain &= self.process.poll() is None and all(call.done for call in connects)
        for call in connects:
            if self._is_plain and "error" not in call.future.result():
                self.send("close", client=call.id)

    def is_at_rest(self, seconds: float) -> bool:
        """Whether it answers all that it has been asked within `seconds`, and has said no more."""
        if not self._is_plain:
            return False
        _, pending = wait_for(list(self._replies.values()), seconds)
        is_quiet = os.fstat(self._stderr.fileno()).st_size == 0
        return not pending and is_quiet and self.process.poll() is None

    def pause(self) -> None:
        self._is_plain = False
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        stop(self.process)

    def finish(self) -> str:
        """Ends the process, and returns what it wrote to stderr."""
        self.kill()
        # A line that was sent too late is still in the buffer.
        with self._writing, contextlib.suppress(BrokenPipeError):
            assert self.process.stdin
            self.process.stdin.close()
        with self._stderr:
            self._stderr.seek(0)
            return self._stderr.read()


class Call:
    def __init__(self, driver: Driver, id: int) -> None:
        self.driver, self.id = driver, id
        self.future: Future[dict[str, Any]] = Future()

    @property
    def done(self) -> bool:
        return self.future.done()

    def reply(self, timeout: float = PATIENCE) -> dict[str, Any]:
        reply = self.future.result(timeout)
        if "error" in reply:
            raise Failure(reply)
        return reply

    def result(self, timeout: float = PATIENCE) -> Any:
        return self.reply(timeout).get("result")

    @property
    def seen(self) -> list[Any]:
        """What a `watch` or an `observe` has yielded."""
        return self.driver.seen.get(self.id, [])

    def lease(self, timeout: float = PATIENCE) -> Lease:
        return Lease(self, self.reply(timeout))

    def cancel(self) -> None:
        self.driver.send("cancel", call=self.id).reply()


class Lease:
    def __init__(self, call: Call, reply: dict[str, Any]) -> None:
        self.driver, self.id = call.driver, call.id
        self.token: int = reply["token"]
        self.tokens: dict[str, int] = reply.get("tokens", {})
        self.granted_at: float = reply["at"]

    def state(self) -> dict[str, Any]:
        return self.driver.send("state", lease=self.id).reply()

    @property
    def valid(self) -> bool:
        return bool(self.state()["valid"])

    @property
    def losses(self) -> list[float]:
        """When each loss callback ran."""
        return self.driver.losses.get(self.id, [])

    def lost_at(self) -> float:
        return until(lambda: self.losses, what="the loss callback")[0]

    def check(self) -> None:
        self.driver.send("check", lease=self.id).reply()

    def downgrade(self) -> None:
        self.driver.send("downgrade", lease=self.id).reply()

    def start_release(self, wait: bool = True) -> Call:
        return self.driver.send("release", lease=self.id, wait=wait)

    def release(self, wait: bool = True) -> dict[str, Any]:
        return self.start_release(wait).reply()


class Client:
    """A client inside a driver. `link` is the proxy between it and the store, if there is one."""

    link: Proxy

    def __init__(self, driver: Driver, url: str, **fields: str) -> None:
        self.driver = driver
        self.connecting = driver.send("connect", url=url, **fields)

    def start(
        self, name: str | list[str], op: str = "acquire", owner: Lease | None = None, **options: Any
    ) -> Call:
        if owner is not None:
            options["owner"] = owner.id
        options["name" if isinstance(name, str) else "names"] = name
        return self.driver.send(op, client=self.connecting.id, **options)

    def call(self, op: str, name: str, **fields: Any) -> Any:
        return self.start(name, op, **fields).result()

    def acquire(self, name: str | list[str], **options: Any) -> Lease:
        return self.start(name, **options).lease()

    def try_acquire(self, name: str | list[str], op: str = "try", **options: Any) -> Lease | None:
        lease = self.start(name, op, **options).lease()
        return None if lease.token is None else lease

    def once(self, name: str, cooldown: float) -> Lease | None:
        return self.try_acquire(name, "once", cooldown=cooldown)

    def close(self) -> dict[str, Any]:
        return self.driver.send("close", client=self.connecting.id).reply()
