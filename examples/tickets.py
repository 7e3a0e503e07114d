"""Ten processes race for the tickets of two films: first without a lock, then with one per film.

Buyers of one film take turns, and never wait for those of the other.
"""

import time
from collections.abc import Callable
from pathlib import Path

from plumbing import expect, race, run

import dlock

FILMS, SEATS = ["Metropolis", "Nosferatu"], 4
BUYERS = FILMS * 5


def sell(film: str) -> int | None:
    """Reads, thinks and writes: a race unless the caller holds a lock. Returns the seat."""
    sold = len(Path(film).read_text())
    if sold == SEATS:
        return None
    time.sleep(0.05)
    Path(film).write_text("x" * (sold + 1))
    return sold + 1


def buy(client: dlock.Client, film: str) -> int | None:
    with client.lock(f"film:{film}", timeout=30):
        return sell(film)


def open_sale(buyer: Callable[[dlock.Client, str], int | None]) -> list[list[int]]:
    """Lets the buyers race, and returns the seats sold for each film."""
    for film in FILMS:
        Path(film).write_text("")
    tickets = list(zip(BUYERS, race(buyer, BUYERS), strict=True))
    sales = [sorted(seat for of, seat in tickets if seat and of == film) for film in FILMS]
    for film, seats in zip(FILMS, sales, strict=True):
        print(f"  {film}: {len(seats)} tickets for {SEATS} seats, numbered {seats}")
    return sales


def main(_: dlock.Client) -> None:
    print("Without a lock:")
    open_sale(lambda _, film: sell(film))
    print("With a lock per film:")
    sales = open_sale(buy)
    expect(sales == [list(range(1, SEATS + 1))] * len(FILMS), "each seat was sold once")


if __name__ == "__main__":
    run(main)
