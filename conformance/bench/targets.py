"""The workloads for which dlock has a target, or a figure in the manual."""

from dataclasses import replace

from bench.contenders import (
    ASYNCIO,
    BARE,
    COMMAND,
    CURATOR,
    FENCED,
    FLOCK,
    JAVA,
    KAZOO,
    NODE,
    NODE_REDLOCK,
    PYTHON,
    PYTHON_REDIS_LOCK,
    REDIS_ASYNCIO,
    REDIS_PY,
    REDIS_SEMAPHORE,
    REDISSON,
    RUST,
    SHEDLOCK,
    SPRING,
    TOKIO,
    WASM,
    C,
    python,
)
from bench.jobs import Contender, Job, Row
from bench.stores import SLOW

ONE, CROWD, HOT = Job(), Job(callers=64), Job(callers=64, names="one")
HAND_OVER = Job("hand-over", hold=5)


def between_processes(title: str, job: Job, peer: str, target: float | None) -> Row:
    peers = {python("processes", peer): target}
    return Row(title, job, python("processes", "dlock"), peers, figure="median")


def javascript(ours: Contender, title: str, job: Job, target: float | None) -> Row:
    return Row(f"{ours.title}, {title}", job, ours, {REDIS_SEMAPHORE: target, NODE_REDLOCK: None})


def recipes(store: str, peer: Contender, *more: str) -> list[Row]:
    def row(job: Job, target: float) -> Row:
        threads = f"{job.callers} thread{'s' * (job.callers > 1)}"
        title = f"Recipes beside {peer.title}: {job.feature}, {threads}"
        return Row(title, job, JAVA, {peer: target}, store)

    alone = [row(Job(it), 1) for it in ("lock_all", "shared", "permits", "cell", "latch", *more)]
    return [*alone, *(row(replace(HOT, feature=it), 2) for it in ("shared", "permits"))]


def start_up(language: str, peer: str) -> Row:
    ours, theirs = python("start", f"{language}:dlock"), python("start", f"{language}:{peer}", peer)
    return Row(f"{language}, start to first lock", ONE, ours, {theirs: 1}, figure="median")


def degraded(route: str) -> Row:
    title, peers = f"Redlock, Rust, 64 tasks, {route}", {replace(TOKIO, title="all up"): 0.8}
    return Row(title, CROWD, replace(TOKIO, route=route), peers, "redlock")


ROWS = [
    Row("Python, one caller", ONE, PYTHON, {REDIS_PY: 1.25, PYTHON_REDIS_LOCK: 2.5}),
    Row(
        "Python, one caller, release(wait=False)",
        ONE,
        python("threads", "dlock-nowait"),
        {REDIS_PY: 2},
    ),
    Row("Python, 16 threads", Job(callers=16), PYTHON, {REDIS_PY: 2}),
    Row("asyncio, one task", ONE, ASYNCIO, {REDIS_ASYNCIO: None}),
    Row("asyncio, 256 tasks", Job(callers=256), ASYNCIO, {REDIS_ASYNCIO: 5}),
    Row(
        "Python, a cycle after 100 ms idle",
        Job(pause=100),
        PYTHON,
        {REDIS_PY: None},
        figure="median",
    ),
    between_processes("Python, hand-over, median", HAND_OVER, "python-redis-lock", 2),
    replace(
        between_processes(
            "Python, 8 processes, idle time per grant", Job("gaps", 8, "one", 1), "redis-py", 2
        ),
        figure="mean",
    ),
    replace(
        between_processes(
            "Python, 8 processes, p99 wait", Job("waits", 8, "one", 1), "python-redis-lock", 1
        ),
        figure="p99",
    ),
    Row("Rust, one caller", ONE, RUST, {BARE["redis"]: 0.85}),
    Row("Rust, one task", ONE, TOKIO, {BARE["redis"]: None}),
    Row("C, one caller", ONE, C, {BARE["redis"]: 0.85}),
    javascript(NODE, "one caller", ONE, 0.8),
    javascript(NODE, "64 in flight", CROWD, 2),
    javascript(NODE, "512 in flight", Job(callers=512), 2),
    javascript(NODE, "64 in flight, one name", HOT, 2),
    javascript(WASM, "one caller", ONE, 1),
    javascript(WASM, "64 in flight", CROWD, 1.5),
    javascript(WASM, "512 in flight", Job(callers=512), None),
    javascript(WASM, "64 in flight, one name", HOT, None),
    Row("Java, one caller", ONE, JAVA, {REDISSON: 1.5, FENCED: 1.5}),
    Row("Java, 64 threads", CROWD, JAVA, {REDISSON: 2, FENCED: 2}),
    Row("Java, async, 64 in flight", Job("futures", 64), JAVA, {REDISSON: 2, FENCED: 2}),
    start_up("Python", "redis-py"),
    start_up("Node", "redis-semaphore"),
    start_up("Java", "Redisson"),
    Row(
        "Command, time that dlock run adds to true",
        ONE,
        COMMAND,
        {FLOCK: None},
        figure="median",
        budget=10_000,
    ),
    Row(f"{SLOW}: Python, one caller", ONE, PYTHON, {REDIS_PY: None}, route=SLOW),
    Row(f"{SLOW}: Python, 16 threads", Job(callers=16), PYTHON, {REDIS_PY: None}, route=SLOW),
    Row(
        f"{SLOW}: asyncio, 256 tasks", Job(callers=256), ASYNCIO, {REDIS_ASYNCIO: None}, route=SLOW
    ),
    replace(
        between_processes(f"{SLOW}: hand-over", HAND_OVER, "python-redis-lock", None), route=SLOW
    ),
    *recipes("redis", REDISSON),
    Row("Redlock, Node, 64 in flight", CROWD, NODE, {NODE_REDLOCK: 2}, "redlock"),
    degraded("two of five nodes down"),
    degraded("two of five nodes hang"),
    Row("ZooKeeper, Java, one caller", ONE, JAVA, {CURATOR: 1.2}, "zk"),
    Row("ZooKeeper, Java, 64 threads", CROWD, JAVA, {CURATOR: 4}, "zk"),
    Row("ZooKeeper, Python, one caller", ONE, PYTHON, {KAZOO: 2}, "zk"),
    replace(between_processes("ZooKeeper, hand-over", HAND_OVER, "kazoo", None), store="zk"),
    *recipes("zk", CURATOR, "election"),
    Row("PostgreSQL, Java, one caller", ONE, JAVA, {SHEDLOCK: 1, SPRING: 1}, "postgres"),
    Row("PostgreSQL, Java, 64 threads", CROWD, JAVA, {SHEDLOCK: 2, SPRING: 2}, "postgres"),
    Row("MariaDB, Java, one caller", ONE, JAVA, {SHEDLOCK: 1, SPRING: 1}, "mysql"),
    Row("MariaDB, Java, 64 threads", CROWD, JAVA, {SHEDLOCK: 2, SPRING: 2}, "mysql"),
]
