"""A driver for redis-py's `Lock`, at its defaults: `connect`, `acquire`, `state` and `release`."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis

Line = dict[str, Any]
made: dict[int, Any] = {}


def obey(line: Line) -> Line:
    match line["op"]:
        case "connect":
            made[line["id"]] = redis.Redis.from_url(line["url"])
        case "acquire":
            lock = made[line["id"]] = made[line["client"]].lock(line["name"])
            return {"token": 0 if lock.acquire(blocking_timeout=line["timeout"]) else None}
        case "state":
            return {"valid": made[line["lease"]].owned()}
        case "release":
            made[line["lease"]].release()
    return {}


def answer(line: Line) -> None:
    started = time.monotonic()
    try:
        reply = obey(line)
    except redis.RedisError as error:
        reply = {"error": type(error).__name__}
    reply |= {"id": line["id"], "started": started, "at": time.monotonic()}
    sys.stdout.write(json.dumps(reply) + "\n")
    sys.stdout.flush()


def main() -> None:
    # A lock belongs to the thread that took it.
    threads: dict[int, ThreadPoolExecutor] = {}
    for line in map(json.loads, sys.stdin):
        key = line.get("lease", line["id"])
        threads.setdefault(key, ThreadPoolExecutor(1)).submit(answer, line)


if __name__ == "__main__":
    main()
