"""One test's database on a SQL server, or its SQLite file."""

import contextlib
import functools
import itertools
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.processes import for_the_run
from harness.sql_servers import MySqlServer, PgBouncer, PostgresServer, SqlServer

#: Enough for the most locks that a scenario holds at once.
MODES = {"table": "", "row": "?mode=row&pool_size=40"}
_names = (f"test{number}" for number in itertools.count())


class Tables:
    def run(self, sql: str) -> list[Any]:
        """Runs a statement as the administrator."""
        raise NotImplementedError

    def claims(self, name: str) -> int:
        return [bytes(row[0]) for row in self.run("SELECT name FROM dlock_claims")].count(
            name.encode()
        )

    def leftovers(self) -> list[Any]:
        return self.run("SELECT name FROM dlock_claims UNION ALL SELECT name FROM dlock_cells")


class Database(Tables):
    def __init__(self, process: SqlServer, name: str, mode: str) -> None:
        self.process, self.name, self.mode, self.port = process, name, mode, process.port
        self.ports, self.url = [self.port], self.address(self.port)
        self.admin = process.connect(name)
        self._turn = threading.Lock()

    def address(self, *ports: int) -> str:
        place = f"{self.process.user}@127.0.0.1:{ports[0]}/{self.name}"
        return f"{self.process.scheme}://{place}{MODES[self.mode]}"

    def run(self, sql: str) -> list[Any]:
        with self._turn, self.admin.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def leftovers(self) -> list[Any]:
        return super().leftovers() + self.run("SELECT name FROM dlock_names")


@contextlib.contextmanager
def database(process: SqlServer, mode: str) -> Iterator[Database]:
    name = next(_names)
    with process.connect() as admin:
        admin.cursor().execute(f"CREATE DATABASE {name}")
    made = Database(process, name, mode)
    try:
        yield made
    finally:
        made.admin.close()
        if isinstance(process, PgBouncer):
            # Or its idle connections would use up the server's.
            with process.connect() as admin:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@functools.cache
def _running(product: str) -> SqlServer:
    if product == "pgbouncer":
        server = _running("postgres")
        assert isinstance(server, PostgresServer)
        return for_the_run(PgBouncer(server))
    return for_the_run(PostgresServer() if product == "postgres" else MySqlServer())


def shared(product: str, mode: str) -> contextlib.AbstractContextManager[Database]:
    return database(_running(product), mode)


class SqliteFile(Tables):
    ports = ()

    def __init__(self, path: Path) -> None:
        self.path, self.url = path, f"sqlite:{path}"

    def address(self, *ports: int) -> str:
        return self.url

    def run(self, sql: str) -> list[Any]:
        with self.open() as connection:
            return connection.execute(sql).fetchall()

    def open(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self.path, timeout=30, isolation_level=None))


@contextlib.contextmanager
def sqlite_file() -> Iterator[SqliteFile]:
    with tempfile.TemporaryDirectory(prefix="dlock-") as folder:
        yield SqliteFile(Path(folder, "locks.db"))
