"""Runs the campaign, a few runs at a time, and ends with one line of totals."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from campaign import timeline
from campaign.checker import check
from campaign.deployments import DEPLOYMENTS
from campaign.history import SEEN, History
from campaign.run import run
from harness.languages import LANGUAGES
from harness.processes import spawn

#: A run can fill two cores, but spends much of its time waiting for its store to recover.
AT_ONCE = 2


def judge(history: History, keep: bool) -> dict[str, Any]:
    """Keeps the history and its timeline if it breaks a rule."""
    grants, violations = check(history)
    lines = [f"{it.rule}: {it.name or ''} {it.text}"[:400] for it in violations[:5]]
    if violations or keep:
        page = timeline.keep(history, grants, violations, f"{history.deployment}-{history.seed}")
        lines.append(f"see {page}")
    injected = [fault.kind for fault in history.faults if SEEN not in fault.traits]
    counts = {"runs": 1, "faults": len(injected), "calls": len(history.calls)}
    counts |= {"leases": len({id(it.call) for it in grants}), "grants": len(grants)}
    counts |= {"violations": len(violations)}
    kinds = {f"{history.deployment}: {kind}": injected.count(kind) for kind in history.kinds}
    return {"counts": counts, "kinds": kinds, "lines": lines}


def campaign(options: argparse.Namespace) -> int:
    """Each run is a process, with ports of its own."""
    totals, kinds = Counter[str](), Counter[str]()
    numbers = itertools.count(options.seed * len(options.deployments))

    def is_due(name: str, seed: int) -> bool:
        is_short = totals["faults"] < options.faults or totals["grants"] < options.grants
        lacks_a_kind = any(it.startswith(f"{name}:") and not kinds[it] for it in list(kinds))
        is_short |= options.every_kind and lacks_a_kind
        return seed == options.seed or (is_short and not totals["violations"])

    def serve(slot: int) -> None:
        for number in numbers:
            seed, at = divmod(number, len(options.deployments))
            if not any(is_due(name, seed) for name in options.deployments):
                return
            if not is_due(name := options.deployments[at], seed):
                continue
            command = [sys.executable, "-m", "campaign", "--alone", "--seed", str(seed), name]
            command += ["--seconds", str(options.seconds), *["--keep"] * options.keep]
            command += [f"--only={kind}" for kind in options.only]
            started = time.monotonic()
            child = spawn(
                command,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTEST_XDIST_WORKER": f"gw{slot}"},
            )
            output = child.communicate()[0]
            failed = {"counts": {"violations": 1}, "kinds": {}, "lines": ["the run itself failed"]}
            report: Any = failed if child.returncode else json.loads(output)
            totals.update(report["counts"])
            kinds.update(report["kinds"])
            figures = ", ".join(f"{count:,} {what}" for what, count in report["counts"].items())
            figures += f" in {time.monotonic() - started:.0f} s"
            print(f"{name} --seed {seed}: {figures}", *report["lines"], sep="\n  ", flush=True)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(serve, range(AT_ONCE)))
    print(", ".join(f"{count:,} {what}" for what, count in totals.items()))
    return int(totals["violations"] > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deployments", nargs="*", help=f"of {', '.join(DEPLOYMENTS)}")
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    parser.add_argument("--seconds", type=float, default=10, help="of faults in each run")
    parser.add_argument("--faults", type=int, default=0, help="go on until there are this many")
    parser.add_argument("--grants", type=int, default=0, help="likewise")
    parser.add_argument("--every-kind", action="store_true", help="and each kind of fault has come")
    parser.add_argument("--only", action="append", default=[], help="a kind of fault")
    parser.add_argument("--keep", action="store_true", help="keep clean histories too")
    parser.add_argument("--judge", type=Path, help="check a kept history again")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.deployments) - set(DEPLOYMENTS):
        parser.error(f"no such deployment: {', '.join(unknown)}")
    options.deployments = options.deployments or list(DEPLOYMENTS)
    if options.judge:
        report = judge(History.load(options.judge), keep=True)
        print(*report["lines"], sep="\n")
        return int(report["counts"]["violations"] > 0)
    if options.alone:
        [name] = options.deployments
        able = [language for language in LANGUAGES if language.has(name)]
        history = run(name, options.seed, options.seconds, able, options.only)
        print(json.dumps(judge(history, options.keep)))
        return 0
    return campaign(options)


if __name__ == "__main__":
    sys.exit(main())
