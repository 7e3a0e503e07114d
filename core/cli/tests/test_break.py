"""`dlock break`, on a holder in each language."""

import subprocess

import pytest

from harness import RELEASE


@pytest.mark.needs("redis")
def test_a_live_holder_is_told_before_the_next_is_granted(world):
    def break_lock(token):
        command = [RELEASE / "dlock", "break", "job", f"--token={token}", "--url", world.server.url]
        return subprocess.run(command, capture_output=True, check=False, timeout=30).returncode

    holder, rival = world.clients(2, ttl=4)
    lease = holder.acquire("job")
    wait = world.queue(rival, "job")
    assert break_lock(lease.token + 1) == 1
    assert not rival.call("inspect", "job")[0]["revoked"]
    assert break_lock(lease.token) == 0
    assert wait.lease().token > lease.token
    assert not lease.valid
