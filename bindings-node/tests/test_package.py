"""The tarball as a user installs, imports, type-checks and bundles it, and the README's code."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT

TOOLS = ROOT / "bindings-node" / "node_modules"
APP = """
    import { connect } from "libdlock";
    connect().then((client) => client.withLock("job", (lease) => console.log(lease.token)));
"""


def test_four_processes_increment_one_file(installed, launch, tmp_path):
    (tmp_path / "count").write_text("0")
    programs = [launch(installed / "count", tmp_path) for _ in range(4)]
    assert [program.wait(60) for program in programs] == [0] * 4
    assert int((tmp_path / "count").read_text()) == 400
    tokens = [int(line) for line in (tmp_path / "tokens").read_text().split()]
    assert len(tokens) == 400
    assert tokens == sorted(set(tokens))


def test_the_readme_runs(node, project, server):
    [code] = re.findall(r"```ts\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    prelude = "const order = {}, save = (_, token, signal) => console.log(token, signal.aborted);\n"
    (project / "readme.mjs").write_text(prelude + code.replace("redis://localhost", server.url))
    assert re.fullmatch(r"[1-9]\d* false\n", node("readme.mjs"))


@pytest.mark.both_builds
def test_import_and_require_give_the_same_objects(run, build):
    run(f"""
        const required = (await import("node:module")).createRequire(import.meta.url)("{build}");
        assert.deepEqual({{ ...required }}, {{ Client, connect, DlockError, setLogger, stripe }});
        assert.ok((await required.connect()) instanceof Client);
    """)


@pytest.mark.both_builds
@pytest.mark.parametrize("extension", ["mts", "cts"])
def test_a_typescript_program_checks_and_runs(node, project, server, extension, build):
    source = """
        import { type Client, connect, DlockError, type Lease, setLogger } from "libdlock";

        async function misuse(client: Client, error: DlockError) {
          setLogger(console);
          // @ts-expect-error: a try may give null
          const lease: Lease = await client.tryAcquire("job");
          // @ts-expect-error: the option is timeoutMs
          await client.acquire("job", { timeout: 5 });
          // @ts-expect-error: an owner is opaque
          await client.acquire("job", { owner: "me" });
          // @ts-expect-error: a string is not a list of names
          await client.lockAll("job");
          // @ts-expect-error: a skipped job gives null
          const ran: number = await client.withOnce("job", { cooldownMs: 5 }, () => 1);
          // @ts-expect-error: a value is bytes or text
          await client.cell("stock").update(async (entry) => entry?.version ?? 0);
          // @ts-expect-error: the tokens are read-only
          (await client.lockAll(new Set(["job"]))).tokens.clear();
          // @ts-expect-error: there is no such kind
          return error.kind === "Busy";
        }

        async function main() {
          await using client = await connect(undefined, { ttlMs: 5000 });
          {
            await using lease = await client.acquire("job", { signal: AbortSignal.timeout(5000) });
            lease.check();
          }
          const token: number = await client.withLock("job", (it) => it.token, { timeoutMs: 0 });
          console.log(token);
        }
        main();
    """
    (project / f"app.{extension}").write_text(source.replace("libdlock", build))
    options = ["--strict", "--target", "es2022", "--lib", "es2022", "--module", "nodenext"]
    options += ["--types", "node", "--typeRoots", TOOLS / "@types"]
    subprocess.run([TOOLS / ".bin" / "tsc", *options, f"app.{extension}"], cwd=project, check=True)
    assert int(node(f"app.{extension[0]}js")) > 0


def esbuild(project, *options):
    (project / "app.mjs").write_text(APP)
    command = [TOOLS / ".bin" / "esbuild", "app.mjs", "--bundle", "--platform=node", *options]
    subprocess.run([*command, "--outfile=out/main.js"], cwd=project, check=True)


def documented(bundler):
    [setting] = re.findall(rf"\| {bundler} \| `(.*?)`", (ROOT / "docs" / "node.md").read_text())
    return setting


def test_esbuild_with_the_documented_setting(node, project):
    esbuild(project, documented("esbuild"))
    assert int(node("out/main.js")) > 0


def test_webpack_with_the_documented_setting(node, project):
    (project / "app.mjs").write_text(APP)
    (project / "pack.cjs").write_text(f"""
        const options = {{ mode: "none", target: "node", entry: "./app.mjs" }};
        const webpack = require("{TOOLS / "webpack"}");
        webpack({{ ...options, {documented("webpack")} }}, (error, stats) => {{
          if (error || stats.hasErrors() || stats.hasWarnings()) throw error ?? stats.toString();
        }});
    """)
    node("pack.cjs")
    assert int(node("dist/main.js")) > 0


@pytest.mark.parametrize("form", ["cjs", "esm"])
def test_a_bundle_without_the_setting_names_it(launch, project, form):
    # Without this banner, esbuild's modules cannot require anything, even Node's own.
    banner = (
        "import {createRequire} from 'node:module'; const require = createRequire(import.meta.url);"
    )
    esbuild(project, f"--format={form}", *[f"--banner:js={banner}"] * (form == "esm"))
    bundle = (project / "out" / "main.js").rename(
        project / "out" / f"main.{'mjs' if form == 'esm' else 'cjs'}"
    )
    _, errors = launch(bundle).communicate(timeout=30)
    assert re.search(r'DlockError: .*mark "libdlock" as external', errors)


def test_an_unsupported_platform_is_named(run):
    run("""
        Object.defineProperty(process, "platform", { value: "aix" });
        Object.defineProperty(process, "arch", { value: "ppc64" });
        assert.throws(() => new Client(), kind("Unsupported", /aix-ppc64.*"libdlock.wasm"/));
    """)


def test_an_addon_that_does_not_load_gives_the_reason(installed, project, run):
    (project / "node_modules").unlink()
    shutil.copytree(installed / "node_modules", project / "node_modules")
    [addon] = (project / "node_modules").glob("libdlock/prebuilds/*/dlock.node")
    addon.write_text("")
    run('assert.throws(() => new Client(), kind("Unsupported", /dlock.node: /));')


def test_the_addon_needs_no_newer_glibc_than_documented(installed):
    [addon] = installed.glob("node_modules/libdlock/prebuilds/*/dlock.node")
    headers = subprocess.check_output(["objdump", "-p", addon], text=True)
    # A need with the flags 0x02 is weak: the loader goes on without it.
    needs = re.findall(r" 0x00 \d+ GLIBC_2\.(\d+)", headers)
    [floor] = re.findall(r"glibc 2\.(\d+) or later", (ROOT / "docs" / "node.md").read_text())
    assert max(map(int, needs)) <= int(floor)
