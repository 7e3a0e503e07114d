"""The package as a user builds against it, and the code in the docs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

PACKAGE = ROOT / "dist" / "c"
CONSUMER = Path(__file__).parent / "consumer"
SHARED, STATIC = PACKAGE / "lib" / "libdlock.so", PACKAGE / "lib" / "libdlock.a"
[VERSION] = re.findall(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)


def output(*command):
    return subprocess.check_output(command, text=True)


def c_blocks(page):
    return re.findall(r"```c\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def count(start, tmp_path):
    """Runs builds of count.c at once, and checks that they took turns."""

    def count(*programs):
        (tmp_path / "count").write_text("0")
        for process in [start(program, tmp_path) for program in programs]:
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        tokens = [int(line) for line in (tmp_path / "tokens").read_text().split()]
        assert int((tmp_path / "count").read_text()) == len(tokens) == 100 * len(programs)
        assert tokens == sorted(set(tokens))

    return count


def test_pkg_config_from_a_copy(count, tmp_path):
    output(CONSUMER / "install.sh", PACKAGE, tmp_path / "work")
    assert str(tmp_path / "work") in output("ldd", tmp_path / "work" / "count")
    count(*[tmp_path / "work" / "count"] * 4)


def test_cmake_from_a_copy(count, tmp_path):
    prefix, out = shutil.copytree(PACKAGE, tmp_path / "prefix", symlinks=True), tmp_path / "out"
    configure = ["cmake", "-S", CONSUMER, "-B", out, f"-DCMAKE_PREFIX_PATH={prefix}"]
    for other in ("0.0.1", "999"):
        refusal = subprocess.run([*configure, f"-DWANTED={other}"], capture_output=True, text=True)
        assert refusal.returncode != 0
        assert f"version: {VERSION}" in refusal.stderr
    output(*configure, f"-DWANTED={VERSION}")
    output("cmake", "--build", out)
    assert str(prefix) in output("ldd", out / "count_shared")
    assert "libdlock" not in output("ldd", out / "count_static")
    count(out / "count_shared", out / "count_static")


def test_the_libraries_export_what_the_header_declares():
    header = re.sub("//.*", "", (PACKAGE / "include" / "dlock.h").read_text())
    declared = {*re.findall(r"\b(dlock_\w+)\(", header), "dlock_test_panic"}
    for library in (["--dynamic", SHARED], [STATIC]):
        symbols = output("nm", "--extern-only", "--defined-only", "--format=just-symbols", *library)
        assert set(symbols.split()) == declared


def test_the_soname_and_the_glibc_symbol_versions_are_as_documented():
    headers, manual = output("objdump", "-p", SHARED), (ROOT / "docs" / "c.md").read_text()
    [soname] = re.findall(r"SONAME +(\S+)", headers)
    assert f"libdlock.so.{VERSION}".startswith(f"{soname}.")
    # A need with the flags 0x02 is weak: the loader goes on without it.
    needs = re.findall(r" 0x00 \d+ GLIBC_2\.(\d+)", headers)
    [documented] = re.findall(r"glibc 2\.(\d+) or later", manual)
    assert max(map(int, needs)) <= int(documented)


@pytest.mark.parametrize("first", ["dlock", "other"])
def test_the_archive_links_beside_another_rust_library(build, run, tmp_path, first):
    (tmp_path / "other.rs").write_text("""
        #[no_mangle]
        pub extern "C" fn other_catches() -> bool {
            std::panic::set_hook(Box::new(|_| println!("other's hook")));
            std::panic::catch_unwind(|| panic!()).is_err()
        }
    """)
    (tmp_path / "main.c").write_text("""
        #include <dlock.h>
        bool other_catches(void);
        dlock_status dlock_test_panic(const dlock_client *client);
        int main(void) {
            dlock_client *client;
            if (dlock_connect(0, 0, &client) || !other_catches()) return 1;
            return dlock_test_panic(client) != DLOCK_INTERNAL;
        }
    """)
    output("rustc", "--crate-type=staticlib", "--out-dir", tmp_path, tmp_path / "other.rs")
    archives = [STATIC, tmp_path / "libother.a"][:: 1 if first == "dlock" else -1]
    assert run(build(tmp_path / "main.c", *archives, static=True)) == ["other's hook"]


def test_cpp_links_and_a_static_destructor_releases(build, run, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include <dlock.h>
        static struct Guard {
            dlock_client *client = nullptr;
            dlock_lease *lease = nullptr;
            ~Guard() { std::puts(dlock_status_name(dlock_release(lease))); }
        } guard;
        int main() {
            std::puts(dlock_version());
            return dlock_connect(nullptr, nullptr, &guard.client) ||
                   dlock_acquire(guard.client, "job", nullptr, &guard.lease);
        }
    """)
    assert run(build("-std=c++23", tmp_path / "main.cpp", compiler="c++")) == [VERSION, "Ok"]


def test_the_readme_runs(build, run, server, tmp_path):
    [code] = c_blocks("README.md")
    (tmp_path / "main.c").write_text(f"""
        #include <dlock.h>
        #include <inttypes.h>
        #include <stdio.h>
        static int order = 42;
        static void save(int id, uint64_t token) {{ printf("%d\\n%" PRIu64 "\\n", id, token); }}
        static int fail(const char *message) {{ fputs(message, stderr); return 1; }}
        int main(void) {{ {code.replace("redis://localhost", server.url)} }}
    """)
    order, token = run(build("-std=c23", tmp_path / "main.c"))
    assert order == "42"
    assert int(token) > 0
    assert server.leftovers() == []


def test_the_manual_runs(build, run, server, tmp_path):
    code, _ = c_blocks("docs/c.md")
    (tmp_path / "main.c").write_text(code)
    [line] = run(build(tmp_path / "main.c"))
    assert re.fullmatch(r"working with token \d+", line)
    assert server.leftovers() == []


def test_the_manuals_recipe_runs(build, run, tmp_path):
    _, code = c_blocks("docs/c.md")
    (tmp_path / "main.c").write_text(code)
    assert run(build(tmp_path / "main.c")) == ["visits: 1"]
