"""From the start of a new process, through its imports, until it has a lock."""

import subprocess
import sys
import time
import uuid

from bench.contenders import JAVA, REDISSON
from bench.python.lines import Order, serve
from harness import BUILD


def python(module: str, lock: str) -> tuple[str, ...]:
    program = f"import sys, {module}; _, url, name = sys.argv; held = {lock}; print('locked')"
    return (sys.executable, "-u", "-c", program)


def node(imports: str, lock: str) -> tuple[str, ...]:
    program = f"{imports}; const [, url, name] = process.argv; await {lock}; console.log('locked')"
    return ("node", "--input-type=module", "-e", program)


#: Each is given an address and a name.
PROGRAMS = {
    "Python:dlock": python("dlock", "dlock.connect(url).acquire(name)"),
    "Python:redis-py": python("redis", "redis.from_url(url).lock(name, timeout=10).acquire()"),
    "Node:dlock": node("import { connect } from 'libdlock'", "(await connect(url)).acquire(name)"),
    "Node:redis-semaphore": node(
        "import { Redis } from 'ioredis'; import { Mutex } from 'redis-semaphore'",
        "new Mutex(new Redis(url), name).acquire()",
    ),
    "Java:dlock": JAVA.command,
    "Java:Redisson": REDISSON.command,
}


def first_lock() -> int:
    command = (*PROGRAMS[sys.argv[1]], sys.argv[2], uuid.uuid4().hex)
    began, pipe = time.monotonic_ns(), subprocess.PIPE
    with subprocess.Popen(command, cwd=BUILD / "node", stdin=pipe, stdout=pipe) as process:
        assert process.stdout
        line, took = process.stdout.readline(), time.monotonic_ns() - began
        process.kill()
    assert line == b"locked\n", f"{command} failed"
    return took


def obey(order: Order) -> list[int]:
    return [first_lock() for _ in order.turns(0)]


if __name__ == "__main__":
    serve(obey)
