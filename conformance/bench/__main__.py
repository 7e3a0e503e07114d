"""Runs the rows whose titles match a pattern, and prints a Markdown table."""

from __future__ import annotations

import argparse
import itertools
import json
import re
import statistics
import subprocess
from dataclasses import replace

from bench.rows import ROWS, Command, Row
from bench.stores import STORES, Store

#: One caller, who waits for the disk, would take minutes to get a server's code compiled.
WARM_UP_CALLERS = 64
WARM_UP_SECONDS = 3


def measure(row: Row, command: Command, url: str, seconds: float) -> float:
    arguments = [*command, url, str(seconds), str(row.callers)]
    output = subprocess.run(arguments, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    return float(json.loads(output.splitlines()[-1])[row.figure])


def show(row: Row, figures: list[float]) -> str:
    unit = "/s" if row.figure == "rate" else " µs"
    return f"{float(f'{statistics.median(figures):.3g}'):,.0f}{unit}"


def report(row: Row, store: Store, rounds: int, seconds: float) -> None:
    url = store.slow_url if row.slow_link else store.url
    commands = [row.ours, *(command for command, _ in row.peers.values())]
    if store.warms_up:
        for command in commands:
            store.reset()
            measure(replace(row, callers=WARM_UP_CALLERS), command, url, WARM_UP_SECONDS)
    figures: dict[Command, list[float]] = {command: [] for command in commands}
    for _ in range(rounds):
        for command in commands:
            store.reset()
            figures[command].append(measure(row, command, url, seconds))
        commands.reverse()
    ours = figures[row.ours]
    for peer, (command, target) in row.peers.items():
        pairs = zip(ours, figures[command], strict=True)
        ratios = [a / b if row.figure == "rate" else b / a for a, b in pairs]
        ratio = statistics.median(ratios)
        verdict = "" if target is None else f"{target}x, {'met' if ratio >= target else 'missed'}"
        print(
            f"| {row.title} | {show(row, ours)} | {peer} {show(row, figures[command])} "
            f"| {ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f}) | {verdict} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5)
    options = parser.parse_args()
    rows = [row for row in ROWS if re.search(options.pattern, row.title, re.IGNORECASE)]
    print("| Workload | dlock | Peer | Ratio (range) | Target |\n|---|---|---|---|---|")
    for store, group in itertools.groupby(rows, lambda row: row.store):
        with STORES[store]() as store_under_test:
            for row in group:
                report(row, store_under_test, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
