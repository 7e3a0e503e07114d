"""A TCP proxy that misbehaves on request. Each client under test gets its own."""

import contextlib
import itertools
import math
import socket
import threading
import time
from queue import Queue

#: The seconds after which one end of a silent connection learns that the other has gone.
LINGER = 30


class _Connection:
    def __init__(
        self, client: socket.socket, server: socket.socket, port: int, source: str
    ) -> None:
        self.client, self.server, self.port, self.source = client, server, port, source
        #: Once bytes have been dropped, the rest of the stream would make no sense.
        self.silent = False
        #: How many more requests pass, before the rest are kept back.
        self.allowance = math.inf
        #: The direction of its latest bytes.
        self.direction = "replies"
        #: The threads that still use its sockets.
        self.users = itertools.count(3, -1)

    def leave(self) -> None:
        if next(self.users) == 0:
            self.client.close()
            self.server.close()

    def close(self) -> None:
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Before several servers, it puts its own ports in place of theirs in Redis's replies."""

    def __init__(self, *server_ports: int) -> None:
        self.targets = list(server_ports)
        #: Seconds added in each direction.
        self.delay = 0.0
        #: A request with these bytes makes the proxy hang up.
        self.hang_up_on: bytes | None = None
        self.accepted = 0
        #: How often a request has followed a reply on a connection.
        self.round_trips = 0
        #: Whether `strand_requests` has kept one back.
        self.has_stranded = False
        #: Traffic from these addresses is silently lost.
        self.shunned: set[str] = set()
        self._state = "open"
        self._lose_reply: str | None = None
        self._flowing = {"requests": threading.Event(), "replies": threading.Event()}
        self._connections: list[_Connection] = []
        self._spared = 0
        self._listeners = [socket.create_server(("127.0.0.1", 0)) for _ in server_ports]
        self.ports: list[int] = [listener.getsockname()[1] for listener in self._listeners]
        self.port = self.ports[0]
        self._disguises = [
            (b"%s%d\r\n" % (before, theirs), b"%s%d\r\n" % (before, ours))
            for theirs, ours in zip(server_ports, self.ports, strict=True)
            for before in (b":", b"\n")
            if len(server_ports) > 1
        ]
        self.heal()
        for number in range(len(server_ports)):
            threading.Thread(target=self._accept, args=(number,), daemon=True).start()

    def retarget(self, old: int, new: int) -> None:
        """Sends new connections to another server."""
        self.targets[self.targets.index(old)] = new

    def carries(self, port: int) -> bool:
        """Whether a connection has been made to the server on `port`."""
        return any(connection.port == port for connection in self._connections)

    def heal(self) -> None:
        """Ends `drop`, `cut` and `hold`. What was held is delivered."""
        self._state = "open"
        for connection in self._connections:
            connection.allowance = math.inf
        for flowing in self._flowing.values():
            flowing.set()

    def drop(self, sparing: int = 0) -> None:
        """Silently loses all traffic, but that of the server on the port `sparing`."""
        self._state, self._spared = "dropping", sparing

    def cut(self) -> None:
        """Closes every connection, and each new one."""
        self._state = "cut"
        for connection in self._connections:
            connection.close()

    def hold(self, direction: str) -> None:
        """Keeps back "requests" or "replies" until `heal`."""
        self._flowing[direction].clear()

    def let_flow(self, direction: str) -> None:
        """Ends a `hold`, and nothing else."""
        self._flowing[direction].set()

    def strand_requests(self, after: int) -> None:
        """Keeps back the open connections' later requests until `heal`. New connections work."""
        for connection in self._connections:
            connection.allowance = after

    def silence_connections(self) -> None:
        """Silently kills the open connections. New ones work."""
        for connection in self._connections:
            connection.silent = True

    def readmit(self, source: str) -> None:
        """Ends the shunning of an address, and closes its connections, which have lost bytes."""
        self.shunned.discard(source)
        for connection in self._connections:
            if connection.source == source:
                connection.close()

    def lose_next_reply(self, how: str) -> None:
        """Loses one reply, leaving its connection "closed" or "silent"."""
        self._lose_reply = how

    @property
    def reply_lost(self) -> bool:
        return self._lose_reply is None

    def close(self) -> None:
        self.heal()
        self.cut()
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, number: int) -> None:
        while True:
            try:
                client, (source, _) = self._listeners[number].accept()
            except OSError:
                return
            try:
                server = socket.create_connection(("127.0.0.1", port := self.targets[number]))
            except OSError:
                client.close()
                continue
            connection = _Connection(client, server, port, source)
            self._connections.append(connection)
            self.accepted += 1
            if self._state == "cut":
                connection.close()
            for direction, ends in (("requests", (client, server)), ("replies", (server, client))):
                ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                chunks: Queue[tuple[float, bytes]] = Queue()
                for work, *used in ((self._read, *ends), (self._write, ends[1])):
                    arguments = (connection, direction, *used, chunks)
                    threading.Thread(target=work, args=arguments, daemon=True).start()

    def _read(
        self,
        connection: _Connection,
        direction: str,
        source: socket.socket,
        target: socket.socket,
        chunks: Queue[tuple[float, bytes]],
    ) -> None:
        with contextlib.suppress(OSError):
            while chunk := source.recv(65536):
                self.round_trips += (connection.direction, direction) == ("replies", "requests")
                connection.direction = direction
                if direction == "requests" and self.hang_up_on and self.hang_up_on in chunk:
                    connection.close()
                    break
                if direction == "replies" and self._lose_reply:
                    how, self._lose_reply, connection.silent = self._lose_reply, None, True
                    if how == "closed":
                        connection.close()
                connection.silent |= self._state == "dropping" and connection.port != self._spared
                connection.silent |= connection.source in self.shunned
                for theirs, ours in self._disguises if direction == "replies" else ():
                    chunk = chunk.replace(theirs, ours)
                if connection.silent:
                    continue
                is_kept = self.delay or not self._flowing[direction].is_set()
                if not (is_kept or chunks.unfinished_tasks or connection.allowance < math.inf):
                    # It saves waking the other thread, which meets any error again.
                    with contextlib.suppress(OSError):
                        chunk = chunk[target.send(chunk, socket.MSG_DONTWAIT) :]
                if chunk:
                    chunks.put((time.monotonic() + self.delay, chunk))
        chunks.put((0, b""))
        connection.leave()

    def _write(
        self,
        connection: _Connection,
        direction: str,
        target: socket.socket,
        chunks: Queue[tuple[float, bytes]],
    ) -> None:
        with contextlib.suppress(OSError):
            while True:
                due, chunk = chunks.get()
                time.sleep(max(0, due - time.monotonic()))
                self._flowing[direction].wait()
                if direction == "requests":
                    while connection.allowance < 1:
                        self.has_stranded = True
                        time.sleep(0.005)
                    connection.allowance -= 1
                if not chunk:
                    break
                target.sendall(chunk)
                chunks.task_done()
            if connection.silent:
                time.sleep(LINGER)
            target.shutdown(socket.SHUT_WR)
        connection.leave()
