"""Calls end, the store recovers, nothing is left, and the run did enough to prove something."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from campaign.checker.grants import Grant, grouped
from campaign.history import NEVER, History, Violation

EXPECTED = {None, "Timeout", "Unavailable", "LockLost", "Conflict", "Cancelled"}
#: Seconds beyond its timeout that a call may take. One such as `once` has several steps, each of
#: which may wait for an unreachable store.
OVERTIME = 20
#: Seconds, beyond the store's own settling, in which every survivor must get every contended lock.
RECOVERY = 20
LEAST_GRANTS_EACH, LEAST_HAND_OVERS = 10, 20


def answers(history: History, _: list[Grant]) -> Iterator[Violation]:
    """A call ends in time, with an error that faults can explain, unless its process is killed."""
    by_process = grouped(history.faults, lambda fault: fault.process)
    for call in history.calls:
        if call.error not in EXPECTED:
            yield Violation("errors", call.at, str(call))
        patience = call.given.get("timeout", NEVER if call.op in ("acquire", "campaign") else 0)
        if call.at - call.started <= patience + OVERTIME and call.at != NEVER:
            continue
        faults = [it for it in by_process.get(call.process, ()) if it.end > call.started]
        ended = min([call.at, *(it.start for it in faults if it.kind == "kill a client")])
        stopped = sum(it.end - it.start for it in faults if it.kind == "stop a client")
        if ended == NEVER or ended - call.started - stopped > patience + OVERTIME:
            yield Violation("progress", call.started, f"{call} took {ended - call.started:.0f} s")


def recovery(history: History, grants: list[Grant]) -> Iterator[Violation]:
    limit = history.healed + history.settling + RECOVERY
    got = {(it.call.process, it.name) for it in grants if history.healed < it.granted < limit}
    for process in history.survivors:
        for name in (name for name in history.contended if (process, name) not in got):
            text = f"process {process} did not get it once the faults had ended"
            yield Violation("progress", history.healed, text, name)


def cleanliness(history: History, _: list[Grant]) -> Iterator[Violation]:
    if history.leftovers:
        yield Violation("leftovers", history.healed, ", ".join(history.leftovers[:10]))
    yield from (Violation("mishap", history.healed, text) for text in history.mishaps)


def enough(history: History, grants: list[Grant]) -> Iterator[Violation]:
    """What comes before the faults, or after them, does not count."""
    first = min((fault.start for fault in history.faults), default=NEVER)
    tested = [it for it in grants if first < it.granted < min(it.seen_valid, history.healed)]
    counts = Counter(history.languages[grant.call.process] for grant in tested)
    hand_overs = sum(
        after.asked < before.seen_valid and before.call.process != after.call.process
        for named in grouped(tested, lambda grant: grant.name).values()
        for before, after in pairwise(named)
    )
    lacks = [f"grants in {it}" for it in set(history.languages) if counts[it] < LEAST_GRANTS_EACH]
    lacks += ["hand-overs"] * (hand_overs < LEAST_HAND_OVERS) + ["faults"] * (not history.faults)
    if not any(max(first, it.granted + history.ttl) < it.seen_valid for it in grants):
        lacks.append("renewed leases")
    if lacks:
        yield Violation("too little", history.healed, f"too few {', '.join(sorted(lacks))}")
