"""A C program does not ignore SIGPIPE, so no write to a closed connection may raise it."""

import contextlib

import pytest

from harness.certificates import certificate
from harness.databases import database
from harness.driver import Failure
from harness.sql_servers import MySqlServer

pytestmark = pytest.mark.needs("c", "network", "lasting")


def survives_cuts(client):
    for _ in range(10):
        lease = client.acquire("job", timeout=20)
        client.link.cut()
        with contextlib.suppress(Failure):
            client.try_acquire("other")
        client.link.heal()
        lease.release()
    return client.driver.process.poll() is None


def test_cut_connections_raise_no_signal(solo):
    assert survives_cuts(solo.client())


@pytest.mark.needs("mysql")
def test_nor_do_those_of_mysqls_own_tls(solo, tmp_path):
    certificate(tmp_path, "ca")
    both = certificate(tmp_path, "server", "ca").with_suffix(".pem")
    solo.use(database(solo.enter_context(MySqlServer(ssl_cert=both, ssl_key=both)), "table"))
    assert survives_cuts(solo.client(sslmode="require"))
