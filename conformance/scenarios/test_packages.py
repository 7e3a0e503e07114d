"""The packages in dist/, installed outside the checkout as their users would install them."""

import subprocess

from harness import ROOT
from harness.processes import until

INSTALLS = {
    "bindings-python": ROOT / "dist",
    "bindings-node": ROOT / "dist",
    "bindings-jvm": ROOT / "dist" / "jvm",
    "ffi-c": ROOT / "dist" / "c",
}


def test_four_languages_increment_one_file(server, tmp_path):
    for binding, package in INSTALLS.items():
        install = ROOT / binding / "tests" / "consumer" / "install.sh"
        subprocess.run([install, package, tmp_path / binding], check=True)
    (tmp_path / "count").write_text("0")
    environment = ["env", "-u", "PYTHONPATH", f"DLOCK_URL={server.url}"]
    # The lock is held until all have queued, so that the quick starters meet the slow ones.
    server.admin.set("counter", "gate")
    programs = [
        subprocess.Popen([*environment, tmp_path / binding / "count", tmp_path], cwd=tmp_path)
        for binding in [*INSTALLS] * 2
    ]
    try:
        until(lambda: server.claims("counter") == 8, 60, "eight waiters")
    finally:
        server.admin.delete("counter")
    assert [program.wait(60) for program in programs] == [0] * 8
    assert int((tmp_path / "count").read_text()) == 800
    tokens = [int(line) for line in (tmp_path / "tokens").read_text().split()]
    assert len(tokens) == 800
    assert tokens == sorted(set(tokens))
