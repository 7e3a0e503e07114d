"""What is particular to the WebAssembly build, under Node."""

import gzip
import re
import subprocess

import pytest

from harness import ROOT
from harness.certificates import certificate

TOOLS = ROOT / "bindings-node" / "node_modules" / ".bin"


@pytest.fixture
def build():
    return "libdlock/wasm"


def test_the_module_is_at_most_300_kb_gzipped(installed):
    module = installed / "node_modules" / "libdlock" / "lib" / "wasm" / "dlock.wasm"
    assert len(gzip.compress(module.read_bytes())) <= 300_000


def test_it_needs_no_addon_and_a_program_that_never_closes_exits(node, program):
    source = """
        await connect();
        const lease = await (await connect()).acquire("held");
        process.on("exit", () => console.log(lease.valid));
    """
    assert node("--no-addons", *program(source)) == "true\n"


def test_other_stores_are_unsupported_by_name(run):
    run("""
        for (const url of ["zk://a", "postgres://a/b", "mysql://a/b", "sqlite:locks.db"]) {
          const scheme = new RegExp(`support ${url.split(":")[0]}:`);
          assert.throws(() => new Client(url), kind("Unsupported", scheme));
        }
    """)


def test_it_shares_locks_and_errors_with_the_addon_in_one_process(run):
    run("""
        const addon = await import("libdlock");
        const client = await connect();
        await client.acquire("job");
        const { owner } = await new addon.Client().acquire("other");
        const [holder] = await new addon.Client().inspect("job");
        assert.deepEqual([holder.language, holder.pid], ["wasm", process.pid]);
        assert.equal(await new addon.Client().tryAcquire("job"), null);
        assert.equal(await client.tryAcquire("job", { owner }), null);
        const options = { transport() {} };
        assert.throws(() => new addon.Client(undefined, options), kind("Unsupported", /wasm/));
        assert.throws(() => new Client(undefined, { transport: 1 }), kind("InvalidArgument"));
    """)


def test_sleep_counts_against_a_lease_and_a_clock_set_back_does_not_help(node, program, project):
    (project / "clock.cjs").write_text("""
        const { now } = Date;
        Date.now = () => now() + (globalThis.shift ?? 0);
    """)
    source = """
        const lease = await (await connect()).acquire("job");
        globalThis.shift = -3_600_000;
        assert.ok(lease.valid && lease.remainingMs < 9000);
        globalThis.shift += 9000;
        assert.throws(() => lease.check(), kind("LockLost"));
        await assert.rejects(lease.release(), kind("LockLost"));
    """
    node("--require", "./clock.cjs", *program(source))


@pytest.mark.parametrize("server", ["redis", "redlock"], indirect=True)
def test_replies_that_came_during_a_block_are_read_before_a_server_counts_as_silent(run):
    run("""
        keepLogs();
        const client = await connect();
        await client.withLock("job", () => sleep(100));
        await new Promise((resolve) => setImmediate(resolve));
        const before = client.tryAcquire("job");
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2200);
        assert.ok((await Promise.all([before, client.tryAcquire("other")])).every(Boolean));
        await sleep(10);
        assert.deepEqual(logs, []);
    """)


def test_a_timeout_beyond_the_longest_timer_prints_nothing(run):
    run("""
        const client = await connect("memory:", { ttlMs: 1000 });
        const wait = { timeoutMs: 30 * 86_400_000, signal: AbortSignal.timeout(1000) };
        await assert.rejects(client.latch("gate", 1).wait(wait), kind("Cancelled"));
    """)


def test_a_store_in_memory_lets_timers_run(run):
    run("""
        let isOver = false;
        setTimeout(() => { isOver = true; }, 20);
        for (const client = new Client("memory:"); !isOver; ) await client.withLock("a", () => {});
    """)


def test_a_collected_client_closes_its_connection(run):
    run("""
        const { readdirSync } = await import("node:fs");
        const count = () => readdirSync("/proc/self/fd").length;
        await (await connect()).close();
        const before = count();
        for (let n = 0; n < 20; n++) await connect().then((it) => it.withLock("job", () => {}));
        await until(() => gc() ?? count() <= before + 1);
    """)


def test_a_panic_loses_every_lease_and_a_new_client_works(run):
    # The package keeps its module private, so the test catches it as it is loaded.
    run("""
        const glue = (await import("./node_modules/libdlock/lib/wasm/glue.js")).default;
        const { instantiate } = glue;
        let panic;
        glue.instantiate = (...rest) => {
          const Addon = instantiate(...rest);
          const { open } = Addon.prototype;
          Addon.prototype.open = function (client, ...rest) {
            panic ??= () => this.forcePanic(client);
            open.call(this, client, ...rest);
          };
          return Addon;
        };
        keepLogs();
        const [client, other] = [await connect(undefined, { ttlMs: 1000 }), await connect()];
        const [lease, theirs] = [await client.acquire("job"), await other.acquire("other")];
        const { signal } = theirs;
        const waiting = client.acquire("job");
        assert.throws(panic, kind("Internal", /forced by a test/));
        assert.deepEqual([lease.valid, theirs.valid], [false, false]);
        await assert.rejects(waiting, kind("Internal", /a bug in dlock/));
        assert.ok(signal.aborted);
        await assert.rejects(lease.release(), kind("LockLost", /internal error/));
        await assert.rejects(other.acquire("more"), kind("Internal", /make a new client/));
        assert.match(logs.join(), /every lease is lost/);
        assert.ok((await new Client().acquire("job")).token > lease.token);
    """)


@pytest.mark.parametrize("server", ["tls"], indirect=True)
def test_tls_checks_the_issuer_and_the_name_unless_told_not_to(run, server, project):
    stranger = certificate(project, "stranger")
    run(f"""
        const url = process.env.DLOCK_URL, byName = url.replace("127.0.0.1", "localhost");
        const refused = (url, options, ...error) =>
          assert.rejects(connect(url, {{ connectTimeoutMs: 3000, ...options }}), kind(...error));
        await refused(url, {{ tlsCa: "{stranger}" }}, "Unavailable", /certificate/);
        await refused(url, {{ tlsCa: "/no/such.pem" }}, "InvalidArgument", /no.such.pem/);
        await refused(url, {{ tlsCa: "main.mjs" }}, "InvalidArgument", /certificate/);
        await refused(byName, {{}}, "Unavailable", /localhost/);
        await connect(byName, {{ sslCheckHostname: false }});
        await connect(url, {{ tlsCa: "{stranger}", sslCertReqs: "none" }});
    """)
    # This one has the host as its common name alone.
    named = certificate(server.folder, "localhost", "ca").with_suffix(".pem")
    server.run("CONFIG", "SET", "tls-cert-file", str(named), "tls-key-file", str(named))
    run("""
        const url = process.env.DLOCK_URL.replace("127.0.0.1", "localhost");
        await assert.rejects(connect(url, { connectTimeoutMs: 3000 }), kind("Unavailable"));
    """)


def bundle(project, source, platform):
    (project / "app.mjs").write_text(source)
    options = ["--bundle", "--format=esm", f"--platform={platform}", "--external:node:*"]
    command = [TOOLS / "esbuild", "app.mjs", *options, "--outfile=out.mjs", "--log-level=warning"]
    subprocess.run(command, cwd=project, check=True)
    return "out.mjs"


def test_the_documented_transport_serves_a_runtime_without_sockets(node, project, server):
    page = (ROOT / "docs" / "wasm.md").read_text()
    [code] = [it for it in re.findall(r"```js\n(.*?)```", page, re.DOTALL) if "transport" in it]
    source = f"""
        import assert from "node:assert";
        import {{ connect }} from "libdlock/wasm";
        const url = "{server.url}";
        await assert.rejects(connect(url), {{ kind: "Unsupported", message: /pass a transport/ }});
        {code}
        console.log(await client.withLock("job", (lease) => lease.token));
        await client.close();
    """
    assert int(node(bundle(project, source, "browser"))) > 0
    assert server.leftovers() == []


def test_a_transport_that_fails_is_tried_again_and_named(run):
    run("""
        const net = await import("node:net");
        const { Duplex } = await import("node:stream");
        const faults = [
          () => { throw new Error("no route"); },
          () => Promise.reject(Object.create(null)),
          () => ({}),
          () => ({ readable: ReadableStream.from(["text"]), writable: new WritableStream() }),
          () => ({ readable: ReadableStream.from([]), writable: new WritableStream() }),
        ];
        const never = connect(undefined, { transport: faults[0], connectTimeoutMs: 3000 });
        await assert.rejects(never, kind("Unavailable", /no route/));
        const transport = ({ host, port }) =>
          faults.shift()?.() ?? Duplex.toWeb(net.connect(port, host));
        const client = await connect(undefined, { transport });
        await client.withLock("job", () => assert.equal(faults.length, 0));
        await client.close();
    """)
