"""Cells are linearizable, and keep their conditions.

Each write has a value of its own and each reply names a version, so the order of the writes is
given. What remains is to hold that order against real time, which needs no search.
"""

import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise

from campaign.checker.grants import Grant, grouped
from campaign.history import LOSES, NEVER, Call, History, Violation

#: A call that went wrong, and how.
Flaws = Iterator[tuple[Call, str]]


def lives(history: History, calls: list[Call]) -> list[list[Call]]:
    """Splits calls where the store may have lost its data, and drops those near such a time."""
    losses = sorted(fault.start for fault in history.faults if LOSES in fault.traits)
    clear = [it for it in calls if not history.disturbances(it.started, it.at, LOSES)]
    return list(grouped(clear, lambda call: bisect.bisect(losses, call.started)).values())


def version(call: Call) -> int:
    return int(call.result["version"] if call.op == "get" else call.result)


def linearizable(history: History, _: list[Grant]) -> Iterator[Violation]:
    ops = history.having("get", "set", "delete", "increment")
    for name, calls in grouped(ops, lambda call: call.given["name"]).items():
        is_counter = any(call.op == "increment" for call in calls)
        flaws = [] if is_counter else list(_values(calls))
        for life in lives(history, calls):
            known = [call for call in life if call.succeeded and call.result]
            flaws += [*_real_time(known), *_conditions(life, known, calls), *_absences(life, calls)]
            flaws += _counts(known, calls) if is_counter else []
        yield from (Violation("cells", call.at, f"{call}: {how}", name) for call, how in flaws)


def _values(calls: list[Call]) -> Flaws:
    """What is read was written, once, by a call that had started and was not refused."""
    writes = {call.given["value"]: call for call in calls if call.op == "set"}
    versions = {value: version(call) for value, call in writes.items() if call.succeeded}
    for read in (call for call in calls if call.op == "get" and call.result):
        write = writes.get(value := read.result["value"])
        if write is None or write.started > read.at:
            yield read, "nobody had written that"
        elif write.error == "Conflict":
            yield read, "that write was refused"
        elif versions.setdefault(value, version(read)) != version(read):
            yield read, f"that write landed as version {versions[value]} too"


def _real_time(known: list[Call]) -> Flaws:
    """No call goes behind the version of one that ended before it started."""
    ended = sorted(known, key=lambda call: call.at)
    times = [call.at for call in ended]
    newest = list(accumulate(map(version, ended), max))
    for call in known:
        count = bisect.bisect_left(times, call.started)
        if count and version(call) < newest[count - 1] + (call.op != "get"):
            yield call, f"version {newest[count - 1]} was there before"
    for same in grouped((it for it in known if it.op != "get"), version).values():
        if len(same) > 1:
            yield same[1], "another write has that version"


def _may_land(call: Call, start: float, end: float) -> bool:
    """One that failed for any cause but a conflict may still land, however late."""
    return (
        call.error != "Conflict" and call.started < end and (not call.succeeded or call.at > start)
    )


def _conditions(life: list[Call], known: list[Call], everything: list[Call]) -> Flaws:
    versions = sorted(set(map(version, known)))
    first_seen = {version(call): call for call in sorted(known, key=lambda call: -call.started)}
    writes = [call for call in everything if call.op != "get"]
    for call in life:
        expected = call.given.get("if_version")
        if expected is None or expected not in first_seen:
            continue
        if call.succeeded and call.op == "set":
            if versions[bisect.bisect(versions, expected) :][:1] != [version(call)]:
                yield call, "it did not land on the version that it named"
        elif call.error == "Conflict":
            since = first_seen[expected].started
            rivals = (it for it in writes if it is not call and _may_land(it, since, call.at))
            if all(it.succeeded and it.result == expected for it in rivals):
                yield call, "no other write came between"
    # A write whose reply was lost is known from a read of its value.
    tokens = {it.given["value"]: it.given["token"] for it in writes if "token" in it.given}
    landings = sorted(known, key=version)
    values = (it.result["value"] if it.op == "get" else it.given.get("value") for it in landings)
    fenced = [(tokens[it], call) for it, call in zip(values, landings, strict=True) if it in tokens]
    for (earlier, _), (token, call) in pairwise(fenced):
        if token < earlier:
            yield call, f"token {earlier} had written"


def _absences(life: list[Call], everything: list[Call]) -> Flaws:
    """A cell is empty only after a delete, and a deleted value does not come back."""
    deletes = [call for call in everything if call.op == "delete"]
    sets = sorted((it for it in life if it.op == "set" and it.succeeded), key=lambda it: it.at)
    times, by_value = [it.at for it in sets], {it.given["value"]: it for it in sets}
    done = [it for it in life if it.op == "delete" and it.succeeded]
    for read in (call for call in life if call.op == "get" and call.succeeded):
        if read.result is None:
            count = bisect.bisect_left(times, read.started)
            if count and not any(_may_land(it, sets[count - 1].started, read.at) for it in deletes):
                yield read, "it had a value, and was not deleted"
        else:
            written = by_value[value].at if (value := read.result["value"]) in by_value else NEVER
            if any(written < it.started and it.at < read.started for it in done):
                yield read, "that value had been deleted"


def _counts(known: list[Call], everything: list[Call]) -> Flaws:
    """Between two reads, a counter gains one for each increment that landed."""
    landed = sorted(version(call) for call in known if call.op == "increment")
    certain = {id(call) for call in known}
    doubtful = sorted(it.started for it in everything if it.op != "get" and id(it) not in certain)
    reads = sorted((call for call in known if call.op == "get"), key=version)
    spare = 0
    for before, after in pairwise(reads):
        gain = int(after.result["value"]) - int(before.result["value"])
        least = bisect.bisect(landed, version(after)) - bisect.bisect(landed, version(before))
        spare += gain - least
        if gain < least or spare > bisect.bisect(doubtful, after.at):
            yield after, f"it gained {gain} from {least} increments"
            spare = 0
