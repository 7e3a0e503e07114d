"""Run-once, elections and latches."""

from collections.abc import Iterator
from itertools import pairwise

from campaign.checker.cells import lives
from campaign.checker.grants import Grant, grouped
from campaign.history import OUTSIDE, History, Violation


def cooldowns(history: History, grants: list[Grant]) -> Iterator[Violation]:
    # A cooldown is on the store's clock, which may gain up to the margin.
    margin = history.ttl / 10
    runs = [grant.call for grant in grants if grant.call.op == "once"]
    for name, named in grouped(runs, lambda call: call.given["name"]).items():
        for life in lives(history, named):
            for first, second in pairwise(life):
                gap = max(second.at - first.started, first.at - second.started)
                is_outside = history.disturbances(first.started, second.at, OUTSIDE)
                if gap < first.given["cooldown"] - margin and not is_outside:
                    yield Violation("once", second.at, f"it ran twice in {gap:.3f} s", name)


def leaders(history: History, grants: list[Grant]) -> Iterator[Violation]:
    """The leader is somebody who campaigned, with that lease's token."""
    started = {call.given["value"]: call.started for call in history.having("campaign")}
    values = {(it.name, it.token): it.call.given.get("value") for it in grants}
    for call in history.having("leader"):
        if call.result:
            name, value = call.given["name"], call.result["value"]
            is_theirs = values.get((name, call.result["token"]), value) == value
            if not is_theirs or started.get(value, call.at) >= call.at:
                yield Violation("election", call.at, f"{call}: no such campaign", name)


def latches(history: History, _: list[Grant]) -> Iterator[Violation]:
    """A latch has counted only those who came, each once, and all who were answered."""
    ops = history.having("count_down", "latch_wait")
    for name, calls in grouped(ops, lambda call: call.given["name"]).items():
        arrivals = [call for call in calls if call.op == "count_down"]
        for life in lives(history, calls):
            for call in (call for call in life if call.succeeded):
                count = call.given["count"]
                counted = count - call.result if call.op == "count_down" else count
                came = {it.given["key"] for it in arrivals if it.started < call.at}
                answered = {
                    it.given["key"]
                    for it in life
                    if it.op == "count_down"
                    and it.succeeded
                    and (it.at < call.started or it is call)
                }
                if not min(len(answered), count) <= counted <= len(came):
                    text = f"{call}, when {len(came)} had come and {len(answered)} been answered"
                    yield Violation("latch", call.at, text, name)
