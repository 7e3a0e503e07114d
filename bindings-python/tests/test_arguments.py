"""Python's values, good and bad."""

import math
from datetime import timedelta
from decimal import Decimal

import pytest

import dlock

BAD_DURATIONS = [-1, math.nan, math.inf, timedelta(days=36525), timedelta(seconds=-1), True, b"1"]


@pytest.mark.parametrize("option", ["ttl", "connect_timeout"])
@pytest.mark.parametrize("value", [0, 0.0004, "10", *BAD_DURATIONS], ids=repr)
def test_bad_client_durations(option, value):
    with pytest.raises(dlock.InvalidArgument, match=option):
        dlock.Client("memory:", **{option: value})


@pytest.mark.parametrize("option", ["timeout", "max_hold"])
@pytest.mark.parametrize("value", ["1", *BAD_DURATIONS], ids=repr)
def test_bad_acquire_durations(option, value):
    with pytest.raises(dlock.InvalidArgument, match=option):
        dlock.Client("memory:").acquire("job", **{option: value})


@pytest.mark.parametrize("ttl", [2, 2.0, Decimal(2), timedelta(seconds=2), "2s", " 2000ms "])
def test_durations_in_every_form(ttl):
    with dlock.Client("memory:", ttl=ttl) as client:
        assert 1 < client.acquire("job", timeout=timedelta(seconds=1)).remaining <= 1.8


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        (None, {}, "name must be a str, not NoneType"),
        (b"job", {}, "name must be a str, not bytes"),
        ("\ud800", {}, "surrogate"),
        ("job", {"owner": "me"}, "owner"),
        ("job", {"limit": 1.5}, "limit"),
        ("job", {"limit": -1}, "limit"),
        ("job", {"limit": 2**80}, "limit"),
        ("job", {"label": 7}, "label"),
    ],
    ids=ascii,
)
def test_wrong_types(name, options, cause):
    scope = dlock.Client("memory:").lock(name, **options)
    with pytest.raises(dlock.InvalidArgument, match=cause), scope:
        pytest.fail("the block ran")


def test_unknown_options_are_refused_with_the_nearest():
    with pytest.raises(ValueError, match=r'"timeout_connect".*nearest known one is "\w+"'):
        dlock.Client("memory:", timeout_connect=1)


def test_the_address_comes_from_the_environment_or_is_an_error(monkeypatch):
    monkeypatch.delenv("DLOCK_URL", raising=False)
    with pytest.raises(dlock.InvalidArgument, match="DLOCK_URL"):
        dlock.Client()
    monkeypatch.setenv("DLOCK_URL", "redis://app:hunter2@localhost:1/2\n")
    assert repr(dlock.Client()) == "<dlock.Client(Redis at localhost:1)>"


def test_the_first_use_of_a_dead_server_is_unavailable(server):
    server.process.kill()
    server.process.wait()
    with pytest.raises(dlock.Unavailable, match="refused"):
        dlock.Client(server.url, connect_timeout=0.3).acquire("job")
