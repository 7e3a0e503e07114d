"""Throwaway PostgreSQL, PgBouncer and MariaDB or MySQL servers on free loopback ports."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

import psycopg
import pymysql

from harness.processes import free_port, listens, spawn, stop, until

#: PostgreSQL and PgBouncer refuse to run as root.
NOT_ROOT = (
    ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=keep"]
    if os.geteuid() == 0
    else []
)
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}


def program(name: str) -> str:
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda at: -int(at.parts[-2]))
    found = shutil.which(name, path=":".join([os.environ["PATH"], "/usr/sbin", *map(str, folders)]))
    if found is None:
        raise RuntimeError(f"{name} is not installed")
    return found


class SqlServer(contextlib.ExitStack):
    """Entering it starts it."""

    scheme: str
    user: str
    command: list[str]

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dlock-")))
        self.port = free_port()

    def connect(self, database: str | None = None) -> Any:
        """An administrator's DB-API connection, which commits each statement."""
        raise NotImplementedError

    def start(self) -> None:
        self.process = spawn(self.command, **QUIET)
        self.callback(self.kill)
        until(lambda: self._answers() or self.process.poll() is not None, 90, "the database")
        assert self.process.poll() is None, f"{self.command} did not start"

    def kill(self) -> None:
        stop(self.process)

    def _answers(self) -> bool:
        try:
            self.connect().close()
        except psycopg.Error, pymysql.Error:
            return False
        return True

    def __enter__(self) -> Self:
        self.start()
        return self


class PostgresServer(SqlServer):
    scheme, user = "postgres", "postgres"

    def __init__(self, primary: PostgresServer | None = None, **settings: object) -> None:
        """With a `primary`, it is a standby of that."""
        super().__init__()
        self.folder.chmod(0o777)
        self.data = self.folder / "data"
        if primary:
            create = [program("pg_basebackup"), "--write-recovery-conf", "--checkpoint=fast"]
            create += ["-h", "127.0.0.1", "-p", str(primary.port)]
        else:
            create = [program("initdb"), "-A", "trust", "--no-locale", "-E", "LATIN1"]
        create += ["-D", str(self.data), "-U", self.user, "--no-sync"]
        subprocess.run([*NOT_ROOT, *create], check=True, **QUIET)
        # Without System V or POSIX memory, a killed server leaves next to nothing behind.
        settings = {
            "fsync": "off",
            "max_connections": 300,
            "dynamic_shared_memory_type": "mmap",
        } | settings
        self.command = [*NOT_ROOT, program("postgres"), "-D", str(self.data), "-h", "127.0.0.1"]
        self.command += ["-p", str(self.port), "-k", str(self.folder)]
        self.command += [f"--{name}={value}" for name, value in settings.items()]

    def connect(self, database: str | None = None) -> Any:
        place = {"host": str(self.folder), "port": str(self.port), "dbname": database or "postgres"}
        return psycopg.connect(
            psycopg.conninfo.make_conninfo(user=self.user, **place), autocommit=True
        )

    def kill(self) -> None:
        """An immediate shutdown ends every backend at once, and is a crash to the next start."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class PgBouncer(SqlServer):
    """In transaction mode, with fewer server connections than a test has clients."""

    scheme, user = "postgres", "postgres"

    def __init__(self, server: PostgresServer) -> None:
        super().__init__()
        self.server = server
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"{self.user}" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {self.folder}/users\nmax_client_conn = 500\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        self.command = [*NOT_ROOT, program("pgbouncer"), str(self.folder / "pgbouncer.ini")]

    def connect(self, database: str | None = None) -> Any:
        return self.server.connect(database)

    def _answers(self) -> bool:
        return listens(self.port)


class MySqlServer(SqlServer):
    """Runs MariaDB, or the MySQL whose `mysqld` is named by `MYSQL_SERVER`."""

    scheme, user = "mysql", "root"

    def __init__(self, durable: bool = False, **settings: object) -> None:
        super().__init__()
        self.socket = self.folder / "socket"
        mysql = os.environ.get("MYSQL_SERVER")
        common = ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        common += ["--user=root"] * bool(NOT_ROOT)
        if mysql:
            create, common = [mysql, *common, "--initialize-insecure"], [*common, "--mysqlx=off"]
        else:
            common += ["--innodb-log-file-size=32M"]
            create = [program("mariadb-install-db"), *common, "--skip-test-db"]
            create += ["--auth-root-authentication-method=normal"]
        subprocess.run(create, check=True, **QUIET)
        settings = {"max_connections": 300} | settings
        if not durable:
            # A checkpoint that waits for a busy disk stops every write, renewals included.
            settings |= {"innodb_flush_log_at_trx_commit": 2, "innodb_flush_method": "nosync"}
            settings |= {"sync_binlog": 0}
        self.command = [mysql or program("mariadbd"), *common, "--bind-address=127.0.0.1"]
        self.command += [f"--port={self.port}", f"--socket={self.socket}"]
        self.command += [f"--{name}={value}" for name, value in settings.items()]

    def connect(self, database: str | None = None) -> Any:
        socket = str(self.socket)
        return pymysql.connect(
            unix_socket=socket, user=self.user, database=database, autocommit=True
        )
