"""Cron starts one job on three hosts, a little apart, and it runs once in each period.

A plain lock would not do: the job is over before the next host asks. The cooldown is above the
spread of the start times, and below the period less that spread.
"""

import time

from plumbing import expect, race, run

import dlock

PERIOD, PERIODS, COOLDOWN = 1.5, 2, 0.75
LAGS = {"alpha": 0.0, "beta": 0.05, "gamma": 0.1}


def cron(client: dlock.Client, host: str) -> list[int]:
    """Returns the periods in which this host ran the job."""
    first, ran = time.monotonic() + LAGS[host], []
    for period in range(PERIODS):
        time.sleep(max(0, first + period * PERIOD - time.monotonic()))
        with client.once("backup", cooldown=COOLDOWN) as lease:
            print(f"Period {period}: {host} {'runs the job' if lease else 'skips'}", flush=True)
            if lease:
                time.sleep(0.01)
                ran.append(period)
    return ran


def main(client: dlock.Client) -> None:
    runs = sorted(period for ran in race(cron, list(LAGS)) for period in ran)
    client.cell("backup:dlock-once").delete()
    expect(runs == list(range(PERIODS)), "the job ran once in each period")


if __name__ == "__main__":
    run(main)
