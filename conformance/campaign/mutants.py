"""Proves the campaign: each of these flaws, put into a copy of the core, must be caught."""

import argparse
import shutil
import subprocess
import sys
from dataclasses import dataclass

from campaign.checker import check
from campaign.run import run
from campaign.timeline import keep
from harness import BUILD, RELEASE, ROOT
from harness.languages import Language

COPY = BUILD / "mutants"
MOST_RUNS, SECONDS, CLIENTS = 6, 15, 6
SAFETY = {"exclusion", "told first", "token order", "lost for good"}
QUEUE, SCRIPT = "backend/redis/queue.lua", "backend/redis/script.rs"


@dataclass(frozen=True)
class Mutant:
    name: str
    #: The kinds of fault that show it.
    faults: tuple[str, ...]
    #: A file in core/src, text that it has once, and what replaces that.
    edits: tuple[tuple[str, str, str], ...]
    #: Those that count as catching it.
    rules: frozenset[str] = frozenset(SAFETY)


MUTANTS = [
    Mutant(
        "no safety margin",
        ("step a server's clock", "fade a link"),
        (("engine/timing.rs", "validity: ttl - ttl / 10,", "validity: ttl,"),),
    ),
    Mutant(
        "no hold-off",
        ("restart a server empty", "partition a client"),
        (("backend/redis/holdoff.rs", "if terms.length == Some(Duration::ZERO) {", "if true {"),),
    ),
    Mutant(
        "a release without the owner check",
        ("stop a client",),
        (
            (
                QUEUE,
                "  local protected = claim and",
                "  claim = claim or find(queue, queue.first)\n  local protected = claim and",
            ),
        ),
    ),
    Mutant(
        "a reused token",
        ("kill a client",),
        ((QUEUE, "make_holder(queue, claim, token)", "make_holder(queue, claim, queue.epoch)"),),
    ),
    Mutant(
        "a renewal that recreates a lapsed lock",
        ("hold back requests",),
        (
            (SCRIPT, "Verb::Renew if holding_off && op", "Verb::Renew if op"),
            (SCRIPT, "Some(held)) if held_until > 0 =>", "Some(held)) =>"),
            (SCRIPT, "Conditions::default() && !asks {", "Conditions::default() && false {"),
            (SCRIPT, "if held_until > 0 || redisson || asks {", "if true {"),
            (QUEUE, "  elseif hold_off <= 0 then\n    return GONE\n", ""),
            (QUEUE, "if holder.token > granted then", "if false then"),
        ),
    ),
    Mutant(
        "a deadline counted from the reply",
        ("fade a link",),
        (
            (
                "engine/replies.rs",
                "claim.deadline = op.sent + validity;",
                "claim.deadline = now + validity;",
            ),
        ),
    ),
    Mutant(
        "waiters served last first",
        ("step a client's clock",),
        (
            (
                QUEUE,
                "  local last = find(queue, queue.last)\n",
                """  local front = find(queue, queue.front)
                  local ahead = front and find(queue, front.prev)
                  if ahead then
                    ahead.next, claim.prev = claim.id, ahead.id
                    claim.next, front.prev = front.id, claim.id
                    queue.front, queue.claims[claim.id] = claim.id, claim
                    changed[ahead.field], changed[front.field] = ahead, front
                    changed[claim.field] = claim
                    return
                  end
                  local last = find(queue, queue.last)
                """,
            ),
        ),
        frozenset({"arrival order"}),
    ),
]


def sources(mutant: Mutant) -> dict[str, str]:
    """The files that it changes, as they become."""
    texts: dict[str, str] = {}
    for path, old, new in mutant.edits:
        text = texts.get(path) or (ROOT / "core" / "src" / path).read_text()
        assert text.count(old) == 1, f"{path} no longer has {old!r} once"
        texts[path] = text.replace(old, new)
    return texts


def build(mutant: Mutant) -> None:
    """The program is called `mutant`, and nothing of it is in the sources that are shipped."""
    listing = subprocess.check_output(
        ["git", "ls-files", "*.toml", "*.lock", "*.rs", "*.lua", "*.sql"], cwd=ROOT, text=True
    )
    shutil.rmtree(COPY, ignore_errors=True)
    for path in listing.splitlines():
        target = COPY / path.replace("bin/driver/", "bin/mutant/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / path, target)
    for path, text in sources(mutant).items():
        (COPY / "core" / "src" / path).write_text(text)
    command = ["cargo", "rustc", "--quiet", "--locked", "--release", "-p", "dlock-conformance"]
    command += ["--bin", "mutant", "--target-dir", str(RELEASE.parent)]
    command += ["--config", "profile.release.package.dlock-core.opt-level=0"]
    built = subprocess.run(command, cwd=COPY, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


def hunt(mutant: Mutant, first_seed: int) -> str | None:
    """How it was caught."""
    build(mutant)
    clients = [Language(f"mutant {n}", (str(RELEASE / "mutant"),)) for n in range(CLIENTS)]
    for seed in range(first_seed, first_seed + MOST_RUNS):
        history = run("redis", seed, SECONDS, clients, mutant.faults)
        grants, violations = check(history)
        if rules := {violation.rule for violation in violations} & mutant.rules:
            page = keep(history, grants, violations, mutant.name.replace(" ", "-"))
            return f"caught by {', '.join(sorted(rules))} with --seed {seed}; see {page}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a part of the mutants' names")
    parser.add_argument("--seed", type=int, default=1)
    options, caught = parser.parse_args(), 0
    chosen = [mutant for mutant in MUTANTS if options.pattern in mutant.name]
    for mutant in chosen:
        verdict = hunt(mutant, options.seed)
        caught += verdict is not None
        print(f"{mutant.name}: {verdict or 'NOT CAUGHT'}", flush=True)
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen) or not chosen)


if __name__ == "__main__":
    sys.exit(main())
