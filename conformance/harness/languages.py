"""The drivers, and what each can do."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from harness import BUILD, RELEASE, ROOT

DRIVERS = ROOT / "conformance" / "drivers"


@dataclass(frozen=True)
class Language:
    name: str
    command: tuple[str, ...]
    #: "cancel": a wait can be cancelled. "native-thread": renewal survives a blocked host.
    capabilities: frozenset[str] = frozenset({"cancel", "native-thread"})


def python(name: str, script: str, *arguments: str) -> Language:
    command = (
        "env",
        f"PYTHONPATH={DRIVERS.parent}",
        sys.executable,
        str(DRIVERS / script),
        *arguments,
    )
    if name == "asyncio":
        return Language(name, command)
    return Language(name, command, frozenset({"native-thread"}))


LANGUAGES = [
    Language("rust", (str(RELEASE / "driver"),)),
    python("python", "python_driver.py", "blocking"),
    python("asyncio", "python_driver.py", "asyncio"),
    Language("c", (str(BUILD / "c" / "driver"),)),
    Language("node", ("node", str(BUILD / "node" / "driver.mjs"))),
    Language("java", ("java", f"@{BUILD / 'jvm' / 'driver.args'}")),
]


def broken(flaw: str) -> Language:
    """A driver with a flaw that the scenarios must find."""
    return python(flaw, "broken_driver.py", flaw)
