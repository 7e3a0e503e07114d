"""The pytest plugin that runs each scenario on every backend and mix of languages that suits it.

A scenario takes `world`, whose clients alternate between two languages, or `solo`, which has one.
It names the capabilities that it needs with `@pytest.mark.needs(...)`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import pytest

from harness.languages import LANGUAGES, Language
from harness.redis_server import RedisServer
from harness.world import BACKENDS, World


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all-mixes", action="store_true", help="run every pair of languages")


def mixes(size: int, everything: bool) -> list[tuple[Language, ...]]:
    """By default each language meets itself and the next, and so plays both parts in a mix."""
    if everything or size == 1:
        return list(itertools.product(LANGUAGES, repeat=size))
    following = [*LANGUAGES[1:], LANGUAGES[0]]
    return [*zip(LANGUAGES, LANGUAGES, strict=True), *zip(LANGUAGES, following, strict=True)]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "needs(*capabilities): what a scenario needs")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    needs = {need for mark in metafunc.definition.iter_markers("needs") for need in mark.args}
    for fixture, size in (("world", 2), ("solo", 1)):
        if fixture not in metafunc.fixturenames:
            continue
        cases = [
            pytest.param((backend, mix), id="-".join([backend, *(each.name for each in mix)]))
            for backend, capabilities in BACKENDS.items()
            for mix in mixes(size, metafunc.config.getoption("--all-mixes"))
            # The first language is the one that a scenario puts to the test.
            if needs <= capabilities | mix[0].capabilities
            and ("processes" in capabilities or len(set(mix)) == 1)
        ]
        assert cases, f"nothing has the capabilities {needs}"
        metafunc.parametrize(fixture, cases, indirect=True)


def _world(request: pytest.FixtureRequest) -> Iterator[World]:
    with World(*request.param) as world:
        yield world


world = pytest.fixture(_world, name="world")
solo = pytest.fixture(_world, name="solo")


@pytest.fixture
def server() -> Iterator[RedisServer]:
    with RedisServer() as server:
        yield server
