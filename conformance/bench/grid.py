"""Each feature through each interface on each store, and a plain lock under varied loads."""

from collections.abc import Iterator

from bench import contenders as the
from bench.jobs import Contender, Job, Row
from bench.stores import SLOW

FEATURES = ["wait", "try", "re-entry", "lock_all", "connect"]
#: Redlock has none of these.
RECIPES = ["shared", "permits", "cell", "once", "election", "latch", "inspect"]
COMMANDS = {"wait", "try", "shared", "permits", "once", "inspect"}

#: An interface aims to cost at most twice what the Rust API of its own style does.
INTERFACES = {
    the.RUST: None,
    the.TOKIO: None,
    **dict.fromkeys([the.C, the.PYTHON, the.JAVA], the.RUST),
    **dict.fromkeys([the.ASYNCIO, the.NODE, the.WASM], the.TOKIO),
    the.COMMAND: None,
}

_REDIS_PY = {"wait", "try", "connect"}
_JAVA = {"wait", "try", "re-entry", "lock_all", "connect", "shared", "permits", "cell", "latch"}
_SQL = {the.SHEDLOCK: {"wait", "try", "once"}, the.SPRING: {"re-entry"}}
#: For each store and interface, the fastest peers and their features.
PEERS: dict[tuple[str, Contender], dict[Contender, set[str]]] = {
    **{
        (store, ours): {peer: features}
        for store in ("redis", "tls")
        for ours, peer, features in [
            (the.PYTHON, the.REDIS_PY, _REDIS_PY),
            (the.ASYNCIO, the.REDIS_ASYNCIO, _REDIS_PY),
            (the.NODE, the.REDIS_SEMAPHORE, _REDIS_PY | {"permits"}),
            (the.WASM, the.REDIS_SEMAPHORE, _REDIS_PY | {"permits"}),
        ]
    },
    ("redis", the.JAVA): {the.REDISSON: _JAVA},
    ("redlock", the.NODE): {the.NODE_REDLOCK: {"wait"}},
    ("redlock", the.WASM): {the.NODE_REDLOCK: {"wait"}},
    ("zk", the.PYTHON): {the.KAZOO: {"wait", "shared", "permits", "cell"}},
    ("zk", the.JAVA): {the.CURATOR: _JAVA | {"election"}},
    ("postgres", the.JAVA): _SQL,
    ("mysql", the.JAVA): _SQL,
}

LOADS = {
    "64 callers": Job(callers=64),
    "64 callers, one name": Job(callers=64, names="one"),
    "64 callers, 100,000 names": Job(callers=64, names="many"),
}
REDIS_LOADS = {
    "8 callers": Job(callers=8),
    "1,000 callers": Job(callers=1000),
    "64 callers, skewed names": Job(callers=64, names="skewed"),
    "64 callers, skewed names, 1 ms holds": Job(callers=64, names="skewed", hold=1),
    "64 callers, 10 ms holds": Job(callers=64, hold=10),
    "64 callers, 500-byte names": Job(callers=64, names="long"),
    "after 20 ms idle": Job(pause=20),
}


def rows(store: str, title: str, job: Job, route: str = "") -> Iterator[Row]:
    for ours, rust in INTERFACES.items():
        if ours == the.WASM and store not in ("redis", "tls", "cluster", "redlock"):
            continue
        if ours == the.COMMAND and (job.feature not in COMMANDS or job.callers > 1 or job.pause):
            continue
        offered = PEERS.get((store, ours), {}).items()
        peers: dict[Contender, float | None] = {it: 1 for it, has in offered if job.feature in has}
        # Bare statements do not wait for each other, and SQLite's share one connection.
        is_bare_fit = job.names not in ("one", "skewed") and (store, job.callers) != ("sqlite", 64)
        if not peers and store in the.BARE and is_bare_fit:
            peers[the.BARE[store]] = None
        if rust:
            peers[rust] = 0.5
        name = ", ".join(filter(None, [store, route, title, ours.title]))
        figure = "median" if job.pause or ours == the.COMMAND else "rate"
        yield Row(name, job, ours, peers, store, route, figure)  # type: ignore[arg-type]


def all_rows() -> Iterator[Row]:
    for store in ("redis", "cluster", "redlock", "zk", "postgres", "mysql", "sqlite"):
        for feature in FEATURES + RECIPES * (store != "redlock"):
            # A job that has run is skipped, so `once` needs a new name for each cycle.
            yield from rows(
                store, feature, Job(feature, names="many" if feature == "once" else "own")
            )
        for title, job in (LOADS | (REDIS_LOADS if store == "redis" else {})).items():
            yield from rows(store, title, job)
    for title, job in {"wait": Job(), "64 callers": Job(callers=64)}.items():
        yield from rows("tls", title, job)
        for store in ("redis", "zk", "postgres", "mysql"):
            yield from rows(store, title, job, SLOW)
