"""The checker, on small histories: each rule passes a sound one and fails a flawed one."""

import itertools

import pytest

from campaign import mutants
from campaign.checker import check
from campaign.history import HASTENS, LOSES, NEVER, OUTSIDE, TELLS, Call, Fault, History
from campaign.timeline import draw

ids = itertools.count(1)


def call(op, started, at, reply=None, process=0, **given):
    return Call(process, next(ids), op, {"name": "a", **given}, started, at, reply or {})


def lease(token, granted, seen, remaining=0.0, released=None, asked=None, op="acquire", **given):
    """Granted at one time, and last seen valid at another."""
    claim = call(op, granted - 0.01 if asked is None else asked, granted, {"token": token}, **given)
    calls = [
        claim,
        call("state", seen, seen, {"valid": True, "remaining": remaining}, lease=claim.id),
    ]
    if released:
        calls.append(call("release", released, released, lease=claim.id, wait=True))
    return calls


def then(calls, op, at, reply=None, **given):
    return [*calls, call(op, at, at, reply, lease=calls[0].id, **given)]


def put(value, started, at, version, **given):
    reply = {"result": version} if isinstance(version, int) else {"error": version}
    return [call("set", started, at, reply, value=value, **given)]


def get(started, at, value=None, version=0):
    return [call("get", started, at, {"result": value and {"value": value, "version": version}})]


def plain(op, started, at, result=None, **given):
    return [call(op, started, at, {"result": result}, **given)]


def fault(*traits, process=None):
    return [Fault("trouble", "server", 1.5, 1.6, list(traits), process)]


def history_of(parts, **fields):
    items = [item for part in parts for item in part]
    calls, faults = ([it for it in items if isinstance(it, kind)] for kind in (Call, Fault))
    return History("redis", 1, 2, 1, True, ["rust"], calls, faults, **fields)


def broken(parts, **fields):
    return {it.rule for it in check(history_of(parts, **fields))[1]} - {"too little"}


SHARED, PERMIT = {"shared": True}, {"limit": 2}
LOST, GONE = {"valid": False}, {"error": "LockLost", "message": "the store no longer has it"}
SEEN = plain("inspect", 1.1, 1.2, [{"label": "first"}])
LATCH = {"count": 2}
CASES = {
    "two holders": ("exclusion", lambda bad: [lease(1, 1, 2.1 if bad else 1.9), lease(2, 2, 3)]),
    "a writer beside a reader": (
        "exclusion",
        lambda bad: [lease(1, 1, 3, **SHARED), lease(2, 2, 3, shared=not bad)],
    ),
    "a third permit": (
        "exclusion",
        lambda bad: [lease(token, token, 4, **PERMIT) for token in range(1, 3 + bad)],
    ),
    "a reader before the downgrade": (
        "exclusion",
        lambda bad: [then(lease(1, 1, 3), "downgrade", 1.9 + bad), lease(2, 2, 3, **SHARED)],
    ),
    "a fault that is no excuse": (
        "exclusion",
        lambda bad: [lease(1, 1, 3), lease(2, 2, 3), fault(TELLS if bad else OUTSIDE)],
    ),
    "claims that came after the fault": (
        "exclusion",
        lambda bad: [lease(1, 1 + bad, 3), lease(2, 2.2, 3), fault(OUTSIDE)],
    ),
    "a promise broken by another's clock": (
        "told first",
        lambda bad: [lease(1, 1, 1.1, 1.8), lease(2, 2, 3), fault(HASTENS, process=int(bad))],
    ),
    "a broken promise": (
        "told first",
        lambda bad: [lease(1, 1, 1.1, 1.8, released=2.5 if bad else 1.9), lease(2, 2, 3)],
    ),
    "a holder told without cause": (
        "told first",
        lambda bad: [
            then(lease(1, 1, 1.1, 1.8), "release", 2.5, GONE, wait=True),
            lease(2, 2, 3),
            fault(LOSES if bad else TELLS),
        ],
    ),
    "a repeated token": (
        "token order",
        lambda bad: [lease(5, 1, 1.5), lease(6 - bad, 2, 3), fault(OUTSIDE)],
    ),
    "a lower token for a waiter": (
        "token order",
        lambda bad: [lease(5, 1, 1.5), lease(4 if bad else 6, 2, 3, asked=0.5)],
    ),
    "a token too large": ("token order", lambda bad: [lease(2**53 - 1 + bad, 1, 2)]),
    "a lease that comes back": (
        "lost for good",
        lambda bad: [
            then(
                then(lease(1, 1, 2), "state", 3, LOST), "release", 4, {} if bad else GONE, wait=True
            )
        ],
    ),
    "an owner that waits for itself": (
        "re-entry",
        lambda bad: [
            outer := lease(1, 1, 3),
            [
                call(
                    "acquire",
                    2,
                    2.5,
                    {"error": "Timeout"} if bad else {"token": 1},
                    owner=outer[0].id,
                )
            ],
        ],
    ),
    "a waiter that is passed": (
        "arrival order",
        lambda bad: [
            SEEN,
            lease(1, 1.4, 1.45, asked=1.3 if bad else 1.15),
            lease(2, 1.5, 1.55, asked=1, label="first"),
        ],
    ),
    "a stale read": (
        "cells",
        lambda bad: [put("x", 1, 1.1, 1), put("y", 2, 2.1, 2), get(2 + bad, 4, "x", 1)],
    ),
    "a stale read with no loss of data": (
        "cells",
        lambda bad: [put("x", 1, 1.1, 1), get(5, 6), fault(TELLS if bad else LOSES)],
    ),
    "a read from the future": ("cells", lambda bad: [put("x", 1 + bad, 3, 1), get(1, 1.5, "x", 1)]),
    "a refused write that landed": (
        "cells",
        lambda bad: [put("x", 1, 2, "Conflict" if bad else "Unavailable"), get(3, 4, "x", 1)],
    ),
    "a write that landed twice": (
        "cells",
        lambda bad: [put("x", 1, 2, 1), get(3, 4, "x", 1 + bad)],
    ),
    "two winners of one version": (
        "cells",
        lambda bad: [
            put("x", 1, 1.1, 1),
            put("y", 2, 3, 2, if_version=1),
            put("z", 2, 3, 3 if bad else "Conflict", if_version=1),
        ],
    ),
    "a conflict with nobody": (
        "cells",
        lambda bad: [
            put("x", 1, 1.1, 1),
            put("y", 2, 3, "Conflict", if_version=1),
            put("z", 2.5 + bad, 4, 2),
        ],
    ),
    "a fence that gives way": (
        "cells",
        lambda bad: [put("x", 1, 3, 1, token=8), put("y", 2, 3, 2, token=8 - bad)],
    ),
    "a fence that gives way to a write with no reply": (
        "cells",
        lambda bad: [
            put("x", 1, 2, 1, token=8),
            put("y", 2, 3, "Unavailable", token=8 - bad),
            get(3, 4, "y", 2),
        ],
    ),
    "a deleted value": (
        "cells",
        lambda bad: [put("x", 1, 1.1, 1), plain("delete", 2, 3), get(2.5 + bad, 4, "x", 1)],
    ),
    "a lost increment": (
        "cells",
        lambda bad: [get(1, 2, "5", 1), plain("increment", 3, 4, 2), get(5, 6, str(6 - bad), 2)],
    ),
    "a doubled increment": (
        "cells",
        lambda bad: [get(1, 2, "5", 1), plain("increment", 3, 4, 2), get(5, 6, str(6 + bad), 2)],
    ),
    "a job within its cooldown": (
        "once",
        lambda bad: [
            lease(token, at, at + 0.1, op="once", cooldown=1)
            for token, at in [(1, 1), (2, 1.5 if bad else 2)]
        ],
    ),
    "a leader with another's token": (
        "election",
        lambda bad: [
            lease(1, 1, 2, op="campaign", value="x"),
            lease(2, 3, 4, op="campaign", value="y"),
            plain("leader", 3, 5, {"value": "x", "token": 1 + bad}),
        ],
    ),
    "a key counted twice": (
        "latch",
        lambda bad: [
            plain("count_down", 1, 2, 1, key="k", **LATCH),
            plain("count_down", 3, 4, 1 - bad, key="k", **LATCH),
        ],
    ),
    "an internal error": (
        "errors",
        lambda bad: [[call("try", 1, 2, {"error": "Internal" if bad else "Unavailable"})]],
    ),
    "a call that never ends": (
        "progress",
        lambda bad: [[call("acquire", 1, NEVER if bad else 99)]],
    ),
    "a timeout that is ignored": (
        "progress",
        lambda bad: [[call("acquire", 1, 60, {"error": "Timeout"}, timeout=1 if bad else 59)]],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_rule_tells_a_flawed_history_from_its_sound_twin(case):
    rule, parts = CASES[case]
    assert broken(parts(False)) == set()
    # A holder that is seen valid has also been promised that time.
    assert broken(parts(True)) == {rule, *["told first"] * (rule == "exclusion")}


def test_a_run_must_recover_leave_nothing_and_do_enough():
    ending = {"healed": 5, "survivors": [0], "contended": ["a"]}
    assert broken([lease(1, 6, 7)], **ending) == set()
    assert broken([lease(1, 4, 7)], **ending) == {"progress"}
    assert broken([], leftovers=["a"], mishaps=["a crash"]) == {"leftovers", "mishap"}
    [lack] = check(history_of([lease(1, 1, 2)]))[1]
    assert lack.text == "too few faults, grants in rust, hand-overs, renewed leases"


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_loss_has_one_callback(count):
    calls = then(lease(1, 1, 2), "state", 3, LOST)
    rules = broken([calls], survivors=[0], losses=[[0, calls[0].id]] * count)
    assert rules == (set() if count == 1 else {"callbacks"})


def test_a_history_is_kept_whole_and_drawn_with_its_text_escaped(tmp_path):
    parts = [lease(1, 1, 3, name="<b>"), lease(2, 2, 3, name="<b>"), fault(LOSES)]
    history = history_of([*parts, [call("try", 1, NEVER)]], healed=3)
    history.save(tmp_path / "history")
    assert History.load(tmp_path / "history") == history
    page = draw(history, *check(history))
    assert "exclusion</a>: &lt;b&gt; process 0" in page
    assert "<b>&lt;b&gt;</b>" in page


@pytest.mark.parametrize("mutant", mutants.MUTANTS, ids=lambda mutant: mutant.name)
def test_a_mutant_still_fits_the_source(mutant):
    assert mutants.sources(mutant)
