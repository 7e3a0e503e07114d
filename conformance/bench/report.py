"""Samples as lines of a Markdown table."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from bench.jobs import Contender, Row
from bench.stores import SLOW
from bench.worker import Sample

COSTS = ["Median, µs", "p99, µs", "Client CPU, µs", "Server CPU, µs", "Round trips", "Resident, MB"]
COLUMNS = ["Workload", "dlock", "Peer", "Ratio (range)", "Target", *COSTS]

FIGURES: dict[str, Callable[[Sample], float]] = {
    "rate": lambda sample: len(sample.nanos) / sample.seconds,
    "mean": lambda sample: statistics.mean(sample.nanos) / 1000,
    "median": lambda sample: statistics.median(sample.nanos) / 1000,
    "p99": lambda sample: sorted(sample.nanos)[len(sample.nanos) * 99 // 100] / 1000,
}


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def head(columns: Sequence[str]) -> str:
    return f"{line(columns)}\n{line(['---'] * len(columns))}"


def rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.0f}" if number >= 99.5 else f"{number:.2g}"


def typical(figure: str, rounds: list[Sample]) -> float:
    return statistics.median(map(FIGURES[figure], rounds))


def costs(row: Row, rounds: list[Sample]) -> list[float]:
    """In the order of `COSTS`. CPU is counted in ticks, so it is summed over the rounds."""
    cycles = sum(len(sample.nanos) for sample in rounds)
    # The slow link's relay sends everything again.
    segments_in_a_trip = 4 if row.route == SLOW else 2
    return [
        typical("median", rounds),
        typical("p99", rounds),
        sum(sample.client_cpu for sample in rounds) * 1e6 / cycles,
        sum(sample.server_cpu for sample in rounds) * 1e6 / cycles,
        sum(sample.segments for sample in rounds) / segments_in_a_trip / cycles,
        rounds[-1].resident_bytes / 1e6,
    ]


def verdict(target: str, is_met: bool) -> str:
    return f"{target}, {'met' if is_met else 'missed'}"


def lines(row: Row, samples: Mapping[Contender, list[Sample]]) -> Iterator[str]:
    """One for each peer. Each cost is dlock's, then the peer's."""
    ours, figure = samples[row.ours], FIGURES[row.figure]

    def shown(rounds: list[Sample]) -> str:
        return rounded(typical(row.figure, rounds)) + ("/s" if row.figure == "rate" else " µs")

    if row.budget or not row.peers:
        is_met = typical(row.figure, ours) <= (row.budget or 0)
        aim = verdict(f"{rounded(row.budget)} µs", is_met) if row.budget else ""
        yield line([row.title, shown(ours), "", "", aim, *map(rounded, costs(row, ours))])
    for peer, target in row.peers.items():
        theirs = samples[peer]
        pairs = zip(map(figure, ours), map(figure, theirs), strict=True)
        ratios = [a / b if row.figure == "rate" else b / a for a, b in pairs]
        ratio = statistics.median(ratios)
        spread = f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        aim = verdict(f"{target}x", ratio >= target) if target else ""
        both = zip(costs(row, ours), costs(row, theirs), strict=True)
        cells = [row.title, shown(ours), f"{peer.title} {shown(theirs)}", spread, aim]
        yield line([*cells, *(f"{rounded(a)} / {rounded(b)}" for a, b in both)])
