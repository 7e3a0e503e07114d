"""PostgreSQL, MySQL and SQLite, in table mode."""

import contextlib
import os
import signal
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pymysql

from campaign.clients import Seat
from campaign.deployments.base import Deployment, Node
from campaign.faults import Kind, Steps
from campaign.history import OUTSIDE, TELLS
from harness import databases
from harness.clocks import Clock
from harness.processes import until
from harness.proxy import Proxy
from harness.sql_servers import NOT_ROOT, MySqlServer, PostgresServer, SqlServer


class Sql(Deployment):
    recovery = 3

    def make(self, primary: Any = None) -> SqlServer:
        """A server that has not started: the first, or a standby of `primary`."""
        raise NotImplementedError

    def synchronize(self, standby: SqlServer) -> None:
        """Has every commit, from the first, be on the standby before it is acknowledged."""
        raise NotImplementedError

    def promote(self, standby: SqlServer) -> None:
        raise NotImplementedError

    def launch(self, server: SqlServer, clock: Clock) -> SqlServer:
        # libfaketime cannot follow a change of user.
        at = len(NOT_ROOT) if server.command[0] == "setpriv" else 0
        server.command[at:at] = clock.wrapper
        return self.enter_context(server)

    def start(self) -> None:
        clock = self.clock()
        self.server = self.launch(self.make(), clock)
        self.add(self.server, clock)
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

    def fail_over(self, node: Node) -> Steps:
        old, new = self.server, self.launch(self.make(self.server), node.clock)
        self.synchronize(new)
        yield 0.3
        old.kill()
        self.promote(new)
        self.server = node.server = new
        self.database.admin = new.connect(self.database.name)
        for link in self.links:
            link.retarget(old.port, new.port)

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
            Kind("fail over", self.nodes, self.fail_over),
            Kind("end the sessions", self.nodes, self.end_sessions),
            Kind("delete the claims", self.nodes, self.delete_claims, (TELLS, OUTSIDE)),
            self.clock_jump(),
        ]


class Postgres(Sql):
    name = "postgres"

    def make(self, primary: Any = None) -> SqlServer:
        return PostgresServer(primary)

    def synchronize(self, standby: SqlServer) -> None:
        run = self.database.run
        run("ALTER SYSTEM SET synchronous_standby_names = '*'")
        run("SELECT pg_reload_conf()")
        query = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
        until(lambda: run(query), 60, "a synchronous standby")
        # It waits for the standby to have this commit, and so all before it.
        run("COMMENT ON SCHEMA public IS 'synchronized'")

    def promote(self, standby: SqlServer) -> None:
        with standby.connect() as admin:
            assert admin.execute("SELECT pg_promote()").fetchone() == (True,)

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
    name = "mysql"

    def make(self, primary: Any = None) -> SqlServer:
        server = MySqlServer(
            log_bin="log",
            log_slave_updates=1,
            rpl_semi_sync_slave_enabled=1,
            rpl_semi_sync_master_wait_point="AFTER_SYNC",
            rpl_semi_sync_master_timeout=600_000,
        )
        server.command.append(f"--server-id={server.port}")
        return server

    def synchronize(self, standby: SqlServer) -> None:
        run = self.database.run
        with standby.connect() as admin, admin.cursor() as cursor:
            source = f"MASTER_HOST='127.0.0.1', MASTER_PORT={self.server.port}, MASTER_USER='root'"
            cursor.execute(f"CHANGE MASTER TO {source}")
            cursor.execute("START SLAVE")
        until(lambda: _replication(standby)["Read_Master_Log_Pos"] > 4, 60, "replication")
        run("SET GLOBAL rpl_semi_sync_master_enabled = 1")
        # It waits for the standby to have this commit, and so all before it.
        run("ALTER DATABASE COMMENT 'synchronized'")

    def promote(self, standby: SqlServer) -> None:
        def has_applied_all() -> bool:
            state = _replication(standby)
            assert not state["Last_SQL_Error"], state["Last_SQL_Error"]
            read = state["Master_Log_File"], state["Read_Master_Log_Pos"]
            applied = state["Relay_Master_Log_File"], state["Exec_Master_Log_Pos"]
            return state["Slave_IO_Running"] != "Yes" and read == applied

        until(has_applied_all, 60, "the end of the relay log")
        with standby.connect() as admin, admin.cursor() as cursor:
            cursor.execute("STOP SLAVE")
            cursor.execute("RESET SLAVE ALL")

    def end_sessions(self, _: Node) -> Steps:
        others = "db = DATABASE() AND id <> CONNECTION_ID()"
        for [id] in self.database.run(
            f"SELECT id FROM information_schema.processlist WHERE {others}"
        ):
            # It may have ended by itself.
            with contextlib.suppress(pymysql.Error):
                self.database.run(f"KILL {id}")
        yield 0


def _replication(standby: SqlServer) -> Any:
    with standby.connect() as admin, admin.cursor(pymysql.cursors.DictCursor) as cursor:
        cursor.execute("SHOW SLAVE STATUS")
        return cursor.fetchone()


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
