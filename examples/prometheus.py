"""Exports a client's metrics to Prometheus, and scrapes them. It needs `prometheus-client`."""

import contextlib
import math
from collections.abc import Iterator
from http.client import HTTPConnection

from plumbing import expect, run
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

import dlock


class DlockCollector(Collector):
    """Takes a snapshot at each scrape. That asks nothing of the store, so it works in an outage."""

    def __init__(self, client: dlock.Client | dlock.aio.Client) -> None:
        self._client = client

    def collect(self) -> Iterator[Metric]:
        metrics = self._client.metrics()
        for name, count, meaning in [
            ("grants", metrics.grants, "Leases handed to callers."),
            ("waits", metrics.waits, "Claims that had to queue."),
            ("timeouts", metrics.timeouts, "Waits that reached their timeout."),
            ("losses", metrics.losses, "Leases that ended without a release."),
            ("renewal_failures", metrics.renewal_failures, "Renewals that failed."),
        ]:
            yield CounterMetricFamily(f"dlock_{name}_total", meaning, value=count)
        for name, histogram, meaning in [
            ("wait", metrics.wait, "Time from a call to its grant."),
            ("hold", metrics.hold, "Time from a grant to its release or loss."),
        ]:
            buckets = [("+Inf" if math.isinf(le) else str(le), n) for le, n in histogram.buckets]
            yield HistogramMetricFamily(
                f"dlock_{name}_seconds", meaning, buckets=buckets, sum_value=histogram.sum
            )


def scrape(port: int) -> str:
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


def main(client: dlock.Client) -> None:
    registry = CollectorRegistry()
    registry.register(DlockCollector(client))
    server, _ = start_http_server(0, addr="127.0.0.1", registry=registry)

    for _order in range(2):
        client.acquire("order:42").release()
    with client.acquire("order:42"), contextlib.suppress(dlock.Timeout):
        client.acquire("order:42", timeout=0.2)

    text = scrape(server.server_port)
    server.shutdown()
    server.server_close()
    print(text)

    samples = [it for family in text_string_to_metric_families(text) for it in family.samples]
    value = {it.name: it.value for it in samples if not it.labels}
    holds = {it.labels["le"]: it.value for it in samples if it.name == "dlock_hold_seconds_bucket"}
    counts = [value[f"dlock_{name}_total"] for name in ("grants", "timeouts", "losses")]
    expect(counts == [3, 1, 0], "three grants, one timeout and no loss were counted")
    expect(
        value["dlock_wait_seconds_count"]
        == value["dlock_hold_seconds_count"]
        == holds["+Inf"]
        == 3,
        "each grant is in both histograms",
    )
    expect(holds["0.1"] < 3 and value["dlock_hold_seconds_sum"] >= 0.2, "the long hold shows")
    expect("order" not in text, "no lock's name is exported")


if __name__ == "__main__":
    run(main)
