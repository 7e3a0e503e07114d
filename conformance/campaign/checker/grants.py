"""Reads each lease's life out of the calls that were made about it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from campaign.history import NEVER, Call, History

CLAIMING = ("acquire", "try", "once", "campaign")
#: A permit's mode is its limit.
EXCLUSIVE, SHARED = 0, -1


@dataclass
class Grant:
    """One name of a lease."""

    call: Call
    name: str
    token: int
    mode: int
    checks: list[Call]
    release: Call | None
    #: From when it counts as shared.
    downgraded: float

    @property
    def asked(self) -> float:
        return self.call.started

    @property
    def granted(self) -> float:
        return self.call.at

    @property
    def seen_valid(self) -> float:
        """A lost lease stays lost, so it was valid from its grant until this time, if ever."""
        return max((it.started for it in self.checks if it.reply["valid"]), default=-NEVER)

    @property
    def promised(self) -> float:
        """Until when its holder was told that it could work, and had not let go."""
        ends = (it.started + it.reply["remaining"] for it in self.checks if it.reply["valid"])
        return min(max(ends, default=-NEVER), self.release.started if self.release else NEVER)

    def __str__(self) -> str:
        mode = {EXCLUSIVE: "exclusive", SHARED: "shared"}.get(self.mode, "permit")
        return f"process {self.call.process}'s {mode} token {self.token}"


def conflict(one: int, other: int) -> bool:
    """Whether two modes can never be held together."""
    return one == EXCLUSIVE or one != other


def grouped[T, Key: Hashable](items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def tokens(call: Call) -> dict[str, int]:
    if call.reply.get("token") is None:
        return {}
    return (
        call.reply["tokens"] if "names" in call.given else {call.given["name"]: call.reply["token"]}
    )


def read_grants(history: History) -> list[Grant]:
    """In the order of their replies. A re-entry is no grant of its own."""
    about = grouped(
        history.having("state", "release", "downgrade"), lambda it: (it.process, it.given["lease"])
    )
    claims = {(call.process, call.id): call for call in history.having(*CLAIMING)}
    grants = []
    for key, call in claims.items():
        outer = claims.get((call.process, call.given.get("owner", 0)))
        if outer and tokens(outer) == tokens(call):
            continue
        calls = grouped(about.get(key, ()), lambda it: it.op)
        checks = [check for check in calls.get("state", ()) if check.succeeded]
        release = next(iter(calls.get("release", ())), None)
        downgraded = min((it.started for it in calls.get("downgrade", ())), default=NEVER)
        mode = SHARED if call.given.get("shared") else call.given.get("limit", EXCLUSIVE)
        for name, token in tokens(call).items():
            grants.append(Grant(call, name, token, mode, checks, release, downgraded))
    return sorted(grants, key=lambda grant: grant.granted)
