"""Accepts connections, and lets them go without losing a call."""

import asyncio
import socket
import ssl
from contextlib import suppress
from time import monotonic
from typing import Any

from bolt._connection import Channel, Link
from bolt._core.failures import DRAINING
from bolt._endpoint.connection import Connection
from bolt._endpoint.host import Host
from bolt._endpoint.sockets import describe_failure
from bolt._server.listening import Listener
from bolt._util.log import log
from bolt.discovery.address import Address
from bolt.transport._loop_link import LoopLink

_PAUSE_AFTER_ERROR = 0.1
_TURNED_AWAY = 128  # How many past the limit are told why. Any more are just closed.
_LINGER = 1.0
_POLL = 0.01


class Acceptor:
    def __init__(self, host: Host, listener: Listener, tls: ssl.SSLContext | None) -> None:
        self.host = host
        self.turned_away = 0
        self._listener = listener
        self._tls = tls
        self._loop = host.driver.loop
        self._limits = host.setup.liveness.limits
        self._opening: set[asyncio.Task[None]] = set()
        self._draining = False
        listener.listen()
        self._watch()

    def _watch(self) -> None:
        if not self._draining:
            self._loop.add_reader(self._listener.socket.fileno(), self._accept)

    def _accept(self) -> bool:
        """One at a time, so that the workers which share the socket share its connections."""
        try:
            sock, source = self._listener.socket.accept()
        except BlockingIOError:
            return False
        except ConnectionAbortedError:
            return True
        except OSError as error:
            log.error("Cannot accept a connection on %s: %s", self._listener.address, error)
            self._loop.remove_reader(self._listener.socket.fileno())
            self.host.driver.later(_PAUSE_AFTER_ERROR, self._watch)
            return False
        excess = len(self.host.connections) + len(self._opening) - self._limits.max_connections
        self.turned_away += excess >= 0
        if excess >= _TURNED_AWAY:
            sock.close()
            return True
        peer = str(Address(*source[:2]) if isinstance(source, tuple) else self._listener.address)
        opening = self.host.driver.spawn(self._open(sock, peer, excess >= 0))
        self._opening.add(opening)
        opening.add_done_callback(self._opening.discard)
        return True

    async def _open(self, sock: socket.socket, peer: str, unwelcome: bool) -> None:
        def adopt(link: Link, certificate: dict[str, Any] | None) -> None:
            self._opening.discard(opening)
            connection = self.host.adopt(link, peer, certificate)
            if self._draining:
                _give_notice(connection)
            elif unwelcome:
                self._turn_away(connection)

        opening = asyncio.current_task()
        assert opening is not None
        link = LoopLink(self.host.driver, adopt)
        try:
            if sock.family != socket.AF_UNIX:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(
                lambda: link,
                sock,
                ssl=self._tls,
                ssl_handshake_timeout=self._limits.handshake_timeout if self._tls else None,
            )
        except asyncio.CancelledError:
            link.abandon()
            raise
        except OSError as error:
            sock.close()
            if isinstance(error, ConnectionAbortedError):
                limit = self._limits.handshake_timeout
                log.warning("Closed the connection with %s after handshake_timeout (%s s)", peer, limit)
            elif isinstance(error, ssl.SSLError):
                log.warning("Closed the connection with %s: %s", peer, describe_failure(error))

    def _turn_away(self, connection: Connection) -> None:
        reason = f"it has reached max_connections ({self._limits.max_connections})"
        log.warning("Turning %s away, as the server %s", connection.peer, reason.removeprefix("it "))
        connection._channel.refusal = reason
        self.host.driver.later(_LINGER, lambda: self.host.driver.spawn(connection.close(_LINGER)))

    async def wait_for_clients_to_leave(self, timeout: float) -> None:
        deadline = monotonic() + timeout
        while self.host.connections and monotonic() < deadline:
            await asyncio.sleep(_POLL)

    async def drain(self, timeout: float) -> None:
        """Stops accepting, finishes the requests that it has taken, and closes."""
        deadline = monotonic() + timeout
        while self._accept():  # Those in the backlog believe that they are connected.
            pass
        self._draining = True
        self._loop.remove_reader(self._listener.socket.fileno())
        self._listener.close()
        for connection in list(self.host.connections):
            _give_notice(connection)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await self._until_quiet()
        finally:
            for opening in self._opening:
                opening.cancel()
            await self.host.close(min(_LINGER, max(0.0, deadline - monotonic())))

    async def _until_quiet(self) -> None:
        # Our clients close when their calls are done. Java's stay and go on calling, and only the close
        # sends them elsewhere. So requests that are refused do not prolong the wait.
        host, busy_at = self.host, monotonic()
        while host.dispatcher.active or host.connections or self._opening:
            if host.dispatcher.active or any(_is_mid_frame(each._channel) for each in host.connections):
                busy_at = monotonic()
            elif monotonic() - busy_at > _LINGER:
                return
            await asyncio.sleep(_POLL)


def _is_mid_frame(channel: Channel) -> bool:
    return bool(channel.partial_since or channel.link.unsent() or not channel.reading)


def _give_notice(connection: Connection) -> None:
    connection._channel.refusal = DRAINING
    connection._channel.send_notice()
