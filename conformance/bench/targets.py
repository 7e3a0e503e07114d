"""What is measured, against whom, and the ratio that dlock aims for."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import BUILD, RELEASE

Command = tuple[str, ...]


@dataclass(frozen=True)
class Row:
    title: str
    ours: Command
    #: Each peer's command, and how many times better dlock aims to be, if there is a target.
    peers: Mapping[str, tuple[Command, float | None]]
    callers: int = 1
    #: "rate" is better when higher; the others are times.
    figure: str = "rate"
    slow_link: bool = False
    store: str = "redis"


def python(
    title: str,
    workload: str,
    targets: dict[str, float | None],
    callers: int = 1,
    figure: str = "rate",
    ours: str = "dlock",
    slow_link: bool = False,
) -> Row:
    worker = (sys.executable, str(Path(__file__).with_name("python_worker.py")), workload)
    peers = {peer: ((*worker, peer), target) for peer, target in targets.items()}
    return Row(title, (*worker, ours), peers, callers, figure, slow_link)


RUST = str(RELEASE / "bench")
FLOOR = (RUST, "floor")
PY, PRL = "redis-py", "python-redis-lock"
REDLOCK = (sys.executable, str(Path(__file__).with_name("degraded.py")), RUST)
COMMAND = (sys.executable, str(Path(__file__).with_name("command_worker.py")))
SQL_PEERS = ["ShedLock", "JdbcLockRegistry"]
C = str(BUILD / "c" / "bench")
NODE = ("node", str(BUILD / "node" / "bench.mjs"))
JAVA = ("java", f"@{BUILD / 'jvm' / 'bench.args'}")


def node(title: str, workload: str, callers: int, target: float | None, ours: str = "dlock") -> Row:
    targets = {"redis-semaphore": target, "node-redlock": None}
    peers = {peer: ((*NODE, workload, peer), ratio) for peer, ratio in targets.items()}
    return Row(title, (*NODE, workload, ours), peers, callers)


def java(
    title: str,
    workload: str,
    callers: int,
    target: float,
    names: Sequence[str] = ("RLock", "RFencedLock"),
) -> Row:
    peers = {peer: ((*JAVA, workload, peer), target) for peer in names}
    return Row(title, (*JAVA, workload, "dlock"), peers, callers)


def on(store: str, row: Row) -> Row:
    return replace(row, store=store)


def recipes(store: str, peer: str, *more: str) -> list[Row]:
    def row(recipe: str, callers: int, target: float) -> Row:
        title = f"Recipes beside {peer}: {recipe}, {callers} thread{'s' * (callers > 1)}"
        ours, theirs = ((*JAVA, "threads", f"{who}:{recipe}") for who in ("dlock", peer))
        return Row(title, ours, {peer: (theirs, target)}, callers, store=store)

    alone = [
        row(name, 1, 1) for name in ("lock_all", "read", "semaphore", "update", "latch", *more)
    ]
    return [*alone, row("read", 64, 2), row("semaphore", 64, 2)]


ROWS = [
    python("Python, one caller", "threads", {PY: 1.25, PRL: 2.5}),
    python("Python, one caller, release(wait=False)", "threads", {PY: 2}, ours="dlock-nowait"),
    python("Python, 16 threads", "threads", {PY: 2}, 16),
    python("asyncio, one task", "tasks", {PY: None}),
    python("asyncio, 256 tasks", "tasks", {PY: 5}, 256),
    python("Python, a cycle after 100 ms idle", "after_idling", {PY: None}, figure="micros"),
    python("Python, hand-over, median", "hand_over", {PRL: 2}, figure="micros"),
    python("Python, 8 processes, idle time per grant", "contended", {PY: 2}, 8, "micros"),
    python("Python, 8 processes, p99 wait", "contended", {PRL: 1}, 8, "p99_micros"),
    Row("Rust, one caller", (RUST, "blocking"), {"bare round trips": (FLOOR, 0.85)}),
    Row("Rust, one task", (RUST, "async"), {"bare round trips": (FLOOR, None)}),
    Row("Rust, 256 tasks", (RUST, "async"), {"bare round trips": (FLOOR, None)}, 256),
    Row("C, one caller", (C,), {"bare round trips": (FLOOR, 0.85)}),
    node("Node, one caller", "own-names", 1, 0.8),
    node("Node, 64 in flight", "own-names", 64, 2),
    node("Node, 512 in flight", "own-names", 512, 2),
    node("Node, 64 in flight, one name", "one-name", 64, 2),
    node("WebAssembly, one caller", "own-names", 1, 1, "wasm"),
    node("WebAssembly, 64 in flight", "own-names", 64, 1.5, "wasm"),
    node("WebAssembly, 512 in flight", "own-names", 512, None, "wasm"),
    node("WebAssembly, 64 in flight, one name", "one-name", 64, None, "wasm"),
    java("Java, one caller", "threads", 1, 1.5),
    java("Java, 64 threads", "threads", 64, 2),
    java("Java, async, 64 in flight", "async", 64, 2),
    Row(
        "Command, time that dlock run adds to true",
        (*COMMAND, "dlock"),
        {"budget": ((*COMMAND, "budget"), 1), "flock on a file": ((*COMMAND, "flock"), None)},
        figure="micros",
    ),
    python("1 ms link: Python, one caller", "threads", {PY: None}, slow_link=True),
    python("1 ms link: Python, 16 threads", "threads", {PY: None}, 16, slow_link=True),
    python("1 ms link: asyncio, 256 tasks", "tasks", {PY: None}, 256, slow_link=True),
    python("1 ms link: hand-over", "hand_over", {PRL: None}, figure="micros", slow_link=True),
    on(
        "redlock",
        replace(
            node("Redlock, Node, 64 in flight", "own-names", 64, 2),
            peers={"node-redlock": ((*NODE, "own-names", "node-redlock"), 2)},
        ),
    ),
    Row(
        "Redlock, Rust, 64 tasks, two of five nodes down",
        (*REDLOCK, "down"),
        {"all up": ((RUST, "async"), 0.8)},
        64,
        store="redlock",
    ),
    Row(
        "Redlock, Rust, 64 tasks, two of five nodes hang",
        (*REDLOCK, "hanging"),
        {"all up": ((RUST, "async"), 0.8)},
        64,
        store="redlock",
    ),
    on("zk", java("ZooKeeper, Java, one caller", "threads", 1, 1.2, ["Curator"])),
    on("zk", java("ZooKeeper, Java, 64 threads", "threads", 64, 4, ["Curator"])),
    on("zk", python("ZooKeeper, Python, one caller", "threads", {"kazoo": 2})),
    on("zk", python("ZooKeeper, hand-over", "hand_over", {"kazoo": None}, figure="micros")),
    *recipes("zk", "Curator", "election"),
    *recipes("redis", "Redisson"),
    on("postgres", java("PostgreSQL, Java, one caller", "threads", 1, 1, SQL_PEERS)),
    on("postgres", java("PostgreSQL, Java, 64 threads", "threads", 64, 2, SQL_PEERS)),
    on("mysql", java("MariaDB, Java, one caller", "threads", 1, 1, SQL_PEERS)),
    on("mysql", java("MariaDB, Java, 64 threads", "threads", 64, 2, SQL_PEERS)),
]
