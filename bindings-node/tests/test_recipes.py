"""What the binding adds to the recipes: bytes, iterators, scopes, signals and checks of values."""

import pytest

pytestmark = pytest.mark.both_builds


def test_values_are_bytes_with_text_on_request(run):
    run(r"""
        const cell = (await connect()).cell("stock");
        assert.equal(await cell.get(), null);
        const given = Uint8Array.of(1, 0, 255, 2);
        const writing = cell.set(given.subarray(1, 3));
        given.fill(9);
        const [version, entry] = [await writing, await cell.get()];
        assert.deepEqual([entry.value, entry.version], [Uint8Array.of(0, 255), version]);
        assert.ok(Math.abs(entry.written.getTime() - Date.now()) < 60_000);
        assert.throws(() => entry.text, kind("InvalidArgument", /UTF-8/));

        const foreign = (await import("node:vm")).runInNewContext("Uint8Array.of(97)");
        const odd = "\ufeffé\0";
        const values = [["", ""], [odd, odd], [Buffer.from("b"), "b"], [foreign, "a"]];
        for (const [value, text] of values) {
          await cell.set(value);
          assert.equal((await cell.get()).text, text);
        }
        assert.equal(await cell.delete(), undefined);
    """)


def test_an_update_may_be_async_and_writes_nothing_if_it_throws(run):
    run("""
        const cell = (await connect()).cell("stock");
        const seen = [];
        const version = await cell.update(async (entry) => {
          if (seen.push(entry?.text) === 1) await cell.set("rival");
          return `${entry?.text}!`;
        });
        assert.deepEqual(seen, [undefined, "rival"]);
        const failure = new Error();
        await assert.rejects(cell.update(() => { throw failure; }), (error) => error === failure);
        const entry = await cell.get();
        assert.deepEqual([entry.text, entry.version], ["rival!", version]);
    """)


def test_iterators_end_on_return_and_signals_end_waits(run):
    """The process exits only if no call is left pending."""
    run("""
        const client = await connect();
        const [cell, election] = [client.cell("stock"), client.election("boss")];
        const controller = new AbortController();
        const { signal } = controller;
        const done = { done: true, value: undefined };
        for await (const entry of cell.watch({ signal })) {
          if (entry?.text === "7") break;
          await cell.set("7");
        }
        const lease = await election.campaign("me");
        const leaders = election.observe({ signal });
        assert.deepEqual((await leaders.next()).value, { value: "me", token: lease.token });
        const pending = [leaders.next(), leaders.next()];
        await sleep(20);
        assert.deepEqual(await Promise.all([...pending, leaders.return()]), [done, done, done]);
        assert.deepEqual(getEventListeners(signal, "abort"), []);

        const entries = cell.watch({ signal });
        await entries.next();
        const aborted = { name: "AbortError", kind: "Cancelled", cause: "enough" };
        const waits = [
          entries.next(),
          election.campaign("you", { signal }),
          client.lockAll(["a", "boss"], { signal }),
          client.latch("gate", 1).wait({ signal }),
        ].map((wait) => assert.rejects(wait, aborted));
        await sleep(20);
        controller.abort("enough");
        await Promise.all(waits);
        assert.deepEqual(await entries.next(), done);
        await assert.rejects(cell.set("8", { signal }), aborted);
        assert.equal((await cell.get()).text, "7");
    """)


def test_scopes_and_tokens(run):
    run("""
        const client = await connect();
        const lease = await client.withLockAll(["b", "a", "b"], (lease) => lease);
        assert.deepEqual([...lease.tokens.keys()], ["b", "a"]);
        assert.deepEqual([lease.name, lease.token], ["b", lease.tokens.get("b")]);
        await assert.rejects(lease.downgrade(), kind("LockLost"));
        const one = await client.acquire("a");
        assert.deepEqual(one.tokens, new Map([["a", one.token]]));
        assert.equal(await client.tryLockAll(new Set(["a", "b"])), null);

        const daily = { cooldownMs: 60_000 };
        assert.equal(await client.withOnce("job", daily, (lease) => lease.name), "job");
        assert.equal(await client.withOnce("job", assert.fail, daily), null);
        assert.ok(await client.tryAcquire("job"));

        for (const key of ["42", 42, 42n, Buffer.from("42")]) {
          assert.equal(stripe("user", key, 64), "user:8");
        }
    """)


def test_a_recipe_keeps_its_client_alive(run):
    run("""
        const make = () => [new Client().cell("stock"), new Client().election("boss").observe()];
        const [cell, leaders] = make();
        gc();
        await sleep(20);
        assert.equal(await cell.get(), null);
        assert.equal((await leaders.next()).value, null);
    """)


def test_bad_recipe_arguments_are_refused_and_store_nothing(run, server):
    run(r"""
        const client = await connect();
        const [cell, latch] = [client.cell("stock"), client.latch("gate", 1)];
        const refused = (call, message) => assert.rejects(call, kind("InvalidArgument", message));
        const thrown = (call, message) => assert.throws(call, kind("InvalidArgument", message));
        for (const names of ["ab", undefined, {}, [], [1], ["a", "\ud800"]]) {
          await refused(client.lockAll(names), /name/);
        }
        await refused(client.tryLockAll(["a"], { timeoutMs: 10 }), /does not wait/);
        await refused(client.withLockAll(["a"]), /body/);
        for (const cooldownMs of [undefined, "5", -1]) {
          await refused(client.once("job", { cooldownMs }), /cooldownMs/);
        }
        await refused(client.once("job"), /cooldownMs/);
        for (const value of [undefined, null, 7, [1], new Uint16Array(1), "\ud800"]) {
          await refused(cell.set(value), /value/);
          await refused(cell.update(() => value), /result/);
        }
        await refused(cell.update("7"), /function/);
        for (const number of [-1, 1.5, NaN, 2 ** 53, "1", 1n]) {
          await refused(cell.set("", { ifVersion: number }), /ifVersion/);
          await refused(cell.delete({ token: number }), /token/);
        }
        await refused(cell.set("", { version: 1 }), /"version"/);
        await refused(client.election("boss").campaign(), /value/);
        await refused(client.election("boss").campaign("me", { shared: true }), /"shared"/);
        await refused(latch.countDown("part"), /options/);
        await refused(latch.wait({ timeoutMs: -1 }), /timeoutMs/);
        thrown(() => client.cell(7), /name/);
        thrown(() => client.latch("gate", 1.5), /count/);
        thrown(() => cell.watch(AbortSignal.abort()), /signal/);
        thrown(() => stripe("user", 1.5, 64), /key/);
        thrown(() => stripe("user", 1, 0), /stripes/);
    """)
    assert server.leftovers() == []
