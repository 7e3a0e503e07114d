"""The pytest plugin that runs each scenario on every backend and mix of languages that suits it.

A scenario takes `world`, whose clients alternate between two languages, or `solo`, which has one.
It names the capabilities, the backend or the language that it needs with `@pytest.mark.needs(...)`.
"""

import gc
import itertools
import os
import zlib
from collections.abc import Iterator
from typing import Any

import pytest

from harness.backends import BACKENDS, REMOTE, TWINS, Backend, Server
from harness.languages import LANGUAGES, Language
from harness.world import World

Case = tuple[Backend, tuple[Language, ...]]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--mixes", choices=["turns", "languages", "pairs"], default="turns")
    parser.addoption("--languages", help="only these drivers, with commas between")
    parser.addoption("--seed", type=int, default=0, help="shifts the languages' turns")
    parser.addoption("--soak", action="store_true", help="run the long forms of scenarios")


def mixes(backend: Backend, size: int, breadth: str) -> list[tuple[Language, ...]]:
    """Short of all pairs, each language meets the next, and so plays both parts in a mix."""
    able = [it for it in LANGUAGES if it.has(backend.name)]
    if "processes" not in backend.capabilities or size == 1:
        return [(language,) * size for language in able]
    if breadth == "pairs":
        return list(itertools.product(able, repeat=size))
    return list(zip(able, able[1:] + able[:1], strict=True))


def needs_of(node: pytest.Function) -> set[str]:
    return {need for mark in node.iter_markers("needs") for need in mark.args}


def is_common(node: pytest.Function) -> bool:
    """Whether it is written for any store."""
    return needs_of(node) <= REMOTE | {"rust", "cancel", "native-thread"}


def turn_of(node: pytest.Function) -> int:
    return zlib.crc32(node.originalname.encode()) + int(node.config.getoption("--seed"))


def suits(case: Case, needs: set[str]) -> bool:
    # The first language is the one that a scenario puts to the test.
    backend, (language, *_) = case
    return needs <= backend.capabilities | language.capabilities | {backend.name, language.name}


def cases(needs: set[str], size: int, breadth: str, turn: int) -> Iterator[Case]:
    for number, backend in enumerate(BACKENDS.values()):
        offered = [(backend, mix) for mix in mixes(backend, size, breadth)]
        suited = [case for case in offered if suits(case, needs)]
        if suited and breadth == "turns" and not backend.is_reference:
            yield suited[(turn + number) % len(suited)]
        else:
            yield from suited


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        # Linux shares the cores out by session, so one scenario's load cannot starve another.
        os.setsid()
    if chosen := config.getoption("--languages"):
        LANGUAGES[:] = [language for language in LANGUAGES if language.name in chosen.split(",")]
    config.addinivalue_line("markers", "needs(*capabilities): what a scenario needs")
    config.addinivalue_line("markers", "heavy: runs on a store's variants only with --soak")
    config.addinivalue_line("markers", "soak: runs only with --soak")
    config.addinivalue_line("markers", "long: given to each test that --soak adds or lengthens")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    needs = needs_of(metafunc.definition)
    for fixture, size in (("world", 2), ("solo", 1)):
        if fixture not in metafunc.fixturenames:
            continue
        turn = turn_of(metafunc.definition)
        chosen = list(cases(needs, size, metafunc.config.getoption("--mixes"), turn))
        assert chosen or metafunc.config.getoption("--languages"), f"nothing has {needs}"
        ids = ["-".join([backend.name, *(each.name for each in mix)]) for backend, mix in chosen]
        metafunc.parametrize(fixture, chosen, ids=ids, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    """Applies the marks that single parameters may have too."""

    def is_suited(item: pytest.Function) -> bool:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        case: Any = given.get("world") or given.get("solo")
        marks, is_case = {mark.name for mark in item.iter_markers()}, isinstance(case, tuple)
        is_extra = "soak" in marks or ("heavy" in marks and is_case and case[0].is_variant)
        if is_case and case[0] in TWINS and is_common(item):
            is_extra |= case[0] != TWINS[turn_of(item) % len(TWINS)]
        if is_extra or "soak" in item.fixturenames:
            item.add_marker("long")
        if is_extra and not config.getoption("--soak"):
            return False
        return not is_case or suits(case, needs_of(item))

    items[:] = filter(is_suited, items)
    # They take a minute each, and would otherwise run on alone at the end.
    items.sort(key=lambda item: item.path.name != "test_zookeeper_ensemble.py")
    # Or each full collection would stall this process's proxies while it went through them all.
    gc.freeze()


@pytest.fixture
def soak(request: pytest.FixtureRequest) -> bool:
    return bool(request.config.getoption("--soak"))


def _world(request: pytest.FixtureRequest) -> Iterator[World]:
    # A scenario for one store may stop it, and so leave a closed client still dialling.
    backend, languages = request.param
    reuses = is_common(request.node) and "processes" in backend.capabilities
    with World(backend, languages, reuses) as world:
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
