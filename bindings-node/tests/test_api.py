"""What the binding adds to the core: scopes, signals, disposal and checks of JavaScript values."""

import pytest

pytestmark = pytest.mark.both_builds


def test_a_scope_returns_its_result_and_never_masks_its_error(run):
    run("""
        const client = await connect();
        assert.equal(await client.withLock("job", async (lease) => lease.name), "job");
        assert.equal(await client.withLock("job", { timeoutMs: 1000 }, () => 7), 7);
        const brief = { maxHoldMs: 10 };
        await assert.rejects(client.withLock("job", () => sleep(50), brief), kind("LockLost"));
        const failure = new Error();
        const fail = () => sleep(50).then(() => Promise.reject(failure));
        await assert.rejects(client.withLock("job", fail, brief), (error) => error === failure);
        await client.acquire("job", { label: "backup" });
        const late = client.withLock("job", assert.fail, { timeoutMs: 50 });
        await assert.rejects(late, kind("Timeout", /backup/));
    """)


def test_readers_permits_and_owners(run):
    run("""
        const client = await connect();
        await client.withReadLock("book", () => client.withReadLock("book", async () => {
          assert.equal(await client.tryAcquire("book"), null);
        }));
        await client.withSemaphore("pool", 2, () => client.withSemaphore("pool", 2, async () => {
          assert.equal(await client.tryAcquire("pool", { limit: 2 }), null);
        }));
        await client.withLock("job", async ({ owner, token }) => {
          assert.equal(await client.withLock("job", (inner) => inner.token, { owner }), token);
          assert.equal(await client.tryAcquire("job"), null);
        });
    """)


def test_a_signal_withdraws_a_wait_and_spares_a_lease(run):
    run("""
        const client = await connect();
        const controller = new AbortController();
        const { signal } = controller;
        const lease = await client.acquire("job", { signal });
        assert.deepEqual(getEventListeners(signal, "abort"), []);
        const waiting = client.acquire("job", { signal });
        await sleep(50);
        controller.abort("enough");
        const aborted = { name: "AbortError", kind: "Cancelled", cause: "enough" };
        await assert.rejects(waiting, aborted);
        await assert.rejects(client.acquire("free", { signal }), aborted);
        await lease.release();
        assert.ok(await client.tryAcquire("job"));
        assert.ok(await client.tryAcquire("free"));
    """)


def test_a_leases_signal_aborts_on_loss_and_not_on_release(run):
    run("""
        const client = await connect();
        const kept = await client.withLock("job", (lease) => lease.signal);
        const lease = await client.acquire("job", { maxHoldMs: 50 });
        await assert.rejects(sleep(5000, null, { signal: lease.signal }), { name: "AbortError" });
        kind("LockLost", /max_hold/)(lease.signal.reason);
        assert.equal(await new Promise((resolve) => lease.onLost(resolve)), lease.signal.reason);

        const blocked = await client.acquire("blocked", { maxHoldMs: 200 });
        assert.equal(blocked.signal.aborted, false);
        while (blocked.valid);
        assert.equal(blocked.signal.aborted, true);
        assert.equal(kept.aborted, false);
    """)


def test_disposal_releases_and_closes(run):
    run("""
        const [client, rival] = [await connect(), await connect()];
        const lease = await client.acquire("job");
        await lease[Symbol.asyncDispose]();
        assert.deepEqual([lease.valid, lease.remainingMs], [false, 0]);
        assert.throws(() => lease.check(), kind("LockLost"));
        const next = await rival.tryAcquire("job");
        await lease.release();
        const waiting = assert.rejects(rival.acquire("job"), kind("Closed"));
        assert.ok(next.valid);
        await rival[Symbol.asyncDispose]();
        await waiting;
        assert.equal(next.valid, false);
        assert.ok(await client.tryAcquire("job"));
    """)


def test_bad_acquire_arguments_reject_and_claim_nothing(run, server):
    run(r"""
        const client = await connect();
        const refused = (call, message) => assert.rejects(call, kind("InvalidArgument", message));
        for (const name of [undefined, null, 7, {}, "", "a\0", "\ud800", "x".repeat(513)]) {
          await refused(client.acquire(name), /name/);
        }
        const bad = {
          timeoutMs: [-1, NaN, Infinity, 3.2e12, "5", 5n],
          maxHoldMs: [0, 0.4, -1, NaN],
          limit: [0, -1, 1.5, 2 ** 32 + 1, "2"],
          shared: [1, "false"],
          owner: ["me", 1, {}],
          label: [7, "x".repeat(257)],
          signal: [true, {}, new AbortController(), new EventTarget()],
          timeout: [5],
        };
        for (const [key, values] of Object.entries(bad)) {
          for (const value of values) await refused(client.acquire("job", { [key]: value }));
        }
        await refused(client.acquire("job", 5000), /options/);
        await refused(client.acquire("job", AbortSignal.abort()), /signal/);
        await refused(client.withLock("job"), /body/);
        await refused(client.withReadLock("job", () => {}, 5000), /options/);
        await refused(client.withSemaphore("job", undefined, () => {}), /limit/);
        await refused(client.withSemaphore("job", 2, () => {}, 5000), /options/);
    """)
    assert server.calls("evalsha") == 0
    assert server.leftovers() == []


def test_bad_client_arguments_are_named_without_the_password(run):
    run("""
        const refused = (message, ...rest) =>
          assert.throws(() => new Client(...rest), kind("InvalidArgument", message));
        refused(/address/, 6379);
        refused(/options/, "memory:", "fast");
        refused(/ttl/, "memory:", { ttlMs: 10 });
        refused(/ttlMs/, "memory:", { ttlMs: "10s" });
        refused(/unit/, "memory:", { ttl: 10 });
        refused(/"prefix"/, "memory:", { prefx: "app:" });
        refused(/^(?!.*hunter2)/, "redis://:hunter2@127.0.0.1:port");
        await assert.rejects(connect(6379), kind("InvalidArgument"));
        assert.throws(() => setLogger(console.log), kind("InvalidArgument", /logger/));
        const client = new Client("memory:");
        const lease = await client.acquire("job");
        assert.throws(() => lease.onLost(), kind("InvalidArgument", /callback/));
        delete process.env.DLOCK_URL;
        refused(/DLOCK_URL/);
    """)


def test_client_options_reach_the_store(run, server):
    run("""
        const options = { ttlMs: 2000, connectTimeoutMs: 3000, prefix: "app:", db: 0 };
        const lease = await (await connect(new URL(process.env.DLOCK_URL), options)).acquire("job");
        assert.ok(lease.remainingMs > 0 && lease.remainingMs <= 2000);
        await lease.release();
    """)
    assert sorted(server.admin.keys()) == [b"app:dlock:records", b"app:dlock:records:marker"]


def test_options_that_would_be_dropped_or_misread_are_refused(run):
    run("""
        const client = await connect();
        const refused = (call, message) => assert.rejects(call, kind("InvalidArgument", message));
        class Config { get prefix() { return "app:"; } }
        await refused(connect(undefined, new Config()), /plain object/);
        await refused(connect(undefined, { prefix: false }), /prefix/);
        await refused(client.acquire("job", Object.create({ timeoutMs: 10 })), /plain object/);
        await refused(client.tryAcquire("job", { timeoutMs: 10 }), /does not wait/);
        await refused(client.withReadLock("job", assert.fail, { shared: false }), /shared/);
    """)


def test_a_body_never_starts_on_a_lease_that_is_over(run):
    run("""
        const client = await connect();
        const gate = await client.acquire("job");
        let started = 0;
        const body = () => { started++; client.close(); };
        const readers = Promise.allSettled([1, 2, 3].map(() => client.withReadLock("job", body)));
        await sleep(50);
        await gate.release();
        await readers;
        assert.equal(started, 1);
    """)


def test_one_signal_withdraws_many_waits_without_a_warning(run):
    run("""
        const client = await connect();
        await client.acquire("job");
        const signal = AbortSignal.timeout(50);
        const wait = () => assert.rejects(client.acquire("job", { signal }), kind("Cancelled"));
        await Promise.all(Array.from({ length: 50 }, wait));
    """)
