"""Runs each public method of java/*Checks.java, on platform threads and on virtual ones."""

import re
from pathlib import Path

import pytest

CHECKS = [
    (source.stem, method)
    for source in sorted(Path(__file__).with_name("java").glob("?*Checks.java"))
    for method in re.findall(r"public void (\w+)\(", source.read_text())
]
assert CHECKS

QUICK = "-XX:TieredStopAtLevel=1"


@pytest.mark.parametrize(("group", "check"), CHECKS)
def test_on_platform_threads(java, group, check):
    assert java(QUICK, "Checks", group, check) == ""


@pytest.mark.parametrize(("group", "check"), CHECKS)
def test_on_virtual_threads(java, group, check):
    assert java(QUICK, "-Dvirtual=true", "Checks", group, check) == ""


def test_more_virtual_threads_wait_than_there_are_carriers(java):
    options = [f"-Djdk.virtualThreadScheduler.{name}=1" for name in ("parallelism", "maxPoolSize")]
    program = ["-Dvirtual=true", "Checks", "Crowd", "takesTurns"]
    assert java(*options, *program, timeout=30) == ""
