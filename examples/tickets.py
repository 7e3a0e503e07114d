"""Ten processes race for eight tickets: first without a lock, then with one.

The lock is in a SQLite file, unless DLOCK_URL names another store.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

import dlock

BUYERS, TICKETS = 10, 8


def sell(stock: Path) -> int | None:
    """Reads, thinks and writes: a race unless the caller holds a lock."""
    left = len(stock.read_text())
    if left == 0:
        return None
    time.sleep(0.05)
    stock.write_text("x" * (left - 1))
    return TICKETS - left + 1


def buy(stock: Path, start: Barrier, url: str | None) -> tuple[int, int | None]:
    """Returns the fencing token, or 0 without a lock, and the ticket bought."""
    start.wait()
    if url is None:
        return 0, sell(stock)
    with dlock.connect(url) as client, client.lock("tickets", timeout=30) as lease:
        return lease.token, sell(stock)


def race(stock: Path, url: str | None) -> int:
    stock.write_text("x" * TICKETS)
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(BUYERS) as pool:
        start = manager.Barrier(BUYERS)
        buyers = [pool.submit(buy, stock, start, url) for _ in range(BUYERS)]
        results = [buyer.result() for buyer in buyers]
    for token, ticket in sorted(results, key=lambda result: result[0]):
        outcome = f"ticket {ticket}" if ticket else "sold out"
        print(f"  {outcome}, token {token}" if token else f"  {outcome}")
    sold = sum(ticket is not None for _, ticket in results)
    print(f"  {sold} of {TICKETS} tickets sold{': oversold' if sold > TICKETS else ''}\n")
    return sold


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        url = os.environ.get("DLOCK_URL") or f"sqlite:{folder}/locks.db"
        print("Without a lock:")
        race(Path(folder, "stock"), None)
        print("With dlock:")
        sys.exit(race(Path(folder, "stock"), url) != TICKETS)
