"""Wrong wall clocks, by libfaketime. The monotonic clock stays true."""

import glob
from pathlib import Path


def _faked(*settings: str) -> list[str]:
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    real = ["FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0"]
    # libc's allocator goes ahead of Redis's jemalloc, which reads the clock as it starts.
    return ["env", f"LD_PRELOAD={library} libc.so.6", *settings, *real]


def skewed(offset: str) -> list[str]:
    """A wrapper that moves a command's wall clock."""
    return _faked(f"FAKETIME={offset}")


class Clock:
    """A wall clock that can be stepped while the commands under its `wrapper` run."""

    #: The seconds that they may take to notice.
    LAG = 2

    def __init__(self, file: Path) -> None:
        self._file = file
        self.wrapper = _faked(f"FAKETIME_TIMESTAMP_FILE={file}", "FAKETIME_CACHE_DURATION=1")
        self.set(0)

    def set(self, offset: float) -> None:
        self.offset, draft = offset, self._file.with_suffix(".new")
        draft.write_text(f"{offset:+.3f}\n")
        draft.replace(self._file)

    def __str__(self) -> str:
        return self._file.name.replace(".", "'s ")
