import os
import subprocess

import pytest

from harness import BUILD, ROOT


@pytest.fixture(scope="session")
def jar():
    [jar] = (ROOT / "dist" / "jvm").glob("*.jar")
    return jar


@pytest.fixture
def java(server, jar):
    """Runs a program against the JAR, and returns its stdout, where -Xcheck:jni also warns.

    The program must exit cleanly. With `logs`, returns its stderr, which must otherwise be empty.
    """

    def run(*arguments, launcher=("java",), logs=False, timeout=120):
        options = ["-Xcheck:jni", "-XX:-UsePerfData", "--enable-native-access=ALL-UNNAMED"]
        done = subprocess.run(
            [*launcher, *options, "-cp", f"{jar}:{BUILD / 'jvm' / 'checks'}", *arguments],
            env={"PATH": os.environ["PATH"], "DLOCK_URL": server.url},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        output, quiet = (done.stderr, done.stdout) if logs else (done.stdout, done.stderr)
        assert done.returncode == 0, done.stderr
        assert quiet == ""
        return output

    return run
