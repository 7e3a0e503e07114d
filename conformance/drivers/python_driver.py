"""The Python drivers: `python_driver.py blocking` and `python_driver.py asyncio`."""

import asyncio
import ctypes
import dataclasses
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


def given(line: Line, *names: str) -> Line:
    return {name: line[name] for name in names if name in line}


def plain(result: object) -> object:
    match result:
        case dlock.Entry(_, version, written):
            return {"value": result.text, "version": version, "written": written.timestamp()}
        case dlock.Leader(value, token):
            return {"value": value, "token": token}
        case dlock.Claim():
            return dataclasses.asdict(result)
        case dlock.Histogram(buckets, _, total):
            return {"counts": [count for _, count in buckets], "sum": total}
        case dlock.Metrics():
            return {it.name: plain(getattr(result, it.name)) for it in dataclasses.fields(result)}
        case list():
            return [plain(item) for item in result]
    return result


async def gather(items: Any) -> list[Any]:
    return [item async for item in items] if inspect.isasyncgen(items) else list(items)


async def follow(line: Line, items: Any) -> None:
    while True:
        item = await anext(items) if inspect.isasyncgen(items) else next(items)
        say({"seen": line["id"], "item": plain(item)})


def recipe(client: Any, line: Line) -> Any:
    """Starts an op on a cell, an election or a latch, or one of an operator's."""
    name, conditions = line["name"], given(line, "if_version", "token")
    match line["op"]:
        case "get":
            return client.cell(name).get()
        case "set":
            return client.cell(name).set(line["value"], **conditions)
        case "delete":
            return client.cell(name).delete(**conditions)
        case "increment":
            return client.cell(name).update(lambda old: str(int(old or 0) + 1))
        case "watch":
            return follow(line, client.cell(name).watch())
        case "leader":
            return client.election(name).leader()
        case "observe":
            return follow(line, client.election(name).observe())
        case "count_down":
            return client.latch(name, line["count"]).count_down(line.get("key"))
        case "latch_remaining":
            return client.latch(name, line["count"]).remaining()
        case "latch_wait":
            return client.latch(name, line["count"]).wait(line.get("timeout"))
        case "latch_delete":
            return client.latch(name, line["count"]).delete()
        case "stripe":
            return dlock.stripe(name, line["key"], line["stripes"])
        case "inspect":
            return client.inspect(name)
        case "list":
            return gather(client.list(name))
        case "revoke":
            return client.revoke(name, line["token"], **given(line, "now"))
        case "metrics":
            return client.metrics()
        case other:
            raise ValueError(f"unknown op {other}")


class Driver:
    """Obeys lines with either API. A blocking call never suspends, so it needs no event loop."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self.clients: dict[int, Any] = {}
        self.leases: dict[int, Any] = {}
        self.tasks: dict[int, asyncio.Task[None]] = {}

    async def acquire(self, line: Line) -> Line:
        client = self.clients[line["client"]]
        options = given(line, "timeout", "shared", "limit", "label", "max_hold", "cooldown")
        if "owner" in line:
            options["owner"] = self.leases[line["owner"]].owner
        match line:
            case {"op": "campaign"}:
                method, target = client.election(line["name"]).campaign, line["value"]
            case {"op": "once"}:
                method, target = client.acquire_once, line["name"]
            case {"op": op, "names": target}:
                method = client.try_acquire_all if op == "try" else client.acquire_all
            case {"op": op, "name": target}:
                method = client.try_acquire if op == "try" else client.acquire
        lease = await settled(method(target, **options))
        if lease is None:
            return {"token": None}
        self.leases[line["id"]] = lease
        lease.on_lost(lambda: say({"lost": line["id"], "at": time.monotonic()}))
        return {"token": lease.token, "tokens": lease.tokens}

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
            case "acquire" | "try" | "once" | "campaign":
                return await self.acquire(line)
            case "cancel":
                self.tasks[line["call"]].cancel()
            case "state" if lease:
                return {"valid": lease.valid, "remaining": lease.remaining}
            case "check" if lease:
                lease.check()
            case "downgrade" if lease:
                await settled(lease.downgrade())
            case "release" if lease:
                await settled(lease.release(wait=line["wait"]))
            case "block":
                # PyDLL keeps the GIL.
                ctypes.PyDLL(None).usleep(int(line["seconds"] * 1e6))
            case "close":
                await settled(self.clients[line["client"]].close())
            case _:
                return {"result": plain(await settled(recipe(self.clients[line["client"]], line)))}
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
        lines = asyncio.StreamReader(limit=1 << 24)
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
