"""dlock's interfaces, and their peers."""

import sys

from bench.jobs import Contender
from harness import BUILD, RELEASE


def python(worker: str, library: str, title: str = "", feature: str = "") -> Contender:
    command = (sys.executable, "-m", f"bench.python.{worker}", library)
    return Contender(title or library, command, feature=feature)


def node(library: str, title: str = "") -> Contender:
    return Contender(title or library, ("node", str(BUILD / "node" / "bench.mjs"), library), 1)


def java(library: str, title: str = "") -> Contender:
    return Contender(title or library, ("java", f"@{BUILD / 'jvm' / 'bench.args'}", library), 8)


def rust(style: str, title: str) -> Contender:
    return Contender(title, (str(RELEASE / "bench"), style))


RUST, TOKIO = rust("threads", "Rust"), rust("tasks", "async Rust")
C = Contender("C", (str(BUILD / "c" / "bench"),))
PYTHON, ASYNCIO = python("threads", "dlock", "Python"), python("tasks", "dlock", "asyncio")
NODE, WASM = node("dlock", "Node"), node("wasm", "WebAssembly")
JAVA = java("dlock", "Java")
COMMAND = python("command", "dlock", "the command")

REDIS_PY, REDIS_ASYNCIO = python("threads", "redis-py"), python("tasks", "redis-py")
PYTHON_REDIS_LOCK, KAZOO = python("threads", "python-redis-lock"), python("threads", "kazoo")
REDIS_SEMAPHORE, NODE_REDLOCK = node("redis-semaphore"), node("node-redlock")
REDISSON, FENCED, CURATOR = java("Redisson"), java("RFencedLock"), java("Curator")
SHEDLOCK, SPRING = java("ShedLock"), java("JdbcLockRegistry")
FLOCK = python("command", "flock", "flock on a file")

#: Two bare round trips to each store, whatever the feature.
BARE = {
    "redis": rust("bare", "bare round trips"),
    **dict.fromkeys(["zk", "postgres", "mysql"], java("bare", "bare round trips")),
    "sqlite": python("threads", "bare", "bare statements", feature="wait"),
}
