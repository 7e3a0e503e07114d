"""The drivers, and what each can do."""

import sys
from dataclasses import dataclass

from harness import BUILD, RELEASE, ROOT

DRIVERS = ROOT / "conformance" / "drivers"
NODE_DRIVER = str(BUILD / "node" / "driver.mjs")
REDIS = frozenset({"memory", "redis", "tls", "scriptless", "sentinel", "cluster", "redlock"})


@dataclass(frozen=True)
class Language:
    name: str
    command: tuple[str, ...]
    #: "cancel": a wait can be cancelled. "native-thread": renewal survives a blocked host.
    capabilities: frozenset[str] = frozenset({"cancel", "native-thread"})
    #: The backends that it has, if not all.
    backends: frozenset[str] | None = None

    def has(self, backend: str) -> bool:
        return self.backends is None or backend in self.backends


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
    Language("node", ("node", NODE_DRIVER, "libdlock")),
    Language("wasm", ("node", NODE_DRIVER, "libdlock/wasm"), frozenset({"cancel"}), REDIS),
    Language("java", ("java", f"@{BUILD / 'jvm' / 'driver.args'}")),
]


def broken(flaw: str) -> Language:
    """A driver with a flaw that the scenarios must find."""
    return python(flaw, "broken_driver.py", flaw)
