"""A holder is paused until its lease lapses, and wakes to write. Its token has it refused.

No check of `lease.valid` could prevent that write, since the pause may come just after the check.
"""

import os
import signal

from plumbing import Process, expect, run

import dlock


def write_late(client: dlock.Client, text: str) -> bool:
    """Returns whether the write was refused."""
    lease = client.acquire("report")
    print(f"The first holder has token {lease.token}, and is paused", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    try:
        client.cell("report").set(text, token=lease.token)
    except dlock.Conflict as conflict:
        print(f"The first holder wakes, and {conflict}", flush=True)
        return True
    return False


def main(client: dlock.Client) -> None:
    report, sleeper = client.cell("report"), Process(write_late, "stale")
    os.waitpid(sleeper.pid, os.WUNTRACED)
    try:
        with client.lock("report", timeout=30) as lease:
            report.set("fresh", token=lease.token)
            print(f"The second holder has token {lease.token}, and writes", flush=True)
    finally:
        os.kill(sleeper.pid, signal.SIGCONT)
    refused, entry = sleeper.result(), report.get()
    report.delete()
    expect(refused and entry is not None and entry.text == "fresh", "the late write was refused")


if __name__ == "__main__":
    run(main, ttl=1)
