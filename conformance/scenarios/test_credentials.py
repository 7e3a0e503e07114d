"""Credentials from a callback, which the drivers make by reading a file."""

import time

import pytest

from harness.driver import Client, Failure
from harness.world import with_options


def set_password(world, password):
    server, kind = world.server, world.backend.name
    if kind == "redis":
        server.run("ACL", "SETUSER", "app", "on", "resetpass", f">{password}", "~*", "&*", "+@all")
    else:
        server.run(f"CREATE USER IF NOT EXISTS {server.name}@localhost")
        server.run(f"ALTER USER {server.name}@localhost IDENTIFIED BY '{password}'")
        server.run(f"GRANT ALL ON {server.name}.* TO {server.name}@localhost")
    return "app" if kind == "redis" else server.name


@pytest.mark.parametrize(
    "store", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("redis", "mysql")]
)
@pytest.mark.needs("lasting", "network")
def test_the_callback_is_asked_for_each_connection(solo, tmp_path, store):
    file, link, driver = tmp_path / "password", solo.link(), solo.driver()
    url = with_options(solo.server.address(*link.ports), user=set_password(solo, "hunter1"))
    with pytest.raises(Failure, match=r"^Unavailable.*credentials callback failed"):
        Client(driver, f"{url}&connect_timeout=2s", password_file=str(file)).connecting.reply()
    file.write_text("hunter1")
    client = Client(driver, url, password_file=str(file))
    client.connecting.reply()
    lease = client.acquire("job")

    set_password(solo, "hunter2")
    link.cut()
    link.heal()
    with pytest.raises(Failure, match=r"^Denied") as failure:
        client.try_acquire("other")
    assert "hunter" not in str(failure.value)
    file.write_text("hunter2")
    # An attempt that is under way has the old one.
    time.sleep(0.5)
    assert client.try_acquire("other")
    lease.release()
