"""`count FOLDER` increments FOLDER/count 100 times under a lock, and records the tokens."""

import sys
from pathlib import Path

import dlock

client, count = dlock.connect(), Path(sys.argv[1], "count")
for _ in range(100):
    with client.lock("counter") as lease, count.with_name("tokens").open("a") as tokens:
        count.write_text(str(int(count.read_text()) + 1))
        print(lease.token, file=tokens)
