"""The scenarios must fail a driver that breaks a guarantee."""

import pytest

from harness.backends import BACKENDS
from harness.languages import broken
from harness.world import World
from scenarios import test_leases, test_time


@pytest.mark.parametrize(
    ("flaw", "scenario"),
    [
        ("no-exclusion", test_leases.test_a_held_lock_is_busy),
        ("no-exclusion", test_leases.test_contenders_take_turns_with_rising_tokens),
        ("repeated-token", test_leases.test_contenders_take_turns_with_rising_tokens),
        ("always-valid", test_time.test_a_frozen_holder_wakes_to_a_lost_lease),
    ],
)
def test_a_broken_driver_fails(flaw, scenario):
    with World(BACKENDS["redis"], [broken("none")]) as world:
        scenario(world)
    with World(BACKENDS["redis"], [broken(flaw)]) as world, pytest.raises(AssertionError):
        scenario(world)
