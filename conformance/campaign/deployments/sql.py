"""PostgreSQL, MySQL and SQLite, in table mode."""

from __future__ import annotations

import contextlib
import os
import signal
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import pymysql

from campaign.clients import Seat
from campaign.deployments.base import Deployment, Node
from campaign.faults import Kind, Steps
from campaign.history import OUTSIDE, TELLS
from harness import databases
from harness.proxy import Proxy
from harness.sql_servers import NOT_ROOT, MySqlServer, PostgresServer, SqlServer


class Sql(Deployment):
    product: type[SqlServer]
    recovery = 3

    def start(self) -> None:
        self.server, clock = self.product(), self.clock()
        # libfaketime cannot follow a change of user.
        at = len(NOT_ROOT) if self.server.command[0] == "setpriv" else 0
        self.server.command[at:at] = clock.wrapper
        self.add(self.enter_context(self.server), clock)
        self.database = self.enter_context(databases.database(self.server, "table"))

    def route(self) -> tuple[str, Proxy | None]:
        link = self.link(self.server.port)
        return self.database.address(link.port), link

    def leftovers(self) -> Sequence[object]:
        return [bytes(name) for [name] in self.database.leftovers()]

    def restart(self, _: Node) -> Steps:
        self.server.kill()
        yield self.dice.choice([0, self.dice.span()])
        self.server.start()
        self.database.admin = self.server.connect(self.database.name)

    def end_sessions(self, _: Node) -> Steps:
        raise NotImplementedError

    def delete_claims(self, _: Node) -> Steps:
        # It may be chosen to end a deadlock.
        with contextlib.suppress(Exception):
            self.database.run("DELETE FROM dlock_claims")
        yield 0

    def faults(self) -> list[Kind]:
        return [
            *self.common_faults(),
            Kind("restart a server", self.nodes, self.restart),
            Kind("end the sessions", self.nodes, self.end_sessions),
            Kind("delete the claims", self.nodes, self.delete_claims, (TELLS, OUTSIDE)),
            self.clock_jump(),
        ]


class Postgres(Sql):
    name, product = "postgres", PostgresServer

    def stop(self, node: Node) -> Steps:
        pid = node.server.process.pid
        node.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED)
        # A stopped parent reaps none of them, so each id stays its child's.
        children = [int(it) for it in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        for child in children:
            os.kill(child, signal.SIGSTOP)
        yield self.dice.span()
        for process in (*children, pid):
            os.kill(process, signal.SIGCONT)

    def end_sessions(self, _: Node) -> Steps:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        self.database.run(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        yield 0


class MySql(Sql):
    name, product = "mysql", MySqlServer

    def end_sessions(self, _: Node) -> Steps:
        others = "db = DATABASE() AND id <> CONNECTION_ID()"
        for [id] in self.database.run(
            f"SELECT id FROM information_schema.processlist WHERE {others}"
        ):
            # It may have ended by itself.
            with contextlib.suppress(pymysql.Error):
                self.database.run(f"KILL {id}")
        yield 0


class Sqlite(Deployment):
    name = "sqlite"

    def start(self) -> None:
        self.file = databases.SqliteFile(self.folder / "locks.db")

    def route(self) -> tuple[str, Proxy | None]:
        return self.file.url, None

    def leftovers(self) -> Sequence[object]:
        return self.file.leftovers()

    def pause(self, seat: Seat) -> None:
        """Mostly outside a write, since a process that is stopped in one blocks all the others."""
        if self.dice.random() < 0.3:
            return super().pause(seat)
        with self.file.open() as file:
            file.execute("PRAGMA busy_timeout = 200")
            with contextlib.suppress(sqlite3.OperationalError):
                file.execute("BEGIN IMMEDIATE")
            super().pause(seat)

    def block(self, _: str) -> Steps:
        with self.file.open() as file, contextlib.suppress(sqlite3.OperationalError):
            file.execute("PRAGMA busy_timeout = 200")
            file.execute("BEGIN IMMEDIATE")
            yield self.dice.span()

    def faults(self) -> list[Kind]:
        return [Kind("block the file", ["the file"], self.block)]
