"""What the binding adds to inspect, list, revoke and metrics: units, laziness and checks."""

import pytest

pytestmark = pytest.mark.both_builds


def test_a_wrong_value_or_an_abort_changes_nothing(run):
    run("""
        const client = await connect();
        const { token } = await client.acquire("job");
        const invalid = (message) => kind("InvalidArgument", message);
        await assert.rejects(client.inspect(), invalid(/name must be a string/));
        await assert.rejects(client.list(7).next(), invalid(/prefix must be a string/));
        for (const wrong of [null, -1, token + 0.5, String(token)]) {
          await assert.rejects(client.revoke("job", wrong), invalid(/token/));
        }
        await assert.rejects(client.revoke("job", token, true), invalid(/options/));
        await assert.rejects(client.revoke("job", token, { now: "false" }), invalid(/now/));
        const signal = AbortSignal.abort();
        await assert.rejects(client.revoke("job", token, { signal }), kind("Cancelled"));
        await assert.rejects(client.inspect("job", { signal }), kind("Cancelled"));
        const [claim] = await client.inspect("job");
        assert.deepEqual([claim.token, claim.revoked, claim.label], [token, false, null]);
    """)


def test_a_listing_reads_a_page_only_when_it_is_needed(run):
    run("""
        const client = await connect();
        for (const kind of ["job", "task"]) {
          await client.lockAll(Array.from({ length: 1000 }, (_, n) => `${kind}:${n}`));
        }
        const controller = new AbortController();
        await assert.rejects(async () => {
          for await (const _ of client.list("", { signal: controller.signal })) controller.abort();
        }, kind("Cancelled"));
    """)


def test_metrics_are_a_snapshot_in_milliseconds(run):
    run("""
        const client = new Client();
        const before = client.metrics();
        await client.withLock("job", () => sleep(50));
        const { grants, hold } = client.metrics();
        assert.deepEqual([before.grants, grants, hold.count], [0, 1, 1]);
        assert.ok(hold.sumMs > 40);
        assert.deepEqual(hold.buckets[0], { boundMs: 0.3, count: 0 });
        assert.deepEqual(hold.buckets.at(-1), { boundMs: Infinity, count: 1 });
        await client.close();
        assert.deepEqual(client.metrics(), before);
    """)
