"""The packed WebAssembly build under workerd, Deno and Bun."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT
from harness.processes import free_port, listens, spawn, stop, until

TOOLS = ROOT / "bindings-node" / "node_modules" / ".bin"
EXAMPLE = ROOT / "examples" / "worker"
TURNS = 100
# Nothing but the lock keeps an update of the cell from being lost.
TURN = """
    const turn = (client) => client.withLock("counter", async (lease) => {
      const cell = client.cell("log");
      await cell.set(`${(await cell.get())?.text ?? ""} js:${lease.token}`);
    });
"""
PYTHON = f"""
import dlock
client = dlock.connect()
cell = client.cell("log")
for _ in range({TURNS}):
    with client.lock("counter") as lease:
        entry = cell.get()
        cell.set((entry.value if entry else b"") + b" python:%d" % lease.token)
"""
CONFIG = """
    using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [
            (name = "main.js", esModule = embed "out/main.js"),
            (name = "dlock.wasm", wasm = embed "out/dlock.wasm"),
          ],
          compatibilityDate = "%(date)s",
          bindings = [(name = "DLOCK_URL", text = "%(url)s"), %(binding)s],
          durableObjectNamespaces = [%(namespace)s],
          durableObjectStorage = (inMemory = void),
          globalOutbound = "loopback",
        )),
        (name = "loopback", network = (
          allow = ["127.0.0.0/8"], tlsOptions = (trustedCertificates = [%(issuers)s]),
        )),
      ],
      sockets = [(name = "http", address = "127.0.0.1:%(port)d", http = (), service = "main")],
    );
"""


@pytest.fixture
def start(project, server):
    processes = []

    def start(*command):
        quiet = {"DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1", "NO_COLOR": "1"}
        environment = {"PATH": os.environ["PATH"], "HOME": project, "DLOCK_URL": server.url} | quiet
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        processes.append(spawn(command, cwd=project, env=environment, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        stop(process)


@pytest.fixture
def worker(project, server, start):
    """Bundles a Worker as Wrangler does, serves it, and returns a function that fetches a path."""
    servers, expected = [], []

    def worker(source, trusted=None, warns=()):
        expected.extend(warns)
        (project / "main.js").write_text(source)
        options = [
            "--bundle",
            "--format=esm",
            "--conditions=workerd,worker,browser",
            "--outdir=out",
        ]
        options += ["--external:cloudflare:*", "--loader:.wasm=copy", "--asset-names=[name]"]
        subprocess.run([TOOLS / "esbuild", "main.js", *options], cwd=project, check=True)
        date = json.loads((EXAMPLE / "wrangler.json").read_text())["compatibility_date"]
        port, has_object = free_port(), "class Room" in source
        binding = '(name = "ROOM", durableObjectNamespace = "Room")' * has_object
        namespace = '(className = "Room", uniqueKey = "room")' * has_object
        url, issuers = server.url, json.dumps(trusted) if trusted else ""
        (project / "config.capnp").write_text(CONFIG % locals())
        servers.append(start(TOOLS / "workerd", "serve", "config.capnp"))
        until(lambda: listens(port) or servers[0].poll() is not None, 30)

        def fetch(path=""):
            try:
                reply = urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}", timeout=60)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            with reply:
                return reply.read().decode()

        return fetch

    yield worker
    stop(servers[0])
    said = [line for line in servers[0].stdout if not line.startswith("Listening")]
    assert [line for line in said if not any(warning in line for warning in expected)] == []


def contend(server, start, rival):
    """`rival` takes its turns while a Python process does, and neither starts before both wait."""
    server.admin.set("counter", "gate")
    python = start(sys.executable, "-c", PYTHON)
    with ThreadPoolExecutor() as pool:
        try:
            until(lambda: server.claims("counter") == 1, 60, "Python's claim")
            turns = pool.submit(rival)
            until(lambda: turns.done() or server.claims("counter") > 1, 60, "the rival's claim")
        finally:
            server.admin.delete("counter")
        turns.result()
    assert (python.communicate(timeout=60)[0], python.returncode) == ("", 0)
    read = "import dlock; print(dlock.connect().cell('log').get().value.decode())"
    log = [it.split(":") for it in start(sys.executable, "-c", read).communicate()[0].split()]
    assert sorted(who for who, _ in log) == ["js"] * TURNS + ["python"] * TURNS
    assert [who for who, _ in log[:2]] == ["python", "js"]
    tokens = [int(token) for _, token in log]
    assert tokens == sorted(set(tokens))


@pytest.mark.parametrize("server", ["redis", "tls"], indirect=True)
@pytest.mark.parametrize("runtime", ["deno", "bun"])
def test_a_program_contends_with_python(project, server, start, runtime):
    (project / "package.json").write_text("{}")
    (project / "main.mjs").write_text(f"""
        import {{ connect }} from "libdlock/wasm";
        {TURN}
        const client = await connect();
        for (let n = 0; n < {TURNS}; n++) await turn(client);
    """)
    allowed = ["--allow-net=127.0.0.1", "--allow-env=DLOCK_URL", "--allow-read"]
    options = {"deno": ["--no-prompt", *allowed], "bun": ["--no-install"]}[runtime]

    def rival():
        program = start(TOOLS / runtime, "run", *options, "main.mjs")
        assert (program.communicate(timeout=60)[0], program.returncode) == ("", 0)

    contend(server, start, rival)


def test_a_workers_requests_contend_with_python_and_each_other(server, start, worker):
    fetch = worker(f"""
        import {{ connect }} from "libdlock";
        {TURN}
        export default {{
          async fetch(request, env) {{
            const client = await connect(env.DLOCK_URL);
            await turn(client);
            await client.close();
            return new Response("done");
          }},
        }};
    """)

    def rival():
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(fetch, [""] * TURNS)) == {"done"}

    contend(server, start, rival)


def test_the_example_sells_each_ticket_once(server, worker):
    fetch = worker((EXAMPLE / "worker.mjs").read_text())
    with ThreadPoolExecutor(10) as pool:
        answers = sorted(pool.map(fetch, [""] * 10))
    assert answers == ["sold out\n"] * 2 + [f"ticket {n}\n" for n in range(1, 9)]
    until(lambda: server.info("clients")["connected_clients"] == 1)


HANDLERS = """
    import { Client, connect, setLogger } from "libdlock/wasm";
    const show = (error) => `${error.kind}: ${error.message}`;
    %s
    export default {
      async fetch(request, env) {
        const answer = handlers[new URL(request.url).pathname.slice(1)](env);
        return new Response(String(await answer.catch(show)));
      },
    };
"""


def test_a_client_belongs_to_its_request_or_its_durable_object(worker):
    source = """
        let kept, early;
        try { new Client("memory:"); } catch (error) { early = error; }
        const handlers = {
          early: () => Promise.reject(early),
          async kept(env) {
            kept ??= new Client(env.DLOCK_URL);
            return kept.withLock("job", () => "held");
          },
          room: async (env) => (await env.ROOM.getByName("a").fetch("http://room/")).text(),
        };
        export class Room {
          constructor(state, env) { this.client = new Client(env.DLOCK_URL, { ttlMs: 2000 }); }
          async fetch() {
            this.lease ??= await this.client.acquire("room");
            const claims = await this.client.inspect("room");
            return new Response(String(this.lease.valid && claims.length));
          }
        }
    """
    fetch = worker(HANDLERS % source)
    assert fetch("kept") == "held"
    for path in ("early", "kept"):
        assert fetch(path).startswith("InvalidArgument: on Workers a client belongs to one request")
    assert [fetch("room") for _ in range(3)] == ["1"] * 3


def test_a_lease_renews_while_its_request_lasts_and_then_lapses(server, worker):
    source = """
        const logs = [], keep = (message) => logs.push(message);
        setLogger({ debug() {}, info() {}, warn: keep, error: keep });
        const handlers = {
          async abandon(env) {
            const client = await connect(env.DLOCK_URL, { ttlMs: 2000 });
            const lease = await client.acquire("job", { timeoutMs: 20_000 });
            await client.acquire("brief", { maxHoldMs: 10 });
            await scheduler.wait(2500);
            return [lease.valid, logs.splice(0)];
          },
        };
    """
    fetch = worker(HANDLERS % source)
    for _ in range(2):
        assert (
            fetch("abandon") == 'true,dlock: the lock "brief" is not held: it reached its max_hold'
        )


def test_requests_share_a_store_in_memory(worker):
    source = """
        let count = 0;
        const handlers = {
          count: () => new Client("memory:").withLock("job", async () => {
            const seen = count;
            await scheduler.wait(5);
            return (count = seen + 1);
          }),
        };
    """
    # One request may wake the client of another that has just ended, with nothing left to do.
    fetch = worker(HANDLERS % source, warns=["dropped queued cross-context actions"])
    with ThreadPoolExecutor(5) as pool:
        assert sorted(map(int, pool.map(fetch, ["count"] * 30))) == list(range(1, 31))


@pytest.mark.parametrize("server", ["tls"], indirect=True)
def test_a_worker_has_tls_and_refuses_the_options_that_it_cannot_honour(server, worker):
    server.run("CONFIG", "SET", "tls-auth-clients", "no")
    source = f"""
        const url = "rediss://127.0.0.1:{server.port}?holdoff=0";
        const handlers = {{
          plain: async () => (await connect(url)).withLock("job", () => "held"),
          ca: () => connect(url, {{ tlsCa: "ca.pem" }}),
          unchecked: () => connect(url, {{ sslCertReqs: "none" }}),
        }};
    """
    fetch = worker(HANDLERS % source, trusted=server.ca.read_text())
    assert fetch("plain") == "held"
    assert fetch("ca") == fetch("unchecked")
    assert fetch("ca").startswith("Unsupported: Workers take no TLS options")


def test_a_lapse_that_a_standing_clock_hides_is_reported_by_the_release(project, worker):
    # workerd's own clock runs on. Cloudflare's stands still until the next I/O, as this one does.
    (project / "clock.js").write_text("""
        export const clock = { real: Date.now, stopped: undefined };
        Date.now = performance.now = () => clock.stopped ?? clock.real();
    """)
    source = """
        const handlers = {
          async compute(env) {
            const client = await connect(env.DLOCK_URL, { ttlMs: 1000 });
            const lease = await client.acquire("job");
            for (clock.stopped = clock.real(); clock.real() < clock.stopped + 2000; );
            if (!lease.valid) return "the clock did not stand still";
            const release = lease.release();
            clock.stopped = undefined;
            return release;
          },
        };
    """
    fetch = worker('import { clock } from "./clock.js";' + HANDLERS % source)
    assert fetch("compute").startswith("LockLost")
