"""What cells and elections take and yield, in both APIs."""

from dataclasses import dataclass
from datetime import datetime

from dlock._native import Call

type Value = bytes | bytearray | memoryview | str


@dataclass(frozen=True, slots=True)
class Entry:
    """A cell's value at one version.

    `version` is above all the cell's earlier ones, even across a delete. `written` is in UTC, on
    the store's clock.
    """

    value: bytes
    version: int
    written: datetime

    @property
    def text(self) -> str:
        """The value as UTF-8. Raises `UnicodeDecodeError` if it is not."""
        return self.value.decode()


@dataclass(frozen=True, slots=True)
class Leader:
    """Who leads, as the store has it: what it campaigned with, and its lease's token."""

    value: str
    token: int


def entry_of(call: Call) -> Entry | None:
    return Entry(*fields) if (fields := call.entry) else None


def leader_of(call: Call) -> Leader | None:
    return Leader(*fields) if (fields := call.leader) else None
