"""`kazoo_peer.py HOSTS PATH mutex|read|write` obeys the same lines as `Curator.java`."""

import contextlib
import sys

from kazoo.client import KazooClient
from kazoo.exceptions import LockTimeout

hosts, path, kind = sys.argv[1:]
client = KazooClient(hosts)
client.start()
lock = {"mutex": client.Lock, "read": client.ReadLock, "write": client.WriteLock}[kind](path)
for line in sys.stdin:
    if line == "release\n":
        lock.release()
    else:
        with contextlib.suppress(LockTimeout):
            lock.acquire(timeout=int(line) / 1000)
    print(str(lock.is_acquired).lower(), flush=True)
