"""`make soak`: all that is too long for `make test`. It ends with one line of totals."""

import argparse
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from harness import BUILD, ROOT
from harness.processes import spawn

FAULTS, GRANTS, SEEDS, CASES = 1000, 1_000_000, 100_000, 5000
LOGS = BUILD / "soak"
REDIS = "redis or tls or scriptless or sentinel or cluster or redlock"


@dataclass(frozen=True)
class Stage:
    name: str
    command: list[str]
    env: dict[str, object] = field(default_factory=dict)
    #: Its last match in the output gives the totals.
    totals: str = r"(?m)^\d+ (?:failed|passed)(?:, \d+ (?:passed|errors?))*|^\d+ (?:runs|of).*"

    def run(self) -> tuple[bool, str]:
        """Whether it passed, and its totals."""
        started, path = time.monotonic(), LOGS / f"{self.name.replace(' ', '-')}.log"
        env = os.environ | {name: str(value) for name, value in self.env.items()}
        with path.open("w") as log:
            child = spawn(self.command, cwd=ROOT, env=env, stdout=log, stderr=subprocess.STDOUT)
        is_clean = child.wait() == 0
        found = re.findall(self.totals, path.read_text())
        totals = f"{self.name}: {found[-1] if found else 'no totals'}"
        verdict = "" if is_clean else f"; FAILED, see {path}"
        print(f"{totals} ({time.monotonic() - started:.0f} s){verdict}", flush=True)
        return is_clean, totals


def stages(seed: int) -> tuple[list[Stage], list[Stage]]:
    """Those that wait on servers, and those that take whatever time the cores have left."""
    pytest = [sys.executable, "-m", "pytest", "-q", "--maxschedchunk=1", f"--seed={seed}"]
    campaign = [sys.executable, "-m", "campaign", f"--seed={seed}000", "--seconds=45"]
    cargo = ["nice", "-19", "cargo", "test", "--quiet", "--release", "--locked", "-p", "dlock-core"]
    cargo += ["--config", "profile.release.package.dlock-core.overflow-checks=true", "--lib", "--"]

    def newer(name: str, variable: str, program: str, chosen: str, workers: int = 8) -> Stage:
        command = [*pytest, f"-n{workers}", "--languages=rust", "conformance", "-k", chosen]
        return Stage(name, command, {variable: BUILD / "conda" / program})

    return [
        Stage("campaign", [*campaign, f"--faults={FAULTS}", f"--grants={GRANTS}", "--every-kind"]),
        Stage("mutants", [sys.executable, "-m", "campaign.mutants", f"--seed={seed}000"]),
        Stage("long scenarios", [*pytest, "-n8", "--soak", "-m", "long and not hog"]),
        Stage("long busy scenarios", [*pytest, "-n2", "--soak", "-m", "long and hog"]),
        newer("Redis 8", "REDIS_SERVER", "redis-server/bin/redis-server", REDIS),
        newer("Valkey", "REDIS_SERVER", "valkey-server/bin/valkey-server", REDIS),
        newer("MySQL", "MYSQL_SERVER", "mysql-server/bin/mysqld", "mysql", workers=4),
    ], [
        Stage(
            "simulation",
            [*cargo, "simulation", "--nocapture"],
            {"DLOCK_SEED": seed * SEEDS, "DLOCK_SEEDS": SEEDS},
            r"\d+ seeds",
        ),
        Stage(
            "property tests",
            [*cargo, "--skip", "simulation"],
            {"PROPTEST_RNG_SEED": seed, "PROPTEST_CASES": CASES},
            r"\d+ passed",
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    LOGS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        lanes = pool.map(lambda lane: [stage.run() for stage in lane], stages(seed))
        passes, totals = zip(*(outcome for lane in lanes for outcome in lane), strict=True)
    print(f"Seed {seed} {'is clean' if all(passes) else 'FAILED'}.", "; ".join(totals))
    return int(not all(passes))


if __name__ == "__main__":
    sys.exit(main())
