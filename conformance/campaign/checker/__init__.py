"""Judges a history. It shares no code with the engine, and trusts only what the drivers saw.

A call takes effect at some moment between its `started` and its `at`. Every rule takes the reading
that is kindest to the library, so a violation is a proof.
"""

from campaign.checker import cells, leases, progress, recipes
from campaign.checker.grants import Grant, read_grants
from campaign.history import History, Violation

RULES = [
    leases.exclusion,
    leases.told_first,
    leases.token_order,
    leases.lost_for_good,
    leases.callbacks,
    leases.re_entry,
    leases.arrival_order,
    cells.linearizable,
    recipes.cooldowns,
    recipes.leaders,
    recipes.latches,
    progress.answers,
    progress.recovery,
    progress.cleanliness,
    progress.enough,
]


def check(history: History) -> tuple[list[Grant], list[Violation]]:
    grants = read_grants(history)
    violations = [violation for rule in RULES for violation in rule(history, grants)]
    return grants, sorted(violations, key=lambda violation: violation.at)
