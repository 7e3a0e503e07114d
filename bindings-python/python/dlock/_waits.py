"""Blocks on native calls."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable

from dlock._native import Call


def finish(call: Call) -> None:
    if "gevent" in sys.modules:
        _wait_under_gevent()(call)
    else:
        call.wait()


@functools.cache
def _wait_under_gevent() -> Callable[[Call], None]:
    from dlock._gevent import wait

    return wait
