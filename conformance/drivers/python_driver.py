"""The Python drivers: `python_driver.py blocking` and `python_driver.py asyncio`."""

from __future__ import annotations

import asyncio
import ctypes
import inspect
import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

import dlock

Line = dict[str, Any]
_printing = threading.Lock()


def say(message: Line) -> None:
    with _printing:
        print(json.dumps(message), flush=True)


async def settled(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


class Driver:
    """Obeys lines with either API. A blocking call never suspends, so it needs no event loop."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.clients: dict[int, Any] = {}
        self.leases: dict[int, Any] = {}
        self.tasks: dict[int, asyncio.Task[None]] = {}

    async def acquire(self, line: Line) -> Line:
        client, names = (
            self.clients[line["client"]],
            ("timeout", "shared", "limit", "label", "max_hold"),
        )
        options = {name: line[name] for name in names if name in line}
        if "owner" in line:
            options["owner"] = self.leases[line["owner"]].owner
        method = client.try_acquire if line["op"] == "try" else client.acquire
        lease = await settled(method(line["name"], **options))
        if lease is None:
            return {"token": None}
        self.leases[line["id"]] = lease
        lease.on_lost(lambda: say({"lost": line["id"], "at": time.monotonic()}))
        return {"token": lease.token}

    async def obey(self, line: Line) -> Line:
        lease = self.leases[line["lease"]] if "lease" in line else None
        match line["op"]:
            case "connect":
                callback = (
                    Path(line["password_file"]).read_text if "password_file" in line else None
                )
                self.clients[line["id"]] = await settled(
                    self.api.connect(line["url"], credentials=callback)
                )
            case "acquire" | "try":
                return await self.acquire(line)
            case "cancel":
                self.tasks[line["call"]].cancel()
            case "state" if lease:
                return {"valid": lease.valid, "remaining": lease.remaining}
            case "check" if lease:
                lease.check()
            case "release" if lease:
                await settled(lease.release(wait=line["wait"]))
            case "block":
                # PyDLL keeps the GIL.
                ctypes.PyDLL(None).usleep(int(line["seconds"] * 1e6))
            case "close":
                await settled(self.clients[line["client"]].close())
            case other:
                raise ValueError(f"unknown op {other}")
        return {}

    async def answer(self, line: Line) -> None:
        started = time.monotonic()
        try:
            reply = await self.obey(line)
        except dlock.Error as error:
            reply = {"error": type(error).__name__, "message": str(error)}
        except asyncio.CancelledError:
            reply = {"error": "Cancelled", "message": "cancelled"}
        say({**reply, "id": line["id"], "started": started, "at": time.monotonic()})

    def run_blocking(self) -> None:
        def answer(line: Line) -> None:
            assert not list(self.answer(line).__await__())

        for text in sys.stdin:
            threading.Thread(target=answer, args=(json.loads(text),), daemon=True).start()

    async def run_asyncio(self) -> None:
        lines = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(lines)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        async for text in lines:
            line = json.loads(text)
            self.tasks[line["id"]] = asyncio.create_task(self.answer(line))


if __name__ == "__main__":
    if sys.argv[1] == "asyncio":
        asyncio.run(Driver(dlock.aio).run_asyncio())
    else:
        Driver(dlock).run_blocking()
