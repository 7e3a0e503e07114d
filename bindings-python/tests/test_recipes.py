"""What is Python's own in the recipes: values, scopes, iterators and interrupts."""

import asyncio
import enum
import zlib
from datetime import UTC, datetime, timedelta

import pytest

import dlock


@pytest.fixture
def local(request):
    with dlock.Client("memory:", prefix=request.node.name) as client:
        yield client


def test_values_are_bytes_and_text_is_utf_8(local):
    cell, binary = local.cell("cell"), bytes(range(256))
    for value in binary, bytearray(binary), memoryview(binary):
        version = cell.set(value)
        assert (cell.get().value, cell.get().version) == (binary, version)
    with pytest.raises(UnicodeDecodeError):
        _ = cell.get().text
    cell.set("né")
    assert (cell.get().value, cell.get().text) == ("né".encode(), "né")
    assert abs(cell.get().written - datetime.now(UTC)) < timedelta(minutes=1)


async def later(_):
    return b""


BAD_CALLS = {
    "names must be a collection of str, not str": lambda it: it.acquire_all("ab"),
    "names must be a collection of str, not bytes": lambda it: it.lock_all(b"ab").__enter__(),
    "names must be a collection of str, not int": lambda it: it.lock_all(lambda: 1)(print)(),
    "a lock name must be a str": lambda it: it.try_acquire_all(["a", 1]),
    "cooldown must be seconds": lambda it: it.acquire_once("a", None),
    "cell name must be a str": lambda it: it.cell(1),
    "value must be bytes or a str, not int": lambda it: it.cell("a").set(3),
    "value must be bytes or a str, not NoneType": lambda it: it.cell("a").set(None),
    "if_version must be 0 or more": lambda it: it.cell("a").set("", if_version=-1),
    "token must be an int": lambda it: it.cell("a").delete(token=1.5),
    "result must be bytes or a str": lambda it: it.cell("a").update(lambda _: 1),
    "update takes a plain function": lambda it: it.cell("a").update(b""),
    "needs dlock.aio": lambda it: it.cell("a").update(later),
    "value must be a str": lambda it: it.election("a").campaign(None),
    "count must be an int": lambda it: it.latch("a", "3"),
    "key must be a str, not int": lambda it: it.latch("a", 3).count_down(1),
    "or an int, not float": lambda _: dlock.stripe("a", 1.0, 4),
    "or an int, not bool": lambda _: dlock.stripe("a", True, 4),
}


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_bad_arguments(local, cause):
    with pytest.raises(dlock.InvalidArgument, match=cause):
        BAD_CALLS[cause](local)


def test_stripe_keys():
    seven = enum.Enum("Kind", {"SEVEN": 7}, type=int).SEVEN
    for key, text in (-7, "-7"), (2**80, str(2**80)), (seven, "7"), (b"ab", "ab"), ("é", "é"):
        assert dlock.stripe("a", key, 1000) == f"a:{zlib.crc32(text.encode()) % 1000}"


def test_a_scope_of_several_names_re_enters_and_outlasts_its_iterable(local):
    scope = local.lock_all(name for name in "ba")
    for _ in range(2):
        with scope as lease, local.lock("a", timeout=0) as inner:
            assert list(lease.tokens.items()) == [("b", lease.token), ("a", inner.token)]
            assert local.try_acquire_all({"b", "c"}) is None


def test_decorators(local):
    @local.try_lock_all(lambda *names: iter(names))
    def free(*_):
        return [name for name in "abc" if local.try_lock_all([name], owner=dlock.Owner())(id)(0)]

    @local.once(lambda day: f"job:{day}", timedelta(minutes=1))
    def job(day):
        return day

    assert free("a", "c") == ["b"]
    assert [job(1), job(1), job(2)] == [1, None, 2]


def test_update_calls_again_after_a_conflict_and_passes_errors_on(local):
    cell, seen = local.cell("cell"), []

    def append(old):
        seen.append(old)
        if old is None:
            cell.set("a")
        return (old or b"") + b"b"

    version = cell.update(append)
    with pytest.raises(ZeroDivisionError):
        cell.update(lambda _: 1 / 0)
    assert (seen, cell.get().text, cell.get().version) == ([None, b"a"], "ab", version)


def test_iterators_start_at_the_present(local):
    cell, election = local.cell("cell"), local.election("chief")
    entries, leaders = cell.watch(), election.observe()
    assert next(entries) is next(leaders) is None
    version = cell.set(b"")
    assert next(entries).version == version
    with pytest.raises(dlock.Timeout):
        cell.changed(version, timeout=0.01)
    with election.campaign("me") as lease:
        assert next(leaders) == dlock.Leader("me", lease.token)
    assert next(leaders) is None


def test_asyncio(server):
    async def main():
        client = await dlock.aio.connect(server.url)
        cell, election = client.cell("cell"), client.election("chief")
        await cell.update(lambda _: "a")
        await cell.update(lambda old: asyncio.sleep(0, old + b"b"))
        entries = cell.watch()
        assert (await anext(entries)).text == "ab"
        async with await election.campaign("me"), client.lock_all(["b"]):
            assert (await anext(election.observe())).value == "me"
            waits = anext(entries), election.campaign("next"), client.acquire_all(["a", "b"])
            for wait in waits:
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(wait, 0.03)
        assert await client.acquire_all(["a", "b", "chief"], timeout=5)
        for is_first in True, False:
            async with client.once("job", 60) as lease:
                assert bool(lease) == is_first

    asyncio.run(main())


def test_an_interrupted_wait_is_dropped_though_its_traceback_is_kept(run):
    program = """
        import signal, dlock
        client, kept = dlock.connect(), []
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        held = client.acquire("b")
        for wait in (
            lambda: client.acquire_all(["a", "b"]),
            lambda: client.election("b").campaign("me"),
            lambda: list(client.cell("a").watch()),
            client.latch("a", 1).wait,
        ):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                wait()
            except KeyboardInterrupt as interrupt:
                kept.append(interrupt)
        held.release()
        client.acquire_all(["a", "b"], timeout=5).release()
        print(len(kept))
    """
    assert run(program) == "4\n"


def test_waits_yield_to_other_greenlets(run):
    program = """
        from gevent import monkey
        monkey.patch_all()
        import gevent, dlock
        client = dlock.connect()
        cell, latch = client.cell("cell"), client.latch("latch", 1)
        waits = [gevent.spawn(cell.changed, 0), gevent.spawn(latch.wait)]
        gevent.sleep(0.02)
        cell.update(lambda _: gevent.sleep(0) or "new")
        latch.count_down()
        gevent.joinall(waits, timeout=5, raise_error=True)
        print(waits[0].value.text, waits[1].successful())
    """
    assert run(program) == "new True\n"
