"""A process that uses another lock library, and a race between it and dlock."""

import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.driver import Client
from harness.processes import spawn, stop
from harness.world import World


class Peer:
    def __init__(self, world: World, command: Sequence[str]) -> None:
        self.process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        world.callback(stop, self.process)

    def ask(self, line: int | str) -> bool:
        """Sends "release", or for how many milliseconds to try. True if it then holds the lock."""
        assert self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return {"true\n": True, "false\n": False}[self.process.stdout.readline()]


def race(name: str, clients: Sequence[Client], peers: Sequence[Peer], turns: int) -> list[str]:
    """Each appends to one list, with a pause between its read and its write."""
    order: list[str] = []

    def update(who: str) -> None:
        before = order[:]
        time.sleep(0.002)
        order[:] = [*before, who]

    def theirs(peer: Peer) -> None:
        for _ in range(turns):
            assert peer.ask(20_000)
            update("peer")
            peer.ask("release")

    def ours(client: Client) -> None:
        for _ in range(turns):
            lease = client.acquire(name, timeout=20)
            update("dlock")
            lease.release()

    gate = clients[0].acquire(name)
    assert not any(peer.ask(1) for peer in peers)
    gate.release()
    with ThreadPoolExecutor(len(clients) + len(peers)) as pool:
        workers = [pool.submit(theirs, peer) for peer in peers]
        for worker in workers + [pool.submit(ours, client) for client in clients]:
            worker.result()
    return order
