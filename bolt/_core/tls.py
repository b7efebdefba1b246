"""TLS for a socket that several threads use."""

import asyncio
import socket
import ssl
from contextlib import suppress
from threading import RLock

_READ_SIZE = 64 * 1024


class TlsSession:
    """Turns bytes into records and back, in memory. OpenSSL runs without the GIL, hence the lock."""

    def __init__(self, context: ssl.SSLContext, server_name: str | None) -> None:
        """Without a `server_name`, this end is the server."""
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_name is None, server_name)
        self._lock = RLock()

    @property
    def certificate(self) -> dict[str, object] | None:
        """The peer's, if it was verified."""
        certificate = self._session.getpeercert()
        return None if certificate is None else dict(certificate)

    async def shake_hands(self, sock: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            while not self._advance_handshake():
                await loop.sock_sendall(sock, self._outgoing.read())
                if not self._incoming.write(await loop.sock_recv(sock, _READ_SIZE)):
                    raise ConnectionResetError
        except ssl.SSLError:
            with suppress(OSError):
                sock.send(self._outgoing.read())  # The alert that tells the peer why.
            raise
        await loop.sock_sendall(sock, self._outgoing.read())

    def _advance_handshake(self) -> bool:
        try:
            self._session.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def encrypt(self, plaintext: bytes) -> bytes:
        with self._lock:
            self._session.write(plaintext)
            return self._outgoing.read()

    def decrypt(self, records: bytes) -> tuple[bytes, Exception | None]:
        """The text of the whole records so far, and what has ended the session after them, if anything."""
        parts: list[bytes] = []
        end: Exception | None = None
        with self._lock:
            self._incoming.write(records)
            try:
                while self._incoming.pending or self._session.pending():
                    parts.append(self._session.read(_READ_SIZE))
                    if not parts[-1]:
                        raise ssl.SSLZeroReturnError
            except ssl.SSLWantReadError:
                pass
            except ssl.SSLZeroReturnError:
                end = EOFError()
            except ssl.SSLError as error:
                end = error.with_traceback(None)
        return b"".join(parts), end

    def shut_down(self) -> bytes:
        """The record that tells the peer of an orderly end."""
        with self._lock:
            with suppress(ssl.SSLError):  # It wants the peer's answer, which is not worth a wait.
                self._session.unwrap()
            return self._outgoing.read()
