"""dlock as a guest in a Node process: exits, workers, the collector, callbacks and panics."""

import signal
import subprocess

import pytest

from harness.processes import until

HOLD_AND_WAIT = """
    const client = await connect(undefined, { ttlMs: 60_000 });
    const lease = await client.acquire("held");
    client.acquire("held");
    assert.equal(await client.tryAcquire("held"), null);
"""


def test_a_program_that_never_closes_exits_and_releases(run, server):
    program = """
        await connect();
        const lease = await (await connect()).acquire("held");
        lease.onLost(() => console.log("lost"));
        process.on("exit", () => console.log(lease.valid));
    """
    assert run(program) == "true\n"
    assert server.leftovers() == []


@pytest.mark.parametrize(("ending", "code"), [("process.exit(3)", 3), ("throw new Error()", 1)])
def test_an_abrupt_exit_releases_and_withdraws(launch, program, server, ending, code):
    assert launch(*program(HOLD_AND_WAIT + ending)).wait(10) == code
    assert server.calls("evalsha") > 0
    assert server.leftovers() == []


def test_exit_does_not_hang_on_a_frozen_store(launch, program, server):
    process = launch(
        *program(HOLD_AND_WAIT + 'console.log(); process.stdin.on("data", () => process.exit());')
    )
    process.stdout.readline()
    server.process.send_signal(signal.SIGSTOP)
    try:
        assert process.communicate("go\n", timeout=4) == ("", "")
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert process.returncode == 0


@pytest.mark.both_builds
def test_a_pending_acquire_keeps_the_process_alive(launch, program, server):
    server.admin.set("job", "foreign")
    process = launch(*program('new Client().acquire("job").then((it) => console.log(it.name));'))
    until(lambda: server.claims("job"))
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    server.admin.delete("job")
    assert process.communicate(timeout=10) == ("job\n", "")
    assert process.returncode == 0


@pytest.mark.both_builds
def test_ctrl_c_ends_a_wait_and_the_claim_lapses(launch, program, server, run):
    server.admin.set("job", "foreign")
    process = launch(*program('await new Client(undefined, { ttlMs: 1000 }).acquire("job");'))
    until(lambda: server.claims("job"))
    process.send_signal(signal.SIGINT)
    assert process.wait(5) == -signal.SIGINT
    server.admin.delete("job")
    assert int(run('console.log((await new Client().acquire("job", { timeoutMs: 5000 })).token);'))


@pytest.mark.both_builds
def test_waits_leave_the_libuv_pool_free(run):
    run("""
        const { stat } = await import("node:fs/promises");
        const client = await connect();
        const lease = await client.acquire("job");
        const waits = Array.from({ length: 5000 }, (_, n) => client.withLock("job", () => n));
        assert.ok((await stat(".")).isDirectory());
        await lease.release();
        assert.deepEqual(await Promise.all(waits), [...waits.keys()]);
    """)


@pytest.mark.parametrize("ending", ["return", "exit", "throw", "terminate", "collected"])
def test_a_worker_that_ends_releases_only_its_own(run, project, ending):
    (project / "worker.mjs").write_text("""
        import { setTimeout as sleep } from "node:timers/promises";
        import { parentPort, workerData as ending } from "node:worker_threads";
        import { connect } from "libdlock";

        await (async () => {
          const client = await connect(undefined, { ttlMs: 60_000 });
          await client.acquire("worker's");
          if (ending !== "return" && ending !== "collected") client.acquire("main's");
        })();
        for (let turn = 0; ending === "collected" && turn < 8; turn++) gc(await sleep(50));
        parentPort.postMessage("held");
        if (ending === "exit") process.exit();
        if (ending === "throw") throw new Error();
    """)
    run(f"""
        const client = await connect();
        const lease = await client.acquire("main's");
        const worker = new Worker("./worker.mjs", {{ workerData: "{ending}" }});
        worker.on("error", () => {{}});
        const ended = new Promise((resolve) => worker.on("exit", resolve));
        await new Promise((resolve) => worker.on("message", resolve));
        if ("{ending}" === "terminate") worker.terminate();
        await ended;
        await client.acquire("worker's", {{ timeoutMs: 5000 }});
        await lease.release();
        await client.acquire("main's", {{ timeoutMs: 5000 }});
    """)


def test_workers_that_end_in_mid_flight_leave_nothing(run, project, server):
    (project / "worker.cjs").write_text("""
        const client = new (require("libdlock").Client)(undefined, { ttlMs: 60_000 });
        const work = async (name) => { for (;;) await client.withLock(name, (it) => it.signal); };
        for (let n = 0; n < 32; n++) work(`job:${n % 8}`);
        client.withLock("job:0", () => require("node:worker_threads").parentPort.postMessage(0));
    """)
    run("""
        for (let turn = 0; turn < 20; turn++) {
          const worker = new Worker("./worker.cjs");
          await once(worker, "message");
          if (turn === 19) process.exit();
          await worker.terminate();
        }
    """)
    assert server.leftovers() == []


@pytest.mark.both_builds
def test_a_collected_lease_stays_held_with_a_warning(run):
    run("""
        keepLogs();
        await (async () => {
          const client = await connect(undefined, { ttlMs: 1000 });
          await client.acquire("forgotten");
          await client.withLock("brief", () => {});
          await client.withLock("long", () => sleep(200));
        })();
        await until(() => gc() ?? logs.length);
        await sleep(1500);
        gc();
        assert.equal(await new Client().tryAcquire("forgotten"), null);
        assert.equal(logs.length, 1);
        assert.match(logs[0], /"forgotten" was garbage-collected/);
    """)


def test_a_collected_client_gives_back_its_thread(run):
    run("""
        const { readdirSync } = await import("node:fs");
        const threads = () => readdirSync("/proc/self/task").length;
        const before = threads();
        for (let n = 0; n < 20; n++) await connect().then((it) => it.withLock("job", () => {}));
        await until(() => gc() ?? threads() <= before + 1);
    """)


def test_loss_callbacks_may_throw_block_or_call_the_client(run):
    run("""
        keepLogs();
        const client = await connect(undefined, { ttlMs: 1000 });
        const other = await client.acquire("other");
        const lease = await client.acquire("job", { maxHoldMs: 50 });
        lease.onLost(() => { throw new Error("at once"); });
        lease.onLost(async () => { throw Object.create(null); });
        lease.onLost(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500));
        let next;
        lease.onLost(async () => { next = await client.acquire("job"); });
        await until(() => next);
        assert.ok(next.token > lease.token);
        assert.ok(other.valid);
        const thrown = logs.filter((message) => message.includes("a loss callback threw"));
        assert.equal(thrown.length, 2);
        assert.match(thrown[0], /at once/);
    """)


@pytest.mark.both_builds
def test_a_logger_that_throws_costs_no_reply(run):
    run("""
        let calls = 0;
        const fail = () => { calls++; throw new Error(); };
        setLogger({ debug: fail, info: fail, warn: fail, error: fail });
        const client = await connect();
        await client.acquire("forgotten").then(() => {});
        await until(() => client.withLock("job", () => gc() ?? calls > 0));
    """)


def test_a_panic_in_the_core_is_internal_and_loses_the_leases(run):
    # The package keeps its add-on private, so the test catches it as it is loaded.
    run("""
        let addon, handle;
        const { dlopen } = process;
        process.dlopen = (module, path) => {
          dlopen(module, path);
          const { Addon } = module.exports;
          module.exports = { Addon: function (ring) {
            addon = new Addon(ring);
            const open = addon.open.bind(addon);
            const value = (client, ...rest) => open((handle = client), ...rest);
            return Object.defineProperty(addon, "open", { value });
          } };
        };
        const client = await connect();
        const lease = await client.acquire("job");
        const lost = once(lease.signal, "abort");
        const waiting = client.acquire("job");
        assert.throws(() => addon.forcePanic(handle), { code: "Internal" });
        assert.equal(lease.valid, false);
        await assert.rejects(waiting, kind("Internal", /a bug in dlock/));
        await until(() => Promise.race([lost, sleep(10)]));
        await assert.rejects(lease.release(), kind("LockLost", /internal error/));
        assert.ok((await client.acquire("another")).valid);
    """)


@pytest.mark.both_builds
@pytest.mark.hog
@pytest.mark.soak
def test_a_million_cycles_leave_memory_flat(run, server):
    program = """
        // Node's count of external memory swings by more than the module may grow.
        let memory;
        WebAssembly.Instance = class extends WebAssembly.Instance {
          kept = (memory = this.exports.memory);
        };
        const client = await connect();
        const { signal } = new AbortController();
        (await import("node:events")).setMaxListeners(0, signal);
        async function resident(cycles) {
          await Promise.all(Array.from({ length: 250 }, async (_, caller) => {
            for (let n = 0; n < cycles / 250; n++) {
              const name = `job:${caller}:${n}`;
              if (n % 20) await client.withLock(name, () => {});
              else await client.withLock(name, (lease) => lease.signal, { signal });
            }
          }));
          await sleep(200);
          gc();
          const { rss, heapTotal, heapUsed, external, arrayBuffers } = process.memoryUsage();
          return [heapUsed, rss - heapTotal, memory?.buffer.byteLength ?? external - arrayBuffers];
        }
        const before = await resident(200_000);
        const after = await resident(1_000_000);
        console.log(after.map((bytes, at) => bytes - before[at]).join(" "));
    """
    heap, native, module = map(int, run(program, timeout=150).split())
    assert heap < 2_000_000
    assert native < 16_000_000
    assert module < 500_000
    assert server.leftovers() == []


@pytest.mark.both_builds
def test_closed_and_failed_clients_keep_no_descriptors(run):
    run("""
        const { readdirSync } = await import("node:fs");
        const [count, clients] = [() => readdirSync("/proc/self/fd").length, []];
        await (await connect()).close();
        const before = count();
        for (let round = 0; round < 50; round++) {
          clients.push(await connect());
          await clients.at(-1).withLock("job", () => {});
          await clients.at(-1).close();
          await assert.rejects(connect(undefined, { password: "wrong" }), kind("Denied"));
        }
        await until(() => count() <= before);
    """)


@pytest.mark.both_builds
def test_a_pending_call_keeps_the_process_alive_after_fake_timers(run):
    run("""
        const { mock } = await import("node:test");
        process.removeAllListeners("warning");
        mock.timers.enable();
        const client = await connect();
        mock.timers.reset();
        await client.acquire("job");
        await assert.rejects(client.acquire("job", { timeoutMs: 200 }), kind("Timeout"));
    """)
