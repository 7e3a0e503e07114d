"""Measures the rows whose titles match a pattern, and prints a Markdown table."""

import argparse
import contextlib
import re
from collections import defaultdict
from dataclasses import replace

from bench import grid, growth, report, targets
from bench.jobs import Contender, Job, Row
from bench.stores import STORES, Store
from bench.worker import Sample, Worker

#: Each part's rows, and the seconds of one of their rounds.
PARTS = {"targets": (targets.ROWS, 1.0), "grid": (list(grid.all_rows()), 0.25)}


class Crew(contextlib.ExitStack):
    """The workers on one store. Each starts when it is first needed, and then stays warm."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self.workers: dict[tuple[str, ...], Worker] = {}

    def worker(self, contender: Contender, route: str) -> Worker:
        command = (*contender.command, self.store.urls[contender.route or route])
        if command not in self.workers:
            worker = self.enter_context(Worker(list(command), self.store.env, self.store.pids))
            if contender.warm_up:
                # One caller, who may wait for a disk, would take minutes to get code compiled.
                worker.run(Job(callers=16), contender.warm_up)
            self.workers[command] = worker
        return self.workers[command]

    def measure(
        self, rows: list[Row], rounds: int, seconds: float
    ) -> dict[Contender, list[Sample]]:
        """Has everyone in `rows`, which have one job and route, take turns at it."""
        job, route = rows[0].job, rows[0].route
        samples: dict[Contender, list[Sample]] = {
            contender: [] for row in rows for contender in (row.ours, *row.peers)
        }
        turns = [
            (self.worker(it, route), replace(job, feature=it.feature or job.feature), samples[it])
            for it in samples
        ]
        for worker, its_job, _ in turns:
            worker.warm_up(its_job, seconds / 2)
        for _ in range(rounds):
            for worker, its_job, its_samples in turns:
                its_samples.append(worker.run(its_job, seconds))
            turns.reverse()
        return samples


def measure_growth(trials: list[growth.Trial]) -> None:
    title = None
    for trial in trials:
        with STORES[trial.store]() as store:
            for size, figures in trial.run(store):
                if title != (title := trial.title):
                    print(f"\n{report.head([title.capitalize(), *figures])}")
                cells = [f"{trial.store}, {size:,}", *map(report.rounded, figures.values())]
                print(report.line(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--part", choices=[*PARTS, "growth"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    groups: dict[str, dict[tuple[Job, str, float], list[Row]]] = defaultdict(dict)
    for part, (rows, seconds) in PARTS.items():
        for row in rows:
            if options.part in (None, part) and re.search(options.pattern, row.title, re.I):
                alike = (row.job, row.route, options.seconds or seconds)
                groups[row.store].setdefault(alike, []).append(row)
    trials = [
        trial
        for trial in growth.TRIALS
        if options.part in (None, "growth")
        and re.search(options.pattern, f"{trial.store}, {trial.title}", re.I)
    ]
    if not groups and not trials:
        parser.error(f"no row's title matches {options.pattern!r}")
    if groups:
        print(report.head(report.COLUMNS))
    for name, of_store in groups.items():
        with STORES[name]() as store, Crew(store) as crew:
            for (*_, seconds), rows in of_store.items():
                samples = crew.measure(rows, options.rounds, seconds)
                for row in rows:
                    print(*report.lines(row, samples), sep="\n", flush=True)
    measure_growth(trials)


if __name__ == "__main__":
    main()
