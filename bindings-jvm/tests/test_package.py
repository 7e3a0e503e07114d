"""The JAR as users get it, and the documented code."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness import ROOT

BINDING = Path(__file__).parents[1]


@pytest.fixture
def library(jar, tmp_path):
    with zipfile.ZipFile(jar) as archive:
        [name] = [name for name in archive.namelist() if name.endswith(".so")]
        return Path(archive.extract(name, tmp_path))


def assert_loads(output):
    """Each class loader tries one lock twice, so only the first try gets it."""
    first, *others = output.splitlines()
    assert first.startswith("Optional[Lease[job, ")
    assert others == ["Optional.empty"] * 3


def assert_unsupported(output, text):
    lines = output.splitlines()
    assert len(lines) == 4
    assert all("DlockException$Unsupported" in line and text in line for line in lines), output


def test_two_class_loaders_each_load_it_and_leave_no_file(java, jar, tmp_path):
    assert_loads(java(f"-Djava.io.tmpdir={tmp_path}", "Loads", jar))
    assert list(tmp_path.iterdir()) == []


def test_a_noexec_temp_folder_gets_the_setting_named(java, jar, tmp_path):
    (noexec := tmp_path / "noexec").mkdir()
    # The mount is in a namespace of the program's own.
    script = 'mount -t tmpfs -o noexec tmpfs "$0" && exec java "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, noexec]
    program = [f"-Djava.io.tmpdir={noexec}", "Loads", jar]
    assert_unsupported(java(*program, launcher=launcher), "-Ddlock.tmpdir")
    assert_loads(java(f"-Ddlock.tmpdir={tmp_path}", *program, launcher=launcher))


def test_an_unsupported_platform_is_named(java, jar):
    assert_unsupported(java("-Dos.arch=sparc", "Loads", jar), "no native library for linux-sparc")


def test_a_library_can_be_given_by_path(java, jar, library):
    check = ["Checks", "FutureChecks", "aChainRunsFromConnectToClose"]
    assert java(f"-Ddlock.library={library}", "-Ddlock.tmpdir=/missing", *check) == ""
    assert_unsupported(java("-Ddlock.library=/missing.so", "Loads", jar), "-Ddlock.library")


def test_the_library_exports_only_jni_and_needs_no_newer_glibc_than_documented(library):
    symbols = subprocess.check_output(["nm", "-D", library], text=True)
    exported = re.findall(r"^\w+ [A-Z] (.*)", symbols, re.MULTILINE)
    assert exported
    assert all(name.startswith("Java_dev_dlock_Native_") for name in exported)
    [documented] = re.findall(r"glibc 2\.(\d+)", (ROOT / "docs" / "java.md").read_text())
    assert max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols))) <= int(documented)


def test_the_readme_runs_on_the_module_path(java, jar, server, tmp_path):
    [code] = re.findall(r"```java\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "module-info.java").write_text("module app { requires dev.dlock; }")
    (tmp_path / "Main.java").write_text(f"""
        package app;
        import dev.dlock.*;
        public class Main {{
          static void save(Object order, long token) {{ System.out.println(token); }}
          public static void main(String[] order) throws Exception {{
            {code.replace("redis://localhost", server.url)}
          }}
        }}""")
    classes = tmp_path / "classes"
    subprocess.run(["javac", "-p", jar.parent, "-d", classes, *tmp_path.glob("*.java")], check=True)
    modules = ["--enable-native-access=dev.dlock", "-p", f"{jar.parent}:{classes}"]
    assert int(java(*modules, "-m", "app/app.Main")) > 0


@pytest.mark.parametrize(("kind", "suffix"), [("sources", "java"), ("javadoc", "html")])
def test_sources_and_javadoc_are_packaged(jar, kind, suffix):
    with zipfile.ZipFile(jar.parent / "docs" / f"{jar.stem}-{kind}.jar") as archive:
        assert any(name.endswith(f"dev/dlock/Client.{suffix}") for name in archive.namelist())


def test_a_maven_project_needs_nothing_but_the_jar(jar, server, tmp_path):
    subprocess.run(
        [BINDING / "tests/consumer/install.sh", jar.parent, tmp_path / "app"], check=True
    )
    [dependency] = tmp_path.glob("app/*/target/dependency/*")
    assert dependency.read_bytes() == jar.read_bytes()
    (tmp_path / "count").write_text("0")
    command = ["env", f"DLOCK_URL={server.url}", tmp_path / "app" / "count", tmp_path]
    subprocess.run(command, check=True, timeout=60)
    assert (tmp_path / "count").read_text() == "100"


@pytest.mark.parametrize("stale", ["native/glue.rs", "src/main/java/dev/dlock/Native.java"])
def test_stale_glue_is_found(tmp_path, stale):
    for folder in ("native", "src"):
        shutil.copytree(BINDING / folder, tmp_path / folder)
    (tmp_path / stale).write_text((BINDING / stale).read_text().replace("leaseFree", "leaseDrop"))
    command = [ROOT / "target" / "debug" / "dlock-jvm-generator", "--check", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{stale} is stale" in done.stderr
