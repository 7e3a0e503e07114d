"""Exclusion, told first, tokens and arrival order."""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from campaign.checker.grants import SHARED, Grant, conflict, grouped
from campaign.history import HASTENS, NEVER, OUTSIDE, TELLS, History, Violation

Found = Iterator[Violation]


def _overlaps(
    rule: str, history: History, grants: list[Grant], end: Callable[[Grant], float]
) -> Found:
    for name, named in grouped(grants, lambda grant: grant.name).items():
        holders: list[tuple[float, Grant]] = []
        for grant in named:
            now, until = grant.granted, end(grant)
            holders = [holder for holder in holders if holder[0] > now]
            if until <= now:
                continue
            modes = [SHARED if it.downgraded <= now else it.mode for _, it in holders]
            is_full = 0 < grant.mode <= len(holders)
            is_wrong = is_full or any(conflict(grant.mode, mode) for mode in modes)
            if is_wrong and not _is_excused(history, [grant, *(it for _, it in holders)]):
                others = ", ".join(f"{it} for {last - now:.3f} s more" for last, it in holders)
                yield Violation(rule, now, f"{grant} was granted beside {others}", name)
            holders.append((until, grant))


def _is_excused(history: History, overlapping: list[Grant]) -> bool:
    """A fault that is outside the guarantees excuses only the claims that it can have touched."""
    now, asked = overlapping[0].granted, min(grant.asked for grant in overlapping)
    return any(asked <= fault.end for fault in history.disturbances(now, now, OUTSIDE))


def exclusion(history: History, grants: list[Grant]) -> Found:
    """No two conflicting leases, and no more permits than the limit, are seen valid together."""
    return _overlaps("exclusion", history, grants, lambda grant: grant.seen_valid)


def told_first(history: History, grants: list[Grant]) -> Found:
    """No rival is granted in the time that a holder was last told it had left.

    That covers holders that were frozen or killed, and so never looked again. The store may end a
    lease sooner by telling its holder, but only if something gave it cause.
    """
    revoked = {(it.given["name"], it.given["token"]) for it in history.having("revoke")}
    cut_short = {id(grant.call) for grant in grants if (grant.name, grant.token) in revoked}

    def end(grant: Grant) -> float:
        release, span = grant.release, (grant.asked, grant.promised)
        if any(it.process == grant.call.process for it in history.disturbances(*span, HASTENS)):
            return grant.seen_valid
        is_silent = release is None or release.at == NEVER or not release.given["wait"]
        was_told = release and re.search("no longer has it|another name", str(release.reply))
        if (is_silent or was_told) and (
            id(grant.call) in cut_short or history.disturbances(*span, TELLS)
        ):
            return grant.seen_valid
        return grant.promised

    return _overlaps("told first", history, grants, end)


def _higher(one: Grant, other: Grant) -> Grant:
    return one if one.token > other.token else other


def _falling(grants: list[Grant], before: Callable[[Grant], float]) -> Found:
    for name, named in grouped(grants, lambda grant: grant.name).items():
        for mode, earlier in grouped(named, lambda grant: grant.mode).items():
            times = [grant.granted for grant in earlier]
            highest = list(accumulate(earlier, _higher))
            for grant in named:
                count = bisect.bisect_left(times, before(grant))
                if count and conflict(mode, grant.mode) and highest[count - 1].token >= grant.token:
                    text = f"{grant} came after {highest[count - 1]}"
                    yield Violation("token order", grant.granted, text, name)


def token_order(history: History, grants: list[Grant]) -> Found:
    """A token is above those of earlier conflicting grants, whatever the faults."""
    for grant in grants:
        if not 0 < grant.token < 2**53:
            yield Violation("token order", grant.granted, f"{grant} is out of range", grant.name)
    yield from _falling(grants, lambda grant: grant.asked)
    # Leases that exclude each other were granted in the order in which they were valid.
    valid = [
        grant
        for grant in grants
        if grant.seen_valid > grant.granted
        and not history.disturbances(grant.granted, grant.granted, OUTSIDE)
    ]
    yield from _falling(valid, lambda grant: grant.granted)


def lost_for_good(history: History, grants: list[Grant]) -> Found:
    for grant in grants:
        standings = [(it.at, it.reply["valid"]) for it in grant.checks]
        if grant.release and grant.release.given["wait"]:
            standings.append((grant.release.at, grant.release.succeeded))
        for (_, was_valid), (at, is_valid) in pairwise(standings):
            if is_valid and not was_valid:
                yield Violation("lost for good", at, f"{grant} came back", grant.name)


def callbacks(history: History, grants: list[Grant]) -> Found:
    """A process that has lived to the end has had one callback for each lease that it saw lost."""
    calls = Counter(map(tuple, history.losses))
    for grant in grants:
        count = calls[grant.call.process, grant.call.id]
        is_lost = not all(check.reply["valid"] for check in grant.checks)
        if count > 1 or (count == 0 and is_lost and grant.call.process in history.survivors):
            yield Violation("callbacks", grant.granted, f"{grant} had {count}", grant.name)


def re_entry(history: History, grants: list[Grant]) -> Found:
    """An owner whose lease is valid gets the same token again."""
    outers = {(grant.call.process, grant.call.id): grant for grant in grants}
    for call in history.having("acquire"):
        outer = outers.get((call.process, call.given.get("owner", 0)))
        if outer and outer.seen_valid > call.at and call.reply.get("token") != outer.token:
            yield Violation("re-entry", call.at, f"{call} inside {outer}", outer.name)


def arrival_order(history: History, grants: list[Grant]) -> Found:
    """A claim that was seen in the queue is granted before a conflicting one that starts later.

    A waiter goes to the back if its claim lapses or is revoked, or if it comes for its grant too
    late. So only short waits, away from faults, are judged.
    """
    if not history.is_fair:
        return
    seen: dict[str, float] = {}
    tokens: dict[str, set[int]] = {}
    for call in history.having("inspect"):
        for claim in call.result or ():
            tokens.setdefault(claim["label"], set()).add(claim.get("token") or 0)
            seen[claim["label"]] = min(call.at, seen.get(claim["label"], NEVER))
    for name, named in grouped(grants, lambda grant: grant.name).items():
        times = [grant.granted for grant in named]
        for first in named:
            given = first.call.given
            queued = seen.get(label := given.get("label", ""), NEVER)
            patience = min(history.ttl / 2, given.get("timeout", NEVER))
            if not queued < first.granted < first.asked + patience or _was_faulty(history, first):
                continue
            if given.keys() & {"names", "max_hold"} or tokens[label] - {0, first.token}:
                continue
            span = slice(
                *(bisect.bisect(times, at) for at in (queued, first.granted + history.ttl))
            )
            for later in named[span]:
                is_ahead = later.token < first.token and conflict(first.mode, later.mode)
                if is_ahead and later.asked > queued:
                    yield Violation("arrival order", later.granted, f"{later} passed {first}", name)


def _was_faulty(history: History, grant: Grant) -> bool:
    return any(
        fault.start <= grant.granted and grant.asked <= fault.end + history.settling
        for fault in history.faults
        if fault.process in (None, grant.call.process)
    )
