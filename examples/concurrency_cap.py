"""Eight processes call a service that can take three calls at once."""

import time

from plumbing import expect, processes, race, run

import dlock

WORKERS, CALLS, LIMIT = 8, 4, 3
in_service = processes.Value("i", 0)


def call_service() -> int:
    """Returns how many calls were in progress, with this one."""
    with in_service.get_lock():
        in_service.value += 1
        load: int = in_service.value
    time.sleep(0.05)
    with in_service.get_lock():
        in_service.value -= 1
    return load


def work(client: dlock.Client, calls: int) -> int:
    capped = client.semaphore("service", limit=LIMIT, timeout=30)(call_service)
    return max(capped() for _ in range(calls))


def main(_: dlock.Client) -> None:
    peak = max(race(work, [CALLS] * WORKERS))
    print(f"{WORKERS} workers made {WORKERS * CALLS} calls, at most {peak} at once")
    expect(peak == LIMIT, "the cap was reached, and never passed")


if __name__ == "__main__":
    run(main)
