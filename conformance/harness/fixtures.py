"""The pytest plugin that runs each scenario on every backend and mix of languages that suits it.

A scenario takes `world`, whose clients alternate between two languages, or `solo`, which has one.
It names the capabilities, the backend or the language that it needs with `@pytest.mark.needs(...)`.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterator

import pytest

from harness.backends import BACKENDS, Backend, Server
from harness.languages import LANGUAGES, Language
from harness.world import World

Case = tuple[Backend, tuple[Language, ...]]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--mixes", choices=["turns", "languages", "pairs"], default="turns")


def mixes(backend: Backend, size: int, breadth: str) -> list[tuple[Language, ...]]:
    """Short of all pairs, each language meets the next, and so plays both parts in a mix."""
    if "processes" not in backend.capabilities or size == 1:
        return [(language,) * size for language in LANGUAGES]
    if breadth == "pairs":
        return list(itertools.product(LANGUAGES, repeat=size))
    return list(zip(LANGUAGES, [*LANGUAGES[1:], LANGUAGES[0]], strict=True))


def cases(needs: set[str], size: int, breadth: str, turn: int) -> Iterator[Case]:
    for number, backend in enumerate(BACKENDS.values()):
        # The first language is the one that a scenario puts to the test.
        suited: list[Case] = [
            (backend, mix)
            for mix in mixes(backend, size, breadth)
            if needs <= backend.capabilities | mix[0].capabilities | {backend.name, mix[0].name}
        ]
        if suited and breadth == "turns" and not backend.is_reference:
            yield suited[(turn + number) % len(suited)]
        else:
            yield from suited


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "needs(*capabilities): what a scenario needs")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    needs = {need for mark in metafunc.definition.iter_markers("needs") for need in mark.args}
    for fixture, size in (("world", 2), ("solo", 1)):
        if fixture not in metafunc.fixturenames:
            continue
        turn = zlib.crc32(metafunc.definition.name.encode())
        chosen = list(cases(needs, size, metafunc.config.getoption("--mixes"), turn))
        assert chosen, f"nothing has the capabilities {needs}"
        ids = ["-".join([backend.name, *(each.name for each in mix)]) for backend, mix in chosen]
        metafunc.parametrize(fixture, chosen, ids=ids, indirect=True)


def _world(request: pytest.FixtureRequest) -> Iterator[World]:
    with World(*request.param) as world:
        yield world


world = pytest.fixture(_world, name="world")
solo = pytest.fixture(_world, name="solo")


@pytest.fixture
def server(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A Redis, unless the test is marked with `every_store`."""
    start = BACKENDS[getattr(request, "param", "redis")].start
    assert start
    with start() as server:
        yield server


every_store = pytest.mark.parametrize(
    "server",
    [name for name, backend in BACKENDS.items() if backend.start and not backend.is_variant],
    indirect=True,
)
