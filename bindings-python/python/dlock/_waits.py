"""Blocks on native calls."""

import functools
import sys
from collections.abc import Callable

from dlock import _events
from dlock._native import Call


def finish(call: Call) -> None:
    if "gevent" in sys.modules:
        _wait_under_gevent()(call)
    else:
        call.wait()


def run(call: Call) -> Call:
    """Finishes a call that yields anything but a lease."""
    try:
        _events.start()
        finish(call)
    except BaseException:
        # The traceback would keep the call alive.
        call.abandon()
        raise
    return call


@functools.cache
def _wait_under_gevent() -> Callable[[Call], None]:
    from dlock._gevent import wait

    return wait
