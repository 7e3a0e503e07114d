"""What the binding adds to inspect, list, revoke and metrics: types, laziness and checks."""

import math

import pytest

import dlock


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client, _: client.inspect(None), "name must be a str"),
        (lambda client, _: next(client.list(b"j")), "prefix must be a str"),
        (lambda client, _: client.revoke("job", None), "token"),
        (lambda client, _: client.revoke("job", True), "token"),
        (lambda client, _: client.revoke("job", -1), "token"),
        (lambda client, token: client.revoke("job", token, now="false"), "now must be a bool"),
    ],
)
def test_a_wrong_value_changes_nothing(client, call, cause):
    with client.lock("job") as lease:
        with pytest.raises(dlock.InvalidArgument, match=cause):
            call(client, lease.token)
        [claim] = client.inspect("job")
        assert (claim.token, claim.revoked) == (lease.token, False)


def test_a_listing_reads_a_page_only_when_it_is_needed(rival):
    rival.acquire_all(f"job:{n}" for n in range(1000))
    rival.acquire_all(f"task:{n}" for n in range(1000))
    names = rival.list()
    next(names)
    rival.close()
    with pytest.raises(dlock.Closed):
        list(names)


def test_metrics_are_a_snapshot_that_needs_no_connection():
    with dlock.Client("memory:") as client:
        before = client.metrics()
        client.acquire("job").release()
        after = client.metrics()
    assert (before.grants, after.grants, after.hold.count) == (0, 1, 1)
    assert after.hold.buckets[-1] == (math.inf, 1)
    assert client.metrics() == before
