"""`degraded.py WORKER down|hanging URL SECONDS CALLERS` runs Redlock without its last two nodes."""

import socket
import subprocess
import sys

worker, fault, url, *rest = sys.argv[1:]
with socket.socket() as first, socket.socket() as second:
    for stand_in in (first, second):
        stand_in.bind(("127.0.0.1", 0))
        if fault == "hanging":
            stand_in.listen()
    hosts = [*url.split(",")[:-2], *(f"127.0.0.1:{it.getsockname()[1]}" for it in (first, second))]
    subprocess.run([worker, "async", ",".join(hosts), *rest], check=True)
