"""What a scenario is given: a store, and clients of it in a mix of languages."""

import contextlib
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from harness.backends import Backend, Server
from harness.databases import SqliteFile
from harness.driver import Call, Client, Driver
from harness.languages import Language
from harness.processes import until
from harness.proxy import Proxy

#: Starting a JVM or an interpreter costs more than most scenarios do.
_resting: list[Driver] = []


class World(contextlib.ExitStack):
    server: Server

    def __init__(
        self, backend: Backend, languages: Sequence[Language], reuses: bool = False
    ) -> None:
        """With `reuses`, drivers come from earlier scenarios and go on to later ones."""
        super().__init__()
        self.backend, self.languages = backend, languages
        self._reuses = reuses
        self._drivers: list[Driver] = []
        self._links: list[Proxy] = []
        if backend.start:
            self.use(backend.start())

    def __exit__(self, *failure: Any) -> bool | None:
        if self._reuses:
            for link in self._links:
                link.heal()
            for driver in self._drivers:
                driver.close_clients()
            _resting.extend(driver for driver in self._drivers if driver.is_at_rest(0.3))
        return super().__exit__(*failure)

    def use[ServerT: Server](self, server: contextlib.AbstractContextManager[ServerT]) -> ServerT:
        """Has later clients connect to `server`."""
        entered = self.enter_context(server)
        self.server = entered
        return entered

    def driver(self, wrapper: Sequence[str] = ()) -> Driver:
        """The next client's process. Languages take turns."""
        if "processes" in self.backend.capabilities or not self._drivers:
            language = self.languages[len(self._drivers) % len(self.languages)]
            spare = [it for it in _resting if it.language == language and self._reuses]
            if spare and not wrapper:
                _resting.remove(driver := spare[0])
            else:
                driver = Driver(language, wrapper)
            self._drivers.append(driver)
            self.callback(_finish, driver)
        return self._drivers[-1]

    def start_client(
        self, wrapper: Sequence[str] = (), link: Proxy | None = None, **options: Any
    ) -> Client:
        """Starts connecting. Numbers for `ttl` and `connect_timeout` are seconds."""
        for name in options.keys() & {"ttl", "connect_timeout"}:
            options[name] = f"{round(options[name] * 1000)}ms"
        if "network" not in self.backend.capabilities:
            url = self.server.url if self.backend.start else "memory:"
            return Client(self.driver(wrapper), with_options(url, **options))
        link = link or self.link()
        client = Client(
            self.driver(wrapper), with_options(self.server.address(*link.ports), **options)
        )
        client.link = link
        return client

    def connect(self, url: str) -> Client:
        """A client with no proxy."""
        client = Client(self.driver(), url)
        client.connecting.reply()
        return client

    def link(self) -> Proxy:
        self._links.append(self.enter_context(contextlib.closing(Proxy(*self.server.ports))))
        return self._links[-1]

    def clients(self, count: int, **options: Any) -> list[Client]:
        clients = [self.start_client(**options) for _ in range(count)]
        for client in clients:
            client.connecting.reply()
        return clients

    def client(self, **options: Any) -> Client:
        return self.clients(1, **options)[0]

    def queue(self, client: Client, name: str, **options: Any) -> Call:
        """Starts an acquire that has to wait, and returns once the store has its claim."""
        if self.backend.start is None or "fair" not in self.backend.capabilities:
            call = client.start(name, **options)
            time.sleep(0.25)
        else:
            before = self.server.claims(name)
            call = client.start(name, **options)
            until(lambda: call.done or self.server.claims(name) > before, what="the claim")
        assert not call.done, f"did not wait: {call.future.result()}"
        return call

    def pause(self, client: Client) -> None:
        """Stops a client's process, though not in the moment that it has SQLite's file locked."""
        if not isinstance(self.server, SqliteFile):
            return client.driver.pause()
        with self.server.open() as file:
            file.execute("BEGIN IMMEDIATE")
            client.driver.pause()


def with_options(url: str, **options: Any) -> str:
    return f"{url}{'&' if '?' in url else '?'}{urlencode(options, quote_via=quote)}"


def _finish(driver: Driver) -> None:
    output = "" if driver in _resting else driver.finish()
    assert not output, f"a driver wrote to stderr:\n{output}"
