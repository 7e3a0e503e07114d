"""A leader and two standbys. The first leader is killed and the second resigns.

A standby takes over within `ttl` of a crash, and at once after a resignation.
"""

import os
import signal

from plumbing import Process, expect, processes, run

import dlock

HOSTS = ["alpha", "beta", "gamma"]
RETIRE = {host: processes.Event() for host in HOSTS}


def serve(client: dlock.Client, host: str) -> None:
    with client.election("scheduler").campaign(host, timeout=30) as lease:
        while not RETIRE[host].wait(0.05):
            lease.check()  # and then do a leader's work, fenced by lease.token


def main(client: dlock.Client) -> None:
    servers = {host: Process(serve, host) for host in HOSTS}
    terms: list[dlock.Leader] = []
    for leader in filter(None, client.election("scheduler").observe()):
        terms.append(leader)
        print(f"{leader.value} leads with token {leader.token}")
        if len(terms) == 1:
            print(f"{leader.value} is killed")
            os.kill(servers[leader.value].pid, signal.SIGKILL)
        else:
            print(f"{leader.value} resigns")
            RETIRE[leader.value].set()
            servers[leader.value].result()
        if len(terms) == len(HOSTS):
            break
    expect(sorted(term.value for term in terms) == HOSTS, "each host led in turn")
    expect(terms[0].token < terms[1].token < terms[2].token, "each leader had a higher token")


if __name__ == "__main__":
    run(main, ttl=1)
