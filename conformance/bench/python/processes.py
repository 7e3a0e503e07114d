"""One lock that passes between processes."""

import contextlib
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from bench.python.lines import Order, serve
from bench.python.threads import CONTENDERS, Scope

clock = time.monotonic_ns


def connect() -> Scope:
    return CONTENDERS[sys.argv[1]](sys.argv[2])["wait"]


@contextlib.contextmanager
def child(work: Callable[[Any], None]) -> Iterator[Any]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=work, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def hand_overs(order: Order) -> list[int]:
    """From just before one process releases until another, already waiting, has the lock."""

    def waiter(pipe: Any) -> None:
        lock = connect()
        while name := pipe.recv():
            with lock(name):
                granted = clock()
            pipe.send(granted)

    times = []
    with child(waiter) as pipe:
        for name in order.turns(0):
            with own_lock(name):
                pipe.send(name)
                time.sleep(order.hold)
                released = clock()
            times.append(pipe.recv() - released)
    return times


def holds(order: Order) -> list[tuple[int, int, int]]:
    """When each was granted and released, and how long it was waited for."""

    def work(pipe: Any) -> None:
        lock, own = connect(), []
        pipe.send(None)
        for name in replace(order, start=pipe.recv()).turns(0):
            asked = clock()
            with lock(name):
                granted = clock()
                time.sleep(order.hold)
                own.append((granted, clock(), granted - asked))
        pipe.send(own)

    with contextlib.ExitStack() as stack:
        pipes = [stack.enter_context(child(work)) for _ in range(order.callers)]
        for pipe in pipes:
            pipe.recv()
        for pipe in pipes:
            pipe.send(time.monotonic())
        return sorted(hold for pipe in pipes for hold in pipe.recv())


def gaps(order: Order) -> list[int]:
    """The times for which nobody held the lock."""
    times = [after[0] - before[1] for before, after in pairwise(holds(order))]
    assert all(gap > 0 for gap in times), "two holders"
    return times


def waits(order: Order) -> list[int]:
    return [wait for *_, wait in holds(order)]


if __name__ == "__main__":
    own_lock = connect()
    serve(
        lambda order: {"hand-over": hand_overs, "gaps": gaps, "waits": waits}[order.feature](order)
    )
