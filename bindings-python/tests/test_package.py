"""The wheel as a user installs it, and the README's code."""

import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT


def test_eight_processes_take_fees_from_one_balance(server, tmp_path):
    [wheel] = (ROOT / "dist").glob("libdlock-*.whl")
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-index", wheel], check=True, env={})
    program = """if True:
        import dlock, pathlib
        client, balance = dlock.connect(), pathlib.Path("balance")
        for _ in range(200):
            with client.lock("balance") as lease, open("tokens", "a") as tokens:
                balance.write_text(repr(float(balance.read_text()) * 0.97))
                print(lease.token, file=tokens)
    """
    expected = 1e6
    Path(tmp_path, "balance").write_text(repr(expected))
    options = {"cwd": tmp_path, "env": {"DLOCK_URL": server.url}}
    workers = [subprocess.Popen([python, "-c", program], **options) for _ in range(8)]
    assert [worker.wait(60) for worker in workers] == [0] * 8
    for _ in range(1600):
        expected *= 0.97
    assert float(Path(tmp_path, "balance").read_text()) == expected
    tokens = [int(line) for line in Path(tmp_path, "tokens").read_text().split()]
    assert len(tokens) == 1600
    assert tokens == sorted(set(tokens))


def test_the_readme_runs(run, server):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    prelude = "order = None\ndef save(order, fence): print(fence)\n"
    assert int(run(prelude + code.replace("redis://localhost", server.url))) > 0
