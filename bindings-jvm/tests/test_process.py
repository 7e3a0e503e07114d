"""Exit, logging and memory."""

import pytest

import dlock


@pytest.mark.parametrize(
    ("how", "released"),
    [
        ("return", True),
        ("exit", True),
        ("hook", True),
        ("daemon", False),
        ("exit-with-thread", False),
        ("callback", False),
    ],
)
def test_exit_releases_unless_user_code_may_be_running(java, server, how, released):
    with dlock.connect(server.url) as rival, rival.lock("busy"):
        output = java("Exits", how, timeout=20)
        assert output == ("worked\n" if how == "hook" else "")
        assert server.claims("job") == (0 if released else 1)
        assert server.claims("last") == 0
        assert server.claims("busy") == 1


@pytest.mark.parametrize("how", ["daemon", "parked"])
def test_exit_leaves_leases_to_lapse_under_a_virtual_thread(java, server, how):
    with dlock.connect(server.url) as rival, rival.lock("busy"):
        assert java("-Dvirtual=true", "Exits", how, timeout=20) == ""
        assert (server.claims("job"), server.claims("busy")) == (1, 1)


def test_exit_is_clean_while_threads_are_inside_the_library(java, server):
    for _ in range(10):
        assert java("Exits", "mid-call", timeout=20) == ""
        server.admin.flushall()


def test_halt_leaves_leases_to_lapse(java, server):
    assert java("Exits", "halt", timeout=20) == ""
    assert server.claims("job") == 1


@pytest.mark.parametrize("options", [[], ["--limit-modules", "java.base"]])
def test_nothing_is_logged_until_logging_is_configured(java, options):
    assert java(*options, "Warns") == ""


@pytest.mark.parametrize("backend", ["java.logging", "java.base"])
def test_warnings_reach_a_configured_logger(java, tmp_path, backend):
    settings = tmp_path / "logging.properties"
    settings.write_text("handlers=java.util.logging.ConsoleHandler\n")
    option = {
        "java.logging": f"-Djava.util.logging.config.file={settings}",
        "java.base": "-Djdk.system.logger.level=INFO",
    }[backend]
    logs = java("--limit-modules", backend, option, "Warns", logs=True)
    assert 'WARNING: the lease on "forgotten {0}" was garbage-collected' in logs
    assert 'NumberFormatException: For input string: "careless"' in logs


@pytest.mark.hog
@pytest.mark.soak
def test_a_million_cycles_leave_memory_flat(java, server):
    # The heap is resident from the start, and C1 compiles early, so any growth is dlock's.
    steady = ["-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"]
    output = java(*steady, "-XX:+UseSerialGC", "Cycles", timeout=170)
    heap_before, resident_before, heap, resident = map(int, output.split())
    assert heap - heap_before < 1024
    assert resident - resident_before < 8 * 1024
    assert server.leftovers() == []
